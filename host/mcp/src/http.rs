//! The server over streamable HTTP.

use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Request};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::routing::any;
use praisonai_host::PluginManager;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::server::Server;
use super::{MAX_MESSAGE, arguments};

/// The route `/mcp`. It checks no token, `Host` or `Origin`, so it belongs behind a layer that does.
pub fn router(manager: PluginManager) -> Router {
    let server = Server::new(manager);
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_max_request_body_bytes(MAX_MESSAGE);
    let sessions = Arc::new(LocalSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(server.session()), sessions, config);
    let handler = |mut parts: Parts, body: Bytes| async move {
        let (arguments, body) = arguments::take(body);
        parts.extensions.insert(arguments);
        let closes_session = parts.method == Method::DELETE;
        let request = Request::from_parts(parts, body.into());
        let mut response = service.handle::<axum::body::Body>(request).await;
        // The library answers 202, which the official Python client reports as a failure.
        if closes_session && response.status() == StatusCode::ACCEPTED {
            *response.status_mut() = StatusCode::OK;
        }
        response
    };
    Router::new().route("/mcp", any(handler).layer(DefaultBodyLimit::max(MAX_MESSAGE)))
}
