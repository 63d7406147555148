//! Writes the file that makes a folder of libraries a package.

use std::fs;
use std::path::Path;

use toml_edit::{DocumentMut, Item, table, value};

use praisonai_host_archive::Package;
use praisonai_host_core::discover::PACKAGE_FILE;
use praisonai_host_core::installed::error::{At, Result, refuse};

/// Each entry point is a plugin's name and its library's file.
pub(super) fn write_package_file<'a>(
    dir: &Path,
    package: &Package,
    entry_points: impl IntoIterator<Item = (&'a str, String)>,
) -> Result<()> {
    let mut document = DocumentMut::new();
    document["package"] = table();
    document["package"]["name"] = value(&package.name);
    document["package"]["version"] = value(&package.version);
    if let Some(core) = &package.core {
        document["package"]["core"] = value(core);
    }
    document["entry-points"] = table();
    document["entry-points"]["praisonai.plugins"] = table();
    for (name, file) in entry_points {
        document["entry-points"]["praisonai.plugins"][name] = value(file);
    }
    let path = dir.join(PACKAGE_FILE);
    fs::write(&path, document.to_string()).at(&path)
}

/// Gives a package, and its entry point `plugin`, the name `alias`.
pub(super) fn rename_package(dir: &Path, plugin: &str, alias: &str) -> Result<()> {
    let path = dir.join(PACKAGE_FILE);
    let parsed = fs::read_to_string(&path).at(&path)?.parse::<DocumentMut>();
    let mut document = parsed.or_else(|error| refuse(error.to_string()))?;
    document["package"]["name"] = value(alias);
    let key = if document.contains_key("entry-points") { "entry-points" } else { "entry_points" };
    let entry_points = &mut document[key]["praisonai.plugins"];
    let library = entry_points.as_table_like_mut().and_then(|table| table.remove(plugin));
    entry_points[alias] = library.unwrap_or(Item::None);
    // It may be a link, which must not be written through.
    fs::remove_file(&path).at(&path)?;
    fs::write(&path, document.to_string()).at(&path)
}
