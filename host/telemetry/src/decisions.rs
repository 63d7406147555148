//! Exports each decision as the journal would keep it by default.

use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use opentelemetry::logs::{AnyValue, LogRecord, Logger, Severity};
use opentelemetry::trace::SpanKind;
use opentelemetry::{Array, StringValue, Value};
use opentelemetry_sdk::logs::SdkLogger;
use praisonai_host_journal::Record;
use praisonai_host_runtime::record::{Decision, Entry, RecordId, Recorder};

use crate::span::{Parent, Span, is_tracing};

pub(crate) static LOGGER: OnceLock<SdkLogger> = OnceLock::new();

/// The recorder to give a plugin manager, if anything is exported.
pub fn recorder() -> Option<Arc<dyn Recorder>> {
    (is_tracing() || LOGGER.get().is_some()).then(|| Arc::new(Decisions) as _)
}

struct Decisions;

impl Recorder for Decisions {
    fn record(&self, entry: &Entry<'_>) -> Option<RecordId> {
        // This entry exists only for a journal that keeps whole events.
        if entry.decision == Decision::Allow {
            return None;
        }
        let (record, parent) = (Record::of(entry, false), Parent::of(entry.context));
        // Many tracing systems show no logs, so a trace has the decision as a span too.
        if parent.ids().is_some() {
            let name = [record.decision.name(), &record.hook];
            drop(Span::start(&parent, SpanKind::Internal, name, |span| {
                attributes(&record).for_each(|(key, value)| span.set(key, value));
            }));
        }
        log(LOGGER.get()?, &record, &parent);
        Some(entry.id)
    }
}

fn log(logger: &SdkLogger, record: &Record, parent: &Parent) {
    let mut log = logger.create_log_record();
    let severity = match record.decision {
        Decision::Fail => Severity::Error,
        Decision::Deny if record.enforced => Severity::Warn,
        _ => Severity::Info,
    };
    log.set_event_name("praisonai.decision");
    log.set_timestamp(SystemTime::now());
    log.set_severity_number(severity);
    log.set_severity_text(severity.name());
    log.set_body(sentence(record).into());
    log.add_attributes(attributes(record).map(|(key, value)| (key, for_log(value))));
    if let Some(ids) = parent.ids() {
        log.set_trace_context(ids.trace_id(), ids.span_id(), Some(ids.trace_flags()));
    }
    logger.emit(log);
}

fn sentence(Record { decision, plugin, hook, reason, enforced, .. }: &Record) -> String {
    let unless_empty = |start: &str, text: &str| match text {
        "" => String::new(),
        text => format!("{start}{text}"),
    };
    let (by, why) = (unless_empty(" by ", plugin), unless_empty(": ", reason));
    let note = if *enforced { "" } else { " (not enforced)" };
    format!("{}{note}{by} in {hook}{why}", decision.name())
}

fn attributes(record: &Record) -> impl Iterator<Item = (&'static str, Value)> {
    let texts = [
        ("praisonai.id", record.id.as_str()),
        ("praisonai.decision", record.decision.name()),
        ("praisonai.front", &record.front),
        ("praisonai.hook", &record.hook),
        ("praisonai.plugin", &record.plugin),
        ("praisonai.reason", &record.reason),
        ("praisonai.rule", &record.rule),
        ("praisonai.command", &record.command),
        ("praisonai.working_dir", &record.working_dir),
        ("praisonai.project_dir", &record.project_dir),
        ("gen_ai.agent.name", &record.agent),
        ("gen_ai.conversation.id", &record.session_id),
        ("gen_ai.tool.name", &record.tool),
        ("gen_ai.tool.call.id", &record.call_id),
        ("user.id", &record.sender),
        ("client.address", &record.address),
    ];
    let texts = texts.into_iter().filter(|(_, text)| !text.is_empty());
    let lists = [("praisonai.paths", &record.paths), ("praisonai.changed", &record.changed)];
    let lists = lists.into_iter().filter(|(_, list)| !list.is_empty()).map(|(key, list)| {
        (key, Value::Array(Array::String(list.iter().cloned().map(StringValue::from).collect())))
    });
    let repeat = record.may_repeat.then_some(("praisonai.may_repeat", true.into()));
    (texts.map(|(key, text)| (key, text.to_owned().into())))
        .chain(lists)
        .chain([("praisonai.enforced", record.enforced.into())])
        .chain(repeat)
}

/// Logs have a type of value of their own.
fn for_log(value: Value) -> AnyValue {
    match value {
        Value::Bool(flag) => flag.into(),
        Value::Array(Array::String(texts)) => texts.into_iter().collect(),
        text => text.to_string().into(),
    }
}
