//! A reply in OpenAI's Chat Completions.

use serde_json::{Value, json};

use super::answer::{Answer, halves};
use super::reply::{INPUT_TOKENS, OUTPUT_TOKENS};

impl Answer<'_> {
    fn completion(&self, object: &str, choices: Value) -> Value {
        let (id, model) = (format!("chatcmpl-{}", self.number), &self.request["model"]);
        json!({"id": id, "object": object, "created": 1, "model": model, "choices": choices})
    }

    pub fn chat(&self) -> Value {
        let content = (!self.reply.pieces.is_empty()).then(|| self.reply.pieces.concat());
        let mut message = json!({"role": "assistant", "content": content});
        if let Some(thought) = &self.reply.thought {
            message["reasoning_content"] = json!(thought);
        }
        if !self.reply.calls.is_empty() {
            let calls = self.calls().map(|(id, name, arguments)| {
                json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
            });
            message["tool_calls"] = calls.collect();
        }
        let reason = self.reason("stop", "tool_calls");
        let choices = json!([{"index": 0, "message": message, "finish_reason": reason}]);
        with_usage(self.completion("chat.completion", choices))
    }

    pub fn chat_stream(&self) -> Vec<String> {
        let mut deltas = vec![json!({"role": "assistant", "content": ""})];
        let thought = self.reply.thought.iter().flat_map(|thought| halves(thought));
        deltas.extend(thought.map(|piece| json!({"reasoning_content": piece})));
        deltas.extend(self.reply.pieces.iter().map(|piece| json!({"content": piece})));
        for (index, (id, name, arguments)) in self.calls().enumerate() {
            let function = json!({"name": name, "arguments": ""});
            let start = json!({"index": index, "id": id, "type": "function", "function": function});
            let parts =
                halves(arguments).map(|it| json!({"index": index, "function": {"arguments": it}}));
            deltas.extend([start].into_iter().chain(parts).map(|it| json!({"tool_calls": [it]})));
        }
        let chunk = |choices| self.completion("chat.completion.chunk", choices);
        let choice = |delta, reason: Option<&str>| {
            chunk(json!([{"index": 0, "delta": delta, "finish_reason": reason}]))
        };
        let mut chunks: Vec<_> = deltas.into_iter().map(|delta| choice(delta, None)).collect();
        chunks.push(choice(json!({}), Some(self.reason("stop", "tool_calls"))));
        if self.request["stream_options"]["include_usage"] == true {
            chunks.push(with_usage(chunk(json!([]))));
        }
        let data = chunks.iter().map(Value::to_string).chain(["[DONE]".into()]);
        data.map(|data| format!("data: {data}\n\n")).collect()
    }
}

fn with_usage(mut completion: Value) -> Value {
    completion["usage"] = json!({
        "prompt_tokens": INPUT_TOKENS,
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    });
    completion
}
