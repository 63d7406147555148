//! Applies the administrator's policy to the plugins, and reports what it overrules.

use praisonai_host_base::name;

use super::inventory::{Inventory, PluginInfo, Status};
use super::problem::{Problem, ProblemKind};
use crate::config::{Config, Origin};
use crate::order::Requirement;

/// Marks a plugin as forbidden, and returns a problem if it is enabled.
pub(super) fn forbid(plugin: &mut PluginInfo, objection: &str) -> Option<Problem> {
    plugin.status = Status::Forbidden;
    let message =
        format!("Plugin '{}' ({}) is not loaded: {objection}.", plugin.name(), plugin.place());
    plugin.warnings.push(message.clone());
    plugin.enabled.then(|| Problem::warning(plugin.name(), ProblemKind::Forbidden, message))
}

pub(super) fn report(inventory: &mut Inventory, config: &Config, is_pure: bool) {
    for (name, file) in config.policy.enabled() {
        let (path, key) = (file.path().display(), name::key(name));
        let holds = |plugin: &PluginInfo| plugin.key == key && plugin.holds_its_name();
        let Some(index) = inventory.plugins.iter().position(holds) else {
            let suggestion = name::suggestion(name, inventory.names());
            let message = format!(
                "Plugin '{name}' is enabled in {path}, but is neither built in nor in {}.{suggestion}",
                file.folder().display()
            );
            let problem = Problem::warning(name, ProblemKind::Missing, message);
            let fatal = !config.settings(name).may_be_absent();
            inventory.problems.push(Problem { fatal, is_managed: true, ..problem });
            continue;
        };
        let plugin = &inventory.plugins[index];
        if is_pure && plugin.origin != Origin::Linked {
            let message =
                format!("Plugin '{name}' runs in pure mode too, because {path} enables it.");
            inventory.problems.push(Problem::warning(name, ProblemKind::Notice, message));
        }
        // A user could replace or reconfigure what it requires, and so change what it decides.
        let is_open = |required: &&String| {
            let owner = config.policy.owner(&Requirement::parse(required).key());
            owner.is_none_or(|owner| owner.authority < file.authority)
        };
        if let Some(required) = plugin.manifest.requires.iter().find(is_open)
            && plugin.status == Status::Ready
        {
            let message =
                format!("Plugin '{name}' requires '{required}', so {path} must enable that too.");
            inventory.fail(index, ProblemKind::Requirement, message);
        }
    }
    let names = Vec::from_iter(config.policy.enabled().map(|(name, _)| name)).join("', '");
    if !names.is_empty() && config.documents.iter().any(|it| !it.root["plugins"]["store"].is_null())
    {
        let message =
            format!("Your `store` does not hold for '{names}', which the administrator enables.");
        inventory.problems.push(Problem::warning("", ProblemKind::Notice, message));
    }
    for name in config.named() {
        let forbidding_file = config.policy.forbidding_file(&name::key(&name));
        if let Some(file) = forbidding_file.filter(|_| inventory.get(&name).is_none()) {
            let message = format!(
                "Plugin '{name}' is not loaded: {} does not allow it.",
                file.path().display()
            );
            inventory.problems.push(Problem::warning(&name, ProblemKind::Forbidden, message));
        }
    }
    let configured = inventory.plugins.iter().filter(|it| config.blocks.contains_key(&it.key));
    for plugin in configured.filter(|plugin| plugin.holds_its_name()) {
        let overruled = config.overruled_keys(&plugin.manifest).into_iter();
        inventory
            .problems
            .extend(overruled.map(|it| Problem::warning(plugin.name(), ProblemKind::Config, it)));
    }
}
