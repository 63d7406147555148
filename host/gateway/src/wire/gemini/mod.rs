//! Google's Gemini, where the path names the model, and a part has no type but its one field.

mod part;
mod request;
mod response;
mod spelling;
mod stream;

use axum::http::{HeaderName, StatusCode};
use praisonai_host::dispatch::Answer;
use praisonai_host::payload::BeforeLlm;
use praisonai_plugin_api::{List, Map, Value};

use super::api::{Api, Format};
use super::events::{Decoder, Events};
use crate::json::fields;
use crate::refusal::Refusal;
use crate::review::Review;

/// In a request to count tokens, the whole request for a reply that it may hold.
const WRAPPER: &str = "generateContentRequest";
const OWN_KEYS: [&str; 5] = ["model", "contents", "systemInstruction", "tools", WRAPPER];

pub(super) struct Gemini;

pub(super) struct CountTokens;

impl Format for Gemini {
    fn own_keys(&self) -> &'static [&'static str] {
        &OWN_KEYS
    }

    fn check(&self, body: &Map) -> Result<Map, String> {
        spelling::body(body, &OWN_KEYS)
    }

    fn messages(&self, body: &Map) -> Vec<Value> {
        request::messages(body, 0)
    }

    fn list_key(&self) -> Option<&'static str> {
        Some("contents")
    }

    fn later_messages(&self, body: &Map, made_up_ids: usize) -> Vec<Value> {
        request::messages(body, made_up_ids)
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

    fn place_params(&self, body: &mut Map) {
        request::place_params(body);
    }
}

impl Api for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn key_header(&self) -> HeaderName {
        HeaderName::from_static("x-goog-api-key")
    }

    fn review(&self, review: &mut Review, response: &mut Map) -> Result<(), Refusal> {
        response::review(review, response)
    }

    fn prepend(&self, earlier: &Map, response: &mut Map) {
        response::prepend(earlier, response);
    }

    fn response(&self, request: &BeforeLlm, answer: &Answer) -> Map {
        response::of_answer(request, answer)
    }

    fn write_whole(&self, _: &Map, response: &Map, out: &mut Events) {
        out.data(response);
    }

    fn decoder(&self, _: &Map) -> Box<dyn Decoder> {
        Box::<stream::Chunks>::default()
    }

    /// To Google's clients, a 403 means that the key or the account is at fault.
    fn error(&self, refusal: &Refusal) -> (StatusCode, Map) {
        let status = if refusal.is_plugins() { StatusCode::BAD_REQUEST } else { refusal.status };
        (status, response::error(status, refusal))
    }
}

impl Format for CountTokens {
    fn own_keys(&self) -> &'static [&'static str] {
        &OWN_KEYS
    }

    fn check(&self, body: &Map) -> Result<Map, String> {
        let body = spelling::camel_case(body, &OWN_KEYS)?;
        match body.get(WRAPPER) {
            None => Gemini.check(&body),
            Some(_) if body.len() > 1 + usize::from(body.get("model").is_some()) => {
                Err(format!("Nothing may lie beside `{WRAPPER}`."))
            }
            Some(inner) => Ok(body.clone().with(WRAPPER, Gemini.check(fields(inner))?)),
        }
    }

    fn messages(&self, body: &Map) -> Vec<Value> {
        request::messages(body[WRAPPER].as_object().unwrap_or(body), 0)
    }

    fn set_messages(&self, body: &mut Map, messages: &[Value]) -> Result<(), String> {
        if let Some(Value::Object(inner)) = body.get_mut(WRAPPER) {
            return Gemini.set_messages(inner, messages);
        }
        // Without the wrapper, Google's own server takes no system instruction.
        let had_one = body.get("systemInstruction").is_some();
        request::set_messages(body, messages);
        if !had_one {
            body.remove("systemInstruction");
        }
        Ok(())
    }

    fn tools(&self, body: &Map) -> List {
        request::tools(body[WRAPPER].as_object().unwrap_or(body))
    }

    fn set_tools(&self, body: &mut Map, tools: &[Value]) {
        match body.get_mut(WRAPPER) {
            Some(Value::Object(inner)) => request::set_tools(inner, tools),
            _ => request::set_tools(body, tools),
        }
    }
}
