//! Names the parts of a bundle that are kept but can't run in this host.

use std::fmt;

use super::folder::Folder;
use super::manifest::BundleManifest;
use super::manifest::Layout;
use super::markdown::Document;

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
    ("themes", "themes", "themes"),
    ("workflows", "workflows", "workflows"),
    ("apps", ".app.json", "app connectors"),
];

impl Unsupported {
    pub(super) fn new(part: impl Into<String>, reason: impl Into<String>) -> Self {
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

pub(super) fn keys(
    kind: &str,
    name: &str,
    document: &Document,
) -> impl Iterator<Item = Unsupported> {
    let keys = ["hooks", "mcpServers", "mcp_config", "permissionMode"].into_iter();
    // A skill's hooks run. Claude Code too ignores those of a bundle's agent.
    let keys = keys.filter(move |key| *key != "hooks" || kind == "agent");
    keys.filter(|key| document.frontmatter().get(key).is_some()).map(move |key| {
        Unsupported::new(format!("`{key}` of {kind} '{name}'"), "it has no effect in frontmatter")
    })
}
