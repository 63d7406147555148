//! How the commands show a plugin.

mod json;
mod text;

pub use json::{Details, Entry};
use praisonai_host::api::manifest::Manifest;
use praisonai_host::config::Environment;
use praisonai_host::discover::Code;
use praisonai_host::{DryRun, Inventory, PluginInfo};
use praisonai_host_bundle::Bundle;
pub use text::{details, table};

/// Shows what is wrong with the enabled plugins, beside a command's result.
pub fn warn_of_problems(inventory: &Inventory) {
    inventory.problems.iter().for_each(|problem| tracing::warn!("{}", problem.message));
}

/// Shows `caveats`, and the faults in a bundle's files.
pub fn warn_of_faults(plugin: &PluginInfo, mut caveats: Vec<String>, environment: &Environment) {
    let faults = plugin.faults(environment);
    caveats.retain(|caveat| bundle(plugin).is_some() && !faults.contains(caveat));
    faults.iter().chain(&caveats).for_each(|it| tracing::warn!("{}: {it}", plugin.name()));
}

pub fn is_enabled(plugin: &PluginInfo) -> bool {
    plugin.enabled && plugin.holds_its_name()
}

/// The events that a plugin has hooks for.
pub fn hook_names(manifest: &Manifest) -> Vec<&str> {
    let mut names = Vec::from_iter(manifest.hooks.iter().map(|hook| hook.name.as_str()));
    names.dedup();
    names
}

/// A Python plugin's hooks and tools are known only once it runs, so take it from the dry run.
fn as_started<'a>(plugin: &'a PluginInfo, dry_run: Option<&'a DryRun>) -> &'a PluginInfo {
    let dry_run = dry_run.filter(|dry_run| plugin.is_python() && dry_run.has_loaded(plugin));
    dry_run.and_then(|dry_run| dry_run.inventory().get(plugin.name())).unwrap_or(plugin)
}

pub fn bundle(plugin: &PluginInfo) -> Option<&Bundle> {
    if let Ok(Code::Bundle(bundle)) = &plugin.code { Some(bundle) } else { None }
}
