//! Contents and tools, to and from the shape that plugins see.

use std::collections::VecDeque;

use foldhash::HashMap;
use praisonai_plugin_api::{List, Map, Text, Value};

use super::part;
use crate::calls::{self, MADE_UP_ID};
use crate::json::{fields, items, merged, object, renamed, spelled, text, without};
use crate::parts::{self, item_in, item_part, message, text_part};

/// Marks a user's message that came in the same content as the results before it.
const BESIDE_RESULTS: &str = "beside_results";
/// In a result whose response was one string under a usual key, that key. Any other response is JSON text.
const RESPONSE_KEY: &str = "response_key";
/// The keys that only wrap a result. Any other may be data itself, or say what its value is.
const USUAL_KEYS: [&str; 8] =
    ["output", "error", "result", "content", "response", "return_value", "text", "message"];
const JSON_SCHEMA: &str = "parametersJsonSchema";
/// The usual name of each parameter, and its name in `generationConfig`.
const PARAMS: [(&str, &str); 6] = [
    ("temperature", "temperature"),
    ("top_p", "topP"),
    ("top_k", "topK"),
    ("max_tokens", "maxOutputTokens"),
    ("stop", "stopSequences"),
    ("seed", "seed"),
];

/// Calls without an id are numbered, from one more than `unnamed`.
pub fn messages(body: &Map, mut unnamed: usize) -> Vec<Value> {
    let mut messages: Vec<Map> = Vec::new();
    if !body["systemInstruction"].is_null() {
        let own = items(&body["systemInstruction"]["parts"]).iter().map(part::read_one);
        messages.push(message("system", parts::content(own.collect())));
    }
    let mut waiting = Waiting::default();
    for content in items(&body["contents"]) {
        let is_result = |part: &Value| !part["functionResponse"].is_null();
        let (results, rest): (Vec<_>, Vec<_>) =
            items(&content["parts"]).iter().cloned().partition(is_result);
        let (own, calls) = part::read(&rest, || {
            unnamed += 1;
            format!("call_{unnamed}").into()
        });
        messages.extend(results.iter().map(|it| result(&it["functionResponse"], &mut waiting)));
        if text(&content["role"]).eq_ignore_ascii_case("model") || !calls.is_empty() {
            if messages.last().is_none_or(|last| last["role"] != "assistant") {
                waiting = Waiting::default();
            }
            calls.iter().for_each(|call| waiting.add(call));
            messages.push(parts::reply(parts::content(own), calls));
        } else if results.is_empty() {
            messages.push(message("user", parts::content(own)));
        } else if !own.is_empty() {
            messages.push(message("user", parts::content(own)).with(BESIDE_RESULTS, true));
        }
    }
    messages.into_iter().map(Value::from).collect()
}

/// The ids of the latest calls that have no result yet, by their tool, in order.
#[derive(Default)]
struct Waiting(HashMap<Text, VecDeque<Value>>);

impl Waiting {
    fn add(&mut self, call: &Value) {
        self.0.entry(calls::name(call).clone()).or_default().push_back(call["id"].clone());
    }

    /// A result answers the call with its id or, failing that, the first of its tool.
    fn answer(&mut self, result: &Value) -> Option<Value> {
        let ids = self.0.get_mut(text(&result["name"]))?;
        let named = result.get("id").and_then(|own| ids.iter().take(1024).position(|id| id == own));
        ids.remove(named.unwrap_or(0))
    }
}

fn result(own: &Value, waiting: &mut Waiting) -> Map {
    let response = &own["response"];
    let only = fields(response).iter().next().filter(|_| fields(response).len() == 1);
    let only = only
        .filter(|(key, output)| USUAL_KEYS.contains(&key.as_str()) && output.as_text().is_some());
    let output = only.map_or_else(|| spelled(response), |(_, output)| text(output).clone());
    let content = match items(&own["parts"]) {
        [] => Value::from(output),
        media => [text_part(output)]
            .into_iter()
            .chain(media.iter().map(item_part))
            .collect::<List>()
            .into(),
    };
    let id = waiting.answer(own).unwrap_or_else(|| own["id"].clone());
    let result = object! { "role": "tool", "tool_call_id": id, "content": content };
    let mut result = merged(&without(fields(own), &["response", "parts"]), &result);
    if let Some((key, _)) = only {
        result.insert(RESPONSE_KEY, key);
    }
    if response.get("error").is_some() { result.with("is_error", true) } else { result }
}

pub fn set_messages(body: &mut Map, messages: &[Value]) {
    let (mut system, mut contents) = (Vec::new(), Vec::<(&str, Vec<Value>)>::new());
    let (mut calls, mut has_results) = (HashMap::default(), false);
    for next in messages {
        let own = || part::write(&parts::of(&next["content"]), items(&next["tool_calls"]));
        let (role, parts) = match text(&next["role"]).as_str() {
            "system" => {
                system.extend(own());
                continue;
            }
            "tool" => {
                let call = calls.get(text(&next["tool_call_id"])).copied();
                ("user", vec![response(next, call.unwrap_or(Value::null())).into()])
            }
            "assistant" => ("model", own()),
            _ => ("user", own()),
        };
        calls.extend(items(&next["tool_calls"]).iter().map(|call| (text(&call["id"]), call)));
        let is_result = next["role"] == "tool";
        match contents.last_mut() {
            Some((_, last)) if has_results && (is_result || next.get(BESIDE_RESULTS).is_some()) => {
                last.extend(parts);
            }
            _ if parts.is_empty() => {}
            _ => contents.push((role, parts)),
        }
        has_results = is_result;
    }
    // Each keeps its keys in the order in which the client writes them.
    let like =
        fields(&body["contents"][0]).iter().filter(|(key, _)| *key == "parts" || *key == "role");
    let like: Map = like.collect();
    let content = |(role, parts)| like.clone().with("role", role).with("parts", parts);
    body.insert("contents", contents.into_iter().map(content).collect::<List>());
    match system.is_empty() {
        true => body.remove("systemInstruction"),
        false => {
            let instruction = fields(&body["systemInstruction"]).clone().with("parts", system);
            body.insert("systemInstruction", instruction)
        }
    };
}

/// The part that gives `result`, which answers `call`.
fn response(result: &Value, call: &Value) -> Map {
    let content = &result["content"];
    let output = parts::join(content, "\n");
    let usual_key = if result["is_error"].as_bool() == Some(true) { "error" } else { "output" };
    // The gateway's own results have no name, and are never JSON.
    let is_ours = result.get("name").is_none();
    let is_json = !is_ours && result.get(RESPONSE_KEY).is_none();
    let response = match is_json.then(|| output.parse().ok()).flatten() {
        Some(Value::Object(response)) => response,
        _ => Map::from([(result[RESPONSE_KEY].as_str().unwrap_or(usual_key), output)]),
    };
    let ours = ["role", "tool_call_id", "content", "is_error", calls::CALL_TYPE, RESPONSE_KEY];
    let mut own = without(fields(result), &ours);
    if is_ours {
        if call.get(MADE_UP_ID).is_none() {
            own.insert("id", &result["tool_call_id"]);
        }
        own.insert("name", calls::name(call));
    }
    own.insert("response", response);
    let media: List = items(content).iter().filter_map(item_in).collect();
    object! { "functionResponse": if media.is_empty() { own } else { own.with("parts", media) } }
}

/// A built-in tool has its key as its name, and itself under `tool`.
pub fn tools(body: &Map) -> List {
    let entries = items(&body["tools"]).iter().flat_map(|tool| fields(tool).iter());
    let tools = entries.flat_map(|(key, value)| match key.as_str() {
        "functionDeclarations" => {
            items(value).iter().map(|it| renamed(fields(it), JSON_SCHEMA, "parameters")).collect()
        }
        _ => vec![object! { "name": key, "tool": value }],
    });
    tools.collect()
}

pub fn set_tools(body: &mut Map, tools: &[Value]) {
    if tools.is_empty() {
        *body = without(body, &["tools", "toolConfig"]);
        return;
    }
    let declared = items(&body["tools"]).iter().flat_map(|it| items(&it["functionDeclarations"]));
    // `parameters` takes only Google's own dialect of schema.
    let in_dialect: foldhash::HashSet<_> = declared.filter_map(|it| it.get("parameters")).collect();
    let (built_in, functions): (Vec<_>, Vec<_>) =
        tools.iter().partition(|it| it.get("tool").is_some());
    let functions = functions.iter().map(|tool| match in_dialect.contains(&tool["parameters"]) {
        true => fields(tool).clone(),
        false => renamed(fields(tool), "parameters", JSON_SCHEMA),
    });
    let functions: List = functions.collect();
    let functions = (!functions.is_empty()).then(|| object! { "functionDeclarations": functions });
    let built_in = built_in.iter().map(|it| Map::from([(text(&it["name"]), &it["tool"])]));
    body.insert("tools", functions.into_iter().chain(built_in).collect::<List>());
}

pub fn place_params(body: &mut Map) {
    for (usual, own) in PARAMS {
        if let Some(value) = body.remove(usual) {
            let config = fields(&body["generationConfig"]).clone().with(own, value);
            body.insert("generationConfig", config);
        }
    }
}
