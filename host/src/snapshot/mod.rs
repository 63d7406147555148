//! One immutable set of wired plugins.

mod chain;
mod matcher;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use praisonai_plugin_abi::Handler;
use praisonai_plugin_api::events::{HOOKS, Payload};
use praisonai_plugin_api::{Map, Text, Value};

pub(crate) use chain::{Chain, Wired};
use matcher::Matcher;

use crate::admit::{Inventory, PluginInfo, Status};
use crate::bundle::ActiveBundle;
use crate::config::Environment;
use crate::discover::Code;
use crate::load::Loaded;
use crate::{Tool, name, order};

const _: () = assert!(HOOKS.len() <= u64::BITS as usize, "each hook has a bit in `wired`");

/// The plugins that were wired at one instant. It never changes, so dispatch takes no lock, and a
/// run that holds one sees the same guards from start to end, whatever is reloaded meanwhile.
/// Its plugins stay loaded for as long as it is held.
pub struct Snapshot {
    /// The built-in hooks in the order of `HOOKS`, then the application's events.
    pub(crate) chains: Vec<Chain>,
    /// A bit for each built-in hook that has to be dispatched.
    pub(crate) wired: u64,
    /// Each name with all who provide it. More than one is a conflict.
    pub(crate) tools: BTreeMap<Text, Vec<(Tool, Arc<Handler>)>>,
    /// Why everything is denied, if the plugins are not running.
    pub(crate) refusal: Option<Text>,
    inventory: Inventory,
    pub(crate) loaded: Loaded,
}

impl Snapshot {
    pub(crate) fn new(inventory: Inventory, loaded: Loaded) -> Self {
        let turns = order::turns(&inventory);
        let chain = |(name, spec)| {
            Chain::new(name, spec, turns.get(name).map_or(&[], Vec::as_slice), &loaded)
        };
        let chains: Vec<_> = inventory.events.all().map(chain).collect();
        let wired =
            (0..HOOKS.len()).map(|index| u64::from(chains[index].is_wired()) << index).sum();

        let mut tools = BTreeMap::<_, Vec<_>>::new();
        let active = inventory.plugins.iter().filter(|plugin| plugin.status == Status::Loaded);
        for provided in active.filter_map(|plugin| loaded.get(&plugin.key)).flat_map(|it| &it.tools)
        {
            tools.entry(provided.0.name().clone()).or_default().push(provided.clone());
        }
        Self { chains, wired, tools, refusal: None, inventory, loaded }
    }

    /// A snapshot that denies everything: with no plugins running, no guard can be consulted.
    pub(crate) fn refusing(reason: impl Into<Text>) -> Self {
        let empty = Self::new(Inventory::default(), Loaded::default());
        Self { wired: u64::MAX, refusal: Some(reason.into()), ..empty }
    }

    /// Every plugin that was found, and what became of it.
    pub fn inventory(&self) -> &Inventory {
        &self.inventory
    }

    /// The names of the loaded plugins, in the order in which they loaded.
    pub fn loaded_names(&self) -> Vec<String> {
        self.loaded.iter().map(|running| running.manifest.name.clone()).collect()
    }

    /// The tools on offer, by name. A name that two plugins use is not among them.
    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.tools
            .values()
            .filter(|providers| providers.len() == 1)
            .map(|providers| &providers[0].0)
    }

    /// The loaded bundles, set up to run in `environment`, which is the manager's.
    pub fn bundles(&self, environment: &Environment) -> Vec<ActiveBundle> {
        let loaded = self.inventory.plugins.iter().filter(|plugin| plugin.status == Status::Loaded);
        let activate = |plugin: &PluginInfo| match &plugin.code {
            Ok(Code::Bundle(bundle)) => {
                ActiveBundle::new(bundle, environment, &plugin.settings.options).ok()
            }
            _ => None,
        };
        loaded.filter_map(activate).collect()
    }

    /// Whether firing this event would reach any hook.
    #[inline]
    pub fn has_hooks<P: Payload>(&self) -> bool {
        self.wired & (1 << P::INDEX) != 0
    }

    /// Whether an editor or a guard of this event is wired, so that what it carries must be held
    /// back until it has fired.
    pub fn is_guarded<P: Payload>(&self) -> bool {
        self.chains[P::INDEX].can_deny()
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
        self.loaded.get(&name::key(plugin))?.about["options"].decode().ok()
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("loaded", &self.loaded_names()).finish_non_exhaustive()
    }
}
