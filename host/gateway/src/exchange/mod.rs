//! One model request, from the client's first byte to the reply's last.

mod history;
mod relay;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use praisonai_host::dispatch::new_id;
use praisonai_host::{PluginManager, Scope};
use praisonai_plugin_api::{Context, Text, Value};

use crate::blocking::Blocking;
use crate::intake::{Intake, Share};
use crate::json::{fields, may_repeat_keys};
use crate::metrics::Metrics;
use crate::parsers::Parsers;
use crate::refusal::Refusal;
use crate::review::{Caller, Guarded, Review};
use crate::upstream::Upstream;
use crate::wire::{Api, Events, Request};
use relay::Relay;

const EVENT_STREAM: &str = "text/event-stream";
/// What proxies log for a client that left before its reply.
const CLIENT_LEFT: u16 = 499;

/// What all requests share. None of it is about any one conversation.
pub(crate) struct Shared {
    pub manager: PluginManager,
    pub upstream: Upstream,
    pub blocking: Blocking,
    pub metrics: Arc<Metrics>,
    /// The scope that each request's own starts from.
    pub scope: Scope,
    pub intake: Intake,
    pub parsers: Parsers,
}

/// Who is on the other end, as the access check found.
#[derive(Clone)]
pub(crate) struct Client {
    pub address: IpAddr,
    pub tenant: String,
}

/// However it ends, even by being dropped, it is counted and logged, and plugins see the end.
pub(crate) struct Exchange {
    shared: Arc<Shared>,
    api: Api,
    id: Text,
    started: Instant,
    review: Option<Review>,
    /// Kept to the end, as `after_llm` has the request too.
    share: Option<Share>,
    status: u16,
    outcome: &'static str,
    /// The plugin and the hook that denied it.
    denied_by: Option<(Text, Text)>,
}

enum Admitted {
    Forward(Bytes),
    Answered(Response),
}

enum Reply {
    Whole(Response),
    Stream(Response<Box<Relay>>),
}

impl Exchange {
    pub async fn serve(
        shared: Arc<Shared>,
        api: Api,
        client: Client,
        head: Parts,
        body: Incoming,
    ) -> Response {
        shared.metrics.note_start();
        let (id, started) = (new_id(), Instant::now());
        let (status, outcome) = (CLIENT_LEFT, "cancelled");
        let mut exchange = Self {
            shared,
            api,
            id,
            started,
            review: None,
            share: None,
            status,
            outcome,
            denied_by: None,
        };
        match exchange.reply(client, head, body).await {
            Ok(Reply::Whole(response)) => {
                exchange.status = response.status().as_u16();
                response
            }
            Ok(Reply::Stream(response)) => Box::pin(relay::respond(exchange, response)).await,
            Err(refusal) => exchange.refuse(&refusal),
        }
    }

    async fn reply(
        &mut self,
        client: Client,
        head: Parts,
        body: Incoming,
    ) -> Result<Reply, Refusal> {
        let shared = self.shared.clone();
        let Shared { upstream, blocking, .. } = &*shared;
        let (body, share) = shared.intake.read(body).await?;
        self.share = Some(share);
        let json = body.slice_ref(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body));
        drop(body);
        let parsed = shared.parsers.parse_large(&json).await;
        let admitted = blocking.run(|| {
            let body = parsed.unwrap_or_else(|| Value::from_slice(&json)).map_err(|fault| {
                Refusal::bad_request(format_args!("The body is not JSON: {fault}."))
            })?;
            self.admit(client, json, body)
        });
        let body = match admitted? {
            Admitted::Forward(body) => body,
            Admitted::Answered(response) => return Ok(Reply::Whole(response)),
        };
        let (response, connection) = upstream.send(self.api, head, body).await?;
        if response.status().is_success() && is_stream(response.headers()) {
            let relay = |body| Box::new(Relay::new(&shared, self.api, body, connection));
            return Ok(Reply::Stream(response.map(relay)));
        }
        let (head, body) = response.into_parts();
        let body = body.all().await.map_err(|fault| upstream.blame(fault))?;
        let body = blocking.run(|| self.review_whole(head.status, body));
        upstream.release(connection);
        Ok(Reply::Whole(Response::from_parts(head, body?.into())))
    }

    fn admit(&mut self, client: Client, json: Bytes, body: Value) -> Result<Admitted, Refusal> {
        let request = Request::read(self.api, &body)?;
        let caller = self.caller(&client, &request);
        let mut seen = request.seen().clone();
        seen.request_id = self.id.clone();
        history::review_messages(&caller, &mut seen)?;
        history::review_tools(&caller, &mut seen);
        let call = caller.snapshot.admit_model(&caller.scope, seen)?;
        let Some(answer) = call.answer() else {
            let rewritten = request.rewritten(call.request()).map(Value::from);
            self.review = Some(Review::new(caller, call));
            return Ok(Admitted::Forward(match rewritten {
                None if !may_repeat_keys(&json, &body) => json,
                rewritten => rewritten.unwrap_or(body).to_json().into(),
            }));
        };
        let mut response = self.api.response(call.request(), answer);
        self.api.review(self.review.insert(Review::new(caller, call)), &mut response)?;
        self.end("answered", Review::sent);
        Ok(Admitted::Answered(if request.wants_stream() {
            let mut events = Events::default();
            self.api.stream(&request, &response, &mut events);
            ([(CONTENT_TYPE, EVENT_STREAM)], events.into_bytes()).into_response()
        } else {
            ([(CONTENT_TYPE, "application/json")], Value::from(response).to_json()).into_response()
        }))
    }

    fn caller(&self, client: &Client, request: &Request) -> Caller {
        let address = Text::from(client.address.to_canonical().to_string());
        let sender = request.user().unwrap_or(&address);
        let context = Context::new().with_agent("gateway").with_run_id(&self.id);
        let context =
            context.with_sender(sender).with_address(&address).with_tenant(&client.tenant);
        let scope = self.shared.scope.clone().with_context(context);
        Caller { snapshot: self.shared.manager.snapshot(), scope, platform: self.api.name() }
    }

    /// Returns the very same bytes, unless a plugin changed something.
    fn review_whole(&mut self, status: StatusCode, bytes: Bytes) -> Result<Bytes, Refusal> {
        let Some(review) = self.review.as_mut().filter(|_| status.is_success()) else {
            self.end("upstream_error", Review::fail);
            return Ok(bytes);
        };
        let is_guarded = review.guarded() > Guarded::Nothing;
        let original = Value::from_slice(&bytes).unwrap_or_default();
        let is_error = !original["error"].is_null()
            && ["choices", "content"].iter().all(|key| original[*key].is_null());
        let mut passed = fields(&original).clone();
        match self.api.review(review, &mut passed) {
            Ok(()) => self.end("ok", Review::sent),
            Err(_) if is_error || !is_guarded => {
                self.end("upstream_error", Review::fail);
                return Ok(bytes);
            }
            Err(refusal) => return Err(refusal),
        }
        let is_edited = passed != *fields(&original);
        let is_intact = !(is_edited || is_guarded && may_repeat_keys(&bytes, &original));
        Ok(if is_intact { bytes } else { Value::from(passed).to_json().into() })
    }

    /// Fires hooks, so it must run through [`Blocking`].
    fn end(&mut self, outcome: &'static str, how: fn(Review)) {
        self.outcome = outcome;
        self.review.take().map(how);
    }

    fn note(&mut self, refusal: &Refusal) {
        self.outcome = refusal.code;
        self.denied_by = refusal.denial.as_ref().map(|it| (it.plugin.clone(), it.hook.clone()));
    }

    fn refuse(mut self, refusal: &Refusal) -> Response {
        self.note(refusal);
        self.status = refusal.status.as_u16();
        self.api.refuse(refusal)
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let (api, time) = (self.api.name(), self.started.elapsed());
        let Self { shared, id, status, outcome, denied_by, review, .. } = self;
        shared.blocking.run(|| {
            match review.take() {
                Some(review) if *outcome != "cancelled" && denied_by.is_none() => review.fail(),
                review => drop(review),
            }
            shared.metrics.note_end(api, *status, outcome, time);
            let (plugin, hook) = denied_by.as_ref().map(|(by, hook)| (&**by, &**hook)).unzip();
            let ms = time.as_micros() as f64 / 1e3;
            tracing::info!(id = id.as_str(), api, status, outcome, ms, plugin, hook, "request");
        });
    }
}

pub(crate) fn is_stream(headers: &HeaderMap) -> bool {
    let kind = headers.get(CONTENT_TYPE).and_then(|kind| kind.as_bytes().get(..EVENT_STREAM.len()));
    kind.is_some_and(|kind| kind.eq_ignore_ascii_case(EVENT_STREAM.as_bytes()))
}
