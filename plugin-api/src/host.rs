//! Calls from a plugin to its host.

use std::fmt;
use std::sync::Arc;

use praisonai_plugin_abi::{Call, Handler, Status};

use crate::glue::service;
use crate::needs_core::needs_core_1_1;
use crate::{Context, Map, Text, Value};

/// A plugin's handle to its host. A hook, a tool or `new` gets it by taking a `&Host`. A clone
/// works from any thread.
///
/// ```
/// # use praisonai_plugin_api::prelude::*;
/// /// Report the average duration of a run.
/// #[tool]
/// fn average(host: &Host) -> Result<Value, HostError> {
///     host.query("metrics", "average_duration_ms", Map::new())
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Host(Arc<Handler>);

/// Why the host did not do what a plugin asked.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HostError {
    /// A plugin denied it.
    Denied(String),
    /// It could not be done.
    Failed(String),
}

impl Host {
    #[doc(hidden)]
    pub fn new(services: Handler) -> Self {
        Self(Arc::new(services))
    }

    /// Another handle to the same host, with its own count of clones.
    pub(crate) fn separate(&self) -> Self {
        let services = self.0.clone();
        Self::new(Handler::new(move |call| services.call(call)))
    }

    /// Whether a clone of it exists.
    pub(crate) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    /// Asks `plugin`, which this one must require, one of its `#[query]` functions.
    pub fn query(&self, plugin: &str, query: &str, arguments: Map) -> Result<Value, HostError> {
        self.call(service::QUERY, Map::empty(), &[plugin.into(), query.into(), arguments.into()])
    }

    /// Calls any plugin's tool, through all the hooks. Pass the context that you were given. The
    /// call then meets the same plugins as the action that you are serving, and the same user is
    /// asked for approval.
    pub fn call_tool(
        &self,
        context: &Context,
        tool: &str,
        arguments: Map,
    ) -> Result<Value, HostError> {
        self.call(service::CALL_TOOL, context.as_map(), &[tool.into(), arguments.into()])
    }

    /// Fires an event that the host application defined, and returns its data as edited.
    pub fn emit(&self, context: &Context, event: &str, data: Map) -> Result<Value, HostError> {
        self.call(service::EMIT, context.as_map(), &[event.into(), data.into()])
    }

    /// Puts a question to the model, and blocks until it has the answer. `instructions` is the
    /// system prompt. Pass the context that you were given.
    ///
    /// The user must grant the plugin `allow_model`. The request passes the other plugins' hooks,
    /// and none of this plugin's. Its time does not count against `hook_timeout`.
    ///
    /// ```
    /// # use praisonai_plugin_api::prelude::*;
    /// /// Translate a text into French.
    /// #[tool]
    /// fn to_french(host: &Host, context: &Context, text: &str) -> Result<Text, HostError> {
    ///     host.ask_model(context, "Translate the user's text into French.", text)
    /// }
    /// ```
    pub fn ask_model(
        &self,
        context: &Context,
        instructions: &str,
        question: &str,
    ) -> Result<Text, HostError> {
        needs_core_1_1();
        let fields = [instructions.into(), question.into()];
        Ok(self.call(service::ASK_MODEL, context.as_map(), &fields)?.to_text())
    }

    #[doc(hidden)]
    pub fn call(&self, name: &str, context: &Map, fields: &[Value]) -> Result<Value, HostError> {
        let Some(reply) = self.0.call(&Call::new(name, context, fields)) else {
            return Ok(Value::Null);
        };
        match reply.status {
            Status::ANSWER => Ok(reply.value),
            Status::DENY => Err(HostError::Denied(reply.message.into())),
            _ => Err(HostError::Failed(reply.message.into())),
        }
    }
}

impl fmt::Display for HostError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Denied(message) | Self::Failed(message)) = self;
        f.write_str(message)
    }
}

impl std::error::Error for HostError {}
