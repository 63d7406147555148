//! The totals in Prometheus' text format, version 0.0.4.

use std::collections::BTreeMap;
use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, NoLabelSet, prometheus_text};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::registry::Registry;

use crate::figures::{BOUNDS_MS, Durations, Totals};

pub(crate) fn render(runs: BTreeMap<String, Durations>, totals: Totals) -> String {
    let (mut registry, mut text) = (Registry::with_prefix("praisonai"), String::new());
    registry.register_collector(Box::new(Figures { runs, totals }));
    prometheus_text::encode(&mut text, &registry).expect("a string takes any text");
    text
}

#[derive(Debug)]
struct Figures {
    runs: BTreeMap<String, Durations>,
    totals: Totals,
}

impl Collector for Figures {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let (Self { runs, totals }, out) = (self, &mut encoder);
        Series("status", runs).histogram(out, "run", |it| it)?;
        Series("phase", &totals.phases).histogram(out, "phase", |it| it)?;

        let tools = Series("tool", &totals.tools);
        tools.counter(out, "calls", "Tool calls.", |it| it.call_count)?;
        tools.counter(out, "errors", "Tool calls that failed.", |it| it.error_count)?;
        tools.counter(out, "denials", "Tool calls that were denied.", |it| it.denied_count)?;
        tools.histogram(out, "tool", |it| &it.durations)?;

        let models = Series("model", &totals.models);
        models.counter(out, "requests", "Model requests.", |it| it.request_count)?;
        models.counter(out, "cached", "Requests that a plugin answered.", |it| it.cached_count)?;
        models.counter(out, "errors", "Requests that failed.", |it| it.error_count)?;
        models.counter(out, "denials", "Requests that were denied.", |it| it.denied_count)?;
        models.counter(out, "input_tokens", "Tokens read.", |it| it.input_tokens)?;
        models.counter(out, "output_tokens", "Tokens written.", |it| it.output_tokens)?;
        models.histogram(out, "model", |it| &it.durations)
    }
}

/// A label, and the figures that it tells apart.
struct Series<'a, T>(&'a str, &'a BTreeMap<String, T>);

impl<T> Series<'_, T> {
    fn counter(
        &self,
        out: &mut DescriptorEncoder<'_>,
        name: &str,
        help: &str,
        count: fn(&T) -> u64,
    ) -> fmt::Result {
        let name = format!("{}_{name}", self.0);
        let mut family = out.encode_descriptor(&name, help, None, MetricType::Counter)?;
        self.1.iter().try_for_each(|(value, figures)| {
            ConstCounter::new(count(figures)).encode(family.encode_family(&[(self.0, value)])?)
        })
    }

    fn histogram(
        &self,
        out: &mut DescriptorEncoder<'_>,
        subject: &str,
        durations: fn(&T) -> &Durations,
    ) -> fmt::Result {
        let (name, help) = (format!("{subject}_duration_seconds"), format!("Time per {subject}."));
        let mut family = out.encode_descriptor(&name, &help, None, MetricType::Histogram)?;
        self.1.iter().try_for_each(|(value, figures)| {
            let Durations { timed_count, total_duration_ms, buckets, .. } = durations(figures);
            let buckets: Vec<_> = BOUNDS_MS.iter().map(|ms| ms / 1e3).zip(*buckets).collect();
            let (labels, seconds) = ([(self.0, value)], total_duration_ms / 1e3);
            let mut metric = family.encode_family(&labels)?;
            metric.encode_histogram::<NoLabelSet>(seconds, *timed_count, &buckets, None)
        })
    }
}
