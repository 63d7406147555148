//! Stands in for an isolated plugin, and sees that one call's crash or hang costs no other hook.
//!
//! A worker that dies does not say which of its calls killed it. So each hook or query that was in
//! it is tried again alone, in a spare worker: a bystander gets its answer there, and the culprit
//! fails again. New calls go to the new main worker meanwhile, and wait for none of this.

use std::sync::Arc;

use praisonai_host_runtime::host_failure;
use praisonai_plugin_abi::{Call, Export, Handler, Instance, Reply, Value};

use super::culprits::Culprits;
use super::launch::Launch;
use super::nested::NestedCalls;
use super::process::{Failure, Limit, Process};
use super::spares::Spares;
use super::streams::Streams;
use super::workers::Workers;

/// How many workers in a row may die before a call has reached one.
const DELIVERIES: usize = 3;

struct Supervisor {
    workers: Workers,
    spares: Spares,
}

/// One hook, tool or query of the plugin.
struct Proxy {
    supervisor: Arc<Supervisor>,
    export: u32,
    limit: Limit,
    kind: Kind,
    culprits: Culprits,
    /// Set for an editor or guard of `llm_chunk`, which may keep text from one piece to the next.
    streams: Option<Streams>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Never run twice.
    Tool,
    /// The hook `on_shutdown`, for which no worker is started.
    Shutdown,
    /// Any other hook, or a query.
    Repeatable,
}

pub(super) fn instantiate(launch: Launch) -> Result<Instance, Reply> {
    let (workers, started) = Workers::start(launch)?;
    let supervisor = Arc::new(Supervisor { workers, spares: Spares::default() });
    let records = started["records"].as_array().into_iter().flatten();
    let exports = (0..).zip(records).map(|(export, record)| {
        let proxy = Proxy::new(supervisor.clone(), export, record);
        let handler = Handler::new(move |call| {
            proxy.call(call).unwrap_or_else(|cause| Some(host_failure(cause)))
        });
        Export { record: record.as_object().cloned().unwrap_or_default(), handler }
    });
    let about = started["about"].as_object().cloned().unwrap_or_default();
    Ok(Instance { exports: exports.collect(), about })
}

impl Proxy {
    fn new(supervisor: Arc<Supervisor>, export: u32, record: &Value) -> Self {
        let is_hook = |name: &str| record["kind"] == "hook" && record["name"] == name;
        let settings = &supervisor.workers.launch.settings;
        let hook_limit = Limit(settings.hook_timeout, "hook_timeout");
        let (kind, limit) = match record["kind"].as_str() {
            Some("tool") => (Kind::Tool, Limit(settings.tool_timeout, "tool_timeout")),
            _ if is_hook("on_shutdown") => (Kind::Shutdown, hook_limit),
            _ => (Kind::Repeatable, hook_limit),
        };
        let streams = (is_hook("llm_chunk") && record["role"] != "observer").then(Streams::default);
        Self { supervisor, export, limit, kind, culprits: Culprits::default(), streams }
    }

    fn call(&self, call: &Call<'_>) -> Result<Option<Reply>, String> {
        match self.kind {
            Kind::Shutdown if !self.supervisor.workers.is_up() => Ok(None),
            Kind::Tool | Kind::Shutdown => self
                .in_main_worker(call, &mut NestedCalls::unrecorded())
                .map_err(|failure| failure.cause),
            Kind::Repeatable => {
                let reply = self.call_repeatable(call, &mut NestedCalls::default());
                self.streams.as_ref().inspect(|streams| streams.forget_if_last(call));
                reply
            }
        }
    }

    fn call_repeatable(
        &self,
        call: &Call<'_>,
        nested: &mut NestedCalls,
    ) -> Result<Option<Reply>, String> {
        let Supervisor { workers, spares } = &*self.supervisor;
        let alone = |nested: &mut NestedCalls| {
            spares.with_spare(workers, |worker| self.attempt(worker, call, nested))
        };
        let reply = if self.culprits.include(call) {
            let reply = spares.one_culprit_at_a_time(self.limit, || alone(nested));
            reply.inspect(|_| self.culprits.remove(call))
        } else {
            match self.in_main_worker(call, nested) {
                Err(failure) if failure.may_be_bystander && nested.can_be_replayed() => {
                    alone(nested)
                }
                reply => reply,
            }
        };
        reply.map_err(|failure| {
            if failure.is_worker_lost {
                self.culprits.add(call);
            }
            failure.cause
        })
    }

    fn in_main_worker(
        &self,
        call: &Call<'_>,
        nested: &mut NestedCalls,
    ) -> Result<Option<Reply>, Failure> {
        let mut deliveries = 0;
        loop {
            deliveries += 1;
            match self.supervisor.workers.with_main(|worker| self.attempt(worker, call, nested)) {
                // A call that never arrived has had no effect, so the next worker can have it.
                Err(failure) if failure.is_undelivered && deliveries < DELIVERIES => {}
                reply => return reply,
            }
        }
    }

    fn attempt(
        &self,
        worker: &Arc<Process>,
        call: &Call<'_>,
        nested: &mut NestedCalls,
    ) -> Result<Option<Reply>, Failure> {
        let send = |call: &Call<'_>, nested: &mut NestedCalls| {
            worker.call(self.export, call, self.limit, nested)
        };
        match &self.streams {
            Some(streams) => streams.feed(worker, call, nested, send),
            None => send(call, nested),
        }
    }
}
