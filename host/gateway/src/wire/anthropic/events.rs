//! Writes blocks as the events of a stream.

use praisonai_plugin_api::{List, Map, Text, Value};

use crate::json::{fields, items, merged, object, spelled, text, without};
use crate::parts::is_blank;
use crate::wire::events::Events;

/// In an assembled block, its deltas of kinds that we don't know.
pub(super) const UNKNOWN_DELTAS: &str = "unknown_deltas";

pub fn write_whole(message: &Map, out: &mut Events) {
    let start = message.clone().with("content", List::new()).with("stop_reason", Value::Null);
    out.typed(&object! { "type": "message_start", "message": start });
    write_blocks(0, items(&message["content"]).iter().cloned(), out);
    let delta = object! { "stop_reason": &message["stop_reason"], "stop_sequence": &message["stop_sequence"] };
    write_end(object! { "delta": delta, "usage": &message["usage"] }, out);
}

pub(super) fn write_end(ending: Map, out: &mut Events) {
    out.typed(&merged(&object! { "type": "message_delta" }, &ending));
    out.typed(&object! { "type": "message_stop" });
}

/// Returns the place after the last block.
pub(super) fn write_blocks(
    first_place: usize,
    blocks: impl Iterator<Item = Value>,
    out: &mut Events,
) -> usize {
    let has_content = |block: &Value| {
        !is_blank(block)
            || ["citations", UNKNOWN_DELTAS].iter().any(|key| !items(&block[*key]).is_empty())
    };
    let mut place = first_place;
    for block in blocks.filter(has_content) {
        let streamed: &[&str] = match text(&block["type"]).as_str() {
            "text" => &["text", "citations"],
            "thinking" => &["thinking", "signature"],
            _ => &["input"],
        };
        let (mut start, mut rest) = (without(fields(&block), &[UNKNOWN_DELTAS]), Map::new());
        for (key, value) in start.iter_mut().filter(|(key, _)| streamed.contains(&key.as_str())) {
            let empty = match value {
                Value::Array(_) => List::new().into(),
                _ if key == "input" => Map::new().into(),
                Value::String(_) => "".into(),
                _ => Value::Null,
            };
            rest.insert(key, std::mem::replace(value, empty));
        }
        write_block_start(place, start, out);
        write_rest(place, &rest.with(UNKNOWN_DELTAS, &block[UNKNOWN_DELTAS]), out);
        place += 1;
    }
    place
}

pub(super) fn write_block_start(place: usize, block: Map, out: &mut Events) {
    out.typed(&object! { "type": "content_block_start", "index": place, "content_block": block });
}

/// Writes what a block has yet to send as deltas, and stops it.
pub(super) fn write_rest(place: usize, rest: &Map, out: &mut Events) {
    for citation in items(&rest["citations"]) {
        write_delta(place, object! { "type": "citations_delta", "citation": citation }, out);
    }
    for key in ["text", "thinking", "signature"] {
        write_piece(place, key, text(&rest[key]), out);
    }
    if let Some(input) = rest.get("input") {
        write_delta(
            place,
            object! { "type": "input_json_delta", "partial_json": spelled(input) },
            out,
        );
    }
    items(&rest[UNKNOWN_DELTAS]).iter().for_each(|delta| write_delta(place, delta, out));
    out.typed(&object! { "type": "content_block_stop", "index": place });
}

pub(super) fn write_piece(place: usize, key: &str, piece: &Text, out: &mut Events) {
    if !piece.is_empty() {
        write_delta(place, object! { "type": format!("{key}_delta") }.with(key, piece), out);
    }
}

pub(super) fn write_delta(place: usize, delta: impl Into<Value>, out: &mut Events) {
    out.typed(&object! { "type": "content_block_delta", "index": place, "delta": delta.into() });
}
