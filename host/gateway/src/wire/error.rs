//! Errors in each API's own shape.

use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use praisonai_plugin_api::{Map, Value};

use super::{Api, Events};
use crate::json::object;
use crate::refusal::Refusal;

impl Api {
    /// Both SDKs retry 408, 409, 429 and 5xx, and no other status.
    pub fn refuse(self, refusal: &Refusal) -> Response {
        let body = Value::from(self.error(refusal)).to_json();
        let mut response =
            (refusal.status, [(CONTENT_TYPE, "application/json")], body).into_response();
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

    /// Ends a stream that has begun. Both SDKs raise this event as an error.
    pub fn interrupt(self, refusal: &Refusal, out: &mut Events) {
        match self {
            Self::OpenAi => out.data(&self.error(refusal)),
            Self::Anthropic => out.typed(&self.error(refusal)),
        }
    }

    fn error(self, refusal: &Refusal) -> Map {
        let kind = match (refusal.status.as_u16(), self) {
            (401, _) => "authentication_error",
            (403, _) => "permission_error",
            (404, _) => "not_found_error",
            (413, Self::Anthropic) => "request_too_large",
            (429, _) => "rate_limit_error",
            (500.., Self::Anthropic) => "api_error",
            (500.., Self::OpenAi) => "server_error",
            _ => "invalid_request_error",
        };
        let error = object! { "type": kind, "message": &refusal.message };
        match self {
            Self::OpenAi => {
                object! { "error": error.with("param", Value::Null).with("code", refusal.code) }
            }
            Self::Anthropic => object! { "type": "error", "error": error },
        }
    }
}
