//! Hashes calls and results. Equal hashes mean that the agent has made no progress.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};

use praisonai_plugin_api::prelude::*;

/// What our warning starts with. In a history it follows the result that it was given with.
pub(crate) const WARNING: &str = "Warning from loop_detection: ";
/// What the host's message says of a call that we denied.
const DENIAL: &str = "plugin 'loop_detection'";
/// Codex starts each result with a line that has a new id.
const CHUNK_ID: &str = "Chunk ID: ";
/// Arguments that a model rewords on each try, and that don't affect what runs.
const REMARKS: [&str; 2] = ["description", "justification"];

/// The same in every process of one build.
pub(crate) fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

pub(crate) fn of_call(tool: &str, arguments: &Map) -> u64 {
    let mut arguments = arguments.clone();
    if ["cmd", "command"].iter().any(|name| arguments.get(name).is_some()) {
        REMARKS.iter().for_each(|name| drop(arguments.remove(name)));
    }
    hash((tool, of_map(&arguments, &|text| hash(text))))
}

/// Unless the tool `polls`, how long its work took makes no difference.
pub(crate) fn of_result(result: &Value, polls: bool) -> u64 {
    of_value(result, &|text| of_text(text, polls))
}

/// The same for a tool's message in a history, or `None` if we denied the call. A client may send
/// one result as a string now and as a list of parts later.
pub(crate) fn of_message(message: &Value, polls: bool) -> Option<u64> {
    let mut all = 0;
    for text in message::texts(message) {
        let result = memchr::memmem::find(text.as_bytes(), WARNING.as_bytes())
            .map_or(&**text, |end| &text[..end]);
        if result.lines().next().is_some_and(|first| first.contains(DENIAL)) {
            return None;
        }
        if !result.trim_end().is_empty() {
            all = hash((all, of_text(result.trim_end(), polls)));
        }
    }
    let parts = message["content"].as_array().into_iter().flatten().filter_map(Value::as_object);
    let media = parts.filter(|part| part["text"].is_null()).flat_map(Map::iter);
    Some(media.filter(|(key, _)| *key != "cache_control").fold(all, |all, (_, it)| hash((all, it))))
}

/// The order of keys makes no difference.
fn of_value(value: &Value, of_text: &dyn Fn(&str) -> u64) -> u64 {
    match value {
        Value::Object(map) => of_map(map, of_text),
        Value::Array(items) => {
            items.iter().fold(1, |all, item| hash((all, of_value(item, of_text))))
        }
        Value::String(text) => of_text(text),
        scalar => hash(scalar),
    }
}

fn of_map(map: &Map, of_text: &dyn Fn(&str) -> u64) -> u64 {
    map.iter().map(|(key, value)| hash((key, of_value(value, of_text)))).fold(0, u64::wrapping_add)
}

/// Leaves out each duration such as `0.31s` or `0.0042 seconds`, unless the tool polls.
fn of_text(text: &str, polls: bool) -> u64 {
    if polls {
        return hash(text);
    }
    let body = text.strip_prefix(CHUNK_ID).and_then(|rest| rest.split_once('\n'));
    let text = body.map_or(text, |(_, body)| body).as_bytes();
    let (mut hasher, mut hashed) = (DefaultHasher::new(), 0);
    for point in memchr::memchr_iter(b'.', text) {
        let start = point - text[..point].iter().rev().take_while(|it| it.is_ascii_digit()).count();
        let end = point + 1 + text[point + 1..].iter().take_while(|it| it.is_ascii_digit()).count();
        let is_unit = || {
            let rest = text[end..].strip_prefix(b" ").unwrap_or(&text[end..]);
            let letters = rest.iter().take_while(|it| it.is_ascii_alphabetic()).count();
            matches!(&rest[..letters], b"s" | b"ms" | b"sec" | b"secs" | b"seconds")
        };
        if start < point && end > point + 1 && start >= hashed && is_unit() {
            hasher.write(&text[hashed..start]);
            hashed = end;
        }
    }
    hasher.write(&text[hashed..]);
    hasher.finish()
}
