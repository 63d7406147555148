//! What is wrong with the enabled plugins, and how to mend it.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::admit::{BLOCKED, Inventory, PluginInfo, ProblemKind, Status};
use crate::config::Environment;
use crate::discover::Code;
use crate::installed::LockFile;
use crate::{Error, PluginManager, Subject, Trial};
use praisonai_host_base::name;

/// The health of a host's plugins. An issue needs mending and names its fix; a note does not.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// Each plugin that is enabled or has an issue, by name.
    pub plugins: Vec<Checkup>,
    /// The issues that are about no one plugin.
    pub issues: Vec<String>,
    /// The notes that are about no one plugin.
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
    /// What needs mending.
    pub issues: Vec<String>,
    /// What is worth knowing.
    pub notes: Vec<String>,
}

impl PluginManager {
    /// Checks the gates and the relations of the enabled plugins, and the bytes of the installed
    /// ones. Nothing is run or compiled, unless `load` is set: that also checks each enabled
    /// plugin's code, its ABI and its options.
    pub fn diagnose(&self, load: bool) -> Result<Diagnosis, Error> {
        let (inventory, pure) = self.discover_despite_pure_mode()?;
        let trial = (load && !pure).then(|| self.try_loading(Subject::Enabled)).transpose()?;
        let mut findings = Findings::of(trial.as_ref().map_or(&inventory, Trial::inventory));
        findings.check_installed(&self.environment());
        let Findings { plugins, general: Checkup { issues, notes, .. } } = findings;
        Ok(Diagnosis { plugins: plugins.into_values().collect(), issues, notes, pure })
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
                ProblemKind::Untrusted if any_blocked => {}
                ProblemKind::Config | ProblemKind::Foreign | ProblemKind::Overlap => {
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

    fn about(&mut self, plugin: &str) -> &mut Checkup {
        if plugin.is_empty() {
            return &mut self.general;
        }
        let new = || Checkup { name: plugin.to_owned(), ..Checkup::default() };
        self.plugins.entry(name::key(plugin)).or_insert_with(new)
    }

    fn examine(&mut self, plugin: &PluginInfo) {
        match (plugin.status, &plugin.code) {
            (Status::Untrusted, _) => self.about(plugin.name()).issues.push(BLOCKED.into()),
            (Status::Disabled, Err(cause)) => {
                self.general.notes.push(format!("{} can't be read: {cause}", plugin.place()));
            }
            (Status::Shadowed, _) if !plugin.enabled => {
                self.general.notes.extend(plugin.warnings.iter().cloned());
            }
            (Status::Disabled | Status::Paused | Status::Shadowed, _) => {}
            _ => self.about(plugin.name()).notes.extend(notes(plugin)),
        }
    }
}

fn notes(plugin: &PluginInfo) -> Vec<String> {
    let state = match &plugin.code {
        _ if plugin.status == Status::Failed => None,
        Ok(Code::Bundle(_)) => None,
        _ if !plugin.complete => Some("not loaded (it is compiled on first use)"),
        _ => plugin.manifest.hooks.is_empty().then_some("no hooks wired"),
    };
    plugin.caveats().into_iter().chain(state.map(String::from)).collect()
}

impl PluginInfo {
    /// Its warnings and, of a bundle, each part that this host keeps but can't run.
    pub fn caveats(&self) -> Vec<String> {
        let Ok(Code::Bundle(bundle)) = &self.code else { return self.warnings.clone() };
        let parts = bundle.unsupported();
        let is_news = |warning: &&String| parts.iter().all(|part| !warning.ends_with(&part.reason));
        let warnings = self.warnings.iter().filter(is_news).cloned();
        warnings.chain(parts.iter().map(|part| format!("can't run {part}"))).collect()
    }
}
