//! The providers that come built in.

use std::sync::OnceLock;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt, future};
use praisonai_plugin_api::Text;
use rig_core::completion::CompletionRequest;
use rig_core::operation::Completion;
use rig_core::providers::{anthropic, gemini, ollama, openai};
use rig_core::streaming::{CompletionStream, Item, StreamEvent};
use rig_core::{DynModel, ProviderError};
use rig_reqwest::reqwest;

use super::failure::Source;
use super::transport::Transport;
use super::{ErrorKind, Model, ModelError, Part, Request, convert};
use crate::Error;

/// Anthropic needs a limit. This is for its models that the client library does not know.
const ANTHROPIC_MAX_TOKENS: u64 = 4096;

#[derive(Clone, Copy, PartialEq)]
enum Api {
    OpenAi,
    Anthropic,
    Gemini,
    Ollama,
}

const APIS: [(&str, Api, &str); 4] = [
    ("openai", Api::OpenAi, "https://api.openai.com/v1"),
    ("anthropic", Api::Anthropic, "https://api.anthropic.com"),
    ("gemini", Api::Gemini, "https://generativelanguage.googleapis.com"),
    ("ollama", Api::Ollama, "http://localhost:11434"),
];

/// A model of OpenAI or a compatible server, Anthropic, Gemini or Ollama.
pub struct Provider {
    name: String,
    api: Api,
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
        let known = APIS.into_iter().find(|(known, ..)| provider.eq_ignore_ascii_case(known));
        let Some((provider, api, usual_url)) = known.filter(|_| !model.is_empty()) else {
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
        let needs_key = own_url.is_none() && api != Api::Ollama;
        let name = format!("{provider}/{model}");
        Ok(Self { name, api, prefix, url, key, needs_key, http: OnceLock::new() })
    }

    fn connect(&self, key: &str) -> Result<DynModel<Completion>, ModelError> {
        let http = self.http.get_or_init(|| Transport::to(&self.url)).as_ref().cloned();
        let http = http.map_err(|cause| {
            ModelError::new(ErrorKind::Invalid, format!("There is no HTTP client: {cause}."))
        })?;
        let url = self.url.as_str().trim_end_matches('/');
        let (_, model) = self.name.split_once('/').unwrap_or_default();
        Ok(match self.api {
            Api::OpenAi => {
                openai::OpenAIConfig::new(key).with_base_url(url).connect(http).chat(model).erase()
            }
            Api::Anthropic => {
                let client = anthropic::AnthropicConfig::new(key).with_base_url(url).connect(http);
                let mut model = client.completion(model);
                model.wire.default_max_tokens.get_or_insert(ANTHROPIC_MAX_TOKENS);
                model.erase()
            }
            Api::Gemini => {
                let client = gemini::GeminiConfig::new(key).with_base_url(url).connect(http);
                client.completion(model).erase()
            }
            Api::Ollama => {
                let config = ollama::OllamaConfig::new().with_base_url(url).with_api_key(key);
                config.connect(http).completion(model).erase()
            }
        })
    }

    fn start(&self, request: &Request) -> Result<Parts<ModelError>, ModelError> {
        let key = request.key.clone().or_else(|| self.key.clone()).unwrap_or_default();
        if key.is_empty() && self.needs_key {
            let advice = format!("{} needs a key. Set {}_API_KEY.", self.name, self.prefix);
            return Err(ModelError::new(ErrorKind::Auth, advice));
        }
        let (model, wire) =
            (self.connect(&key)?, convert::request(request, self.api == Api::Gemini)?);
        let (name, prefix) = (self.name.clone(), self.prefix.clone());
        let source = Source { name, prefix, origin: self.url.origin().ascii_serialization(), key };
        let parts = if request.streamed {
            streamed(&model, wire)
        } else {
            let response = model.call(wire);
            stream::once(async {
                convert::answer(&response.await?, true)
                    .map(Part::End)
                    .map_err(ProviderError::Provider)
            })
            .boxed()
        };
        Ok(parts.map_err(move |error| source.explain(&error)).boxed())
    }
}

type Parts<E> = BoxStream<'static, Result<Part, E>>;

fn streamed(model: &DynModel<Completion>, request: CompletionRequest) -> Parts<ProviderError> {
    let items = match model.stream(request) {
        Ok(items) => items,
        Err(error) => return stream::once(future::err(error)).boxed(),
    };
    let next = |items: Option<CompletionStream>| async move {
        let Some(mut items) = items else { return Ok(None) };
        let text = match items.try_next().await? {
            Some(Item::Event(StreamEvent::Text { text, .. })) => text.into(),
            Some(_) => Text::new(),
            None => {
                let answer = convert::answer(&items.finish().await?, false)
                    .map_err(ProviderError::Provider)?;
                return Ok(Some((Part::End(answer), None)));
            }
        };
        Ok(Some((Part::Text(text), Some(items))))
    };
    stream::try_unfold(Some(items), next).boxed()
}

impl Model for Provider {
    fn name(&self) -> &str {
        &self.name
    }

    fn lacks_key(&self) -> bool {
        self.key.is_none() && self.api != Api::Ollama
    }

    fn respond(&self, request: Request) -> Parts<ModelError> {
        self.start(&request).unwrap_or_else(|error| stream::once(future::err(error)).boxed())
    }
}
