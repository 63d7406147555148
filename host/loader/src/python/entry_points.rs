//! Reads the plugins that installed packages declare, from their metadata alone.

use std::fs;
use std::path::{Path, PathBuf};

use praisonai_host_base::{file, name};
use praisonai_plugin_api::manifest::Manifest;

use super::PythonCode;

/// The entry point by which PraisonAI runs this host. Both read one `enabled` list.
pub const OWN_ENTRY_POINT: &str = "native_plugins";
const OWN_MODULE: &str = "praisonai_native";
const GROUP: &str = "[praisonai.plugins]";
const MAX_FILE_BYTES: u64 = 1 << 20;

/// A plugin that a package declares.
pub struct EntryPoint {
    /// Its name, and its package's version.
    pub manifest: Manifest,
    /// The package's name.
    pub package: String,
    /// The folder of the package's metadata.
    pub path: PathBuf,
    /// What to import.
    pub code: PythonCode,
}

/// The plugins of the packages in `folders`, in the order of those folders.
pub fn entry_points(folders: &[PathBuf]) -> Vec<EntryPoint> {
    let in_folder = |folder| {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
        let is_metadata = |path: &PathBuf| {
            path.extension().is_some_and(|it| it == "dist-info" || it == "egg-info")
        };
        let mut packages: Vec<_> = entries.filter(is_metadata).collect();
        packages.sort();
        packages
    };
    folders.iter().flat_map(in_folder).flat_map(|path| of_package(&path)).collect()
}

fn of_package(path: &Path) -> Vec<EntryPoint> {
    let listing = path.join("entry_points.txt");
    let text = file::read_text(&listing, MAX_FILE_BYTES).unwrap_or_default();
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let (package, version) = stem.split_once('-').unwrap_or((&stem, ""));

    let group = text.lines().map(str::trim).skip_while(|line| *line != GROUP).skip(1);
    let lines = group.take_while(|line| !line.starts_with('['));
    let pairs = lines.filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('='));
    let entry_point = |(plugin, target): (&str, &str)| {
        let (plugin, target) = (plugin.trim(), target.split('[').next()?.trim());
        let is_ours =
            name::same(plugin, OWN_ENTRY_POINT) || target.split(['.', ':']).next()? == OWN_MODULE;
        name::check(plugin).ok().filter(|()| !is_ours)?;
        let mut manifest = Manifest::new(plugin);
        manifest.version = version.into();
        let installed = listing.metadata().and_then(|it| it.modified()).ok();
        let code = PythonCode::EntryPoint { target: target.into(), installed };
        Some(EntryPoint { manifest, package: package.replace('_', "-"), path: path.into(), code })
    };
    pairs.filter_map(entry_point).collect()
}
