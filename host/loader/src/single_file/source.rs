//! The text of a `.rs` plugin, and where its build lies.

use std::env::consts::{ARCH, DLL_EXTENSION};
use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use praisonai_host_base::{Environment, file};
use praisonai_plugin_api::manifest::Manifest;
use sha2::{Digest, Sha256};

use super::header::Header;
use crate::sdk;

/// The longest `.rs` plugin.
pub const MAX_SOURCE_BYTES: u64 = 8 << 20;

/// A `.rs` plugin as it was when it was found. A build compiles this text, so an edit made after
/// the plugin was checked can't slip in.
#[derive(Clone, Debug)]
pub struct SourceFile {
    path: PathBuf,
    pub(crate) text: Arc<str>,
    pub(crate) header: Arc<Header>,
}

impl SourceFile {
    /// Reads the file and its header.
    pub fn read(path: &Path) -> Result<Self, Box<dyn Error>> {
        let text = file::read_text(path, MAX_SOURCE_BYTES)?;
        Ok(Self { path: path.into(), header: Header::parse(&text)?.into(), text: text.into() })
    }

    /// The user's file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What its header says. That names some hooks at most, and not their roles.
    pub fn manifest(&self) -> &Manifest {
        &self.header.manifest
    }

    /// What is odd about its header.
    pub fn warnings(&self) -> &[String] {
        &self.header.warnings
    }

    /// Whether its text has a `#[hook]`, which is all that can be told before it is built.
    pub fn mentions_a_hook(&self) -> bool {
        self.text.contains("#[hook")
    }

    /// Where the build of this text with this SDK lies, or will lie.
    pub fn library(&self, environment: &Environment) -> Option<PathBuf> {
        let digest = Sha256::new().chain_update(sdk::digest()).chain_update(&*self.text).finalize();
        let name = format!("{digest:.32x}-{ARCH}.{DLL_EXTENSION}");
        Some(Self::cache_dir(environment)?.join("built").join(name))
    }

    /// The folder of all builds. Its name holds the version of its layout.
    pub(crate) fn cache_dir(environment: &Environment) -> Option<PathBuf> {
        Some(environment.working_dir().join(environment.cache_dir()?).join("scripts-1"))
    }
}
