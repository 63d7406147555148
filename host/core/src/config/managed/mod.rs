//! The administrator's policy: what the managed files enable, forbid and lock.
//!
//! There are at most two files. Anyone can set the variable that names the second, so the system's
//! file binds it just as both bind the user.

mod blocks;
mod file;
mod settings;

use std::path::{Path, PathBuf};

use praisonai_host_base::name;
use praisonai_host_runtime::Authority;

pub(crate) use self::file::ManagedFile;
use super::{ConfigError, Environment, Origin, PluginDir};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Policy {
    /// The strongest first.
    pub(crate) files: Vec<ManagedFile>,
    /// Where a managed file is, or may appear.
    pub(super) watched: Vec<PathBuf>,
    pub(super) warnings: Vec<String>,
}

impl Policy {
    /// A file that is broken, or that may be there and can't be read, is an error.
    pub(crate) fn load(environment: &Environment) -> Result<Self, ConfigError> {
        let mut policy = Self { watched: file::candidates(environment), ..Self::default() };
        for (path, authority) in file::find(environment)? {
            let mut document = file::document(&path)?;
            let overruled = policy.overrule(&mut document, Origin::Managed(authority));
            let file = ManagedFile::read(document, authority, environment)?;
            policy.warnings.extend(overruled);
            policy.warnings.extend(policy.overruled_switches(&file));
            policy.files.push(file);
        }
        Ok(policy)
    }

    /// The managed file that enables this plugin. It decides all of the plugin's settings.
    pub(crate) fn owner(&self, key: &str) -> Option<&ManagedFile> {
        let decides = |file: &&ManagedFile| file.enables(key) || file.forbids(key);
        self.files.iter().find(decides).filter(|file| file.enables(key))
    }

    /// The names that it enables, as they were written, each with its file.
    pub(crate) fn enabled(&self) -> impl Iterator<Item = (&str, &ManagedFile)> {
        let all = self.files.iter().flat_map(|file| file.enabled.iter().map(move |it| (it, file)));
        all.filter(|((key, _), file)| {
            self.owner(key).is_some_and(|it| it.authority == file.authority)
        })
        .map(|((_, written), file)| (written.as_str(), file))
    }

    /// The file that forbids every plugin of this name.
    pub(crate) fn forbidding_file(&self, key: &str) -> Option<&ManagedFile> {
        self.files.iter().find(|file| file.forbids(key)).filter(|_| self.owner(key).is_none())
    }

    /// Why a plugin with this name and origin may not load. Any plugin can claim a name, so a name
    /// in a managed file refers only to a built-in or a plugin in the administrator's folders.
    pub(crate) fn objection(&self, key: &str, origin: Origin) -> Option<String> {
        if let Some(file) = self.forbidding_file(key) {
            return Some(format!("{} does not allow it", file.path().display()));
        }
        let binds = |file: &&ManagedFile| file.enables(key) || file.allowed.is_some();
        let file = self.files.iter().find(binds)?;
        let is_theirs = match origin {
            Origin::Linked => true,
            Origin::Managed(authority) => authority >= file.authority,
            _ => false,
        };
        let path = file.path().display();
        (!is_theirs).then(|| format!("{path} allows it only from {}", file.folder().display()))
    }

    pub(super) fn plugin_dirs(&self) -> impl Iterator<Item = PluginDir> {
        self.files.iter().flat_map(|file| {
            let origin = Origin::Managed(file.authority);
            file.dirs.iter().map(move |path| PluginDir { path: path.clone(), origin })
        })
    }

    /// Whether every project is trusted or none is, and the file that says so.
    pub(crate) fn project_trust(&self) -> Option<(bool, &Path)> {
        self.files.iter().find_map(|file| Some((file.allow_project_plugins?, file.path())))
    }

    /// Warns of each plugin that a weaker managed file enables or forbids against a stronger one.
    fn overruled_switches(&self, weaker: &ManagedFile) -> Vec<String> {
        let enabled =
            weaker.enabled.keys().filter_map(|key| Some((key, self.forbidding_file(key)?)));
        let forbidden =
            self.enabled().filter(|(name, _)| weaker.disabled.contains(&name::key(name)));
        let both = enabled.map(|(key, file)| (key.as_str(), file)).chain(forbidden);
        both.map(|(name, file)| no_effect(weaker.path(), &format!("{name}.enabled"), file))
            .collect()
    }
}

/// Tells that `plugins.KEY` in the file `source` is overruled.
fn no_effect(source: &Path, key: &str, by: &ManagedFile) -> String {
    let (source, by) = (source.display(), by.path().display());
    format!(
        "{source}: `plugins.{key}` has no effect, because the administrator decides it in {by}."
    )
}

fn authority_of(origin: Origin) -> Authority {
    if let Origin::Managed(authority) = origin { authority } else { Authority::User }
}
