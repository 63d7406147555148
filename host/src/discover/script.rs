//! Plugins that are one `.rs` file.

use std::env::consts::{ARCH, DLL_EXTENSION};
use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use praisonai_plugin_api::manifest::Manifest;
use sha2::{Digest, Sha256};

use super::header::Header;
use super::{Candidate, Code, Found, Source, Unreadable, library};
use crate::config::{Environment, Origin};
use crate::{file, sdk};

/// The longest `.rs` plugin.
pub(super) const MAX_SCRIPT: u64 = 8 << 20;

/// A `.rs` plugin as it was when it was found. A build compiles this text, so an edit made after
/// the plugin was admitted can't slip in.
#[derive(Clone, Debug)]
pub struct Script {
    path: PathBuf,
    pub(crate) text: Arc<str>,
    pub(crate) header: Arc<Header>,
    was_built: bool,
}

impl Script {
    /// The user's file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn was_built(&self) -> bool {
        self.was_built
    }

    /// Where the build of this text with this SDK lies, or will lie.
    pub(crate) fn library(&self, environment: &Environment) -> Option<PathBuf> {
        let digest = Sha256::new().chain_update(sdk::digest()).chain_update(&*self.text).finalize();
        let name = format!("{digest:.32x}-{ARCH}.{DLL_EXTENSION}");
        Some(Self::cache_dir(environment)?.join("built").join(name))
    }

    /// The folder of all builds. Its name holds the version of its layout.
    pub(crate) fn cache_dir(environment: &Environment) -> Option<PathBuf> {
        Some(environment.working_dir().join(environment.cache_dir()?).join("scripts-1"))
    }
}

pub(super) fn read(path: &Path, origin: Origin, environment: &Environment) -> Found {
    match candidate(path, origin, environment) {
        Ok(candidate) => Found::Plugin(candidate),
        Err(error) => Found::Unreadable(Unreadable {
            may_guard: true,
            ..Unreadable::new(path, Source::SingleFile, origin, error.to_string())
        }),
    }
}

fn candidate(
    path: &Path,
    origin: Origin,
    environment: &Environment,
) -> Result<Candidate, Box<dyn Error>> {
    let text = file::read_text(path, MAX_SCRIPT)?;
    let header = Arc::new(Header::parse(&text)?);
    let mut script =
        Script { path: path.into(), text: text.into(), header: header.clone(), was_built: false };
    let built = script.library(environment).and_then(|library| library::manifest(&library).ok());
    script.was_built = built.is_some();

    let manifest = built.map_or_else(|| header.manifest.clone(), |(manifest, _)| manifest);
    let missing = missing_hooks(&header.manifest, &manifest);
    let warnings = header.warnings.iter().cloned().chain(missing).collect();
    Ok(Candidate { warnings, ..Candidate::new(manifest, origin, Some(path), Code::Script(script)) })
}

/// A hook that the header promises and the code lacks is most likely a forgotten attribute.
fn missing_hooks(header: &Manifest, built: &Manifest) -> impl Iterator<Item = String> {
    let names = header.hooks.iter().map(|hook| &hook.name);
    names
        .filter(|name| built.hooks.iter().all(|hook| hook.name != **name))
        .map(|name| format!("its header lists the hook '{name}', but no `#[hook]` handles it"))
}
