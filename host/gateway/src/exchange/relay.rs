//! Carries a stream from the upstream to the client, no faster than the client reads it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures::stream::{self, BoxStream};
use futures::{FutureExt, Stream, StreamExt, TryStreamExt};
use praisonai_plugin_api::{Map, Value};
use sse_stream::{Sse, SseStream};
use tokio::time::{Instant, timeout, timeout_at};

use super::pairs;
use super::rounds::{Exchange, Source};
use crate::blocking;
use crate::refusal::Refusal;
use crate::upstream::{EVENT_STREAM, Lease};
use crate::wire::{self, Decoder, Events, Progress};

/// The longest that a client hears nothing while an answer is held or the model thinks.
const HEARTBEAT: Duration = Duration::from_secs(10);
/// The most events that go out in one write.
const BATCH: usize = 64;
/// How long a response may take to end after its closing event, if its connection is to be reused.
const LINGER: Duration = Duration::from_secs(1);

type Incoming = BoxStream<'static, Result<Sse, Refusal>>;

struct Relay {
    exchange: Exchange,
    decoder: Box<dyn Decoder>,
    /// The events of this round and their connection, or nothing between two rounds.
    round: Option<(Incoming, Option<Lease>)>,
}

/// Sends the status only with the first event that has passed. So a held answer that is denied in
/// good time is an ordinary error, and not one inside a stream.
pub(super) async fn respond(mut exchange: Exchange, mut source: Source) -> Response {
    let head = match &mut source {
        Source::Stream(response, _) => std::mem::take(response.headers_mut()).into_response(),
        _ => [(CONTENT_TYPE, EVENT_STREAM)].into_response(),
    };
    let decoder = exchange.route.api.decoder(exchange.dialogue().request.body());
    let (mut relay, mut first) =
        (Box::new(Relay { exchange, decoder, round: None }), Events::default());
    let progress = match relay.listen(source) {
        Ok(()) => relay.pump(&mut first).await,
        Err(refusal) => Err(refusal),
    };
    if let (Err(refusal), true) = (&progress, first.is_empty()) {
        return relay.exchange.refuse(refusal);
    }
    relay.exchange.status = head.status().as_u16();
    let rest = relay.settle(progress, &mut first);
    let rest = stream::unfold(rest, |rest| async {
        let (mut relay, mut out) = (rest?, Events::default());
        let progress = relay.pump(&mut out).await;
        let rest = relay.settle(progress, &mut out);
        Some((out, rest))
    });
    let frames = stream::iter([first]).chain(rest);
    let frames = frames.map(|events| Ok::<_, Infallible>(Bytes::from(events.into_bytes())));
    head.map(|_| Body::from_stream(frames))
}

impl Relay {
    /// Takes a round's answer. One that came whole is read as the stream that it would have been.
    fn listen(&mut self, source: Source) -> Result<(), Refusal> {
        let whole = match source {
            Source::Stream(response, lease) => {
                let state = (response.into_body(), lease.upstream());
                let bytes = stream::try_unfold(state, |(mut body, upstream)| async {
                    let bytes = body.next().await.map_err(|fault| upstream.blame(fault))?;
                    Ok(bytes.map(|bytes| (bytes, (body, upstream))))
                });
                self.round = Some((events(bytes), Some(lease)));
                return Ok(());
            }
            Source::Whole(response) => read_whole(&response)?,
            Source::Answered(response) => response,
        };
        let (api, mut written) = (self.exchange.route.api, Events::default());
        api.write_whole(self.exchange.dialogue().request.body(), &whole, &mut written);
        self.round = Some((events(stream::iter([Ok(written.into_bytes().into())])), None));
        Ok(())
    }

    /// Reads until there is something to send, or the stream is over.
    async fn pump(&mut self, out: &mut Events) -> Result<Progress, Refusal> {
        let (shared, heartbeat) = (Arc::clone(&self.exchange.shared), Instant::now() + HEARTBEAT);
        loop {
            let Some((events, _)) = &mut self.round else {
                let next = shared.blocking.run(|| self.exchange.next_round())?;
                let source = Box::pin(self.exchange.ask(next)).await?;
                self.listen(source)?;
                continue;
            };
            let Ok(first) = timeout_at(heartbeat, events.next()).await else {
                self.decoder.heartbeat(out);
                return Ok(Progress::More);
            };
            let mut batch = vec![first];
            while batch.len() < BATCH && matches!(batch.last(), Some(Some(Ok(_)))) {
                let Some(next) = events.next().now_or_never() else { break };
                batch.push(next);
            }
            let progress = shared.blocking.run(|| self.accept_all(batch, out))?;
            if progress != Progress::More || !out.is_empty() {
                return Ok(progress);
            }
        }
    }

    fn accept_all(
        &mut self,
        batch: Vec<Option<Result<Sse, Refusal>>>,
        out: &mut Events,
    ) -> Result<Progress, Refusal> {
        for event in batch {
            let (event, review) = (event.transpose()?, self.exchange.review());
            let goes_on = match wire::decode(&mut *self.decoder, event.as_ref(), review, out)? {
                Progress::More => continue,
                Progress::Done => self.exchange.end_round(),
                Progress::Failed => {
                    self.exchange.outcome = "upstream_error";
                    false
                }
            };
            self.release();
            return Ok(if goes_on { Progress::More } else { Progress::Done });
        }
        Ok(Progress::More)
    }

    /// Gives this round's connection back, once its response has ended.
    fn release(&mut self) {
        if let Some((mut events, Some(lease))) = self.round.take() {
            blocking::spawn(async move {
                if let Ok(None) = timeout(LINGER, events.next()).await {
                    lease.release();
                }
            });
        }
    }

    /// Returns what goes on, unless the stream is over.
    fn settle(
        mut self: Box<Self>,
        progress: Result<Progress, Refusal>,
        out: &mut Events,
    ) -> Option<Box<Self>> {
        if let Err(refusal) = &progress {
            self.exchange.note(refusal);
            self.decoder.interrupt(refusal, out);
        }
        matches!(progress, Ok(Progress::More)).then_some(self)
    }
}

fn events(bytes: impl Stream<Item = Result<Bytes, Refusal>> + Send + 'static) -> Incoming {
    let events = SseStream::from_bytes_stream(pairs::joined(bytes)).map_err(|error| match error {
        sse_stream::Error::Body(cause) => {
            cause.downcast().map_or_else(Refusal::bad_answer, |refusal| *refusal)
        }
        other => Refusal::bad_answer(format_args!("is not a stream of events: {other}")),
    });
    events.fuse().boxed()
}

/// A later round's answer that did not stream. If it is an error, that ends the client's stream.
fn read_whole(response: &Response<Bytes>) -> Result<Map, Refusal> {
    let body = Value::from_slice(response.body()).unwrap_or_default();
    match body.as_object() {
        Some(whole) if response.status().is_success() && body["error"].is_null() => {
            Ok(whole.clone())
        }
        _ if response.status().is_success() => Err(Refusal::bad_answer("is no answer")),
        _ => {
            let message = body["error"]["message"].as_str().unwrap_or("The upstream has failed.");
            Err(Refusal::new(response.status(), "upstream_error", message))
        }
    }
}
