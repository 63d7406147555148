//! Locks plugins' blocks.
//!
//! A plugin that a managed file enables has that file's block, and takes nothing from a weaker one
//! but items for its restrictive lists. Any other plugin has the user's block, under whichever keys
//! a managed file states for it.

use std::collections::BTreeSet;
use std::path::Path;

use praisonai_host_base::name;
use praisonai_host_loader::python::Interpreter;
use praisonai_plugin_api::manifest::Manifest;
use praisonai_plugin_api::{Map, Value};

use super::{ManagedFile, Policy, no_effect};
use crate::config::typed::{self, Field};
use crate::config::{Block, Config, Environment, Origin, PluginSettings, options};

impl Config {
    /// Puts the policy's blocks in place of the user's, which it keeps in `own_blocks`.
    pub(in crate::config) fn lock_blocks(&mut self) {
        for (key, own) in std::mem::take(&mut self.own_blocks) {
            self.blocks.insert(key, own);
        }
        let files = self.policy.files.iter();
        let keys: BTreeSet<_> =
            files.flat_map(|it| it.blocks.keys().chain(it.enabled.keys())).collect();
        for key in keys {
            let own = self.blocks.remove(key).unwrap_or_default();
            let mut block =
                if self.policy.owner(key).is_some() { Block::default() } else { own.clone() };
            self.policy.deciding(key).rev().for_each(|file| file.lay_over(&mut block, key));
            self.blocks.insert(key.clone(), block);
            self.own_blocks.insert(key.clone(), own);
        }
    }

    /// Adds the weaker files' items to the restrictive lists of a plugin that the policy enables.
    pub(in crate::config) fn add_restrictions(
        &self,
        manifest: &Manifest,
        settings: &mut PluginSettings,
    ) {
        let key = name::key(&manifest.name);
        if self.policy.owner(&key).is_none() {
            return;
        }
        let open: Vec<_> = open_lists(manifest, settings).map(String::from).collect();
        let lists = self.weaker_blocks(&key).map(|(_, block)| {
            let lists = open.iter().map(|list| (list, options::items(&block[list.as_str()])));
            let lists = lists.filter(|(_, items)| !items.is_empty());
            lists.map(|(list, items)| (list, Value::from(items.to_vec()))).collect()
        });
        let layers: Vec<Map> = [settings.options.clone()].into_iter().chain(lists).collect();
        let options = options::merge(&layers, &open);
        // Otherwise a rule that does not parse would be a way to start without the plugin.
        settings.optional &= options == settings.options;
        settings.options = options;
    }

    /// A warning for each of this plugin's keys in a weaker file that the policy overrules.
    pub(crate) fn overruled_keys(&self, manifest: &Manifest) -> Vec<String> {
        let key = name::key(&manifest.name);
        let Some(locked) = self.blocks.get(&key).filter(|_| self.own_blocks.contains_key(&key))
        else {
            return Vec::new();
        };
        let (owner, options) = (self.policy.owner(&key), self.settings_for(manifest).options);
        let theirs = locked.merged(&manifest.additive_options);
        let open: Vec<_> = open_lists(manifest, &theirs).collect();
        let mut warnings = Vec::new();
        for (source, block) in self.weaker_blocks(&key) {
            for (setting, own) in
                block.iter().filter(|(it, own)| *it != "enabled" && !own.is_null())
            {
                let stating = self.policy.deciding(&key).find_map(|file| {
                    let mut written = file.blocks.get(&key)?.written.iter().rev();
                    Some((file, written.find_map(|(_, block)| block.get(setting))?))
                });
                let Some(file) = stating.map(|(file, _)| file).or(owner) else { continue };
                let holds = match stating {
                    _ if !PluginSettings::KEYS.contains(&setting.as_str()) => {
                        options::includes(&options[setting.as_str()], own)
                    }
                    Some((_, theirs)) => {
                        own == theirs
                            || typed::flag(own).is_some_and(|it| Some(it) == typed::flag(theirs))
                    }
                    None => false,
                };
                if !holds {
                    let mut warning =
                        no_effect(source, &format!("{}.{setting}", manifest.name), file);
                    if owner.is_some() && !open.is_empty() {
                        warning += &format!(" You can add to `{}`.", open.join("`, `"));
                    }
                    warnings.push(warning);
                }
            }
        }
        warnings
    }

    /// The Python for the plugin with this key and origin. An interpreter can run any code in a
    /// plugin's name, so for one of the administrator's only the administrator chooses it.
    pub(crate) fn interpreter(
        &self,
        key: &str,
        origin: Origin,
        environment: &Environment,
    ) -> Result<Interpreter, String> {
        let Origin::Managed(authority) = origin else {
            return Interpreter::find(self.stated_interpreter(key), false, environment);
        };
        let mut binding = self.policy.files.iter().filter(|file| file.authority >= authority);
        let stated =
            binding.find_map(|file| file.blocks.get(key)?.settings.python_interpreter.as_deref());
        Interpreter::find(stated, true, environment)
    }

    /// The `python_interpreter` in the block with this key.
    pub(crate) fn stated_interpreter(&self, key: &str) -> Option<&Path> {
        self.blocks.get(key)?.settings.python_interpreter.as_deref()
    }

    /// A plugin's blocks in the files that the policy overrules, the weakest first.
    pub(in crate::config) fn weaker_blocks(
        &self,
        key: &str,
    ) -> impl Iterator<Item = (&Path, &Map)> {
        let managed = self.policy.files.iter().skip(self.policy.deciding(key).count());
        let managed = managed.filter_map(move |file| file.blocks.get(key));
        let written =
            self.own_blocks.get(key).into_iter().chain(managed).flat_map(|it| &it.written);
        written.map(|(source, block)| (source.as_path(), block))
    }
}

impl Policy {
    /// The files whose block counts for this plugin, the strongest first.
    fn deciding(&self, key: &str) -> impl DoubleEndedIterator<Item = &ManagedFile> + use<'_> {
        let least = self.owner(key).map(|owner| owner.authority);
        self.files.iter().filter(move |file| Some(file.authority) >= least)
    }
}

impl ManagedFile {
    fn lay_over(&self, block: &mut Block, key: &str) {
        let entries = Field::root(&self.document).entries("").into_iter().flatten();
        let fields = entries.flat_map(|section| section.entries("")).flatten();
        for field in
            fields.filter(|it| it.value.as_object().is_some() && name::key(it.key()) == key)
        {
            block.apply(&field, self.home.as_deref()).expect("the file was checked as it was read");
        }
    }
}

/// The lists that a user may lengthen, given the administrator's `settings`. A plugin that only
/// watches has none: the user would count on rules that stop nothing.
fn open_lists<'a>(
    manifest: &'a Manifest,
    settings: &PluginSettings,
) -> impl Iterator<Item = &'a str> {
    let PluginSettings { options, watch_only, .. } = settings;
    manifest.restrictive_options.iter().filter(|_| !*watch_only).filter_map(|declared| {
        let Some((list, condition)) = declared.split_once(" unless ") else {
            return Some(declared.trim());
        };
        let (option, value) = condition.split_once(':')?;
        let stated = match &options[option.trim()] {
            Value::Null => "null".into(),
            // What a reference holds is not known yet, so it may be the value in question.
            stated if crate::config::secrets::is_reference(stated) => return None,
            stated => stated.to_text(),
        };
        (!stated.eq_ignore_ascii_case(value.trim())).then(|| list.trim())
    })
}
