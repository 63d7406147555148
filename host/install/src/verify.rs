//! Builds what was fetched, and proves that it loads.

use std::fs;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::fetch::about;
use super::kind::{Crate, SDK};
use super::{Fetched, Installer, Source};
use praisonai_host_core::discover::{Candidate, Code};
use praisonai_host_core::installed::error::{At, Result, refuse};
use praisonai_host_core::verify;
use praisonai_host_loader::single_file::{self, BuildError, cargo, prune};

impl Installer<'_> {
    /// Compiles a crate or a `.rs` file, and loads each native plugin in a worker process. That
    /// runs their code. Nothing of a bundle runs.
    pub fn verify(&self, fetched: Fetched) -> Result<Fetched> {
        let source = fetched.source().clone();
        self.build_and_load(fetched).map_err(|error| about(&source, error))
    }

    fn build_and_load(&self, mut fetched: Fetched) -> Result<Fetched> {
        let is_native = fetched.unbuilt.is_some()
            || fetched.plugins.iter().any(|plugin| !matches!(plugin.code, Code::Bundle(_)));
        if is_native && self.manager.is_pure()? {
            return refuse(
                "checking it would run it, and pure mode is on; unset PRAISONAI_NO_PLUGINS",
            );
        }
        if let Some(unbuilt) = fetched.unbuilt.take() {
            self.build_crate(&unbuilt, &mut fetched)?;
            fetched = self.inspect(fetched)?;
        }
        let mut was_compiled = false;
        for plugin in &fetched.plugins {
            match &plugin.code {
                Code::Library(path) => self.load(plugin, path)?,
                Code::SourceFile(text) => {
                    let shown = |said: &str| as_the_users(said, text.path(), fetched.source());
                    let progress = |line: &str| (self.progress)(&shown(line));
                    let built = single_file::build(text, &self.environment, &progress);
                    self.load(plugin, &built.or_else(|error| refuse(shown(&error.to_string())))?)?;
                    was_compiled = true;
                }
                Code::Bundle(_) | Code::Linked(_) => {}
            }
        }
        if was_compiled { self.inspect(fetched) } else { Ok(fetched) }
    }

    fn load(&self, plugin: &Candidate, library: &Path) -> Result<()> {
        let name = &plugin.manifest.name;
        match verify(name, library, self.manager.config()?.settings(name), &self.environment) {
            Ok(None) => {}
            Ok(Some(cause)) => (self.progress)(&format!(
                "warning: '{name}' may need options or another plugin before it can start: {cause}"
            )),
            Err(cause) => return refuse(format!("'{name}' does not register: {cause}")),
        }
        Ok(())
    }

    /// Each source has a target folder of its own in the cache, which makes an upgrade quick.
    fn build_crate(&self, unbuilt: &Crate, fetched: &mut Fetched) -> Result<()> {
        let failed = |error: BuildError| refuse(error.to_string());
        let Some(cache) = self.environment.cache_dir() else { return failed(BuildError::NoCache) };
        let crates = self.environment.working_dir().join(cache).join("crates-1");
        let dir = crates.join(format!("{:.16x}", Sha256::digest(fetched.source().to_string())));
        let _lock = single_file::lock_cache(&crates, self.progress).at(&crates)?;
        for old in prune::unused(&crates, 0).iter().filter(|old| **old != dir && old.is_dir()) {
            let _ = fs::remove_dir_all(old);
        }

        (self.progress)(&format!("Compiling crate '{}' (this can take minutes)...", unbuilt.name));
        let mut command = cargo::command(&unbuilt.manifest, &dir, "release");
        command.args(["--features", &format!("{SDK}/export")]);
        // A plugin that aborts when it panics would take its host along.
        command.env("CARGO_PROFILE_RELEASE_PANIC", "unwind");
        match cargo::run(&mut command, &unbuilt.manifest) {
            Ok(built) => fetched.tree.take(&built.library, self.progress),
            Err(error) => failed(error),
        }
    }
}

/// The compiler's words, with the user's file in place of our copy.
fn as_the_users(said: &str, copy: &Path, source: &Source) -> String {
    let file = match source {
        Source::Path { path } if path.is_file() => path.as_os_str(),
        _ => copy.file_name().unwrap_or_default(),
    };
    said.replace(&*copy.to_string_lossy(), &file.to_string_lossy())
}
