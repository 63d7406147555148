//! Runs `http` and `mcp_tool` handlers, through a client that the application supplies.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use praisonai_plugin_api::{Context, Map, Value};
use regex::{Captures, Regex};

use super::ActiveBundle;
use crate::McpServer;

/// Reaches the servers that bundles' `http` and `mcp_tool` handlers name. Each method blocks, keeps
/// to its timeout, and quotes no address or header in what it returns.
pub trait HookClient: Send + Sync + 'static {
    /// Posts JSON, and follows no redirect.
    fn post(&self, post: &HookPost) -> HookOutcome;

    /// Calls a tool, and starts its server if need be.
    fn call_tool(&self, call: &HookToolCall) -> HookOutcome;
}

/// How a request of a [`HookClient`] ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HookOutcome {
    /// With this text, which counts as a command's output.
    Answered(String),
    /// With an error status or a tool's error, which counts as an unexpected exit code.
    Refused(String),
    /// With no answer, for this reason.
    Failed(String),
}

/// What an `http` handler sends. It may hold secrets, so it has no `Debug`.
#[non_exhaustive]
pub struct HookPost {
    /// The address.
    pub url: String,
    /// The headers.
    pub headers: BTreeMap<String, String>,
    /// The event, as JSON.
    pub body: String,
    /// How long the whole answer may take.
    pub timeout: Duration,
}

/// What an `mcp_tool` handler calls.
#[derive(Debug)]
#[non_exhaustive]
pub struct HookToolCall {
    /// The handler's bundle.
    pub bundle: ActiveBundle,
    /// One of its servers.
    pub server: McpServer,
    /// The server's own name for the tool.
    pub tool: String,
    /// The arguments.
    pub input: Map,
    /// Where the event belongs.
    pub context: Context,
    /// How long the answer may take, with the server's start.
    pub timeout: Duration,
}

/// `$NAME`, or `${NAME}` with dots in the name.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\$(?:\{([A-Za-z_][\w.-]*)\}|([A-Za-z_]\w*))").expect("it is valid")
});

impl ActiveBundle {
    /// A header's value. It may hold the bundle's variables, and those of the environment that
    /// are `allowed`. Any other is empty.
    pub(super) fn header(&self, written: &str, allowed: &[String], context: &Context) -> String {
        let variables = self.secret_variables(context);
        let value = |found: &Captures| {
            let name = found.get(1).or(found.get(2)).expect("one matches").as_str();
            let of_environment = || self.env_var(allowed.iter().find(|it| *it == name)?);
            variables.get(name).map(str::to_owned).or_else(of_environment).unwrap_or_default()
        };
        REFERENCE.replace_all(written, value).into_owned()
    }

    /// An argument of a tool, with each `${path}` replaced by that part of the event, as text.
    pub(super) fn argument(&self, written: &Value, event: &Value, context: &Context) -> Value {
        let fill = |inner| self.argument(inner, event, context);
        let value = |found: &Captures| {
            let Some(path) = found.get(1).map(|it| it.as_str()) else { return found[0].to_owned() };
            let part = path.split('.').try_fold(event, |value, key| match value {
                Value::Array(items) => items.get(key.parse::<usize>().ok()?),
                _ => value.get(key),
            });
            match part.filter(|it| !it.is_null()) {
                Some(part) => part.to_text().to_string(),
                None => self.secret_variables(context).get(path).unwrap_or_default().to_owned(),
            }
        };
        match written {
            Value::String(text) => REFERENCE.replace_all(text, value).into_owned().into(),
            Value::Array(items) => Value::Array(items.iter().map(fill).collect()),
            Value::Object(map) => {
                Value::Object(map.iter().map(|(key, it)| (key, fill(it))).collect())
            }
            other => other.clone(),
        }
    }
}
