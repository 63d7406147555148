//! Tool calls and their results, in the shape that plugins see.

use praisonai_host::dispatch::new_id;
use praisonai_plugin_api::{List, Map, Text, Value};

use crate::json::{fields, object, text, without};

/// In a call that other content follows, its place in that content.
const POSITION: &str = "position";
/// Marks a call whose id the gateway made up, since it came without one.
pub const MADE_UP_ID: &str = "made_up_id";
/// In a result that the gateway made, the type of its call, unless that is `function`.
pub const CALL_TYPE: &str = "call_type";

/// The type of a call that the upstream runs, once the client approves. Nobody can edit it.
pub const APPROVAL: &str = "mcp_approval";

/// A call of the function `name`, with its arguments as JSON text.
pub fn call(id: impl Into<Value>, name: impl Into<Value>, arguments: Text) -> Map {
    let function = object! { "name": name.into(), "arguments": arguments };
    object! { "id": id.into(), "type": "function", "function": function }
}

/// A call's id. One that an editor made up may have none, and clients need it.
pub fn id(call: &Value) -> Value {
    call["id"].as_text().map_or_else(|| format!("call_{}", new_id()).into(), Value::from)
}

/// The name of the tool that is called.
pub fn name(call: &Value) -> &Text {
    text(&call["function"]["name"])
}

/// A call's arguments, unless they are no JSON object.
pub fn arguments(call: &Value) -> Option<Map> {
    match text(&call["function"]["arguments"]).trim() {
        "" => Some(Map::new()),
        json => json.parse::<Value>().ok()?.as_object().cloned(),
    }
}

/// `call` with other arguments.
pub fn with_arguments(call: &Value, arguments: Map) -> Value {
    let function = fields(&call["function"]).clone();
    let function = function.with("arguments", Value::from(arguments).to_json());
    fields(call).clone().with("function", function).into()
}

/// The message that answers `call`.
pub fn result(call: &Value, content: Text, is_error: bool) -> Value {
    let mut result = object! { "role": "tool", "tool_call_id": &call["id"], "content": content };
    if is_error {
        result.insert("is_error", true);
    }
    if let Some(kind) = call["type"].as_text().filter(|kind| *kind != "function") {
        result.insert(CALL_TYPE, kind);
    }
    result.into()
}

/// Separates the calls from the other content, for an API that has them in one list.
pub fn take(
    content: &[Value],
    mut as_call: impl FnMut(&Value) -> Option<Map>,
) -> (Vec<Value>, List) {
    let (mut others, mut calls, mut last_other) = (Vec::new(), Vec::new(), None);
    for (position, next) in content.iter().enumerate() {
        match as_call(next) {
            Some(call) => calls.push((position, call)),
            None => {
                others.push(next.clone());
                last_other = Some(position);
            }
        }
    }
    let calls = calls.into_iter().map(|(position, call)| match Some(position) < last_other {
        true => call.with(POSITION, position),
        false => call,
    });
    (others, calls.collect())
}

/// The reverse of [`take`].
pub fn put(
    others: impl IntoIterator<Item = Value>,
    calls: &[Value],
    mut as_content: impl FnMut(&Value) -> Map,
) -> Vec<Value> {
    let (mut others, mut content) = (others.into_iter(), Vec::new());
    for call in calls {
        let position = call[POSITION].as_u64().map_or(usize::MAX, |position| position as usize);
        content.extend(others.by_ref().take(position.saturating_sub(content.len())));
        content.push(as_content(&without(fields(call), &[POSITION]).into()).into());
    }
    content.extend(others);
    content
}

/// A call whose content has `count` more items before it.
pub fn moved(call: &Value, count: usize) -> Value {
    match call[POSITION].as_u64() {
        Some(position) => fields(call).clone().with(POSITION, position as usize + count).into(),
        None => call.clone(),
    }
}
