//! Messages and tools, to and from the shape that plugins see.

use praisonai_plugin_api::{List, Map, Value};

use super::calls::{LEGACY_ID, calls, set_calls};
use crate::calls::CALL_TYPE;
use crate::json::{fields, items, object, without};

/// Marks a `system` message that came as a `developer` one.
const DEVELOPER: &str = "developer";

pub fn messages(body: &Map) -> Vec<Value> {
    items(&body["messages"]).iter().map(|message| read(fields(message)).into()).collect()
}

fn read(message: &Map) -> Map {
    match message["role"].as_str() {
        Some(DEVELOPER) => message.clone().with("role", "system").with(DEVELOPER, true),
        Some("function") => message.clone().with("role", "tool").with("tool_call_id", LEGACY_ID),
        _ => match calls(message) {
            calls if *calls == *items(&message["tool_calls"]) => message.clone(),
            calls => without(message, &["function_call"]).with("tool_calls", calls),
        },
    }
}

pub fn set_messages(body: &mut Map, messages: &[Value]) {
    let mut function = Value::null();
    let written = messages.iter().map(fields).map(|message| {
        let legacy = items(&message["tool_calls"]).iter().find(|call| call["id"] == LEGACY_ID);
        function = legacy.map_or(function, |call| &call["function"]["name"]);
        write(message, function)
    });
    body.insert("messages", written.collect::<List>());
}

/// `function` is the name in the latest `function_call`, which its result must repeat.
fn write(message: &Map, function: &Value) -> Map {
    const OURS: [&str; 2] = ["is_error", CALL_TYPE];
    let is_ours = OURS.iter().any(|key| message.get(key).is_some());
    let mut written = if is_ours { without(message, &OURS) } else { message.clone() };
    let calls = items(&message["tool_calls"]);
    if message.get(DEVELOPER).is_some() {
        written = without(message, &[DEVELOPER]).with("role", DEVELOPER);
    } else if message["tool_call_id"] == LEGACY_ID {
        let name = message.get("name").unwrap_or(function);
        written = without(&written, &["tool_call_id"]).with("role", "function").with("name", name);
    } else if calls.iter().any(|call| call["id"] == LEGACY_ID || call["type"] == "custom") {
        set_calls(&mut written, calls);
    }
    written
}

/// A function's own fields, with those that lie beside it under `tool`.
pub fn tools(body: &Map) -> List {
    let tools = items(&body["tools"]).iter().map(|tool| {
        let kind = tool["type"].as_str().unwrap_or("function");
        match (fields(&tool[kind]).clone(), without(fields(tool), &[kind])) {
            (definition, beside) if kind == "function" && beside.len() <= 1 => definition.into(),
            (definition, beside) => definition.with("tool", beside).into(),
        }
    });
    tools.chain(items(&body["functions"]).iter().cloned()).collect()
}

pub fn set_tools(body: &mut Map, tools: &[Value]) {
    if tools.is_empty() {
        // The last three are an error when no tool is offered.
        let keys = ["tools", "functions", "tool_choice", "parallel_tool_calls", "function_call"];
        *body = without(body, &keys);
        return;
    }
    if body.remove("functions").is_some() && items(&body["tools"]).is_empty() {
        body.insert("functions", tools.to_vec());
        return;
    }
    let tools = tools.iter().map(|tool| {
        let beside = tool["tool"].as_object().cloned().unwrap_or(object! { "type": "function" });
        match without(fields(tool), &["tool"]) {
            definition if definition.is_empty() => beside,
            definition => {
                beside.with(tool["tool"]["type"].as_str().unwrap_or("function"), definition)
            }
        }
    });
    body.insert("tools", tools.collect::<List>());
}
