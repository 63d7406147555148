//! Compiles a plugin that is one `.rs` file, once for each text and SDK.
//!
//! All builds take turns in one crate in the cache, so they share their compiled dependencies.

pub mod cargo;
pub mod editor;
mod error;
mod generate;
mod header;
mod lock_files;
pub mod prune;
mod source;
pub mod standalone;

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

pub use self::error::BuildError;
use self::generate::Purpose;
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
    let library = source.library(environment).ok_or(BuildError::NoCache)?;
    let is_built = || binary::manifest(&library).is_ok();
    if is_built() {
        return Ok(library);
    }
    generate::check(source)?;
    let cache = Cache::lock(environment, progress)?;
    if !is_built() {
        let built = cache.compile(source, Purpose::Use, progress)?;
        store(&built, &library).map_err(|error| cache.error(error))?;
        prune::old_builds(&cache.dir);
    }
    Ok(library)
}

/// Writes to `library` a build that is quick to make, and that prints a backtrace when it panics.
pub fn build_for_debugging(
    source: &SourceFile,
    library: &Path,
    environment: &Environment,
    progress: &dyn Fn(&str),
) -> Result<(), BuildError> {
    build_into(source, Purpose::Debugging, library, environment, progress)
}

/// Writes to `program` what runs the file's `#[test]` functions.
pub fn build_tests(
    source: &SourceFile,
    program: &Path,
    environment: &Environment,
    progress: &dyn Fn(&str),
) -> Result<(), BuildError> {
    build_into(source, Purpose::Testing, program, environment, progress)
}

fn build_into(
    source: &SourceFile,
    purpose: Purpose,
    file: &Path,
    environment: &Environment,
    progress: &dyn Fn(&str),
) -> Result<(), BuildError> {
    generate::check(source)?;
    let cache = Cache::lock(environment, progress)?;
    let built = cache.compile(source, purpose, progress)?;
    fs::copy(built, file).map(drop).map_err(|error| cache.error(error))
}

/// The folder of builds, while this process has it to itself.
struct Cache {
    dir: PathBuf,
    _lock: File,
}

impl Cache {
    fn lock(environment: &Environment, progress: &dyn Fn(&str)) -> Result<Self, BuildError> {
        let dir = SourceFile::cache_dir(environment).ok_or(BuildError::NoCache)?;
        match lock_cache(&dir, progress) {
            Ok(lock) => Ok(Self { dir, _lock: lock }),
            Err(error) => Err(BuildError::Cache { dir, error }),
        }
    }

    fn error(&self, error: io::Error) -> BuildError {
        BuildError::Cache { dir: self.dir.clone(), error }
    }

    /// The folder of the SDK, which appears whole or not at all.
    fn sdk(&self) -> Result<String, BuildError> {
        let folder = format!("sdk-{}", sdk::digest());
        let unpack = || {
            let partial = praisonai_host_base::WorkDir::within(&self.dir)?;
            sdk::write(partial.path())?;
            fs::rename(partial.path(), self.dir.join(&folder))
        };
        if !self.dir.join(&folder).exists() {
            unpack().map_err(|error| self.error(error))?;
        }
        Ok(folder)
    }

    /// Returns a file that the next build replaces.
    fn compile(
        &self,
        source: &SourceFile,
        purpose: Purpose,
        progress: &dyn Fn(&str),
    ) -> Result<PathBuf, BuildError> {
        let in_cache = |error| self.error(error);
        let lock_file = lock_files::Saved::of(source, &self.dir);
        let wait = if lock_file.is_new() { " (the first build can take a minute)" } else { "" };
        progress(&format!("Compiling plugin '{}'{wait}...", source.manifest().name));

        let manifest =
            generate::write(source, purpose, &self.dir, &self.sdk()?).map_err(in_cache)?;
        lock_file.lend_to(&manifest).map_err(in_cache)?;
        let mut command = generate::command(source, purpose, &manifest, &self.dir.join("target"));
        let mut run = || match purpose {
            Purpose::Testing => cargo::run_for_tests(&mut command, &manifest),
            _ => cargo::run(&mut command, &manifest).map(|built| (built.library, built.warnings)),
        };
        let mut built = run();
        // An unclosed bracket runs on into our own lines. Without them, the error is in the user's.
        if matches!(&built, Err(BuildError::Failed(output)) if generate::quotes_our_lines(output)) {
            generate::remove_our_lines(source, &manifest).map_err(in_cache)?;
            built = run().and(built);
        }
        let (file, warnings) = built.map_err(|error| match error {
            BuildError::Failed(output) => {
                BuildError::Failed(generate::as_the_users(&output, source))
            }
            other => other,
        })?;
        if !warnings.is_empty() {
            progress(&generate::as_the_users(&warnings, source));
        }
        lock_file.take_from(&manifest).map_err(in_cache)?;
        Ok(file)
    }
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

/// Readers take no lock, so the library appears whole or not at all.
pub fn store(built: &Path, library: &Path) -> io::Result<()> {
    praisonai_host_base::saved::replace(library, File::open(built)?)
}
