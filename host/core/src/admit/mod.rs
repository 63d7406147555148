//! The third step: which of the plugins that were found may load. Nothing of a plugin runs, or is
//! compiled, until this step has passed it.

mod events;
mod gates;
mod inventory;
mod problem;
mod unranked;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use praisonai_plugin_api::manifest::Manifest;

pub(crate) use events::Events;
pub use gates::check_core;
pub use inventory::{Inventory, PluginInfo, Status};
pub(crate) use problem::BLOCKED;
pub use problem::{Problem, ProblemKind};
pub(crate) use unranked::admit_each;

use crate::config::{Config, Origin, Selection};
use crate::discover::{Code, Found, python};
use praisonai_host_base::name;

/// What the user and the host application want.
pub(crate) struct Wanted<'a> {
    pub(crate) config: &'a Config,
    /// What the application has said of single plugins, by key. It beats the config.
    pub(crate) choices: &'a HashMap<String, Choice>,
    /// Whether whatever lies in the permitted folders is wanted.
    pub(crate) everything: bool,
    pub(crate) pure: bool,
    pub(crate) events: &'a Events,
}

/// What the host application has said of one plugin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Choice {
    On,
    /// Unwired, but kept if it is loaded.
    Paused,
    Off,
}

/// Judges what was found, which is in order of precedence.
pub(crate) fn admit<'a>(found: impl Iterator<Item = &'a Found>, asked: &Wanted<'_>) -> Inventory {
    let mut inventory = Inventory { events: asked.events.clone(), ..Inventory::default() };
    let mut holders: HashMap<String, usize> = HashMap::new();
    let mut foreign = Vec::new();
    for found in found {
        let Some(mut plugin) = describe(found, asked) else {
            foreign.extend(path_of(found));
            continue;
        };
        if is_blocked(&plugin, asked) {
            plugin.status = Status::Untrusted;
        } else if let Some(&holder) = holders.get(&plugin.key) {
            let holder = &inventory.plugins[holder];
            if (&holder.path, &holder.source) == (&plugin.path, &plugin.source) {
                continue;
            }
            inventory.problems.extend(shadow(&mut plugin, holder));
        } else {
            holders.insert(plugin.key.clone(), inventory.plugins.len());
            plugin.status = wanted_status(&plugin, asked);
        }
        inventory.plugins.push(plugin);
        gates::pass(&mut inventory, found);
    }
    let warnings = asked.config.warnings().iter().cloned();
    inventory
        .problems
        .extend(warnings.map(|message| Problem::warning("", ProblemKind::Config, message)));
    if !asked.pure {
        report_missing(&mut inventory, &foreign, asked);
        report_untrusted(&mut inventory, asked.config);
        report_foreign(&mut inventory, &foreign);
    }
    inventory
}

fn is_blocked(plugin: &PluginInfo, asked: &Wanted<'_>) -> bool {
    plugin.origin == Origin::Project && !asked.config.project_trusted()
}

fn wanted_status(plugin: &PluginInfo, asked: &Wanted<'_>) -> Status {
    match plugin.enabled {
        false => Status::Disabled,
        true if asked.pure && plugin.origin != Origin::Linked => Status::Suppressed,
        true => Status::Admitted,
    }
}

fn describe(found: &Found, asked: &Wanted<'_>) -> Option<PluginInfo> {
    let (manifest, source, origin, code, may_guard) = match found {
        Found::Plugin(it) => {
            let may_guard = !it.is_complete()
                || gates::broken_hooks(&it.code).is_some()
                || it.manifest.hooks.iter().any(|hook| hook.role.can_deny());
            (it.manifest.clone(), &it.source, it.origin, Ok(it.code.clone()), may_guard)
        }
        Found::Unreadable(it) => {
            let mut manifest = Manifest::default();
            manifest.name.clone_from(&it.name);
            (manifest, &it.source, it.origin, Err(it.error.clone()), it.may_guard)
        }
        Found::Foreign(_) => return None,
    };
    let key = name::key(&manifest.name);
    let everything =
        asked.everything || asked.config.allows_discovery() || origin == Origin::Explicit;
    let (enabled, named) = match (asked.choices.get(&key), asked.config.selection(&manifest.name)) {
        (Some(Choice::On), _) | (None, Selection::Named) => (true, true),
        (Some(_), _) | (None, Selection::Off) => (false, false),
        (None, _) if matches!(code, Ok(Code::Linked(_))) => (false, false),
        (None, selection) => (everything || selection == Selection::All, false),
    };
    let candidate = if let Found::Plugin(candidate) = found { Some(candidate) } else { None };
    Some(PluginInfo {
        settings: asked.config.settings_for(&manifest),
        complete: candidate.is_some_and(|it| it.is_complete()),
        warnings: candidate.map(|it| it.warnings.clone()).unwrap_or_default(),
        path: path_of(found).map(Path::to_owned),
        source: source.clone(),
        status: Status::Disabled,
        manifest,
        origin,
        code,
        enabled,
        key,
        named,
        may_guard,
    })
}

fn path_of(found: &Found) -> Option<&Path> {
    match found {
        Found::Plugin(candidate) => candidate.path.as_deref(),
        Found::Unreadable(unreadable) => Some(&unreadable.path),
        Found::Foreign(path) => Some(path),
    }
}

fn shadow(loser: &mut PluginInfo, holder: &PluginInfo) -> Option<Problem> {
    loser.status = Status::Shadowed;
    let message = format!(
        "Plugin '{}' ({}) is shadowed by another of that name ({}). Rename or remove one of them.",
        loser.name(),
        loser.place(),
        holder.place(),
    );
    loser.warnings.push(message.clone());
    loser.enabled.then(|| Problem::warning(loser.name(), ProblemKind::Shadowed, message))
}

fn report_missing(inventory: &mut Inventory, foreign: &[&Path], asked: &Wanted<'_>) {
    let mut present: HashSet<_> = inventory.plugins.iter().map(|it| it.key.clone()).collect();
    let chosen = asked.choices.iter().filter(|(_, choice)| **choice == Choice::On);
    let mut wanted = asked.config.named();
    wanted.retain(|wanted| !asked.choices.contains_key(&name::key(wanted)));
    wanted.extend(chosen.map(|(key, _)| key.clone()));
    wanted.sort();
    if wanted.iter().any(|wanted| !present.contains(&name::key(wanted))) {
        present.extend(foreign.iter().flat_map(|path| python::keys(path)));
    }
    for missing in wanted.into_iter().filter(|wanted| present.insert(name::key(wanted))) {
        let message = format!(
            "Plugin '{missing}' is enabled, but was not found.{} Install it, or run `praisonai plugins disable {}`.",
            name::suggestion(&missing, inventory.names()),
            name::shell_word(&missing),
        );
        let fatal = !asked.config.settings(&missing).optional;
        inventory
            .problems
            .push(Problem { fatal, ..Problem::warning(&missing, ProblemKind::Missing, message) });
    }
}

fn report_untrusted(inventory: &mut Inventory, config: &Config) {
    let blocked = inventory.plugins.iter().any(|plugin| plugin.status == Status::Untrusted);
    let waiting = match (blocked, config.project_config_waits()) {
        (false, None) => return,
        (true, None) => "plugins are",
        (false, Some(_)) => "plugin settings are",
        (true, Some(_)) => "plugins and their settings are",
    };
    let message = format!(
        "This project is not trusted, so its {waiting} ignored. \
         Run `praisonai plugins trust`, or set PRAISONAI_ALLOW_PROJECT_PLUGINS=true."
    );
    inventory.problems.push(Problem::warning("", ProblemKind::Untrusted, message));
}

fn report_foreign(inventory: &mut Inventory, foreign: &[&Path]) {
    let Some((first, others)) = foreign.split_first() else { return };
    let others =
        if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
    let message =
        format!("Python plugins are not ours, and are left alone: {}{others}.", first.display());
    inventory.problems.push(Problem::warning("", ProblemKind::Foreign, message));
}
