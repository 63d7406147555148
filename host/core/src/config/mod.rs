//! The first step: what the user and a trusted project ask for.
//!
//! [`Config::load`] reads the user's file, then that of each trusted folder down to the project,
//! then the variables. A file in any other folder decides nothing.

mod block;
mod document;
mod edit;
mod error;
mod layer;
mod load;
mod options;
mod places;
mod records;
mod selection;
mod settings;
#[cfg(test)]
mod tests;
mod typed;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use edit::forget;
pub use edit::{Edit, EditError, Switch, disable, enable, trust, untrust};
pub use error::ConfigError;
pub use layer::is_reserved;
pub use praisonai_host_base::Environment;
pub use praisonai_host_loader::{Isolation, SandboxGrants};
use praisonai_host_tools::Vocabulary;
pub use records::known_projects;
pub use selection::Selection;
pub use settings::{OnError, PluginSettings};

use praisonai_host_base::name;
use praisonai_plugin_api::manifest::Manifest;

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
    /// The folders whose config was read on trust.
    relied_on: Vec<PathBuf>,
    trusts_all: bool,
    waiting: Option<PathBuf>,
    plugin_dirs: Vec<PluginDir>,
    files: Vec<PathBuf>,
    pure: bool,
    discovery: bool,
    switches: selection::Switches,
    /// By [`name::key`].
    blocks: BTreeMap<String, block::Block>,
    warnings: Vec<String>,
    dropped: Vec<String>,
    vocabulary: Vocabulary,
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

/// [`Config::pure`], for when the config may not load.
pub(crate) fn asks_for_pure_mode(environment: &Environment) -> bool {
    environment.var(load::PURE_VAR).and_then(typed::flag_word).unwrap_or(false)
}

impl Config {
    /// Reads the config, and writes nothing. A broken file is an error, unless it is an untrusted
    /// project's: that one must not be able to stop the user's own guards.
    pub fn load(environment: &Environment) -> Result<Self, ConfigError> {
        load::load(environment, &places::Places::find(environment), &document::Files::default())
    }

    /// The folders to search, the strongest first. The project's is there even if it is not
    /// trusted, so that its plugins can be listed.
    pub fn plugin_dirs(&self) -> Vec<PluginDir> {
        self.plugin_dirs.clone()
    }

    /// The project's folder. Only the default config has none.
    pub fn project_dir(&self) -> Option<&Path> {
        self.project_dir.as_deref()
    }

    /// The same, or for the default config the project that the working directory lies in.
    pub(crate) fn project(&self, environment: &Environment) -> PathBuf {
        self.project_dir.clone().unwrap_or_else(|| project_of(environment))
    }

    /// The names that tools go by, with those of `tool_aliases`.
    pub(crate) fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// Whether the project's plugins may run and its config counts.
    pub fn project_trusted(&self) -> bool {
        self.project_trusted
    }

    /// A folder that is no longer trusted, of those whose config this holds, and the project if
    /// it `has_plugins`. It can tell even if the config no longer loads.
    pub(crate) fn lost_trust(
        &self,
        environment: &Environment,
        has_plugins: bool,
    ) -> Option<PathBuf> {
        let project = self.project_dir.iter().filter(|_| has_plugins && self.project_trusted);
        let mut relied_on = self.relied_on.iter().chain(project);
        let is_trusted = load::trust_now(environment, self.trusts_all)?;
        relied_on.find(|folder| !is_trusted(folder)).cloned()
    }

    /// The project's config file, if it has settings that are ignored for want of trust.
    pub fn project_config_waits(&self) -> Option<&Path> {
        self.waiting.as_deref()
    }

    /// Every path whose creation, change or removal can change this config.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Whether `PRAISONAI_NO_PLUGINS` is on. [`Config::selection`] does not take it into account,
    /// because a host's own setting beats it.
    pub fn pure(&self) -> bool {
        self.pure
    }

    /// Whether [`Selection::Unlisted`] plugins load: `PRAISONAI_ALLOW_PLUGIN_DISCOVERY` is on, and
    /// the config does not say `auto_discover: false`.
    pub fn allows_discovery(&self) -> bool {
        self.discovery
    }

    /// What was ignored that the user probably meant to count.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Whether a plugin is enabled, and how.
    pub fn selection(&self, name: &str) -> Selection {
        self.switches.selection(name)
    }

    /// Every name that is [`Selection::Named`], as it was written.
    pub fn named(&self) -> Vec<String> {
        self.switches.named()
    }

    /// The names that the user enabled in an untrusted project, whose config no longer lists them.
    pub fn dropped(&self) -> &[String] {
        &self.dropped
    }

    /// A plugin's settings, or the defaults if it has none. Here a stronger file's list replaces a
    /// weaker one's; a plugin is started with [`Config::settings_for`].
    pub fn settings(&self, name: &str) -> PluginSettings {
        self.settings_for(&Manifest::new(name))
    }

    /// The settings of the plugin with this manifest, in which its additive options add up.
    pub fn settings_for(&self, manifest: &Manifest) -> PluginSettings {
        let block = self.blocks.get(&name::key(&manifest.name));
        block.map(|block| block.merged(&manifest.additive_options)).unwrap_or_default()
    }

    /// Replaces a plugin's settings in this value. No file changes.
    pub fn set_settings(&mut self, name: &str, settings: PluginSettings) {
        self.blocks.insert(name::key(name), settings.into());
    }

    /// Lets the host start without this plugin.
    pub(crate) fn set_optional(&mut self, name: &str) {
        self.blocks.entry(name::key(name)).or_default().settings.optional = true;
    }
}
