//! The first file of an archive, which lists all the others.

use std::collections::HashMap;

use praisonai_host_base::name;
use serde::{Deserialize, Serialize};

pub(crate) const INDEX_FILE: &str = "praisonai-archive.json";
pub(crate) const MAX_INDEX_BYTES: u64 = 1 << 20;

const VERSION: u32 = 1;
const MAX_LIBRARIES: usize = 1_000;
/// The most bytes in all libraries together.
const MAX_EXPANDED_BYTES: u64 = 1 << 30;

/// What an archive holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Index {
    version: u32,
    /// The package that it is installed as.
    pub package: Package,
    /// A library for each plugin and target.
    pub libraries: Vec<Library>,
}

/// The name and version of a package, or of the one plugin in an archive.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Package {
    /// Its name.
    pub name: String,
    /// Its version.
    pub version: String,
    /// The core versions that all its plugins are limited to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub core: Option<String>,
}

/// One file of an archive.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Library {
    /// The plugin that it is.
    pub plugin: String,
    /// The platform that it runs on.
    pub target: String,
    /// The oldest glibc that it runs with, if it needs one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub glibc: Option<String>,
    /// Its name in the archive.
    pub path: String,
    /// Its length in bytes.
    pub size: u64,
    /// Its digest, in hex.
    pub sha256: String,
}

impl Index {
    /// An index that a reader would accept, with the libraries in the order of their paths.
    pub fn new(package: Package, mut libraries: Vec<Library>) -> Result<Self, String> {
        libraries.sort_by(|a, b| a.path.cmp(&b.path));
        Self { version: VERSION, package, libraries }.checked()
    }

    /// The targets that it has libraries for, in order.
    pub fn targets(&self) -> Vec<&str> {
        distinct(self.libraries.iter().map(|library| &*library.target))
    }

    /// Its plugins' names, in order.
    pub fn plugins(&self) -> Vec<&str> {
        distinct(self.libraries.iter().map(|library| &*library.plugin))
    }

    pub(crate) fn parse(json: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }

        let damaged = |error| format!("its {INDEX_FILE} is not valid: {error}");
        match serde_json::from_slice::<Versioned>(json).map_err(damaged)?.version {
            VERSION => serde_json::from_slice::<Self>(json).map_err(damaged)?.checked(),
            found => Err(format!(
                "the archive has version {found}, and this host reads {VERSION}; update the host"
            )),
        }
    }

    fn checked(self) -> Result<Self, String> {
        name::check(&self.package.name)?;
        if !(1..=MAX_LIBRARIES).contains(&self.libraries.len()) {
            let count = self.libraries.len();
            return Err(format!("it has {count} libraries, and may have 1 to {MAX_LIBRARIES}"));
        }
        let size = self.libraries.iter().fold(0, |sum: u64, it| sum.saturating_add(it.size));
        if size > MAX_EXPANDED_BYTES {
            return Err(format!(
                "it expands to {size} bytes, and the limit is {MAX_EXPANDED_BYTES}"
            ));
        }
        let (mut paths, mut builds) = (HashMap::new(), HashMap::new());
        for Library { plugin, target, path, .. } in &self.libraries {
            name::check(plugin)?;
            check_path(path)?;
            let twin = paths.insert(path.to_lowercase(), path);
            if let Some(twin) = twin {
                let unless = if twin == path { "" } else { ", but for its case" };
                return Err(format!("it has the name {path:?} twice{unless}"));
            }
            if builds.insert((name::key(plugin), target), path).is_some() {
                return Err(format!("it has two libraries of '{plugin}' for {target}"));
            }
        }
        // A user must not get a package with one of its guards left out.
        let plugins = self.plugins();
        for target in self.targets().into_iter().map(String::from) {
            let is_missing = |it: &&&str| !builds.contains_key(&(name::key(it), &target));
            if let Some(plugin) = plugins.iter().find(is_missing) {
                return Err(format!("it has libraries for {target}, but none of '{plugin}'"));
            }
        }
        Ok(self)
    }
}

/// No name in an archive is ever used as a path here, but other tools would use it.
pub(crate) fn check_path(path: &str) -> Result<(), String> {
    let is_barred = |c: char| c.is_control() || matches!(c, '\\' | ':');
    if path.split('/').any(|part| matches!(part, "" | "." | "..") || part.contains(is_barred)) {
        return Err(format!("its entry {path:?} is not a plain path inside the archive"));
    }
    Ok(())
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut names: Vec<_> = names.collect();
    names.sort_unstable();
    names.dedup();
    names
}
