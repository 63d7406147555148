//! The two APIs on the wire, and their translation to and from the one shape that plugins see.

mod anthropic;
mod error;
mod events;
mod openai;
pub(crate) mod parts;
mod request;

use axum::http::HeaderMap;
use praisonai_host::dispatch::Answer;
use praisonai_host::payload::BeforeLlm;
use praisonai_plugin_api::{Map, Value};

use crate::refusal::Refusal;
use crate::review::Review;
pub(crate) use events::{Decoder, Events, Progress};
pub(crate) use request::Request;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Api {
    OpenAi,
    Anthropic,
}

impl Api {
    /// The API of a request to any path.
    pub fn of(path: &str, headers: &HeaderMap) -> Self {
        let is_anthropic =
            path.starts_with("/v1/messages") || headers.contains_key("anthropic-version");
        if is_anthropic { Self::Anthropic } else { Self::OpenAi }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
        }
    }

    /// Passes an unstreamed response through the hooks, and leaves in it what may be sent.
    pub fn review(self, review: &mut Review, response: &mut Map) -> Result<(), Refusal> {
        match self {
            Self::OpenAi => openai::response::review(review, response),
            Self::Anthropic => anthropic::response::review(review, response),
        }
    }

    /// The response that a model would have sent with an editor's answer.
    pub fn response(self, request: &BeforeLlm, answer: &Answer) -> Map {
        match self {
            Self::OpenAi => openai::response::of_answer(request, answer),
            Self::Anthropic => anthropic::response::of_answer(request, answer),
        }
    }

    /// Writes a response that has passed as the stream that `request` asked for.
    pub fn stream(self, request: &Request, response: &Map, out: &mut Events) {
        match self {
            Self::OpenAi => openai::stream::write_whole(request.body(), response, out),
            Self::Anthropic => anthropic::events::write_whole(response, out),
        }
    }

    pub fn decoder(self) -> Box<dyn Decoder> {
        match self {
            Self::OpenAi => Box::<openai::stream::Chunks>::default(),
            Self::Anthropic => Box::<anthropic::stream::Blocks>::default(),
        }
    }
}

/// The usage that plugins see, if the upstream reported any.
fn usage(input: Option<u64>, output: Option<u64>) -> Map {
    if input.is_none() && output.is_none() {
        return Map::new();
    }
    let (input, output) = (input.unwrap_or(0), output.unwrap_or(0));
    let total = input.saturating_add(output);
    Map::from([("input_tokens", input), ("output_tokens", output), ("total_tokens", total)])
}

/// A call's id. One that an editor made up may have none, and clients need it.
fn call_id(call: &Value) -> Value {
    let made_up = || format!("call_{}", praisonai_host::dispatch::new_id()).into();
    call.get("id").cloned().unwrap_or_else(made_up)
}
