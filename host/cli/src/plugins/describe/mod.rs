//! How the commands show a plugin.

mod json;
mod text;

pub use json::{Details, Entry};
use praisonai_host::discover::Code;
use praisonai_host::{Inventory, PluginInfo};
use praisonai_host_bundle::Bundle;
pub use text::{details, table};

/// Shows what is wrong with the enabled plugins, beside a command's result.
pub fn warn_of_problems(inventory: &Inventory) {
    inventory.problems.iter().for_each(|problem| tracing::warn!("{}", problem.message));
}

pub fn is_enabled(plugin: &PluginInfo) -> bool {
    plugin.enabled && plugin.holds_its_name()
}

pub fn bundle(plugin: &PluginInfo) -> Option<&Bundle> {
    if let Ok(Code::Bundle(bundle)) = &plugin.code { Some(bundle) } else { None }
}
