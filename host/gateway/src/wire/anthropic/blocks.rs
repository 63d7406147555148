//! The calls among a message's blocks.

use praisonai_plugin_api::{List, Value};

use crate::calls;
use crate::json::{fields, merged, object, spelled, without};

/// The signature of thinking that an editor changed. The real one holds the original, encrypted.
pub(super) const UNSIGNED: &str = "edited-by-plugin";

/// Separates the calls in some content from its other blocks.
pub(super) fn take_calls(blocks: &[Value]) -> (Vec<Value>, List) {
    calls::take(blocks, |block| {
        (block["type"] == "tool_use").then(|| {
            // A stream that was cut short leaves the input as text that does not parse.
            let call = calls::call(&block["id"], &block["name"], spelled(&block["input"]));
            merged(&without(fields(block), &["name", "input"]), &call)
        })
    })
}

/// The reverse of [`take_calls`].
pub(super) fn put_calls(blocks: impl IntoIterator<Item = Value>, calls: &[Value]) -> Vec<Value> {
    calls::put(blocks, calls, |call| {
        let input = calls::arguments(call);
        let input = input.map_or_else(|| call["function"]["arguments"].clone(), Value::from);
        let block = object! {
            "type": "tool_use", "id": calls::id(call), "name": calls::name(call), "input": input
        };
        merged(&without(fields(call), &["function"]), &block)
    })
}
