//! Counts requests and hooks' turns, in Prometheus's text format.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Write};
use std::time::Duration;

use parking_lot::Mutex;
use praisonai_host::dispatch::{Decision, Step};
use praisonai_plugin_api::Text;

/// The upper bounds of the buckets of a request's time, in seconds.
const BOUNDS: [f64; 11] = [0.001, 0.01, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0, 300.0];

#[derive(Default)]
pub(crate) struct Metrics {
    /// By plugin and hook.
    turns: Mutex<HashMap<(Text, Text), Turns>>,
    requests: Mutex<Requests>,
}

#[derive(Clone, Default)]
struct Turns {
    calls: u64,
    time: Duration,
    denials: u64,
    failures: u64,
}

#[derive(Clone, Default)]
struct Requests {
    in_flight: u64,
    /// By API, status and outcome.
    ended: BTreeMap<(&'static str, u16, &'static str), u64>,
    buckets: [u64; BOUNDS.len() + 1],
    time: Duration,
}

impl Metrics {
    pub fn note_turn(&self, step: &Step<'_>) {
        if matches!(step.decision, Decision::Skipped(_)) {
            return;
        }
        let key = (step.plugin.into(), step.hook.into());
        let mut turns = self.turns.lock();
        let turns = turns.entry(key).or_default();
        turns.calls += 1;
        turns.time += step.elapsed;
        turns.denials += u64::from(matches!(step.decision, Decision::Denied(_)));
        turns.failures += u64::from(matches!(step.decision, Decision::Failed(_)));
    }

    pub fn note_start(&self) {
        self.requests.lock().in_flight += 1;
    }

    pub fn note_end(&self, api: &'static str, status: u16, outcome: &'static str, time: Duration) {
        let bucket = BOUNDS.partition_point(|bound| *bound < time.as_secs_f64());
        let mut requests = self.requests.lock();
        requests.in_flight -= 1;
        *requests.ended.entry((api, status, outcome)).or_default() += 1;
        requests.buckets[bucket] += 1;
        requests.time += time;
    }
}

impl fmt::Display for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let requests = self.requests.lock().clone();
        requests.write(f)?;
        let turns = BTreeMap::from_iter(self.turns.lock().clone());
        let mut counter = |name: &str, help: &str, read: fn(&Turns) -> f64| {
            let name = family(f, &format!("plugin_{name}_total"), "counter", help)?;
            turns.iter().try_for_each(|((plugin, hook), turns)| {
                let (plugin, hook) = (label(plugin), label(hook));
                writeln!(f, r#"{name}{{plugin="{plugin}",hook="{hook}"}} {}"#, read(turns))
            })
        };
        counter("calls", "Calls of a hook.", |turns| turns.calls as f64)?;
        counter("seconds", "Time spent in a hook.", |turns| turns.time.as_secs_f64())?;
        counter("denials", "Calls that denied.", |turns| turns.denials as f64)?;
        counter("failures", "Calls that failed.", |turns| turns.failures as f64)
    }
}

impl Requests {
    fn write(&self, f: &mut impl Write) -> fmt::Result {
        let name = family(f, "requests_in_flight", "gauge", "Model requests being served.")?;
        writeln!(f, "{name} {}", self.in_flight)?;

        let name = family(f, "requests_total", "counter", "Model requests that have ended.")?;
        for ((api, status, outcome), count) in &self.ended {
            writeln!(f, r#"{name}{{api="{api}",status="{status}",outcome="{outcome}"}} {count}"#)?;
        }

        let name = family(f, "request_seconds", "histogram", "Time to a reply's last byte.")?;
        let bounds = BOUNDS.iter().map(f64::to_string).chain(["+Inf".into()]);
        let mut count = 0;
        for (bound, in_bucket) in bounds.zip(self.buckets) {
            count += in_bucket;
            writeln!(f, r#"{name}_bucket{{le="{bound}"}} {count}"#)?;
        }
        writeln!(f, "{name}_sum {}\n{name}_count {count}", self.time.as_secs_f64())
    }
}

/// Introduces a metric, and returns its full name.
fn family(f: &mut impl Write, name: &str, kind: &str, help: &str) -> Result<String, fmt::Error> {
    let name = format!("praisonai_gateway_{name}");
    writeln!(f, "# HELP {name} {help}\n# TYPE {name} {kind}")?;
    Ok(name)
}

fn label(value: &str) -> String {
    value.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n")
}
