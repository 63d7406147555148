//! Counts the records that could not be written, until the journal can record the count.
//!
//! A count is the name of an empty file, `lost-ID-COUNT`, since a full disk usually still has room
//! for a name. Renaming is atomic, so processes that count at once lose nothing.

use std::fs;
use std::path::{Path, PathBuf};

use praisonai_host_runtime::record::RecordId;

use crate::files;
use crate::settings::Settings;

const PREFIX: &str = "lost-";

/// Where the counts are kept: in the journal's folder, or else in the cache.
pub(crate) struct Lost {
    dir: PathBuf,
    fallback: Option<PathBuf>,
}

impl Lost {
    pub(crate) fn new(dir: &Path, settings: &Settings) -> Self {
        let name = format!("lost-records-1/{}", files::name_for(dir));
        Self { dir: dir.into(), fallback: settings.cache_dir.as_ref().map(|it| it.join(name)) }
    }

    /// Returns whether the count could be kept.
    pub(crate) fn add(&self, count: u64) -> bool {
        let in_cache = |dir: &Path| files::create_private_dir(dir).is_ok() && add(dir, count);
        add(&self.dir, count) || self.fallback.as_deref().is_some_and(in_cache)
    }

    pub(crate) fn total(&self) -> u64 {
        self.counts().map(|(_, count)| count).sum()
    }

    /// Removes the counts, and returns the sum of those that no other process has taken.
    pub(crate) fn take(&self) -> u64 {
        self.counts()
            .filter(|(path, _)| fs::remove_file(path).is_ok())
            .map(|(_, count)| count)
            .sum()
    }

    fn counts(&self) -> impl Iterator<Item = (PathBuf, u64)> {
        [&self.dir].into_iter().chain(&self.fallback).flat_map(|dir| counts(dir))
    }
}

fn add(dir: &Path, count: u64) -> bool {
    let named = |count: u64| dir.join(format!("{PREFIX}{}-{count}", RecordId::unique()));
    counts(dir).iter().any(|(path, old)| fs::rename(path, named(old + count)).is_ok())
        || files::private_file().open(named(count)).is_ok()
}

fn counts(dir: &Path) -> Vec<(PathBuf, u64)> {
    let counts = fs::read_dir(dir).into_iter().flatten().flatten().filter_map(|entry| {
        let name = entry.file_name();
        let (id, count) = name.to_str()?.strip_prefix(PREFIX)?.split_once('-')?;
        // The folder may hold the user's own files too.
        let is_ours = id.len() == 12 && entry.metadata().is_ok_and(|it| it.len() == 0);
        Some((entry.path(), count.parse::<u32>().ok().filter(|_| is_ours)?.into()))
    });
    counts.collect()
}
