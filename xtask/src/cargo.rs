//! Runs cargo in this workspace.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Profile {
    Debug,
    Release,
}

impl Profile {
    /// The cargo profile of programs.
    pub fn name(self) -> &'static str {
        if self == Self::Release { "release" } else { "dev" }
    }

    /// The cargo profile of exported libraries.
    pub fn plugin_name(self) -> &'static str {
        if self == Self::Release { "plugin-release" } else { "plugin" }
    }

    /// Where plugins are gathered.
    pub fn plugins_dir(self) -> PathBuf {
        target_dir().join("plugins").join(self.folder())
    }

    /// The `praisonai` binary.
    pub fn binary(self) -> PathBuf {
        target_dir()
            .join(self.folder())
            .join("praisonai")
            .with_extension(env::consts::EXE_EXTENSION)
    }

    fn folder(self) -> &'static str {
        if self == Self::Release { "release" } else { "debug" }
    }
}

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the workspace")
}

pub fn target_dir() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// A cargo command that writes to [`target_dir`].
pub fn cargo(subcommand: &str) -> Command {
    let mut cargo = bare_cargo();
    cargo.arg(subcommand).arg("--target-dir").arg(target_dir());
    cargo
}

/// Cargo in this workspace, with no subcommand yet.
pub fn bare_cargo() -> Command {
    in_workspace(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// The target triple of this machine.
pub fn host() -> Result<String> {
    Ok(output(Command::new("rustc").arg("--print=host-tuple"))?.trim().to_owned())
}

/// Cargo, or a program that runs it, in this workspace.
pub fn in_workspace(program: impl AsRef<OsStr>) -> Command {
    let mut cargo = Command::new(program);
    cargo.current_dir(root());
    // Some build scripts watch the variables that `cargo run` gave us, and would run again.
    for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// The workspace's packages, as `cargo metadata` describes them.
pub fn packages() -> Result<Vec<Value>> {
    metadata(&["--no-deps"])
}

/// The packages that `cargo metadata` describes with these options.
pub fn metadata(options: &[&str]) -> Result<Vec<Value>> {
    let json = output(bare_cargo().args(["metadata", "--format-version", "1"]).args(options))?;
    Ok(serde_json::from_value(serde_json::from_str::<Value>(&json)?["packages"].take())?)
}

pub fn run(command: &mut Command) -> Result<()> {
    output(command.stdout(Stdio::inherit())).map(drop)
}

/// Runs a command that must succeed, and returns its standard output.
pub fn output(command: &mut Command) -> Result<String> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    let output =
        command.stderr(Stdio::inherit()).output().with_context(|| format!("can't run `{line}`"))?;
    ensure!(output.status.success(), "`{line}` failed");
    Ok(String::from_utf8(output.stdout)?)
}
