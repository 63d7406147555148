//! What a handler does.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::json::{self, Object};

/// What a handler does.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Runs a command.
    Command {
        /// Shell code, or with `args` the program.
        command: String,
        /// The program's arguments. With these, no shell is involved.
        args: Option<Vec<String>>,
    },
    /// Asks a model.
    Prompt {
        /// The question, in which `$ARGUMENTS` stands for the event.
        prompt: String,
        /// The model that it would like.
        model: Option<String>,
    },
    /// Asks a model that may read files before it answers.
    Agent {
        /// The question, in which `$ARGUMENTS` stands for the event.
        prompt: String,
        /// The model that it would like.
        model: Option<String>,
    },
    /// Posts the event to a server.
    Http {
        /// The address.
        url: String,
        /// The headers, with their variables as written.
        headers: BTreeMap<String, String>,
        /// The environment variables that the headers may hold.
        allowed_env_vars: Vec<String>,
    },
    /// Calls a tool of one of the bundle's MCP servers.
    McpTool {
        /// The server, by its own name or as `plugin:BUNDLE:NAME`.
        server: String,
        /// The tool.
        tool: String,
        /// Its arguments, in which `${tool_input.path}` stands for that part of the event.
        input: serde_json::Map<String, Value>,
    },
    /// A type that we don't know.
    Other {
        /// Its `type`.
        kind: String,
    },
}

/// The shell that a script is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shell {
    /// `sh`.
    Posix,
    /// `bash`.
    Bash,
    /// `pwsh`.
    PowerShell,
}

impl Action {
    pub(super) fn new(fields: &Object) -> Result<Self, String> {
        let required = |key| json::text(fields, key).ok_or_else(|| format!("it has no `{key}`"));
        let (kind, model) = (json::text(fields, "type"), json::text(fields, "model"));
        Ok(match kind.as_deref().unwrap_or("command").to_lowercase().as_str() {
            "command" => {
                let has_args = fields.get("args").is_some_and(|args| !args.is_null());
                let args = has_args.then(|| json::texts(fields, "args")).transpose()?;
                Self::Command { command: required("command")?, args }
            }
            "prompt" => Self::Prompt { prompt: required("prompt")?, model },
            // OpenHands gives an agent its task as `system_prompt`.
            "agent" => {
                let prompt = required("system_prompt").or_else(|_| required("prompt"))?;
                Self::Agent { prompt, model }
            }
            "http" => Self::Http {
                url: required("url")?,
                headers: json::text_map(fields, "headers")?,
                allowed_env_vars: json::texts(fields, "allowedEnvVars")?,
            },
            "mcp_tool" => Self::McpTool {
                server: required("server")?,
                tool: required("tool")?,
                input: match fields.get("input") {
                    None | Some(Value::Null) => Object::new(),
                    Some(Value::Object(input)) => input.clone(),
                    Some(_) => return Err("its `input` must be an object".into()),
                },
            },
            kind => Self::Other { kind: kind.to_owned() },
        })
    }
}

impl Shell {
    pub(crate) fn named(name: &str) -> Result<Self, String> {
        match name.trim().to_lowercase().as_str() {
            "sh" => Ok(Self::Posix),
            "bash" => Ok(Self::Bash),
            "powershell" | "pwsh" => Ok(Self::PowerShell),
            _ => Err(format!("its `shell` must be bash or powershell, not '{name}'")),
        }
    }
}
