//! Writes items as the events of a stream.
//!
//! A text appears five times: in its deltas, in three closing events, and in the closing response.
//! Each copy is written here, from the one that has passed.

use praisonai_plugin_api::{List, Map, Text, Value};

use super::item::is_message;
use crate::json::{fields, items, merged, object, text};
use crate::wire::events::Events;

/// Numbers the events and the items that the client gets.
#[derive(Default)]
pub(super) struct Writer {
    events: u64,
    /// The id with which the stream began. OpenAI's SDK refuses one that ends with another.
    id: Option<Value>,
    /// Each item that has begun, as it is once it is done.
    pub output: Vec<Value>,
}

pub fn write_whole(response: &Map, out: &mut Events) {
    let mut writer = Writer::default();
    writer.start(response, out);
    items(&response["output"]).iter().for_each(|item| writer.item(item, out));
    writer.end(response, out);
}

impl Writer {
    pub fn has_begun(&self) -> bool {
        self.events > 0
    }

    pub fn send(&mut self, event: Map, out: &mut Events) {
        out.typed(&event.with("sequence_number", self.events));
        self.events += 1;
    }

    pub fn event(&mut self, kind: &str, fields: Map, out: &mut Events) {
        self.send(merged(&object! { "type": format!("response.{kind}") }, &fields), out);
    }

    pub fn start(&mut self, response: &Map, out: &mut Events) {
        self.id = response.get("id").cloned();
        let response = response.clone().with("status", "in_progress").with("output", List::new());
        let response = response.with("usage", Value::Null);
        for kind in ["created", "in_progress"] {
            self.event(kind, object! { "response": response.clone() }, out);
        }
    }

    pub fn end(&mut self, response: &Map, out: &mut Events) {
        let status = response["status"].as_str().filter(|it| ["incomplete", "failed"].contains(it));
        let mut response = response.clone().with("output", self.output.clone());
        if let Some(id) = &self.id {
            response.insert("id", id);
        }
        self.event(status.unwrap_or("completed"), object! { "response": response }, out);
    }

    pub fn item(&mut self, item: &Value, out: &mut Events) {
        let index = self.begin(item, out);
        self.rest(index, item, None, out);
    }

    /// Begins an item, without what its deltas will bring. Returns its index.
    pub fn begin(&mut self, item: &Value, out: &mut Events) -> usize {
        let mut start = fields(item).clone();
        for (key, value) in start.iter_mut() {
            match (key.as_str(), &*value) {
                ("content" | "summary", Value::Array(_)) if has_parts(item) => {
                    *value = List::new().into();
                }
                ("status", _) => *value = "in_progress".into(),
                (key, _) if arguments(item).is_some_and(|(own, _)| own == key) => {
                    *value = "".into()
                }
                _ => {}
            }
        }
        self.add(start.into(), out)
    }

    /// Begins an item as it is. Returns its index.
    pub fn add(&mut self, item: Value, out: &mut Events) -> usize {
        let index = self.output.len();
        self.event("output_item.added", object! { "output_index": index, "item": &item }, out);
        self.output.push(item);
        index
    }

    pub fn done(&mut self, index: usize, item: &Value, out: &mut Events) {
        self.event("output_item.done", object! { "output_index": index, "item": item }, out);
        self.output[index] = item.clone();
    }

    /// Begins the first part of a message, which is text.
    pub fn begin_text(&mut self, index: usize, out: &mut Events) {
        let part = object! { "type": "output_text", "text": "", "annotations": List::new() };
        self.event("content_part.added", self.place(index, "content", 0).with("part", part), out);
    }

    /// Adds to the first part of a message.
    pub fn text(&mut self, index: usize, piece: &Text, out: &mut Events) {
        if !piece.is_empty() {
            let delta = self.place(index, "content", 0).with("delta", piece);
            self.event("output_text.delta", delta.with("logprobs", List::new()), out);
        }
    }

    /// Writes the rest of an item that has begun. If its first part has begun too, `sent` is how
    /// many bytes of that part's text have been sent.
    pub fn rest(&mut self, index: usize, item: &Value, mut sent: Option<usize>, out: &mut Events) {
        if let Some((key, kind)) = arguments(item) {
            let place = object! { "item_id": &item["id"], "output_index": index };
            self.event(&format!("{kind}.delta"), place.clone().with("delta", &item[key]), out);
            let done = place.with("name", &item["name"]).with(key, &item[key]);
            self.event(&format!("{kind}.done"), done, out);
        }
        for list in ["summary", "content"].into_iter().filter(|_| has_parts(item)) {
            for (position, part) in items(&item[list]).iter().enumerate() {
                let sent = sent.take_if(|_| list == "content");
                self.part(self.place(index, list, position), fields(part), sent, out);
            }
        }
        self.done(index, item, out);
    }

    fn part(&mut self, place: Map, part: &Map, sent: Option<usize>, out: &mut Events) {
        let (kind, key) = match part["type"].as_str() {
            Some("output_text") => ("output_text", "text"),
            Some("refusal") => ("refusal", "refusal"),
            Some("summary_text") => ("reasoning_summary_text", "text"),
            Some("reasoning_text") => ("reasoning_text", "text"),
            _ => ("", ""),
        };
        let is_summary = place.get("summary_index").is_some();
        let frame = if is_summary { "reasoning_summary_part" } else { "content_part" };
        if sent.is_none() {
            let mut start = if kind.is_empty() { part.clone() } else { part.clone().with(key, "") };
            let lists =
                start.iter_mut().filter(|(key, _)| *key == "annotations" || *key == "logprobs");
            lists.for_each(|(_, list)| *list = List::new().into());
            self.event(&format!("{frame}.added"), place.clone().with("part", start), out);
        }
        if !kind.is_empty() {
            let logprobs = List::from(items(&part["logprobs"]).to_vec());
            let texts = match kind {
                "output_text" => place.clone().with("logprobs", logprobs),
                _ => place.clone(),
            };
            let unsent = text(&part[key]).get(sent.unwrap_or(0)..).unwrap_or_default();
            if !unsent.is_empty() {
                self.event(&format!("{kind}.delta"), texts.clone().with("delta", unsent), out);
            }
            for (position, annotation) in items(&part["annotations"]).iter().enumerate() {
                let added = object! { "annotation_index": position, "annotation": annotation };
                self.event("output_text.annotation.added", merged(&place, &added), out);
            }
            self.event(&format!("{kind}.done"), texts.with(key, &part[key]), out);
        }
        self.event(&format!("{frame}.done"), place.with("part", part.clone()), out);
    }

    fn place(&self, index: usize, list: &str, position: usize) -> Map {
        let place = object! { "item_id": &self.output[index]["id"], "output_index": index };
        place.with(format!("{list}_index"), position)
    }
}

fn has_parts(item: &Value) -> bool {
    is_message(item) || item["type"] == "reasoning"
}

/// For a call whose arguments stream: their field, and the kind of their events.
fn arguments(item: &Value) -> Option<(&'static str, &'static str)> {
    match item["type"].as_str()? {
        "function_call" => Some(("arguments", "function_call_arguments")),
        "custom_tool_call" => Some(("input", "custom_tool_call_input")),
        _ => None,
    }
}
