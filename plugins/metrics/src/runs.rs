//! The record of each run, from its first event to its place in the history.

use std::collections::{BTreeMap, VecDeque};

use lru::LruCache;
use praisonai_plugin_api::prelude::*;
use serde::Serialize;

use crate::figures::{Durations, entry};

/// Past this many unfinished runs, the one that has been quiet for longest is forgotten.
const MAX_OPEN: usize = 10_000;

/// What one run did.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Run {
    /// Its id.
    pub run_id: String,
    /// The run that started it; empty unless it is a subagent's.
    pub parent_run_id: String,
    /// How it ended.
    pub status: Status,
    /// The milliseconds that each phase took.
    pub phase_durations: BTreeMap<String, f64>,
    /// The sum of its phases, or the time that the agent reported if that is longer.
    pub total_duration_ms: f64,
    /// Its tool calls, denied ones included.
    pub tool_call_count: u64,
    /// Its model requests.
    pub request_count: u64,
    /// The messages in its longest request.
    pub message_count: u64,
    /// Its tool calls and model requests that failed.
    pub error_count: u64,
    /// The tokens that models read.
    pub input_tokens: u64,
    /// The tokens that models wrote.
    pub output_tokens: u64,
}

/// How a run ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// With an answer.
    #[default]
    Completed,
    /// A plugin stopped it.
    Denied,
    /// It was abandoned.
    Cancelled,
    /// With an error.
    Failed,
}

impl Run {
    pub(crate) fn add_phase(&mut self, phase: &str, duration_ms: f64) {
        *entry(&mut self.phase_durations, phase) += duration_ms;
        self.total_duration_ms = self.total_duration_ms.max(self.phase_durations.values().sum());
    }

    fn note(&mut self, ending: Option<Ending<'_>>) {
        self.status = match ending {
            None => self.status,
            Some(Ending::Denied { .. }) => Status::Denied,
            Some(Ending::Cancelled) => Status::Cancelled,
            Some(_) => Status::Failed,
        };
    }
}

pub(crate) struct Runs {
    open: LruCache<Text, Run>,
    max_history: usize,
    pub history: VecDeque<Run>,
    /// Of all runs, by their status.
    pub durations: BTreeMap<String, Durations>,
}

impl Runs {
    pub fn new(max_history: usize) -> Self {
        let (history, durations) = Default::default();
        Self { open: LruCache::unbounded(), max_history, history, durations }
    }

    pub fn reset(&mut self) {
        self.history.clear();
        self.durations.clear();
    }

    pub fn open(&mut self, context: &Context) {
        self.open.get_or_insert(context.run_id().into(), || Run {
            run_id: context.run_id().into(),
            parent_run_id: context.parent_run_id().into(),
            ..Run::default()
        });
        if self.open.len() > MAX_OPEN {
            self.open.pop_lru();
        }
    }

    /// Changes the record of the run that an event belongs to, if there is one.
    pub fn count(&mut self, context: &Context, change: impl FnOnce(&mut Run)) {
        self.open.get_mut(context.run_id()).map(change);
    }

    /// The same for an event that may end the run. A run is in the history as soon as it has its
    /// answer, since a host need not have phases; those that follow amend it there.
    pub fn advance(&mut self, event: &Event, ends_run: bool, change: impl FnOnce(&mut Run)) {
        let id = event.context().run_id();
        let mut finished = self.history.iter_mut().rev().filter(|run| run.run_id == id);
        let Some(run) = self.open.get_mut(id).or_else(|| finished.next()) else { return };
        change(run);
        run.note(event.ending());
        if ends_run && let Some(run) = self.open.pop(id) {
            let status = format!("{:?}", run.status).to_lowercase();
            entry(&mut self.durations, &status).add(run.total_duration_ms);
            self.history.push_back(run);
            if self.history.len() > self.max_history {
                self.history.pop_front();
            }
        }
    }
}
