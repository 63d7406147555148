//! A model that makes a list of calls, one in each turn, in whichever API it is asked in.

use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_tests::model_server::{ModelServer, Reply, Request};
use regex::Regex;
use serde_json::Value;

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
        let Some(Call { namespace, tool, arguments }) = self.next_call(request) else {
            return Reply::text(LAST_WORDS);
        };
        match arguments {
            Value::String(input) => Reply::custom_call(&tool, input),
            arguments => Reply::call(&tool, arguments),
        }
        .in_namespace(namespace)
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
