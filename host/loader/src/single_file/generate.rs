//! The crate that wraps a single-file plugin.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use praisonai_plugin_api::manifest::Manifest;
use semver::VersionReq;
use toml_edit::{Array, DocumentMut, InlineTable, Item, value};

use super::header::Dependency;
use super::source::SourceFile;
use super::{BuildError, cargo};
use crate::sdk;

/// A profile of our own, whose settings the user's `release` profile can't override.
pub(super) const PROFILE: &str = "plugin";

/// Differs for each text. Cargo tells a changed file by its time, which may be too coarse, but it
/// always notices a changed variable.
pub(super) const BUILD_VARIABLE: &str = "PRAISONAI_SOURCE_BUILD";

const PACKAGE: &str = "single-file-plugin";

/// What a build is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Use,
    Debugging,
    Testing,
}

/// Catches what the compiler would report in a line that the user did not write.
pub(super) fn check(source: &SourceFile) -> Result<(), BuildError> {
    let core = &source.header.manifest.core;
    if VersionReq::parse(core).is_err() {
        let message = format!("its core range {core:?} does not parse; write it as `>=1.0, <2`");
        return Err(BuildError::Source(message));
    }
    match source.text.lines().position(|line| line.starts_with("export_plugin!")) {
        Some(index) => Err(BuildError::Source(format!(
            "{}:{}: a single file takes its name from its header; remove `export_plugin!`",
            source.path().display(),
            index + 1
        ))),
        None => Ok(()),
    }
}

/// Writes the crate into `cache`, beside the folder `sdk`, and returns its `Cargo.toml`.
pub(super) fn write(
    source: &SourceFile,
    purpose: Purpose,
    cache: &Path,
    sdk: &str,
) -> io::Result<PathBuf> {
    let dir = cache.join("crate");
    let manifest = dir.join("Cargo.toml");
    // The copy of another plugin must not pass for a module of this one.
    let _ = fs::remove_dir_all(&dir);
    fs::create_dir_all(&dir)?;
    fs::write(&manifest, cargo_manifest(source, purpose, &format!("../{sdk}")))?;
    fs::write(dir.join(source.file_name()), wrapped(&source.text, &source.header.manifest))?;
    Ok(manifest)
}

/// The command that builds what [`write`] wrote.
pub(super) fn command(
    source: &SourceFile,
    purpose: Purpose,
    manifest: &Path,
    target: &Path,
) -> Command {
    let subcommand = match purpose {
        Purpose::Use => "build",
        Purpose::Debugging => "rustc",
        Purpose::Testing => "test",
    };
    let mut command = cargo::subcommand(subcommand, manifest, target, PROFILE);
    command.env(BUILD_VARIABLE, source.digest()).env_remove(cargo::DEBUG_VARIABLE);
    match purpose {
        Purpose::Use => {}
        Purpose::Testing => _ = command.arg("--no-run"),
        Purpose::Debugging => {
            command.env(cargo::DEBUG_VARIABLE, "1");
            // A backtrace then leads to the author's file. The option has no way to escape `=`.
            let copy = manifest.parent().and_then(|dir| dunce::canonicalize(dir).ok());
            let folders = copy.zip(source.path().parent().and_then(Path::to_str));
            if let Some((copy, folder)) = folders.filter(|(_, folder)| !folder.contains('=')) {
                command.arg("--").arg(format!("--remap-path-prefix={}={folder}", copy.display()));
            }
        }
    }
    command
}

/// Ours comes last, so that each line keeps its number. `Debug` writes a string as a Rust literal.
fn wrapped(text: &str, header: &Manifest) -> String {
    let Manifest {
        name,
        version,
        description,
        author,
        core,
        requires,
        conflicts,
        modifies,
        additive_options,
        restrictive_options,
        ..
    } = header;
    format!(
        "{text}\n\
         const _: &str = ::core::env!({BUILD_VARIABLE:?});\n\
         ::praisonai_plugin_api::export_plugin!(name = {name:?}, version = {version:?}, \
         description = {description:?}, author = {author:?}, core = {core:?}, \
         requires = {requires:?}, conflicts = {conflicts:?}, modifies = {modifies:?}, \
         additive_options = {additive_options:?}, restrictive_options = {restrictive_options:?});\n"
    )
}

pub(super) fn quotes_our_lines(output: &str) -> bool {
    output.contains("::export_plugin!(") || output.contains(BUILD_VARIABLE)
}

pub(super) fn remove_our_lines(source: &SourceFile, manifest: &Path) -> io::Result<()> {
    fs::write(manifest.with_file_name(source.file_name()), &*source.text)
}

/// The manifest of a crate with the file's dependencies, and the SDK at the path `sdk`.
pub(super) fn dependencies(source: &SourceFile, sdk: &str) -> DocumentMut {
    let dependencies = &source.header.dependencies;
    let mut manifest = sdk::plugin_manifest(PACKAGE, sdk);
    for dependency in dependencies {
        add(&mut manifest["dependencies"][&dependency.name], dependency);
    }
    // An `async fn` runs within the crate's own tokio. Only a dependency's futures can need one.
    if !dependencies.is_empty() && source.text.contains("async") {
        let (name, range, features) = ("tokio".into(), Some("1".into()), vec!["rt".into()]);
        add(&mut manifest["dependencies"]["tokio"], &Dependency { name, range, features });
    }
    manifest
}

fn cargo_manifest(source: &SourceFile, purpose: Purpose, sdk: &str) -> String {
    let mut manifest = dependencies(source, sdk);
    manifest["lib"]["path"] = value(source.file_name());
    // The file may be named `build.rs`.
    manifest["package"]["build"] = value(false);
    if purpose == Purpose::Testing {
        let sdk = &mut manifest["dependencies"]["praisonai-plugin-api"];
        sdk["features"] = value(Array::from_iter(["testing"]));
    }
    // Only the plugin's own crate differs, so every purpose shares the compiled dependencies.
    let unoptimised = format!(
        "[profile.{PROFILE}.package.{PACKAGE}]\nopt-level = 0\ndebug = \"line-tables-only\"\n\
         strip = false\ndebug-assertions = true\noverflow-checks = true\n"
    );
    let own = if purpose == Purpose::Use { "" } else { &unoptimised };
    format!("{manifest}\n{}\n{own}", include_str!("profile.toml"))
}

/// A crate that is there already keeps its version and gains features.
fn add(entry: &mut Item, dependency: &Dependency) {
    let range = entry.as_str().or(dependency.range.as_deref()).unwrap_or("*");
    let new = || InlineTable::from_iter([("version", range)]);
    let mut table = entry.as_inline_table().cloned().unwrap_or_else(new);
    if let Some(features) = table.get_or_insert("features", Array::new()).as_array_mut() {
        features.extend(&dependency.features);
    }
    *entry = value(table);
}

/// The compiler's output with the user's file in place of the copy, and no word of the wrapper.
pub(super) fn as_the_users(output: &str, source: &SourceFile) -> String {
    let (path, copy) = (source.path().display(), format!(" {}:", source.file_name()));
    let summary = format!("`{PACKAGE}` (lib");
    let lines = output.lines().filter(|line| !line.contains(&summary));
    let lines = lines.map(|line| match line.split_once(&copy) {
        Some((arrow, place)) if matches!(arrow.trim(), "-->" | ":::") => {
            format!("{arrow} {path}:{place}\n")
        }
        _ => format!("{line}\n"),
    });
    lines.collect::<String>().trim_end().into()
}
