//! A conversation in any API, kept as a client keeps it and read as a model reads it.

use axum::http::Method;
use praisonai_tests::model_server::Request;
use serde_json::{Value as Json, json};

use super::got::{Got, list, plain, texts};
use super::rig::{Api, Client, request};

/// A client that sends each reply back as it got it.
pub struct Talk {
    client: Client,
    way: (Api, bool),
    pub history: Vec<Json>,
    /// More fields of each request.
    pub fields: Json,
    /// The id and the tool of each call that waits for its result.
    waiting: Vec<(Json, Json)>,
}

impl Talk {
    pub fn new(client: &Client, way: (Api, bool)) -> Self {
        Self { client: client.clone(), way, history: vec![], fields: json!({}), waiting: vec![] }
    }

    pub fn offering(mut self, tools: &[&str]) -> Self {
        let tools = tools.iter().map(|name| match self.way.0 {
            Api::OpenAi => json!({"type": "function", "function": {"name": name}}),
            Api::Anthropic => json!({"name": name}),
            Api::Responses => json!({"type": "function", "name": name}),
            Api::Gemini => json!({"functionDeclarations": [{"name": name}]}),
        });
        self.fields["tools"] = tools.collect();
        self
    }

    pub fn say(&mut self, text: &str) -> Got {
        self.history.push(self.way.0.user(text));
        self.send()
    }

    /// Gives each waiting call this result.
    pub fn answer(&mut self, output: &str) -> Got {
        let results = self.waiting.drain(..).map(|(id, name)| match self.way.0 {
            Api::OpenAi => json!({"role": "tool", "tool_call_id": id, "content": output}),
            Api::Anthropic => json!({"type": "tool_result", "tool_use_id": id, "content": output}),
            Api::Responses => {
                json!({"type": "function_call_output", "call_id": id, "output": output})
            }
            Api::Gemini => {
                json!({"functionResponse": {"name": name, "response": {"output": output}}})
            }
        });
        let results = Vec::from_iter(results);
        match self.way.0 {
            Api::Anthropic => self.history.push(json!({"role": "user", "content": results})),
            Api::Gemini => self.history.push(json!({"role": "user", "parts": results})),
            _ => self.history.extend(results),
        }
        self.send()
    }

    pub fn send(&mut self) -> Got {
        let (path, mut body) = request(self.way, &self.history);
        body.as_object_mut().unwrap().extend(self.fields.as_object().unwrap().clone());
        let got = self.client.send(Method::POST, path, body);
        if got.error().is_none() {
            let reply = reply(self.way.0, &got);
            let calls = reply.iter().flat_map(entries).filter(|entry| entry.role == "call");
            self.waiting =
                calls.map(|call| (call.id, call.text.split(' ').next().into())).collect();
            self.history.extend(reply);
        }
        got
    }
}

/// Each call in a reply, as its tool's name and its arguments.
#[cfg(target_os = "linux")]
pub fn calls(api: Api, got: &Got) -> Vec<String> {
    let all = reply(api, got).into_iter().flat_map(|it| entries(&it));
    all.filter(|entry| entry.role == "call").map(|call| call.text).collect()
}

fn reply(api: Api, got: &Got) -> Vec<Json> {
    match api {
        Api::Anthropic => vec![json!({"role": "assistant", "content": got.blocks()})],
        Api::Responses => got.items(),
        Api::Gemini => vec![json!({"role": "model", "parts": got.parts()})],
        Api::OpenAi => {
            let mut calls = Vec::<Json>::new();
            for piece in got.messages().iter().flat_map(|message| list(&message["tool_calls"])) {
                match calls.last_mut().filter(|_| piece["id"].is_null()) {
                    Some(call) => {
                        let [own, more] =
                            [&*call, piece].map(|it| plain(&it["function"]["arguments"]));
                        call["function"]["arguments"] = json!(own + &more);
                    }
                    None => calls.push(piece.clone()),
                }
            }
            let (text, thought) = (got.field("content"), got.field("reasoning_content"));
            vec![
                json!({"role": "assistant", "content": text, "reasoning_content": thought, "tool_calls": calls}),
            ]
        }
    }
}

struct Entry {
    role: String,
    id: Json,
    text: String,
}

/// What a message, an item, a block or a part holds, in any API.
fn entries(value: &Json) -> Vec<Entry> {
    fn of(value: &Json, role: &str) -> Vec<Entry> {
        let entry =
            |role: &str, id: &Json, text: String| Entry { role: role.into(), id: id.clone(), text };
        let call = |id, name: &Json, arguments: &Json| {
            let arguments = arguments.as_str().map_or(arguments.clone(), |it| it.parse().unwrap());
            vec![entry("call", id, format!("{} {arguments}", plain(name)))]
        };
        let said = |role: &str, text: String| vec![entry(role, &Json::Null, text)];
        let (asked, answered) = (&value["functionCall"], &value["functionResponse"]);
        match value["type"].as_str().or(value["role"].as_str()).unwrap_or_default() {
            "function" => {
                call(&value["id"], &value["function"]["name"], &value["function"]["arguments"])
            }
            "tool_use" => call(&value["id"], &value["name"], &value["input"]),
            "function_call" => call(&value["call_id"], &value["name"], &value["arguments"]),
            _ if asked.is_object() => call(&Json::Null, &asked["name"], &asked["args"]),
            "tool" => vec![entry("result", &value["tool_call_id"], texts(&value["content"]))],
            "tool_result" => vec![entry("result", &value["tool_use_id"], texts(&value["content"]))],
            "function_call_output" => {
                vec![entry("result", &value["call_id"], texts(&value["output"]))]
            }
            _ if answered.is_object() => said(
                "result",
                answered["response"].as_object().unwrap().values().map(plain).collect(),
            ),
            "thinking" => said("thought", plain(&value["thinking"])),
            "reasoning" => said("thought", texts(&value["summary"])),
            _ if value["text"].is_string() => {
                said(if value["thought"] == true { "thought" } else { role }, plain(&value["text"]))
            }
            _ => {
                let role = plain(&value["role"]).replace("model", "assistant");
                let own = [("thought", "reasoning_content"), (&role, "content")];
                let own = own.into_iter().flat_map(|(role, key)| said(role, plain(&value[key])));
                let inner = ["content", "parts", "tool_calls"].map(|key| list(&value[key]));
                own.chain(inner.into_iter().flatten().flat_map(|it| of(it, &role))).collect()
            }
        }
    }
    of(value, "").into_iter().filter(|entry| !entry.text.is_empty()).collect()
}

/// The conversation that a model was sent, a line for each thing in it. Each call must be answered
/// before anything more is said, as the APIs demand.
#[track_caller]
pub fn read(request: &Request) -> Vec<String> {
    let history = ["messages", "input", "contents"].map(|key| list(&request.body[key]));
    let (mut lines, mut waiting) = (Vec::<(String, String)>::new(), Vec::new());
    for Entry { role, id, text } in history.into_iter().flatten().flat_map(entries) {
        match role.as_str() {
            "call" => waiting.push(id),
            "result" => assert_eq!(waiting.remove(0), id, "{}", request.text()),
            _ => assert!(waiting.is_empty(), "{}", request.text()),
        }
        match lines.last_mut() {
            Some((last, own)) if *last == role && ["assistant", "thought"].contains(&&*role) => {
                *own += &text
            }
            _ => lines.push((role, text)),
        }
    }
    assert!(waiting.is_empty(), "{}", request.text());
    lines.iter().map(|(role, text)| format!("{role}: {}", text.trim_end())).collect()
}
