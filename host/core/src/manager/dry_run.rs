//! Loads plugins separately from the running ones, to check that they load.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use praisonai_host_base::name;
use praisonai_host_runtime::{LatestRegistry, Running, Tool};

use super::PluginManager;
use super::disk_state::DiskState;
use super::plan::Change;
use crate::admit::{Choice, Inventory, PluginInfo, Status, blocked};
use crate::config::Origin;
use crate::discover::python::Search;
use crate::order::Requirement;
use crate::{Error, Snapshot};

/// The plugins that a [`DryRun`] loads.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Subject<'a> {
    /// The plugin with this name, even if it is switched off.
    Named(&'a str),
    /// The plugins at this path, even if they are switched off.
    At(&'a Path),
    /// All that is not switched off in these folders, or with none, in the config's.
    Folders(&'a [PathBuf]),
    /// All that is enabled.
    Enabled,
}

/// Plugins that were loaded only to be looked at. They shut down when it is dropped. It fires no
/// event and calls no tool, since the guards of other plugins are not part of it.
#[derive(Debug)]
pub struct DryRun {
    snapshot: Snapshot,
    positions: Vec<usize>,
}

impl PluginManager {
    /// Loads only `subject` and the enabled plugins that it requires. The gates and pure mode still
    /// apply. A plugin that fails is reported in the result, and does not stop the others.
    pub fn try_loading(&self, subject: Subject<'_>) -> Result<DryRun, Error> {
        let (mut plan, setup) = (self.fresh_plan()?, &self.0.setup);
        let (environment, config) = setup.read_config()?;
        let paths: Vec<_> = subject.paths().map(|it| environment.working_dir().join(it)).collect();
        for path in &paths {
            path.metadata().map_err(|cause| Error::Folder { path: path.clone(), cause })?;
        }
        let at_paths = if paths.is_empty() { Vec::new() } else { self.scan(&paths)?.plugins };
        let places = at_paths.into_iter().filter_map(|plugin| plugin.path).collect();
        plan.paths.splice(..0, paths);
        plan.everything |= matches!(subject, Subject::Folders(_));
        let disk = DiskState::read(environment, config, &plan.paths);

        let inventory = plan.search(setup, &disk, Search::Checking);
        let positions = subject.positions(&inventory, &places)?;
        let wanted = positions.iter().map(|&position| &inventory.plugins[position]);
        let wanted: Vec<_> = wanted.filter(|plugin| plugin.holds_its_name()).collect();
        let needed = with_requirements(&inventory, &wanted);
        let known = inventory.plugins.iter().map(|plugin| plugin.key.clone());
        for key in known.chain(disk.config.named().iter().map(|named| name::key(named))) {
            if !needed.contains(&key) && !matches!(subject, Subject::Enabled) {
                plan.choices.insert(key, Choice::Untried);
            }
        }
        plan.choices.extend(wanted.iter().map(|plugin| (plugin.key.clone(), Choice::On)));
        plan.disk = Some(disk.into());

        let latest: LatestRegistry = Arc::new(|| Err("the plugin is only being tried"));
        let nothing = Snapshot::refusing("they are only being tried");
        let change = Change { is_dry_run: true, ..Change::default() };
        let snapshot = plan.build_snapshot(setup, &nothing, &change, &latest)?;
        // A build can change what is found, so the positions are taken again.
        let positions = subject.positions(snapshot.inventory(), &places)?;
        Ok(DryRun { snapshot, positions })
    }
}

impl<'a> Subject<'a> {
    fn paths(self) -> impl Iterator<Item = &'a Path> {
        let (one, several) = match self {
            Self::At(path) => (Some(path), &[][..]),
            Self::Folders(paths) => (None, paths),
            Self::Named(_) | Self::Enabled => (None, &[][..]),
        };
        one.into_iter().chain(several.iter().map(PathBuf::as_path))
    }

    /// `places` are the paths of the plugins that lie at the subject's own paths.
    fn positions(
        self,
        inventory: &Inventory,
        places: &HashSet<PathBuf>,
    ) -> Result<Vec<usize>, Error> {
        let named = if let Self::Named(name) = self { Some(inventory.find(name)?) } else { None };
        let is_in_paths =
            |plugin: &PluginInfo| plugin.path.as_ref().is_some_and(|it| places.contains(it));
        let is_covered = |plugin: &PluginInfo| match self {
            Self::Named(_) => named.is_some_and(|named| std::ptr::eq(named, plugin)),
            Self::At(_) => is_in_paths(plugin),
            Self::Folders([]) => plugin.enabled && plugin.origin != Origin::Linked,
            Self::Folders(_) => plugin.enabled && is_in_paths(plugin),
            Self::Enabled => plugin.enabled,
        };
        Ok((0..inventory.plugins.len()).filter(|&at| is_covered(&inventory.plugins[at])).collect())
    }
}

/// The keys of `wanted`, and of all that they require, directly or not.
fn with_requirements<'a>(inventory: &'a Inventory, wanted: &[&'a PluginInfo]) -> HashSet<String> {
    let (mut keys, mut unvisited) = (HashSet::new(), wanted.to_vec());
    while let Some(plugin) = unvisited.pop() {
        if keys.insert(plugin.key.clone()) {
            let requires = plugin.manifest.requires.iter();
            unvisited.extend(requires.filter_map(|it| inventory.get(Requirement::parse(it).name)));
        }
    }
    keys
}

impl DryRun {
    /// The plugins of its subject, whether they loaded or not.
    pub fn plugins(&self) -> impl Iterator<Item = &PluginInfo> {
        self.positions.iter().map(|&position| &self.inventory().plugins[position])
    }

    /// Every plugin that was found, with its status in this dry run.
    pub fn inventory(&self) -> &Inventory {
        self.snapshot.inventory()
    }

    /// Why one of its plugins did not load, with the next step, or `None` if it did.
    pub fn failure(&self, plugin: &PluginInfo) -> Option<String> {
        let cause = match plugin.status {
            Status::Loaded => return None,
            Status::Untrusted => blocked(),
            Status::Suppressed => "pure mode is on".to_owned(),
            Status::Disabled => "it is switched off".to_owned(),
            Status::Shadowed | Status::Forbidden => return Some(plugin.warnings.join("\n")),
            _ => {
                let problems = self.inventory().problems_of(plugin.name());
                return Some(Vec::from_iter(problems.map(|it| it.message.as_str())).join("\n"));
            }
        };
        Some(format!("Plugin '{}' is not loaded; {cause}.", plugin.name()))
    }

    /// Whether this plugin loaded, and not just another of the same name.
    pub fn has_loaded(&self, plugin: &PluginInfo) -> bool {
        self.running(plugin).is_some()
    }

    /// The tools of a plugin that loaded, by name, with their schemas.
    pub fn tools(&self, plugin: &PluginInfo) -> impl Iterator<Item = &Tool> {
        let provided = self.running(plugin).into_iter().flat_map(|running| running.tools());
        let mut tools: Vec<_> = provided.collect();
        tools.sort_by_key(|tool| tool.name());
        tools.into_iter()
    }

    /// The options that a plugin that loaded takes, unless it takes any key.
    pub fn option_names(&self, plugin: &PluginInfo) -> Option<Vec<String>> {
        self.running(plugin).and_then(|_| self.snapshot.option_names(plugin.name()))
    }

    fn running(&self, plugin: &PluginInfo) -> Option<&Arc<Running>> {
        let running = self.snapshot.loaded.get(&plugin.key)?;
        (self.inventory().get(&plugin.key)?.path == plugin.path).then_some(running)
    }
}
