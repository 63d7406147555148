//! What OpenAI's two APIs have in common.

use std::time::SystemTime;

use praisonai_plugin_api::{Map, Value};

use crate::json::object;
use crate::refusal::Refusal;

pub(super) fn error(refusal: &Refusal) -> Map {
    let kind = match refusal.status.as_u16() {
        401 => "authentication_error",
        403 => "permission_error",
        404 => "not_found_error",
        429 => "rate_limit_error",
        500.. => "server_error",
        _ => "invalid_request_error",
    };
    object! { "type": kind, "message": &refusal.message, "param": Value::Null, "code": refusal.code }
}

/// The time, as a response's `created` has it.
pub(super) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
