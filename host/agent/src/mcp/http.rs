//! Streamable HTTP for the client library, whose own client fails on half a surrogate pair.
//! Requests about tools are made here, and the rest are left to that client.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt};
use praisonai_host_base::surrogates::replace_lone_surrogates;
use rig_reqwest::reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue};
use rig_reqwest::reqwest::{self, StatusCode, redirect};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage};
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
};
use sse_stream::{Sse, SseStream};

use crate::clip::clip;

const SESSION: &str = "mcp-session-id";
/// The most bytes in answer to one request.
const MAX_RESPONSE: usize = 16 << 20;
/// The most bytes of an unreadable answer that an error quotes.
const MAX_QUOTE: usize = 600;
const MAX_REDIRECTS: usize = 10;

type Headers = HashMap<HeaderName, HeaderValue>;
type Failure = StreamableHttpError<reqwest::Error>;

#[derive(Clone)]
pub(super) struct HttpClient(reqwest::Client);

impl HttpClient {
    pub(super) fn new() -> reqwest::Result<Self> {
        // A redirect to another origin would take the headers, and so a key, with it.
        let policy = redirect::Policy::custom(|attempt| {
            let is_here = attempt.previous().iter().all(|it| it.origin() == attempt.url().origin());
            let keeps_body = matches!(attempt.status().as_u16(), 307 | 308);
            let is_followed = is_here && keeps_body && attempt.previous().len() <= MAX_REDIRECTS;
            if is_followed { attempt.follow() } else { attempt.stop() }
        });
        // Reusing a connection whose stream was not read to its end stalls the next request.
        reqwest::Client::builder().redirect(policy).pool_max_idle_per_host(0).build().map(Self)
    }
}

impl StreamableHttpClient for HttpClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, Failure> {
        let is_of_tools = matches!(&message, JsonRpcMessage::Request(it) if matches!(
            it.request,
            ClientRequest::CallToolRequest(_) | ClientRequest::ListToolsRequest(_)
        ));
        if !is_of_tools {
            return self.0.post_message(uri, message, session, token, headers).await;
        }
        let mut request = self.0.post(&*uri).headers(headers.into_iter().collect());
        if let Some(session) = &session {
            request = request.header(SESSION, &**session);
        }
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        let request = request.header(ACCEPT, "application/json, text/event-stream");
        let response = request.json(&message).send().await?;
        if response.status() == StatusCode::NOT_FOUND && session.is_some() {
            return Err(Failure::SessionExpired);
        }
        read(response).await
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), Failure> {
        self.0.delete_session(uri, session, token, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<BoxStream<'static, Result<Sse, SseError>>, Failure> {
        let events = self.0.get_stream(uri, session, last_event, token, headers).await?;
        Ok(events.map_ok(with_whole_characters).boxed())
    }
}

async fn read(response: reqwest::Response) -> Result<StreamableHttpPostResponse, Failure> {
    let header = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
    let (status, session) = (response.status(), header(SESSION));
    let content_type = header(CONTENT_TYPE.as_str()).unwrap_or_default().to_lowercase();
    if status == StatusCode::ACCEPTED {
        return Ok(StreamableHttpPostResponse::Accepted);
    }
    if status.is_success() && content_type.starts_with("text/event-stream") {
        let events = SseStream::from_bytes_stream(bounded(response)).map_ok(with_whole_characters);
        return Ok(StreamableHttpPostResponse::Sse(events.boxed(), session));
    }
    let body: BytesMut = bounded(response).try_collect().await?;
    match serde_json::from_slice(&replace_lone_surrogates(&body)) {
        Ok(message) => Ok(StreamableHttpPostResponse::Json(message, session)),
        Err(_) => {
            let quote =
                format!("HTTP {status}: {}", clip(&String::from_utf8_lossy(&body), MAX_QUOTE));
            Err(Failure::UnexpectedServerResponse(quote.into()))
        }
    }
}

fn bounded(response: reqwest::Response) -> impl Stream<Item = io::Result<Bytes>> {
    let mut received = 0;
    response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(io::Error::other)?;
        received += chunk.len();
        if received > MAX_RESPONSE {
            return Err(io::Error::other(format!("it sent more than {} MiB", MAX_RESPONSE >> 20)));
        }
        Ok(chunk)
    })
}

fn with_whole_characters(mut event: Sse) -> Sse {
    if let Some(data) = &mut event.data {
        *data = String::from_utf8_lossy(&replace_lone_surrogates(data.as_bytes())).into_owned();
    }
    event
}
