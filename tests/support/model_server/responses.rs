//! A reply in OpenAI's Responses.

use serde_json::{Value, json};

use super::answer::{Answer, halves, typed};
use super::reply::{INPUT_TOKENS, OUTPUT_TOKENS};

impl Answer<'_> {
    pub fn responses(&self) -> Value {
        let id = |kind: &str| format!("{kind}_{}", self.number);
        let reasoning = self.reply.thought.as_ref().map(|thought| {
            json!({"type": "reasoning", "id": id("rs"), "encrypted_content": self.signature(),
                "summary": [{"type": "summary_text", "text": thought}]})
        });
        let text = self.reply.pieces.concat();
        let message = (!self.reply.pieces.is_empty()).then(|| {
            json!({"type": "message", "id": id("msg"), "role": "assistant", "status": "completed",
                "content": [{"type": "output_text", "text": text, "annotations": [], "logprobs": []}]})
        });
        let calls = self.calls().map(|(id, name, arguments)| {
            let (kind, key) = match self.reply.has_custom_calls {
                true => ("custom_tool_call", "input"),
                false => ("function_call", "arguments"),
            };
            let mut call = json!({"type": kind, "id": format!("fc_{id}"), "call_id": id,
                "name": name, key: arguments, "status": "completed"});
            if let Some(namespace) = self.reply.namespace {
                call["namespace"] = json!(namespace);
            }
            call
        });
        let output = Vec::from_iter(reasoning.into_iter().chain(message).chain(calls));
        json!({
            "id": id("resp"), "object": "response", "created_at": 1, "model": self.request["model"],
            "status": if self.reply.ending.is_some() { "incomplete" } else { "completed" },
            "incomplete_details": self.reply.ending.map(|reason| json!({"reason": reason})),
            "output": output,
            "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
            "usage": {
                "input_tokens": INPUT_TOKENS, "input_tokens_details": {"cached_tokens": 0},
                "output_tokens": OUTPUT_TOKENS, "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        })
    }

    pub fn responses_stream(&self) -> Vec<String> {
        let response = self.responses();
        let start = with(&response, json!({"status": "in_progress", "output": [], "usage": null}));
        let mut events = vec![("created", json!({"response": start}))];
        for (index, item) in response["output"].as_array().unwrap().iter().enumerate() {
            let (blank, own) = self.item_events(item);
            events.push((
                "output_item.added",
                json!({"output_index": index, "item": with(item, blank)}),
            ));
            let place = json!({"item_id": item["id"], "output_index": index});
            events.extend(own.into_iter().map(|(kind, event)| (kind, with(&place, event))));
            events.push(("output_item.done", json!({"output_index": index, "item": item})));
        }
        let end = if self.reply.ending.is_some() { "incomplete" } else { "completed" };
        events.push((end, json!({"response": response})));
        let events = events.into_iter().enumerate().map(|(number, (kind, event))| {
            with(&json!({"type": format!("response.{kind}"), "sequence_number": number}), event)
        });
        events.map(|event| typed(&event)).collect()
    }

    /// What an item lacks when it begins, and the events that bring it.
    fn item_events(&self, item: &Value) -> (Value, Vec<(&'static str, Value)>) {
        if let Some(arguments) = item["arguments"].as_str() {
            let pieces =
                halves(arguments).map(|it| ("function_call_arguments.delta", json!({"delta": it})));
            let done = (
                "function_call_arguments.done",
                json!({"arguments": arguments, "name": item["name"]}),
            );
            return (json!({"arguments": ""}), pieces.into_iter().chain([done]).collect());
        }
        if let Some(input) = item["input"].as_str() {
            let pieces =
                halves(input).map(|it| ("custom_tool_call_input.delta", json!({"delta": it})));
            let done = ("custom_tool_call_input.done", json!({"input": input}));
            return (json!({"input": ""}), pieces.into_iter().chain([done]).collect());
        }
        let (list, pieces, kinds) = match &self.reply.thought {
            Some(thought) if item["type"] == "reasoning" => (
                "summary",
                halves(thought).to_vec(),
                [
                    "reasoning_summary_part.added",
                    "reasoning_summary_text.delta",
                    "reasoning_summary_text.done",
                    "reasoning_summary_part.done",
                ],
            ),
            _ => (
                "content",
                self.reply.pieces.iter().map(String::as_str).collect(),
                [
                    "content_part.added",
                    "output_text.delta",
                    "output_text.done",
                    "content_part.done",
                ],
            ),
        };
        let part = &item[list][0];
        let mut events = vec![(kinds[0], json!({"part": with(part, json!({"text": ""}))}))];
        events.extend(pieces.iter().map(|it| (kinds[1], json!({"delta": it, "logprobs": []}))));
        events.push((kinds[2], json!({"text": part["text"], "logprobs": []})));
        events.push((kinds[3], json!({"part": part})));
        let place = json!({format!("{list}_index"): 0});
        (json!({list: []}), events.into_iter().map(|(kind, it)| (kind, with(&place, it))).collect())
    }
}

fn with(object: &Value, more: Value) -> Value {
    let mut object = object.as_object().unwrap().clone();
    object.extend(more.as_object().unwrap().clone());
    object.into()
}
