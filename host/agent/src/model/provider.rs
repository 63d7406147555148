//! The providers that come built in.

use std::sync::{Arc, OnceLock};

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt, future};
use praisonai_plugin_api::Text;
use rig_core::completion::{CompletionRequest, CompletionResponse};
use rig_core::operation::Completion;
use rig_core::streaming::{CompletionStream, Item, StreamEvent};
use rig_core::{DynModel, ProviderError};
use rig_reqwest::reqwest;

use super::api::Api;
use super::failure::Source;
use super::target::Target;
use super::transport::Transport;
use super::{ErrorKind, Model, ModelError, Part, Request, convert, reasoning};
use crate::Error;

const OPENAI_URL: &str = "https://api.openai.com/v1";

/// What a model's name may start with, its provider, and its API unless the address decides that.
const PREFIXES: [(&str, &str, Option<Api>, &str); 6] = [
    ("openai", "openai", None, OPENAI_URL),
    ("openai-responses", "openai", Some(Api::Responses), OPENAI_URL),
    ("openai-chat", "openai", Some(Api::Chat), OPENAI_URL),
    ("anthropic", "anthropic", Some(Api::Anthropic), "https://api.anthropic.com"),
    ("gemini", "gemini", Some(Api::Gemini), "https://generativelanguage.googleapis.com"),
    ("ollama", "ollama", Some(Api::Ollama), "http://localhost:11434"),
];

/// A model of OpenAI or a compatible server, Anthropic, Gemini or Ollama.
pub struct Provider(Arc<Endpoint>);

struct Endpoint {
    target: Target,
    /// What its variables start with.
    prefix: String,
    url: reqwest::Url,
    key: Option<Text>,
    /// A server of the user's own may well need no key.
    needs_key: bool,
    http: OnceLock<reqwest::Result<Transport>>,
}

impl Provider {
    /// The model `provider/name`, with the key and the address that the process's
    /// `PROVIDER_API_KEY` and `PROVIDER_BASE_URL` give.
    ///
    /// `openai/name` speaks Responses to OpenAI itself, and Chat Completions to any other address.
    /// `openai-responses/name` and `openai-chat/name` choose for themselves.
    pub fn new(name: &str) -> Result<Self, Error> {
        Self::with_variables(name, |variable| std::env::var(variable).ok())
    }

    /// The same, with variables from somewhere else.
    pub fn with_variables(
        name: &str,
        variables: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, Error> {
        let name = name.trim();
        let (provider, model) = name.split_once('/').unwrap_or_default();
        let known = PREFIXES.into_iter().find(|(known, ..)| provider.eq_ignore_ascii_case(known));
        let Some((_, provider, api, usual_url)) = known.filter(|_| !model.is_empty()) else {
            return Err(Error::Invalid(format!(
                "'{name}' is not provider/name. The providers are openai, anthropic, gemini and \
                 ollama; for any server that is compatible with OpenAI, write openai/{name} and \
                 set OPENAI_BASE_URL."
            )));
        };
        let prefix = provider.to_uppercase();
        let var = |suffix| {
            let value = variables(&format!("{prefix}_{suffix}"))?;
            Some(Text::from(value.trim())).filter(|value| !value.is_empty())
        };
        let (own_url, key) = (var("BASE_URL"), var("API_KEY"));
        let url = reqwest::Url::parse(own_url.as_deref().unwrap_or(usual_url)).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            Error::Invalid(format!("{prefix}_BASE_URL must be a URL, such as {usual_url}."))
        })?;
        // OpenAI's regional hosts, such as eu.api.openai.com, count too.
        let is_openai =
            format!(".{}", url.host_str().unwrap_or_default()).ends_with(".api.openai.com");
        let api = api.unwrap_or(if is_openai { Api::Responses } else { Api::Chat });
        let needs_key = own_url.is_none() && api != Api::Ollama;
        let target = Target::new(format!("{provider}/{model}"), api);
        Ok(Self(Arc::new(Endpoint { target, prefix, url, key, needs_key, http: OnceLock::new() })))
    }

    /// The name of the API that it speaks, such as `Responses`.
    pub fn api(&self) -> &'static str {
        self.0.target.api.name()
    }
}

impl Endpoint {
    fn connect(&self, key: &str) -> Result<DynModel<Completion>, ModelError> {
        if key.is_empty() && self.needs_key {
            let advice = format!("{} needs a key. Set {}_API_KEY.", self.target.name, self.prefix);
            return Err(ModelError::new(ErrorKind::Auth, advice));
        }
        let http = self.http.get_or_init(|| Transport::to(&self.url)).as_ref().cloned();
        let http = http.map_err(|cause| {
            ModelError::new(ErrorKind::Invalid, format!("There is no HTTP client: {cause}."))
        })?;
        let url = self.url.as_str().trim_end_matches('/');
        Ok(self.target.api.connect(url, key, self.target.model(), http))
    }

    /// Sends a request, and sends it again at once for as long as a refusal shows what to change.
    async fn start(self: Arc<Self>, request: Request) -> Result<Parts, ModelError> {
        let key = request.key.clone().or_else(|| self.key.clone()).unwrap_or_default();
        let model = self.connect(&key)?;
        let (first, rest, offer) = loop {
            let (wire, offer) = convert::request(&request, &self.target)?;
            let mut received = receive(&model, wire, request.streamed);
            match received.next().await {
                Some(Err(error)) if self.target.learn_from(&error, &request) => {}
                first => break (first, received, offer),
            }
        };
        let (name, prefix) = (self.target.name.clone(), self.prefix.clone());
        let source = Source { name, prefix, origin: self.url.origin().ascii_serialization(), key };
        let parts = stream::iter(first).chain(rest).flat_map(move |received| {
            stream::iter(match received {
                Ok(Received::Text(text)) => vec![Ok(Part::Text(text))],
                Ok(Received::End(response)) => match source.failure_in(&response) {
                    Some(error) => vec![Err(error)],
                    None => {
                        let reasoning = reasoning::of(&response, &self.target).map(Part::Reasoning);
                        let answer = convert::answer(&response, &offer, !request.streamed);
                        reasoning.into_iter().chain([Part::End(answer)]).map(Ok).collect()
                    }
                },
                Err(error) => vec![Err(source.explain(&error))],
            })
        });
        Ok(parts.boxed())
    }
}

type Parts = BoxStream<'static, Result<Part, ModelError>>;

enum Received {
    Text(Text),
    End(Box<CompletionResponse>),
}

fn receive(
    model: &DynModel<Completion>,
    request: CompletionRequest,
    streamed: bool,
) -> BoxStream<'static, Result<Received, ProviderError>> {
    if !streamed {
        return stream::once(model.call(request)).map_ok(|it| Received::End(it.into())).boxed();
    }
    let items = match model.stream(request) {
        Ok(items) => items,
        Err(error) => return stream::once(future::err(error)).boxed(),
    };
    let next = |items: Option<CompletionStream>| async move {
        let Some(mut items) = items else { return Ok(None) };
        let text = match items.try_next().await? {
            Some(Item::Event(StreamEvent::Text { text, .. })) => text.into(),
            Some(_) => Text::new(),
            None => return Ok(Some((Received::End(items.finish().await?.into()), None))),
        };
        Ok(Some((Received::Text(text), Some(items))))
    };
    stream::try_unfold(Some(items), next).boxed()
}

impl Model for Provider {
    fn name(&self) -> &str {
        &self.0.target.name
    }

    fn lacks_key(&self) -> bool {
        self.0.key.is_none() && self.0.target.api != Api::Ollama
    }

    fn respond(&self, request: Request) -> Parts {
        stream::once(Arc::clone(&self.0).start(request)).try_flatten().boxed()
    }
}
