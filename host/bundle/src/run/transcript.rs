//! The conversation as a file in Claude Code's shape, for the time that a handler runs.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use praisonai_host_base::WorkDir;
use praisonai_host_runtime::{Registry, Scope, new_id};
use praisonai_host_tools::Vocabulary;
use praisonai_plugin_api::events::Event;
use praisonai_plugin_api::{List, Map, Text, Value, View, message};

use super::{ActiveBundle, SessionState};

/// What is kept of a record of Claude Code's own. The rest may hold a result as it was before a
/// plugin changed it.
const KEPT: [&str; 8] =
    ["type", "uuid", "parentUuid", "sessionId", "timestamp", "cwd", "isSidechain", "isMeta"];

/// The keys of a content block that hold no text of the conversation.
const LABELS: [&str; 6] = ["type", "id", "tool_use_id", "name", "signature", "source"];

/// A file that only the user can read, and that is deleted on drop.
pub(super) struct Transcript {
    pub path: PathBuf,
    _dir: WorkDir,
}

impl Transcript {
    pub(super) fn write(
        bundle: &ActiveBundle,
        event: &Event,
        registry: &Registry,
        scope: &Scope,
    ) -> io::Result<Self> {
        let (dir, context) = (bundle.work_dir()?, scope.context());
        let is_plain = |c: &char| c.is_ascii_alphanumeric() || "-_".contains(*c);
        let stem: String = context.session_id().chars().filter(is_plain).take(64).collect();
        let path =
            dir.path().join(format!("{}.jsonl", if stem.is_empty() { "session" } else { &stem }));
        let mut file = BufWriter::new(File::create_new(&path)?);

        let redact = |text: &str| registry.redact_for_model(scope, "", text);
        let common =
            Map::from([("sessionId", context.session_id()), ("cwd", context.working_dir())])
                .with("timestamp", format!("{:.3}", jiff::Timestamp::now()))
                .with("isSidechain", !context.parent_run_id().is_empty());
        let mut parent = Value::Null;
        for record in records(event, scope) {
            let Some(message) = record["message"].as_object() else { continue };
            let message = message.clone().with("content", redacted(&message["content"], &redact));
            let usual = common.clone().with("parentUuid", parent).with("uuid", new_id());
            let own = record.iter().filter(|(key, _)| KEPT.contains(&key.as_str()));
            let line: Map = usual.iter().chain(own).collect();
            parent = line["uuid"].clone();
            writeln!(file, "{}", Value::from(line.with("message", message)).to_json())?;
        }
        file.flush()?;
        Ok(Self { path, _dir: dir })
    }
}

/// At a stop, the event has the answer, which the front may not have stored yet.
fn records(event: &Event, scope: &Scope) -> Vec<Map> {
    let mut messages = SessionState::of(scope).map(SessionState::conversation).unwrap_or_default();
    let text = |fields: [&str; 2]| {
        fields.into_iter().find_map(|it| event.get(it).as_text().filter(|text| !text.is_empty()))
    };
    if let Some(prompt) = text(["prompt", "task"]).filter(|_| messages.is_empty()) {
        messages.push(message::new("user", prompt));
    }
    let mut records: Vec<_> = messages.iter().flat_map(records_of).collect();
    if let Some(answer) = text(["response", "result"]) {
        let last = records.last().filter(|it| it["type"] == "assistant");
        if last.and_then(|it| message::texts(&it["message"]).last()) != Some(answer) {
            records.extend(records_of(&message::new("assistant", answer)));
        }
    }
    records
}

/// Claude Code gives each block of a reply a record of its own.
fn records_of(entry: &Value) -> Vec<Map> {
    if let Some(record) = entry.as_object().filter(|it| it["message"].as_object().is_some()) {
        return vec![record.clone()];
    }
    let record = |role: &str, content: Value| {
        Map::from([("type", role)])
            .with("message", Map::from([("role", role)]).with("content", content))
    };
    let block = |block: Map| Value::from(List::from_iter([block]));
    let text = Vec::from_iter(message::texts(entry).map(Text::as_str)).join("\n\n");
    match entry["role"].as_str() {
        Some("user") => vec![record("user", text.into())],
        Some("tool") => {
            let result = Map::from([("type", "tool_result"), ("content", &text)]);
            vec![record("user", block(result.with("tool_use_id", &entry["tool_call_id"])))]
        }
        Some("assistant") => {
            let said = (!text.is_empty()).then(|| Map::from([("type", "text"), ("text", &text)]));
            let calls = entry["tool_calls"].as_array().into_iter().flatten().map(tool_use);
            said.into_iter().chain(calls).map(|it| record("assistant", block(it))).collect()
        }
        _ => Vec::new(),
    }
}

fn tool_use(call: &Value) -> Map {
    let function = &call["function"];
    let input: Value = function["arguments"].to_text().parse().unwrap_or_default();
    let ours =
        View::new(function["name"].to_text(), input.as_object().cloned().unwrap_or_default());
    let (name, input) =
        Vocabulary::claude_view(&ours).unwrap_or((ours.name.as_str(), ours.input.clone()));
    Map::from([("type", "tool_use"), ("name", name)]).with("id", &call["id"]).with("input", input)
}

/// A message's content, or a block of it, without the values that the model may not read.
fn redacted(content: &Value, redact: &dyn Fn(&str) -> String) -> Value {
    match content {
        Value::Array(blocks) => {
            Value::Array(blocks.iter().map(|it| redacted(it, redact)).collect())
        }
        Value::Object(block) => {
            let fields = block.iter().map(|(key, value)| match key.as_str() {
                label if LABELS.contains(&label) => (key, value.clone()),
                _ => (key, with_texts(value, redact)),
            });
            Value::Object(fields.collect())
        }
        other => with_texts(other, redact),
    }
}

fn with_texts(value: &Value, change: &dyn Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => change(text).into(),
        Value::Array(items) => {
            Value::Array(items.iter().map(|it| with_texts(it, change)).collect())
        }
        Value::Object(map) => {
            Value::Object(map.iter().map(|(key, it)| (key, with_texts(it, change))).collect())
        }
        other => other.clone(),
    }
}
