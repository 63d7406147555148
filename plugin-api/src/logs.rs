//! Sends a library's `tracing` events to its host. A library has its own copy of `tracing`, so
//! they would otherwise be lost.

use std::fmt::{self, Write};

use tracing::field::{Field, Visit};
use tracing::subscriber::Interest;
use tracing::{Event, Level, Metadata, Subscriber, span};

use crate::glue::service;
use crate::{Host, Map};

pub(crate) fn forward_to(host: Host) {
    // A plugin that has set a subscriber of its own keeps it.
    let _ = tracing::subscriber::set_global_default(Forwarder(host));
}

struct Forwarder(Host);

pub(crate) fn number(level: Level) -> u64 {
    match level {
        Level::ERROR => 1,
        Level::WARN => 2,
        Level::INFO => 3,
        Level::DEBUG => 4,
        Level::TRACE => 5,
    }
}

impl Subscriber for Forwarder {
    /// The host may change its filter, so nothing is decided once and for all.
    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        if metadata.is_span() { Interest::never() } else { Interest::sometimes() }
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        let wanted = self.0.call(service::LOG_LEVEL, Map::empty(), &[]);
        Some(number(*metadata.level())) <= wanted.ok().and_then(|level| level.as_u64())
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = Line::default();
        event.record(&mut line);
        let fields =
            [number(*event.metadata().level()).into(), (line.message + &line.fields).into()];
        let _ = self.0.call(service::LOG, Map::empty(), &fields);
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

#[derive(Default)]
struct Line {
    message: String,
    fields: String,
}

impl Visit for Line {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let _ = match field.name() {
            "message" => write!(self.message, "{value:?}"),
            name => write!(self.fields, " {name}={value:?}"),
        };
    }
}
