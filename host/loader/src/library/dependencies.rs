//! Copies the libraries that a plugin finds relative to its own folder.
//!
//! The plugin's private copy lies elsewhere. So each of them is copied to the same place relative
//! to that copy, and the system's loader then chooses among them by its own rules.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use praisonai_host_base::file;

use super::LibraryError;
use super::copy::PrivateCopy;
use crate::binary::{self, Links, MAX_LIBRARY};

/// The most libraries that come along with one plugin.
const MAX_DEPENDENCIES: usize = 256;

/// How ELF and Mach-O files name the folder that they lie in.
const OWN_FOLDER: [&str; 3] = ["$ORIGIN", "${ORIGIN}", "@loader_path"];

/// Gives `copy` what the library in `dir` with these `links` needs, and what those need in turn.
pub(super) fn add(copy: &mut PrivateCopy, dir: &Path, links: Links) -> Result<(), LibraryError> {
    // Every path here starts from `dir`. A library also looks where those that need it look.
    let (mut waiting, mut count) = (vec![(PathBuf::new(), links, Vec::new())], 0);
    while let Some((own, links, mut searched)) = waiting.pop() {
        searched.extend(links.run_path.iter().filter_map(|entry| from_own_folder(&own, entry)));
        let places = links.needed.iter().flat_map(|name| places(&own, &searched, name));
        for place in places.filter(|place| dir.join(place).is_file()) {
            let blame = |error: &dyn std::fmt::Display| {
                LibraryError::Refused(format!("{}: {error}", place.display()))
            };
            let Some(mut copied) = create(copy, dir, &place)? else { continue };
            count += 1;
            if count > MAX_DEPENDENCIES {
                return Err(blame(&format_args!(
                    "the plugin needs over {MAX_DEPENDENCIES} libraries"
                )));
            }
            let (source, len) = file::open(&dir.join(&place), MAX_LIBRARY)?;
            let len = io::copy(&mut source.take(len), &mut copied)?;
            let links = binary::inspect(&copied, len, |binary| binary.links());
            let links = links.map_err(|error| blame(&error))?;
            waiting.push((place.with_file_name(""), links, searched.clone()));
        }
    }
    Ok(())
}

/// The first library that the one at `path` would load from its own folder, on whichever platform
/// it is for.
pub fn first_dependency(path: &Path) -> Result<Option<PathBuf>, LibraryError> {
    let (file, len) = file::open(path, MAX_LIBRARY)?;
    let (links, own) = (binary::inspect(&file, len, |binary| binary.links())?, Path::new(""));
    let searched = Vec::from_iter(links.run_path.iter().filter_map(|it| from_own_folder(own, it)));
    let mut places = links.needed.iter().flat_map(|name| places(own, &searched, name));
    Ok(places.find(|place| path.with_file_name("").join(place).is_file()))
}

/// Where the loader may look for the library `name`, apart from the system's folders.
fn places(own: &Path, searched: &[PathBuf], name: &str) -> Vec<PathBuf> {
    match (from_own_folder(own, name), name.strip_prefix("@rpath/")) {
        (Some(place), _) => vec![place],
        (None, None) if name.contains('/') => Vec::new(),
        (None, rest) => searched.iter().map(|folder| folder.join(rest.unwrap_or(name))).collect(),
    }
}

fn from_own_folder(own: &Path, written: &str) -> Option<PathBuf> {
    let rest = OWN_FOLDER.iter().find_map(|start| written.strip_prefix(start))?;
    (rest.is_empty() || rest.starts_with('/')).then(|| own.join(rest.trim_start_matches('/')))
}

/// A new file at `place` from the copy. `None` if there is one, or if it would leave the copy's folder.
fn create(copy: &mut PrivateCopy, dir: &Path, place: &Path) -> io::Result<Option<File>> {
    // With as many levels above it as the original has, the copy has room for each `..`.
    let levels = if cfg!(unix) { dir.join(".").canonicalize()?.iter().count() - 1 } else { 0 };
    let step = |levels: usize, part| match part {
        Component::Normal(_) => Some(levels + 1),
        Component::ParentDir => levels.checked_sub(1),
        Component::CurDir => Some(levels),
        Component::Prefix(_) | Component::RootDir => None,
    };
    if place.components().try_fold(levels, step).is_none() {
        return Ok(None);
    }
    let path = copy.make_room(levels)?.join(place);
    fs::create_dir_all(path.with_file_name(""))?;
    match File::create_new(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(None),
        created => created.map(Some),
    }
}
