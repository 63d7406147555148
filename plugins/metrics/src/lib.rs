//! Measures runs, tool calls and model requests.
//!
//! The totals need no run around an event, so they also count in a gateway or an MCP server.

mod figures;
mod prometheus;
mod runs;

use std::collections::BTreeMap;

use parking_lot::Mutex;
use praisonai_plugin_api::prelude::*;
use serde::Deserialize;

pub use figures::{Durations, ModelFigures, ToolFigures};
use figures::{Totals, entry, tokens};
use runs::Runs;
pub use runs::{Run, Status};

export_plugin!(name = "metrics");

/// The options of `metrics`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Options {
    /// How many finished runs are kept.
    pub max_history: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { max_history: 100 }
    }
}

/// The plugin's state.
pub struct Metrics {
    runs: Mutex<Runs>,
    totals: Mutex<Totals>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self::new(Options::default())
    }
}

#[plugin]
impl Metrics {
    /// Metrics with nothing measured yet.
    pub fn new(options: Options) -> Self {
        Self { runs: Mutex::new(Runs::new(options.max_history)), totals: Mutex::default() }
    }

    /// The run that finished last.
    #[query]
    pub fn last(&self) -> Option<Run> {
        self.runs.lock().history.back().cloned()
    }

    /// The finished runs, oldest first.
    #[query]
    pub fn history(&self) -> Vec<Run> {
        self.runs.lock().history.iter().cloned().collect()
    }

    /// The mean duration of the runs in the history, or 0 if there are none.
    #[query]
    pub fn average_duration_ms(&self) -> f64 {
        let history = &self.runs.lock().history;
        let total = history.iter().fold(0.0, |total, run| total + run.total_duration_ms);
        total / history.len().max(1) as f64
    }

    /// The figures of each tool.
    #[query]
    pub fn tools(&self) -> BTreeMap<String, ToolFigures> {
        self.totals.lock().tools.clone()
    }

    /// The figures of each model.
    #[query]
    pub fn models(&self) -> BTreeMap<String, ModelFigures> {
        self.totals.lock().models.clone()
    }

    /// The totals in Prometheus' text format.
    #[query]
    pub fn prometheus(&self) -> String {
        let runs = self.runs.lock().durations.clone();
        let totals = self.totals.lock().clone();
        prometheus::render(runs, totals)
    }

    /// Forgets the history and the totals.
    #[query]
    pub fn reset(&self) {
        self.runs.lock().reset();
        *self.totals.lock() = Totals::default();
    }

    #[hook(phase = "prepare")]
    fn before_phase(&self, phase: &BeforePhase) {
        self.runs.lock().open(phase.context());
    }

    #[hook]
    fn before_agent(&self, run: &BeforeAgent) {
        self.runs.lock().open(run.context());
    }

    #[hook]
    fn after_phase(&self, phase: &AfterPhase) {
        entry(&mut self.totals.lock().phases, phase.phase()).add(phase.duration_ms());
        let ends_run = phase.phase() == "store" || phase.ending().is_some();
        self.runs.lock().advance(phase, ends_run, |run| {
            run.add_phase(phase.phase(), phase.duration_ms());
        });
    }

    #[hook]
    fn after_agent(&self, answer: &AfterAgent) {
        self.runs.lock().advance(answer, answer.follow_up().is_empty(), |run| {
            run.total_duration_ms = run.total_duration_ms.max(answer.duration_ms());
        });
    }

    /// A call counts as it starts: one that a gateway's client runs may never be seen to end.
    #[hook]
    fn before_tool(&self, call: &BeforeTool) {
        entry(&mut self.totals.lock().tools, call.tool_name()).call_count += 1;
        self.runs.lock().count(call.context(), |run| run.tool_call_count += 1);
    }

    #[hook]
    fn after_tool(&self, call: &AfterTool) {
        entry(&mut self.totals.lock().tools, call.tool_name()).add(call);
        if call.is_error() || call.ending() == Some(Ending::Failed) {
            self.runs.lock().count(call.context(), |run| run.error_count += 1);
        }
    }

    #[hook]
    fn after_llm(&self, answer: &AfterLlm) {
        entry(&mut self.totals.lock().models, answer.model()).add(answer);
        let (input, output) = tokens(answer);
        self.runs.lock().count(answer.context(), |run| {
            run.request_count += u64::from(answer.choice() == 0);
            run.error_count += u64::from(answer.ending() == Some(Ending::Failed));
            run.message_count = run.message_count.max(answer.messages().len() as u64);
            run.input_tokens = run.input_tokens.saturating_add(input);
            run.output_tokens = run.output_tokens.saturating_add(output);
        });
    }
}
