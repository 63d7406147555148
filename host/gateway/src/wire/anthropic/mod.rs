//! Anthropic's Messages, where calls and their results are blocks among a message's content.

mod blocks;
mod events;
mod request;
mod response;
mod stream;

use axum::http::{HeaderName, StatusCode};
use praisonai_host::dispatch::Answer;
use praisonai_host::payload::BeforeLlm;
use praisonai_plugin_api::{List, Map, Value};

use super::api::{Api, Format, Workaround};
use super::check;
use super::events::{Decoder, Events};
use crate::json::items;
use crate::refusal::Refusal;
use crate::review::Review;

/// Whether an answer streams is no parameter, so that to a cache it is the same request either way.
const OWN_KEYS: [&str; 5] = ["model", "messages", "system", "tools", "stream"];

pub(super) struct Messages;

impl Format for Messages {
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

    fn must_rewrite(&self, body: &Map) -> bool {
        request::has_unsigned_thinking(body)
    }

    fn tools(&self, body: &Map) -> List {
        request::tools(body)
    }

    fn set_tools(&self, body: &mut Map, tools: &[Value]) {
        request::set_tools(body, tools);
    }
}

impl Api for Messages {
    fn name(&self) -> &'static str {
        "anthropic"
    }

    fn key_header(&self) -> HeaderName {
        HeaderName::from_static("x-api-key")
    }

    fn workaround(&self, _: &Map, sent: &Map) -> Option<Workaround> {
        request::unbinding(sent)
    }

    fn review(&self, review: &mut Review, message: &mut Map) -> Result<(), Refusal> {
        response::review(review, message)
    }

    fn prepend(&self, earlier: &Map, message: &mut Map) {
        let blocks = [items(&earlier["content"]), items(&message["content"])].concat();
        message.insert("content", blocks);
    }

    fn response(&self, request: &BeforeLlm, answer: &Answer) -> Map {
        response::of_answer(request, answer)
    }

    fn write_whole(&self, _: &Map, message: &Map, out: &mut Events) {
        events::write_whole(message, out);
    }

    fn decoder(&self, _: &Map) -> Box<dyn Decoder> {
        Box::<stream::Blocks>::default()
    }

    fn error(&self, refusal: &Refusal) -> (StatusCode, Map) {
        (refusal.status, response::error(refusal))
    }
}
