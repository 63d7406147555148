//! Sets up the journal and the other recorders of decisions.

use std::sync::Arc;

use praisonai_host_journal::{Journal, Settings};
use praisonai_host_runtime::Registry;
use praisonai_host_runtime::record::Recorder;

use super::{Builder, PluginManager};
use crate::config::{self, Config, Environment};

impl Builder {
    /// Writes decisions to the journal that `plugins.journal` describes, as the command does.
    pub fn journal(mut self, on: bool) -> Self {
        self.has_journal = on;
        self
    }

    /// Tells `recorder` of each decision, whatever the config says of the journal.
    pub fn recorder(mut self, recorder: Arc<dyn Recorder>) -> Self {
        self.recorders.push(recorder);
        self
    }

    pub(super) fn recorders(&self, environment: &Environment, config: &Config) -> Recorders {
        self.with_journal(config, environment, config.pure())
    }

    /// The recorders to use when the plugins fail to load. The config may be broken then.
    pub(super) fn recorders_of_refusals(&self) -> Recorders {
        let environment = self.read_environment();
        let is_pure = config::asks_for_pure_mode(&environment);
        self.with_journal(&self.last_resort_config(&environment), &environment, is_pure)
    }

    fn with_journal(&self, config: &Config, environment: &Environment, is_pure: bool) -> Recorders {
        let is_wanted =
            self.has_journal && (!self.pure.unwrap_or(is_pure) || config.policy.keeps_journal());
        let journal =
            || Journal::new(&config::locate_journal(config.journal().clone(), environment));
        let journal = is_wanted.then(journal).flatten().map(|it| Arc::new(it) as Arc<dyn Recorder>);
        journal.into_iter().chain(self.recorders.iter().cloned()).collect()
    }

    fn journal_settings(&self) -> Settings {
        let environment = self.read_environment();
        let config = self.last_resort_config(&environment);
        config::locate_journal(config.journal().clone(), &environment)
    }

    /// As much of the config as loads: all of it, all but the projects', or the policy alone.
    fn last_resort_config(&self, environment: &Environment) -> Config {
        let without_projects =
            || Config::load(&environment.clone().with_var(config::TRUST_VAR, "false"));
        let config = self.read_config().map(|(_, config)| config).or_else(|_| without_projects());
        config.or_else(|_| Config::default().under_policy(environment)).unwrap_or_default()
    }
}

type Recorders = Vec<Arc<dyn Recorder>>;

impl PluginManager {
    /// The journal's settings. If the config is broken, these come from the user's file, or else
    /// from the administrator's, or else are the defaults. So the resulting refusals are still
    /// recorded.
    pub fn journal_settings(&self) -> Settings {
        self.0.setup.journal_settings()
    }

    /// A registry that denies everything and has this manager's recorders, for a front that must
    /// record a refusal without its plugins. Loads nothing.
    #[doc(hidden)]
    pub fn without_plugins(&self) -> Registry {
        Registry::refusing_recorded("they were left out", self.0.setup.recorders_of_refusals())
    }
}
