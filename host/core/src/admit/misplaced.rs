//! Reports config keys that are meant for us, but are written where nothing reads them.
//!
//! Other products share the file. So a key outside `plugins`, or a key under it whose value is not
//! a map, is reported only if it fits a plugin that was found or is one of the host's keys.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use praisonai_host_base::name;
use praisonai_host_loader::python::OWN_ENTRY_POINT;
use praisonai_plugin_api::{Map, Text, Value};

use super::inventory::{Inventory, PluginInfo};
use super::problem::{Problem, ProblemKind};
use crate::config::{self, Config, Origin, PluginSettings};

/// The host's keys that no other product or plugin is likely to have.
const DISTINCTIVE: [&str; 2] = ["allow_project_plugins", "tool_aliases"];
const INDENT: &str = "Indent it under `plugins`.";
const OUTDENT: &str = "Move it directly under `plugins`.";
const NO_PLUGIN: &str = "No plugin has that name.";
const NEST: &str = "Write it as nested keys, without the dots.";

/// This comes last, since the options of a library are known only once it has loaded.
pub(crate) fn report_misplaced_keys(inventory: &mut Inventory, config: &Config) {
    let holders = inventory.plugins.iter().filter(|plugin| plugin.holds_its_name());
    let known = Known { config, plugins: holders.map(|it| (it.key.as_str(), it)).collect() };
    // These names get no advice: they were found, already have a problem, or are our own entry
    // point.
    let accounted_for = LazyCell::new(|| {
        let reported = inventory.problems.iter().map(|problem| name::key(&problem.plugin));
        let found = inventory.plugins.iter().map(|plugin| plugin.key.clone());
        reported.chain(found).chain([OWN_ENTRY_POINT.into()]).collect::<HashSet<_>>()
    });
    let mut problems = Vec::new();
    let managed = config.policy.files.iter().map(|file| (&file.document, true));
    for (document, is_managed) in managed.chain(config.documents.iter().map(|it| (it, false))) {
        let mut report = |keys: &[&str], advice: Option<String>| {
            let Some(advice) = advice else { return };
            // A typo in a managed file stops the host. A block for a plugin that only some users
            // have does not.
            let is_absent = advice.starts_with(NO_PLUGIN) && !known.is_typo(keys[1]);
            let fatal = is_managed && !is_absent;
            let (file, keys) = (document.path.display(), keys.join("."));
            let message = format!("{file}: `{keys}` is ignored. {advice}");
            problems.push(Problem { fatal, ..Problem::warning("", ProblemKind::Config, message) });
        };
        let root = entries(&document.root);
        for (key, value) in root.iter().filter(|(key, _)| *key != "plugins") {
            report(&[key], known.at_top_level(key, value, root));
            for (inner, value) in entries(value).iter() {
                report(&[key, inner], known.in_other_section(inner, value));
            }
        }
        let mut empty_block = None;
        for (key, value) in entries(&root["plugins"]).iter() {
            let plugin = known.get(key);
            let advice = match value {
                _ if config::is_reserved(key) => None,
                Value::Null => None,
                Value::Object(_) if plugin.is_some() || accounted_for.contains(&name::key(key)) => {
                    None
                }
                Value::Object(block) => known.unknown_block(key, block),
                _ => known.beside_blocks(key, value, empty_block),
            };
            report(&["plugins", key], advice);
            let Some(plugin) = plugin else { continue };
            empty_block = value.is_null().then_some(plugin);
            for (inner, value) in entries(value).iter() {
                report(&["plugins", key, inner], known.in_block(plugin, inner, value));
            }
        }
    }
    drop(accounted_for);
    inventory.problems.extend(problems);
}

/// Gives advice for a misplaced key. Each method handles the keys at one level of the file.
struct Known<'a> {
    config: &'a Config,
    plugins: HashMap<&'a str, &'a PluginInfo>,
}

impl<'a> Known<'a> {
    fn get(&self, name: &str) -> Option<&'a PluginInfo> {
        self.plugins.get(name::key(name).as_str()).copied()
    }

    fn at_top_level(&self, key: &str, value: &Value, root: &Map) -> Option<String> {
        let key = name::key(key);
        let section_is_empty = || root.get("plugins").is_some_and(Value::is_null);
        let is_ours = match key.as_str() {
            key if key.starts_with("plugins.") => return Some(NEST.into()),
            key if DISTINCTIVE.contains(&key) => true,
            key if config::KEYS.contains(&key) && section_is_empty() => true,
            "enabled" if value.as_bool() == Some(true) => {
                self.config.is_silent() && (root.len() == 1 || root.get("plugins").is_some())
            }
            "enabled" => self.listed_in(value).next().is_some(),
            key => match self.get(key) {
                Some(plugin) => self.is_its_block(plugin, value),
                None => return self.meant_for_guard(key, value),
            },
        };
        is_ours.then(|| INDENT.into())
    }

    /// A top-level key that is an enabled guard's list of rules, or its block under a misspelled name.
    fn meant_for_guard(&self, key: &str, value: &Value) -> Option<String> {
        let mut guards = self.plugins.values().filter(|it| it.enabled && it.may_guard);
        guards.find_map(|guard| {
            let is_its_list = guard.manifest.additive_options.iter().any(|option| option == key);
            let is_its_block = strsim::damerau_levenshtein(key, &guard.key) == 1
                && entries(value).keys().any(|key| takes(guard, key) == Some(true));
            match value {
                Value::Array(_) if is_its_list => Some(indent_under(guard)),
                _ => is_its_block.then(|| format!("{} {INDENT}", did_you_mean(guard.name()))),
            }
        })
    }

    /// Whether a top-level value under a plugin's name is meant for that plugin.
    fn is_its_block(&self, plugin: &PluginInfo, value: &Value) -> bool {
        // A built-in's name of one word, such as `caching`, may well be another product's section.
        let is_distinctive_guard =
            plugin.may_guard && (plugin.origin != Origin::Linked || plugin.key.contains('_'));
        let lacks_a_block = plugin.enabled && !self.config.blocks.contains_key(&plugin.key);
        let fits = |key: &Text| is_setting(key) || takes(plugin, key) != Some(false);
        match value {
            Value::Object(block) => {
                (is_distinctive_guard || lacks_a_block) && block.keys().any(fits)
            }
            Value::Null | Value::Array(_) | Value::Bool(true) => is_distinctive_guard,
            _ => false,
        }
    }

    fn in_other_section(&self, key: &str, value: &Value) -> Option<String> {
        let block = value.as_object()?;
        if key == "plugins" {
            let configured = block.keys().filter_map(|key| self.get(key));
            let mut plugins = self.listed_in(&block["enabled"]).chain(configured);
            return plugins.any(|it| it.may_guard).then(|| "Move it to the top level.".into());
        }
        let plugin = self.get(key).filter(|plugin| plugin.enabled && plugin.may_guard)?;
        block.keys().any(|key| takes(plugin, key) == Some(true)).then(|| OUTDENT.into())
    }

    /// A key under `plugins` whose value is not a map. `empty_block` is the plugin above it, if
    /// that has nothing under its name.
    fn beside_blocks(
        &self,
        key: &str,
        value: &Value,
        empty_block: Option<&PluginInfo>,
    ) -> Option<String> {
        match (self.get(key), value.as_bool()) {
            (Some(_), Some(on)) => Some(format!("To switch a plugin, give it `enabled: {on}`.")),
            (Some(_), None) => Some("A plugin's block is a map of its options.".into()),
            (None, _) => self
                .belongs_in_a_block(key)
                .or_else(|| empty_block.filter(|it| takes(it, key).is_none()).map(indent_under))
                .or_else(|| self.misspelled_plugin(key).map(did_you_mean))
                .or_else(|| name::nearest(key, config::KEYS.iter().copied()).map(did_you_mean)),
        }
    }

    fn unknown_block(&self, name: &str, block: &Map) -> Option<String> {
        let (config, key) = (self.config, name::key(name));
        let stated = config.blocks.get(&key)?.stated;
        // The user's file also has the settings of plugins that only another project or machine has.
        let is_elsewhere = config.enabled_in_a_project.contains(&key)
            || config.disabled_by_command.contains(&key)
            || stated.enabled == Some(false);
        let may_be_elsewhere =
            stated.optional == Some(true) || block.keys().all(|key| key == "allow_conversation");
        if is_elsewhere || may_be_elsewhere && self.misspelled_plugin(name).is_none() {
            return None;
        }
        if key == "plugins" {
            return Some("Move what it holds directly under the first `plugins`.".into());
        }
        self.belongs_in_a_block(name).or_else(|| {
            let names = self.plugins.values().map(|plugin| plugin.name());
            let suggestion = name::suggestion(name, names.chain(config::KEYS.iter().copied()));
            Some(format!(
                "{NO_PLUGIN}{suggestion} If it is not installed here on purpose, \
                 give it `optional: true`."
            ))
        })
    }

    /// A key under `plugins` that is one level too high.
    fn belongs_in_a_block(&self, key: &str) -> Option<String> {
        if is_setting(key) {
            return Some("Indent it under the name of a plugin.".into());
        }
        if key.split_once('.').is_some_and(|(plugin, _)| self.get(plugin).is_some()) {
            return Some(NEST.into());
        }
        let owners = self.plugins.values().filter(|it| takes(it, key) == Some(true));
        let owners = owners.filter(|it| it.enabled || self.config.blocks.contains_key(&it.key));
        owners.min_by_key(|plugin| &plugin.key).copied().map(indent_under)
    }

    fn in_block(&self, plugin: &PluginInfo, key: &str, value: &Value) -> Option<String> {
        let takes = takes(plugin, key);
        if takes == Some(true) || PluginSettings::KEYS.contains(&key) {
            return None;
        }
        if let Some(setting) = PluginSettings::KEYS.iter().find(|it| name::same(it, key)) {
            return Some(format!("It must be spelled `{setting}`."));
        }
        let other = self.get(key).filter(|_| value.as_object().is_some());
        let is_too_low = match takes {
            Some(_) => other.is_some() || config::is_reserved(key),
            None => other.is_some_and(|other| other.may_guard) || DISTINCTIVE.contains(&key),
        };
        is_too_low.then(|| OUTDENT.into())
    }

    /// The plugins that a value names, if it is written as an `enabled` list is.
    fn listed_in(&self, value: &Value) -> impl Iterator<Item = &'a PluginInfo> {
        let items = value.as_array().map_or(std::slice::from_ref(value), |items| items);
        let names = items.iter().filter_map(Value::as_str).flat_map(|text| text.split(','));
        names.filter_map(|name| self.get(name))
    }

    /// Whether a block's name is at most two keystrokes from a plugin's, or from a key of the host's.
    fn is_typo(&self, typed: &str) -> bool {
        let is_near = |key: &&str| strsim::damerau_levenshtein(&name::key(typed), key) <= 2;
        self.misspelled_plugin(typed).is_some() || config::KEYS.iter().any(is_near)
    }

    /// The plugin whose name is at most two keystrokes away.
    fn misspelled_plugin(&self, typed: &str) -> Option<&'a str> {
        let nearest = name::nearest(typed, self.plugins.values().map(|plugin| plugin.name()))?;
        (strsim::damerau_levenshtein(&name::key(typed), &name::key(nearest)) <= 2)
            .then_some(nearest)
    }
}

/// Whether a plugin has this option, if its options are known.
fn takes(plugin: &PluginInfo, key: &str) -> Option<bool> {
    Some(plugin.option_names.as_ref()?.iter().any(|option| option == key))
}

fn is_setting(key: &str) -> bool {
    PluginSettings::KEYS.contains(&name::key(key).as_str())
}

fn entries(value: &Value) -> &Map {
    value.as_object().unwrap_or(Map::empty())
}

fn indent_under(plugin: &PluginInfo) -> String {
    format!("Indent it under `{}`.", plugin.name())
}

fn did_you_mean(name: &str) -> String {
    format!("Did you mean '{name}'?")
}
