//! Runs the user's cargo on a plugin crate.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;

use super::BuildError;

/// What cargo calls this machine's target.
pub const HOST: &str = "host-tuple";

/// The options with which cargo builds a crate's library, and reports as [`run`] expects.
pub const LIBRARY: [&str; 4] =
    ["--lib", "--quiet", "--color=never", "--message-format=json-render-diagnostics"];

/// Set during a build, it makes the plugin print the backtraces that `RUST_BACKTRACE` asks for.
pub const DEBUG_VARIABLE: &str = "PRAISONAI_DEBUG_BUILD";

/// A finished build.
#[derive(Debug)]
#[non_exhaustive]
pub struct Built {
    /// The library, which the next build in the same target folder may replace.
    pub library: PathBuf,
    /// The compiler's warnings, if any.
    pub warnings: String,
}

/// A `compiler-artifact` message.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    target: Target,
    filenames: Vec<PathBuf>,
    executable: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Target {
    kind: Vec<String>,
}

/// The command that builds the library of the crate with this `Cargo.toml`, for this machine,
/// wholly within `target`. Both paths are absolute.
///
/// Give each crate its own `target`: cargo takes two path dependencies with the same name and
/// relative path, such as two crates' copies of the SDK, for one.
pub fn command(manifest: &Path, target: &Path, profile: &str) -> Command {
    command_for(HOST, manifest, target, profile)
}

/// The same for another `platform`, which is a target's name.
pub fn command_for(platform: &str, manifest: &Path, target: &Path, profile: &str) -> Command {
    on_platform("build", platform, manifest, target, profile)
}

pub(super) fn subcommand(name: &str, manifest: &Path, target: &Path, profile: &str) -> Command {
    on_platform(name, HOST, manifest, target, profile)
}

fn on_platform(
    name: &str,
    platform: &str,
    manifest: &Path,
    target: &Path,
    profile: &str,
) -> Command {
    let mut cargo = Command::new("cargo");
    // Cargo and rustup take settings from the working directory and every folder above it. From
    // the root, no project has a say, even one that holds the cache.
    cargo.current_dir(target.ancestors().last().unwrap_or(target));
    cargo.arg(name).args(LIBRARY).args([&format!("--target={platform}"), "--profile", profile]);
    cargo.arg("--manifest-path").arg(manifest).arg("--target-dir").arg(target);
    cargo.env("CARGO_BUILD_BUILD_DIR", target).stdin(Stdio::null());
    cargo
}

/// Runs a [`command`] for `manifest`.
pub fn run(command: &mut Command, manifest: &Path) -> Result<Built, BuildError> {
    let (artifacts, warnings) = artifacts(command, manifest)?;
    let library = (artifacts.into_iter())
        .filter(|artifact| artifact.target.kind.iter().any(|kind| kind == "cdylib"))
        .flat_map(|artifact| artifact.filenames)
        .find(|file| {
            file.extension().is_some_and(|it| ["so", "dll", "dylib"].map(OsStr::new).contains(&it))
        });
    Ok(Built { library: library.ok_or(BuildError::NoLibrary)?, warnings })
}

/// Runs a command that builds tests, and returns their program and the compiler's warnings.
pub(super) fn run_for_tests(
    command: &mut Command,
    manifest: &Path,
) -> Result<(PathBuf, String), BuildError> {
    let (artifacts, warnings) = artifacts(command, manifest)?;
    let program = artifacts.into_iter().find_map(|artifact| artifact.executable);
    Ok((program.ok_or_else(|| BuildError::Failed("cargo built no tests".into()))?, warnings))
}

/// What cargo built of the crate itself, and what it said.
fn artifacts(
    command: &mut Command,
    manifest: &Path,
) -> Result<(Vec<Artifact>, String), BuildError> {
    let output = command.output().map_err(BuildError::NoCargo)?;
    let said = String::from_utf8_lossy(&output.stderr).trim().to_owned();
    if !output.status.success() {
        let ended = || format!("cargo ended with {}", output.status);
        return Err(BuildError::Failed(if said.is_empty() { ended() } else { said }));
    }
    let real = |path: &Path| path.canonicalize().ok();
    let artifacts = (output.stdout.split(|byte| *byte == b'\n'))
        .filter_map(|line| serde_json::from_slice::<Artifact>(line).ok())
        .filter(|artifact| real(&artifact.manifest_path) == real(manifest));
    Ok((artifacts.collect(), said))
}
