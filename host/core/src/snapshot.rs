//! The last step: wires the running plugins into a registry.

use std::collections::HashMap;
use std::fmt;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use praisonai_host_base::{Environment, name};
use praisonai_host_bundle::ActiveBundle;
use praisonai_host_runtime::record::Recorder;
use praisonai_host_runtime::{Chain, Registry, Unaliased, WiredHook, Wiring};
use praisonai_plugin_api::events::HookSpec;
use praisonai_plugin_api::{Map, Text, Value};

use crate::admit::{Inventory, PluginInfo, Problem, ProblemKind, Status};
use crate::config::{Config, OnError};
use crate::discover::{Code, Source};
use crate::load::Loaded;
use crate::order::{self, OrderedHook};

/// The plugins that were found and wired at one instant. It never changes, so a run that holds one
/// sees the same guards from start to end, whatever is reloaded meanwhile. Its plugins stay loaded
/// for as long as it is held.
///
/// It dereferences to its [`Registry`], which fires events and calls tools.
pub struct Snapshot {
    registry: Registry,
    inventory: Inventory,
    pub(crate) loaded: Loaded,
    project_dir: PathBuf,
}

impl Snapshot {
    pub(crate) fn new(
        inventory: Inventory,
        loaded: Loaded,
        environment: &Environment,
        config: &Config,
        recorders: Vec<Arc<dyn Recorder>>,
    ) -> Self {
        let hooks = order::hooks_by_event(&inventory);
        let paused = inventory.plugins.iter().filter(|plugin| plugin.status == Status::Paused);
        let paused: Vec<_> = paused.filter_map(|plugin| loaded.get(&plugin.key)).collect();
        let is_on = |plugin| !paused.iter().any(|paused| Arc::ptr_eq(paused, plugin));
        let wiring = |hooks: &HashMap<_, Vec<_>>, vocabulary, unaliased, recorders: Vec<_>| {
            let chains = inventory.events.all().map(|(name, spec)| {
                let mut chain =
                    chain(name, spec, hooks.get(name).map_or(&[], Vec::as_slice), &loaded);
                if name == "before_tool" && !recorders.is_empty() {
                    absent_watchers(&inventory, config).for_each(|hook| chain.push(hook));
                }
                chain
            });
            Wiring {
                chains: chains.collect(),
                plugins: loaded.iter().map(|plugin| (plugin.clone(), is_on(plugin))).collect(),
                home: environment.home_dir().unwrap_or(Path::new("")).to_string_lossy().into(),
                configured_model: config.model.clone(),
                terminal_context: terminal_context(&inventory),
                vocabulary,
                unaliased,
                recorders,
            }
        };
        let unaliased = config.unaliased().map(|(tools, vocabulary)| {
            // The other events keep their hooks, for a guard that asks the model.
            let mut managed = hooks.clone();
            managed.entry("before_tool").or_default().retain(|it| it.plugin.managed_by.is_some());
            Unaliased {
                tools,
                registry: Registry::new(wiring(&managed, vocabulary, None, Vec::new())),
            }
        });
        let registry =
            Registry::new(wiring(&hooks, config.vocabulary().clone(), unaliased, recorders));
        let project_dir = config.project(environment);
        Self { registry, inventory, loaded, project_dir }
    }

    /// A snapshot that denies every event, since no guard is running to judge it.
    pub(crate) fn refusing(reason: impl Into<Text>) -> Self {
        Self::of_hooks(Registry::refusing(reason))
    }

    /// A snapshot that fires these hooks, and knows nothing else of their plugins.
    #[doc(hidden)]
    pub fn of_hooks(registry: Registry) -> Self {
        let (inventory, loaded, project_dir) = Default::default();
        Self { registry, inventory, loaded, project_dir }
    }

    /// Every plugin that was found, with its status.
    pub fn inventory(&self) -> &Inventory {
        &self.inventory
    }

    /// The names of the loaded plugins, in the order in which they loaded.
    pub fn loaded_names(&self) -> Vec<String> {
        self.loaded.iter().map(|running| running.manifest().name.clone()).collect()
    }

    /// The loaded bundles, set up to run in `environment`, which is the manager's.
    pub fn bundles(&self, environment: &Environment) -> Vec<ActiveBundle> {
        let loaded = self.inventory.plugins.iter().filter(|plugin| plugin.status == Status::Loaded);
        let activate = |plugin: &PluginInfo| match &plugin.code {
            Ok(Code::Bundle(bundle)) => {
                let options = &plugin.resolved.options;
                ActiveBundle::new(bundle, environment, &self.project_dir, options).ok()
            }
            _ => None,
        };
        loaded.filter_map(activate).collect()
    }

    /// Asks a loaded plugin one of its `#[query]` functions.
    pub fn query(&self, plugin: &str, query: &str, arguments: Map) -> Result<Value, String> {
        let running = self.loaded.get(&name::key(plugin));
        running
            .ok_or_else(|| format!("Plugin '{plugin}' is not loaded."))?
            .query(query, arguments.into())
    }

    /// The options that a loaded plugin takes, unless it takes any key.
    pub fn option_names(&self, plugin: &str) -> Option<Vec<String>> {
        self.loaded.get(&name::key(plugin))?.about()["options"].decode().ok()
    }
}

fn chain(name: &str, spec: &'static HookSpec, hooks: &[OrderedHook<'_>], loaded: &Loaded) -> Chain {
    let mut chain = Chain::new(name, spec);
    for entry in hooks.iter().filter(|_| !spec.lifecycle) {
        let plugin = entry.plugin;
        match (entry.skipped, loaded.get(&plugin.key)) {
            (None, Some(running)) => {
                let mut hook = WiredHook::new(running, entry.position);
                hook.fails_open = plugin.settings.on_error == OnError::Continue;
                hook.also_guards = entry.also_guards();
                hook.matches_itself = plugin.source == Source::Bundle;
                hook.authority = plugin.authority;
                chain.push(if plugin.settings.watch_only { hook.watching(spec) } else { hook });
            }
            (Some(reason), _) if plugin.status != Status::Disabled => {
                chain.push_skipped(plugin.name(), entry.hook.role, reason);
            }
            _ => {}
        }
    }
    chain
}

/// The context keys that add the loaded bundles' programs to the `PATH` of shell commands.
fn terminal_context(inventory: &Inventory) -> Map {
    let loaded = inventory.plugins.iter().filter(|plugin| plugin.status == Status::Loaded);
    praisonai_host_bundle::terminal_context(loaded.filter_map(|plugin| match &plugin.code {
        Ok(Code::Bundle(bundle)) => Some(&**bundle),
        _ => None,
    }))
}

/// A placeholder hook for each `watch_only` plugin that can't run, so that the journal records the
/// gap.
fn absent_watchers(inventory: &Inventory, config: &Config) -> impl Iterator<Item = WiredHook> {
    let is_absence = |problem: &&Problem| match inventory.get(&problem.plugin) {
        Some(plugin) => {
            plugin.status == Status::Failed || problem.kind == ProblemKind::MissingGrant
        }
        None => problem.kind == ProblemKind::Missing,
    };
    let absences = inventory.problems.iter().filter(is_absence);
    let absences = absences.filter(|problem| config.settings(&problem.plugin).watch_only);
    absences.map(|problem| WiredHook::absent_watcher(&problem.plugin, &problem.message))
}

impl Deref for Snapshot {
    type Target = Registry;

    #[inline]
    fn deref(&self) -> &Registry {
        &self.registry
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("loaded", &self.loaded_names()).finish_non_exhaustive()
    }
}
