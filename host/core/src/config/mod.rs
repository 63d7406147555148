//! The first step: what the user and a trusted project ask for.
//!
//! [`Config::load`] reads the user's file, then that of each trusted folder down to the project,
//! then the variables. A file in any other folder decides nothing. The administrator's policy, in
//! `managed`, binds them all.

mod block;
mod document;
mod edit;
mod error;
mod journal;
mod layer;
mod listing;
mod load;
mod managed;
mod options;
mod places;
mod records;
mod secrets;
mod selection;
mod settings;
mod setup_paths;
mod store;
mod tags;
#[cfg(test)]
mod tests;
mod typed;
mod untrusted;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub(crate) use block::Block;
pub(crate) use document::Document;
pub use edit::{
    Edit, EditError, Grant, Switch, disable, enable, enable_with, forget, trust, untrust,
};
pub use error::ConfigError;
pub(crate) use journal::located as locate_journal;
pub(crate) use layer::KEYS;
pub use layer::is_reserved;
pub use listing::Setting;
pub(crate) use load::{TRUST_VAR, asks_for_pure_mode};
pub(crate) use managed::Policy;
pub(crate) use places::user_dir_fault;
use praisonai_host_archive::PublicKey;
pub use praisonai_host_base::Environment;
use praisonai_host_base::name;
pub use praisonai_host_loader::{Isolation, SandboxGrants};
pub use praisonai_host_runtime::Authority;
use praisonai_host_tools::Vocabulary;
use praisonai_plugin_api::manifest::Manifest;
use praisonai_plugin_api::{Text, Value};
pub use records::known_projects;
pub(crate) use secrets::Resolved;
pub use selection::Selection;
pub use settings::{OnError, PluginSettings};
pub(crate) use store::StoreSettings;

/// Where a plugin was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// Linked into the host.
    Linked,
    /// In the project's folder, behind the trust gate.
    Project,
    /// In the user's folder.
    User,
    /// In one of `plugins.directories`.
    Configured,
    /// At a path that the caller gave.
    Explicit,
    /// In a folder of the managed file that has this authority.
    Managed(Authority),
}

/// A folder to search for plugins.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PluginDir {
    /// The folder, which may not exist.
    pub path: PathBuf,
    /// Why it is searched.
    pub origin: Origin,
}

/// The config files and variables, merged. The default has no files, folders or variables, for a
/// host that is configured in code alone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    project_dir: Option<PathBuf>,
    project_trusted: bool,
    /// The trusted folders whose config was read.
    trusted_folders: Vec<PathBuf>,
    trusts_all: bool,
    pub(crate) untrusted: untrusted::Untrusted,
    /// Why the user's config can't be looked for, if it can't.
    pub(crate) user_dir_fault: Option<String>,
    /// The files that count, the weakest first.
    pub(crate) documents: Vec<Document>,
    /// The keys that `plugins enable` has put into the list of any project, even another one.
    pub(crate) enabled_in_a_project: BTreeSet<String>,
    /// The keys of the plugins that a command has disabled or removed, and whose options it kept.
    pub(crate) disabled_by_command: BTreeSet<String>,
    plugin_dirs: Vec<PluginDir>,
    files: Vec<PathBuf>,
    pure: bool,
    discovery: bool,
    switches: selection::Switches,
    /// By [`name::key`].
    pub(crate) blocks: BTreeMap<String, Block>,
    /// The user's original blocks, for the plugins whose entry in `blocks` the policy has changed.
    own_blocks: BTreeMap<String, Block>,
    pub(crate) policy: Policy,
    warnings: Vec<String>,
    /// A stronger file's alias replaces one of the same name whole.
    aliases: BTreeMap<String, Value>,
    dropped: Vec<String>,
    signing_keys: Option<Vec<PublicKey>>,
    vocabulary: Vocabulary,
    store: StoreSettings,
    /// The model for plugins' questions.
    pub(crate) model: Option<Text>,
    journal: journal::JournalBlock,
}

/// The nearest folder that has our config, or else the working directory.
pub(crate) fn project_of(environment: &Environment) -> PathBuf {
    places::Places::find(environment).project.path
}

/// The project that the working directory lies in, unless no folder there is marked as one.
pub fn find_project(environment: &Environment) -> Option<PathBuf> {
    let project = places::Places::find(environment).project;
    project.is_project().then_some(project.path)
}

impl Config {
    /// The folders to search, the strongest first. The project's is there even if it is not
    /// trusted, so that its plugins can be listed.
    pub fn plugin_dirs(&self) -> Vec<PluginDir> {
        let mut dirs: Vec<_> = self.policy.plugin_dirs().collect();
        let managed: Vec<_> = dirs.iter().map(|dir| places::real(&dir.path)).collect();
        let is_new =
            |dir: &&PluginDir| managed.is_empty() || !managed.contains(&places::real(&dir.path));
        dirs.extend(self.plugin_dirs.iter().filter(is_new).cloned());
        dirs
    }

    /// The project's folder. Only the default config has none.
    pub fn project_dir(&self) -> Option<&Path> {
        self.project_dir.as_deref()
    }

    /// The same, or for the default config the project that the working directory lies in.
    pub(crate) fn project(&self, environment: &Environment) -> PathBuf {
        self.project_dir.clone().unwrap_or_else(|| project_of(environment))
    }

    /// Where plugins' own keys are kept. Pure mode writes nothing, so there it is memory.
    pub(crate) fn store(&self, is_pure: bool) -> StoreSettings {
        if is_pure { StoreSettings::default() } else { self.store.clone() }
    }

    /// What the journal holds, and where.
    pub fn journal(&self) -> &praisonai_host_journal::Settings {
        &self.journal.settings
    }

    /// The same, to change in this value. No file changes.
    pub fn journal_mut(&mut self) -> &mut praisonai_host_journal::Settings {
        &mut self.journal.settings
    }

    /// The store of a plugin that the policy enables. The user's config and pure mode don't change
    /// it.
    pub(crate) fn managed_store(&self, key: &str) -> Option<&StoreSettings> {
        self.policy.store(key)
    }

    /// The tools that the user has given an alias, and the vocabulary without those aliases. `None`
    /// unless there are such tools and the policy enables a plugin.
    pub(crate) fn unaliased(&self) -> Option<(Vec<Text>, Vocabulary)> {
        let theirs = self.policy.aliases()?;
        let own = self.aliases.keys().filter(|tool| theirs.get(tool).is_none());
        let own: Vec<_> = own.map(Text::from).collect();
        let vocabulary = Vocabulary::with_aliases(&theirs).expect("each alias was checked");
        (!own.is_empty()).then_some((own, vocabulary))
    }

    /// The names that tools go by, with those of `tool_aliases`.
    pub(crate) fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// The keys in `signing_keys`, if it is set. One of them must have signed each external plugin.
    pub fn signing_keys(&self) -> Option<&[PublicKey]> {
        self.signing_keys.as_deref()
    }

    /// Whether it holds the config of a trusted project, and not only the user's.
    pub fn has_project_config(&self) -> bool {
        !self.trusted_folders.is_empty()
    }

    /// Whether the project's plugins may run and its config counts.
    pub fn project_trusted(&self) -> bool {
        self.project_trusted
    }

    /// The project's config file, if it has settings that are ignored because the project is not
    /// trusted.
    pub(crate) fn ignored_project_config(&self) -> Option<&Path> {
        self.untrusted.file.as_deref()
    }

    /// Every path whose creation, change or removal can change this config.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Whether `PRAISONAI_NO_PLUGINS` is on. [`Config::selection`] ignores it, because an
    /// application can override it.
    pub fn pure(&self) -> bool {
        self.pure
    }

    /// Whether [`Selection::Unlisted`] plugins load: `PRAISONAI_ALLOW_PLUGIN_DISCOVERY` is on, and
    /// the config does not say `auto_discover: false`.
    pub(crate) fn allows_discovery(&self) -> bool {
        self.discovery
    }

    /// Warnings about settings that were ignored.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Whether a plugin is enabled, and how.
    pub fn selection(&self, name: &str) -> Selection {
        match self.policy.owner(&name::key(name)) {
            Some(_) => Selection::Named,
            None => self.switches.selection(name),
        }
    }

    /// Every name that is [`Selection::Named`], as it was written.
    pub fn named(&self) -> Vec<String> {
        let mut own = self.switches.named();
        own.retain(|plugin| self.policy.owner(&name::key(plugin)).is_none());
        self.policy.enabled().map(|(plugin, _)| plugin.to_owned()).chain(own).collect()
    }

    /// Whether plugins load without being named.
    pub(crate) fn enables_all(&self) -> bool {
        self.discovery || self.switches.enables_all()
    }

    /// Whether the config says nothing about which plugins are enabled.
    pub(crate) fn is_silent(&self) -> bool {
        !self.discovery && self.switches.is_silent()
    }

    /// The names that the user enabled in an untrusted project, whose config no longer lists them.
    /// They stay enabled.
    pub fn dropped(&self) -> &[String] {
        &self.dropped
    }

    /// A plugin's settings, or the defaults. Secrets are not resolved, and a stronger file's list
    /// replaces a weaker one's. Plugins are started with [`Config::settings_for`] instead.
    pub fn settings(&self, name: &str) -> PluginSettings {
        self.settings_for(&Manifest::new(name))
    }

    /// The settings of the plugin with this manifest, in which its additive options add up.
    pub fn settings_for(&self, manifest: &Manifest) -> PluginSettings {
        let block = self.blocks.get(&name::key(&manifest.name));
        let mut settings =
            block.map(|it| it.merged(&manifest.additive_options)).unwrap_or_default();
        self.add_restrictions(manifest, &mut settings);
        self.add_setup_paths(manifest, &mut settings);
        settings
    }

    /// Replaces a plugin's settings in this value. No file changes, and the policy still holds.
    pub fn set_settings(&mut self, name: &str, settings: PluginSettings) {
        self.own_blocks.insert(name::key(name), settings.into());
        self.lock_blocks();
    }
}
