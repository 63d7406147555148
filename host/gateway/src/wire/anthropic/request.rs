//! Messages and tools, to and from the shape that plugins see.

use std::collections::HashSet;

use praisonai_plugin_api::{List, Map, Value};

use super::{UNSIGNED, put_calls, take_calls};
use crate::json::{fields, items, renamed, without};
use crate::wire::parts::{self, is_blank, message};

/// Marks a `system` message that came among the others, and not as the system prompt.
const IN_PLACE: &str = "in_place";

pub fn messages(body: &Map) -> Vec<Value> {
    let mut messages: Vec<Map> = Vec::new();
    if !body["system"].is_null() {
        messages.push(message("system", &body["system"]));
    }
    for turn in items(&body["messages"]).iter().map(fields) {
        let blocks = items(&turn["content"]);
        let is_result = |block: &Value| block["type"] == "tool_result";
        if blocks.iter().any(is_result) {
            let (results, rest): (Vec<_>, Vec<_>) = blocks.iter().partition(|it| is_result(it));
            messages.extend(results.into_iter().map(|result| {
                let result = renamed(fields(result), "tool_use_id", "tool_call_id");
                renamed(&without(&result, &["role"]), "type", "role").with("role", "tool")
            }));
            if !rest.is_empty() || turn.len() > 2 {
                messages.push(turn.clone().with("content", rest));
            }
        } else if blocks.iter().any(|block| block["type"] == "tool_use") {
            let (content, calls) = take_calls(blocks);
            messages.push(turn.clone().with("content", content).with("tool_calls", calls));
        } else if turn["role"] == "system" {
            messages.push(turn.clone().with(IN_PLACE, true));
        } else {
            messages.push(turn.clone());
        }
    }
    messages.into_iter().map(Value::from).collect()
}

fn thinking(body: &Map) -> impl Iterator<Item = &Value> {
    let blocks = items(&body["messages"]).iter().flat_map(|turn| items(&turn["content"]));
    blocks.filter(|block| block["type"] == "thinking")
}

/// Whether the client has sent back thinking that an editor changed, which the API would refuse.
pub fn has_unsigned_thinking(body: &Map) -> bool {
    thinking(body).any(|block| block["signature"] == UNSIGNED)
}

pub fn set_messages(body: &mut Map, messages: &List) {
    let original = body.clone();
    let signed: HashSet<_> = thinking(&original).filter(|it| it["signature"] != UNSIGNED).collect();
    let blocks = |content: &Value| -> Vec<Value> {
        let is_valid =
            |it: &&Value| !is_blank(it) && (it["type"] != "thinking" || signed.contains(it));
        parts::of(content).iter().filter(is_valid).cloned().collect()
    };
    let tidied = |message: &Map| match &message["content"] {
        content @ Value::Array(_) => message.clone().with("content", blocks(content)),
        _ => message.clone(),
    };
    let (mut system, mut turns, mut results) = (Vec::new(), Vec::new(), Vec::<Value>::new());
    for next in messages.iter().map(fields) {
        match next["role"].as_str() {
            Some("system") if next.get(IN_PLACE).is_none() => system.push(tidied(next)),
            Some("tool") => {
                let result = renamed(&tidied(next), "tool_call_id", "tool_use_id");
                results.push(renamed(&result, "role", "type").with("type", "tool_result").into());
            }
            Some("user") if !results.is_empty() => {
                results.extend(blocks(&next["content"]));
                turns.push(next.clone().with("content", std::mem::take(&mut results)));
            }
            _ => {
                turns.push(message("user", std::mem::take(&mut results)));
                let turn = without(next, &["tool_calls", IN_PLACE]);
                turns.push(match items(&next["tool_calls"]) {
                    [] => tidied(&turn),
                    calls => {
                        let content = put_calls(blocks(&turn["content"]), calls);
                        turn.with("content", content)
                    }
                });
            }
        }
    }
    turns.push(message("user", results));
    turns.retain(|turn| turn["content"].as_array().is_none_or(|blocks| !blocks.is_empty()));
    body.insert("messages", turns);
    match &system[..] {
        [] => body.remove("system"),
        [only] => body.insert("system", &only["content"]),
        many => body
            .insert("system", many.iter().flat_map(|it| blocks(&it["content"])).collect::<List>()),
    };
}

pub fn tools(body: &Map) -> List {
    let tools = items(&body["tools"]).iter();
    tools.map(|tool| renamed(fields(tool), "input_schema", "parameters")).collect()
}

pub fn set_tools(body: &mut Map, tools: &List) {
    let tools = tools.iter().map(|tool| renamed(fields(tool), "parameters", "input_schema"));
    body.insert("tools", tools.collect::<List>());
}
