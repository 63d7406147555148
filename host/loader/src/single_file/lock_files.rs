//! Keeps the `Cargo.lock` of each set of dependencies. If a dependency is not in it, cargo asks the
//! registry for news before every build, which takes as long as the build and needs a network.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use sha2::{Digest, Sha256};

use super::{SourceFile, generate};
use crate::sdk;

/// How long a file's own dependencies stay at the versions that cargo chose.
const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) const FOLDER: &str = "locks";

pub(super) struct Saved {
    path: PathBuf,
    is_current: bool,
}

impl Saved {
    pub(super) fn of(source: &SourceFile, cache: &Path) -> Self {
        let dependencies = generate::dependencies(source, "").to_string();
        let digest = Sha256::new_with_prefix(sdk::digest()).chain_update(dependencies).finalize();
        let path = cache.join(FOLDER).join(format!("{digest:.32x}"));
        let is_current = path.metadata().and_then(|file| file.modified()).is_ok_and(|written| {
            let is_pinned_by_the_sdk = source.header.dependencies.is_empty();
            is_pinned_by_the_sdk || written.elapsed().is_ok_and(|age| age < LIFETIME)
        });
        Self { path, is_current }
    }

    /// Whether nothing has been built with these dependencies.
    pub(super) fn is_new(&self) -> bool {
        !self.path.exists()
    }

    fn text(&self) -> String {
        let saved = self.is_current.then(|| fs::read_to_string(&self.path).ok());
        saved.flatten().unwrap_or_else(|| sdk::LOCK.into())
    }

    pub(super) fn lend_to(&self, manifest: &Path) -> io::Result<()> {
        fs::write(manifest.with_file_name("Cargo.lock"), self.text())
    }

    /// Call it after a build that succeeded.
    pub(super) fn take_from(&self, manifest: &Path) -> io::Result<()> {
        match self.is_current {
            true => Ok(()),
            false => super::store(&manifest.with_file_name("Cargo.lock"), &self.path),
        }
    }
}
