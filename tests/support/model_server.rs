//! A scripted model on loopback. It speaks OpenAI's Chat Completions and Responses, Anthropic's
//! Messages and Google's Gemini, streamed if the request asks, and records each request.

mod answer;
mod chat;
mod gemini;
mod messages;
mod reply;
mod responses;
mod rules;
mod wire;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, Uri};
use axum::response::Response;
use axum::serve::ListenerExt;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::runtime::Runtime;

use answer::Answer;
use reply::Fault;
pub use reply::{INPUT_TOKENS, OUTPUT_TOKENS, Reply};

/// A request as it arrived.
#[derive(Clone, Debug)]
pub struct Request {
    /// The method.
    pub method: Method,
    /// The path, with the query.
    pub path: String,
    /// The headers.
    pub headers: HeaderMap,
    /// The body's bytes.
    pub bytes: Bytes,
    /// The body, or null if it is not JSON.
    pub body: Value,
}

impl Request {
    /// A header's value, or nothing if there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// The body as text.
    pub fn text(&self) -> &str {
        std::str::from_utf8(&self.bytes).unwrap()
    }
}

struct Script {
    answer: Box<dyn FnMut(&Request) -> Reply + Send>,
    requests: Vec<Request>,
}

/// The server, which runs on a thread of its own until it is dropped.
pub struct ModelServer {
    address: SocketAddr,
    script: Arc<Mutex<Script>>,
    runtime: Option<Runtime>,
}

impl ModelServer {
    /// Gives these replies in order, and then status 418.
    pub fn start(replies: impl IntoIterator<Item = Reply>) -> Self {
        let mut replies = Vec::from_iter(replies).into_iter();
        Self::answering(move |_| {
            replies.next().unwrap_or_else(|| Reply::error(418, "the script has ended"))
        })
    }

    /// The same, but it first refuses what the real service would. A refusal uses up no reply.
    pub fn strict(replies: impl IntoIterator<Item = Reply>) -> Self {
        let (mut replies, mut given) = (Vec::from_iter(replies).into_iter(), Vec::new());
        Self::answering(move |request| {
            let reply = match rules::check(request, &given) {
                Ok(()) => {
                    replies.next().unwrap_or_else(|| Reply::error(418, "the script has ended"))
                }
                Err(refusal) => Reply::error(400, &refusal),
            };
            given.push(reply.clone());
            reply
        })
    }

    /// Gives whatever `answer` returns for each request.
    pub fn answering(answer: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        let script = Arc::new(Mutex::new(Script { answer: Box::new(answer), requests: vec![] }));
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let address = listener.local_addr().unwrap();
        let app = axum::Router::new().fallback(respond).layer(DefaultBodyLimit::disable());
        let app = app.with_state(script.clone());
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).enable_all().build().unwrap();
        runtime.spawn(async move {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            axum::serve(listener.tap_io(|socket| _ = socket.set_nodelay(true)), app).await
        });
        Self { address, script, runtime: Some(runtime) }
    }

    /// `http://127.0.0.1:PORT`, which is the base URL of an Anthropic client.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The base URL of an OpenAI client.
    pub fn openai_url(&self) -> String {
        self.url() + "/v1"
    }

    /// The variables that point every kind of client here, with the key `sk-scripted`.
    pub fn variables(&self) -> [(&'static str, String); 7] {
        [
            ("OPENAI_BASE_URL", self.openai_url()),
            ("OPENAI_API_KEY", "sk-scripted".into()),
            ("ANTHROPIC_BASE_URL", self.url()),
            ("ANTHROPIC_API_KEY", "sk-scripted".into()),
            ("GEMINI_BASE_URL", self.url()),
            ("GEMINI_API_KEY", "sk-scripted".into()),
            ("OLLAMA_BASE_URL", self.url()),
        ]
    }

    /// Every request so far.
    pub fn requests(&self) -> Vec<Request> {
        self.script.lock().requests.clone()
    }

    /// Blocks until `count` requests have arrived.
    #[track_caller]
    pub fn wait_for(&self, count: usize) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while self.script.lock().requests.len() < count {
            assert!(Instant::now() < deadline, "request {count} never came");
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        // A plain drop would panic in an async test.
        self.runtime.take().unwrap().shutdown_background();
    }
}

async fn respond(
    State(script): State<Arc<Mutex<Script>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    bytes: Bytes,
) -> Response {
    let body = serde_json::from_slice(&bytes).unwrap_or_default();
    let request = Request { method, path: uri.to_string(), headers, bytes, body };
    let (reply, number) = {
        let mut script = script.lock();
        script.requests.push(request.clone());
        ((script.answer)(&request), script.requests.len())
    };
    pause(reply.delay).await;

    let answer = Answer { reply: &reply, request: &request.body, number };
    let (content_type, mut frames) = wire::frames(&answer, &request.path);
    if let Some((count, error)) = &reply.error_event {
        frames.truncate(*count);
        let name = error["type"].as_str().map(|name| format!("event: {name}\n"));
        frames.push(format!("{}data: {error}\n\n", name.unwrap_or_default()).into());
    }
    if let Some((seed, ends_early)) = reply.cuts {
        frames = wire::recut(&frames, seed, ends_early);
    }
    let mut response = Response::builder().status(reply.status);
    if !reply.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
        response = response.header("content-type", content_type);
    }
    for (name, value) in &reply.headers {
        response = response.header(name, value);
    }
    if reply.fault.is_none() && frames.len() == 1 {
        return response.body(Body::from(frames.remove(0))).unwrap();
    }
    frames.truncate(reply.fault.map_or(usize::MAX, |(frames, _)| frames));
    let frames = stream::iter(frames).then(move |frame| async move {
        pause(reply.gap).await;
        Ok(frame)
    });
    let end = match reply.fault {
        None | Some((_, Fault::End)) => stream::empty().boxed(),
        Some((_, Fault::Stall)) => stream::pending().boxed(),
        Some((_, Fault::Cut)) => stream::once(async {
            pause(Duration::from_millis(20)).await;
            Err(io::Error::other("cut"))
        })
        .boxed(),
    };
    response.body(Body::from_stream(frames.chain(end))).unwrap()
}

/// Also lets what was sent so far be flushed. Even a sleep of no time waits for the timer's tick.
async fn pause(duration: Duration) {
    tokio::task::yield_now().await;
    if !duration.is_zero() {
        tokio::time::sleep(duration).await;
    }
}
