//! A user and a project that exist for one test.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use praisonai_host::config::Environment;
use tempfile::TempDir;

use crate::built;

/// A home directory with a project beside it, both removed on drop.
pub struct Scratch {
    root: PathBuf,
    _removed_on_drop: TempDir,
    /// The variables that each of its commands gets.
    pub variables: Vec<(&'static str, String)>,
}

/// What a run of the binary printed, and how it ended.
#[derive(Debug)]
pub struct Ran {
    /// The exit code, or -1 after a signal.
    pub code: i32,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
}

impl Default for Scratch {
    fn default() -> Self {
        Self::new()
    }
}

impl Scratch {
    /// Empty folders.
    pub fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let scratch = Self { root, _removed_on_drop: dir, variables: Vec::new() };
        fs::create_dir_all(scratch.user_plugins()).unwrap();
        fs::create_dir_all(scratch.project_plugins()).unwrap();
        scratch
    }

    /// A path below the root, which holds `home` and `project`.
    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    /// The user's plugin folder.
    pub fn user_plugins(&self) -> PathBuf {
        self.path("home/.praisonai/plugins")
    }

    /// The project's plugin folder.
    pub fn project_plugins(&self) -> PathBuf {
        self.path("project/.praisonai/plugins")
    }

    /// Writes a file below the root, with its folders.
    pub fn write(&self, relative: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Writes the user's `config.yaml`, with `plugins` as the YAML under that key.
    pub fn configure(&self, plugins: &str) -> &Self {
        self.write_config("home/.praisonai/config.yaml", plugins);
        self
    }

    /// The same for a config at any path.
    pub fn write_config(&self, relative: &str, plugins: &str) -> PathBuf {
        let indented: String = plugins.lines().map(|line| format!("  {line}\n")).collect();
        self.write(relative, format!("plugins:\n{indented}"))
    }

    /// The same for `admin/config.yaml`, which it makes the managed file.
    pub fn manage(&mut self, plugins: &str) {
        let file = self.write_config("admin/config.yaml", plugins);
        self.variables.push((Environment::MANAGED_VAR, file.display().to_string()));
    }

    /// Copies a built library into the user's plugin folder.
    pub fn install(&self, library: &str) -> PathBuf {
        self.install_into(&self.user_plugins(), library)
    }

    /// Copies a built library into a folder.
    pub fn install_into(&self, folder: &Path, library: &str) -> PathBuf {
        self.write(
            folder.join(built::library_file(library)),
            fs::read(built::library(library)).unwrap(),
        )
    }

    /// The environment of a host that runs in the project.
    pub fn environment(&self) -> Environment {
        let environment = Environment::new(self.path("home"), self.path("project"))
            .with_cache_dir(shared_cache())
            .with_worker_program(built::binary());
        self.variables.iter().fold(environment, |it, (name, value)| it.with_var(*name, value))
    }

    /// The binary, set to run in the project with none of the caller's settings.
    pub fn command(&self) -> Command {
        self.program(built::binary())
    }

    /// The same for any program.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("project")).env_clear();
        let real_home = std::env::home_dir().unwrap();
        for (name, folder) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
            command
                .env(name, std::env::var_os(name).unwrap_or_else(|| real_home.join(folder).into()));
        }
        // What a child cargo needs to find its toolchain and its registry.
        let kept = ["PATH", "RUSTUP_TOOLCHAIN", "SSL_CERT_FILE", "CARGO_HTTP_CAINFO", "SYSTEMROOT"];
        command.envs(kept.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.env("HOME", self.path("home")).env("XDG_CACHE_HOME", shared_cache());
        command.envs(self.variables.iter().cloned());
        command
    }

    /// Runs the binary to its end.
    pub fn run(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Ran {
        Ran::of(self.command().args(arguments))
    }
}

/// One cache for all tests, so that single-file plugins share their compiled dependencies.
fn shared_cache() -> PathBuf {
    built::target_dir().join("test-cache")
}

impl Ran {
    /// Runs a command to its end.
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// Standard output, of a run that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, 0, "{self:#?}");
        self.stdout
    }

    /// Asserts the exit code, and that standard error has each of `phrases`.
    #[track_caller]
    pub fn exits(&self, code: i32, phrases: &[&str]) -> &Self {
        assert_eq!(self.code, code, "{self:#?}");
        assert_mentions(&self.stderr, phrases);
        self
    }
}

/// Asserts that a message has each of `phrases`.
#[track_caller]
pub fn assert_mentions(message: impl ToString, phrases: &[&str]) {
    let message = message.to_string();
    for phrase in phrases {
        assert!(message.contains(phrase), "{phrase:?} is not in:\n{message}");
    }
}
