//! Builds what was fetched, and proves that it loads.

use std::fs;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::fetch::{Fetched, Trial, about};
use super::kind::{self, Crate, SDK};
use super::{Installer, Source};
use praisonai_host_bundle::ActiveBundle;
use praisonai_host_core::config::{Environment, PluginSettings};
use praisonai_host_core::discover::{Candidate, Code};
use praisonai_host_core::installed::digest;
use praisonai_host_core::installed::error::{At, Result, refuse};
use praisonai_host_core::{verify, verify_python};
use praisonai_host_loader::python::Interpreter;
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
            check_pinned_build(&fetched)?;
            fetched = self.inspect(fetched)?;
        }
        if let [Candidate { code: Code::SourceFile(_), .. }] = &fetched.plugins[..] {
            fetched = self.build_source_file(fetched)?;
        }
        let (config, mut trials) = (self.manager.config()?, Vec::new());
        for plugin in fetched.plugins.iter().filter(|it| !matches!(it.code, Code::Bundle(_))) {
            let (name, settings) = (&plugin.manifest.name, config.settings_for(&plugin.manifest));
            let refusal = self.try_starting(plugin, &settings, &self.environment);
            let refusal =
                refusal.or_else(|cause| refuse(format!("'{name}' does not register: {cause}")))?;
            if let Some(cause) = &refusal {
                let need = match plugin.code {
                    Code::Python(_) => "can't start yet",
                    _ => "may need options or another plugin before it can start",
                };
                (self.progress)(&format!("warning: '{name}' {need}: {cause}"));
            }
            trials.push(Trial { plugin: name.clone(), settings, refusal });
        }
        Ok(Fetched { trials: Some(trials), ..fetched })
    }

    /// Starts a native plugin in a worker, or checks a bundle's options. Returns why it declined to
    /// start, if it did. An error means that it is broken.
    pub(super) fn try_starting(
        &self,
        plugin: &Candidate,
        settings: &PluginSettings,
        environment: &Environment,
    ) -> std::result::Result<Option<String>, String> {
        let library = match &plugin.code {
            Code::Library(path) => path.clone(),
            Code::SourceFile(file) => file.library(environment).unwrap_or_default(),
            Code::Bundle(bundle) => {
                let project = environment.working_dir();
                let active = ActiveBundle::new(bundle, environment, project, &settings.options);
                return Ok(active.err().map(|failure| failure.message.to_string()));
            }
            Code::Python(code) => {
                let name = &plugin.manifest.name;
                let stated = settings.python_interpreter.as_deref();
                let interpreter = Interpreter::find(stated, false, environment);
                return verify_python(name, code, interpreter, settings, environment);
            }
            Code::Linked(_) => return Ok(None),
        };
        verify(&plugin.manifest.name, &library, settings.clone(), environment)
    }

    /// It is built under the name that it will be installed as, so that the host finds the build.
    fn build_source_file(&self, mut fetched: Fetched) -> Result<Fetched> {
        let file = fetched.file.clone().unwrap_or_else(|| kind::file_name(&fetched.plugins[0]));
        let path = fetched.tree.new_folder("source")?.join(file).with_extension("rs");
        fs::rename(&fetched.tree.path, &path).at(&path)?;
        fetched.tree.path = path;
        let fetched = self.inspect(fetched)?;
        if let Code::SourceFile(text) = &fetched.plugins[0].code {
            let shown = |said: &str| as_the_users(said, text.path(), fetched.source());
            let progress = |line: &str| (self.progress)(&shown(line));
            let built = single_file::build(text, &self.environment, &progress);
            built.or_else(|error| refuse(shown(&error.to_string())))?;
        }
        self.inspect(fetched)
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

fn check_pinned_build(fetched: &Fetched) -> Result<()> {
    let Some(pinned) = &fetched.pinned_sha256 else { return Ok(()) };
    match digest::of(&fetched.tree.path)? {
        Some(built) if built.eq_ignore_ascii_case(pinned) => Ok(()),
        _ => refuse(
            "its build is not the one that is pinned, and a crate in a folder has no commit to go \
             by; add it from git, or pack it",
        ),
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
