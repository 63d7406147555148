//! A reply in Google's Gemini.

use serde_json::{Value, json};

use super::answer::{Answer, halves};
use super::reply::{INPUT_TOKENS, OUTPUT_TOKENS};

impl Answer<'_> {
    pub fn gemini(&self) -> Value {
        let thought = self.reply.thought.iter().map(|it| json!({"text": it, "thought": true}));
        let text =
            (!self.reply.pieces.is_empty()).then(|| json!({"text": self.reply.pieces.concat()}));
        self.last_chunk(thought.chain(text).chain(self.call_parts()).collect())
    }

    pub fn gemini_stream(&self) -> Vec<String> {
        let thought = self.reply.thought.iter().flat_map(|thought| halves(thought));
        let thought = thought.map(|piece| json!({"text": piece, "thought": true}));
        let parts = thought.chain(self.reply.pieces.iter().map(|piece| json!({"text": piece})));
        let last = match Vec::from_iter(self.call_parts()) {
            calls if calls.is_empty() => vec![json!({"text": ""})],
            calls => calls,
        };
        let chunks = parts.map(|part| self.chunk(vec![part])).chain([self.last_chunk(last)]);
        chunks.map(|chunk| format!("data: {chunk}\r\n\r\n")).collect()
    }

    /// Calls have no ids, and only the first is signed.
    fn call_parts(&self) -> impl Iterator<Item = Value> {
        self.calls().enumerate().map(|(position, (_, name, arguments))| {
            let args = serde_json::from_str(arguments).unwrap_or_else(|_| json!(arguments));
            let mut part = json!({"functionCall": {"name": name, "args": args}});
            if position == 0 {
                part["thoughtSignature"] = json!(self.signature());
            }
            part
        })
    }

    fn chunk(&self, parts: Vec<Value>) -> Value {
        let candidate = json!({"content": {"role": "model", "parts": parts}, "index": 0});
        json!({"candidates": [candidate], "responseId": format!("r{}", self.number)})
    }

    fn last_chunk(&self, parts: Vec<Value>) -> Value {
        let mut chunk = self.chunk(parts);
        chunk["candidates"][0]["finishReason"] = json!(self.reason("STOP", "STOP"));
        chunk["usageMetadata"] = json!({
            "promptTokenCount": INPUT_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
        });
        chunk
    }
}
