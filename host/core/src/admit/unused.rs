//! Reports the settings of a plugin that have no effect.

use praisonai_host_base::{PROGRAM, name};

use super::inventory::{Inventory, PluginInfo, Status};
use super::problem::{Problem, ProblemKind};
use crate::config::{Block, Config, Isolation, Selection};
use crate::discover::Code;

/// `is_chosen` tells whether the application itself has switched a plugin, by its key.
pub(super) fn report(inventory: &mut Inventory, config: &Config, is_chosen: impl Fn(&str) -> bool) {
    let problems = inventory.plugins.iter().filter_map(|plugin| {
        let block = config.blocks.get(&plugin.key)?;
        match plugin.status {
            Status::Ready => lacks_isolation(plugin, block).or_else(|| is_not_python(plugin)),
            Status::Disabled if !is_chosen(&plugin.key) => is_not_enabled(plugin, block, config),
            _ => None,
        }
    });
    inventory.problems.extend(problems.collect::<Vec<_>>());

    // Replacing a list is often intended, and only the guard's author can make it additive. So this
    // is only a note.
    for guard in inventory.plugins.iter_mut().filter(|plugin| plugin.enabled && plugin.may_guard) {
        let Some(block) = config.blocks.get(&guard.key) else { continue };
        let replaced = block.replaced_lists(&guard.manifest.additive_options).into_iter();
        let note = |option| format!("the project's `{option}` list replaces a weaker file's");
        guard.warnings.extend(replaced.map(note));
    }
}

fn lacks_isolation(plugin: &PluginInfo, Block { stated, .. }: &Block) -> Option<Problem> {
    let isolation = plugin.settings.isolation;
    let in_host = isolation == Isolation::None && !plugin.is_python();
    let needs_sandbox = stated.sandbox && isolation != Isolation::Sandbox;
    let keys = [
        ("`sandbox`", needs_sandbox || stated.sandbox_env && in_host),
        ("`hook_timeout`", stated.hook_timeout && in_host),
        ("`tool_timeout`", stated.tool_timeout && in_host),
    ];
    let keys: Vec<_> = keys.into_iter().filter_map(|(key, unused)| unused.then_some(key)).collect();
    let (cause, fix) = match (&plugin.code, needs_sandbox) {
        _ if keys.is_empty() => return None,
        (Ok(Code::Linked(_)), _) => ("a built-in can't be isolated", "Remove that"),
        (Ok(Code::Bundle(_)), _) => ("a bundle can't be isolated", "Remove that"),
        (_, true) => ("it is not sandboxed", "Set `isolation: sandbox`"),
        (_, false) => ("it is not isolated", "Set `isolation: process` or `isolation: sandbox`"),
    };
    let (name, keys) = (plugin.name(), keys.join(" and "));
    let message = format!("Plugin '{name}' has {keys} with no effect, because {cause}. {fix}.");
    Some(Problem::warning(name, ProblemKind::Config, message))
}

fn is_not_python(plugin: &PluginInfo) -> Option<Problem> {
    plugin.settings.python_interpreter.as_ref().filter(|_| !plugin.is_python())?;
    let name = plugin.name();
    let message = format!(
        "Plugin '{name}' has `python_interpreter` with no effect, because it is not a Python \
         plugin. Remove that."
    );
    Some(Problem::warning(name, ProblemKind::Config, message))
}

fn is_not_enabled(plugin: &PluginInfo, block: &Block, config: &Config) -> Option<Problem> {
    let is_meant = config.selection(&plugin.key) == Selection::Off
        || config.disabled_by_command.contains(&plugin.key);
    let (kind, has) = match (block.has_options(), plugin.required) {
        _ if is_meant => return None,
        (true, _) if plugin.may_guard => (ProblemKind::Config, "options"),
        (_, true) => (ProblemKind::Config, "`optional: false`"),
        // In the Python product, options alone enable a plugin if there is no list.
        (true, _) if config.is_silent() => (ProblemKind::Notice, "options"),
        _ => return None,
    };
    let (name, word) = (plugin.name(), name::shell_word(plugin.name()));
    let message = format!(
        "Plugin '{name}' has {has} but is not enabled. Run `{PROGRAM} plugins enable {word}`, \
         or `{PROGRAM} plugins disable {word}` if it is meant to be off."
    );
    Some(Problem::warning(name, kind, message))
}
