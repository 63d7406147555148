//! Names the parts of a bundle that are kept but can't run in this host.

use std::fmt;

use super::folder::Folder;
use super::hooks::{Action, HookHandler};
use super::layout::Layout;
use super::manifest::BundleManifest;
use super::markdown::Document;
use super::mcp::{McpServer, Protocol, Transport};

/// A part of a bundle that can't run in this host.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unsupported {
    /// The part, such as `MCP server 'radar'`.
    pub part: String,
    /// Why it can't run.
    pub reason: String,
}

/// Components of other hosts: the manifest's field, the usual place, and what they are.
const FOREIGN: [(&str, &str, &str); 4] = [
    ("lspServers", ".lsp.json", "language servers"),
    ("outputStyles", "output-styles", "output styles"),
    ("workflows", "workflows", "workflows"),
    ("apps", ".app.json", "app connectors"),
];

impl Unsupported {
    fn new(part: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { part: part.into(), reason: reason.into() }
    }
}

impl fmt::Display for Unsupported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.part, self.reason)
    }
}

pub(super) fn foreign_parts(folder: &Folder, manifest: &BundleManifest) -> Vec<Unsupported> {
    let present = |field, place| manifest.extra.contains_key(field) || folder.has(place);
    let foreign = FOREIGN.into_iter().filter(|(field, place, _)| present(*field, place));
    let mut parts: Vec<_> =
        foreign.map(|(.., what)| Unsupported::new(what, "this host has none")).collect();
    if manifest.layout == Layout::AgentPlugins {
        let unread = ["agents", "commands", "hooks"].into_iter().filter(|name| folder.has(name));
        parts.extend(unread.map(|name| {
            Unsupported::new(
                format!("{name}/"),
                format!("this layout keeps them in dev.openhands/{name}/"),
            )
        }));
    }
    parts
}

pub(super) fn handler(handler: &HookHandler) -> Option<Unsupported> {
    let reason = match &handler.action {
        _ if handler.event.hook().is_none() => "this host has no such event".to_owned(),
        Action::Other { kind } => format!("handlers of type '{kind}' are not supported"),
        _ => return None,
    };
    Some(Unsupported::new(format!("{} hook", handler.event), reason))
}

pub(super) fn server(server: &McpServer) -> Option<Unsupported> {
    let reason = match server.transport {
        Transport::Remote { protocol: Protocol::Sse, .. } => "the SSE transport is not supported",
        Transport::Remote { protocol: Protocol::WebSocket, .. } => "WebSocket is not supported",
        _ if server.extra.contains_key("oauth") => "signing in with OAuth is not supported",
        _ if server.extra.contains_key("headersHelper") => "`headersHelper` is not supported",
        _ => return None,
    };
    Some(Unsupported::new(format!("MCP server '{}'", server.name), reason))
}

pub(super) fn keys(
    kind: &str,
    name: &str,
    document: &Document,
) -> impl Iterator<Item = Unsupported> {
    let keys = ["hooks", "mcpServers", "mcp_config", "permissionMode"].into_iter();
    keys.filter(|key| document.frontmatter().get(key).is_some()).map(move |key| {
        Unsupported::new(format!("`{key}` of {kind} '{name}'"), "it has no effect in frontmatter")
    })
}
