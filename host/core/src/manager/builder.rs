//! Sets a manager up.

use std::sync::Arc;

use praisonai_host_bundle::HookClient;
use praisonai_host_runtime::record::Recorder;
use praisonai_host_runtime::{HookModel, HookPrompt};
use praisonai_plugin_api::Plugin;

use crate::Error;
use crate::admit::Events;
use crate::config::{Config, Environment};
use crate::discover::{Candidate, Found};
use crate::load::Replaying;

/// Sets up a [`PluginManager`](crate::PluginManager). Nothing is read or loaded until the manager
/// is first used.
#[derive(Clone, Default)]
#[must_use]
pub struct Builder {
    environment: Option<Environment>,
    config: Option<Config>,
    pub(super) pure: Option<bool>,
    pub(super) builtins: Vec<Found>,
    pub(super) fallbacks: Vec<Found>,
    pub(super) hook_model: Option<HookModel>,
    pub(super) hook_client: Option<Arc<dyn HookClient>>,
    pub(super) events: Events,
    progress: Option<Progress>,
    pub(super) replaying: Option<Replaying>,
    pub(super) is_inside_praisonai: bool,
    pub(super) has_journal: bool,
    pub(super) recorders: Vec<Arc<dyn Recorder>>,
}

type Progress = Arc<dyn Fn(&str) + Send + Sync>;

impl Builder {
    /// Uses this environment instead of the process's.
    pub fn environment(self, environment: Environment) -> Self {
        Self { environment: Some(environment), ..self }
    }

    /// Uses this config, and reads no config file but the administrator's.
    pub fn config(self, config: Config) -> Self {
        Self { config: Some(config), ..self }
    }

    /// Reads no config and searches no folder: there are only the plugins that are given in code,
    /// and any that the administrator enables.
    pub fn without_config(self) -> Self {
        self.config(Config::default())
    }

    /// Switches pure mode on or off, whatever `PRAISONAI_NO_PLUGINS` says. In pure mode only linked
    /// plugins and the administrator's load, and only the latter write anything.
    pub fn pure(self, pure: bool) -> Self {
        Self { pure: Some(pure), ..self }
    }

    /// Offers a linked plugin, which loads only if it is enabled by name.
    pub fn builtin(mut self, plugin: impl Into<Plugin>) -> Self {
        self.builtins.push(Found::Plugin(Candidate::linked(plugin.into())));
        self
    }

    /// Like [`builtin`](Self::builtin), but a plugin of that name in a folder replaces it. Use this
    /// for a new built-in, since users may already have a plugin with its name.
    pub fn fallback(mut self, plugin: impl Into<Plugin>) -> Self {
        self.fallbacks.push(Found::Plugin(Candidate::linked(plugin.into())));
        self
    }

    /// Sets the function that answers plugins' questions to the model, for scopes that have no
    /// [model](praisonai_host_runtime::Scope::with_hook_model) of their own.
    pub fn hook_model(
        self,
        model: impl Fn(&HookPrompt<'_>) -> Result<String, String> + Send + Sync + 'static,
    ) -> Self {
        Self { hook_model: Some(Arc::new(model)), ..self }
    }

    /// Sets what runs bundles' `http` and `mcp_tool` handlers. An agent has its own.
    pub fn hook_client(self, client: impl HookClient) -> Self {
        Self { hook_client: Some(Arc::new(client)), ..self }
    }

    /// Defines an event of the application's own, which holds no conversation text.
    /// Fire it with [`emit_named`](praisonai_host_runtime::Registry::emit_named).
    ///
    /// # Panics
    /// If a built-in hook has that name.
    pub fn event(mut self, name: impl Into<String>) -> Self {
        self.events.define(name.into(), false);
        self
    }

    /// Like [`event`](Self::event), for an event that holds conversation text and so needs the
    /// conversation grant.
    pub fn conversation_event(mut self, name: impl Into<String>) -> Self {
        self.events.define(name.into(), true);
        self
    }

    /// Sets a callback that gets a line of text during slow work, such as compiling a `.rs` plugin.
    pub fn progress(self, progress: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(progress)), ..self }
    }

    /// Leaves the Python plugins that PraisonAI finds to PraisonAI, in whose process this host runs.
    #[doc(hidden)]
    pub fn inside_praisonai(self) -> Self {
        Self { is_inside_praisonai: true, ..self }
    }

    /// Loads the plugins to judge recorded events, so that nothing outside the process changes.
    #[doc(hidden)]
    pub fn replaying(self, replaying: Replaying) -> Self {
        Self { replaying: Some(replaying), ..self.journal(false) }
    }

    /// Whether pure mode is on. The application's choice overrides the config's.
    pub(super) fn is_pure(&self, config: &Config) -> bool {
        self.pure.unwrap_or(config.pure())
    }

    pub(super) fn report_progress(&self, line: &str) {
        if let Some(progress) = &self.progress {
            progress(line);
        }
    }

    pub(super) fn read_environment(&self) -> Environment {
        self.environment.clone().unwrap_or_else(Environment::from_process)
    }

    pub(super) fn read_config(&self) -> Result<(Environment, Config), Error> {
        let environment = self.read_environment();
        let config = match self.config.clone() {
            Some(given) => given.under_policy(&environment)?,
            None => Config::load(&environment)?,
        };
        Ok((environment, config))
    }
}
