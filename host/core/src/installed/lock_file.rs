//! `plugins.lock`: where each installed plugin and marketplace came from.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use praisonai_host_archive::PublicKey;
use praisonai_host_base::{PROGRAM, file, name, saved};
use serde::{Deserialize, Serialize};

use super::error::{At, InstallError, Result};
use super::{Source, digest};
use crate::config::{EditError, Environment};

/// Version 2 adds archives, keys and aliases. A host that knows only version 1 would drop those
/// when it rewrites the file, so the number keeps it out. A file without them stays at 1.
const VERSION: u32 = 2;
const FIRST_VERSION: u32 = 1;

const MAX_FILE_BYTES: u64 = 32 << 20;

/// The record of what was installed into the user's folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LockFile {
    version: u32,
    #[serde(default)]
    plugins: BTreeMap<String, Record>,
    #[serde(default)]
    marketplaces: BTreeMap<String, Record>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub pending: Option<Change>,
    #[serde(skip)]
    user_dir: PathBuf,
}

/// One installed file or folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// The plugins that it holds, or the marketplace's name.
    pub names: Vec<String>,
    /// Where it came from.
    pub source: Source,
    /// The commit that it was taken from, if it came by git.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The digest of the installed copy, in hex.
    pub sha256: String,
    /// The digest of the archive that it came in, which is the same on every platform.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub archive_sha256: Option<String>,
    /// The key that signed it, and that must sign each later version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<PublicKey>,
    /// The name that the user gave it in place of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alias: Option<String>,
    /// The commit of the marketplace that listed it, if that is not `commit`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub marketplace_commit: Option<String>,
}

impl Record {
    /// Whether it holds a plugin of this name.
    pub fn holds(&self, plugin: &str) -> bool {
        self.names.iter().any(|name| name::same(name, plugin))
    }

    fn needs_version_2(&self) -> bool {
        self.archive_sha256.is_some() || self.key.is_some() || self.alias.is_some()
    }
}

/// An installed plugin whose bytes are not those that were installed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Changed {
    /// The plugins that it held.
    pub names: Vec<String>,
    /// Its file or folder.
    pub path: PathBuf,
    /// What has happened, and the fix.
    pub message: String,
}

/// A folder whose entries the lock file records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Section {
    Plugins,
    Marketplaces,
}

/// A change that is recorded before it is made. A reader applies it only if the disk matches, so
/// the lock file stays right if its writer is killed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub folder: Section,
    pub file: String,
    /// `None` for a removal.
    pub record: Option<Record>,
}

impl LockFile {
    /// Reads the user's lock file, and writes nothing. A missing one is empty.
    pub fn read(environment: &Environment) -> Result<Self> {
        let user_dir = environment.user_dir().ok_or(EditError::NoUserDir)?;
        let path = Self::path_in(&user_dir);
        let text = match file::read_text(&path, MAX_FILE_BYTES) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            text => text.at(&path)?,
        };
        let parsed = Self::parse(&text).map_err(|cause| InstallError::LockFile { path, cause })?;
        let mut lock_file = Self { user_dir, ..parsed };
        if let Some(change) = lock_file.pending.take() {
            let found = digest::of(&lock_file.dir(change.folder).join(&change.file));
            let wanted = change.record.as_ref().map(|record| record.sha256.clone());
            if found.is_ok_and(|found| found == wanted) {
                lock_file.apply(change);
            }
        }
        Ok(lock_file)
    }

    /// Reads a copy of someone's lock file. It must exist, and a change that was under way in it
    /// does not count.
    #[doc(hidden)]
    pub fn read_copy(path: &Path) -> Result<Self> {
        let text = file::read_text(path, MAX_FILE_BYTES).at(path)?;
        let lacks_plugins = |json: serde_json::Value| json["plugins"].is_null();
        let parsed = if text.trim().is_empty() {
            Err("it is empty; copy it again".into())
        } else if serde_json::from_str(&text).is_ok_and(lacks_plugins) {
            Err("it has no `plugins`, so it pins nothing; copy it again".into())
        } else {
            Self::parse(&text)
        };
        let parsed = parsed.map_err(|cause| InstallError::LockFile { path: path.into(), cause })?;
        Ok(Self { pending: None, ..parsed })
    }

    /// The file's text, in the oldest version that can hold it.
    #[doc(hidden)]
    pub fn to_json(&self) -> serde_json::Result<String> {
        let pending = self.pending.iter().filter_map(|change| change.record.as_ref());
        let is_new = self.plugins.values().chain(pending).any(Record::needs_version_2);
        let version = if is_new { VERSION } else { FIRST_VERSION };
        serde_json::to_string_pretty(&Self { version, ..self.clone() }).map(|text| text + "\n")
    }

    fn parse(text: &str) -> std::result::Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }

        let stated = serde_json::from_str(text).map(|it: Versioned| it.version);
        let version =
            if stated.is_ok_and(|it| it == FIRST_VERSION) { FIRST_VERSION } else { VERSION };
        let holds = "where the installed plugins came from, and their keys";
        let parsed: Self = saved::parse(text, version, holds)?;
        let pending = parsed.pending.iter().map(|change| &change.file);
        let mut files = parsed.plugins.keys().chain(parsed.marketplaces.keys()).chain(pending);
        match files.find(|file| Path::new(file).file_name().is_none_or(|name| name != &***file)) {
            Some(file) => Err(format!("{file:?} is not the name of a file. Remove its record.")),
            None => Ok(parsed),
        }
    }

    /// The installed plugins, by the name of their file or folder.
    pub fn plugins(&self) -> &BTreeMap<String, Record> {
        &self.plugins
    }

    /// The file or folder that holds the plugin of this name, or has this name itself.
    pub fn find(&self, wanted: &str) -> Option<(&str, &Record)> {
        let by_name = self.plugins.iter().find(|(_, record)| record.holds(wanted));
        let found = by_name.or_else(|| self.plugins.iter().find(|it| name::same(it.0, wanted)));
        found.map(|(file, record)| (file.as_str(), record))
    }

    /// Reads every installed plugin, and returns those that have been changed or deleted.
    pub fn changed(&self) -> Vec<Changed> {
        let check = |(file, record): (&String, &Record)| {
            let path = self.dir(Section::Plugins).join(file);
            let restore =
                format!("Run `{PROGRAM} plugins add --upgrade {}`", name::shell_word(file));
            let (what, fix) = match digest::of(&path) {
                Ok(Some(found)) if found == record.sha256 => return None,
                Ok(Some(_)) => ("changed".into(), String::new()),
                Ok(None) => {
                    let forget =
                        format!(", or `{PROGRAM} plugins remove {}`", name::shell_word(file));
                    ("been deleted".into(), forget)
                }
                Err(error) => (format!("become unreadable ({error})"), String::new()),
            };
            let message = format!(
                "{} has {what} since it was installed from {}. {restore} to restore it{fix}.",
                path.display(),
                record.source,
            );
            Some(Changed { names: record.names.clone(), path, message })
        };
        self.plugins.iter().filter_map(check).collect()
    }

    #[doc(hidden)]
    pub fn path(&self) -> PathBuf {
        Self::path_in(&self.user_dir)
    }

    #[doc(hidden)]
    pub fn marketplaces(&self) -> &BTreeMap<String, Record> {
        &self.marketplaces
    }

    fn path_in(user_dir: &Path) -> PathBuf {
        user_dir.join("plugins.lock")
    }

    #[doc(hidden)]
    pub fn dir(&self, section: Section) -> PathBuf {
        self.user_dir.join(match section {
            Section::Plugins => "plugins",
            Section::Marketplaces => "marketplaces",
        })
    }

    #[doc(hidden)]
    pub fn apply(&mut self, change: Change) {
        let records = match change.folder {
            Section::Plugins => &mut self.plugins,
            Section::Marketplaces => &mut self.marketplaces,
        };
        match change.record {
            Some(record) => records.insert(change.file, record),
            None => records.remove(&change.file),
        };
    }
}
