//! Messages and tools, to and from the shape that plugins see.

use axum::http::{HeaderMap, HeaderValue};
use foldhash::HashSet;
use praisonai_plugin_api::{List, Map, Value};

use super::blocks::{UNSIGNED, put_calls, take_calls};
use crate::json::{fields, items, object, renamed, text, without};
use crate::parts::{self, is_blank, message};
use crate::wire::api::Workaround;

/// The beta that lets a request say what to do with thinking whose conversation has changed.
const BINDING_CONTROLS: &str = "thinking-binding-controls-2026-08-01";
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

/// Thinking is signed together with all that precedes it. A reload may change an earlier edit, and
/// the API then refuses the request, unless it is told to leave such thinking out.
pub fn unbinding(body: &Map) -> Option<Workaround> {
    let blocks = items(&body["messages"]).iter().flat_map(|turn| items(&turn["content"]));
    let first = blocks
        .filter(|block| is_thinking(block))
        .find_map(|block| block["signature"].as_text().or(block["data"].as_text()))?;
    let has_chosen = !body["thinking"]["block_binding"]["prefix_mismatch_behavior"].is_null();
    let signs = &["thinking", "signature"];
    (!has_chosen).then(|| Workaround { id: first.clone(), signs, apply: unbind })
}

fn is_thinking(block: &Value) -> bool {
    block["type"] == "thinking" || block["type"] == "redacted_thinking"
}

fn unbind(body: &mut Map, headers: &mut HeaderMap) {
    if !["enabled", "adaptive"].contains(&text(&body["thinking"]["type"]).as_str()) {
        // Only those two kinds take the setting, so the gateway leaves the thinking out itself.
        let turns = items(&body["messages"]).iter().filter_map(|turn| {
            let Some(blocks) = turn["content"].as_array() else { return Some(turn.clone()) };
            let kept: List = blocks.iter().filter(|block| !is_thinking(block)).collect();
            (!kept.is_empty()).then(|| fields(turn).clone().with("content", kept).into())
        });
        body.insert("messages", turns.collect::<List>());
        return;
    }
    let binding = object! { "prefix_mismatch_behavior": "drop_block" };
    body.insert("thinking", fields(&body["thinking"]).clone().with("block_binding", binding));
    let betas = headers.get_all("anthropic-beta").iter().map(HeaderValue::as_bytes);
    let betas = betas.chain([BINDING_CONTROLS.as_bytes()]).collect::<Vec<_>>().join(&b',');
    let betas = HeaderValue::from_bytes(&betas).expect("header values can be joined");
    headers.insert("anthropic-beta", betas);
}

pub fn set_messages(body: &mut Map, messages: &[Value]) {
    let original = body.clone();
    let signed = thinking(&original).map(|block| (&block["signature"], &block["thinking"]));
    let signed: HashSet<_> = signed.collect();
    let signatures: HashSet<_> = signed.iter().map(|(signature, _)| *signature).collect();
    let is_edited = |block: &Value| {
        let (signature, thinking) = (&block["signature"], &block["thinking"]);
        *signature == UNSIGNED
            || signatures.contains(signature) && !signed.contains(&(signature, thinking))
    };
    let blocks = |content: &Value| -> Vec<Value> {
        let is_valid = |it: &&Value| !(is_blank(it) || it["type"] == "thinking" && is_edited(it));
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

pub fn set_tools(body: &mut Map, tools: &[Value]) {
    if tools.is_empty() {
        *body = without(body, &["tools", "tool_choice"]);
        return;
    }
    let tools = tools.iter().map(|tool| renamed(fields(tool), "parameters", "input_schema"));
    body.insert("tools", tools.collect::<List>());
}
