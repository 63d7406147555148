//! One client's request, from its body to the upstream's answers.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Bytes;
use axum::http::request::Parts;
use axum::http::{Response, StatusCode};
use hyper::body::Incoming;
use praisonai_host::Denial;
use praisonai_host::dispatch::new_id;
use praisonai_host_telemetry::Span;
use praisonai_plugin_api::events::Ending;
use praisonai_plugin_api::{Map, Text, Value};

use super::dialogue::{self, Dialogue, Step};
use super::shared::{Client, Shared};
use super::spans;
use crate::body::Limited;
use crate::caller::Caller;
use crate::document::Document;
use crate::intake::{Encoding, Share};
use crate::json::{fields, may_repeat_keys};
use crate::numbers::Cut;
use crate::parsers::LARGE_BYTES;
use crate::refusal::Refusal;
use crate::review::{Guarded, Review};
use crate::upstream::{Lease, is_stream};
use crate::wire::{Operation, Request, Route, Workaround};

/// What proxies log for a client that left before its reply.
const CLIENT_LEFT: u16 = 499;

/// However it ends, even by being dropped, it is counted and logged, and plugins see the end.
pub(super) struct Exchange {
    pub shared: Arc<Shared>,
    pub route: Route,
    head: Parts,
    id: Text,
    started: Instant,
    open: Option<Open>,
    pub status: u16,
    pub outcome: &'static str,
    denial: Option<Box<Denial>>,
    span: Span,
}

/// A request whose body has been read.
struct Open {
    dialogue: Dialogue,
    document: Document,
    /// Kept to the end, as `after_llm` has the request too.
    share: Share,
}

/// What a round begins with, once `before_llm` has passed.
pub(super) enum Next {
    Ask(Asking),
    Answered(Map),
}

pub(super) struct Asking {
    json: Bytes,
    /// The change to make if the upstream refuses, and the body to make it in.
    fallback: Option<(Workaround, Map)>,
}

/// An answer, as it comes.
pub(super) enum Source {
    Whole(Response<Bytes>),
    Stream(Response<Limited<Incoming>>, Lease),
    /// An editor's.
    Answered(Map),
}

impl Exchange {
    pub fn new(shared: Arc<Shared>, route: Route, head: Parts, client: &Client) -> Self {
        shared.metrics.note_start();
        let span = spans::of_client(&route, &head, client.address);
        let (id, started, status, outcome) = (new_id(), Instant::now(), CLIENT_LEFT, "cancelled");
        Self { shared, route, head, id, started, open: None, status, outcome, denial: None, span }
    }

    /// Reads the request, and begins its first round.
    pub async fn begin(&mut self, client: Client, body: Incoming) -> Result<Next, Refusal> {
        let (shared, encoding) = (self.shared.clone(), Encoding::of(&self.head.headers)?);
        let (body, mut share) = shared.intake.read(body).await?;
        shared.upstreams.of(self.route.api)?;
        let is_heavy = encoding.is_some() || body.len() >= LARGE_BYTES;
        let (reader, tenant, listed) = (shared.clone(), client.tenant.clone(), self.route.listed());
        let read = move || {
            let expand = |encoding| reader.intake.expand(encoding, &body, &mut share);
            let json = encoding.map(expand).transpose()?.unwrap_or(body);
            let pieces = (listed, &tenant, &reader.memory.pieces);
            let (document, cut) = reader.intake.parse(json, &mut share, pieces)?;
            Ok::<_, Refusal>((document, cut, share))
        };
        if is_heavy {
            let read = shared.parsers.run(read).await;
            let read = read.ok_or_else(|| Refusal::bad_request("The body can't be read."))??;
            shared.blocking.run(|| self.admit(&client, read))
        } else {
            shared.blocking.run(|| self.admit(&client, read()?))
        }
    }

    fn admit(
        &mut self,
        client: &Client,
        (document, cut, share): (Document, Option<Cut>, Share),
    ) -> Result<Next, Refusal> {
        let Self { shared, route, head, id, span, .. } = self;
        let is_sse =
            head.uri.query().is_some_and(|query| query.split('&').any(|it| it == "alt=sse"));
        if route.streams && !is_sse {
            return Err(Refusal::bad_request("The gateway streams only with `?alt=sse`."));
        }
        let request = Request::read(route, &document, cut)?;
        let context = span.added_to(dialogue::context(id, client, &head.headers, &request));
        let is_errand = !context.session_id().is_empty() && request.seen().tools.is_empty();
        let (snapshot, scope) =
            (shared.manager.snapshot(), shared.scope.clone().with_context(context));
        let caller = Caller { snapshot, scope, platform: route.api.name(), is_errand };
        let dialogue = Dialogue::new(route.clone(), caller, request, &shared.memory);
        let open = self.open.insert(Open { dialogue, document, share });
        let step = open.dialogue.begin(&shared.memory)?;
        Ok(self.prepare(step))
    }

    /// Begins another round.
    pub fn next_round(&mut self) -> Result<Next, Refusal> {
        let step = self.dialogue().next_round()?;
        Ok(self.prepare(step))
    }

    fn prepare(&mut self, step: Step) -> Next {
        let mut body = match step {
            Step::Ask(body) => body,
            Step::Answered(response) => return Next::Answered(response),
        };
        let Open { dialogue, document, .. } = self.open.as_mut().expect("the body has been read");
        let mut workaround = self.route.api.workaround(dialogue.request.body(), &body);
        if let Some(known) = workaround.take_if(|it| dialogue.notes.needs_workaround(&it.id)) {
            (known.apply)(&mut body, &mut self.head.headers);
        }
        let is_edited = body != *dialogue.request.body();
        let json = dialogue.request.completed(document.write(&body, is_edited));
        Next::Ask(Asking { json, fallback: workaround.map(|workaround| (workaround, body)) })
    }

    /// Gets a round's answer, and returns as soon as that begins.
    pub async fn ask(&mut self, next: Next) -> Result<Source, Refusal> {
        let Asking { json, fallback } = match next {
            Next::Ask(asking) => asking,
            Next::Answered(response) => return Ok(Source::Answered(response)),
        };
        let source = self.send(json).await?;
        let (Source::Whole(refused), Some((workaround, mut body))) = (&source, fallback) else {
            return Ok(source);
        };
        let is_sign = |sign: &&str| memchr::memmem::find(refused.body(), sign.as_bytes()).is_some();
        if ![400, 422].contains(&refused.status().as_u16()) || !workaround.signs.iter().any(is_sign)
        {
            return Ok(source);
        }
        (workaround.apply)(&mut body, &mut self.head.headers);
        let json = self.dialogue().request.completed(Value::from(body).to_json().into());
        match Box::pin(self.send(json)).await? {
            // The first error is the one that is about the client's own request.
            Source::Whole(again) if again.status() == refused.status() => Ok(source),
            source => {
                self.dialogue().notes.keep_workaround(&workaround.id);
                Ok(source)
            }
        }
    }

    async fn send(&mut self, json: Bytes) -> Result<Source, Refusal> {
        let (upstream, api) = (self.shared.upstreams.of(self.route.api)?, self.route.api);
        let (mut head, open) = (self.head.clone(), self.open.as_mut());
        let Open { dialogue, share, .. } = open.expect("the body has been read");
        spans::start_round(dialogue, &self.route, upstream, &mut head, &self.span);
        let (response, lease) = upstream.send(api, head, json).await?;
        share.note_sent();
        let may_stream = self.route.operation == Operation::Reply && response.status().is_success();
        if may_stream && is_stream(response.headers()) {
            return Ok(Source::Stream(response, lease));
        }
        let (head, body) = response.into_parts();
        let body = body.all().await.map_err(|fault| upstream.blame(fault))?;
        lease.release();
        if !head.status.is_success() {
            self.review().span.fail(head.status.as_str());
        }
        Ok(Source::Whole(Response::from_parts(head, body)))
    }

    /// Passes an unstreamed response through the hooks. Returns what has passed, and whether that
    /// is just what came. An error of the upstream's gives nothing.
    pub fn review_whole(
        &mut self,
        status: StatusCode,
        bytes: &[u8],
    ) -> Result<Option<(Map, bool)>, Refusal> {
        let route = self.route.clone();
        let review = self.review();
        if !status.is_success() {
            self.outcome = "upstream_error";
            return Ok(None);
        }
        if route.operation != Operation::Reply {
            let passed = route.review_other(review, bytes)?;
            return Ok(Some(passed.map_or((Map::new(), true), |passed| (passed, false))));
        }
        let is_guarded = review.guarded() > Guarded::Nothing;
        let original = match Value::from_slice(bytes) {
            Err(fault) if is_guarded => {
                self.outcome = "upstream_error";
                return Err(Refusal::unreadable_answer(&fault));
            }
            parsed => parsed.unwrap_or_default(),
        };
        let answers = ["choices", "content", "output", "candidates"];
        let is_error = !original["error"].is_null()
            && answers.iter().all(|key| crate::json::is_vacant(&original[*key]));
        let mut passed = fields(&original).clone();
        if let Err(refusal) = route.api.review(review, &mut passed) {
            self.outcome = "upstream_error";
            return if is_error || !is_guarded { Ok(None) } else { Err(refusal) };
        }
        let is_edited = passed != *fields(&original);
        Ok(Some((passed, !(is_edited || is_guarded && may_repeat_keys(bytes, &original)))))
    }

    pub fn dialogue(&mut self) -> &mut Dialogue {
        &mut self.open.as_mut().expect("the body has been read").dialogue
    }

    pub fn review(&mut self) -> &mut Review {
        self.dialogue().review.as_mut().expect("a round has begun")
    }

    /// Ends a round that has passed, and returns whether another follows. It fires hooks.
    pub fn end_round(&mut self) -> bool {
        let goes_on = self.dialogue().end_round();
        if !goes_on {
            self.outcome = if self.dialogue().is_answered() { "answered" } else { "ok" };
        }
        goes_on
    }

    pub fn note(&mut self, refusal: &Refusal) {
        (self.outcome, self.denial) = (refusal.code, refusal.denial.clone());
    }

    pub fn refuse(mut self, refusal: &Refusal) -> axum::response::Response {
        let response = self.route.api.refuse(refusal);
        self.note(refusal);
        self.status = response.status().as_u16();
        response
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let (api, time) = (self.route.api.name(), self.started.elapsed());
        let Self { shared, id, status, outcome, denial, open, span, .. } = self;
        span.set_http_response(*status, outcome);
        shared.blocking.run(|| {
            let ending = match &*denial {
                Some(denial) => denial.ending(),
                None if *outcome == "cancelled" => Ending::Cancelled,
                None => Ending::Failed,
            };
            if let Some(mut open) = open.take() {
                if let (Some(review), None) = (&mut open.dialogue.review, &*denial) {
                    review.span.fail(outcome);
                }
                open.dialogue.abandon(ending);
            }
            shared.metrics.note_end(api, *status, outcome, time);
            let (plugin, hook) = denial.as_ref().map(|it| (&*it.plugin, &*it.hook)).unzip();
            let ms = time.as_micros() as f64 / 1e3;
            tracing::info!(id = id.as_str(), api, status, outcome, ms, plugin, hook, "request");
        });
    }
}
