//! Builds libraries for `pack` that hold no path and no time of the machine that built them.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use sha2::{Digest, Sha256};
use toml_edit::Array;

use super::Installer;
use super::keygen::SIGN_PASSWORD_VAR;
use super::kind::SDK;
use praisonai_host_core::installed::error::{At, InstallError, Result, refuse};
use praisonai_host_loader::single_file::standalone::Standalone;
use praisonai_host_loader::single_file::{self, BuildError, SourceFile, cargo, prune};

/// What is to be built.
pub(super) enum Unbuilt<'a> {
    File(&'a SourceFile),
    /// The path of a `Cargo.toml`.
    Crate(&'a Path),
}

impl Installer<'_> {
    /// Builds for each of `targets`, or else for this machine. `take` must copy each library.
    pub(super) fn build_reproducibly(
        &self,
        code: &Unbuilt<'_>,
        targets: &[String],
        take: &mut dyn FnMut(&Path) -> Result<()>,
    ) -> Result<()> {
        let failed = |error: BuildError| InstallError::Refused(error.to_string());
        let cache = self.environment.cache_dir().ok_or(BuildError::NoCache).map_err(failed)?;
        let cache = self.environment.working_dir().join(cache).join("packs-1");
        let dir = cache.join(match code {
            Unbuilt::File(_) => "files".into(),
            Unbuilt::Crate(manifest) => {
                format!("{:.16x}", Sha256::digest(manifest.as_os_str().as_encoded_bytes()))
            }
        });
        let _lock = single_file::lock_cache(&cache, self.progress).at(&cache)?;
        for old in prune::unused(&cache, 0).iter().filter(|old| **old != dir && old.is_dir()) {
            let _ = fs::remove_dir_all(old);
        }

        let (manifest, wrapper) = match code {
            Unbuilt::File(file) => {
                let wrapper = Standalone::write(file, &dir).map_err(failed)?;
                (wrapper.manifest().to_owned(), Some(wrapper))
            }
            Unbuilt::Crate(manifest) => (dunce::canonicalize(manifest).at(manifest)?, None),
        };
        let target_dir = if wrapper.is_some() { dir.join("target") } else { dir };
        let host = [cargo::HOST.to_owned()];
        for target in if targets.is_empty() { &host } else { targets } {
            let place = if target == cargo::HOST { "this machine" } else { target };
            (self.progress)(&format!("Compiling for {place} (this can take minutes)..."));
            let mut command = wrapper.as_ref().map_or_else(
                || crate_command(target, &manifest, &target_dir),
                |wrapper| wrapper.command(target, &target_dir),
            );
            // The build scripts of every dependency would see it.
            command.env_remove(SIGN_PASSWORD_VAR);
            command.env_remove(cargo::DEBUG_VARIABLE);
            let flags = [remapping(&manifest, &target_dir), linking(target)].concat();
            add_compiler_flags(&mut command, flags);
            match (cargo::run(&mut command, &manifest), &wrapper) {
                (Ok(built), _) => take(&built.library)?,
                (Err(error), Some(wrapper)) => {
                    return refuse(wrapper.as_the_users(&error.to_string()));
                }
                (Err(error), None) => return Err(failed(error)),
            }
        }
        Ok(())
    }
}

fn crate_command(target: &str, manifest: &Path, target_dir: &Path) -> Command {
    let mut command = cargo::command_for(target, manifest, target_dir, "release");
    command.args(["--features", &format!("{SDK}/export")]);
    // A plugin that aborts when it panics would take its host along.
    command.env("CARGO_PROFILE_RELEASE_PANIC", "unwind").env("CARGO_PROFILE_RELEASE_STRIP", "true");
    command
}

/// Panic messages name source files. Of two prefixes that fit a path, the later one counts.
fn remapping(manifest: &Path, target_dir: &Path) -> Vec<String> {
    let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from);
    let cargo_home = cargo_home.or_else(|| Some(env::home_dir()?.join(".cargo")));
    let places = [
        manifest.parent().map(|dir| (dir.into(), "/plugin".into())),
        cargo_home.map(|dir| (dir, "/cargo".into())),
        Some((target_dir.into(), "/target".into())),
        standard_library(target_dir),
    ];
    let flag =
        |(from, to): (PathBuf, String)| format!("--remap-path-prefix={}={to}", from.display());
    places.into_iter().flatten().map(flag).collect()
}

/// Where the standard library's sources lie if they are installed, and what the compiler calls
/// them if they are not.
fn standard_library(target_dir: &Path) -> Option<(PathBuf, String)> {
    let ask = |question: &str| {
        // From where cargo runs, so that rustup picks the same toolchain.
        let root = target_dir.ancestors().last()?;
        String::from_utf8(
            Command::new("rustc").arg(question).current_dir(root).output().ok()?.stdout,
        )
        .ok()
    };
    let (sysroot, version) = (ask("--print=sysroot")?, ask("-vV")?);
    let commit = version.lines().find_map(|line| line.strip_prefix("commit-hash: "))?;
    Some((Path::new(sysroot.trim()).join("lib/rustlib/src/rust"), format!("/rustc/{commit}")))
}

/// Windows's linkers write the time into a library, and Apple's writes its path.
fn linking(target: &str) -> Vec<String> {
    let is = |here: bool, ending: &str| {
        if target == cargo::HOST { here } else { target.ends_with(ending) }
    };
    let arguments = [
        (is(cfg!(target_env = "msvc"), "windows-msvc"), "/Brepro"),
        (is(cfg!(all(windows, target_env = "gnu")), "windows-gnu"), "-Wl,--no-insert-timestamp"),
        (is(cfg!(target_os = "macos"), "apple-darwin"), "-Wl,-install_name,plugin.dylib"),
    ];
    let needed = arguments.into_iter().filter(|(applies, _)| *applies);
    needed.map(|(_, argument)| format!("-Clink-arg={argument}")).collect()
}

/// Cargo takes flags from one place alone: a variable if one is set, and else its config.
fn add_compiler_flags(command: &mut Command, flags: Vec<String>) {
    const ENCODED: &str = "CARGO_ENCODED_RUSTFLAGS";
    let spaced = || env::var("RUSTFLAGS").map(|it| it.replace(' ', "\x1f"));
    match env::var(ENCODED).or_else(|_| spaced()) {
        Ok(users) => {
            let users = users.split('\x1f').filter(|flag| !flag.is_empty()).map(String::from);
            command.env(ENCODED, Vec::from_iter(users.chain(flags)).join("\x1f"))
        }
        Err(_) => {
            let flags = Array::from_iter(flags);
            command.arg("--config").arg(format!("target.'cfg(all())'.rustflags={flags}"))
        }
    };
}
