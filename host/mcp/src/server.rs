//! Answers one client, on either transport.

use std::sync::Arc;

use axum::http::request::Parts;
use praisonai_host::api::Context;
use praisonai_host::dispatch::{Front, new_id};
use praisonai_host::{Error, PluginManager, Scope, Snapshot};
use praisonai_host_telemetry::Span;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, GetPromptRequestParams, GetPromptResponse,
    Implementation, ListPromptsResult, ListToolsResult, PaginatedRequestParams, ServerCapabilities,
    ServerConfig, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::arguments::Arguments;
use super::{progress, prompts, spans, tools};

/// What all clients share.
#[derive(Clone)]
pub(super) struct Server {
    manager: PluginManager,
    context: Context,
    reloads: watch::Receiver<()>,
    /// Ends the waits for reloads, which would otherwise hold up an exit.
    pub(super) stopping: CancellationToken,
}

/// One client's session or, in a version of the protocol that has none, one request.
pub(super) struct Session(Server);

impl Server {
    pub(super) fn new(manager: PluginManager) -> Self {
        let (reloaded, reloads) = watch::channel(());
        manager.on_reload(move |result| {
            if matches!(result, Ok(_) | Err(Error::TrustWithdrawn { .. })) {
                reloaded.send_replace(());
            }
        });
        let context = manager.context(Front::Mcp).with_agent("mcp");
        Self { manager, context, reloads, stopping: CancellationToken::new() }
    }

    pub(super) fn session(&self) -> Session {
        let context = self.context.clone().with_session_id(new_id());
        Session(Self { context, stopping: self.stopping.child_token(), ..self.clone() })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.0.stopping.cancel();
    }
}

impl Session {
    /// Runs `work` off the runtime's threads, since hooks and tools block. The snapshot is let go
    /// there too, which may run `on_shutdown`.
    async fn with_plugins<T: Send + 'static>(
        &self,
        request: &RequestContext<RoleServer>,
        span: &mut Span,
        work: impl FnOnce(&Arc<Snapshot>, &Scope) -> Result<T, ErrorData> + Send + 'static,
    ) -> Result<T, ErrorData> {
        let manager = self.0.manager.clone();
        // Over HTTP, the layer that checks tokens says who is calling.
        let caller =
            request.extensions.get::<Parts>().and_then(|it| it.extensions.get::<Context>());
        let facts = caller.into_iter().flat_map(|caller| caller.as_map().iter());
        let context = facts.fold(self.0.context.clone(), |all, (key, value)| all.with(key, value));
        let scope = Scope::new(span.added_to(context.with_run_id(new_id())));
        let done = tokio::task::spawn_blocking(move || work(&manager.snapshot(), &scope)).await;
        let done = done.map_err(|error| ErrorData::internal_error(error.to_string(), None));
        done.flatten().inspect_err(|error| span.set_mcp_error(error.code.0))
    }

    fn reloads(&self) -> Reloads {
        let mut reloads = self.0.reloads.clone();
        reloads.mark_unchanged();
        Reloads(reloads, self.0.stopping.clone())
    }
}

/// The reloads from now until the session ends.
struct Reloads(watch::Receiver<()>, CancellationToken);

impl Reloads {
    async fn next(&mut self) -> bool {
        matches!(self.1.run_until_cancelled(self.0.changed()).await, Some(Ok(())))
    }
}

impl ServerHandler for Session {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
        let capabilities = capabilities.enable_prompts().enable_prompts_list_changed();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("praisonai", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let span = &mut spans::start(&context, "tools/list", "");
        let listed =
            self.with_plugins(&context, span, |snapshot, scope| Ok(tools::list(snapshot, scope)));
        listed.await.map(ListToolsResult::with_all_items)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let span = &mut spans::start(&context, "tools/call", &request.name);
        let of_http = || context.extensions.get::<Parts>()?.extensions.get::<Arguments>();
        let arguments = context.extensions.get::<Arguments>().or_else(of_http).cloned();
        let arguments = arguments.expect("both transports take the arguments").0.map_err(|error| {
            ErrorData::invalid_params(format!("The arguments can't be read: {error}"), None)
        });
        let (name, cancelled) = (request.name, context.ct.clone());
        let token = context.meta.get_progress_token();
        let (watcher, reports) = token.is_some().then(progress::channel).unzip();
        let call = self.with_plugins(&context, span, move |snapshot, scope| {
            let cancellation = cancelled.clone();
            let scope = scope.clone().with_cancellation(move || cancellation.is_cancelled());
            let scope = watcher.into_iter().fold(scope, Scope::with_progress);
            tools::call(snapshot, &scope, &name, arguments?, &cancelled)
        });
        let result = match reports.zip(token) {
            Some((reports, token)) => {
                progress::relay(call, reports, token, context.peer.clone()).await
            }
            None => call.await,
        }?;
        if result.is_error == Some(true) {
            span.fail("tool_error");
        }
        Ok(result.into())
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        let environment = self.0.manager.environment();
        let span = &mut spans::start(&context, "prompts/list", "");
        let listed = self.with_plugins(&context, span, move |snapshot, _| {
            Ok(prompts::list(&snapshot.bundles(&environment)))
        });
        listed.await.map(ListPromptsResult::with_all_items)
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let environment = self.0.manager.environment();
        let span = &mut spans::start(&context, "prompts/get", &request.name);
        self.with_plugins(&context, span, move |snapshot, scope| {
            prompts::get(snapshot, &snapshot.bundles(&environment), scope, &request).map(Into::into)
        })
        .await
    }

    /// Up to version 2025-11-25, a client is told of changes unasked.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let (mut reloads, peer) = (self.reloads(), context.peer);
        tokio::spawn(async move {
            while reloads.next().await {
                let _ = peer.notify_tool_list_changed().await;
                let _ = peer.notify_prompt_list_changed().await;
            }
        });
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    /// In later versions it subscribes. The sink drops what it did not ask for.
    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let (mut reloads, cancelled) = (self.reloads(), &context.request_context().ct);
        while cancelled.run_until_cancelled(reloads.next()).await == Some(true) {
            let _ = context.sink().notify_tool_list_changed().await;
            let _ = context.sink().notify_prompt_list_changed().await;
        }
        Ok(())
    }
}
