//! The spans of one request: its own, and one for each time that the upstream is asked.

use std::net::IpAddr;

use axum::http::request::Parts;
use praisonai_host_telemetry::{ModelRequest, Parent, Span, is_tracing};

use super::dialogue::Dialogue;
use crate::upstream::Upstream;
use crate::wire::{Operation, Route};

/// The span of a client's request, under the one that its headers name.
pub(super) fn of_client(route: &Route, head: &Parts, address: IpAddr) -> Span {
    if !is_tracing() {
        return Span::default();
    }
    let parent = Parent::read(|name| head.headers.get(name)?.to_str().ok());
    // The query is left out, since it may hold a key.
    let path = head.uri.path();
    Span::of_http_request(&parent, path, &route.template(path), address)
}

/// Starts the span of this round's request to the upstream, and names it in `head`.
pub(super) fn start_round(
    dialogue: &mut Dialogue,
    route: &Route,
    upstream: &Upstream,
    head: &mut Parts,
    client_span: &Span,
) {
    let Some(review) = dialogue.review.as_mut().filter(|_| client_span.is_traced()) else { return };
    if route.operation.runs_model() {
        let request = ModelRequest {
            api: route.api.name(),
            model: &review.request().model,
            is_embedding: route.operation == Operation::Embed,
            streams: dialogue.request.wants_stream(),
            params: &review.request().params,
        };
        review.span = Span::of_model_request(review.context(), request);
        let (host, port) = upstream.address();
        review.span.set_server(host, port);
    }
    let span = if review.span.is_traced() { &review.span } else { client_span };
    head.headers.remove("tracestate");
    span.write_trace(|name, value| {
        if let Ok(value) = value.try_into() {
            head.headers.insert(name, value);
        }
    });
}
