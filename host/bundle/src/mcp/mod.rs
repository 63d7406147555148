//! Reads `.mcp.json`, and fills in a server's variables when it is launched.

mod tool_names;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

pub use self::tool_names::McpToolNames;
use super::error::Warning;
use super::folder::Folder;
use super::json::{self, Object};
use super::layout::{self, Source};
use super::manifest::Layout;
use super::unsupported::Unsupported;
use super::variables::{self, Variables};

/// An MCP server that a bundle declares.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct McpServer {
    /// Its name within the bundle.
    pub name: String,
    /// How to reach it, as written. [`launch`](Self::launch) fills in the variables.
    pub transport: Transport,
    /// False if the bundle switches it off.
    pub enabled: bool,
    /// Its other fields, as written.
    pub extra: serde_json::Map<String, Value>,
    root: Arc<Path>,
    layout: Layout,
}

/// How to reach an MCP server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transport {
    /// A program to start, with no shell.
    Stdio {
        /// The program.
        command: String,
        /// Its arguments.
        args: Vec<String>,
        /// Additions to its environment.
        env: BTreeMap<String, String>,
        /// Where it starts, if not in the project.
        cwd: Option<PathBuf>,
    },
    /// A server that is already running.
    Remote {
        /// What it speaks.
        protocol: Protocol,
        /// Its address.
        url: String,
        /// Headers for each request.
        headers: BTreeMap<String, String>,
    },
}

/// What a remote MCP server speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// Streamable HTTP.
    Http,
    /// The older HTTP with server-sent events.
    Sse,
    /// WebSocket.
    WebSocket,
}

/// A server with its variables filled in. It may hold secrets, so it has no `Debug`.
#[non_exhaustive]
pub struct Launch {
    /// How to reach it.
    pub transport: Transport,
    /// The variables that had neither a value nor a default, and stay as written.
    pub unset: Vec<String>,
}

impl McpServer {
    /// Why this host can't run it, if it can't.
    pub fn unsupported(&self) -> Option<Unsupported> {
        let part = || format!("MCP server '{}'", self.name);
        let reason = "signing in with OAuth is not supported";
        self.extra.contains_key("oauth").then(|| Unsupported::new(part(), reason))
    }

    /// The shell command that prints more headers for it, as a JSON object.
    pub fn headers_helper(&self) -> Option<&str> {
        self.extra.get("headersHelper")?.as_str()
    }

    /// Expands `${NAME}` and `${NAME:-default}` from `variables`, then from `environment`. In the
    /// Agent Plugins layout only the root and data folders expand, and never in a URL or header.
    pub fn launch(
        &self,
        variables: &Variables,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Launch {
        let portable = self.layout == Layout::AgentPlugins;
        let lookup = |name: &str| match variables.get(name) {
            _ if portable && !matches!(name, "PLUGIN_ROOT" | "PLUGIN_DATA") => None,
            Some(value) => Some(value.to_owned()),
            None => environment(name),
        };
        let mut unset = Vec::new();
        let mut expand = |text: &mut String| *text = variables::expand(text, &lookup, &mut unset);
        let mut transport = self.transport.clone();
        match &mut transport {
            Transport::Stdio { command, args, env, cwd } => {
                let mut dir = cwd.as_ref().map(|dir| dir.to_string_lossy().into_owned());
                args.iter_mut().chain(env.values_mut()).chain(&mut dir).for_each(&mut expand);
                // A relative program is the bundle's, never a file of that name in the project.
                let is_relative = command.starts_with("./");
                expand(command);
                *cwd = dir.or_else(|| portable.then(String::new)).map(|dir| self.root.join(dir));
                if is_relative {
                    let base = cwd.as_deref().filter(|_| !portable).unwrap_or(&self.root);
                    *command = base.join(&command[2..]).to_string_lossy().into_owned();
                }
                for (name, value) in variables.environment() {
                    env.entry(name.to_owned()).or_insert_with(|| value.to_owned());
                }
            }
            Transport::Remote { .. } if portable => {}
            Transport::Remote { url, headers, .. } => {
                headers.values_mut().chain([url]).for_each(expand)
            }
        }
        unset.sort();
        unset.dedup();
        Launch { transport, unset }
    }
}

impl Transport {
    fn new(fields: &Object) -> Result<Self, String> {
        let required =
            |key| json::text(fields, key).ok_or_else(|| format!("its `{key}` is missing or empty"));
        let is_remote = fields.contains_key("url") && !fields.contains_key("command");
        let kind = json::text(fields, "type").or_else(|| json::text(fields, "transport"));
        let kind = kind.as_deref().unwrap_or(if is_remote { "http" } else { "stdio" });
        let protocol = match kind.to_lowercase().replace(['-', '_'], "").as_str() {
            "stdio" => {
                return Ok(Self::Stdio {
                    command: required("command")?,
                    args: json::texts(fields, "args")?,
                    env: json::text_map(fields, "env")?,
                    cwd: json::text(fields, "cwd").map(PathBuf::from),
                });
            }
            "http" | "streamablehttp" => Protocol::Http,
            "sse" => Protocol::Sse,
            "ws" => Protocol::WebSocket,
            _ => return Err(format!("its type '{kind}' is not stdio, http, sse or ws")),
        };
        let mut headers = json::text_map(fields, "http_headers")?;
        headers.extend(json::text_map(fields, "headers")?);
        if let Some(name) = json::text(fields, "bearer_token_env_var") {
            headers.entry("Authorization".into()).or_insert(format!("Bearer ${{{name}}}"));
        }
        Ok(Self::Remote { protocol, url: required("url")?, headers })
    }
}

/// Of two servers with one name, the later source's is kept.
pub(super) fn read(folder: &Folder, sources: &[Source], layout: Layout) -> Vec<McpServer> {
    let mut servers = BTreeMap::new();
    for (file, object) in layout::objects(folder, sources, ".mcp.json", json::parse)
        .into_iter()
        .filter_map(|it| folder.or_warn(it.map_err(Warning::of_whole_file)))
    {
        let wrapped = object.iter().find(|(key, _)| json::same_key(key, "mcpServers"));
        let declared = match wrapped {
            None => &object,
            Some((_, Value::Object(declared))) => declared,
            Some(_) => {
                let warning = Warning::new(file, "`mcpServers` must be an object of servers");
                folder.warn(warning.of_whole_file());
                continue;
            }
        };
        for (name, value) in declared.iter().filter(|(name, _)| !name.starts_with('$')) {
            match server(folder, layout, name, value) {
                Ok(server) => drop(servers.insert(name.clone(), server)),
                Err(cause) => folder
                    .warn(Warning::new(&file, format!("the server '{name}' is skipped: {cause}"))),
            }
        }
    }
    servers.into_values().collect()
}

fn server(folder: &Folder, layout: Layout, name: &str, value: &Value) -> Result<McpServer, String> {
    let fields = value.as_object().ok_or("it must be an object")?;
    let typed = ["type", "command", "args", "env", "cwd", "url", "headers"];
    Ok(McpServer {
        name: name.to_owned(),
        transport: Transport::new(fields)?,
        enabled: !json::is_set(fields, "disabled")
            && fields.get("enabled") != Some(&Value::Bool(false)),
        extra: json::others(fields, &typed),
        root: Arc::clone(folder.root()),
        layout,
    })
}
