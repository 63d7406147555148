//! Why the gateway itself answers with an error.

use std::fmt::Display;

use axum::http::StatusCode;
use praisonai_host::Denial;
use praisonai_host::dispatch::DenialKind;
use praisonai_plugin_api::JsonError;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Refusal {
    pub status: StatusCode,
    /// The cause in a word, for programs and for the log.
    pub code: &'static str,
    /// For the client alone, since it may quote the conversation.
    pub message: String,
    pub denial: Option<Box<Denial>>,
}

impl Refusal {
    pub fn new(status: StatusCode, code: &'static str, message: impl Display) -> Self {
        Self { status, code, message: message.to_string(), denial: None }
    }

    pub fn bad_request(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    /// The upstream's answer can't be judged, so it can't be passed on.
    pub fn bad_answer(fault: impl Display) -> Self {
        let message = format!("The upstream's answer {fault}.");
        Self::new(StatusCode::BAD_GATEWAY, "upstream_invalid", message)
    }

    pub fn unreadable_answer(fault: &JsonError) -> Self {
        Self::bad_answer(format_args!("can't be read as JSON: {fault}"))
    }

    /// Whether a plugin denied or failed, so that trying again is of no use.
    pub fn is_plugins(&self) -> bool {
        matches!(self.code, "plugin_denied" | "plugin_failed")
    }

    /// Refuses an answer that has `limit` of something already.
    pub fn check_room(count: usize, limit: usize, things: &str) -> Result<(), Self> {
        if count < limit {
            return Ok(());
        }
        Err(Self::bad_answer(format_args!("has more than {limit} {things}")))
    }
}

impl From<Denial> for Refusal {
    fn from(denial: Denial) -> Self {
        let (status, code) = match denial.kind {
            DenialKind::NotRunning => (StatusCode::SERVICE_UNAVAILABLE, "plugins_not_running"),
            _ if denial.retry_after.is_some() => (StatusCode::TOO_MANY_REQUESTS, "rate_limited"),
            DenialKind::Failed => (StatusCode::FORBIDDEN, "plugin_failed"),
            _ => (StatusCode::FORBIDDEN, "plugin_denied"),
        };
        Self { status, code, message: denial.to_string(), denial: Some(denial.into()) }
    }
}
