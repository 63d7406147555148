//! Reports the plugins that are wanted and will not run: missing or untrusted.

use std::collections::HashSet;

use praisonai_host_base::{PROGRAM, name};

use super::inventory::{Inventory, PluginInfo, Status};
use super::problem::{Problem, ProblemKind};
use crate::config::{Config, Selection};
use crate::discover::Code;

/// The most guards that one message names.
const MAX_NAMED: usize = 5;

/// Reports each of the `wanted` names that no loadable plugin has. An untrusted plugin does not
/// count, or a repository could turn the refusal into a warning by adding a file of that name.
pub(super) fn report_missing(inventory: &mut Inventory, config: &Config, wanted: &[String]) {
    let mut present: HashSet<_> = inventory.names().map(name::key).collect();
    if wanted.iter().all(|wanted| present.contains(&name::key(wanted))) {
        return;
    }
    let forbidden = inventory.plugins.iter().filter(|plugin| plugin.status == Status::Forbidden);
    present.extend(forbidden.map(|plugin| plugin.key.clone()));
    for missing in wanted.iter().filter(|wanted| present.insert(name::key(wanted))) {
        let disable = format!("`{PROGRAM} plugins disable {}`", name::shell_word(missing));
        let (kind, cause) = match inventory.get(missing) {
            Some(_) => (
                ProblemKind::Untrusted,
                format!(
                    "the only plugin of that name is in a project that is not trusted. \
                     If that is the one you mean, run `{PROGRAM} plugins trust`. \
                     Otherwise install yours, or run {disable}."
                ),
            ),
            None => {
                let suggestion = name::suggestion(missing, inventory.names());
                let cause = format!("was not found.{suggestion} Install it, or run {disable}.");
                (ProblemKind::Missing, cause)
            }
        };
        let message = format!("Plugin '{missing}' is enabled, but {cause}");
        let fatal = !config.settings(missing).may_be_absent();
        inventory.problems.push(Problem { fatal, ..Problem::warning(missing, kind, message) });
    }
}

pub(super) fn report_untrusted(inventory: &mut Inventory, config: &Config) {
    let guards = inventory.plugins.iter().filter(|it| shows_a_guard(it) && needs_trust(it, config));
    let mut guards: Vec<_> = guards.map(|plugin| plugin.name().to_owned()).collect();
    guards.sort();
    guards.dedup();
    inventory.untrusted_guards = guards;

    for (file, dir) in &config.untrusted.outer {
        let (file, dir) = (file.display(), dir.display());
        let message =
            format!("{file} is ignored until you run `{PROGRAM} plugins trust` in {dir}.");
        inventory.problems.push(Problem::warning("", ProblemKind::Untrusted, message));
    }

    let blocked = inventory.plugins.iter().any(|plugin| plugin.status == Status::Untrusted);
    let ignored = match (blocked, config.ignored_project_config()) {
        (false, None) => return,
        (true, None) => "plugins are",
        (false, Some(_)) => "plugin settings are",
        (true, Some(_)) => "plugins and their settings are",
    };
    let fix = match config.policy.project_trust() {
        Some((false, file)) => {
            format!("The administrator trusts no project, in {}", file.display())
        }
        _ => format!("Run `{PROGRAM} plugins trust`, or set PRAISONAI_ALLOW_PROJECT_PLUGINS=true"),
    };
    let message = format!(
        "This project is not trusted, so its {ignored} ignored.{} {fix}.",
        guards_sentence(&inventory.untrusted_guards)
    );
    inventory.problems.push(Problem::warning("", ProblemKind::Untrusted, message));
}

/// Whether a plugin may be a guard. An untrusted source file is never built or run, so its text is
/// searched.
fn shows_a_guard(plugin: &PluginInfo) -> bool {
    match &plugin.code {
        Ok(Code::SourceFile(file)) if !plugin.complete => file.mentions_a_hook(),
        Ok(Code::Python(code)) => code.mentions_a_hook(),
        _ => plugin.may_guard,
    }
}

/// Whether trust would switch the plugin on, or give it more settings.
fn needs_trust(plugin: &PluginInfo, config: &Config) -> bool {
    let would_be_enabled = match config.untrusted.selection(&plugin.key) {
        Selection::Named => true,
        Selection::All => !plugin.loads_only_by_name(),
        Selection::Off | Selection::Unlisted => false,
    };
    match plugin.status {
        Status::Untrusted => true,
        Status::Shadowed | Status::Forbidden => false,
        _ => config.untrusted.configures(&plugin.key) || would_be_enabled && !plugin.enabled,
    }
}

fn guards_sentence(guards: &[String]) -> String {
    if guards.is_empty() {
        return String::new();
    }
    let (named, others) = guards.split_at(guards.len().min(MAX_NAMED));
    format!(" Its guards are off: {}{}.", named.join(", "), and_more(others.len()))
}

fn and_more(count: usize) -> String {
    if count == 0 { String::new() } else { format!(" and {count} more") }
}
