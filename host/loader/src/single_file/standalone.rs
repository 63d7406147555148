//! A single-file plugin as a crate that holds its own SDK, for builds that must not depend on where
//! they are made. Cargo names a dependency outside the crate's folder by its absolute path.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{BuildError, SourceFile, cargo, generate};
use crate::sdk;

/// The crate of a `.rs` file.
pub struct Standalone<'a> {
    source: &'a SourceFile,
    manifest: PathBuf,
}

impl<'a> Standalone<'a> {
    /// Writes the crate into `dir`, which nobody else may use meanwhile.
    pub fn write(source: &'a SourceFile, dir: &Path) -> Result<Self, BuildError> {
        generate::check(source)?;
        let write = || {
            let manifest = generate::write(source, generate::Purpose::Use, dir, "crate/sdk")?;
            fs::write(manifest.with_file_name("Cargo.lock"), sdk::LOCK)?;
            sdk::write(&manifest.with_file_name("sdk")).map(|()| manifest)
        };
        let manifest = write().map_err(|error| BuildError::Cache { dir: dir.into(), error })?;
        Ok(Self { source, manifest })
    }

    /// Its `Cargo.toml`.
    pub fn manifest(&self) -> &Path {
        &self.manifest
    }

    /// As [`cargo::command_for`].
    pub fn command(&self, platform: &str, target: &Path) -> Command {
        let mut command = cargo::command_for(platform, &self.manifest, target, generate::PROFILE);
        command.env(generate::BUILD_VARIABLE, "");
        command
    }

    /// The compiler's output with the user's file in place of the copy.
    pub fn as_the_users(&self, output: &str) -> String {
        generate::as_the_users(output, self.source)
    }
}
