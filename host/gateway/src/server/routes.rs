//! What is served. Any other path might carry a conversation past the guards, and is refused.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{Path, Request, State};
use axum::http::header::{CONTENT_TYPE, UPGRADE};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use futures::StreamExt;
use hyper::body::Incoming;
use praisonai_plugin_api::{Context, Map};
use prometheus_client::encoding::prometheus_text;
use tokio::sync::watch;
use tower_service::Service;

use super::access::Access;
use crate::exchange::{self, Shared};
use crate::refusal::Refusal;
use crate::upstream::is_stream;
use crate::wire::{Route, api_of};

pub(super) struct Routes {
    shared: Arc<Shared>,
    access: Access,
    /// All but the model requests.
    others: Router,
    stop: watch::Receiver<()>,
}

impl Routes {
    pub fn new(
        shared: Arc<Shared>,
        access: Access,
        extra: Router,
        stop: watch::Receiver<()>,
    ) -> Self {
        let own = Router::new()
            .route("/v1/models", get(models))
            .route("/v1/models/{*name}", get(model))
            .route("/v1beta/models", get(models))
            .route("/v1beta/models/{*name}", get(model))
            .route("/metrics", get(metrics))
            .method_not_allowed_fallback(unknown)
            .with_state(shared.clone());
        Self { shared, access, others: own.merge(extra).fallback(unknown), stop }
    }

    pub async fn serve(&self, request: Request<Incoming>, address: IpAddr) -> Response {
        let (mut head, body) = request.into_parts();
        // A load balancer's probe has no token, and names the replica by its address.
        if head.uri.path() == "/healthz" {
            let apis = [("x-praisonai-apis", self.shared.upstreams.apis().join(", "))];
            return (apis, "ok\n").into_response();
        }
        let client = match self.access.admit(&mut head, address) {
            Ok(client) => client,
            Err(refusal) => {
                let log = || tracing::info!(%address, outcome = refusal.code, "refused");
                self.shared.blocking.run(log);
                return api_of(head.uri.path(), &head.headers).refuse(&refusal);
            }
        };
        match Route::of(head.uri.path()) {
            Some(route) if head.method == Method::POST => {
                exchange::serve(self.shared.clone(), route, client, head, body).await
            }
            // After this status, and no other, Codex goes straight on to HTTP.
            Some(route) if head.headers.contains_key(UPGRADE) => {
                let message = "The gateway takes no WebSocket. Send the request over HTTP.";
                let status = StatusCode::UPGRADE_REQUIRED;
                route.api.refuse(&Refusal::new(status, "websocket_not_served", message))
            }
            _ => {
                // `/mcp` adds this to the context that plugins see.
                let mut caller = client.identify(Context::new(), None);
                if client.person.is_some() {
                    caller = caller.with_tenant(client.tenant.as_str());
                }
                head.extensions.insert(caller);
                self.serve_other(head, body).await
            }
        }
    }

    async fn serve_other(&self, mut head: Parts, body: Incoming) -> Response {
        let is_listening = head.method == Method::GET
            || head.headers.get("mcp-method").is_some_and(|it| it == "subscriptions/listen");
        let (body, share) = match self.shared.intake.read(body).await {
            Ok(read) => read,
            Err(refusal) => return api_of(head.uri.path(), &head.headers).refuse(&refusal),
        };
        head.extensions.insert(Arc::new(share));
        let request = Request::from_parts(head, Body::from(body));
        let Ok(response) = self.others.clone().call(request).await;
        if !(is_listening && is_stream(response.headers())) {
            return response;
        }
        // A stream of notices never ends by itself, and a stop should not wait for it.
        let mut stop = self.stop.clone();
        let stopped = async move { stop.changed().await };
        response.map(|body| Body::from_stream(body.into_data_stream().take_until(stopped)))
    }
}

async fn unknown(request: Request) -> Response {
    let (method, path) = (request.method(), request.uri().path());
    let message = format!(
        "The gateway does not serve {method} {path}, since plugins could not guard it. \
         It serves model requests, token counts, embeddings and the list of models."
    );
    let refusal = Refusal::new(StatusCode::NOT_FOUND, "unknown_route", message);
    api_of(path, request.headers()).refuse(&refusal)
}

async fn models(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let (head, _) = request.into_parts();
    let api = api_of(head.uri.path(), &head.headers);
    let forwarded = async {
        let upstream = shared.upstreams.of(api)?;
        let (response, lease) = upstream.send(api, head, Bytes::new()).await?;
        let (head, body) = response.into_parts();
        let body = body.all().await.map_err(|fault| upstream.blame(fault))?;
        lease.release();
        Ok(Response::from_parts(head, body.into()))
    };
    forwarded.await.unwrap_or_else(|refusal| api.refuse(&refusal))
}

async fn model(shared: State<Arc<Shared>>, Path(name): Path<String>, request: Request) -> Response {
    // With `..`, however it is encoded, a name could lead to any of the upstream's routes.
    let is_name = !name.contains("..") && !name.contains(['%', '\\']);
    if is_name { models(shared, request).await } else { unknown(request).await }
}

async fn metrics(State(shared): State<Arc<Shared>>) -> Response {
    let page = shared.blocking.run(|| {
        let theirs = shared.manager.snapshot().query("metrics", "prometheus", Map::new());
        shared.metrics.page() + theirs.unwrap_or_default().as_str().unwrap_or_default()
    });
    ([(CONTENT_TYPE, prometheus_text::CONTENT_TYPE)], page).into_response()
}
