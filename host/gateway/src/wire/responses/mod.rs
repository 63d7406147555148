//! OpenAI's Responses, where messages, calls, results and reasoning are items of one list.

mod events;
mod item;
mod request;
mod response;
mod stream;
mod tools;

use axum::http::StatusCode;
use praisonai_host::dispatch::Answer;
use praisonai_host::payload::BeforeLlm;
use praisonai_plugin_api::{List, Map, Value};

use super::api::{Api, Format};
use super::events::{Decoder, Events};
use super::{check, openai};
use crate::json::{items, object};
use crate::refusal::Refusal;
use crate::review::Review;
pub(super) use response::review_compaction;

/// Whether an answer streams is no parameter, so that to a cache it is the same request either way.
const OWN_KEYS: [&str; 6] = ["model", "input", "instructions", "tools", "stream", "stream_options"];

pub(super) struct Responses;

/// A request that puts items into a conversation which the upstream keeps.
pub(super) struct Conversation;

impl Format for Responses {
    fn own_keys(&self) -> &'static [&'static str] {
        &OWN_KEYS
    }

    fn check(&self, body: &Map) -> Result<Map, String> {
        check::common(body, &OWN_KEYS)?;
        if body["background"].as_bool() == Some(true) && body["stream"].as_bool() != Some(true) {
            return Err("The gateway hands out no stored response, as it may hold text that a \
                        guard withheld. So `background` needs `stream`."
                .into());
        }
        request::check(body).map(|()| body.clone())
    }

    fn messages(&self, body: &Map) -> Vec<Value> {
        request::messages(body)
    }

    fn list_key(&self) -> Option<&'static str> {
        Some("input")
    }

    fn set_messages(&self, body: &mut Map, messages: &[Value]) -> Result<(), String> {
        request::set_messages(body, messages);
        Ok(())
    }

    fn tools(&self, body: &Map) -> List {
        tools::read(body)
    }

    fn set_tools(&self, body: &mut Map, tools: &[Value]) {
        tools::write(body, tools);
    }

    fn place_params(&self, body: &mut Map) {
        if let Some(limit) = body.remove("max_tokens") {
            body.insert("max_output_tokens", limit);
        }
    }
}

impl Api for Responses {
    fn name(&self) -> &'static str {
        "responses"
    }

    fn review(&self, review: &mut Review, response: &mut Map) -> Result<(), Refusal> {
        response::review(review, response)
    }

    fn prepend(&self, earlier: &Map, response: &mut Map) {
        let output = [items(&earlier["output"]), items(&response["output"])].concat();
        response.insert("output", output);
    }

    fn response(&self, request: &BeforeLlm, answer: &Answer) -> Map {
        response::of_answer(request, answer)
    }

    fn write_whole(&self, _: &Map, response: &Map, out: &mut Events) {
        events::write_whole(response, out);
    }

    fn decoder(&self, _: &Map) -> Box<dyn Decoder> {
        Box::<stream::Items>::default()
    }

    /// Codex tries a request six times if it gets a 403, and once if it gets a 400.
    fn error(&self, refusal: &Refusal) -> (StatusCode, Map) {
        let status = if refusal.is_plugins() { StatusCode::BAD_REQUEST } else { refusal.status };
        (status, object! { "error": openai::error(refusal) })
    }
}

impl Format for Conversation {
    fn own_keys(&self) -> &'static [&'static str] {
        &["items"]
    }

    fn check(&self, body: &Map) -> Result<Map, String> {
        check::spelling(body, self.own_keys())?;
        request::check(&as_input(body)).map(|()| body.clone())
    }

    fn messages(&self, body: &Map) -> Vec<Value> {
        request::messages(&as_input(body))
    }

    /// A conversation has no instructions, so those that an editor adds are left out.
    fn set_messages(&self, body: &mut Map, messages: &[Value]) -> Result<(), String> {
        let mut request = as_input(body);
        request::set_messages(&mut request, messages);
        body.insert("items", &request["input"]);
        Ok(())
    }
}

fn as_input(conversation: &Map) -> Map {
    object! { "input": conversation.get("items").cloned().unwrap_or(List::new().into()) }
}
