//! Exports traces and decisions by OTLP, as the standard `OTEL_*` variables ask.
//!
//! [`Telemetry::start`] switches it on for the process. Until then a [`Span`] is empty, and costs
//! one atomic load. Neither spans nor decisions contain conversation text.

mod client;
mod conventions;
mod decisions;
mod export;
mod settings;
mod span;

pub use conventions::ModelRequest;
pub use decisions::recorder;
pub use export::Telemetry;
pub use span::{Parent, Span, is_tracing, with_inherited_trace, write_current_trace};
