//! Anthropic's Messages, where calls and their results are blocks among a message's content.

pub(super) mod events;
pub(super) mod request;
pub(super) mod response;
pub(super) mod stream;

use praisonai_plugin_api::{List, Map, Value};

use super::call_id;
use crate::json::{fields, merged, object, text, without};

/// In a call that other blocks follow, its place among them.
const POSITION: &str = "position";
/// The signature of thinking that an editor changed. The real one holds the original, encrypted.
const UNSIGNED: &str = "edited-by-plugin";

/// Separates the calls in some content from its other blocks.
fn take_calls(blocks: &[Value]) -> (List, List) {
    let is_call = |block: &Value| block["type"] == "tool_use";
    let last_other = blocks.iter().rposition(|block| !is_call(block));
    let calls = blocks.iter().enumerate().filter(|(_, block)| is_call(block));
    let calls = calls.map(|(position, block)| {
        // A stream that was cut short leaves the input as text that does not parse.
        let arguments = crate::json::spelled(&block["input"]);
        let function = object! { "name": &block["name"], "arguments": arguments };
        let call = object! { "id": &block["id"], "type": "function", "function": function };
        let call = merged(&without(fields(block), &["name", "input"]), &call);
        if Some(position) < last_other { call.with(POSITION, position) } else { call }
    });
    (blocks.iter().filter(|block| !is_call(block)).collect(), calls.collect())
}

/// The reverse of [`take_calls`].
fn put_calls(blocks: impl IntoIterator<Item = Value>, calls: &[Value]) -> Vec<Value> {
    let (mut blocks, mut content) = (blocks.into_iter(), Vec::new());
    for call in calls {
        let position = call[POSITION].as_u64().map_or(usize::MAX, |position| position as usize);
        content.extend(blocks.by_ref().take(position.saturating_sub(content.len())));
        let arguments = text(&call["function"]["arguments"]);
        let input = match arguments.trim() {
            "" => Map::new().into(),
            json => json.parse().unwrap_or_else(|_| Value::from(arguments)),
        };
        let block = object! {
            "type": "tool_use", "id": call_id(call), "name": &call["function"]["name"], "input": input
        };
        content.push(merged(&without(fields(call), &["function", POSITION]), &block).into());
    }
    content.extend(blocks);
    content
}
