//! Packages: a `praisonai-plugin.toml` and the libraries that it names.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use praisonai_host_base::text::line_at;
use praisonai_host_base::{file, name, parallel, toml};
use serde::Deserialize;

use super::{Found, Package, Source, Unreadable, entries, extension, library};
use crate::config::Origin;

/// The file that makes a folder a package.
pub const PACKAGE_FILE: &str = "praisonai-plugin.toml";

/// The longest package file.
const MAX_PACKAGE_FILE: u64 = 1 << 20;

#[derive(Deserialize)]
struct PackageFile {
    package: Package,
    #[serde(default, rename = "entry-points", alias = "entry_points")]
    groups: Groups,
}

#[derive(Default, Deserialize)]
struct Groups {
    #[serde(default, rename = "praisonai.plugins")]
    plugins: BTreeMap<String, String>,
}

pub(super) fn is_package(dir: &Path) -> bool {
    fs::symlink_metadata(dir.join(PACKAGE_FILE)).is_ok()
}

pub(super) fn read(dir: &Path, origin: Origin) -> Vec<Found> {
    match parse(dir) {
        Ok(PackageFile { package, groups }) => {
            let package = Arc::new(Package { dir: dir.into(), ..package });
            let entry_points = Vec::from_iter(groups.plugins);
            parallel::map(&entry_points, |(name, stem)| entry_point(&package, name, stem, origin))
        }
        Err(error) => {
            let name = dir.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let files = entries(dir).unwrap_or_default();
            let may_guard = files.iter().any(|file| library::shows_a_guard(&file.path));
            let (source, path) = (Source::EntryPoint(name.clone()), dir.join(PACKAGE_FILE));
            let error = error.to_string();
            vec![Found::Unreadable(Unreadable { name, source, origin, path, error, may_guard })]
        }
    }
}

fn parse(dir: &Path) -> Result<PackageFile, Box<dyn Error>> {
    let text = file::read_text(&dir.join(PACKAGE_FILE), MAX_PACKAGE_FILE)?;
    toml::check_nesting(&text)?;
    let file: PackageFile = toml_edit::de::from_str(&text).map_err(|error| {
        let line = line_at(&text, error.span().map_or(0, |span| span.start));
        format!("line {line} of its manifest is not valid: {}", error.message().trim_end())
    })?;
    name::check(&file.package.name)?;
    if file.groups.plugins.is_empty() {
        let fix = "list them as `name = \"library\"` under [entry-points.\"praisonai.plugins\"]";
        return Err(format!("its manifest names no plugins; {fix}").into());
    }
    let mut seen = BTreeMap::new();
    for name in file.groups.plugins.keys() {
        name::check(name)?;
        if let Some(twin) = seen.insert(name::key(name), name) {
            return Err(format!("'{twin}' and '{name}' are one name; rename one of them").into());
        }
    }
    Ok(file)
}

/// Reads one entry point. The plugin gets the entry point's name and not its library's, since that
/// is the name that the package shows its users.
fn entry_point(package: &Arc<Package>, name: &str, stem: &str, origin: Origin) -> Found {
    let source = Source::EntryPoint(package.name.clone());
    let mut found = match locate(&package.dir, stem) {
        Ok(path) => library::read(&path, origin),
        Err(error) => {
            let path = package.dir.join(PACKAGE_FILE);
            Found::Unreadable(Unreadable::new(&path, source.clone(), origin, error))
        }
    };
    match &mut found {
        Found::Plugin(plugin) => {
            (plugin.manifest.name, plugin.source) = (name.into(), source);
            plugin.package = Some(package.clone());
        }
        Found::Unreadable(plugin) => (plugin.name, plugin.source) = (name.into(), source),
    }
    found
}

/// The library that `stem` names: this platform's, or else another's, which can still be listed.
fn locate(dir: &Path, stem: &str) -> Result<PathBuf, String> {
    let leaves = || format!("its entry point {stem:?} leaves the package; name a library in it");
    let stays = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    if stem.contains(['\\', ':']) || !Path::new(stem).components().all(stays) {
        return Err(leaves());
    }
    let names = file_names(stem);
    let mut present = names.iter().map(|name| dir.join(name));
    let Some((metadata, path)) = present.find_map(|at| Some((fs::symlink_metadata(&at).ok()?, at)))
    else {
        let name = names[0].display();
        return Err(format!("its library {name} is missing; copy it into the package"));
    };
    if metadata.is_symlink() || stem.contains('/') {
        let real = |path: &Path| path.canonicalize().map_err(|error| format!("{stem:?}: {error}"));
        if !real(&path)?.starts_with(real(dir)?) {
            return Err(leaves());
        }
    }
    Ok(path)
}

/// What cargo calls the library of the crate `stem` on each platform, this one first.
fn file_names(stem: &str) -> Vec<PathBuf> {
    let path = Path::new(stem);
    if extension(path).is_some_and(|found| library::EXTENSIONS.contains(&&*found)) {
        return vec![path.into()];
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let names = [name.replace('-', "_"), name.into_owned()].into_iter().flat_map(|name| {
        [format!("lib{name}.so"), format!("{name}.dll"), format!("lib{name}.dylib")]
    });
    let mut names: Vec<_> = names.map(|name| path.with_file_name(name)).collect();
    names.sort_by_key(|name| library::is_for_another_platform(name));
    names
}
