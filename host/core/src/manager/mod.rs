//! Drives the steps from config to snapshot, and swaps one snapshot for the next.

mod builder;
mod changes;
mod disk_state;
mod dry_run;
mod plan;
mod preview;
mod recorders;
mod reload;
mod shared;
mod watch;

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock};
use std::{fmt, fs, io};

pub use builder::Builder;
pub use dry_run::{DryRun, Subject};
use praisonai_host_runtime::{Denial, Front, Passed, Scope, Tool, ToolError};
use praisonai_plugin_api::events::Payload;
use praisonai_plugin_api::events::payload::AfterTool;
use praisonai_plugin_api::manifest::Manifest;
use praisonai_plugin_api::{Context, Map};
use shared::Shared;
pub use watch::Follow;

use crate::admit::{Inventory, PluginInfo};
use crate::config::{self, Config, Environment, Policy, Setting};
use crate::{Error, Snapshot};

/// Finds, checks and loads plugins, and fires events through them.
///
/// It reads and loads nothing until it is first used. If that load is refused, as for a guard that
/// is missing, every event is denied with the reason; call [`load`](Self::load) first to get the
/// error instead. Each change is all or nothing, and calls in flight finish on the old set.
///
/// Clones share one set of plugins. Two managers share nothing.
#[derive(Clone)]
pub struct PluginManager(Arc<Shared>);

impl Builder {
    /// The manager.
    pub fn build(self) -> PluginManager {
        PluginManager(Shared::new(self))
    }
}

impl PluginManager {
    /// A manager for the user's config and plugin folders.
    pub fn new() -> Self {
        Self::builder().build()
    }

    /// Sets up a manager in some other way.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The current set of plugins. Hold it only for one action or one run, since its plugins can't
    /// shut down while it is held.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.load_on_first_use();
        self.0.snapshot.load_full()
    }

    /// Fires an event, as [`Registry::emit`](praisonai_host_runtime::Registry::emit) does.
    /// Concurrent calls share no counter and no lock.
    #[inline]
    pub fn emit<P: Payload>(&self, scope: &Scope, payload: &mut P) -> Result<Passed, Denial> {
        if !self.may_fire::<P>(scope) {
            return Ok(Passed::default());
        }
        self.load_on_first_use();
        self.0.snapshot.load().emit(scope, payload)
    }

    /// Builds and fires an event only if a hook wants it, and then returns it as edited.
    #[inline]
    pub fn emit_with<P: Payload>(
        &self,
        scope: &Scope,
        build: impl FnOnce() -> P,
    ) -> Result<Option<P>, Denial> {
        if !self.may_fire::<P>(scope) {
            return Ok(None);
        }
        self.load_on_first_use();
        let snapshot = self.0.snapshot.load();
        let mut payload = (snapshot.has_hooks::<P>() || scope.is_traced()).then(build);
        payload.as_mut().map(|payload| snapshot.emit(scope, payload)).transpose()?;
        Ok(payload)
    }

    /// Calls a plugin's tool through all the hooks.
    pub fn call_tool(
        &self,
        scope: &Scope,
        name: &str,
        arguments: Map,
    ) -> Result<AfterTool, ToolError> {
        self.load_on_first_use();
        self.0.snapshot.load().call_tool(scope, name, arguments)
    }

    /// The tools of the enabled plugins, by name.
    pub fn get_all_tools(&self) -> Vec<Tool> {
        self.snapshot().tools().cloned().collect()
    }

    /// Reads the config and the plugin folders, and gives each plugin a status. Nothing is run,
    /// compiled or changed.
    pub fn discover_plugins(&self) -> Result<Inventory, Error> {
        let mut plan = self.fresh_plan()?;
        let disk = plan.read_disk(&self.0.setup)?;
        Ok(plan.inventory(&self.0.setup, &disk))
    }

    /// The plugin with this name. Loads nothing.
    pub fn get(&self, name: &str) -> Option<PluginInfo> {
        self.inspect(|inventory| inventory.get(name).cloned()).ok()?
    }

    /// Whether the plugin with this name is switched on. Loads nothing.
    pub fn is_enabled(&self, name: &str) -> bool {
        self.get(name).is_some_and(|plugin| plugin.enabled && plugin.holds_its_name())
    }

    /// The names of all known plugins. Loads nothing.
    pub fn plugin_names(&self) -> Vec<String> {
        self.inspect(|inventory| inventory.names().map(str::to_owned).collect()).unwrap_or_default()
    }

    /// The names of the loaded plugins, in the order in which they loaded. Loads nothing.
    pub fn loaded_names(&self) -> Vec<String> {
        self.0.snapshot.load().loaded_names()
    }

    /// The config as it is now.
    pub fn config(&self) -> Result<Config, Error> {
        Ok(self.0.setup.read_config()?.1)
    }

    /// Each value of the config that counts, with its source and without its secrets.
    pub fn merged_config(&self) -> Result<Vec<Setting>, Error> {
        let mut plan = self.fresh_plan()?;
        let disk = plan.read_disk(&self.0.setup)?;
        let inventory = plan.inventory(&self.0.setup, &disk);
        let manifest_of = |key: &str| {
            inventory.get(key).map_or_else(|| Manifest::new(key), |it| it.manifest.clone())
        };
        let mut settings = disk.config.listing(&disk.environment, manifest_of);
        inventory.plugins.iter().for_each(|plugin| plugin.hide_sensitive(&mut settings));
        Ok(settings)
    }

    /// The working directory, folders and variables that this manager uses.
    pub fn environment(&self) -> Environment {
        self.0.setup.read_environment()
    }

    /// The context of a front that runs tools on this machine: the front's name, the system's
    /// user as the sender, the working folder and the project. It has `managed: true` if an
    /// administrator enables a plugin. Loads nothing.
    pub fn context(&self, front: Front) -> Context {
        // It is the account that the process runs as, whatever `USER` says.
        static USER: LazyLock<String> = LazyLock::new(|| whoami::username().unwrap_or_default());
        let environment = self.environment();
        let is_managed = Policy::load(&environment).is_ok_and(|it| it.enabled().next().is_some());
        let context =
            if is_managed { Context::new().with("managed", true) } else { Context::new() };
        context
            .with_front(front.name())
            .with_sender(&*USER)
            .with_working_dir(environment.working_dir().to_string_lossy())
            .with_project_dir(config::project_of(&environment).to_string_lossy())
    }

    /// The folders that are searched for plugins, the strongest first.
    pub fn get_default_plugin_dirs(&self) -> Result<Vec<PathBuf>, Error> {
        Ok(self.config()?.plugin_dirs().into_iter().map(|dir| dir.path).collect())
    }

    /// Makes the user's plugin folder if it is not there, and returns it.
    pub fn ensure_plugin_dir(&self) -> Result<PathBuf, Error> {
        let Some(path) = self.environment().user_dir().map(|dir| dir.join("plugins")) else {
            let cause = io::Error::other("there is no home directory; set PRAISONAI_HOME");
            return Err(Error::Folder { path: "~/.praisonai/plugins".into(), cause });
        };
        fs::create_dir_all(&path).map_err(|cause| Error::Folder { path: path.clone(), cause })?;
        Ok(path)
    }

    /// Reads the running inventory or, if nothing runs, the one that a load would start from.
    fn inspect<T>(&self, read: impl FnOnce(&Inventory) -> T) -> Result<T, Error> {
        let snapshot = self.0.snapshot.load_full();
        Ok(if snapshot.is_running() {
            read(snapshot.inventory())
        } else {
            read(&self.discover_plugins()?)
        })
    }

    #[inline]
    fn may_fire<P: Payload>(&self, scope: &Scope) -> bool {
        self.0.wired.load(Ordering::Acquire) & (1 << P::INDEX) != 0 || scope.is_traced()
    }

    #[inline]
    fn load_on_first_use(&self) {
        if self.0.pending.load(Ordering::Acquire) {
            self.load_pending();
        }
    }
}

impl Default for PluginManager {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for PluginManager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PluginManager").field(&self.0.snapshot.load()).finish()
    }
}
