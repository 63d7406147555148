//! The second step: finds the plugins in the plugin folders. Nothing here runs or compiles a
//! plugin.

mod bundle;
mod candidate;
mod library;
mod package;
pub(crate) mod python;
mod source_file;

use std::path::{Path, PathBuf};
use std::{fs, io};

pub use candidate::{Candidate, Code, Found, Package, Source, Unreadable};
pub use package::PACKAGE_FILE;
use praisonai_host_base::parallel;

use crate::config::{Environment, Origin};

/// The most entries in one plugin folder.
const MAX_ENTRIES: usize = 100_000;

/// The plugins in `dir`, by file name, except that libraries for other platforms come last.
/// A missing folder is empty. Names that start with `.` or `_` are passed over.
pub fn folder(dir: &Path, origin: Origin, environment: &Environment) -> Vec<Found> {
    let dir = environment.working_dir().join(dir);
    // Read as bare libraries, a package's files would escape its core range.
    if package::is_package(&dir) {
        return package::read(&dir, origin);
    }
    match entries(&dir) {
        Ok(entries) => {
            let found = parallel::map(&entries, |entry| plugins_at(entry, origin, environment));
            found.into_iter().flatten().flatten().collect()
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        Err(error) => vec![unreadable(&dir, origin, format!("can't list the folder: {error}"))],
    }
}

/// What `path` is: one plugin of any kind, or a folder of plugins.
pub fn path(path: &Path, origin: Origin, environment: &Environment) -> Vec<Found> {
    let path = environment.working_dir().join(path);
    let refuse = |error: String| vec![unreadable(&path, origin, error)];
    match fs::metadata(&path) {
        Err(error) => refuse(error.to_string()),
        Ok(metadata) => {
            let entry = Entry { path: path.clone(), is_dir: metadata.is_dir() };
            match plugins_at(&entry, origin, environment) {
                Some(found) => found,
                None if entry.is_dir => folder(&path, origin, environment),
                None => refuse(
                    "it is not a plugin; name a .rs, .py, .so, .dll or .dylib file, or a folder"
                        .into(),
                ),
            }
        }
    }
}

struct Entry {
    path: PathBuf,
    is_dir: bool,
}

/// Whether discovery skips this entry because its name starts with `.` or `_`.
pub(crate) fn is_skipped(entry: &fs::DirEntry) -> bool {
    matches!(entry.file_name().as_encoded_bytes(), [b'.' | b'_', ..])
}

fn entries(dir: &Path) -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for (count, entry) in fs::read_dir(dir)?.enumerate() {
        if count == MAX_ENTRIES {
            return Err(io::Error::other(format!("it has more than {MAX_ENTRIES} entries")));
        }
        let entry = entry?;
        if !is_skipped(&entry) {
            let (path, kind) = (entry.path(), entry.file_type()?);
            let is_dir = kind.is_dir() || kind.is_symlink() && path.is_dir();
            entries.push(Entry { path, is_dir });
        }
    }
    // The earlier of two with one name wins, and a `.dll` must not shadow its twin `.so`.
    entries.sort_by_cached_key(|entry| {
        (library::is_for_another_platform(&entry.path), entry.path.clone().into_os_string())
    });
    Ok(entries)
}

/// `None` if the entry is not a plugin.
fn plugins_at(entry: &Entry, origin: Origin, environment: &Environment) -> Option<Vec<Found>> {
    let path = &*entry.path;
    if entry.is_dir && package::is_package(path) {
        return Some(package::read(path, origin));
    }
    if entry.is_dir {
        return bundle::read(path, origin).map(|found| vec![found]);
    }
    if path.ends_with(PACKAGE_FILE) {
        return Some(package::read(path.parent()?, origin));
    }
    let found = match &*extension(path)? {
        "rs" => source_file::read(path, origin, environment),
        "py" => python::read(path, origin),
        other if library::EXTENSIONS.contains(&other) => library::read(path, origin),
        _ => return None,
    };
    Some(vec![found])
}

fn extension(path: &Path) -> Option<String> {
    Some(path.extension()?.to_str()?.to_ascii_lowercase())
}

fn unreadable(path: &Path, origin: Origin, error: String) -> Found {
    Found::Unreadable(Unreadable::new(path, Source::SingleFile, origin, error))
}
