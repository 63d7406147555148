//! A plugin as JSON.

use std::borrow::Cow;

use praisonai_host::api::Value;
use praisonai_host::api::manifest::{HookInfo, Protocol};
use praisonai_host::{DryRun, Inventory, PluginInfo, Tool};
use praisonai_host_bundle::Bundle;
use serde::Serialize;

use super::{bundle, hook_names, is_enabled};

/// What `list` and `scan` print. A field is `None` if it is unknown until a `.rs` file is built.
#[derive(Serialize)]
pub struct Entry<'a> {
    id: &'a str,
    name: &'a str,
    version: &'a str,
    description: &'a str,
    source: String,
    enabled: bool,
    status: &'static str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    watch_only: bool,
    hooks: Option<Vec<&'a str>>,
    tools: Option<Vec<&'a str>>,
    requests_conversation: Option<bool>,
    conversation_granted: bool,
    path: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    managed_by: Option<Cow<'a, str>>,
    #[serde(flatten)]
    parts: Option<Parts<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a String>,
}

/// What a bundle adds.
#[derive(Serialize)]
pub(super) struct Parts<'a> {
    pub skills: Vec<&'a str>,
    pub commands: Vec<&'a str>,
    pub agents: Vec<&'a str>,
    pub mcp_servers: Vec<&'a str>,
    hook_handlers: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hook_names: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub monitors: Vec<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub output_styles: Vec<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub disabled_parts: &'a [String],
}

/// What `info`, `discover` and `load` print.
#[derive(Serialize)]
pub struct Details<'a> {
    #[serde(flatten)]
    entry: Entry<'a>,
    author: &'a str,
    core: &'a str,
    requires: &'a [String],
    conflicts: &'a [String],
    modifies: &'a [String],
    protocols: Option<Vec<Protocol>>,
    hook_details: &'a [HookInfo],
    #[serde(flatten)]
    tried: Option<Tried>,
}

/// The fields that are known only after loading.
#[derive(Serialize)]
struct Tried {
    loaded: bool,
    options: Option<Vec<String>>,
    tool_definitions: Vec<Value>,
}

impl<'a> Entry<'a> {
    pub fn new(inventory: &Inventory, plugin: &'a PluginInfo) -> Self {
        let manifest = &plugin.manifest;
        let hooks = hook_names(manifest);
        let tools = manifest.tools.iter().map(|tool| tool.name.as_str());
        Self {
            id: &manifest.name,
            name: &manifest.name,
            version: &manifest.version,
            description: &manifest.description,
            source: plugin.source.to_string(),
            enabled: is_enabled(plugin),
            status: plugin.status.name(),
            watch_only: plugin.settings.watch_only,
            hooks: (plugin.complete || !hooks.is_empty()).then_some(hooks),
            tools: plugin.complete.then(|| tools.collect()),
            requests_conversation: inventory.requests_conversation(plugin),
            conversation_granted: plugin.conversation_granted(),
            path: plugin.path.as_ref().map(|path| path.to_string_lossy()),
            managed_by: plugin.managed_by.as_ref().map(|path| path.to_string_lossy()),
            parts: bundle(plugin).map(Parts::of),
            warnings: &plugin.warnings,
            error: plugin.code.as_ref().err(),
        }
    }
}

impl<'a> Parts<'a> {
    pub fn of(bundle: &'a Bundle) -> Self {
        Self {
            skills: bundle.skills().iter().map(|it| it.name.as_str()).collect(),
            commands: bundle.commands().iter().map(|it| it.name.as_str()).collect(),
            agents: bundle.agents().iter().map(|it| it.name.as_str()).collect(),
            mcp_servers: bundle.mcp_servers().iter().map(|it| it.name.as_str()).collect(),
            hook_handlers: bundle.hooks().len(),
            hook_names: bundle.hook_names(),
            monitors: bundle.monitors().iter().map(|it| it.name.as_str()).collect(),
            output_styles: bundle.output_styles().iter().map(|it| it.name.as_str()).collect(),
            disabled_parts: bundle.disabled_parts(),
        }
    }
}

impl<'a> Details<'a> {
    pub fn all(inventory: &'a Inventory, dry_run: Option<&'a DryRun>) -> Vec<Self> {
        inventory.plugins.iter().map(|plugin| Self::new(inventory, plugin, dry_run)).collect()
    }

    pub fn new(inventory: &Inventory, plugin: &'a PluginInfo, dry_run: Option<&'a DryRun>) -> Self {
        let plugin = super::as_started(plugin, dry_run);
        let manifest = &plugin.manifest;
        let tried = dry_run.map(|dry_run| {
            let loaded = dry_run.has_loaded(plugin);
            Tried {
                loaded,
                options: dry_run.option_names(plugin),
                tool_definitions: dry_run.tools(plugin).map(Tool::definition).collect(),
            }
        });
        Self {
            entry: Entry::new(inventory, plugin),
            author: &manifest.author,
            core: &manifest.core,
            requires: &manifest.requires,
            conflicts: &manifest.conflicts,
            modifies: &manifest.modifies,
            protocols: plugin.complete.then(|| manifest.protocols()),
            hook_details: &manifest.hooks,
            tried,
        }
    }
}
