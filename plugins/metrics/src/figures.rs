//! Totals since the plugin loaded.

use std::collections::BTreeMap;

use praisonai_plugin_api::prelude::*;
use serde::Serialize;

/// Clients and models choose the names, so past these limits a name counts as [`OTHER`].
const MAX_NAMES: usize = 256;
const MAX_NAME_BYTES: usize = 256;
const OTHER: &str = "(other)";

/// The upper bounds of a histogram's buckets.
pub(crate) const BOUNDS_MS: [f64; 10] = [1.0, 10.0, 100.0, 500.0, 1e3, 2.5e3, 5e3, 1e4, 3e4, 1.2e5];

#[derive(Clone, Debug, Default)]
pub(crate) struct Totals {
    pub tools: BTreeMap<String, ToolFigures>,
    pub models: BTreeMap<String, ModelFigures>,
    pub phases: BTreeMap<String, Durations>,
}

/// The figures under `name`, in a map that stays bounded.
pub(crate) fn entry<'a, T: Default>(map: &'a mut BTreeMap<String, T>, name: &str) -> &'a mut T {
    if map.contains_key(name) {
        return map.get_mut(name).expect("it was just found");
    }
    let fits = map.len() < MAX_NAMES && name.len() <= MAX_NAME_BYTES;
    map.entry(if fits { name } else { OTHER }.to_owned()).or_default()
}

/// The input and output tokens of an answer.
pub(crate) fn tokens(answer: &AfterLlm) -> (u64, u64) {
    let count = |key| answer.usage()[key].as_u64().unwrap_or_default();
    (count("input_tokens"), count("output_tokens"))
}

/// How long something took, each time that it ran to its end.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Durations {
    /// How many times that was.
    pub timed_count: u64,
    /// The sum.
    pub total_duration_ms: f64,
    /// The mean.
    pub average_duration_ms: f64,
    /// How many took no longer than each of [`BOUNDS_MS`], and longer than the one before.
    #[serde(skip)]
    pub(crate) buckets: [u64; BOUNDS_MS.len()],
}

impl Durations {
    pub(crate) fn add(&mut self, duration_ms: f64) {
        self.timed_count += 1;
        self.total_duration_ms += duration_ms;
        self.average_duration_ms = self.total_duration_ms / self.timed_count as f64;
        let bucket = BOUNDS_MS.partition_point(|bound| *bound < duration_ms);
        if let Some(count) = self.buckets.get_mut(bucket) {
            *count += 1;
        }
    }
}

/// The figures of one tool.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ToolFigures {
    /// Its calls, denied ones included.
    pub call_count: u64,
    /// The calls that failed, or whose arguments did not fit.
    pub error_count: u64,
    /// The calls that were denied, or whose result was.
    pub denied_count: u64,
    /// How long it ran.
    #[serde(flatten)]
    pub durations: Durations,
}

impl ToolFigures {
    pub(crate) fn add(&mut self, call: &AfterTool) {
        match call.ending() {
            None => {
                self.error_count += u64::from(call.is_error());
                self.durations.add(call.duration_ms());
            }
            Some(Ending::Denied { .. }) => self.denied_count += 1,
            Some(Ending::Cancelled) => {}
            Some(_) => self.error_count += 1,
        }
    }
}

/// The figures of one model.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ModelFigures {
    /// Its requests, however they ended.
    pub request_count: u64,
    /// The requests that a plugin answered.
    pub cached_count: u64,
    /// The requests that failed.
    pub error_count: u64,
    /// The requests that were denied, or whose answer was.
    pub denied_count: u64,
    /// The tokens that it read.
    pub input_tokens: u64,
    /// The tokens that it wrote.
    pub output_tokens: u64,
    /// How long it took to answer.
    #[serde(flatten)]
    pub durations: Durations,
}

impl ModelFigures {
    pub(crate) fn add(&mut self, answer: &AfterLlm) {
        let (input, output) = tokens(answer);
        self.input_tokens = self.input_tokens.saturating_add(input);
        self.output_tokens = self.output_tokens.saturating_add(output);
        if answer.choice() > 0 {
            return;
        }
        self.request_count += 1;
        match answer.ending() {
            None if answer.cached() => self.cached_count += 1,
            None => self.durations.add(answer.duration_ms()),
            Some(Ending::Denied { .. }) => self.denied_count += 1,
            Some(Ending::Cancelled) => {}
            Some(_) => self.error_count += 1,
        }
    }
}
