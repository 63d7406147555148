//! The three kinds of call: of a function, of a custom tool, and the older `function_call`.

use praisonai_plugin_api::{List, Map, Value};

use crate::json::{fields, items, object, spelled, text, without};

/// The id that plugins see for a `function_call`, the older form of a call, which has none.
pub(super) const LEGACY_ID: &str = "function_call";

/// A message's calls of every kind, as calls of functions.
pub(super) fn calls(message: &Map) -> List {
    let legacy = message["function_call"].as_object().map(|function| {
        object! { "id": LEGACY_ID, "type": "function", "function": function.clone() }.into()
    });
    items(&message["tool_calls"]).iter().chain(&legacy).map(as_function).collect()
}

fn as_function(call: &Value) -> Value {
    let (custom, function) = (&call["custom"], &call["function"]);
    let function = if call["type"] == "custom" {
        let arguments = Value::from(object! { "input": &custom["input"] });
        object! { "name": &custom["name"], "arguments": arguments.to_json() }
    } else if function["arguments"].as_text().is_none() || !custom.is_null() {
        fields(function).clone().with("arguments", spelled(&function["arguments"]))
    } else {
        return call.clone();
    };
    without(fields(call), &["custom"]).with("function", function).into()
}

/// Gives a message these calls, each in its own kind.
pub(super) fn set_calls(message: &mut Map, calls: &[Value]) {
    let (legacy, calls): (Vec<_>, Vec<_>) = calls.iter().partition(|call| call["id"] == LEGACY_ID);
    *message = without(message, &["tool_calls", "function_call"]);
    if let Some(call) = legacy.first() {
        message.insert("function_call", &call["function"]);
    }
    if !calls.is_empty() {
        message.insert("tool_calls", calls.into_iter().map(in_own_kind).collect::<List>());
    }
}

fn in_own_kind(call: &Value) -> Map {
    let whole = fields(call).clone().with("id", crate::calls::id(call));
    if call["type"] != "custom" {
        return whole.with("type", "function");
    }
    let arguments: Value = text(&call["function"]["arguments"]).parse().unwrap_or_default();
    let custom = object! { "name": &call["function"]["name"], "input": &arguments["input"] };
    without(&whole, &["function"]).with("custom", custom)
}
