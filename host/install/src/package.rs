//! Writes the file that makes a folder of libraries a package.

use std::fs;
use std::path::Path;

use toml_edit::{DocumentMut, table, value};

use praisonai_host_archive::Package;
use praisonai_host_core::discover::PACKAGE_FILE;
use praisonai_host_core::installed::error::{At, Result};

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
