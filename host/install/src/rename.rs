//! Gives the private copy of a plugin another name. The source is not changed.

use std::fs;
use std::path::Path;

use super::kind;
use super::package::{rename_package, write_package_file};
use super::tree::Tree;
use praisonai_host_archive::Package;
use praisonai_host_base::{file, name};
use praisonai_host_bundle::{LISTING_FILE, MAX_FILE_BYTES, renamed_listing};
use praisonai_host_core::config::is_reserved;
use praisonai_host_core::discover::{Candidate, Code, PACKAGE_FILE};
use praisonai_host_core::installed::error::{At, Result, refuse};

pub(super) fn check_alias(alias: &str) -> Result<()> {
    name::check(alias).or_else(refuse)?;
    if is_reserved(alias) || alias != alias.trim() || alias.contains([':', '@']) {
        return refuse(format!("{alias:?} can't be a plugin's name; choose another"));
    }
    Ok(())
}

/// A bundle is renamed in its listing, a package in its manifest, and a `.rs` file in its header.
/// A library becomes the one entry point of a package.
pub(super) fn rename(tree: &mut Tree, plugins: &[Candidate], alias: &str) -> Result<()> {
    check_alias(alias)?;
    let [plugin] = plugins else {
        return refuse("it holds several plugins, and --as names only one");
    };
    match (&plugin.code, plugin.package()) {
        _ if plugin.manifest.name == alias => Ok(()),
        (Code::Bundle(_), _) => {
            let path = tree.path.join(LISTING_FILE);
            let own = path.exists().then(|| file::read_text(&path, MAX_FILE_BYTES));
            let own = own.transpose().at(&path)?;
            save_listing(tree, &renamed_listing(own.as_deref(), alias).or_else(refuse)?)
        }
        (Code::Library(library), None) => {
            let (dir, file) = (tree.new_folder("renamed")?, kind::library_file(alias));
            fs::rename(library, dir.join(&file)).at(library)?;
            let version = plugin.manifest.version.clone();
            let package = Package { name: alias.into(), version, core: None };
            tree.path = dir;
            write_package_file(&tree.path, &package, [(alias, file)])
        }
        (Code::Library(_), Some(_)) => rename_package(&tree.path, &plugin.manifest.name, alias),
        (Code::SourceFile(_), None) => {
            let renamed = tree.new_folder("renamed")?.join(kind::safe_name(alias) + ".rs");
            rename_source(&tree.path, &renamed, alias)?;
            tree.path = renamed;
            Ok(())
        }
        _ => refuse("this kind of plugin can't be renamed; change `Plugin Name` in its header"),
    }
}

/// Copies a `.rs` plugin with another `Plugin Name`. Every line keeps its number.
fn rename_source(from: &Path, to: &Path, alias: &str) -> Result<()> {
    let source = fs::read_to_string(from).at(from)?;
    let mut is_header = true;
    let lines = source.trim_start_matches('\u{feff}').split_inclusive('\n').map(|line| {
        let text = line.trim();
        is_header &= text.is_empty() || text.starts_with("//") || text.starts_with("#!");
        match text.strip_prefix("//!").and_then(|field| field.split_once(':')) {
            Some((key, _)) if is_header && name::same(key.trim(), "Plugin Name") => {
                format!("//! Plugin Name: {alias}{}", &line[line.trim_end().len()..])
            }
            _ => line.to_owned(),
        }
    });
    fs::write(to, lines.collect::<String>()).at(to)
}

/// Makes the private copy a bundle that takes in what `listing` says of it.
pub(super) fn save_listing(tree: &Tree, listing: &str) -> Result<()> {
    if !tree.path.is_dir() || tree.path.join(PACKAGE_FILE).symlink_metadata().is_ok() {
        return refuse("it is not a bundle, nor an archive; add it by its own path or address");
    }
    let path = tree.path.join(LISTING_FILE);
    // One that it brought along might be a link.
    let _ = fs::remove_file(&path);
    fs::write(&path, listing).at(&path)
}
