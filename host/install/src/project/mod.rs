//! Builds and tests a plugin that its author is working on.

mod changes;
mod find;

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use praisonai_host_base::{WorkDir, name};
use praisonai_host_core::config::Environment;
use praisonai_host_core::installed::error::{At, InstallError, Result, refuse};
use praisonai_host_loader::binary;
use praisonai_host_loader::single_file::{self, BuildError, SourceFile, cargo, editor};

pub use self::changes::Changes;
use crate::kind::{Crate, SDK};

/// A `.rs` plugin or a plugin's crate. Each method reads the source as it is then.
pub struct Project<'a> {
    kind: Kind,
    environment: Environment,
    progress: &'a dyn Fn(&str),
    /// Holds a file's test program and its build for debugging.
    scratch: WorkDir,
}

enum Kind {
    File(PathBuf),
    Crate(Crate),
}

impl Project<'_> {
    /// The file, or the crate's folder.
    pub fn path(&self) -> &Path {
        match &self.kind {
            Kind::File(path) => path,
            Kind::Crate(found) => found.manifest.parent().unwrap_or(&found.manifest),
        }
    }

    /// Builds the optimised library. That of a file is the one that hosts load.
    pub fn build(&self) -> Result<PathBuf> {
        match &self.kind {
            Kind::File(path) => single_file::build(&read(path)?, &self.environment, self.progress)
                .map_err(|error| self.failed(error)),
            Kind::Crate(found) => {
                let mut command = self.cargo("build");
                // A plugin that aborts when it panics would take its host along.
                command.arg("--release").env("CARGO_PROFILE_RELEASE_PANIC", "unwind");
                self.build_crate(found, command)
            }
        }
    }

    /// Builds the optimised library, and copies it to `output`. Unless that ends as a library's
    /// name does, it is a folder, and the copy is named after the plugin.
    pub fn build_to(&self, output: &Path) -> Result<PathBuf> {
        let built = self.build()?;
        let mut copy = self.environment.working_dir().join(output);
        if !output.to_string_lossy().ends_with(DLL_SUFFIX) {
            let (manifest, _) = binary::manifest(&built).or_else(|it| refuse(it.to_string()))?;
            let name = crate::kind::safe_name(&name::key(&manifest.name));
            copy.push(format!("{DLL_PREFIX}{name}{DLL_SUFFIX}"));
        }
        single_file::store(&built, &copy).at(&copy)?;
        Ok(copy)
    }

    /// Builds a library that is quick to make, and that prints a backtrace when it panics.
    pub fn build_for_debugging(&self) -> Result<PathBuf> {
        match &self.kind {
            Kind::File(path) => {
                let library = self.scratch.path().join(format!("{DLL_PREFIX}plugin{DLL_SUFFIX}"));
                single_file::build_for_debugging(
                    &read(path)?,
                    &library,
                    &self.environment,
                    self.progress,
                )
                .map_err(|error| self.failed(error))?;
                Ok(library)
            }
            Kind::Crate(found) => {
                let mut command = self.cargo("build");
                command.env(cargo::DEBUG_VARIABLE, "1");
                self.build_crate(found, command)
            }
        }
    }

    /// The command that runs the `#[test]` functions, with `host` as the program of their harness.
    /// `arguments` go to Rust's test runner.
    pub fn tests(&self, host: &Path, arguments: &[OsString]) -> Result<Command> {
        let mut command = match &self.kind {
            Kind::File(path) => {
                let program = self.scratch.path().join(format!("tests{EXE_SUFFIX}"));
                single_file::build_tests(&read(path)?, &program, &self.environment, self.progress)
                    .map_err(|error| self.failed(error))?;
                let mut command = Command::new(program);
                command.current_dir(path.parent().unwrap_or(path));
                command
            }
            Kind::Crate(_) => {
                let mut command = self.cargo("test");
                command.arg("--");
                command
            }
        };
        command.args(arguments).env("PRAISONAI_PROGRAM", host);
        Ok(command)
    }

    /// Writes the cargo project that an editor needs for a file, and returns its `Cargo.toml`.
    /// A crate needs none. `host` is as for [`tests`](Self::tests).
    pub fn write_editor_project(&self, host: &Path) -> Result<Option<PathBuf>> {
        let Kind::File(path) = &self.kind else { return Ok(None) };
        let written = editor::write(&read(path)?, host, &self.environment, self.progress);
        written.map(Some).map_err(|error| self.failed(error))
    }

    /// Builds a file as hosts will want it, so that none has to wait, and reports no progress.
    pub fn prepare_for_hosts(&self) -> Result<()> {
        let Kind::File(path) = &self.kind else { return Ok(()) };
        let built = single_file::build(&read(path)?, &self.environment, &|_| {});
        built.map(drop).map_err(|error| self.failed(error))
    }

    /// Starts to look for saved changes.
    pub fn changes(&self) -> Changes {
        Changes::since_now(self.path())
    }

    /// Cargo as the author would run it: in the crate, with its settings and its target folder.
    fn cargo(&self, subcommand: &str) -> Command {
        let mut cargo = Command::new("cargo");
        cargo.current_dir(self.path()).arg(subcommand).stdin(Stdio::null());
        cargo
    }

    fn build_crate(&self, found: &Crate, mut command: Command) -> Result<PathBuf> {
        (self.progress)(&format!("Compiling crate '{}'...", found.name));
        command.args(cargo::LIBRARY).args(["--features", &format!("{SDK}/export")]);
        let built =
            cargo::run(&mut command, &found.manifest).map_err(|error| self.failed(error))?;
        if !built.warnings.is_empty() {
            (self.progress)(&built.warnings);
        }
        Ok(built.library)
    }

    fn failed(&self, error: BuildError) -> InstallError {
        InstallError::Refused(format!("{}: {error}", self.path().display()))
    }
}

fn read(path: &Path) -> Result<SourceFile> {
    SourceFile::read(path).or_else(|error| refuse(format!("{}: {error}", path.display())))
}
