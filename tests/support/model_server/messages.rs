//! A reply in Anthropic's Messages.

use serde_json::{Value, json};

use super::answer::{Answer, halves, typed};
use super::reply::{INPUT_TOKENS, OUTPUT_TOKENS};

impl Answer<'_> {
    fn message(&self, content: Value, reason: Option<&str>, output_tokens: u64) -> Value {
        json!({
            "id": format!("msg_{}", self.number), "type": "message", "role": "assistant",
            "model": self.request["model"], "content": content,
            "stop_reason": reason, "stop_sequence": null,
            "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": output_tokens},
        })
    }

    pub fn messages(&self) -> Value {
        let thinking = self.reply.thought.as_ref().map(|thought| {
            json!({"type": "thinking", "thinking": thought, "signature": self.signature()})
        });
        let text = json!({"type": "text", "text": self.reply.pieces.concat()});
        let text = (!self.reply.pieces.is_empty()).then_some(text);
        let calls = self.calls().map(|(id, name, arguments)| {
            let input = serde_json::from_str(arguments).unwrap_or_else(|_| json!(arguments));
            json!({"type": "tool_use", "id": id, "name": name, "input": input})
        });
        let reason = Some(self.reason("end_turn", "tool_use"));
        self.message(thinking.into_iter().chain(text).chain(calls).collect(), reason, OUTPUT_TOKENS)
    }

    pub fn messages_stream(&self) -> Vec<String> {
        let mut blocks: Vec<(Value, Vec<Value>)> = Vec::new();
        if let Some(thought) = &self.reply.thought {
            let pieces =
                halves(thought).map(|it| json!({"type": "thinking_delta", "thinking": it}));
            let signature = json!({"type": "signature_delta", "signature": self.signature()});
            let start = json!({"type": "thinking", "thinking": "", "signature": ""});
            blocks.push((start, pieces.into_iter().chain([signature]).collect()));
        }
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
        events.iter().map(typed).collect()
    }
}
