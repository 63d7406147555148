//! The span of one request.

use axum::http::request::Parts;
use praisonai_host_telemetry::{Parent, Span};
use rmcp::RoleServer;
use rmcp::service::RequestContext;

/// The message's own `_meta` names the parent. One HTTP request can carry several messages, so its
/// headers count only if that names none.
pub(super) fn start(
    request: &RequestContext<RoleServer>,
    method: &'static str,
    target: &str,
) -> Span {
    let http = request.extensions.get::<Parts>();
    let parent = Parent::read(|name| request.meta.get(name)?.as_str())
        .or(|| Parent::read(|name| http?.headers.get(name)?.to_str().ok()));
    let mut span = Span::of_mcp_request(&parent, method, target);
    if span.is_traced() {
        let version = request.protocol_version().map(|it| it.to_string()).unwrap_or_default();
        span.set_mcp_transport(&request.id.to_string(), &version, http.is_some());
    }
    span
}
