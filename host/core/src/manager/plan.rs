//! What the application has asked for, and the steps from there to a snapshot.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use praisonai_host_base::{PROGRAM, name};
use praisonai_host_runtime::LatestRegistry;

use super::Builder;
use super::disk_state::DiskState;
use crate::admit::{self, Choice, Inventory, Problem, ProblemKind, Status, Wanted};
use crate::config::{Config, Origin};
use crate::discover::python::{self, Search};
use crate::discover::{Found, PACKAGE_FILE};
use crate::load::{self, Loader};
use crate::{Error, Snapshot, order};

/// The application's requests. A change edits a copy, which replaces the plan only if it loads.
#[derive(Clone, Default)]
pub(super) struct Plan {
    pub(super) registered: Vec<Arc<Found>>,
    /// Plugins and folders that were named by path.
    pub(super) paths: Vec<PathBuf>,
    pub(super) choices: HashMap<String, Choice>,
    pub(super) everything: bool,
    /// Whether only the application, and no reload from outside, may start the plugins again.
    pub(super) is_shut_down: bool,
    /// The cached state of the disk. It is read again only after a change clears this.
    pub(super) disk: Option<Arc<DiskState>>,
}

/// What a change must achieve.
#[derive(Default)]
pub(super) struct Change {
    /// The key of a plugin that must end up loaded.
    pub(super) target: Option<String>,
    /// Whether to restart the plugins whose code or settings have changed.
    pub(super) refresh: bool,
    /// Whether the plugins load only to be looked at, so that no problem refuses the change.
    pub(super) is_dry_run: bool,
}

impl Plan {
    pub(super) fn choose(&mut self, key: String, choice: Choice) -> Change {
        let target = (choice == Choice::On).then(|| key.clone());
        self.choices.insert(key, choice);
        Change { target, ..Change::default() }
    }

    pub(super) fn read_disk(&mut self, setup: &Builder) -> Result<Arc<DiskState>, Error> {
        if let Some(disk) = &self.disk {
            return Ok(disk.clone());
        }
        let (environment, config) = setup.read_config()?;
        Ok(self.disk.insert(DiskState::read(environment, config, &self.paths).into()).clone())
    }

    pub(super) fn wanted<'a>(&'a self, setup: &'a Builder, config: &'a Config) -> Wanted<'a> {
        Wanted {
            config,
            choices: &self.choices,
            everything: self.everything,
            pure: setup.is_pure(config),
            is_inside_praisonai: setup.is_inside_praisonai,
            events: &setup.events,
        }
    }

    /// The inventory as far as it is known without loading any plugin.
    pub(super) fn inventory(&self, setup: &Builder, disk: &DiskState) -> Inventory {
        self.search(setup, disk, Search::Listing)
    }

    /// The same, with a choice of how far to look for the entry points of pip packages.
    pub(super) fn search(&self, setup: &Builder, disk: &DiskState, search: Search) -> Inventory {
        let (mut inventory, _) = self.pass_gates(setup, disk, search);
        admit::report_misplaced_keys(&mut inventory, &disk.config);
        inventory
    }

    /// The gates and the load order. Nothing runs.
    fn pass_gates(
        &self,
        setup: &Builder,
        disk: &DiskState,
        search: Search,
    ) -> (Inventory, Vec<usize>) {
        // A value that the application registers stands in for the built-in of that name, but
        // not for one that the administrator enables.
        let is_unmanaged =
            |found: &&Found| disk.config.policy.owner(&name::key(found.name())).is_none();
        let registered = self.registered.iter().map(Arc::as_ref).filter(is_unmanaged);
        let taken: HashSet<_> = registered.clone().map(|found| name::key(found.name())).collect();
        // A name with a `python_interpreter` refers to the Python product's plugin, and not to our
        // built-in.
        let is_free = |found: &&Found| {
            let key = name::key(found.name());
            !taken.contains(&key) && disk.config.stated_interpreter(&key).is_none()
        };
        let (builtins, fallbacks) =
            (setup.builtins.iter().filter(is_free), setup.fallbacks.iter().filter(is_free));
        let wanted = self.wanted(setup, &disk.config);
        let (managed, others): (Vec<_>, Vec<_>) =
            disk.found.iter().partition(|found| matches!(found.origin(), Origin::Managed(_)));
        let found = registered.chain(managed).chain(builtins).chain(others).chain(fallbacks);
        let missing = wanted.missing_keys(found.clone());
        let packaged = python::entry_points(&missing, search, &disk.config, &disk.environment);
        let mut inventory = admit::take_inventory(found.chain(&packaged), &wanted);
        admit::require_signatures(&mut inventory, &disk.config, &disk.environment);
        admit::read_secrets(&mut inventory, &disk.environment);
        let order = order::load_order(&mut inventory);
        (inventory, order)
    }

    /// Loads what is wanted beside what runs in `current`, which is left as it is.
    pub(super) fn build_snapshot(
        &mut self,
        setup: &Builder,
        current: &Snapshot,
        change: &Change,
        latest: &LatestRegistry,
    ) -> Result<Snapshot, Error> {
        // A `.rs` file's hooks are known only once it is built, so it passes the gates twice.
        let (disk, mut inventory, order) = loop {
            let disk = self.read_disk(setup)?;
            let (inventory, order) = self.pass_gates(setup, &disk, Search::Loading);
            change.check(&inventory, current)?;
            let unbuilt = order
                .iter()
                .map(|&index| &inventory.plugins[index])
                .filter(|plugin| !plugin.complete && !plugin.is_python());
            let unbuilt: Vec<_> = unbuilt.filter_map(|plugin| plugin.path.as_ref()).collect();
            if unbuilt.is_empty() {
                break (disk, inventory, order);
            }
            let progress = |line: &str| setup.report_progress(line);
            self.disk = Some(disk.after_compiling(&unbuilt, &progress).into());
        };
        let loader = Loader {
            previous: &current.loaded,
            refresh: change.refresh,
            is_dry_run: change.is_dry_run,
            is_paused: &|key| self.choices.get(key) == Some(&Choice::Paused),
            replaying: setup.replaying.as_ref(),
            latest,
            hook_model: setup.hook_model.as_ref(),
            hook_client: setup.hook_client.as_ref(),
            config: &disk.config,
            store: &disk.config.store(setup.is_pure(&disk.config)),
            project: &disk.config.project(&disk.environment),
            environment: &disk.environment,
        };
        let loaded = load::load(&mut inventory, &order, &loader);
        if order.iter().any(|&index| inventory.plugins[index].is_python()) {
            order::report_shared(&mut inventory, &order);
        }
        admit::report_misplaced_keys(&mut inventory, &disk.config);
        change.check(&inventory, current)?;
        loaded.rebind();
        let recorders = setup.recorders(&disk.environment, &disk.config);
        Ok(Snapshot::new(inventory, loaded, &disk.environment, &disk.config, recorders))
    }
}

impl Change {
    /// Refuses if a problem is fatal, if the target won't load, or if a plugin that runs now would
    /// be lost to a fault.
    fn check(&self, inventory: &Inventory, current: &Snapshot) -> Result<(), Error> {
        if self.is_dry_run {
            return Ok(());
        }
        let running =
            current.inventory().plugins.iter().filter(|plugin| plugin.status == Status::Loaded);
        let (mut needed, paths): (HashSet<_>, HashSet<_>) =
            running.map(|it| (&it.key, &it.path)).unzip();
        needed.extend(&self.target);
        let failed = inventory
            .plugins
            .iter()
            .filter(|it| it.status == Status::Failed && needed.contains(&it.key));
        let failed: HashSet<_> = failed.map(|plugin| plugin.name()).collect();
        let objects =
            |problem: &&Problem| problem.fatal || failed.contains(problem.plugin.as_str());
        let mut objections: Vec<_> = inventory.problems.iter().filter(objects).cloned().collect();

        let mut object = |name: &str, kind, why: &str| {
            objections.push(Problem::warning(
                name,
                kind,
                format!("Plugin '{name}' is not loaded: {why}."),
            ));
        };
        // A half-copied file, a broken package or an unreadable folder may not have the name of the
        // running plugin that it holds. So these are matched by path.
        let readable = inventory.plugins.iter().filter(|it| it.code.is_ok()).map(|it| &it.path);
        let readable: HashSet<_> = readable.collect();
        let holds_one_that_runs = |path: &Path| {
            let whole = path.parent().filter(|_| path.ends_with(PACKAGE_FILE)).unwrap_or(path);
            paths.difference(&readable).copied().flatten().any(|running| running.starts_with(whole))
        };
        for plugin in inventory.plugins.iter().filter(|it| !failed.contains(it.name())) {
            if let (Err(cause), true) = (&plugin.code, plugin.holds_its_name())
                && plugin.path.as_deref().is_some_and(holds_one_that_runs)
            {
                object(
                    plugin.name(),
                    ProblemKind::Unreadable,
                    &format!("{}: {cause}", plugin.place()),
                );
            }
        }
        let target = self.target.as_ref().and_then(|key| inventory.get(key));
        match target.map(|plugin| (plugin.name(), plugin.status)) {
            Some((name, Status::Suppressed)) => {
                object(name, ProblemKind::Suppressed, "pure mode is on")
            }
            Some((name, Status::Forbidden)) => {
                object(name, ProblemKind::Forbidden, "the administrator does not allow it")
            }
            Some((name, Status::Untrusted)) if !inventory.problems_of(name).any(|it| it.fatal) => {
                object(
                    name,
                    ProblemKind::Untrusted,
                    &format!("the project is not trusted. Run `{PROGRAM} plugins trust`"),
                )
            }
            _ => {}
        }
        if objections.is_empty() { Ok(()) } else { Err(Error::Refused(objections)) }
    }
}
