//! What the gateway needs to know of an API.

use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use praisonai_host::dispatch::Answer;
use praisonai_host::payload::BeforeLlm;
use praisonai_plugin_api::{List, Map, Text, Value};

use super::events::{Decoder, Events};
use crate::refusal::Refusal;
use crate::review::Review;

/// What a request asks of the upstream.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    Reply,
    Compact,
    Embed,
    Count,
    /// To add messages to a conversation that it keeps.
    Store,
}

/// Where a request's body has its messages and its tools.
pub(crate) trait Format: Sync {
    /// The keys of a body that are not among the `params` that plugins see.
    fn own_keys(&self) -> &'static [&'static str];

    /// Returns the body in the one spelling that the other methods read. The error refuses a body
    /// in which a lenient upstream might find text that plugins would not.
    fn check(&self, body: &Map) -> Result<Map, String>;

    fn messages(&self, body: &Map) -> Vec<Value>;

    /// The key of the list that a client resends, if that can be read in segments.
    fn list_key(&self) -> Option<&'static str> {
        None
    }

    /// The messages of a body that holds just a later part of that list. So many calls before it
    /// came without an id.
    fn later_messages(&self, body: &Map, _made_up_ids: usize) -> Vec<Value> {
        self.messages(body)
    }

    /// The reverse of [`messages`](Self::messages). The error says why these can't be sent.
    fn set_messages(&self, body: &mut Map, messages: &[Value]) -> Result<(), String>;

    /// Whether the messages must be written anew, even if no plugin changes them.
    fn must_rewrite(&self, _body: &Map) -> bool {
        false
    }

    /// Each tool as `name`, `description` and `parameters`, with whatever else it has.
    fn tools(&self, _body: &Map) -> List {
        List::new()
    }

    fn set_tools(&self, _body: &mut Map, _tools: &[Value]) {}

    /// Moves the parameters that an editor set under their usual names to where this API has them.
    fn place_params(&self, _body: &mut Map) {}
}

/// A model API. As a [`Format`], it reads a request for a reply.
pub(crate) trait Api: Format {
    /// Its name in `--upstream`, logs and metrics, and as a hook's `platform`.
    fn name(&self) -> &'static str;

    /// The header that takes an API key.
    fn key_header(&self) -> HeaderName {
        AUTHORIZATION
    }

    /// Makes a request report its usage, if it would not.
    fn ask_for_usage(&self, _body: &mut Map) {}

    /// What to try if the upstream refuses `sent`, which the gateway made of the client's `body`.
    fn workaround(&self, _body: &Map, _sent: &Map) -> Option<Workaround> {
        None
    }

    /// Passes an unstreamed response through the hooks, and leaves in it what may be sent.
    fn review(&self, review: &mut Review, response: &mut Map) -> Result<(), Refusal>;

    /// Puts what has passed of an earlier round's response at the start of this one.
    fn prepend(&self, earlier: &Map, response: &mut Map);

    /// The response that a model would have sent with an editor's answer.
    fn response(&self, request: &BeforeLlm, answer: &Answer) -> Map;

    /// Writes a whole response as the stream that `body` asked for.
    fn write_whole(&self, body: &Map, response: &Map, out: &mut Events);

    /// Reads the streams that answer `body`.
    fn decoder(&self, body: &Map) -> Box<dyn Decoder>;

    /// The status and the body of an error of the gateway's own.
    fn error(&self, refusal: &Refusal) -> (StatusCode, Map);
}

/// A change to a request, for an upstream that refuses it over something that the gateway did.
pub(crate) struct Workaround {
    /// Requests with the same id need it too.
    pub id: Text,
    /// An error with one of these words in it calls for it.
    pub signs: &'static [&'static str],
    pub apply: fn(&mut Map, &mut HeaderMap),
}

impl dyn Api {
    /// The SDKs retry 408, 409, 429 and 5xx, and no other status.
    pub fn refuse(&self, refusal: &Refusal) -> Response {
        let (status, body) = self.error(refusal);
        let body = Value::from(body).to_json();
        let mut response = (status, [(CONTENT_TYPE, "application/json")], body).into_response();
        let headers = response.headers_mut();
        if let Some(delay) = refusal.denial.as_ref().and_then(|denial| denial.retry_after) {
            let millis = u64::try_from(delay.as_millis()).unwrap_or(u64::MAX).max(1);
            headers.insert(RETRY_AFTER, millis.div_ceil(1000).into());
            headers.insert("retry-after-ms", millis.into());
        } else if refusal.status == StatusCode::FORBIDDEN {
            headers.insert("x-should-retry", HeaderValue::from_static("false"));
        }
        response
    }
}

impl Operation {
    /// What plugins find in `params.operation`. A request for a reply has none.
    pub fn name(self) -> Option<&'static str> {
        match self {
            Self::Reply => None,
            Self::Compact => Some("compact"),
            Self::Embed => Some("embed"),
            Self::Count => Some("count_tokens"),
            Self::Store => Some("store"),
        }
    }

    /// Whether a model does any work. If none does, hooks fire as replays, and no limit is used up.
    pub fn runs_model(self) -> bool {
        !matches!(self, Self::Count | Self::Store)
    }
}

/// The usage that plugins see, if the upstream reported any.
pub(super) fn usage(input: Option<u64>, output: Option<u64>) -> Map {
    if input.is_none() && output.is_none() {
        return Map::new();
    }
    let (input, output) = (input.unwrap_or(0), output.unwrap_or(0));
    let total = input.saturating_add(output);
    Map::from([("input_tokens", input), ("output_tokens", output), ("total_tokens", total)])
}
