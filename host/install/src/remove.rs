//! Deletes a plugin, and takes its name out of the config.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::transaction::Transaction;
use super::{Installer, LockFile, kind};
use praisonai_host_base::{PROGRAM, name};
use praisonai_host_core::Requirement;
use praisonai_host_core::admit::Status;
use praisonai_host_core::config::{self, Config, EditError, Environment, Origin, PluginDir};
use praisonai_host_core::discover::{self, Found};
use praisonai_host_core::installed::error::{Result, refuse};
use praisonai_host_core::installed::lock_file::Section;
use praisonai_host_core::{Error, Inventory, PluginInfo};

/// A file or folder that is about to be deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Removal {
    dir: PluginDir,
    file: String,
    names: Vec<String>,
}

impl Removal {
    /// The file or folder.
    pub fn path(&self) -> PathBuf {
        self.dir.path.join(&self.file)
    }

    /// The plugins that go with it.
    pub fn names(&self) -> &[String] {
        &self.names
    }
}

impl Installer<'_> {
    /// Finds a plugin by its name, its package's or its file's: in a trusted project, then in the
    /// user's folder, then in an untrusted project. One that an enabled plugin needs is refused.
    pub fn removal(&self, wanted: &str) -> Result<Removal> {
        let (config, inventory) = (self.manager.config()?, self.manager.discover_plugins()?);
        let mut dirs = config.plugin_dirs();
        dirs.retain(|dir| matches!(dir.origin, Origin::Project | Origin::User));
        dirs.sort_by_key(|dir| dir.origin == Origin::Project && !config.project_trusted());
        for dir in dirs {
            if let Some(removal) = self.find_in(dir, wanted)? {
                check(&removal, &inventory)?;
                return Ok(removal);
            }
        }
        if let Some(file) = inventory.get(wanted).and_then(|plugin| plugin.managed_by.clone()) {
            return Err(Error::Managed { name: wanted.into(), file }.into());
        }
        if let Some(plugin) = inventory.get(wanted).filter(|plugin| plugin.is_python())
            && let discover::Source::EntryPoint(package) = &plugin.source
        {
            return refuse(format!(
                "'{wanted}' belongs to a pip package; run `{PROGRAM} plugins disable {}`, \
                 and then `pip uninstall {package}`",
                name::shell_word(wanted)
            ));
        }
        match inventory.get(wanted).map(|plugin| (plugin.name(), plugin.place())) {
            Some((name, place)) => refuse(format!(
                "'{name}' ({place}) is not in a plugin folder of the user or the project; \
                 run `{PROGRAM} plugins disable` for it instead"
            )),
            None => {
                let suggestion = name::suggestion(wanted, inventory.names());
                Err(Error::NotFound { name: wanted.into(), suggestion }.into())
            }
        }
    }

    /// Deletes it, and returns the config files that no longer enable it. A name that another
    /// plugin answers to stays enabled.
    pub fn remove(&self, removal: &Removal) -> Result<BTreeSet<PathBuf>> {
        let transaction = Transaction::begin(&self.environment, Section::Plugins)?;
        let forget = || self.forget_everywhere(removal);
        match removal.dir.origin {
            Origin::User => transaction.delete(&removal.file, forget),
            _ => transaction.delete_from(&removal.dir.path, &removal.file, forget),
        }
    }

    fn find_in(&self, dir: PluginDir, wanted: &str) -> Result<Option<Removal>> {
        let mut found = discover::folder(&dir.path, dir.origin, &self.environment);
        // Of two with one name, the native plugin is the one that runs.
        found.sort_by_key(Found::is_python);
        let named = |found: &Found| Some((kind::entry_of(found, &dir.path)?, found.name().into()));
        let mut entries: Vec<(String, String)> = found.iter().filter_map(named).collect();
        if dir.origin == Origin::User {
            // A plugin that is damaged or gone still has the names that it was installed with.
            for (file, record) in LockFile::read(&self.environment)?.plugins() {
                let is_there = |it: &Found| {
                    matches!(it, Found::Plugin(_)) && named(it).is_some_and(|it| it.0 == *file)
                };
                if !found.iter().any(is_there) {
                    entries.retain(|entry| entry.0 != *file);
                    entries.extend(record.names.iter().map(|name| (file.clone(), name.clone())));
                }
            }
        }

        let is_file = |file: &str| {
            let stem = Path::new(file).file_stem().unwrap_or_default().to_string_lossy();
            name::same(file, wanted) || name::same(&stem, wanted)
        };
        let by_name = entries.iter().find(|(_, name)| name::same(name, wanted));
        let Some((file, _)) = by_name.or_else(|| entries.iter().find(|(file, _)| is_file(file)))
        else {
            return Ok(None);
        };
        let names = entries.iter().filter(|entry| entry.0 == *file).map(|entry| entry.1.clone());
        let names: Vec<_> = names.collect();
        if names.len() > 1 && !is_file(file) {
            return refuse(format!(
                "'{wanted}' is one of {} plugins in the package '{file}'; remove the package by \
                 that name, or disable the plugin",
                names.len()
            ));
        }
        Ok(Some(Removal { dir, file: file.clone(), names }))
    }

    fn forget_everywhere(&self, removal: &Removal) -> Result<BTreeSet<PathBuf>> {
        let inventory = self.manager.discover_plugins()?;
        let mut orphans = removal.names.clone();
        orphans.retain(|name| {
            same_named(name, removal, &inventory).all(|it| it.origin == Origin::Project)
        });

        let mut edited = BTreeSet::new();
        for name in &orphans {
            edited.extend(forget(&self.environment, name, true)?);
        }
        edited.extend(self.forget_in_project(&self.environment, &orphans, removal)?);
        if removal.dir.origin == Origin::User {
            let user_dir = self.environment.user_dir().ok_or(EditError::NoUserDir)?;
            let projects = config::known_projects(&user_dir).map_err(EditError::from)?;
            for project in projects.into_iter().filter(|project| project.is_dir()) {
                let there = self.environment.visiting(project);
                match self.forget_in_project(&there, &orphans, removal) {
                    Ok(files) => edited.extend(files),
                    Err(error) => (self.progress)(&format!(
                        "warning: the project {} may still enable it: {error}",
                        there.working_dir().display()
                    )),
                }
            }
        }
        Ok(edited)
    }

    /// Leaves the names that the project has a plugin of its own for.
    fn forget_in_project(
        &self,
        environment: &Environment,
        names: &[String],
        removal: &Removal,
    ) -> Result<Vec<PathBuf>> {
        let dirs = Config::load(environment).map_err(EditError::from)?.plugin_dirs();
        let mut own = BTreeSet::new();
        for dir in dirs.iter().filter(|dir| dir.origin != Origin::User) {
            let found = discover::folder(&dir.path, dir.origin, environment);
            let stays = |it: &&Found| {
                *dir != removal.dir || kind::entry_of(it, &dir.path).as_ref() != Some(&removal.file)
            };
            own.extend(found.iter().filter(stays).map(Found::name).map(name::key));
        }
        let mut edited = Vec::new();
        for name in names.iter().filter(|name| !own.contains(&name::key(name))) {
            edited.extend(forget(environment, name, false)?);
        }
        Ok(edited)
    }
}

/// A name that the config can't hold needs no forgetting.
fn forget(environment: &Environment, name: &str, global: bool) -> Result<Vec<PathBuf>> {
    match config::forget(environment, name, global) {
        Err(EditError::BadName(_)) => Ok(Vec::new()),
        edited => Ok(edited?),
    }
}

fn check(removal: &Removal, inventory: &Inventory) -> Result<()> {
    let dir = &removal.dir.path;
    if removal.dir.origin == Origin::Project && dir.ancestors().take(2).any(Path::is_symlink) {
        return refuse(format!("{} is behind a symlink; delete the plugin by hand", dir.display()));
    }
    if dir.join(discover::PACKAGE_FILE).exists() {
        return refuse(format!("{} is itself a package; delete it by hand", dir.display()));
    }
    let is_lost = |required: &String| {
        let key = Requirement::parse(required).key();
        removal.names.iter().any(|name| name::key(name) == key)
            && same_named(&key, removal, inventory).all(|it| it.status == Status::Untrusted)
    };
    let enabled = inventory.plugins.iter().filter(|it| it.enabled && it.holds_its_name());
    match enabled
        .filter(|it| stays(it, removal))
        .find(|it| it.manifest.requires.iter().any(is_lost))
    {
        Some(dependant) => refuse(format!(
            "'{}' is enabled and requires it; run `{PROGRAM} plugins disable {}` first",
            dependant.name(),
            name::shell_word(&dependant.key),
        )),
        None => Ok(()),
    }
}

/// The other plugins that have this name.
fn same_named<'a>(
    name: &'a str,
    removal: &'a Removal,
    inventory: &'a Inventory,
) -> impl Iterator<Item = &'a PluginInfo> {
    inventory.plugins.iter().filter(move |it| name::same(it.name(), name) && stays(it, removal))
}

fn stays(plugin: &PluginInfo, removal: &Removal) -> bool {
    plugin.path.as_ref().is_none_or(|path| !path.starts_with(removal.path()))
}
