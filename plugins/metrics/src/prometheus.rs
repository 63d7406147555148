//! The totals in Prometheus' text format, version 0.0.4.

use std::collections::BTreeMap;

use crate::figures::{BOUNDS_MS, Durations, Totals};

pub(crate) fn render(runs: &BTreeMap<String, Durations>, totals: &Totals) -> String {
    let tools = Series { label: "tool", figures: &totals.tools };
    let models = Series { label: "model", figures: &totals.models };
    [
        Series { label: "status", figures: runs }.histogram("run", |it| it),
        Series { label: "phase", figures: &totals.phases }.histogram("phase", |it| it),
        tools.counter("tool_calls", "Tool calls", |it| it.call_count),
        tools.counter("tool_errors", "Tool calls that failed", |it| it.error_count),
        tools.counter("tool_denials", "Tool calls that were denied", |it| it.denied_count),
        tools.histogram("tool", |it| &it.durations),
        models.counter("model_requests", "Model requests", |it| it.request_count),
        models.counter("model_cached", "Requests that a plugin answered", |it| it.cached_count),
        models.counter("model_errors", "Requests that failed", |it| it.error_count),
        models.counter("model_denials", "Requests that were denied", |it| it.denied_count),
        models.counter("model_input_tokens", "Tokens read", |it| it.input_tokens),
        models.counter("model_output_tokens", "Tokens written", |it| it.output_tokens),
        models.histogram("model", |it| &it.durations),
    ]
    .concat()
}

/// Figures that one label tells apart.
struct Series<'a, T> {
    label: &'a str,
    figures: &'a BTreeMap<String, T>,
}

impl<T> Series<'_, T> {
    fn counter(&self, name: &str, help: &str, count: fn(&T) -> u64) -> String {
        let name = format!("praisonai_{name}_total");
        let mut text = format!("# HELP {name} {help}.\n# TYPE {name} counter\n");
        for (label, figures) in self.labelled() {
            text += &format!("{name}{{{label}}} {}\n", count(figures));
        }
        text
    }

    fn histogram(&self, subject: &str, durations: fn(&T) -> &Durations) -> String {
        let name = format!("praisonai_{subject}_duration_seconds");
        let mut text = format!("# HELP {name} Time per {subject}.\n# TYPE {name} histogram\n");
        for (label, figures) in self.labelled() {
            let Durations { timed_count, total_duration_ms, buckets, .. } = durations(figures);
            for (bound, count) in BOUNDS_MS.iter().zip(buckets) {
                text += &format!("{name}_bucket{{{label},le=\"{:?}\"}} {count}\n", bound / 1e3);
            }
            text += &format!("{name}_bucket{{{label},le=\"+Inf\"}} {timed_count}\n");
            text += &format!("{name}_sum{{{label}}} {}\n", total_duration_ms / 1e3);
            text += &format!("{name}_count{{{label}}} {timed_count}\n");
        }
        text
    }

    fn labelled(&self) -> impl Iterator<Item = (String, &T)> {
        self.figures.iter().map(|(value, figures)| {
            let value = value.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
            (format!("{}=\"{value}\"", self.label), figures)
        })
    }
}
