//! Shows the host's warnings and the plugins' logs on stderr.

mod queue;

use std::fmt::{self, Write};

use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

use crate::output;
pub use queue::Queue;

/// Libraries are silent unless `PRAISONAI_LOG` names them, since some log whole requests.
fn filter() -> Targets {
    let setting = std::env::var("PRAISONAI_LOG").unwrap_or_default();
    let ours =
        |level: Level| Targets::new().with_targets([("plugin", level), ("praisonai", level)]);
    match setting.trim() {
        "" => ours(Level::INFO),
        setting => setting.parse().map(ours).or_else(|_| setting.parse()).unwrap_or_else(|error| {
            output::note(format_args!("warning: PRAISONAI_LOG is ignored: {error}"));
            ours(Level::INFO)
        }),
    }
}

pub fn to_stderr() {
    tracing_subscriber::registry().with(filter()).with(Lines).init();
}

/// One JSON object a line, for a server's log collector.
pub fn json_to_stderr() {
    let lines = tracing_subscriber::fmt::layer().json().flatten_event(true);
    tracing_subscriber::registry().with(filter()).with(lines.with_writer(|| Queue)).init();
    queue::start();
}

struct Lines;

impl<S: Subscriber> Layer<S> for Lines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut line = Line::default();
        // A linked plugin's events come straight from its crate.
        if let Some(module) = event.metadata().target().strip_prefix("praisonai_plugin_") {
            line.plugin = format!("[{}] ", module.split("::").next().unwrap_or(module));
        }
        event.record(&mut line);
        let level = match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        };
        output::note(format_args!("{level}{}{}{}", line.plugin, line.message, line.fields));
    }
}

#[derive(Default)]
struct Line {
    plugin: String,
    message: String,
    fields: String,
}

impl Visit for Line {
    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "plugin" => self.plugin = format!("[{value}] "),
            _ => self.record_debug(field, &value),
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let _ = match field.name() {
            "message" => write!(self.message, "{value:?}"),
            name => write!(self.fields, " {name}={value:?}"),
        };
    }
}
