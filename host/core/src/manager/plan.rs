//! What the application has asked for, and the steps from there to a snapshot.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Builder;
use super::survey::{Survey, name_of};
use crate::admit::{self, Choice, Inventory, Problem, ProblemKind, Status, Wanted};
use crate::config::Config;
use crate::discover::{Found, PACKAGE_FILE};
use crate::load::{self, Loader};
use crate::{Error, Snapshot, order};
use praisonai_host_base::name;
use praisonai_host_runtime::LatestRegistry;

/// Every change edits a copy of this, and the copy counts only if it can be realised.
#[derive(Clone, Default)]
pub(super) struct Plan {
    pub(super) registered: Vec<Arc<Found>>,
    /// Plugins and folders that were named by path.
    pub(super) paths: Vec<PathBuf>,
    pub(super) choices: HashMap<String, Choice>,
    pub(super) everything: bool,
    /// Whether only the application, and no reload from outside, may start the plugins again.
    pub(super) is_shut_down: bool,
    /// What was on disk when last looked at. Only a change that clears this looks again.
    pub(super) survey: Option<Arc<Survey>>,
}

/// What a change must achieve.
#[derive(Default)]
pub(super) struct Change {
    /// The key of a plugin that must end up loaded.
    pub(super) target: Option<String>,
    /// Whether to restart the plugins whose code or settings have changed.
    pub(super) refresh: bool,
}

impl Plan {
    pub(super) fn choose(&mut self, key: String, choice: Choice) -> Change {
        let target = (choice == Choice::On).then(|| key.clone());
        self.choices.insert(key, choice);
        Change { target, refresh: false }
    }

    pub(super) fn survey(&mut self, setup: &Builder) -> Result<Arc<Survey>, Error> {
        if let Some(survey) = &self.survey {
            return Ok(survey.clone());
        }
        let (environment, config) = setup.read_config()?;
        Ok(self.survey.insert(Survey::take(environment, config, &self.paths).into()).clone())
    }

    pub(super) fn asked<'a>(&'a self, setup: &'a Builder, config: &'a Config) -> Wanted<'a> {
        Wanted {
            config,
            choices: &self.choices,
            everything: self.everything,
            pure: setup.pure.unwrap_or(config.pure()),
            events: &setup.events,
        }
    }

    /// The gates and the load order. Nothing runs.
    pub(super) fn judge(&self, setup: &Builder, survey: &Survey) -> (Inventory, Vec<usize>) {
        // A value that the application registers stands in for the built-in of that name.
        let registered = self.registered.iter().map(Arc::as_ref);
        let taken: HashSet<_> = registered.clone().map(|found| name::key(name_of(found))).collect();
        let builtins =
            setup.builtins.iter().filter(|found| !taken.contains(&name::key(name_of(found))));
        let asked = self.asked(setup, &survey.config);
        let mut inventory = admit::admit(registered.chain(builtins).chain(&survey.found), &asked);
        let order = order::load_order(&mut inventory);
        (inventory, order)
    }

    /// Loads what is wanted beside what runs in `current`, which is left as it is.
    pub(super) fn realise(
        &mut self,
        setup: &Builder,
        current: &Snapshot,
        change: &Change,
        latest: &LatestRegistry,
    ) -> Result<Snapshot, Error> {
        // A `.rs` file's hooks are known only once it is built, so it passes the gates twice.
        let (survey, mut inventory, order) = loop {
            let survey = self.survey(setup)?;
            let (inventory, order) = self.judge(setup, &survey);
            change.check(&inventory, current)?;
            let unbuilt = order
                .iter()
                .map(|&index| &inventory.plugins[index])
                .filter(|plugin| !plugin.complete);
            let unbuilt: Vec<_> = unbuilt.filter_map(|plugin| plugin.path.as_ref()).collect();
            if unbuilt.is_empty() {
                break (survey, inventory, order);
            }
            let progress = |line: &str| setup.progress.iter().for_each(|progress| progress(line));
            self.survey = Some(survey.after_compiling(&unbuilt, &progress).into());
        };
        let loader = Loader {
            previous: &current.loaded,
            refresh: change.refresh,
            is_paused: &|key| self.choices.get(key) == Some(&Choice::Paused),
            latest,
            project: &survey.config.project(&survey.environment),
            environment: &survey.environment,
        };
        let loaded = load::load(&mut inventory, &order, &loader);
        change.check(&inventory, current)?;
        loaded.rebind();
        Ok(Snapshot::new(inventory, loaded, &survey.environment, &survey.config))
    }
}

impl Change {
    /// Refuses if a problem is fatal, if the target won't load, or if a plugin that runs now would
    /// be lost to a fault.
    fn check(&self, inventory: &Inventory, current: &Snapshot) -> Result<(), Error> {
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
        // A half-copied file may not go by the name of the plugin that it was, or will be.
        // Nor does a broken package, or a folder that can't be listed.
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
        match self
            .target
            .as_ref()
            .and_then(|key| inventory.get(key))
            .map(|it| (it.name(), it.status))
        {
            Some((name, Status::Suppressed)) => {
                object(name, ProblemKind::Suppressed, "pure mode is on")
            }
            Some((name, Status::Untrusted)) => object(
                name,
                ProblemKind::Untrusted,
                "the project is not trusted. Run `praisonai plugins trust`, or set PRAISONAI_ALLOW_PROJECT_PLUGINS=true",
            ),
            _ => {}
        }
        if objections.is_empty() { Ok(()) } else { Err(Error::Refused(objections)) }
    }
}
