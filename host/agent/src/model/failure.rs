//! Puts a provider's failure into words that hooks may see, and a detail that they may not.

use std::error::Error;
use std::iter::successors;
use std::time::{Duration, SystemTime};

use praisonai_plugin_api::{Text, Value};
use rig_core::ProviderError;
use rig_core::completion::{CompletionResponse, FinishReason};

use super::transport::TooLong;
use super::{ErrorKind, ModelError};
use crate::clip::clip;

/// The most bytes of a provider's own words that the user is shown.
const MAX_DETAIL: usize = 600;

/// How OpenAI, Anthropic, Gemini, vLLM and llama.cpp say that the context is full.
const CONTEXT_FULL: [&str; 6] = [
    "exceed context limit",
    "context_length_exceeded",
    "prompt is too long",
    "exceeds the maximum number of tokens",
    "maximum context length",
    "exceed_context_size",
];

/// The status that goes with the code of an error within a stream, whose own status was 200.
const STATUS_OF_CODE: [(&str, u16); 13] = [
    ("overloaded_error", 529),
    ("api_error", 500),
    ("timeout_error", 504),
    ("rate_limit_error", 429),
    ("server_error", 500),
    ("internal_error", 500),
    ("server_is_overloaded", 503),
    ("service_unavailable_error", 503),
    ("slow_down", 429),
    ("rate_limit_exceeded", 429),
    ("INTERNAL", 500),
    ("UNAVAILABLE", 503),
    ("RESOURCE_EXHAUSTED", 429),
];

/// Where a request went.
pub(super) struct Source {
    pub(super) name: String,
    pub(super) prefix: String,
    pub(super) origin: String,
    pub(super) key: Text,
}

impl Source {
    pub(super) fn explain(&self, error: &ProviderError) -> ModelError {
        let Self { name, prefix, origin, .. } = self;
        let status = error.provider_response_status().filter(|status| !status.is_success());
        let body = error.provider_response_body().unwrap_or_default();
        let described = described_error(body);
        let retry_after = retry_after(error, &described);
        let is_final = header(error, "x-should-retry") == Some("false");
        let code = status.map(|status| status.as_u16()).or_else(|| implied_status(&described));
        let (kind, message) = match (code, error) {
            // The body of this one often quotes part of the key.
            (Some(401), _) => {
                let message = format!("{name} answered 401. Set {prefix}_API_KEY to a valid key.");
                return ModelError::new(ErrorKind::Auth, message);
            }
            (Some(400 | 403), _) if body.contains("API_KEY_INVALID") => {
                (ErrorKind::Auth, format!("{name} refused the key. Check {prefix}_API_KEY."))
            }
            _ if described["code"] == "insufficient_quota" => {
                (ErrorKind::Invalid, format!("The account for {name} has no credit left."))
            }
            (Some(400), _) if body.contains("/v1/responses") => {
                let model = name.split_once('/').unwrap_or_default().1;
                let advice = format!("Write openai-responses/{model} to use Responses.");
                (ErrorKind::Invalid, format!("{name} refuses this in Chat Completions. {advice}"))
            }
            (Some(429), _) => {
                let wait = retry_after.map(|wait| format!(", and asks for a wait of {wait:.0?}"));
                let wait = wait.unwrap_or_default();
                (ErrorKind::RateLimit, format!("{name} answered 429, too many requests{wait}."))
            }
            _ if CONTEXT_FULL.iter().any(|phrase| body.contains(phrase)) => {
                (ErrorKind::ContextFull, format!("The conversation is too long for {name}."))
            }
            (Some(408 | 409 | 500..), _) if status.is_none() => {
                (ErrorKind::Server, format!("{name} failed as it answered."))
            }
            (Some(code @ (408 | 409 | 500..)), _) => {
                (ErrorKind::Server, format!("{name} answered {code}."))
            }
            (Some(code @ (300..400 | 404)), _) => (
                ErrorKind::Invalid,
                format!("{name} answered {code}. Check the model's name and {prefix}_BASE_URL."),
            ),
            (Some(code), _) => (ErrorKind::Invalid, format!("{name} answered {code}.")),
            (None, ProviderError::UnsupportedOption(refused)) => {
                let message =
                    format!("{name} can't take `{}`: {}.", refused.option, refused.reason);
                return ModelError::new(ErrorKind::Invalid, message);
            }
            (None, ProviderError::ProviderResponse(response)) if response.refusal => (
                ErrorKind::Invalid,
                format!("The provider's filter stopped the request to {name}."),
            ),
            (None, ProviderError::Truncated) => {
                return ModelError::new(
                    ErrorKind::Connection,
                    format!("{name}'s answer broke off."),
                );
            }
            _ if root_cause(error).is::<TooLong>() => {
                let message = format!("{name} {TooLong}. Check {prefix}_BASE_URL.");
                return ModelError::new(ErrorKind::Invalid, message);
            }
            (None, ProviderError::Http(_)) if error.is_retryable() => {
                (ErrorKind::Connection, format!("The connection to {name} at {origin} failed."))
            }
            _ if error.is_retryable() => {
                (ErrorKind::Server, format!("{name} failed as it answered."))
            }
            _ => (ErrorKind::Invalid, format!("{name} gave no answer that can be used.")),
        };
        let kind = if is_final && kind.is_transient() { ErrorKind::Invalid } else { kind };
        let detail = match error.provider_response_body() {
            Some(body) => self.detail(described["message"].as_str().unwrap_or(body)),
            None => self.detail(&root_cause(error).to_string()),
        };
        ModelError { kind, message, detail, retry_after }
    }

    /// The failure of a response that arrived whole, if the provider says that it failed.
    pub(super) fn failure_in(&self, response: &CompletionResponse) -> Option<ModelError> {
        let is_filtered = response.finish_reason() == Some(FinishReason::ContentFilter);
        // Gemini's own word says which of its filters it was.
        let filter = response.raw["candidates"][0]["finishReason"].as_str();
        let filter = filter.filter(|_| is_filtered && response.text().trim().is_empty());
        let cause = response.error.as_deref().or(response.aborted.as_deref()).or(filter)?;
        if response.raw["error"].is_object() {
            return Some(
                self.explain(&ProviderError::from_provider_body(response.raw.to_string())),
            );
        }
        let what =
            if is_filtered { "was stopped by the provider's filter" } else { "did not finish" };
        let message = format!("{} gave no answer: it {what}.", self.name);
        Some(ModelError {
            detail: self.detail(cause),
            ..ModelError::new(ErrorKind::Invalid, message)
        })
    }

    fn detail(&self, words: &str) -> String {
        let words = match self.key.as_str() {
            "" => words.to_owned(),
            key => words.replace(key, "[key]"),
        };
        clip(words.trim(), MAX_DETAIL).into_owned()
    }
}

/// The object that describes an error, wherever the API puts it.
fn described_error(body: &str) -> Value {
    let json: Value = body.parse().unwrap_or_default();
    let places = [&json["error"], &json["response"]["error"], &json[0]["error"]];
    places.into_iter().find(|place| place.as_object().is_some()).unwrap_or(&json).clone()
}

fn implied_status(described: &Value) -> Option<u16> {
    let number = described["code"].as_u64().and_then(|code| code.try_into().ok());
    number.filter(|code| (400..600).contains(code)).or_else(|| {
        let has = |code: &str| ["code", "type", "status"].iter().any(|key| described[*key] == code);
        STATUS_OF_CODE.iter().find(|(code, _)| has(code)).map(|(_, status)| *status)
    })
}

fn root_cause(error: &ProviderError) -> &(dyn Error + 'static) {
    // The library does not give a transport's error as a source.
    let first: &dyn Error = if let ProviderError::Http(http) = error { &**http } else { error };
    successors(Some(first), |&error| error.source()).last().unwrap_or(first)
}

fn header<'a>(error: &'a ProviderError, name: &str) -> Option<&'a str> {
    Some(error.provider_response_headers()?.get(name)?.to_str().ok()?.trim())
}

/// The wait that a provider asks for: in a header, in Gemini's `retryDelay`, or in the words of
/// OpenAI's error within a stream.
fn retry_after(error: &ProviderError, described: &Value) -> Option<Duration> {
    let in_milliseconds = || duration(header(error, "retry-after-ms")?, 1e-3);
    let in_seconds = || duration(header(error, "retry-after")?, 1.0);
    let until_date = || {
        let date = httpdate::parse_http_date(header(error, "retry-after")?).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    };
    let in_details = || {
        let mut details = described["details"].as_array()?.iter();
        details.find_map(|detail| with_unit(detail["retryDelay"].as_str()?))
    };
    let in_words = || {
        let (_, rest) = described["message"].as_str()?.split_once("try again in ")?;
        with_unit(rest.split_whitespace().next()?.trim_end_matches('.'))
    };
    in_milliseconds().or_else(in_seconds).or_else(until_date).or_else(in_details).or_else(in_words)
}

/// Reads `1.5s` or `20ms`.
fn with_unit(text: &str) -> Option<Duration> {
    match text.strip_suffix("ms") {
        Some(number) => duration(number, 1e-3),
        None => duration(text.strip_suffix('s')?, 1.0),
    }
}

fn duration(number: &str, seconds_each: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number.parse::<f64>().ok()? * seconds_each).ok()
}
