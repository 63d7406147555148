//! A model that makes a list of calls, one in each turn, in whichever API it is asked in.

use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_tests::model_server::{ModelServer, Reply, Request};
use regex::Regex;
use serde_json::{Value, json};

use super::client::Call;

/// What it says when it has made all its calls.
pub const LAST_WORDS: &str = "The work is done.";
/// In a call, this stands for the label of an address that the model saw last.
const LABEL: &str = "$LABEL";

#[derive(Default)]
struct Script {
    calls: Vec<Call>,
    made: usize,
    results: Vec<String>,
}

pub struct Model {
    pub server: ModelServer,
    script: Arc<Mutex<Script>>,
}

impl Model {
    pub fn start() -> Self {
        let script = Arc::new(Mutex::new(Script::default()));
        let shared = Arc::clone(&script);
        Self {
            server: ModelServer::answering(move |request| shared.lock().answer(request)),
            script,
        }
    }

    pub fn will_make(&self, calls: Vec<Call>) {
        *self.script.lock() = Script { calls, ..Script::default() };
    }

    /// The result that it got for each call so far, as JSON.
    pub fn results(&self) -> Vec<String> {
        self.script.lock().results.clone()
    }
}

impl Script {
    fn answer(&mut self, request: &Request) -> Reply {
        let path = request.path.split('?').next().unwrap();
        if !request.header("upgrade").is_empty() {
            return Reply::error(426, "use HTTP");
        } else if path.ends_with("count_tokens") || path.ends_with("countTokens") {
            return Reply::raw(200, r#"{"input_tokens": 10, "totalTokens": 10}"#);
        } else if request.body.is_null() {
            return Reply::error(404, "there is only a model here");
        }
        let call = self.next_call(request);
        let id = format!("call_{}", self.made);
        match call {
            call if path.ends_with("/responses") => responses(request, call, &id),
            call if path.ends_with("enerateContent") => gemini(request, call),
            Some(call) => Reply::call(&call.tool, call.arguments),
            None => Reply::text(LAST_WORDS),
        }
    }

    fn next_call(&mut self, request: &Request) -> Option<Call> {
        let mut items = ["messages", "input", "contents"]
            .iter()
            .filter_map(|key| request.body[key].as_array())
            .flatten();
        // A request that offers no tools is a side job, such as finding a title.
        let offers_tools =
            |it: &Value| it["tools"].as_array().is_some_and(|tools| !tools.is_empty());
        if !offers_tools(&request.body) && !items.clone().any(offers_tools) {
            return None;
        }
        if self.results.len() < self.made {
            let result = items.rfind(|item| is_result(item));
            self.results.push(result.map(Value::to_string).unwrap_or_default());
        }
        let mut call = self.calls.get(self.made)?.clone();
        self.made += 1;
        if let Some(label) =
            Regex::new(r"\[EMAIL\w*\]").unwrap().find_iter(&self.results.concat()).last()
        {
            call.arguments =
                serde_json::from_str(&call.arguments.to_string().replace(LABEL, label.as_str()))
                    .unwrap();
        }
        Some(call)
    }
}

fn is_result(item: &Value) -> bool {
    let mut parts = ["content", "parts"].iter().filter_map(|key| item[key].as_array()).flatten();
    item["role"] == "tool"
        || item["type"].as_str().is_some_and(|kind| kind.ends_with("_output"))
        || parts.any(|part| part["type"] == "tool_result" || part.get("functionResponse").is_some())
}

fn responses(request: &Request, call: Option<Call>, id: &str) -> Reply {
    let mut item = match &call {
        Some(Call { tool, arguments: Value::String(input), .. }) => {
            json!({"type": "custom_tool_call", "call_id": id, "name": tool, "input": input})
        }
        Some(Call { tool, arguments, .. }) => {
            let arguments = arguments.to_string();
            json!({"type": "function_call", "call_id": id, "name": tool, "arguments": arguments})
        }
        None => {
            let text = json!({"type": "output_text", "text": LAST_WORDS, "annotations": []});
            json!({"type": "message", "role": "assistant", "content": [text]})
        }
    };
    item["id"] = json!(format!("item_{id}"));
    item["status"] = json!("completed");
    if let Some(namespace) = call.and_then(|call| call.namespace) {
        item["namespace"] = json!(namespace);
    }
    let response = |status: &str, output: Value| {
        json!({
            "id": format!("resp_{id}"), "object": "response", "created_at": 1,
            "model": request.body["model"], "status": status, "output": output,
            "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
            "usage": {
                "input_tokens": 10, "input_tokens_details": {"cached_tokens": 0},
                "output_tokens": 5, "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": 15,
            },
        })
    };
    let whole = response("completed", json!([item]));
    if request.body["stream"] != true {
        return Reply::raw(200, whole.to_string());
    }
    let events = [
        json!({"type": "response.created", "response": response("in_progress", json!([]))}),
        json!({"type": "response.output_item.added", "output_index": 0, "item": item}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": whole}),
    ];
    Reply::frames(
        events
            .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())),
    )
}

fn gemini(request: &Request, call: Option<Call>) -> Reply {
    let part = match call {
        Some(call) => json!({"functionCall": {"name": call.tool, "args": call.arguments}}),
        None => json!({"text": LAST_WORDS}),
    };
    let whole = json!({
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15},
    });
    match request.path.contains(":stream") {
        true => Reply::frames([format!("data: {whole}\n\n")]),
        false => Reply::raw(200, whole.to_string()),
    }
}
