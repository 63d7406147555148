//! Compiles a plugin that is one `.rs` file, once for each text and SDK.
//!
//! All builds take turns in one crate in the cache, so they share their compiled dependencies.

pub mod cargo;
mod error;
mod generate;
mod header;
pub mod prune;
mod source;

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

pub use self::error::BuildError;
pub use self::source::{MAX_SOURCE_BYTES, SourceFile};
use crate::binary;
use crate::sdk;
use praisonai_host_base::Environment;

/// The library built from `source`. If the cache has it, nothing is started. Otherwise the user's
/// cargo runs, outside any sandbox, and `progress` gets a line before each wait and then the
/// compiler's warnings.
pub fn build(
    source: &SourceFile,
    environment: &Environment,
    progress: &dyn Fn(&str),
) -> Result<PathBuf, BuildError> {
    let places = SourceFile::cache_dir(environment).zip(source.library(environment));
    let (cache, library) = places.ok_or(BuildError::NoCache)?;
    let is_built = || binary::manifest(&library).is_ok();
    if is_built() {
        return Ok(library);
    }
    generate::check(source)?;

    let in_cache = |error| BuildError::Cache { dir: cache.clone(), error };
    let _lock = lock_cache(&cache, progress).map_err(in_cache)?;
    if is_built() {
        return Ok(library);
    }
    let (sdk, target) = (format!("sdk-{}", sdk::digest()), cache.join("target"));
    let is_first = !cache.join(&sdk).exists();
    let name = &source.header.manifest.name;
    let wait = if is_first { " (the first build can take a minute)" } else { "" };
    progress(&format!("Compiling plugin '{name}'{wait}..."));
    if is_first {
        unpack_sdk(&cache, &sdk).map_err(in_cache)?;
    }

    let manifest = generate::write(source, &cache, &sdk).map_err(in_cache)?;
    let mut command = cargo::command(&manifest, &target, generate::PROFILE);
    let mut built = cargo::run(command.env(generate::BUILD_VARIABLE, &library), &manifest);
    // An unclosed bracket runs on into our own lines. Without them, the error is in the user's.
    if matches!(&built, Err(BuildError::Failed(output)) if generate::quotes_our_lines(output)) {
        generate::remove_our_lines(source, &manifest).map_err(in_cache)?;
        built = cargo::run(&mut command, &manifest).and(built);
    }
    let built = built.map_err(|error| match error {
        BuildError::Failed(output) => BuildError::Failed(generate::as_the_users(&output, source)),
        other => other,
    })?;
    if !built.warnings.is_empty() {
        progress(&generate::as_the_users(&built.warnings, source));
    }
    store(&built.library, &library).map_err(in_cache)?;
    prune::old_builds(&cache);
    Ok(library)
}

/// Waits for the lock on the cache, which the system releases if its holder is killed.
pub fn lock_cache(cache: &Path, progress: &dyn Fn(&str)) -> io::Result<File> {
    fs::create_dir_all(cache)?;
    let lock = File::options().create(true).truncate(false).write(true).open(cache.join("lock"))?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => {
            progress("Waiting for another plugin build to finish...");
            lock.lock()?;
        }
        result => result?,
    }
    Ok(lock)
}

/// The folder appears whole or not at all.
fn unpack_sdk(cache: &Path, folder: &str) -> io::Result<()> {
    let partial = tempfile::tempdir_in(cache)?;
    sdk::write(partial.path())?;
    fs::rename(partial.path(), cache.join(folder))
}

/// Readers take no lock, so the library appears whole or not at all.
fn store(built: &Path, library: &Path) -> io::Result<()> {
    library.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut file = AtomicWriteFile::open(library)?;
    io::copy(&mut File::open(built)?, &mut file)?;
    file.commit()
}
