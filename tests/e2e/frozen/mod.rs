//! Plugins that were built against earlier cores work in this host. Their sources never change.

mod v1_0;
mod v1_1;

use std::path::PathBuf;

use praisonai_host_loader::single_file::cargo;
use praisonai_tests::built;

/// They share a target folder, and so their dependencies.
fn build(version: &str) -> PathBuf {
    let manifest = built::root().join("tests/fixtures/frozen").join(version).join("Cargo.toml");
    let mut command = cargo::command(&manifest, &built::target_dir().join("frozen-1.0"), "dev");
    let built =
        cargo::run(command.arg("--locked").env("CARGO_PROFILE_DEV_DEBUG", "false"), &manifest);
    built.unwrap().library
}
