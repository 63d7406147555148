//! A reply of the gateway's, read as the SDKs read it.

use axum::http::HeaderMap;
use serde_json::{Value as Json, json};

#[derive(Debug)]
pub struct Got {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Got {
    /// The data of each event, or the whole body.
    pub fn events(&self) -> Vec<Json> {
        let data = self.body.lines().filter_map(|line| line.strip_prefix("data: "));
        let events = data.filter(|data| *data != "[DONE]").map(|it| it.parse().unwrap());
        self.body.parse().map_or_else(|_| events.collect(), |whole| vec![whole])
    }

    /// Anthropic's blocks, put together.
    pub fn blocks(&self) -> Vec<Json> {
        let mut blocks = Vec::new();
        for event in self.events() {
            blocks.extend(event["content"].as_array().cloned().unwrap_or_default());
            let Some(index) = event["index"].as_u64().map(|it| it as usize) else { continue };
            if let Some(block) = event.get("content_block") {
                assert_eq!(index, blocks.len(), "{}", self.body);
                blocks.push(block.clone());
            }
            let block = &mut blocks[index];
            for (key, piece) in event["delta"].as_object().into_iter().flatten() {
                match key.as_str() {
                    "type" => {}
                    "citation" => block["citations"] = json!([piece]),
                    _ => block[key] = (plain(&block[key]) + &plain(piece)).into(),
                }
            }
            if event["type"] == "content_block_stop"
                && let Some(json) = block.as_object_mut().unwrap().remove("partial_json")
            {
                block["input"] = plain(&json).parse().unwrap();
            }
        }
        blocks
    }

    /// The items of a Response. In a stream, each copy of an item and of its text must agree.
    pub fn items(&self) -> Vec<Json> {
        let events = self.events();
        let is = |event: &Json, kind: &str| event["type"] == format!("response.{kind}");
        let done = events.iter().filter(|event| is(event, "output_item.done"));
        let done = Vec::from_iter(done.map(|event| event["item"].clone()));
        let Some(last) = events.last().filter(|last| is(last, "completed")) else {
            return events
                .first()
                .and_then(|whole| whole["output"].as_array().cloned())
                .unwrap_or(done);
        };
        assert_eq!(last["response"]["output"], json!(done), "{}", self.body);
        assert_eq!(last["response"]["id"], events[0]["response"]["id"]);
        assert_eq!(events.iter().filter(|event| is(event, "created")).count(), 1);
        for (number, event) in events.iter().enumerate() {
            assert_eq!(event["sequence_number"], number, "{}", self.body);
        }
        for (index, item) in done.iter().enumerate().filter(|(_, item)| item["type"] == "message") {
            for (kind, pointer) in [
                ("output_text.delta", "/delta"),
                ("output_text.done", "/text"),
                ("content_part.done", "/part/text"),
            ] {
                let own = events.iter().filter(|it| is(it, kind) && it["output_index"] == index);
                let copy = String::from_iter(own.filter_map(|it| it.pointer(pointer)?.as_str()));
                assert_eq!(copy, texts(&item["content"]), "{kind} in {}", self.body);
            }
        }
        done
    }

    /// Gemini's parts.
    pub fn parts(&self) -> Vec<Json> {
        let events = self.events();
        events
            .iter()
            .flat_map(|it| list(&it["candidates"][0]["content"]["parts"]))
            .cloned()
            .collect()
    }

    /// OpenAI's messages, or their deltas.
    pub fn messages(&self) -> Vec<Json> {
        let choices = self.events().into_iter().filter_map(|it| it["choices"].as_array().cloned());
        choices.flatten().map(|it| it.get("delta").unwrap_or(&it["message"]).clone()).collect()
    }

    /// All the text under a key of OpenAI's messages.
    pub fn field(&self, key: &str) -> String {
        self.messages().iter().map(|message| plain(&message[key])).collect()
    }

    #[track_caller]
    pub fn text(&self) -> String {
        assert_eq!((self.status, self.error()), (200, None));
        let items = self.items().into_iter().map(|item| texts(&item["content"]));
        let parts = self.parts().into_iter().filter(|part| part["thought"] != true);
        let parts = parts.chain(self.blocks()).map(|part| plain(&part["text"]));
        parts.chain(items).fold(self.field("content"), |text, more| text + &more)
    }

    /// Each tool's name and arguments.
    pub fn calls(&self) -> Json {
        let calls =
            self.messages().into_iter().filter_map(|it| it["tool_calls"].as_array().cloned());
        let openai = calls.flatten().map(|call| {
            let arguments: Json = plain(&call["function"]["arguments"]).parse().unwrap();
            json!([call["function"]["name"], arguments])
        });
        let blocks = self.blocks().into_iter().filter(|block| block["type"] == "tool_use");
        let items = self.items().into_iter().filter(|item| item["type"] == "function_call");
        let items =
            items.map(|it| json!([it["name"], plain(&it["arguments"]).parse::<Json>().unwrap()]));
        let parts = self.parts().into_iter().filter_map(|part| part.get("functionCall").cloned());
        let blocks = blocks.map(|block| json!([block["name"], block["input"]]));
        openai
            .chain(blocks)
            .chain(items)
            .chain(parts.map(|it| json!([it["name"], it["args"]])))
            .collect()
    }

    /// The message of the error, be it the reply or the end of a stream.
    pub fn error(&self) -> Option<String> {
        Some(self.events().last()?["error"]["message"].as_str()?.into())
    }
}

pub fn list(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string, or the texts of a list of parts.
pub fn texts(content: &Json) -> String {
    list(content).iter().fold(plain(content), |text, part| text + &plain(&part["text"]))
}

pub fn plain(value: &Json) -> String {
    value.as_str().unwrap_or_default().into()
}
