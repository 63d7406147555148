//! A collector that decodes what it gets with OpenTelemetry's own protobuf definitions.

use std::collections::BTreeMap;
use std::process::Command;

use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::server::eventually;
use prost::Message;
use serde_json::{Value, json};

pub struct Collector(pub ModelServer);

/// A span or a log record, with its resource's attributes among its own.
#[derive(Clone, Debug, Default)]
pub struct Item {
    pub name: String,
    pub kind: i32,
    pub trace: String,
    pub id: String,
    pub parent: String,
    pub has_failed: bool,
    pub attributes: BTreeMap<String, Value>,
}

impl Item {
    /// Asserts that it has each of the attributes in `expected`.
    #[track_caller]
    pub fn has(&self, expected: Value) -> &Self {
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(self.attributes.get(key), Some(value), "{key} of {self:#?}");
        }
        self
    }
}

impl Collector {
    pub fn start() -> Self {
        Self(ModelServer::answering(|_| Reply::raw(200, "")))
    }

    /// Has a command send to it, with no delay.
    pub fn attach(&self, command: &mut Command) {
        command.env("OTEL_EXPORTER_OTLP_ENDPOINT", self.0.url());
        command.envs([("OTEL_BSP_SCHEDULE_DELAY", "10"), ("OTEL_BLRP_SCHEDULE_DELAY", "10")]);
    }

    /// Waits for the first span of this name.
    #[track_caller]
    pub fn span(&self, name: &str) -> Item {
        self.spans(name, 1).remove(0)
    }

    #[track_caller]
    pub fn spans(&self, name: &str, count: usize) -> Vec<Item> {
        let found = || Vec::from_iter(self.all_spans().into_iter().filter(|it| it.name == name));
        eventually(&format!("there is a span {name}"), || found().len() >= count);
        found()
    }

    /// Waits for the first decision.
    #[track_caller]
    pub fn decision(&self) -> Item {
        eventually("there is a decision", || !self.decisions().is_empty());
        self.decisions().remove(0)
    }

    /// Whether anything that it was sent holds `text`.
    pub fn has_seen(&self, text: &str) -> bool {
        self.0.requests().iter().any(|it| String::from_utf8_lossy(&it.bytes).contains(text))
    }

    fn all_spans(&self) -> Vec<Item> {
        let requests = self.decoded::<ExportTraceServiceRequest>("/v1/traces");
        let mut items = Vec::new();
        for group in requests.into_iter().flat_map(|it| it.resource_spans) {
            let resource = group.resource.unwrap().attributes;
            items.extend(group.scope_spans.into_iter().flat_map(|it| it.spans).map(|span| Item {
                name: span.name,
                kind: span.kind,
                trace: hex(&span.trace_id),
                id: hex(&span.span_id),
                parent: hex(&span.parent_span_id),
                has_failed: span.status.is_some_and(|status| status.code == 2),
                attributes: attributes(&resource, &span.attributes),
            }));
        }
        items
    }

    pub fn decisions(&self) -> Vec<Item> {
        let requests = self.decoded::<ExportLogsServiceRequest>("/v1/logs");
        let mut items = Vec::new();
        for group in requests.into_iter().flat_map(|it| it.resource_logs) {
            let resource = group.resource.unwrap().attributes;
            items.extend(group.scope_logs.into_iter().flat_map(|it| it.log_records).map(|log| {
                Item {
                    name: log.event_name,
                    trace: hex(&log.trace_id),
                    parent: hex(&log.span_id),
                    attributes: attributes(&resource, &log.attributes),
                    ..Item::default()
                }
            }));
        }
        items
    }

    fn decoded<M: Message + Default>(&self, path: &str) -> Vec<M> {
        let requests = self.0.requests().into_iter().filter(|request| request.path == path);
        let decoded = requests.map(|request| {
            assert_eq!(request.header("content-type"), "application/x-protobuf");
            M::decode(request.bytes).unwrap()
        });
        decoded.collect()
    }
}

fn attributes(resource: &[KeyValue], own: &[KeyValue]) -> BTreeMap<String, Value> {
    let pairs = resource.iter().chain(own);
    pairs.map(|pair| (pair.key.clone(), plain(pair.value.as_ref().unwrap()))).collect()
}

fn plain(value: &AnyValue) -> Value {
    match value.value.as_ref().unwrap() {
        any_value::Value::StringValue(text) => json!(text),
        any_value::Value::BoolValue(flag) => json!(flag),
        any_value::Value::IntValue(number) => json!(number),
        any_value::Value::DoubleValue(number) => json!(number),
        any_value::Value::ArrayValue(list) => list.values.iter().map(plain).collect(),
        other => panic!("{other:?}"),
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
