//! `cargo xtask wheel`.

use std::env::consts::EXE_EXTENSION;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::cargo::{self, Profile};
use crate::dist;

const MATURIN: &str = "maturin==1.17.3";
const MODULE: &str = "praisonai-host-python";
/// Each program that the wheel carries: its name in the workspace, and once it is installed.
const PROGRAMS: [(&str, &str); 1] = [("praisonai", "praisonai-native")];

#[derive(clap::Args)]
pub struct Options {
    /// Don't optimise it
    #[arg(long)]
    debug: bool,
    /// Where to put it [default: target/wheels]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let profile = if options.debug { Profile::Debug } else { Profile::Release };
    let (maturin, package) = (install_maturin()?, cargo::root().join("host/python"));
    let mut build = cargo::cargo("build");
    build.args(["--workspace", "--locked", "--profile", profile.name()]);
    cargo::run(build.args(PROGRAMS.iter().flat_map(|(program, _)| ["--bin", program])))?;

    let staged = package.join("staged");
    stage(profile, &staged).with_context(|| format!("can't fill {}", staged.display()))?;
    let out = options.out.clone().unwrap_or_else(|| cargo::target_dir().join("wheels"));
    let built = cargo::run(
        cargo::in_workspace(maturin)
            .args(["build", "--locked", "--profile", profile.name(), "--manifest-path"])
            .arg(package.join("Cargo.toml"))
            .arg("--target-dir")
            .arg(cargo::target_dir())
            .arg("--out")
            .arg(std::path::absolute(out)?),
    );
    fs::remove_dir_all(staged)?;
    built
}

/// Gathers what `pyproject.toml` names beside the module. An installer puts a wheel's scripts on
/// `PATH` as they are, so no interpreter starts in front of the command.
fn stage(profile: Profile, staged: &Path) -> Result<()> {
    let (scripts, licences) = (staged.join("data/scripts"), staged.join("licenses"));
    fs::create_dir_all(&scripts).and_then(|()| fs::create_dir_all(&licences))?;
    for (program, installed) in PROGRAMS {
        let built = profile.binary().with_file_name(program).with_extension(EXE_EXTENSION);
        fs::copy(built, scripts.join(installed).with_extension(EXE_EXTENSION))?;
    }
    for name in ["LICENSE-APACHE", "LICENSE-MIT"] {
        fs::copy(cargo::root().join(name), licences.join(name))?;
    }
    let notices = dist::licences(&[dist::PACKAGE, MODULE], &cargo::host()?)?;
    Ok(fs::write(licences.join("THIRD-PARTY-LICENSES"), notices)?)
}

/// Installs it into an environment of its own in the target folder, unless it is there.
fn install_maturin() -> Result<PathBuf> {
    let environment = cargo::target_dir().join(MATURIN.replace("==", "-"));
    let (python, scripts) = if cfg!(windows) { ("python", "Scripts") } else { ("python3", "bin") };
    let program = |name: &str| environment.join(scripts).join(name).with_extension(EXE_EXTENSION);
    if !program("maturin").exists() {
        cargo::run(Command::new(python).args(["-m", "venv"]).arg(&environment))?;
        let install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", MATURIN];
        cargo::run(Command::new(program("python")).args(install))?;
    }
    Ok(program("maturin"))
}
