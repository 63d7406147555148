//! One model request, from the client's first byte to the reply's last.

mod dialogue;
mod pairs;
mod relay;
mod rounds;
mod shared;
mod spans;

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use praisonai_plugin_api::{Map, Value};

use crate::refusal::Refusal;
use crate::upstream::EVENT_STREAM;
use crate::wire::{Events, Route};
use rounds::{Exchange, Next, Source};
pub(crate) use shared::{Client, Memory, Shared};

/// What an unstreamed answer leads to.
enum After {
    Send(Response),
    Ask(Next),
}

enum Reply {
    Whole(Response),
    Stream(Source),
}

pub(crate) async fn serve(
    shared: Arc<Shared>,
    route: Route,
    client: Client,
    head: Parts,
    body: Incoming,
) -> Response {
    let mut exchange = Exchange::new(shared, route, head, &client);
    match reply(&mut exchange, client, body).await {
        Ok(Reply::Whole(response)) => {
            exchange.status = response.status().as_u16();
            response
        }
        Ok(Reply::Stream(source)) => Box::pin(relay::respond(exchange, source)).await,
        Err(refusal) => exchange.refuse(&refusal),
    }
}

/// Goes through the rounds until one is the last, or streams.
async fn reply(exchange: &mut Exchange, client: Client, body: Incoming) -> Result<Reply, Refusal> {
    let (shared, mut earlier) = (exchange.shared.clone(), None);
    let mut next = exchange.begin(client, body).await?;
    loop {
        let source = exchange.ask(next).await?;
        let dialogue = exchange.dialogue();
        let needs_relay = dialogue.request.wants_stream() && dialogue.may_go_on();
        let after = match source {
            Source::Whole(response) => {
                shared.blocking.run(|| whole(exchange, response, &mut earlier))
            }
            Source::Answered(response) if !needs_relay => {
                shared.blocking.run(|| answered(exchange, response, &mut earlier))
            }
            source => return Ok(Reply::Stream(source)),
        };
        match after? {
            After::Send(response) => return Ok(Reply::Whole(response)),
            After::Ask(again) => next = again,
        }
    }
}

/// Gives the client the very same bytes, unless a plugin changed something.
fn whole(
    exchange: &mut Exchange,
    response: Response<Bytes>,
    earlier: &mut Option<Map>,
) -> Result<After, Refusal> {
    let (head, bytes) = response.into_parts();
    let Some((passed, is_intact)) = exchange.review_whole(head.status, &bytes)? else {
        return Ok(After::Send(Response::from_parts(head, bytes.into())));
    };
    let is_intact = is_intact && earlier.is_none();
    let Some(passed) = end_round(exchange, passed, earlier) else {
        return exchange.next_round().map(After::Ask);
    };
    let bytes = if is_intact { bytes } else { Value::from(passed).to_json().into() };
    Ok(After::Send(Response::from_parts(head, bytes.into())))
}

fn answered(
    exchange: &mut Exchange,
    mut response: Map,
    earlier: &mut Option<Map>,
) -> Result<After, Refusal> {
    let api = exchange.route.api;
    api.review(exchange.review(), &mut response)?;
    let Some(response) = end_round(exchange, response, earlier) else {
        return exchange.next_round().map(After::Ask);
    };
    let request = &exchange.dialogue().request;
    Ok(After::Send(if request.wants_stream() {
        let mut events = Events::default();
        api.write_whole(request.body(), &response, &mut events);
        ([(CONTENT_TYPE, EVENT_STREAM)], events.into_bytes()).into_response()
    } else {
        ([(CONTENT_TYPE, "application/json")], Value::from(response).to_json()).into_response()
    }))
}

/// Returns what has passed of all the rounds, unless another follows. Then `earlier` keeps it.
fn end_round(exchange: &mut Exchange, mut passed: Map, earlier: &mut Option<Map>) -> Option<Map> {
    if let Some(earlier) = earlier.take() {
        exchange.route.api.prepend(&earlier, &mut passed);
    }
    if exchange.end_round() {
        *earlier = Some(passed);
        return None;
    }
    Some(passed)
}
