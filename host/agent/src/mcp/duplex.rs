//! The two transports that keep one connection open: the older HTTP with server-sent events, and
//! WebSocket.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use futures::stream::BoxStream;
use futures::{Sink, SinkExt, StreamExt, TryStreamExt, future, sink};
use praisonai_host_base::surrogates::replace_lone_surrogates;
use rig_reqwest::reqwest::header::{ACCEPT, CONNECTION, HeaderMap, UPGRADE};
use rig_reqwest::reqwest::{Client, Response, StatusCode, Url, redirect};
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use sse_stream::SseStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use crate::connector::explain;

/// The most bytes in one message.
const MAX_MESSAGE: usize = 16 << 20;

type Outbox = Pin<Box<dyn Sink<ClientJsonRpcMessage, Error = io::Error> + Send>>;
pub(super) type Duplex = (Outbox, BoxStream<'static, ServerJsonRpcMessage>);

/// The server's first event names the address to which messages are posted.
pub(super) async fn sse(url: &str, headers: HeaderMap) -> Result<Duplex, String> {
    let (url, client) = (parse(url)?, client(headers)?);
    let opened = client.get(url.clone()).header(ACCEPT, "text/event-stream").send().await;
    let response = opened.and_then(Response::error_for_status).map_err(explain)?;
    let pending = Arc::new(AtomicUsize::new(0));
    let counted = pending.clone();
    let bytes = response.bytes_stream().map_err(io::Error::other).and_then(move |chunk| {
        let fits = counted.fetch_add(chunk.len(), Relaxed) <= MAX_MESSAGE;
        future::ready(if fits { Ok(chunk) } else { Err(io::ErrorKind::FileTooLarge.into()) })
    });
    let events = SseStream::from_bytes_stream(bytes).scan((), move |(), event| {
        pending.store(0, Relaxed);
        future::ready(event.ok())
    });
    let mut events = events.boxed();
    let endpoint = loop {
        let event = events.next().await.ok_or("it named no address for messages")?;
        if event.event.as_deref() == Some("endpoint") {
            break url.join(event.data.unwrap_or_default().trim()).ok();
        }
    };
    // The headers may hold a key, which is for this server alone.
    let endpoint = endpoint.filter(|it| it.origin() == url.origin());
    let endpoint = endpoint.ok_or("it wants messages sent to another server")?;
    let outbox = sink::unfold((), move |(), message: ClientJsonRpcMessage| {
        let sent = client.post(endpoint.clone()).json(&message).send();
        async move {
            let answer = sent.await.and_then(Response::error_for_status);
            answer.map(drop).map_err(|error| io::Error::other(explain(error)))
        }
    });
    let inbox =
        events.filter_map(|event| future::ready(event.data.and_then(|it| read(it.as_bytes()))));
    Ok((Box::pin(outbox), inbox.boxed()))
}

pub(super) async fn web_socket(url: &str, headers: HeaderMap) -> Result<Duplex, String> {
    let url = url.strip_prefix("ws").map_or_else(|| url.to_owned(), |rest| format!("http{rest}"));
    let request = client(headers)?.get(parse(&url)?);
    let request = request.header(CONNECTION, "Upgrade").header(UPGRADE, "websocket");
    let request =
        request.header("sec-websocket-version", "13").header("sec-websocket-protocol", "mcp");
    let response =
        request.header("sec-websocket-key", generate_key()).send().await.map_err(explain)?;
    if response.status() != StatusCode::SWITCHING_PROTOCOLS {
        return Err(format!("it answered with status {}", response.status()));
    }
    let limits = WebSocketConfig::default().max_message_size(Some(MAX_MESSAGE));
    let socket = response.upgrade().await.map_err(explain)?;
    let (outbox, inbox) =
        WebSocketStream::from_raw_socket(socket, Role::Client, Some(limits)).await.split();
    let outbox = outbox.sink_map_err(io::Error::other).with(|message: ClientJsonRpcMessage| {
        future::ready(serde_json::to_string(&message).map(Message::text).map_err(io::Error::from))
    });
    let inbox = inbox.scan((), |(), message| future::ready(message.ok()));
    let inbox = inbox.filter_map(|message| future::ready(read(&message.into_data())));
    Ok((Box::pin(outbox), inbox.boxed()))
}

fn parse(url: &str) -> Result<Url, String> {
    Url::parse(url).map_err(|error| format!("its `url` is not valid: {error}"))
}

/// A redirect would take the headers to another host. Only HTTP/1.1 can become a WebSocket.
fn client(headers: HeaderMap) -> Result<Client, String> {
    let client = Client::builder().default_headers(headers).redirect(redirect::Policy::none());
    client.http1_only().build().map_err(explain)
}

/// A ping, or anything else that is no message, is passed over.
fn read(bytes: &[u8]) -> Option<ServerJsonRpcMessage> {
    serde_json::from_slice(&replace_lone_surrogates(bytes)).ok()
}
