//! A plugin as text for a person.

use anyhow::Result;
use praisonai_host::admit::Status;
use praisonai_host::api::manifest::{HookInfo, Role};
use praisonai_host::{DryRun, Inventory, PluginInfo, Tool};

use super::json::Parts;
use super::{as_started, bundle};
use crate::output::{self, one_line};

/// The most characters of a description in the table.
const DESCRIPTION: usize = 40;

pub fn table<'a>(plugins: impl Iterator<Item = &'a PluginInfo>) -> Result<()> {
    let rows = plugins.map(|plugin| {
        let description = match &plugin.code {
            Ok(_) => output::shortened(&one_line(&plugin.manifest.description), DESCRIPTION),
            Err(cause) => format!("can't be read: {}", one_line(cause)),
        };
        [one_line(plugin.name()), plugin.source.to_string(), status(plugin).into(), description]
    });
    output::table(["Name", "Source", "Status", "Description"], rows)
}

fn status(plugin: &PluginInfo) -> &'static str {
    match plugin.status {
        Status::Ready | Status::Loaded if plugin.settings.watch_only => "watch only",
        status => status.name(),
    }
}

/// The name, and then a line for each known field. A dry run adds options and tool parameters.
pub fn details(inventory: &Inventory, plugin: &PluginInfo, dry_run: Option<&DryRun>) -> String {
    let dry_run = dry_run.filter(|dry_run| dry_run.has_loaded(plugin));
    let plugin = as_started(plugin, dry_run);
    let manifest = &plugin.manifest;
    let mut sheet = Sheet(one_line(plugin.name()));
    sheet.field("ID", plugin.name());
    sheet.field("Source", &plugin.source.to_string());
    sheet.field("Status", status(plugin));
    sheet.field("Managed by", &plugin.managed_by.as_deref().map(output::path).unwrap_or_default());
    sheet.field("Description", &manifest.description);
    sheet.field("Version", &manifest.version);
    sheet.field("Author", &manifest.author);
    sheet.field("Path", &plugin.path.as_deref().map(output::path).unwrap_or_default());
    sheet.field("Core", &manifest.core);
    sheet.joined("Requires", &manifest.requires);
    sheet.joined("Conflicts", &manifest.conflicts);
    sheet.joined("Modifies", &manifest.modifies);
    sheet.joined("Hooks", manifest.hooks.iter().map(hook));
    if inventory.requests_conversation(plugin) == Some(true) {
        let granted = if plugin.conversation_granted() { "granted" } else { "not granted" };
        sheet.field("Conversation", granted);
    }
    match &plugin.code {
        Err(cause) => sheet.field("Error", cause),
        Ok(_) if plugin.complete => sheet.joined("Protocols", manifest.protocols()),
        Ok(_) => sheet.field(
            if manifest.hooks.is_empty() { "Hooks and tools" } else { "Tools" },
            if plugin.is_python() {
                "not known until it runs; add --load"
            } else {
                "not known until it is built"
            },
        ),
    }
    if let Some(dry_run) = dry_run {
        sheet.list("Tools", dry_run.tools(plugin).map(|it| tool(&signature(it), it.description())));
        sheet.joined("Options", dry_run.option_names(plugin).unwrap_or_else(|| vec!["any".into()]));
    } else {
        sheet.list("Tools", manifest.tools.iter().map(|it| tool(&it.name, &it.description)));
    }
    if let Some(bundle) = bundle(plugin) {
        let parts = Parts::of(bundle);
        sheet.joined("Skills", parts.skills);
        sheet.joined("Commands", parts.commands);
        sheet.joined("Agents", parts.agents);
        sheet.joined("MCP servers", parts.mcp_servers);
        sheet.joined("Hook handlers", parts.hook_names);
        sheet.joined("Monitors", parts.monitors);
        sheet.joined("Output styles", parts.output_styles);
        sheet.list("Runs", bundle.programs());
        sheet.list("Switched off", parts.disabled_parts);
    }
    sheet.list("Warnings", plugin.caveats());
    sheet.0
}

fn hook(hook: &HookInfo) -> String {
    let role = (hook.role != Role::Unknown).then(|| hook.role.to_string());
    let priority = (hook.priority != 0).then(|| format!("priority {}", hook.priority));
    let matcher = hook.matcher.as_ref().map(|matcher| format!("only {matcher}"));
    let traits: Vec<_> = [role, priority, matcher].into_iter().flatten().collect();
    if traits.is_empty() {
        hook.name.clone()
    } else {
        format!("{} ({})", hook.name, traits.join(", "))
    }
}

fn tool(name: &str, description: &str) -> String {
    description
        .lines()
        .next()
        .map_or_else(|| name.to_owned(), |summary| format!("{name}: {summary}"))
}

/// As in `greet(name, title?)`.
fn signature(tool: &Tool) -> String {
    let schema = tool.parameters();
    let required = || schema["required"].as_array().into_iter().flatten();
    let names =
        schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
    let names = names.map(|name| {
        let is_required = required().any(|it| it.as_str() == Some(name));
        format!("{name}{}", if is_required { "" } else { "?" })
    });
    format!("{}({})", tool.name(), names.collect::<Vec<_>>().join(", "))
}

/// Labelled lines. What is empty is left out.
struct Sheet(String);

impl Sheet {
    fn field(&mut self, label: &str, value: &str) {
        if !value.is_empty() {
            self.0 += &format!("\n{label}: {}", one_line(value));
        }
    }

    fn joined(&mut self, label: &str, items: impl IntoIterator<Item = impl ToString>) {
        let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
        self.field(label, &items.join(", "));
    }

    fn list(&mut self, label: &str, items: impl IntoIterator<Item = impl ToString>) {
        let lines = items.into_iter().map(|item| format!("\n  {}", one_line(&item.to_string())));
        let lines: String = lines.collect();
        if !lines.is_empty() {
            self.0 += &format!("\n{label}:{lines}");
        }
    }
}
