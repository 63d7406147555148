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

    /// The file's name, as the compiler is given it and as a panic shows it.
    pub(super) fn file_name(&self) -> String {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let name = name.replace(char::is_control, "_");
        // The compiler would take it for an option, or for a file of options.
        if name.starts_with(['-', '@']) { format!("_{name}") } else { name }
    }

    /// Differs for each text, name and SDK.
    pub(super) fn digest(&self) -> String {
        let named = Sha256::new_with_prefix(sdk::digest()).chain_update(self.file_name());
        format!("{:.32x}", named.chain_update("/").chain_update(&*self.text).finalize())
    }

    /// Where the build of this file with this SDK lies, or will lie.
    pub fn library(&self, environment: &Environment) -> Option<PathBuf> {
        let name = format!("{}-{ARCH}.{DLL_EXTENSION}", self.digest());
        Some(Self::cache_dir(environment)?.join("built").join(name))
    }

    /// The folder of all builds. Its name holds the version of its layout.
    pub(crate) fn cache_dir(environment: &Environment) -> Option<PathBuf> {
        Some(environment.working_dir().join(environment.cache_dir()?).join("scripts-1"))
    }
}
