//! A span, and the ways in which a trace gets from one span to the next.

use std::collections::HashMap;
use std::sync::OnceLock;

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Span as _, SpanContext, SpanKind, Status, TraceContextExt, Tracer};
use opentelemetry::{ContextGuard, KeyValue, Value};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{self, SdkTracer};
use praisonai_plugin_api::Context;

use crate::settings::variable;

pub(crate) static TRACER: OnceLock<SdkTracer> = OnceLock::new();

/// The fields of W3C Trace Context. Headers, MCP's `_meta` and a plugin's context all name them so.
const FIELDS: [&str; 2] = ["traceparent", "tracestate"];
/// A name can come from a client or a model, and be of any length.
const MAX_NAME_BYTES: usize = 256;

/// Whether traces are exported.
#[inline]
pub fn is_tracing() -> bool {
    TRACER.get().is_some()
}

/// The span that a new one belongs under. If there is none, the new one starts a trace.
#[derive(Clone, Debug, Default)]
pub struct Parent(Option<SpanContext>);

impl Parent {
    /// The caller's span, from the fields that `get` looks up. A malformed one counts as none.
    #[inline]
    pub fn read<'a>(get: impl Fn(&str) -> Option<&'a str>) -> Self {
        if !is_tracing() {
            return Self(None);
        }
        let fields = FIELDS.iter().filter_map(|name| Some((name.to_string(), get(name)?.into())));
        let fields: HashMap<String, String> = fields.collect();
        let none = opentelemetry::Context::new();
        Self::within(&TraceContextPropagator::new().extract_with_context(&none, &fields))
    }

    /// The span that this thread has [entered](Span::enter), or else the one in `context`.
    pub fn of(context: &Context) -> Self {
        if !is_tracing() {
            return Self(None);
        }
        opentelemetry::Context::map_current(Self::within)
            .or(|| Self::read(|name| context.as_map()[name].as_str()))
    }

    /// This span, or `other` if there is none.
    #[must_use]
    pub fn or(self, other: impl FnOnce() -> Self) -> Self {
        if self.0.is_some() { self } else { other() }
    }

    pub(crate) fn ids(&self) -> Option<&SpanContext> {
        self.0.as_ref()
    }

    fn within(context: &opentelemetry::Context) -> Self {
        Self(Some(context.span().span_context().clone()).filter(SpanContext::is_valid))
    }

    fn to_context(&self) -> opentelemetry::Context {
        let none = opentelemetry::Context::new();
        self.0.clone().map_or(none.clone(), |ids| none.with_remote_span_context(ids))
    }

    fn write(&self, mut set: impl FnMut(&'static str, String)) {
        if self.0.is_none() {
            return;
        }
        let mut fields = HashMap::new();
        TraceContextPropagator::new().inject_context(&self.to_context(), &mut fields);
        for name in FIELDS {
            fields
                .remove(name)
                .filter(|it| !it.is_empty())
                .into_iter()
                .for_each(|it| set(name, it));
        }
    }

    fn added_to(&self, mut context: Context) -> Context {
        self.write(|name, value| context = std::mem::take(&mut context).with(name, value));
        context
    }
}

/// Gives `set` the fields that continue the trace of the span that this thread has entered.
pub fn write_current_trace(set: impl FnMut(&'static str, String)) {
    if is_tracing() {
        opentelemetry::Context::map_current(Parent::within).write(set);
    }
}

/// `context` with the trace that the process was started in, by the variable `TRACEPARENT`.
pub fn with_inherited_trace(context: Context) -> Context {
    let values = FIELDS.map(|name| (name, variable(&name.to_uppercase())));
    Parent::read(|name| values.iter().find(|it| it.0 == name)?.1.as_deref()).added_to(context)
}

/// A piece of work in a trace. It ends when it is dropped. The default one records nothing.
#[derive(Debug, Default)]
#[must_use = "a span ends when it is dropped"]
pub struct Span(Option<Box<Open>>);

#[derive(Debug)]
struct Open {
    span: trace::Span,
    has_failed: bool,
}

impl Span {
    /// The name is `operation` and then `target`. `describe` runs only if the span is recorded.
    #[inline]
    pub(crate) fn start(
        parent: &Parent,
        kind: SpanKind,
        [operation, target]: [&str; 2],
        describe: impl FnOnce(&mut Self),
    ) -> Self {
        let Some(tracer) = TRACER.get() else { return Self(None) };
        let name = format!("{operation} {}", clipped(target)).trim_end().to_owned();
        let builder = tracer.span_builder(name).with_kind(kind);
        let span = tracer.build_with_context(builder, &parent.to_context());
        let is_recorded = span.is_recording();
        let mut span = Self(Some(Open { span, has_failed: false }.into()));
        if is_recorded {
            describe(&mut span);
        }
        span
    }

    /// Whether it is part of a trace.
    #[inline]
    pub fn is_traced(&self) -> bool {
        self.0.is_some()
    }

    /// This span, for another to start under.
    pub fn as_parent(&self) -> Parent {
        Parent(self.0.as_ref().map(|open| open.span.span_context().clone()))
    }

    /// Gives `set` the fields that continue the trace from this span.
    pub fn write_trace(&self, set: impl FnMut(&'static str, String)) {
        self.as_parent().write(set);
    }

    /// `context` with those fields, which tie the decisions that are made in it to this span.
    #[inline]
    pub fn added_to(&self, context: Context) -> Context {
        if self.is_traced() { self.as_parent().added_to(context) } else { context }
    }

    /// Makes it the parent of what this thread starts, until the result is dropped.
    #[must_use]
    pub fn enter(&self) -> Option<ContextGuard> {
        self.is_traced().then(|| self.as_parent().to_context().attach())
    }

    /// Marks it as failed. `error_type` is a word or a code, and never a message. The first call wins.
    pub fn fail(&mut self, error_type: &str) {
        if let Some(open) = self.0.as_mut().filter(|open| !open.has_failed) {
            open.has_failed = true;
            open.span.set_status(Status::error(""));
            self.set_name("error.type", error_type);
        }
    }

    pub(crate) fn set(&mut self, key: &'static str, value: impl Into<Value>) {
        if let Some(open) = &mut self.0 {
            open.span.set_attribute(KeyValue::new(key, value));
        }
    }

    /// Sets a short text, unless it is empty.
    pub(crate) fn set_name(&mut self, key: &'static str, name: &str) {
        if self.is_traced() && !name.is_empty() {
            self.set(key, clipped(name).to_owned());
        }
    }
}

pub(crate) fn clipped(name: &str) -> &str {
    &name[..name.floor_char_boundary(MAX_NAME_BYTES)]
}
