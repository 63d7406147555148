//! The host's own copy of the SDK, with which it builds single-file plugins and new crates.
//!
//! The sources are the SDK crates' own. The manifests beside this file are theirs with nothing
//! inherited from a workspace, and `sdk.lock` is their part of the workspace's lock file; the test
//! `single_files::the_embedded_sdk_is_in_step_with_the_workspace` holds both to that.

use std::path::Path;
use std::sync::LazyLock;
use std::{fs, io};

use include_dir::{Dir, DirEntry};
use praisonai_plugin_api::sources;
use sha2::{Digest, Sha256};
use toml_edit::{Array, DocumentMut, InlineTable, table, value};

/// A `Cargo.lock` for a crate that depends on the SDK, so that no dependency drifts past the
/// user's compiler.
pub const LOCK: &str = include_str!("sdk.lock");

/// The folder, manifest and sources of each crate.
static CRATES: [(&str, &str, &Dir<'_>); 3] = [
    ("", include_str!("api.toml"), &sources::API),
    ("abi", include_str!("abi.toml"), &sources::ABI),
    ("macros", include_str!("macros.toml"), &sources::MACROS),
];

/// Writes the SDK into `dir`, which is then the crate `praisonai-plugin-api`.
pub fn write(dir: &Path) -> io::Result<()> {
    for (folder, manifest, sources) in CRATES {
        let root = dir.join(folder);
        fs::create_dir_all(root.join("src"))?;
        fs::write(root.join("Cargo.toml"), manifest)?;
        sources.extract(root.join("src"))?;
    }
    Ok(())
}

/// Tells the harness of the SDK in `dir` which program to start, so that it need not be on `PATH`.
pub fn note_program(dir: &Path, program: &Path) -> io::Result<()> {
    fs::write(dir.join(".program"), program.as_os_str().as_encoded_bytes())
}

/// Names this SDK by all that goes into a build, which its version number alone would not.
pub(crate) fn digest() -> &'static str {
    fn add(digest: Sha256, entry: &DirEntry<'_>) -> Sha256 {
        let digest = digest.chain_update(entry.path().as_os_str().as_encoded_bytes());
        let digest = digest.chain_update(entry.as_file().map_or(&[][..], |file| file.contents()));
        entry.children().iter().fold(digest, add)
    }

    static DIGEST: LazyLock<String> = LazyLock::new(|| {
        let digest = CRATES.iter().fold(Sha256::new_with_prefix(LOCK), |digest, (_, toml, dir)| {
            dir.entries().iter().fold(digest.chain_update(toml), add)
        });
        format!("{:.16x}", digest.finalize())
    });
    &DIGEST
}

/// The `Cargo.toml` of a plugin crate that has the SDK at the relative path `sdk`, and the crates
/// that every plugin may use.
pub fn plugin_manifest(name: &str, sdk: &str) -> DocumentMut {
    let mut manifest: DocumentMut = include_str!("plugin.toml").parse().expect("valid TOML");
    manifest["package"]["name"] = value(name);
    manifest["dependencies"]["praisonai-plugin-api"] =
        value(InlineTable::from_iter([("path", sdk)]));
    // It must not be taken for a member of a workspace above it.
    manifest["workspace"] = table();
    manifest["workspace"]["exclude"] = value(Array::from_iter([sdk]));
    manifest
}
