//! Looks at plugins without running them.

use std::path::{Path, PathBuf};

use praisonai_host_base::{name, parallel};

use super::disk_state::{DiskState, origin_of};
use super::plan::Plan;
use super::{PluginManager, Subject};
use crate::admit::{self, Choice, Inventory, Status};
use crate::config::{Environment, Origin};
use crate::discover::python::Search;
use crate::discover::{Candidate, Found};
use crate::{Error, discover};

impl PluginManager {
    /// The plugins at `paths`, each a plugin or a folder of plugins, or else those in the config's
    /// folders. None shadows another, and nothing is run or compiled.
    pub fn scan(&self, paths: &[PathBuf]) -> Result<Inventory, Error> {
        let (plan, setup) = (self.fresh_plan()?, &self.0.setup);
        let (environment, config) = setup.read_config()?;
        let found = if paths.is_empty() {
            let dirs = config.plugin_dirs().into_iter();
            dirs.map(|dir| discover::folder(&dir.path, dir.origin, &environment)).collect()
        } else {
            let origin_of = origin_of(&config);
            parallel::map(paths, |path| {
                let path = environment.working_dir().join(path);
                // Unlike loading a path, looking at it does not switch it on.
                let origin = origin_of(&path).unwrap_or(Origin::Configured);
                discover::path(&path, origin, &environment)
            })
        };
        Ok(admit::take_unranked_inventory(found.iter().flatten(), &plan.wanted(setup, &config)))
    }

    /// The plugins as they would be judged with `name` switched on. If it is a `.rs` file that
    /// passes the gates, it is compiled first. If it is a Python plugin, it is started and stopped.
    pub fn prepare(&self, name: &str) -> Result<Inventory, Error> {
        let (mut plan, setup) = (self.fresh_plan()?, &self.0.setup);
        plan.choose(name::key(name), Choice::On);
        let disk = plan.read_disk(setup)?;
        let inventory = plan.search(setup, &disk, Search::Checking);
        let plugin = inventory.find(name)?;
        if plugin.is_python() && plugin.status == Status::Ready {
            return Ok(self.try_loading(Subject::Named(name))?.inventory().clone());
        }
        let Some(path) =
            plugin.path.as_ref().filter(|_| plugin.status == Status::Ready && !plugin.complete)
        else {
            return Ok(inventory);
        };
        let progress = |line: &str| setup.report_progress(line);
        Ok(plan.inventory(setup, &disk.after_compiling(&[path], &progress)))
    }

    /// The plugins as they would be judged without pure mode, and whether that is on.
    pub(crate) fn discover_despite_pure_mode(&self) -> Result<(Inventory, bool), Error> {
        let (mut plan, setup) = (self.fresh_plan()?, &self.0.setup);
        let disk = plan.read_disk(setup)?;
        let pure = setup.is_pure(&disk.config);
        let search = if pure { Search::Listing } else { Search::Checking };
        Ok((plan.search(&setup.clone().pure(false), &disk, search), pure))
    }

    /// The plugins as they are judged in `environment`, and as they would be with `new` in place of
    /// those at `old`. Pure mode is left out of it.
    #[doc(hidden)]
    pub fn preview_replacement(
        &self,
        environment: &Environment,
        old: &Path,
        new: &[Candidate],
    ) -> Result<(Inventory, Inventory), Error> {
        let setup = self.0.setup.clone().environment(environment.clone()).pure(false);
        let (plan, (environment, config)) = (self.fresh_plan()?, setup.read_config()?);
        let mut disk = DiskState::read(environment, config, &plan.paths);
        let before = plan.inventory(&setup, &disk);
        let is_old = |found: &Found| admit::path_of(found).is_some_and(|it| it.starts_with(old));
        let at = disk.found.iter().position(is_old).unwrap_or(disk.found.len());
        disk.found.retain(|found| !is_old(found));
        disk.found.splice(at..at, new.iter().cloned().map(Found::Plugin));
        Ok((before, plan.inventory(&setup, &disk)))
    }

    /// Whether pure mode is on.
    pub fn is_pure(&self) -> Result<bool, Error> {
        Ok(self.0.setup.is_pure(&self.config()?))
    }

    /// A copy of the plan without the cached state of the disk. Editing it does not change the
    /// manager.
    pub(super) fn fresh_plan(&self) -> Result<Plan, Error> {
        self.0.exclusively(|plan, _| Ok(Plan { disk: None, ..plan.clone() }))
    }
}
