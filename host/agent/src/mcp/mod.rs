//! The MCP servers of an agent's bundles. They start with the first run that has use for their
//! tools, and stay for the next.

mod client;
mod connection;
mod duplex;
mod http;
mod listing;
mod output;
mod transport;

use std::sync::{Arc, Weak, mpsc};
use std::time::Duration;

use futures::future::join_all;
use praisonai_host::{Snapshot, Tool};
use praisonai_host_bundle::{
    ActiveBundle, HookOutcome, HookToolCall, McpServer, McpToolNames, Transport,
};
use praisonai_plugin_api::Context;
use tokio::sync::Mutex;

use self::connection::Connection;
use self::listing::ListedTool;
pub(crate) use self::transport::header_map;
use crate::{AgentTool, Error, Run, runtime};

/// How long servers get to end: time for closed input, then SIGTERM, then SIGKILL.
const SHUTDOWN: Duration = Duration::from_secs(8);

#[derive(Default)]
pub(crate) struct Servers(Mutex<Pool>);

#[derive(Default)]
struct Pool {
    /// The plugins that `servers` were chosen for.
    snapshot: Weak<Snapshot>,
    servers: Vec<Server>,
}

struct Server {
    bundle: ActiveBundle,
    declared: McpServer,
    /// What it was launched as, by which a reload tells whether it has changed.
    transport: Transport,
    state: State,
}

enum State {
    Unstarted,
    Running(Arc<Connection>),
    /// It is not tried again until a reload, since each try may cost a run its whole timeout.
    Failed,
}

impl Servers {
    /// The tools of all the servers that answer. Those that are not running start side by side.
    pub(crate) fn tools(
        &self,
        bundles: &[ActiveBundle],
        run: &Run,
    ) -> Result<Vec<AgentTool>, Error> {
        // A server outlives sessions, so it is told of none.
        let context = Context::new().with_working_dir(run.context().working_dir());
        run.wait(async {
            let mut pool = self.0.lock().await;
            if !pool.snapshot.ptr_eq(&Arc::downgrade(run.snapshot())) {
                pool.snapshot = Arc::downgrade(run.snapshot());
                pool.choose(bundles, &context);
            }
            join_all(pool.servers.iter_mut().map(|server| server.ready(&context))).await;
            let mut names = McpToolNames::default();
            pool.servers.iter().flat_map(|server| server.tools(&mut names)).collect()
        })
    }
}

impl Servers {
    /// Calls a tool for a hook. A server that has failed is tried again, since a guard needs it.
    pub(crate) async fn call(&self, call: &HookToolCall) -> Result<HookOutcome, String> {
        let (bundle, declared) = (call.bundle.clone(), call.server.clone());
        let context = Context::new().with_working_dir(call.context.working_dir());
        let transport = bundle.launch(&declared, &context).transport;
        let mut pool = self.0.lock().await;
        let is_namesake = |it: &Server| {
            it.declared.name == declared.name && it.bundle.bundle().name() == bundle.bundle().name()
        };
        pool.servers
            .retain(|it| !is_namesake(it) || it.declared == declared && it.transport == transport);
        let at = pool.servers.iter().position(is_namesake).unwrap_or_else(|| {
            pool.servers.push(Server { bundle, declared, transport, state: State::Unstarted });
            pool.servers.len() - 1
        });
        let connection = pool.servers[at].connect(&context).await?;
        drop(pool);
        connection.call_for_hook(call.tool.clone(), call.input.clone()).await
    }
}

impl Pool {
    /// Keeps the servers that run and have not changed. The others end as they are dropped.
    fn choose(&mut self, bundles: &[ActiveBundle], context: &Context) {
        let mut old = std::mem::take(&mut self.servers);
        for bundle in bundles {
            for declared in bundle.bundle().mcp_servers().iter().filter(|server| server.enabled) {
                let launch = bundle.launch(declared, context);
                let same =
                    |it: &Server| it.declared == *declared && it.transport == launch.transport;
                let state = match old.iter().position(same).map(|at| old.swap_remove(at).state) {
                    Some(running @ State::Running(_)) => running,
                    _ => State::Unstarted,
                };
                let (bundle, declared) = (bundle.clone(), declared.clone());
                let server = Server { bundle, declared, transport: launch.transport, state };
                if !launch.unset.is_empty() {
                    server.warn(&format!(
                        "has no value for {}. Set it, or name a provider's key in the plugin's `pass_env`",
                        launch.unset.join(", ")
                    ));
                }
                self.servers.push(server);
            }
        }
    }
}

impl Server {
    async fn ready(&mut self, context: &Context) {
        if !matches!(self.state, State::Failed)
            && let Err(cause) = self.connect(context).await
        {
            self.warn(&format!("is skipped: {}", cause.trim_end_matches('.')));
            self.state = State::Failed;
        }
    }

    async fn connect(&mut self, context: &Context) -> Result<Arc<Connection>, String> {
        if let State::Running(connection) = &self.state
            && connection.refresh().await.is_ok()
        {
            return Ok(connection.clone());
        }
        let opened = Connection::open(&self.bundle, &self.declared, &self.transport, context).await;
        let connection = Arc::new(opened?);
        self.state = State::Running(connection.clone());
        Ok(connection)
    }

    fn tools(&self, names: &mut McpToolNames) -> Vec<AgentTool> {
        let State::Running(connection) = &self.state else { return Vec::new() };
        let (bundle, server) = (self.bundle.bundle().name(), &self.declared.name);
        let adopt = |ListedTool { name, description, schema }| {
            let tool = Tool::new(names.assign(bundle, server, &name), description, schema);
            let full_name = McpToolNames::full_name(bundle, server, &name).into();
            let connection = Arc::clone(connection);
            let call = move |_, input| Arc::clone(&connection).call(name.to_string().into(), input);
            AgentTool { full_name, ..AgentTool::new(tool.with_plugin(bundle), call) }
        };
        connection.tools().into_iter().map(adopt).collect()
    }

    /// Not a notification, which other plugins read: a server's complaint may quote its secrets.
    fn warn(&self, what: &str) {
        let (bundle, server) = (self.bundle.bundle().name(), &self.declared.name);
        tracing::warn!("MCP server '{server}' of plugin '{bundle}' {what}.");
    }
}

/// Waits for the servers to end, so that none outlives a process that is about to exit.
impl Drop for Servers {
    fn drop(&mut self) {
        let running = self.0.get_mut().servers.drain(..).filter_map(|server| match server.state {
            State::Running(connection) => Arc::into_inner(connection).map(Connection::close),
            _ => None,
        });
        let closing: Vec<_> = running.collect();
        if !closing.is_empty() {
            let (closed, wait) = mpsc::channel();
            runtime().spawn(async move { closed.send(join_all(closing).await) });
            let _ = wait.recv_timeout(SHUTDOWN);
        }
    }
}
