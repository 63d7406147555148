//! The binary and the libraries that `cargo xtask` builds.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX, EXE_EXTENSION};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Once;

const PROFILE: &str = if cfg!(debug_assertions) { "debug" } else { "release" };

/// The root of the workspace.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the tests lie in the workspace")
}

/// Cargo's target folder, where tests may also keep what is slow to make.
pub fn target_dir() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// The `praisonai` binary.
pub fn binary() -> PathBuf {
    prepared().join(PROFILE).join("praisonai").with_extension(EXE_EXTENSION)
}

/// The package of examples.
pub fn examples() -> PathBuf {
    prepared().join("plugins").join(PROFILE).join("examples")
}

/// The exported library of a fixture, an example or a built-in, by its crate's name.
pub fn library(name: &str) -> PathBuf {
    let file = library_file(name);
    let places =
        ["fixtures", "examples", "builtins"].map(|it| examples().with_file_name(it).join(&file));
    places.into_iter().find(|path| path.exists()).unwrap_or_else(|| panic!("{file} was not built"))
}

/// The platform's file name for a library.
pub fn library_file(name: &str) -> String {
    format!("{DLL_PREFIX}{name}{DLL_SUFFIX}")
}

/// Lets a plain `cargo test` work too.
fn prepared() -> PathBuf {
    static PREPARED: Once = Once::new();
    PREPARED.call_once(|| {
        if std::env::var_os("XTASK_PREPARED").is_none() {
            let status =
                Command::new(env!("CARGO")).args(["xtask", "prepare"]).current_dir(root()).status();
            assert!(status.is_ok_and(|status| status.success()), "`cargo xtask prepare` failed");
        }
    });
    target_dir()
}
