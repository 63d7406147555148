//! A reply in each provider's format.

use axum::body::Bytes;
use serde_json::{Value, json};

use super::{INPUT_TOKENS, OUTPUT_TOKENS, Reply, Request};

/// The content type and the frames that answer request `number`.
pub(super) fn frames(
    reply: &Reply,
    request: &Request,
    number: usize,
) -> (&'static str, Vec<Bytes>) {
    if let Some(raw) = &reply.raw {
        return ("application/json", raw.clone());
    }
    let answer = Answer { reply, request: &request.body, number };
    let whole = |body: Value| ("application/json", vec![body.to_string().into()]);
    let events =
        |events: Vec<String>| ("text/event-stream", events.into_iter().map(Bytes::from).collect());
    match (request.path.contains("/messages"), request.body["stream"] == true) {
        (false, false) => whole(answer.openai()),
        (false, true) => events(answer.openai_stream()),
        (true, false) => whole(answer.anthropic()),
        (true, true) => events(answer.anthropic_stream()),
    }
}

struct Answer<'a> {
    reply: &'a Reply,
    request: &'a Value,
    number: usize,
}

impl Answer<'_> {
    /// Each call's id, tool and arguments.
    fn calls(&self) -> impl Iterator<Item = (String, &str, &str)> {
        self.reply.calls.iter().zip(1..).map(|((tool, arguments), index)| {
            (format!("call_{}_{index}", self.number), tool.as_str(), arguments.as_str())
        })
    }

    fn reason(&self, done: &'static str, calling: &'static str) -> &'static str {
        if self.reply.calls.is_empty() { done } else { calling }
    }

    fn completion(&self, object: &str, choices: Value) -> Value {
        let (id, model) = (format!("chatcmpl-{}", self.number), &self.request["model"]);
        json!({"id": id, "object": object, "created": 1, "model": model, "choices": choices})
    }

    fn openai(&self) -> Value {
        let content = (!self.reply.pieces.is_empty()).then(|| self.reply.pieces.concat());
        let mut message = json!({"role": "assistant", "content": content});
        if !self.reply.calls.is_empty() {
            let calls = self.calls().map(|(id, name, arguments)| {
                json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
            });
            message["tool_calls"] = calls.collect();
        }
        let reason = self.reason("stop", "tool_calls");
        let choices = json!([{"index": 0, "message": message, "finish_reason": reason}]);
        with_openai_usage(self.completion("chat.completion", choices))
    }

    fn openai_stream(&self) -> Vec<String> {
        let mut deltas = vec![json!({"role": "assistant", "content": ""})];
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
            chunks.push(with_openai_usage(chunk(json!([]))));
        }
        let data = chunks.iter().map(Value::to_string).chain(["[DONE]".into()]);
        data.map(|data| format!("data: {data}\n\n")).collect()
    }

    fn message(&self, content: Value, reason: Option<&str>, output_tokens: u64) -> Value {
        json!({
            "id": format!("msg_{}", self.number), "type": "message", "role": "assistant",
            "model": self.request["model"], "content": content,
            "stop_reason": reason, "stop_sequence": null,
            "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": output_tokens},
        })
    }

    fn anthropic(&self) -> Value {
        let text = json!({"type": "text", "text": self.reply.pieces.concat()});
        let text = (!self.reply.pieces.is_empty()).then_some(text);
        let calls = self.calls().map(|(id, name, arguments)| {
            let input = serde_json::from_str(arguments).unwrap_or_else(|_| json!(arguments));
            json!({"type": "tool_use", "id": id, "name": name, "input": input})
        });
        let reason = Some(self.reason("end_turn", "tool_use"));
        self.message(text.into_iter().chain(calls).collect(), reason, OUTPUT_TOKENS)
    }

    fn anthropic_stream(&self) -> Vec<String> {
        let mut blocks: Vec<(Value, Vec<Value>)> = Vec::new();
        if !self.reply.pieces.is_empty() {
            let deltas =
                self.reply.pieces.iter().map(|it| json!({"type": "text_delta", "text": it}));
            blocks.push((json!({"type": "text", "text": ""}), deltas.collect()));
        }
        blocks.extend(self.calls().map(|(id, name, arguments)| {
            let deltas =
                halves(arguments).map(|it| json!({"type": "input_json_delta", "partial_json": it}));
            (json!({"type": "tool_use", "id": id, "name": name, "input": {}}), deltas.to_vec())
        }));

        let message = self.message(json!([]), None, 1);
        let mut events = vec![json!({"type": "message_start", "message": message})];
        for (index, (block, deltas)) in blocks.into_iter().enumerate() {
            events.push(
                json!({"type": "content_block_start", "index": index, "content_block": block}),
            );
            let delta = |it| json!({"type": "content_block_delta", "index": index, "delta": it});
            events.extend(deltas.into_iter().map(delta));
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        let delta =
            json!({"stop_reason": self.reason("end_turn", "tool_use"), "stop_sequence": null});
        let usage = json!({"output_tokens": OUTPUT_TOKENS});
        events.push(json!({"type": "message_delta", "delta": delta, "usage": usage}));
        events.push(json!({"type": "message_stop"}));
        let frame = |it: &Value| format!("event: {}\ndata: {it}\n\n", it["type"].as_str().unwrap());
        events.iter().map(frame).collect()
    }
}

fn with_openai_usage(mut completion: Value) -> Value {
    completion["usage"] = json!({
        "prompt_tokens": INPUT_TOKENS,
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    });
    completion
}

/// Arguments stream in two pieces, so that a reader has to join them.
fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}
