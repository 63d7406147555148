//! A gateway in this process, and a client for it.

use std::ops::Deref;
use std::sync::LazyLock;

use axum::http::Method;
use praisonai_host::api::prelude::*;
use praisonai_host::{FunctionPlugin, PluginManager};
use praisonai_host_gateway::{Gateway, Secrets, Settings};
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::recorder::Recorder;
use serde_json::{Value as Json, json};
use tokio::runtime::Runtime;

use super::got::Got;
use crate::dispatch::manager;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Api {
    OpenAi,
    Anthropic,
    Responses,
    Gemini,
}

/// Each API, unstreamed and streamed.
pub const WAYS: [(Api, bool); 8] = [
    (Api::OpenAi, false),
    (Api::OpenAi, true),
    (Api::Anthropic, false),
    (Api::Anthropic, true),
    (Api::Responses, false),
    (Api::Responses, true),
    (Api::Gemini, false),
    (Api::Gemini, true),
];

impl Api {
    pub const ALL: [Self; 4] = [Self::OpenAi, Self::Anthropic, Self::Responses, Self::Gemini];

    pub fn path(self) -> &'static str {
        match self {
            Self::OpenAi => "/v1/chat/completions",
            Self::Anthropic => "/v1/messages",
            Self::Responses => "/v1/responses",
            Self::Gemini => "/v1beta/models/m:generateContent",
        }
    }

    /// The status of a request that a plugin denied.
    pub fn denied(self) -> u16 {
        if matches!(self, Self::OpenAi | Self::Anthropic) { 403 } else { 400 }
    }

    pub fn user(self, text: &str) -> Json {
        match self {
            Self::Gemini => json!({"role": "user", "parts": [{"text": text}]}),
            _ => json!({"role": "user", "content": text}),
        }
    }
}

/// The path and the body of a request with this history.
pub fn request((api, stream): (Api, bool), history: &[Json]) -> (&'static str, Json) {
    match api {
        Api::Gemini if stream => {
            ("/v1beta/models/m:streamGenerateContent?alt=sse", json!({"contents": history}))
        }
        Api::Gemini => (api.path(), json!({"contents": history})),
        Api::Responses => (api.path(), json!({"model": "m", "stream": stream, "input": history})),
        _ => (api.path(), json!({"model": "m", "stream": stream, "messages": history})),
    }
}

pub fn question(text: &str, stream: bool) -> Json {
    json!({"model": "m", "stream": stream, "messages": [{"role": "user", "content": text}]})
}

pub struct Rig {
    pub model: ModelServer,
    pub manager: PluginManager,
    pub gateway: Gateway,
    client: Client,
}

impl Rig {
    /// The model always gives `reply`.
    pub fn new(plugins: impl IntoIterator<Item = FunctionPlugin>, reply: Reply) -> Self {
        Self::with(manager(plugins), ModelServer::answering(move |_| reply.clone()), |_, _| ())
    }

    pub fn with(
        manager: PluginManager,
        model: ModelServer,
        adjust: impl FnOnce(&mut Settings, &mut Secrets),
    ) -> Self {
        let (mut settings, mut secrets) = (Settings::new(model.url()), Secrets::default());
        settings.port = 0;
        adjust(&mut settings, &mut secrets);
        let gateway = Gateway::start(&manager, &settings, secrets, Default::default()).unwrap();
        Self { client: Client::new(gateway.address().port()), model, manager, gateway }
    }

    /// The last body that reached the model.
    pub fn forwarded(&self) -> Json {
        self.model.requests().pop().unwrap().body
    }

    /// The same, with each label as just its name.
    pub fn forwarded_without_ids(&self) -> Json {
        praisonai_tests::labels::without_ids(self.forwarded()).parse().unwrap()
    }
}

impl Deref for Rig {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

#[derive(Clone)]
pub struct Client {
    port: u16,
    http: reqwest::Client,
    headers: Vec<(&'static str, String)>,
}

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

impl Client {
    pub fn new(port: u16) -> Self {
        Self { port, http: praisonai_tests::serve::client(), headers: Vec::new() }
    }

    pub fn with_header(&self, name: &'static str, value: impl ToString) -> Self {
        let mut client = self.clone();
        client.headers.push((name, value.to_string()));
        client
    }

    pub fn send(&self, method: Method, path: &str, body: impl ToString) -> Got {
        self.send_bytes(method, path, body.to_string().into())
    }

    pub fn send_bytes(&self, method: Method, path: &str, body: Vec<u8>) -> Got {
        let mut request =
            self.http.request(method, format!("http://127.0.0.1:{}{path}", self.port));
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        RUNTIME.block_on(async {
            let response = request.body(body).send().await.unwrap();
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            let body = String::from_utf8(response.bytes().await.unwrap().into()).unwrap();
            Got { status, headers, body }
        })
    }

    pub fn get(&self, path: &str) -> Got {
        self.send(Method::GET, path, "")
    }

    pub fn post(&self, api: Api, body: impl ToString) -> Got {
        self.send(Method::POST, api.path(), body)
    }

    pub fn ask(&self, way: (Api, bool), text: &str) -> Got {
        let (path, body) = request(way, &[way.0.user(text)]);
        self.send(Method::POST, path, body)
    }
}

/// A stream of these events, named after their types if they have any.
pub fn stream(events: impl IntoIterator<Item = Json>) -> Reply {
    Reply::frames(events.into_iter().map(|event| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    }))
}

/// Notes each of `hooks`, with how it ended if it was stopped.
pub fn witness(hooks: &[&str], seen: &Recorder) -> FunctionPlugin {
    hooks.iter().fold(FunctionPlugin::new("witness"), |plugin, hook| {
        let seen = seen.clone();
        plugin.on(hook, move |event| match event.ending() {
            None => seen.note(event.hook()),
            Some(ending) => seen.note(format!("{} {ending:?}", event.hook())),
        })
    })
}

/// A rig whose one plugin is the built-in `pii_guardrail`.
pub fn redacting(reply: Reply) -> Rig {
    let rig = Rig::new([], reply);
    rig.manager.register(praisonai_plugin_pii_guardrail::plugin()).unwrap();
    rig
}

/// Editors and guards that change nothing: one set for each way in which an answer may be held.
pub fn idle_guards() -> [FunctionPlugin; 4] {
    let plugin = || FunctionPlugin::new("idle").hook(|_: &BeforeLlm| Outcome::proceed());
    [
        plugin(),
        plugin().hook(|_: &BeforeTool| Verdict::allow()),
        plugin().hook(|_: &LlmChunk| Outcome::proceed()),
        plugin().hook(|_: &AfterLlm| Verdict::allow()),
    ]
}
