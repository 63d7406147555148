//! The paths that carry a conversation, each with its API.

use axum::http::HeaderMap;
use praisonai_plugin_api::{Map, Text};

use super::anthropic::Messages;
use super::api::{Api, Format, Operation};
use super::chat::ChatCompletions;
use super::embeddings::{self, Embeddings};
use super::gemini::{CountTokens, Gemini};
use super::responses::{self, Conversation, Responses};
use super::segment::Listed;
use crate::refusal::Refusal;
use crate::review::Review;

pub(crate) const APIS: [&dyn Api; 4] = [&ChatCompletions, &Responses, &Messages, &Gemini];

#[derive(Clone)]
pub(crate) struct Route {
    pub api: &'static dyn Api,
    pub(super) format: &'static dyn Format,
    pub operation: Operation,
    /// The model or Azure's deployment, if the path names it.
    pub(super) model: Option<Text>,
    /// Whether the path asks for a stream.
    pub streams: bool,
}

impl Route {
    /// The route of a `POST` to this path.
    pub fn of(path: &str) -> Option<Self> {
        let (version, rest) = path.strip_prefix('/')?.split_once('/')?;
        match version {
            "v1" => Self::versioned(rest).or_else(|| Self::gemini(rest)),
            "v1beta" | "v1alpha" => Self::gemini(rest),
            "openai" => match rest.strip_prefix("deployments/") {
                Some(deployed) => {
                    let (model, rest) = deployed.split_once('/').filter(|it| is_name(it.0))?;
                    Some(Self { model: Some(model.into()), ..Self::openai(rest)? })
                }
                None => Self::openai(rest.strip_prefix("v1/").unwrap_or(rest)),
            },
            _ => None,
        }
    }

    /// Its `path`, with a placeholder for the model or the conversation that the path names.
    pub fn template(&self, path: &str) -> String {
        let named = match (&self.model, path.split_once("/conversations/")) {
            (_, Some((start, _))) => Some(format!("{start}/conversations/{{id}}/items")),
            (Some(model), None) => path
                .rsplit_once(&format!("s/{model}"))
                .map(|(start, end)| format!("{start}s/{{model}}{end}")),
            (None, None) => None,
        };
        named.unwrap_or_else(|| path.into())
    }

    /// The list of messages in its requests, if that can be read in segments.
    pub fn listed(&self) -> Option<Listed> {
        Some(Listed { api: self.api.name(), format: self.format, key: self.format.list_key()? })
    }

    /// Passes the response to a request that is for no reply through the hooks. Returns what may
    /// be sent, unless that is the response as it came.
    pub fn review_other(&self, review: &mut Review, json: &[u8]) -> Result<Option<Map>, Refusal> {
        match self.operation {
            Operation::Compact => responses::review_compaction(review, json),
            _ => review.finish_without_reply(embeddings::usage(json)).map(|()| None),
        }
    }

    fn new(api: &'static dyn Api, format: &'static dyn Format, operation: Operation) -> Self {
        Self { api, format, operation, model: None, streams: false }
    }

    fn versioned(path: &str) -> Option<Self> {
        match path {
            "messages" => Some(Self::new(&Messages, &Messages, Operation::Reply)),
            "messages/count_tokens" => Some(Self::new(&Messages, &Messages, Operation::Count)),
            _ => Self::openai(path),
        }
    }

    fn openai(path: &str) -> Option<Self> {
        let conversation =
            path.strip_prefix("conversations/").and_then(|it| it.strip_suffix("/items"));
        Some(match path {
            "chat/completions" => Self::new(&ChatCompletions, &ChatCompletions, Operation::Reply),
            "embeddings" => Self::new(&ChatCompletions, &Embeddings, Operation::Embed),
            "responses" => Self::new(&Responses, &Responses, Operation::Reply),
            "responses/compact" => Self::new(&Responses, &Responses, Operation::Compact),
            "responses/input_tokens" => Self::new(&Responses, &Responses, Operation::Count),
            _ if path == "conversations" || conversation.is_some_and(is_name) => {
                Self::new(&Responses, &Conversation, Operation::Store)
            }
            _ => return None,
        })
    }

    fn gemini(path: &str) -> Option<Self> {
        let named = path.strip_prefix("models/").or_else(|| path.strip_prefix("tunedModels/"))?;
        let (model, method) = named.rsplit_once(':').filter(|(model, _)| is_name(model))?;
        let route = match method {
            "generateContent" | "streamGenerateContent" => {
                Self::new(&Gemini, &Gemini, Operation::Reply)
            }
            "countTokens" => Self::new(&Gemini, &CountTokens, Operation::Count),
            "embedContent" | "batchEmbedContents" => {
                Self::new(&Gemini, &Embeddings, Operation::Embed)
            }
            _ => return None,
        };
        let streams = method == "streamGenerateContent";
        Some(Self { model: Some(model.into()), streams, ..route })
    }
}

/// The API of a request to any path.
pub(crate) fn api_of(path: &str, headers: &HeaderMap) -> &'static dyn Api {
    match Route::of(path) {
        Some(route) => route.api,
        None if path.starts_with("/v1/messages") => &Messages,
        None if headers.contains_key("anthropic-version") => &Messages,
        None if path.starts_with("/v1beta/") || headers.contains_key("x-goog-api-key") => &Gemini,
        None => &ChatCompletions,
    }
}

/// With `..`, however it is encoded, a name could lead to any of the upstream's routes.
fn is_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.@".contains(&byte))
}
