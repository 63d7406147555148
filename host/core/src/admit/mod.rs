//! The third step: decides which of the plugins that were found may load. No plugin is run or
//! compiled before it has passed this step.

mod absent;
mod disabled_parts;
mod events;
mod gates;
mod inventory;
mod managed;
mod misplaced;
mod problem;
mod python;
mod secrets;
mod signed;
mod unranked;
mod unused;

use std::collections::{HashMap, HashSet};
use std::path::Path;

pub(crate) use events::Events;
pub use gates::check_core;
pub use inventory::{Inventory, PluginInfo, Status};
pub(crate) use misplaced::report_misplaced_keys;
use praisonai_host_base::{PROGRAM, name};
use praisonai_host_loader::python::OWN_ENTRY_POINT;
use praisonai_plugin_api::manifest::Manifest;
pub use problem::{Problem, ProblemKind, blocked};
pub(crate) use python::judge_started;
pub(crate) use secrets::read_secrets;
pub(crate) use signed::require_signatures;
pub(crate) use unranked::take_unranked_inventory;

use crate::config::{Authority, Config, Origin, Resolved, Selection};
use crate::discover::{Code, Found};

/// What the user and the host application want.
pub(crate) struct Wanted<'a> {
    pub(crate) config: &'a Config,
    /// The application's choice for each plugin, by key. It overrides the config, but not the
    /// administrator's policy.
    pub(crate) choices: &'a HashMap<String, Choice>,
    /// Whether every plugin in the permitted folders is enabled.
    pub(crate) everything: bool,
    pub(crate) pure: bool,
    /// Whether the host runs in PraisonAI's process.
    pub(crate) is_inside_praisonai: bool,
    pub(crate) events: &'a Events,
}

impl Wanted<'_> {
    /// The names that must be found, sorted: those that are enabled by name, and those that have
    /// `optional: false` while all plugins are enabled.
    fn names(&self) -> Vec<String> {
        let config = self.config;
        let required = config.blocks.iter().filter(|(key, block)| {
            block.stated.optional == Some(false)
                && (self.everything || config.enables_all())
                && config.selection(key) != Selection::Off
        });
        let mut names = config.named();
        names.extend(required.map(|(key, _)| key.clone()));
        names.retain(|wanted| !self.choices.contains_key(&name::key(wanted)));
        let chosen = self.choices.iter().filter(|(_, choice)| **choice == Choice::On);
        names.extend(chosen.map(|(key, _)| key.clone()));
        // `managed` reports the plugins that the policy enables or forbids.
        let policy = &config.policy;
        names.retain(|it| {
            policy.owner(&name::key(it)).or(policy.forbidding_file(&name::key(it))).is_none()
        });
        names.retain(|it| !name::same(it, OWN_ENTRY_POINT));
        names.sort();
        names
    }

    /// The keys of the wanted plugins, the administrator's too, that are not among `found`.
    pub(crate) fn missing_keys<'f>(&self, found: impl Iterator<Item = &'f Found>) -> Vec<String> {
        let policy = &self.config.policy;
        let own = self.names().into_iter().filter(|_| !self.pure).map(|it| name::key(&it));
        let mut keys: HashSet<_> = own.chain(policy.enabled().map(|it| name::key(it.0))).collect();
        for found in found {
            let (key, origin) = (name::key(found.name()), found.origin());
            if keys.contains(&key)
                && !is_blocked(origin, self)
                && policy.objection(&key, origin).is_none()
            {
                keys.remove(&key);
            }
        }
        let mut keys = Vec::from_iter(keys);
        keys.sort();
        keys
    }

    fn choice(&self, key: &str) -> Option<&Choice> {
        let is_free = self.config.policy.owner(key).is_none();
        self.choices.get(key).filter(|choice| is_free || **choice == Choice::Untried)
    }
}

/// The host application's choice for one plugin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Choice {
    On,
    /// Unwired, but kept if it is loaded.
    Paused,
    Off,
    /// Left out of a dry run, which fires no event and so needs no guard.
    Untried,
}

/// Gives each plugin a status, and collects the problems. `found` is in order of precedence.
pub(crate) fn take_inventory<'a>(
    found: impl Iterator<Item = &'a Found>,
    wanted: &Wanted<'_>,
) -> Inventory {
    let mut inventory = Inventory { events: wanted.events.clone(), ..Inventory::default() };
    let mut holders: HashMap<String, usize> = HashMap::new();
    for found in found {
        let mut plugin = describe(found, wanted);
        if is_blocked(plugin.origin, wanted) {
            plugin.status = Status::Untrusted;
        } else if let Some(&holder) = holders.get(&plugin.key) {
            let holder = &inventory.plugins[holder];
            if (&holder.path, &holder.source) == (&plugin.path, &plugin.source) {
                continue;
            }
            inventory.problems.extend(shadow(&mut plugin, holder));
        } else if let Some(objection) = wanted.config.policy.objection(&plugin.key, plugin.origin) {
            inventory.problems.extend(managed::forbid(&mut plugin, &objection));
        } else {
            holders.insert(plugin.key.clone(), inventory.plugins.len());
            plugin.status = wanted_status(&plugin, wanted);
        }
        inventory.problems.extend(disabled_parts::take_out(&mut plugin));
        inventory.plugins.push(plugin);
        gates::pass(&mut inventory, found);
    }
    report_config(&mut inventory, wanted.config);
    managed::report(&mut inventory, wanted.config, wanted.pure);
    unused::report(&mut inventory, wanted.config, |key| wanted.choices.contains_key(key));
    if !wanted.pure {
        absent::report_missing(&mut inventory, wanted.config, &wanted.names());
        absent::report_untrusted(&mut inventory, wanted.config);
        python::report_idle_files(&mut inventory, wanted);
    }
    inventory
}

fn report_config(inventory: &mut Inventory, config: &Config) {
    let problem = |message: &String| Problem::warning("", ProblemKind::Config, message.clone());
    let fault = config.user_dir_fault.iter().map(|fault| Problem { fatal: true, ..problem(fault) });
    inventory.problems.extend(fault.chain(config.warnings().iter().map(problem)));
    for key in config.dropped().iter().filter(|key| config.selection(key) == Selection::Named) {
        let message = format!(
            "You enabled '{key}' in this project, whose config no longer lists it. \
             It stays on until you run `{PROGRAM} plugins disable {}`.",
            name::shell_word(key)
        );
        inventory.problems.push(Problem::warning(key, ProblemKind::Notice, message));
    }
}

fn is_blocked(origin: Origin, wanted: &Wanted<'_>) -> bool {
    origin == Origin::Project && !wanted.config.project_trusted()
}

fn wanted_status(plugin: &PluginInfo, wanted: &Wanted<'_>) -> Status {
    match plugin.enabled {
        false => Status::Disabled,
        true if plugin.managed_by.is_some() => Status::Ready,
        true if wanted.pure && plugin.origin != Origin::Linked => Status::Suppressed,
        true if python::is_left_to_praisonai(plugin, wanted) => Status::Suppressed,
        true => Status::Ready,
    }
}

fn describe(found: &Found, wanted: &Wanted<'_>) -> PluginInfo {
    let (manifest, source, origin, code, may_guard) = match found {
        Found::Plugin(it) => {
            let may_guard = !it.is_complete() || gates::may_guard(&it.manifest, &it.code);
            (it.manifest.clone(), &it.source, it.origin, Ok(it.code.clone()), may_guard)
        }
        Found::Unreadable(it) => {
            let mut manifest = Manifest::default();
            manifest.name.clone_from(&it.name);
            (manifest, &it.source, it.origin, Err(it.error.clone()), it.may_guard)
        }
    };
    let key = name::key(&manifest.name);
    let everything =
        wanted.everything || wanted.config.allows_discovery() || origin == Origin::Explicit;
    let optional = wanted.config.blocks.get(&key).and_then(|block| block.stated.optional);
    let (enabled, named) = match (wanted.choice(&key), wanted.config.selection(&manifest.name)) {
        (Some(Choice::On), _) | (None, Selection::Named) => (true, true),
        (Some(_), _) | (None, Selection::Off) => (false, false),
        (None, _) if matches!(code, Ok(Code::Linked(_))) => (false, false),
        // A block that says `optional: false` names it too.
        (None, _) if found.is_python() && optional != Some(false) => (false, false),
        (None, selection) => (everything || selection == Selection::All, false),
    };
    let candidate = if let Found::Plugin(candidate) = found { Some(candidate) } else { None };
    let option_names = match &code {
        Ok(Code::Linked(plugin)) => plugin.option_names(),
        _ => None,
    };
    let policy = &wanted.config.policy;
    let owner = policy.owner(&key).filter(|_| policy.objection(&key, origin).is_none());
    PluginInfo {
        managed_by: owner.map(|file| file.path().to_owned()),
        authority: owner.map_or(Authority::User, |file| file.authority),
        resolved: Resolved::default(),
        option_names: option_names.map(|names| names.iter().map(|&name| name.into()).collect()),
        required: owner.is_some() || optional == Some(false),
        settings: wanted.config.settings_for(&manifest),
        complete: candidate.is_some_and(|it| it.is_complete()),
        warnings: candidate.map(|it| it.warnings.clone()).unwrap_or_default(),
        path: path_of(found).map(Path::to_owned),
        source: source.clone(),
        status: Status::Disabled,
        signature: None,
        manifest,
        origin,
        code,
        enabled,
        key,
        named,
        may_guard,
    }
}

pub(crate) fn path_of(found: &Found) -> Option<&Path> {
    match found {
        Found::Plugin(candidate) => candidate.path.as_deref(),
        Found::Unreadable(unreadable) => Some(&unreadable.path),
    }
}

fn shadow(loser: &mut PluginInfo, holder: &PluginInfo) -> Option<Problem> {
    loser.status = Status::Shadowed;
    if let Some(message) = python::shadow_message(loser, holder) {
        loser.warnings.push(message.clone());
        return loser.enabled.then(|| Problem::warning(loser.name(), ProblemKind::Notice, message));
    }
    let message = format!(
        "Plugin '{}' ({}) is shadowed by another of that name ({}). Rename or remove one of them.",
        loser.name(),
        loser.place(),
        holder.place(),
    );
    loser.warnings.push(message.clone());
    // A file that the caller named replaces its installed copy on purpose, so that is not a
    // problem.
    let is_replaced = holder.origin == Origin::Explicit && loser.origin != Origin::Explicit;
    (loser.enabled && !is_replaced)
        .then(|| Problem::warning(loser.name(), ProblemKind::Shadowed, message))
}
