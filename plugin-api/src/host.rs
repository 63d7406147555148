//! Calls from a plugin to its host.

use std::fmt;
use std::sync::Arc;

use praisonai_plugin_abi::{Call, Handler, Status};

use crate::glue::service;
use crate::{Context, Map, Value};

/// A plugin's way to its host. A hook, a tool or `new` gets it by taking a `&Host`; a clone works
/// from any thread.
///
/// ```
/// # use praisonai_plugin_api::prelude::*;
/// /// Report the average duration of a run.
/// #[tool]
/// fn average(host: &Host) -> Result<Value, praisonai_plugin_api::HostError> {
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
    pub(crate) fn new(services: Handler) -> Self {
        Self(Arc::new(services))
    }

    /// Asks `plugin`, which this one must require, one of its `#[query]` functions.
    pub fn query(&self, plugin: &str, query: &str, arguments: Map) -> Result<Value, HostError> {
        self.call(service::QUERY, Map::empty(), &[plugin.into(), query.into(), arguments.into()])
    }

    /// Calls any plugin's tool, through all the hooks. Nobody is asked for approval.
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

    pub(crate) fn call(
        &self,
        name: &str,
        context: &Map,
        fields: &[Value],
    ) -> Result<Value, HostError> {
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
