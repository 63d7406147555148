//! Puts a provider's failure into words that hooks may see, and a detail that they may not.

use std::error::Error;
use std::iter::successors;
use std::time::{Duration, SystemTime};

use praisonai_plugin_api::{Text, Value};
use rig_core::ProviderError;

use super::transport::TooLong;
use super::{ErrorKind, ModelError};
use crate::clip::clip;

/// The most bytes of a provider's own words that the user is shown.
const MAX_DETAIL: usize = 600;

/// How OpenAI, Anthropic, Gemini, vLLM and llama.cpp say that the context is full.
const CONTEXT_FULL: [&str; 5] = [
    "context_length_exceeded",
    "prompt is too long",
    "exceeds the maximum number of tokens",
    "maximum context length",
    "exceed_context_size",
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
        let retry_after = retry_after(error);
        let (kind, message) = match (status.map(|status| status.as_u16()), error) {
            // The body of this one often quotes part of the key.
            (Some(401), _) => {
                let message = format!("{name} answered 401. Set {prefix}_API_KEY to a valid key.");
                return ModelError::new(ErrorKind::Auth, message);
            }
            (Some(400 | 403), _) if body.contains("API_KEY_INVALID") => {
                (ErrorKind::Auth, format!("{name} refused the key. Check {prefix}_API_KEY."))
            }
            (Some(429), _) => {
                let wait = retry_after.map(|wait| format!(", and asks for a wait of {wait:.0?}"));
                let wait = wait.unwrap_or_default();
                (ErrorKind::RateLimit, format!("{name} answered 429, too many requests{wait}."))
            }
            _ if CONTEXT_FULL.iter().any(|phrase| body.contains(phrase)) => {
                (ErrorKind::ContextFull, format!("The conversation is too long for {name}."))
            }
            (Some(code @ (408 | 500..)), _) => {
                (ErrorKind::Server, format!("{name} answered {code}."))
            }
            (Some(code @ (300..400 | 404)), _) => (
                ErrorKind::Invalid,
                format!("{name} answered {code}. Check the model's name and {prefix}_BASE_URL."),
            ),
            (Some(code), _) => (ErrorKind::Invalid, format!("{name} answered {code}.")),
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
        ModelError { kind, message, detail: self.detail(error), retry_after }
    }

    fn detail(&self, error: &ProviderError) -> String {
        let mut detail = match error.provider_response_body() {
            Some(body) => {
                let json: Value = body.parse().unwrap_or_default();
                json["error"]["message"].as_str().unwrap_or(body).to_owned()
            }
            None => root_cause(error).to_string(),
        };
        if !self.key.is_empty() {
            detail = detail.replace(self.key.as_str(), "[key]");
        }
        clip(detail.trim(), MAX_DETAIL).into_owned()
    }
}

fn root_cause(error: &ProviderError) -> &(dyn Error + 'static) {
    // The library does not give a transport's error as a source.
    let first: &dyn Error = if let ProviderError::Http(http) = error { &**http } else { error };
    successors(Some(first), |&error| error.source()).last().unwrap_or(first)
}

/// `Retry-After` is a number of seconds or a date.
fn retry_after(error: &ProviderError) -> Option<Duration> {
    let header = error.provider_response_headers()?.get("retry-after")?.to_str().ok()?.trim();
    match header.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => {
            let date = httpdate::parse_http_date(header).ok()?;
            Some(date.duration_since(SystemTime::now()).unwrap_or_default())
        }
    }
}
