//! Models: the trait, the providers that implement it, and the one way in which they are asked.

mod api;
mod client;
mod convert;
mod effort;
pub(crate) mod ending;
mod failure;
mod offer;
mod provider;
pub(crate) mod reasoning;
pub(crate) mod result;
pub(crate) mod schema;
mod shown;
mod target;
mod transport;

use std::fmt;
use std::time::Duration;

pub use client::Client;
pub(crate) use client::{Delivery, Reply};
pub use effort::Effort;
use futures::stream::BoxStream;
pub use praisonai_host::dispatch::Answer;
use praisonai_plugin_api::{List, Map, Text};
pub use provider::Provider;

/// Something that answers requests. [`Provider`] is those that come built in.
pub trait Model: Send + Sync + 'static {
    /// Its name, as `provider/name`.
    fn name(&self) -> &str;

    /// Whether it has no key and could use one, so that `on_auth` is asked first.
    fn lacks_key(&self) -> bool {
        false
    }

    /// Makes one attempt: any number of [`Part::Text`], perhaps a [`Part::Reasoning`], and then
    /// [`Part::End`].
    fn respond(&self, request: Request) -> BoxStream<'static, Result<Part, ModelError>>;
}

/// A request that has passed `before_llm`. It has no `Debug`, since it may hold a key.
#[derive(Clone)]
#[non_exhaustive]
pub struct Request {
    /// The conversation, in the shape of [`praisonai_plugin_api::message`].
    pub messages: List,
    /// The other parameters, such as `temperature`, `max_tokens` and `reasoning_effort`.
    pub params: Map,
    /// Each tool's `name`, `description` and `parameters`.
    pub tools: List,
    /// Whether the caller wants text as it is written.
    pub streamed: bool,
    /// A key from `on_auth`, to use in place of the model's own.
    pub key: Option<Text>,
}

/// A part of an answer.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Part {
    /// More text. An empty one shows that the model is still at work.
    Text(Text),
    /// What the model wants back with its reply, in a form of its own. Later requests have it under
    /// the key `reasoning` of that message.
    Reasoning(Map),
    /// The rest of the answer.
    End(Answer),
}

/// Why an attempt failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModelError {
    /// What kind of failure it is.
    pub kind: ErrorKind,
    /// What happened and what to do. Hooks get this, so it quotes no request, reply or key.
    pub message: String,
    /// What the provider said. Only the user gets this, since it may quote the conversation.
    pub detail: String,
    /// How long the provider asks us to wait.
    pub retry_after: Option<Duration>,
}

/// The kind of a [`ModelError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The key is missing or was refused.
    Auth,
    /// There were too many requests.
    RateLimit,
    /// The provider failed.
    Server,
    /// It could not be reached, or its answer broke off.
    Connection,
    /// It went silent.
    Timeout,
    /// The conversation does not fit its context.
    ContextFull,
    /// It refused the request, or its answer makes no sense.
    Invalid,
}

impl ErrorKind {
    /// The `error_kind` that hooks are told.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auth => "auth",
            Self::RateLimit => "rate_limit",
            Self::Server => "server",
            Self::Connection => "connection",
            Self::Timeout => "timeout",
            Self::ContextFull => "context_full",
            Self::Invalid => "invalid",
        }
    }

    fn is_transient(self) -> bool {
        matches!(self, Self::RateLimit | Self::Server | Self::Connection | Self::Timeout)
    }
}

impl ModelError {
    /// A failure with no detail.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), detail: String::new(), retry_after: None }
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.detail.as_str() {
            "" => f.write_str(&self.message),
            detail => write!(f, "{} ({detail})", self.message),
        }
    }
}

impl std::error::Error for ModelError {}
