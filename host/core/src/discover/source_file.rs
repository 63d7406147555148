//! Plugins that are one `.rs` file.

use std::error::Error;
use std::path::Path;

use praisonai_host_loader::binary;
use praisonai_host_loader::single_file::SourceFile;
use praisonai_plugin_api::manifest::Manifest;

use super::{Candidate, Code, Found, Source, Unreadable};
use crate::config::{Environment, Origin};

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
    let file = SourceFile::read(path)?;
    let built = file.library(environment).and_then(|library| binary::manifest(&library).ok());
    let is_complete = built.is_some();
    let manifest = built.map_or_else(|| file.manifest().clone(), |(manifest, _)| manifest);
    let missing = missing_hooks(file.manifest(), &manifest);
    let warnings = file.warnings().iter().cloned().chain(missing).collect();
    let candidate = Candidate::new(manifest, origin, Some(path), Code::SourceFile(file));
    Ok(Candidate { warnings, is_complete, ..candidate })
}

/// A hook that the header promises and the code lacks is most likely a forgotten attribute.
fn missing_hooks(header: &Manifest, built: &Manifest) -> impl Iterator<Item = String> {
    let names = header.hooks.iter().map(|hook| &hook.name);
    names
        .filter(|name| built.hooks.iter().all(|hook| hook.name != **name))
        .map(|name| format!("its header lists the hook '{name}', but no `#[hook]` handles it"))
}
