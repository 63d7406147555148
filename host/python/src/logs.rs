//! Passes the host's warnings and the plugins' logs to the logger `praisonai_native`.

use pyo3::prelude::*;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::{DefaultFields, FormatFields, Writer};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::interpreter::attached;

/// Libraries stay silent, since some log whole requests.
pub(crate) fn forward() {
    let level = std::env::var("PRAISONAI_LOG").ok().and_then(|it| it.trim().parse().ok());
    let level: Level = level.unwrap_or(Level::INFO);
    let ours = Targets::new().with_targets([("plugin", level), ("praisonai", level)]);
    // It is set already if the module is imported a second time.
    _ = tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(ours).with(Logger),
    );
}

struct Logger;

impl<S: Subscriber> Layer<S> for Logger {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut line = String::new();
        _ = DefaultFields::new().format_fields(Writer::new(&mut line), event);
        let method = match *event.metadata().level() {
            Level::ERROR => "error",
            Level::WARN => "warning",
            Level::INFO => "info",
            _ => "debug",
        };
        _ = attached(|py| {
            let logger = py.import("logging")?.call_method1("getLogger", ("praisonai_native",))?;
            logger.call_method1(method, ("%s", line)).map(drop)
        });
    }
}
