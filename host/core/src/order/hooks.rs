//! The order in which hooks run when an event fires.

use std::collections::{BTreeSet, HashMap};

use praisonai_plugin_api::manifest::{HookInfo, Role};

use super::{Requirement, kahn};
use crate::admit::{Inventory, PluginInfo, Status};
use crate::config::Authority;
use crate::discover::Source;

/// One hook's place in an event.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct OrderedHook<'a> {
    /// The plugin.
    pub plugin: &'a PluginInfo,
    /// The hook.
    pub hook: &'a HookInfo,
    /// Why it does not run, if it does not.
    pub skipped: Option<&'static str>,
    /// The hook's position in the plugin's manifest.
    pub(crate) position: usize,
}

impl OrderedHook<'_> {
    /// Whether it is a bundle's blocking handler or a Python hook, which both edit and judge. Those
    /// run after the other editors.
    pub(crate) fn also_guards(&self) -> bool {
        self.hook.role == Role::Editor
            && (self.plugin.source == Source::Bundle || self.plugin.is_python())
    }

    /// The administrator's editors run last, so that no other can undo their edits.
    fn stage(&self) -> (Role, Authority, bool) {
        let is_editor = self.hook.role == Role::Editor;
        let authority = if is_editor { self.plugin.authority } else { Authority::User };
        (self.hook.role, authority, self.also_guards())
    }
}

impl Inventory {
    /// Every hook of this name in the order in which they run, and then those that do not.
    pub fn explain(&self, hook: &str) -> Vec<OrderedHook<'_>> {
        hooks_by_event(self).remove(hook).unwrap_or_default()
    }
}

/// The same, for every event that has a hook.
pub(crate) fn hooks_by_event(inventory: &Inventory) -> HashMap<&str, Vec<OrderedHook<'_>>> {
    let mut events = HashMap::<_, Vec<_>>::new();
    // A file that a command names may lie in a plugin folder too, and so be found twice.
    let is_repeat = |plugin: &PluginInfo| {
        let is_original = |it: &PluginInfo| it.status != Status::Shadowed && it.path == plugin.path;
        plugin.status == Status::Shadowed
            && plugin.path.is_some()
            && inventory.plugins.iter().any(is_original)
    };
    for plugin in inventory.plugins.iter().filter(|plugin| !is_repeat(plugin)) {
        for (position, hook) in plugin.manifest.hooks.iter().enumerate() {
            let skipped =
                absence(plugin).or_else(|| Some(inventory.skip_reason(plugin, hook)?.describe()));
            events.entry(hook.name.as_str()).or_default().push(OrderedHook {
                plugin,
                hook,
                skipped,
                position,
            });
        }
    }
    let active = inventory.plugins.iter().filter(|plugin| absence(plugin).is_none());
    let active: HashMap<_, _> = active.map(|plugin| (plugin.key.as_str(), plugin)).collect();
    for hooks in events.values_mut() {
        hooks.sort_by_key(|entry| (entry.skipped.is_some(), entry.stage(), &entry.plugin.key));
        let running = hooks.partition_point(|entry| entry.skipped.is_none());
        hooks[..running]
            .chunk_by_mut(|a, b| a.stage() == b.stage())
            .for_each(|stage| sort(stage, &active));
    }
    events
}

fn absence(plugin: &PluginInfo) -> Option<&'static str> {
    match plugin.status {
        Status::Ready | Status::Loaded => None,
        Status::Disabled | Status::Paused => Some("the plugin is disabled"),
        Status::Untrusted => Some("the project is not trusted"),
        Status::Shadowed => Some("another plugin has its name"),
        Status::Suppressed => Some("pure mode is on"),
        Status::Forbidden => Some("the administrator does not allow the plugin"),
        Status::Failed => Some("the plugin can't load"),
    }
}

/// A plugin goes after those that it requires, then lower priority goes first, then name.
/// `stage` comes sorted by name.
fn sort(stage: &mut [OrderedHook<'_>], active: &HashMap<&str, &PluginInfo>) {
    let hooks_of = |key: &str| {
        let start = stage.partition_point(|entry| entry.plugin.key.as_str() < key);
        start..stage.partition_point(|entry| entry.plugin.key.as_str() <= key)
    };
    let needs = stage
        .iter()
        .map(|entry| required_by(entry.plugin, active).into_iter().flat_map(hooks_of).collect());
    let order = kahn::sort(&needs.collect::<Vec<_>>(), |index| stage[index].hook.priority);
    let sorted: Vec<_> = order.into_iter().map(|index| stage[index]).collect();
    stage.copy_from_slice(&sorted);
}

/// The keys of all that a plugin requires, directly or not. Active plugins form no cycle.
fn required_by<'a>(
    plugin: &'a PluginInfo,
    active: &HashMap<&str, &'a PluginInfo>,
) -> BTreeSet<&'a str> {
    let mut required = BTreeSet::new();
    let mut unvisited: Vec<_> = plugin.manifest.requires.iter().collect();
    while let Some(text) = unvisited.pop() {
        if let Some(&next) = active.get(Requirement::parse(text).key().as_str())
            && required.insert(next.key.as_str())
        {
            unvisited.extend(&next.manifest.requires);
        }
    }
    required
}
