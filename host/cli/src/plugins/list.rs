//! `plugins list`.

use std::borrow::Cow;

use anyhow::Result;
use praisonai_host::{Inventory, PluginInfo};
use serde::Serialize;

use crate::host::Pure;
use crate::output;

/// The most characters of a description in the table.
const DESCRIPTION: usize = 40;

#[derive(clap::Args)]
pub struct Options {
    /// Show only enabled plugins
    #[arg(long)]
    enabled: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Entry<'a> {
    name: &'a str,
    version: &'a str,
    description: &'a str,
    source: String,
    enabled: bool,
    hooks: Option<Vec<&'a str>>,
    tools: Option<Vec<&'a str>>,
    requests_conversation: Option<bool>,
    conversation_granted: bool,
    path: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a String>,
}

pub fn run(options: &Options) -> Result<()> {
    let inventory = Pure::default().manager().discover_plugins()?;
    inventory.problems.iter().for_each(|problem| tracing::warn!("{}", problem.message));
    let shown = inventory.plugins.iter().filter(|plugin| !options.enabled || is_enabled(plugin));
    if options.json {
        return output::json(&shown.map(|plugin| entry(&inventory, plugin)).collect::<Vec<_>>());
    }
    output::line(format_args!("Plugins ({} available)", shown.clone().count()))?;
    let rows = shown.map(|plugin| {
        let description = plugin.code.as_ref().err().unwrap_or(&plugin.manifest.description);
        let description = description.chars().take(DESCRIPTION).collect();
        [plugin.name().into(), plugin.source.to_string(), plugin.status.name().into(), description]
    });
    output::table(["Name", "Source", "Status", "Description"], rows)
}

fn is_enabled(plugin: &PluginInfo) -> bool {
    plugin.enabled && plugin.holds_its_name()
}

fn entry<'a>(inventory: &Inventory, plugin: &'a PluginInfo) -> Entry<'a> {
    let manifest = &plugin.manifest;
    let mut hooks: Vec<_> = manifest.hooks.iter().map(|hook| hook.name.as_str()).collect();
    hooks.dedup();
    Entry {
        name: &manifest.name,
        version: &manifest.version,
        description: &manifest.description,
        source: plugin.source.to_string(),
        enabled: is_enabled(plugin),
        hooks: (plugin.complete || !hooks.is_empty()).then_some(hooks),
        tools: plugin
            .complete
            .then(|| manifest.tools.iter().map(|tool| tool.name.as_str()).collect()),
        requests_conversation: inventory.requests_conversation(plugin),
        conversation_granted: plugin.conversation_granted(),
        path: plugin.path.as_ref().map(|path| path.to_string_lossy()),
        warnings: &plugin.warnings,
        error: plugin.code.as_ref().err(),
    }
}
