//! A gateway in this process, and a client that reads its replies as the SDKs do.

use std::ops::Deref;
use std::sync::LazyLock;

use axum::http::{HeaderMap, Method};
use praisonai_host::api::prelude::*;
use praisonai_host::{FunctionPlugin, PluginManager};
use praisonai_host_gateway::{Gateway, Secrets, Settings};
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::recorder::Recorder;
use serde_json::{Value as Json, json};
use tokio::runtime::Runtime;

use crate::dispatch::manager;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Api {
    OpenAi,
    Anthropic,
}

/// Each API, unstreamed and streamed.
pub const WAYS: [(Api, bool); 4] =
    [(Api::OpenAi, false), (Api::OpenAi, true), (Api::Anthropic, false), (Api::Anthropic, true)];

impl Api {
    pub fn path(self) -> &'static str {
        if self == Self::OpenAi { "/v1/chat/completions" } else { "/v1/messages" }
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
        let mut request =
            self.http.request(method, format!("http://127.0.0.1:{}{path}", self.port));
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        RUNTIME.block_on(async {
            let response = request.body(body.to_string()).send().await.unwrap();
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

    pub fn ask(&self, (api, stream): (Api, bool), text: &str) -> Got {
        self.post(api, question(text, stream))
    }
}

#[derive(Debug)]
pub struct Got {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Got {
    /// The data of each event, or the whole body.
    pub fn events(&self) -> Vec<Json> {
        let data = self.body.lines().filter_map(|line| line.strip_prefix("data: "));
        let events = data.filter(|data| *data != "[DONE]").map(|it| it.parse().unwrap());
        self.body.parse().map_or_else(|_| events.collect(), |whole| vec![whole])
    }

    /// Anthropic's blocks, put together.
    pub fn blocks(&self) -> Vec<Json> {
        let mut blocks = Vec::new();
        for event in self.events() {
            blocks.extend(event["content"].as_array().cloned().unwrap_or_default());
            let Some(index) = event["index"].as_u64().map(|it| it as usize) else { continue };
            if let Some(block) = event.get("content_block") {
                assert_eq!(index, blocks.len(), "{}", self.body);
                blocks.push(block.clone());
            }
            let block = &mut blocks[index];
            for (key, piece) in event["delta"].as_object().into_iter().flatten() {
                match key.as_str() {
                    "type" => {}
                    "citation" => block["citations"] = json!([piece]),
                    _ => block[key] = (plain(&block[key]) + &plain(piece)).into(),
                }
            }
            if event["type"] == "content_block_stop"
                && let Some(json) = block.as_object_mut().unwrap().remove("partial_json")
            {
                block["input"] = plain(&json).parse().unwrap();
            }
        }
        blocks
    }

    /// OpenAI's messages, or their deltas.
    fn messages(&self) -> Vec<Json> {
        let choices = self.events().into_iter().filter_map(|it| it["choices"].as_array().cloned());
        choices.flatten().map(|it| it.get("delta").unwrap_or(&it["message"]).clone()).collect()
    }

    /// All the text under a key of OpenAI's messages.
    pub fn field(&self, key: &str) -> String {
        self.messages().iter().map(|message| plain(&message[key])).collect()
    }

    #[track_caller]
    pub fn text(&self) -> String {
        assert_eq!((self.status, self.error()), (200, None));
        self.blocks()
            .iter()
            .fold(self.field("content"), |text, block| text + &plain(&block["text"]))
    }

    /// Each tool's name and arguments.
    pub fn calls(&self) -> Json {
        let calls =
            self.messages().into_iter().filter_map(|it| it["tool_calls"].as_array().cloned());
        let openai = calls.flatten().map(|call| {
            let arguments: Json = plain(&call["function"]["arguments"]).parse().unwrap();
            json!([call["function"]["name"], arguments])
        });
        let blocks = self.blocks().into_iter().filter(|block| block["type"] == "tool_use");
        openai.chain(blocks.map(|block| json!([block["name"], block["input"]]))).collect()
    }

    /// The message of the error, be it the reply or the end of a stream.
    pub fn error(&self) -> Option<String> {
        Some(self.events().last()?["error"]["message"].as_str()?.into())
    }
}

fn plain(value: &Json) -> String {
    value.as_str().unwrap_or_default().into()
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
