//! Counts requests and hooks' turns, for Prometheus.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use praisonai_host::dispatch::{Decision, Step};
use praisonai_plugin_api::Text;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, NoLabelSet, prometheus_text};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::registry::Registry;
use thread_local::ThreadLocal;

/// The upper bounds of the buckets of a request's time, in seconds.
const BOUNDS: [f64; 11] = [0.001, 0.01, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0, 300.0];

#[derive(Default)]
pub(crate) struct Metrics {
    /// By plugin, and then by hook. Each thread counts its own, so only a scrape contends for a lock.
    turns: ThreadLocal<Mutex<HashMap<Text, HashMap<Text, Turns>>>>,
    requests: Mutex<Requests>,
}

#[derive(Clone, Debug, Default)]
struct Turns {
    calls: u64,
    time: Duration,
    denials: u64,
    failures: u64,
}

#[derive(Clone, Debug, Default)]
struct Requests {
    in_flight: i64,
    /// By API, status and outcome.
    ended: BTreeMap<(&'static str, u16, &'static str), u64>,
    buckets: [u64; BOUNDS.len() + 1],
    time: Duration,
}

/// The figures at one instant.
#[derive(Debug)]
struct Figures {
    turns: BTreeMap<(Text, Text), Turns>,
    requests: Requests,
}

impl Metrics {
    pub fn note_turn(&self, step: &Step<'_>) {
        if matches!(step.decision, Decision::Skipped(_)) {
            return;
        }
        let mut plugins = self.turns.get_or_default().lock();
        let turns = match plugins.get_mut(step.plugin).and_then(|hooks| hooks.get_mut(step.hook)) {
            Some(turns) => turns,
            None => {
                plugins.entry(step.plugin.into()).or_default().entry(step.hook.into()).or_default()
            }
        };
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

    /// The figures in Prometheus's text format.
    pub fn page(&self) -> String {
        let mut turns = BTreeMap::<_, Turns>::new();
        for (plugin, hooks) in self.turns.iter().flat_map(|thread| thread.lock().clone()) {
            for (hook, counted) in hooks {
                turns.entry((plugin.clone(), hook)).or_default().add(&counted);
            }
        }
        let figures = Figures { turns, requests: self.requests.lock().clone() };
        let (mut registry, mut page) = (Registry::with_prefix("praisonai_gateway"), String::new());
        registry.register_collector(Box::new(figures));
        prometheus_text::encode(&mut page, &registry).expect("a string takes any text");
        page
    }
}

impl Turns {
    fn add(&mut self, other: &Self) {
        self.calls += other.calls;
        self.time += other.time;
        self.denials += other.denials;
        self.failures += other.failures;
    }
}

impl Collector for Figures {
    fn encode(&self, mut out: DescriptorEncoder<'_>) -> fmt::Result {
        self.requests.encode(&mut out)?;
        let mut counter = |name: &str, help: &str, read: fn(&Turns) -> f64| {
            let mut family = out.encode_descriptor(name, help, None, MetricType::Counter)?;
            self.turns.iter().try_for_each(|((plugin, hook), turns)| {
                let labels = [("plugin", plugin.as_str()), ("hook", hook.as_str())];
                ConstCounter::new(read(turns)).encode(family.encode_family(&labels)?)
            })
        };
        counter("plugin_calls", "Calls of a hook.", |turns| turns.calls as f64)?;
        counter("plugin_seconds", "Time spent in a hook.", |turns| turns.time.as_secs_f64())?;
        counter("plugin_denials", "Calls that denied.", |turns| turns.denials as f64)?;
        counter("plugin_failures", "Calls that failed.", |turns| turns.failures as f64)
    }
}

impl Requests {
    fn encode(&self, out: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let help = "Model requests being served.";
        out.encode_descriptor("requests_in_flight", help, None, MetricType::Gauge)?
            .encode_gauge(&self.in_flight)?;

        let help = "Model requests that have ended.";
        let mut family = out.encode_descriptor("requests", help, None, MetricType::Counter)?;
        for ((api, status, outcome), count) in &self.ended {
            let labels = [("api", *api), ("status", &status.to_string()), ("outcome", outcome)];
            ConstCounter::new(*count).encode(family.encode_family(&labels)?)?;
        }

        let help = "Time to a reply's last byte.";
        let buckets: Vec<_> = BOUNDS.into_iter().zip(self.buckets).collect();
        let (seconds, count) = (self.time.as_secs_f64(), self.buckets.iter().sum());
        out.encode_descriptor("request_seconds", help, None, MetricType::Histogram)?
            .encode_histogram::<NoLabelSet>(seconds, count, &buckets, None)
    }
}
