//! Finds what is wrong with the enabled plugins, and says how to fix it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use praisonai_host_base::name;
use praisonai_host_bundle::Bundle;
use praisonai_plugin_api::manifest::{Manifest, OPTION_WARNINGS};
use serde::Serialize;

use crate::admit::{Inventory, PluginInfo, ProblemKind, Status, blocked};
use crate::config::{Config, Environment, Origin};
use crate::discover::Code;
use crate::installed::LockFile;
use crate::{DryRun, Error, PluginManager, Subject, load};

/// The health of a host's plugins. An issue needs fixing and names its fix. A note is only
/// information.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// Each plugin that is enabled or has an issue, by name.
    pub plugins: Vec<Checkup>,
    /// The issues that are not about a single plugin.
    pub issues: Vec<String>,
    /// The notes that are not about a single plugin.
    pub notes: Vec<String>,
    /// Whether pure mode is on. The plugins are judged as if it were not, and none is loaded.
    pub pure: bool,
}

/// The health of one plugin.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Checkup {
    /// Its name.
    pub name: String,
    /// What needs fixing.
    pub issues: Vec<String>,
    /// What is worth knowing.
    pub notes: Vec<String>,
}

impl PluginManager {
    /// Checks each enabled plugin's gates and requirements, each installed plugin's digest and each
    /// linked plugin's options. With `load`, it also loads each enabled plugin to check its code,
    /// ABI and options. Without `load`, nothing is compiled. Only Python plugins, whose headers say
    /// too little, and linked plugins with an `option_warnings` query are then started.
    pub fn diagnose(&self, load: bool) -> Result<Diagnosis, Error> {
        let (mut inventory, pure) = self.discover_despite_pure_mode()?;
        let dry_run = (load && !pure).then(|| self.try_loading(Subject::Enabled)).transpose()?;
        if dry_run.is_none() {
            self.check_linked_options(&mut inventory)?;
        }
        if dry_run.is_none() && !pure {
            self.check_python(&mut inventory)?;
        }
        let mut findings = Findings::of(dry_run.as_ref().map_or(&inventory, DryRun::inventory));
        findings.check_installed(&self.environment());
        findings.check_bundles(&inventory, &self.environment());
        findings.general.issues.extend(misplaced_bundles(&inventory, &self.config()?));
        let Findings { plugins, general: Checkup { issues, notes, .. } } = findings;
        Ok(Diagnosis { plugins: plugins.into_values().collect(), issues, notes, pure })
    }

    fn check_python(&self, inventory: &mut Inventory) -> Result<(), Error> {
        let ready = inventory.plugins.iter_mut().filter(|it| it.status == Status::Ready);
        for plugin in ready.filter(|plugin| plugin.is_python()) {
            let dry_run = self.try_loading(Subject::Named(plugin.name()))?;
            let Some(tried) = dry_run.plugins().next() else { continue };
            *plugin = tried.clone();
            inventory.problems.retain(|problem| !name::same(&problem.plugin, tried.name()));
            inventory.problems.extend(dry_run.inventory().problems_of(tried.name()).cloned());
        }
        Ok(())
    }

    fn check_linked_options(&self, inventory: &mut Inventory) -> Result<(), Error> {
        for index in inventory.positions(Status::Ready) {
            let plugin = &inventory.plugins[index];
            let Ok(Code::Linked(linked)) = &plugin.code else { continue };
            let Manifest { name, queries, requires, .. } = &plugin.manifest;
            if let Err(failure) = linked.check_options(&plugin.resolved.options) {
                let message = load::failure_message(plugin, &load::explain(&failure));
                inventory.fail(index, ProblemKind::Load, message);
            // What it requires would start with it, and may be a library.
            } else if requires.is_empty() && queries.iter().any(|query| query == OPTION_WARNINGS) {
                let dry_run = self.try_loading(Subject::Named(name))?;
                let found = dry_run.inventory().problems_of(name);
                let found =
                    found.filter(|it| matches!(it.kind, ProblemKind::Load | ProblemKind::Options));
                inventory.problems.extend(found.cloned());
            }
        }
        Ok(())
    }
}

impl Diagnosis {
    /// How many issues there are in all.
    pub fn issue_count(&self) -> usize {
        self.issues.len() + self.plugins.iter().map(|plugin| plugin.issues.len()).sum::<usize>()
    }
}

#[derive(Default)]
struct Findings {
    plugins: BTreeMap<String, Checkup>,
    general: Checkup,
}

impl Findings {
    fn of(inventory: &Inventory) -> Self {
        let mut findings = Self::default();
        inventory.plugins.iter().for_each(|plugin| findings.examine(plugin));
        let any_blocked = inventory.plugins.iter().any(|it| it.status == Status::Untrusted);
        for problem in &inventory.problems {
            let checkup = findings.about(&problem.plugin);
            match problem.kind {
                // Each blocked plugin has this issue already.
                ProblemKind::Untrusted if any_blocked => {}
                ProblemKind::Notice | ProblemKind::Overlap => {
                    checkup.notes.push(problem.message.clone());
                }
                _ => checkup.issues.push(problem.message.clone()),
            }
        }
        findings
    }

    fn check_installed(&mut self, environment: &Environment) {
        match environment.user_dir().map(|_| LockFile::read(environment)) {
            Some(Ok(lock_file)) => {
                for changed in lock_file.changed() {
                    let name = changed.names.first().map_or("", String::as_str);
                    self.about(name).issues.push(changed.message);
                }
            }
            Some(Err(error)) => self.general.issues.push(error.to_string()),
            None => {}
        }
    }

    fn check_bundles(&mut self, inventory: &Inventory, environment: &Environment) {
        for plugin in inventory.plugins.iter().filter(|plugin| plugin.status == Status::Ready) {
            let (faults, checkup) = (plugin.faults(environment), self.about(plugin.name()));
            checkup.notes.retain(|note| !faults.contains(note));
            checkup.issues.extend(faults);
        }
    }

    fn about(&mut self, plugin: &str) -> &mut Checkup {
        if plugin.is_empty() {
            return &mut self.general;
        }
        let new = || Checkup { name: plugin.to_owned(), ..Checkup::default() };
        self.plugins.entry(name::key(plugin)).or_insert_with(new)
    }

    fn examine(&mut self, plugin: &PluginInfo) {
        match (plugin.status, &plugin.code) {
            (Status::Untrusted, _) => self.about(plugin.name()).issues.push(blocked()),
            (Status::Disabled, Err(cause)) => {
                self.general.notes.push(format!("{} can't be read: {cause}", plugin.place()));
            }
            (Status::Shadowed, _) if !plugin.enabled => {
                self.general.notes.extend(plugin.warnings.iter().cloned());
            }
            (Status::Disabled | Status::Paused | Status::Shadowed | Status::Forbidden, _) => {}
            _ => self.about(plugin.name()).notes.extend(notes(plugin)),
        }
    }
}

fn notes(plugin: &PluginInfo) -> Vec<String> {
    let state = match &plugin.code {
        _ if plugin.status == Status::Failed => None,
        Ok(Code::Bundle(_) | Code::Python(_)) => None,
        _ if !plugin.complete => Some("not loaded (it is compiled on first use)"),
        _ => plugin.manifest.hooks.is_empty().then_some("no hooks wired"),
    };
    plugin.caveats().into_iter().chain(state.map(String::from)).collect()
}

/// Reports bundles in folders that are not searched: a `skills` folder beside a plugin folder, or a
/// subfolder of a plugin folder.
fn misplaced_bundles(inventory: &Inventory, config: &Config) -> Vec<String> {
    let children = |dir: &Path| {
        let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
        let shown = entries.filter(|it| !crate::discover::is_skipped(it));
        shown.map(|entry| entry.path()).collect::<BTreeSet<_>>()
    };
    let is_found = |path: &Path| {
        inventory.plugins.iter().filter_map(|it| it.path.as_ref()).any(|it| it.starts_with(path))
    };
    let mut issues = Vec::new();
    for dir in config.plugin_dirs() {
        let is_ours = matches!(dir.origin, Origin::User | Origin::Project);
        let mut places = children(&dir.path);
        places.extend(is_ours.then(|| dir.path.with_file_name("skills")));
        let lost = places.iter().filter(|place| !is_found(place)).flat_map(|place| children(place));
        issues.extend(lost.filter(|path| Bundle::is_more_than_a_skill(path)).map(|path| {
            let (path, dir) = (path.display(), dir.path.display());
            format!("{path} is a bundle, but that folder is not searched. Move it into {dir}.")
        }));
    }
    issues
}

impl PluginInfo {
    /// What needs fixing in a bundle's files, such as a hook's script that is missing.
    pub fn faults(&self, environment: &Environment) -> Vec<String> {
        let Ok(Code::Bundle(bundle)) = &self.code else { return Vec::new() };
        bundle.faults(environment.working_dir())
    }

    /// Its warnings and, of a bundle, each part that this host keeps but can't run.
    pub fn caveats(&self) -> Vec<String> {
        let Ok(Code::Bundle(bundle)) = &self.code else { return self.warnings.clone() };
        let parts = bundle.unsupported();
        let is_news = |warning: &&String| parts.iter().all(|part| !warning.ends_with(&part.reason));
        let warnings = self.warnings.iter().filter(is_news).cloned();
        let monitors = (!bundle.monitors().is_empty())
            .then(|| "its monitors run only under `run`, `chat` and `code`".to_owned());
        warnings
            .chain(parts.iter().map(|part| format!("can't run {part}")))
            .chain(monitors)
            .collect()
    }
}
