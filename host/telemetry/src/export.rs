//! Starts the exporters, and sends what is left when the process ends.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use opentelemetry::logs::LoggerProvider;
use opentelemetry::trace::TracerProvider;
use opentelemetry::{InstrumentationScope, Key, KeyValue};
use opentelemetry_otlp::{LogExporter, SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::logs::SdkLoggerProvider;
use opentelemetry_sdk::resource::EnvResourceDetector;
use opentelemetry_sdk::trace::SdkTracerProvider;
use praisonai_host_runtime::new_id;

use crate::client::{Client, Health, root_cause};
use crate::decisions::LOGGER;
use crate::settings::{LOGS, Settings, Signal, TRACES, variable};
use crate::span::TRACER;

/// How long the end of the process waits for a collector that has not failed yet.
const EXIT_WAIT: Duration = Duration::from_millis(500);
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The export of this process. Dropping it sends what is left, and waits half a second at most.
///
/// Spans and decisions wait in queues of a fixed size, which other threads send. If a
/// collector is slow or down, data is dropped and no request waits.
#[must_use = "the export ends when it is dropped"]
pub struct Telemetry(Vec<Exporter>);

struct Exporter {
    subject: &'static str,
    health: Arc<Health>,
    shut_down: Box<dyn FnOnce() + Send>,
}

impl Telemetry {
    /// Starts the exports that the `OTEL_*` variables ask for, if any. Call it once, outside async
    /// code.
    ///
    /// An unusable variable gives only a warning, because it may be meant for another program.
    pub fn start() -> Self {
        let instance = new_id();
        let traces = Exporter::start("traces", TRACES, |settings, client| {
            let exporter = SpanExporter::builder().with_http().with_protocol(settings.protocol);
            let exporter = exporter.with_http_client(client).build()?;
            let provider = SdkTracerProvider::builder().with_resource(resource(&instance));
            let provider = provider.with_batch_exporter(exporter).build();
            _ = TRACER.set(provider.tracer_with_scope(scope()));
            Ok(Box::new(move || _ = provider.shutdown()))
        });
        let decisions = Exporter::start("decisions", LOGS, |settings, client| {
            let exporter = LogExporter::builder().with_http().with_protocol(settings.protocol);
            let exporter = exporter.with_http_client(client).build()?;
            let provider = SdkLoggerProvider::builder().with_resource(resource(&instance));
            let provider = provider.with_batch_exporter(exporter).build();
            _ = LOGGER.set(provider.logger_with_scope(scope()));
            Ok(Box::new(move || _ = provider.shutdown()))
        });
        Self(traces.into_iter().chain(decisions).collect())
    }
}

type Started = Result<Box<dyn FnOnce() + Send>, opentelemetry_otlp::ExporterBuildError>;

impl Exporter {
    fn start(
        subject: &'static str,
        signal: Signal,
        build: impl FnOnce(&Settings, Client) -> Started,
    ) -> Option<Self> {
        let health = Arc::new(Health::default());
        let started = signal.settings().transpose()?.and_then(|settings| {
            let client = Client::new(subject, &settings, health.clone());
            let client = client.map_err(|error| root_cause(&*error))?;
            build(&settings, client).map_err(|error| error.to_string())
        });
        let started = started.inspect_err(|cause| {
            tracing::warn!("No {subject} are exported: {cause}.");
        });
        Some(Self { subject, health, shut_down: started.ok()? })
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        let deadline = Instant::now() + EXIT_WAIT;
        let close = |Exporter { subject, health, shut_down }| {
            let (has_ended, end) = mpsc::channel::<()>();
            health.is_closing.store(true, Relaxed);
            _ = thread::Builder::new().spawn(move || {
                shut_down();
                drop(has_ended);
            });
            (subject, health, end)
        };
        for (subject, health, end) in Vec::from_iter(self.0.drain(..).map(close)) {
            let time_left = deadline.saturating_duration_since(Instant::now());
            if !health.is_failing.load(Relaxed)
                && end.recv_timeout(time_left) == Err(mpsc::RecvTimeoutError::Timeout)
            {
                tracing::warn!("The collector has not confirmed the last {subject} in time.");
            }
        }
    }
}

impl std::fmt::Debug for Telemetry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.0.iter().map(|exporter| exporter.subject)).finish()
    }
}

/// Our default attributes, unless the variables set them. `instance` tells replicas apart.
fn resource(instance: &str) -> Resource {
    let given = Resource::builder_empty().with_detector(Box::new(EnvResourceDetector::new()));
    let given = given.build();
    let ours = [
        ("service.name", "praisonai"),
        ("service.version", VERSION),
        ("service.instance.id", instance),
    ];
    let ours = ours.into_iter().filter(|(key, _)| given.get(&Key::new(*key)).is_none());
    let ours = ours.map(|(key, value)| KeyValue::new(key, value.to_owned()));
    let named = variable("OTEL_SERVICE_NAME").map(|name| KeyValue::new("service.name", name));
    Resource::builder().with_attributes(ours).with_attributes(named).build()
}

fn scope() -> InstrumentationScope {
    InstrumentationScope::builder("praisonai").with_version(VERSION).build()
}
