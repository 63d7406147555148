//! A run: one prompt, and all the requests that a client makes until it has the answer.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

use praisonai_host::payload::AfterAgent;
use praisonai_host::{Denial, Scope};
use praisonai_plugin_api::events::Ending;
use praisonai_plugin_api::{List, Map, Text};

use crate::caller::Caller;

const COUNTS: [&str; 3] = ["input_tokens", "output_tokens", "total_tokens"];

/// It is remembered with its prompt, so that later requests find it.
pub struct Run {
    /// The `run_id` of the request that brought the prompt.
    id: Text,
    prompt: Text,
    started: Instant,
    usage: [AtomicU64; COUNTS.len()],
    has_ended: AtomicBool,
}

impl Run {
    /// A run that starts now.
    pub fn new(scope: &Scope, prompt: Text) -> Self {
        let id = scope.context().run_id().into();
        let (usage, has_ended) = Default::default();
        Self { id, prompt, started: Instant::now(), usage, has_ended }
    }

    /// Fires `after_agent` with its answer, and returns that as edited.
    pub fn answer(
        &self,
        caller: &Caller,
        tools_used: List,
        response: Text,
        follow_ups: u64,
    ) -> Result<AfterAgent, Denial> {
        let (scope, record) = self.ending(&caller.run_scope(&caller.scope), tools_used);
        let mut answer = AfterAgent { response, follow_ups, ..record };
        self.has_ended.store(true, Relaxed);
        caller.snapshot.emit(&scope, &mut answer)?;
        Ok(answer)
    }

    /// Tells the observers of `after_agent` that it has ended without an answer, unless they know.
    pub fn abandon(&self, caller: &Caller, tools_used: List, ending: Ending<'_>) {
        if !self.has_ended.swap(true, Relaxed) {
            let (scope, mut record) = self.ending(&caller.scope, tools_used);
            caller.snapshot.conclude(&scope, &mut record, ending);
        }
    }

    /// Counts the tokens of one of its requests.
    pub fn add(&self, usage: &Map) {
        for (total, name) in self.usage.iter().zip(COUNTS) {
            total.fetch_add(usage[name].as_u64().unwrap_or(0), Relaxed);
        }
    }

    /// The `after_agent` of this run, without its answer, and the scope to fire it in.
    fn ending(&self, scope: &Scope, tools_used: List) -> (Scope, AfterAgent) {
        let usage = COUNTS.into_iter().zip(self.usage.iter().map(|total| total.load(Relaxed)));
        let record = AfterAgent {
            prompt: self.prompt.clone(),
            tools_used,
            usage: usage.collect(),
            duration_ms: self.started.elapsed().as_secs_f64() * 1e3,
            ..Default::default()
        };
        let scope = match self.id == scope.context().run_id() {
            true => scope.clone(),
            false => scope.clone().with_context(scope.context().clone().with_run_id(&self.id)),
        };
        (scope, record)
    }
}
