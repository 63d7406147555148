//! What is different about Python plugins: they load only by name, PraisonAI may run them itself,
//! and their hooks are known only once they run.

use praisonai_host_base::{PROGRAM, name};
use praisonai_plugin_api::manifest::Manifest;

use super::problem::{Problem, ProblemKind};
use super::{Inventory, PluginInfo, Status, Wanted, gates};
use crate::config::{Origin, Selection};
use crate::discover::{Code, Source};

impl PluginInfo {
    /// Whether it is a Python plugin.
    pub fn is_python(&self) -> bool {
        matches!(self.code, Ok(Code::Python(_)))
    }

    /// Whether `enabled: true` leaves it out, as it does built-ins and Python plugins.
    pub fn loads_only_by_name(&self) -> bool {
        self.origin == Origin::Linked || self.is_python()
    }
}

/// Whether the host runs inside PraisonAI, which looks in this plugin's place too.
pub(super) fn is_left_to_praisonai(plugin: &PluginInfo, wanted: &Wanted<'_>) -> bool {
    wanted.is_inside_praisonai
        && plugin.is_python()
        && matches!(plugin.origin, Origin::User | Origin::Project)
}

/// The Python product shares our list and some of our names, so a namesake is no fault.
pub(super) fn shadow_message(loser: &PluginInfo, holder: &PluginInfo) -> Option<String> {
    let (name, place) = (loser.name(), loser.place());
    let fix = match holder.code {
        _ if !loser.is_python() || holder.is_python() => return None,
        Ok(Code::Linked(_)) => format!("set `plugins.{}.python_interpreter`", loser.key),
        _ => "rename one of them".into(),
    };
    Some(format!(
        "The native plugin '{name}' ({}) takes the place of the Python one ({place}). \
         To run the Python one, {fix}.",
        holder.place()
    ))
}

/// Names the files that the user may take to be running.
pub(super) fn report_idle_files(inventory: &mut Inventory, wanted: &Wanted<'_>) {
    let files =
        inventory.plugins.iter().filter(|it| it.is_python() && it.source == Source::SingleFile);
    let enables_all = wanted.everything || wanted.config.enables_all();
    let notices = files.filter_map(|plugin| {
        let (name, word) = (plugin.name(), name::shell_word(plugin.name()));
        let is_off = wanted.choices.contains_key(&plugin.key)
            || wanted.config.selection(name) == Selection::Off
            || wanted.config.disabled_by_command.contains(&plugin.key);
        let message = match plugin.status {
            Status::Disabled if enables_all && !is_off && !wanted.is_inside_praisonai => format!(
                "Python plugin '{name}' does not run, because it is not enabled by name. \
                 Run `{PROGRAM} plugins enable {word}`."
            ),
            Status::Suppressed => format!(
                "Python plugin '{name}' is left to PraisonAI, which runs a file only if the \
                 application loads it, as with `discover_and_load_plugins()`."
            ),
            _ => return None,
        };
        Some(Problem::warning("", ProblemKind::Notice, message))
    });
    inventory.problems.extend(notices.collect::<Vec<_>>());
}

/// Judges the hooks of a plugin that has started, in place of those in its header.
pub(crate) fn judge_started(
    inventory: &mut Inventory,
    index: usize,
    header: &Manifest,
    warnings: Vec<String>,
) {
    let plugin = &mut inventory.plugins[index];
    plugin.complete = true;
    let plugin = &inventory.plugins[index];
    inventory.problems.retain(|problem| {
        problem.plugin != plugin.name()
            || !matches!(problem.kind, ProblemKind::Hook | ProblemKind::MissingGrant)
    });
    let problems = [
        gates::unknown_hooks(inventory, plugin),
        gates::missing_grant(inventory, plugin),
        absent_hooks(plugin, header),
    ];
    let warnings = warnings.iter().map(|warning| {
        plugin.problem(ProblemKind::Hook, format!("Plugin '{}': {warning}.", plugin.name()))
    });
    inventory.problems.extend(problems.into_iter().flatten().chain(warnings));
}

/// A guard whose `@add_hook` was forgotten would otherwise look as if it ran.
fn absent_hooks(plugin: &PluginInfo, header: &Manifest) -> Option<Problem> {
    // The worker calls these itself.
    const LIFECYCLE: [&str; 2] = ["on_init", "on_config"];
    let is_present = |name: &str| {
        LIFECYCLE.contains(&name) || plugin.manifest.hooks.iter().any(|hook| hook.name == name)
    };
    let stated = header.hooks.iter().map(|hook| hook.name.as_str());
    let absent = Vec::from_iter(stated.filter(|name| !is_present(name))).join(", ");
    let message = format!(
        "Plugin '{}' has no hook for {absent}, although its header lists that under `Hooks`.",
        plugin.name()
    );
    (!absent.is_empty()).then(|| Problem::warning(plugin.name(), ProblemKind::Hook, message))
}
