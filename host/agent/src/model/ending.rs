//! What it means for the user when a model stops for an unusual reason.

use super::{ErrorKind, ModelError};
use crate::clip::clip;

/// Reasons for a reply that went wrong by chance, so that another attempt may succeed. They are
/// Gemini's, Anthropic's, DeepSeek's and those of other servers that speak Chat Completions.
const MISHAPS: [&str; 8] = [
    "MALFORMED_FUNCTION_CALL",
    "MALFORMED_RESPONSE",
    "UNEXPECTED_TOOL_CALL",
    "schema_enforcement_failed",
    "insufficient_system_resource",
    "error",
    "network_error",
    "abort",
];
/// The most bytes of a reason that are shown.
const MAX_REASON: usize = 80;

/// What a reply holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Nothing,
    Text,
    Calls,
}

/// Why a reply that ended for `reason` can't be used, if it can't.
pub(super) fn failure(model: &str, reason: &str, content: Content) -> Option<ModelError> {
    if MISHAPS.contains(&reason) {
        let message = format!("{model}'s reply ended in {reason}.");
        return Some(ModelError::new(ErrorKind::Server, message));
    }
    let cause = cause(reason)?;
    let is_filtered_call = content == Content::Calls && reason == "content_filter";
    (content == Content::Nothing || is_filtered_call).then(|| {
        let advice = match reason {
            "length" => " Raise max_tokens, or lower the reasoning effort.",
            _ => "",
        };
        let message = format!("{model} gave no answer: it was stopped by {cause}.{advice}");
        ModelError::new(ErrorKind::Invalid, message)
    })
}

/// What stopped a reply early, or nothing if the model came to its own end.
pub(crate) fn cause(reason: &str) -> Option<String> {
    Some(match reason {
        "" | "stop" | "tool_calls" => return None,
        "length" => "the token limit".into(),
        "content_filter" => "the provider's filter".into(),
        other => format!("the provider, for the reason {}", clip(other, MAX_REASON)),
    })
}
