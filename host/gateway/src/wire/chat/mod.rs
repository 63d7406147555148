//! OpenAI's Chat Completions. Its messages are those that plugins see, but for a few variants.

mod calls;
mod request;
mod response;
mod stream;

use axum::http::StatusCode;
use praisonai_host::dispatch::Answer;
use praisonai_host::payload::BeforeLlm;
use praisonai_plugin_api::{List, Map, Value};

use super::api::{Api, Format, Workaround};
use super::events::{Decoder, Events};
use super::{check, openai};
use crate::json::{fields, object, text};
use crate::refusal::Refusal;
use crate::review::Review;

/// Whether an answer streams is no parameter, so that to a cache it is the same request either way.
const OWN_KEYS: [&str; 6] = ["model", "messages", "tools", "functions", "stream", "stream_options"];

pub(super) struct ChatCompletions;

impl Format for ChatCompletions {
    fn own_keys(&self) -> &'static [&'static str] {
        &OWN_KEYS
    }

    fn check(&self, body: &Map) -> Result<Map, String> {
        check::messages_body(body, &OWN_KEYS)
    }

    fn messages(&self, body: &Map) -> Vec<Value> {
        request::messages(body)
    }

    fn list_key(&self) -> Option<&'static str> {
        Some("messages")
    }

    fn set_messages(&self, body: &mut Map, messages: &[Value]) -> Result<(), String> {
        request::set_messages(body, messages);
        Ok(())
    }

    fn tools(&self, body: &Map) -> List {
        request::tools(body)
    }

    fn set_tools(&self, body: &mut Map, tools: &[Value]) {
        request::set_tools(body, tools);
    }
}

impl Api for ChatCompletions {
    fn name(&self) -> &'static str {
        "openai"
    }

    fn ask_for_usage(&self, body: &mut Map) {
        if body["stream"].as_bool() == Some(true) {
            let options = fields(&body["stream_options"]).clone();
            body.insert("stream_options", options.with("include_usage", true));
        }
    }

    /// Some servers refuse a parameter that they don't know.
    fn workaround(&self, body: &Map, sent: &Map) -> Option<Workaround> {
        (sent["stream_options"] != body["stream_options"]).then(|| Workaround {
            id: text(&body["model"]).clone(),
            signs: &["stream_options", "include_usage"],
            apply: |body, _| drop(body.remove("stream_options")),
        })
    }

    fn review(&self, review: &mut Review, completion: &mut Map) -> Result<(), Refusal> {
        response::review(review, completion)
    }

    fn prepend(&self, earlier: &Map, completion: &mut Map) {
        response::prepend(earlier, completion);
    }

    fn response(&self, request: &BeforeLlm, answer: &Answer) -> Map {
        response::of_answer(request, answer)
    }

    fn write_whole(&self, body: &Map, completion: &Map, out: &mut Events) {
        stream::write_whole(wants_usage(body), completion, out);
    }

    fn decoder(&self, body: &Map) -> Box<dyn Decoder> {
        Box::new(stream::Chunks::new(wants_usage(body)))
    }

    fn error(&self, refusal: &Refusal) -> (StatusCode, Map) {
        (refusal.status, object! { "error": openai::error(refusal) })
    }
}

fn wants_usage(body: &Map) -> bool {
    body["stream_options"]["include_usage"].as_bool() == Some(true)
}
