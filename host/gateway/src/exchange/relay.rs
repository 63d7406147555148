//! Carries a stream from the upstream to the client, no faster than the client reads it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::response::Response;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use hyper::body::Incoming;
use sse_stream::{Sse, SseStream};
use tokio::time::{Instant, timeout, timeout_at};

use super::{Exchange, Shared};
use crate::blocking;
use crate::body::Limited;
use crate::refusal::Refusal;
use crate::review::{Guarded, Review};
use crate::upstream::Connection;
use crate::wire::{Api, Decoder, Events, Progress};

/// The longest that a client hears nothing while an answer is held or the model thinks.
const HEARTBEAT: Duration = Duration::from_secs(10);
/// The most events that go out in one write.
const BATCH: usize = 64;
/// How long a response may take to end after its closing event, if its connection is to be reused.
const LINGER: Duration = Duration::from_secs(1);

pub(super) struct Relay {
    events: BoxStream<'static, Result<Sse, Refusal>>,
    connection: Connection,
    decoder: Box<dyn Decoder>,
}

/// Sends the status only with the first event that has passed. So a held answer that is denied in
/// good time is an ordinary error, and not one inside a stream.
pub(super) async fn respond(mut exchange: Exchange, response: Response<Box<Relay>>) -> Response {
    let (head, mut relay) = response.into_parts();
    let mut first = Events::default();
    let progress = match relay.pump(&mut exchange, &mut first).await {
        Err(refusal) if first.is_empty() => return exchange.refuse(&refusal),
        progress => progress,
    };
    exchange.status = head.status.as_u16();
    let rest = relay.settle(exchange, progress, &mut first);
    let rest = stream::unfold(rest, |rest| async {
        let (mut relay, mut exchange) = rest?;
        let mut out = Events::default();
        let progress = relay.pump(&mut exchange, &mut out).await;
        let rest = relay.settle(exchange, progress, &mut out);
        Some((out, rest))
    });
    let frames = stream::iter([first]).chain(rest);
    let frames = frames.map(|events| Ok::<_, Infallible>(Bytes::from(events.into_bytes())));
    Response::from_parts(head, Body::from_stream(frames))
}

impl Relay {
    pub fn new(
        shared: &Arc<Shared>,
        api: Api,
        body: Limited<Incoming>,
        connection: Connection,
    ) -> Self {
        let bytes = stream::try_unfold((body, shared.clone()), |(mut body, shared)| async {
            let bytes = body.next().await.map_err(|fault| shared.upstream.blame(fault))?;
            Ok::<_, Refusal>(bytes.map(|bytes| (bytes, (body, shared))))
        });
        let events = SseStream::from_bytes_stream(bytes).map_err(|error| match error {
            sse_stream::Error::Body(cause) => {
                cause.downcast().map_or_else(Refusal::bad_answer, |refusal| *refusal)
            }
            other => Refusal::bad_answer(format_args!("is not a stream of events: {other}")),
        });
        Self { events: events.fuse().boxed(), connection, decoder: api.decoder() }
    }

    /// Reads until there is something to send, or the stream is over.
    async fn pump(
        &mut self,
        exchange: &mut Exchange,
        out: &mut Events,
    ) -> Result<Progress, Refusal> {
        let (shared, heartbeat) = (exchange.shared.clone(), Instant::now() + HEARTBEAT);
        loop {
            let Ok(first) = timeout_at(heartbeat, self.events.next()).await else {
                out.heartbeat();
                return Ok(Progress::More);
            };
            let mut batch = vec![first];
            while batch.len() < BATCH && matches!(batch.last(), Some(Some(Ok(_)))) {
                let Some(next) = self.events.next().now_or_never() else { break };
                batch.push(next);
            }
            let progress = shared.blocking.run(|| self.accept_all(batch, exchange, out))?;
            if progress != Progress::More || !out.is_empty() {
                return Ok(progress);
            }
        }
    }

    fn accept_all(
        &mut self,
        batch: Vec<Option<Result<Sse, Refusal>>>,
        exchange: &mut Exchange,
        out: &mut Events,
    ) -> Result<Progress, Refusal> {
        for event in batch {
            let review = exchange.review.as_mut().expect("the review ends with the stream");
            match self.accept(event.transpose()?, review, out)? {
                Progress::More => continue,
                Progress::Done => exchange.end("ok", Review::sent),
                Progress::Failed => exchange.end("upstream_error", Review::fail),
            }
            return Ok(Progress::Done);
        }
        Ok(Progress::More)
    }

    /// Takes an event, or with `None` the end of the response.
    fn accept(
        &mut self,
        event: Option<Sse>,
        review: &mut Review,
        out: &mut Events,
    ) -> Result<Progress, Refusal> {
        // Where no plugin can change anything, events pass as they came, and are read for observers.
        let (is_verbatim, mut unsent) = (review.guarded() == Guarded::Nothing, Events::default());
        let decoded = if is_verbatim { &mut unsent } else { &mut *out };
        let progress = match event.as_ref().map(|event| event.data.as_deref()) {
            Some(None | Some("")) => Progress::More,
            Some(Some(data)) => match self.decoder.accept(data, review, decoded) {
                Err(_) if is_verbatim => Progress::More,
                progress => progress?,
            },
            None if self.decoder.is_complete() => Progress::Done,
            None => return Err(Refusal::bad_answer("broke off")),
        };
        if progress == Progress::Done {
            self.decoder.finish(review, decoded)?;
        }
        if let Some(Sse { event, data: Some(data), .. }) = event.filter(|_| is_verbatim) {
            out.verbatim(event.as_deref(), &data);
        }
        Ok(progress)
    }

    /// Returns what goes on, unless the stream is over.
    fn settle(
        self: Box<Self>,
        mut exchange: Exchange,
        progress: Result<Progress, Refusal>,
        out: &mut Events,
    ) -> Option<(Box<Self>, Exchange)> {
        match progress {
            Ok(Progress::More) => return Some((self, exchange)),
            Ok(_) => {
                let (Self { mut events, connection, .. }, shared) =
                    (*self, exchange.shared.clone());
                blocking::spawn(async move {
                    if let Ok(None) = timeout(LINGER, events.next()).await {
                        shared.upstream.release(connection);
                    }
                });
            }
            Err(refusal) => {
                exchange.note(&refusal);
                exchange.api.interrupt(&refusal, out);
            }
        }
        None
    }
}
