//! Takes the few fields that matter from a line, and copies nothing of the rest.

use std::borrow::Cow;

use jiff::Timestamp;
use praisonai_plugin_api::{Map, Value};
use serde::Deserialize;
use serde_json::value::RawValue;

/// A field of any type, as the JSON that it is written in.
pub(super) type Field<'a> = Option<&'a RawValue>;

/// A line in any of the formats.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Row<'a> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub timestamp: Field<'a>,
    // Claude Code
    #[serde(rename = "sessionId")]
    pub claude_session: Field<'a>,
    pub uuid: Field<'a>,
    pub cwd: Field<'a>,
    pub message: Field<'a>,
    #[serde(rename = "isSidechain")]
    pub is_subagents: Field<'a>,
    #[serde(rename = "isMeta")]
    pub is_meta: Field<'a>,
    #[serde(rename = "isCompactSummary")]
    pub is_summary: Field<'a>,
    #[serde(rename = "toolDenialKind")]
    pub denial_kind: Field<'a>,
    // Codex
    pub payload: Field<'a>,
    // Our transcripts
    pub format: Field<'a>,
    pub version: Field<'a>,
    pub session_id: Field<'a>,
    pub working_dir: Field<'a>,
    pub keep: Field<'a>,
    pub messages: Field<'a>,
    // Our journal
    pub v: Field<'a>,
}

impl<'a> Row<'a> {
    pub fn parse(line: &'a [u8]) -> Result<Self, String> {
        let line = str::from_utf8(line).map_err(|_| "it is not UTF-8")?;
        match serde_json::from_str(line) {
            Ok(row) if line.starts_with('{') => Ok(row),
            Err(error) if error.is_eof() => Err("it is cut short".into()),
            _ => Err("it is not a JSON object".into()),
        }
    }

    pub fn time(&self) -> Option<Timestamp> {
        text(self.timestamp).parse().ok()
    }
}

/// Reads a field into its parts. `name` is for the error.
pub(super) fn parts<'a, T: Deserialize<'a>>(field: Field<'a>, name: &str) -> Result<T, String> {
    serde_json::from_str(json(field)).map_err(|_| format!("its `{name}` has an unknown form"))
}

pub(super) fn json(field: Field<'_>) -> &str {
    field.map_or("null", RawValue::get)
}

/// The text of a string. Any other field has none.
pub(super) fn text(field: Field<'_>) -> Cow<'_, str> {
    let json = json(field);
    match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(plain) if !plain.contains('\\') => plain.into(),
        Some(_) => String::from(value(json).to_text()).into(),
        None => "".into(),
    }
}

pub(super) fn is_true(field: Field<'_>) -> bool {
    json(field) == "true"
}

/// How the text of a string starts, or that of a list's first block. It is still escaped.
pub(super) fn start_of_text(field: Field<'_>) -> &str {
    let json = json(field);
    let json = &json[..json.floor_char_boundary(512)];
    let in_block = || json.split_once("\"text\":")?.1.trim_start().strip_prefix('"');
    json.strip_prefix('"').or_else(in_block).unwrap_or_default()
}

pub(super) fn value(json: &str) -> Value {
    Value::from_slice(json.as_bytes()).unwrap_or_default()
}

/// A call's arguments, which some agents write as JSON in a string. Free text is the argument `input`.
pub(super) fn arguments(field: Field<'_>) -> Result<Map, String> {
    let given = Value::from_slice(json(field).as_bytes());
    let given = given.map_err(|cause| format!("a call's arguments can't be read: {cause}"))?;
    let inner = given.as_str().map(value).filter(|inner| inner.as_object().is_some());
    Ok(match inner.unwrap_or(given) {
        Value::Object(arguments) => arguments,
        Value::Null => Map::new(),
        other => Map::from([("input", other)]),
    })
}
