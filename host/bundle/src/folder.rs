//! Reads inside one folder, and never follows a symlink out of it.

use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::{OsStr, OsString};
use std::fs::{self, FileType};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::error::{BundleError, Warning};
use praisonai_host_base::file;

/// The largest manifest, component or marketplace file.
pub const MAX_FILE_BYTES: u64 = 8 << 20;

/// The most files and folders looked at in one bundle, however often symlinks repeat them.
const MAX_ENTRIES: usize = 50_000;

/// The most text read from one bundle.
const MAX_TOTAL_BYTES: usize = 256 << 20;

/// A file or folder that is known to lie inside the root.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Its path from the root, through no symlink.
    pub path: PathBuf,
    /// The name that it was found under, which for a symlink is not its target's.
    pub name: String,
    pub is_dir: bool,
}

/// A folder being read, and the warnings that reading it has given.
pub struct Folder {
    root: Arc<Path>,
    /// Resolved at the first symlink, since most bundles have none.
    real_root: OnceCell<PathBuf>,
    /// One listing answers every question about the top level.
    top: Vec<(OsString, FileType)>,
    entries_seen: Cell<usize>,
    bytes_read: Cell<usize>,
    warnings: RefCell<Vec<Warning>>,
}

impl Folder {
    pub fn open(dir: &Path) -> Result<Self, BundleError> {
        let open = || {
            let root: PathBuf = match dir.file_name() {
                Some(_) => std::path::absolute(dir)?.components().collect(),
                None => dir.canonicalize()?,
            };
            io::Result::Ok(Self {
                top: sorted_listing(&root)?,
                root: root.into(),
                real_root: OnceCell::new(),
                entries_seen: Cell::new(0),
                bytes_read: Cell::new(0),
                warnings: RefCell::default(),
            })
        };
        open().map_err(|error| BundleError::new(dir, error))
    }

    pub fn root(&self) -> &Arc<Path> {
        &self.root
    }

    /// The names at the top level, in order.
    pub fn names(&self) -> impl Iterator<Item = &OsStr> {
        self.top.iter().map(|(name, _)| name.as_os_str())
    }

    pub fn has(&self, name: &str) -> bool {
        self.names().any(|other| other == name)
    }

    /// The root itself.
    pub fn root_entry(&self) -> Entry {
        let name = self.root.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Entry { path: PathBuf::new(), name, is_dir: true }
    }

    /// The entry at a path that [`inside`] accepts, if there is one.
    pub fn find(&self, path: impl AsRef<Path>) -> Result<Option<Entry>, Warning> {
        let mut entry = self.root_entry();
        for name in path.as_ref() {
            match self.child(&entry, name)? {
                Some(child) => entry = child,
                None => return Ok(None),
            }
        }
        Ok(Some(entry))
    }

    pub fn child(&self, dir: &Entry, name: impl AsRef<OsStr>) -> Result<Option<Entry>, Warning> {
        let name = name.as_ref();
        let kind = if dir.path.as_os_str().is_empty() {
            self.top.iter().find(|(other, _)| other == name).map(|(_, kind)| *kind)
        } else if dir.is_dir {
            match self.root.join(&dir.path).join(name).symlink_metadata() {
                Ok(metadata) => Some(metadata.file_type()),
                Err(error) if error.kind() == io::ErrorKind::NotFound => None,
                Err(error) => return Err(Warning::new(dir.path.join(name), error)),
            }
        } else {
            None
        };
        kind.map(|kind| self.resolve(dir, name, kind)).transpose()
    }

    /// What `dir` holds, in order. Whatever can't be reached gives a warning.
    pub fn children(&self, dir: &Entry) -> Vec<Entry> {
        if self.entries_seen.get() > MAX_ENTRIES {
            return Vec::new();
        }
        let listing = sorted_listing(&self.root.join(&dir.path));
        let listing = self.or_warn(listing.map_err(|error| Warning::new(&dir.path, error)));
        let listing = listing.unwrap_or_default();
        self.entries_seen.update(|seen| seen + listing.len());
        if self.entries_seen.get() > MAX_ENTRIES {
            let cause = format!("the bundle has over {MAX_ENTRIES} files; the rest are skipped");
            self.warn(Warning::new(&dir.path, cause));
            return Vec::new();
        }
        listing
            .iter()
            .filter_map(|(name, kind)| self.or_warn(self.resolve(dir, name, *kind)))
            .collect()
    }

    fn resolve(&self, dir: &Entry, name: &OsStr, kind: FileType) -> Result<Entry, Warning> {
        let (path, name) = (dir.path.join(name), name.to_string_lossy().into_owned());
        if !kind.is_symlink() {
            return Ok(Entry { path, name, is_dir: kind.is_dir() });
        }
        let target = self.root.join(&path).canonicalize().map_err(|error| {
            Warning::new(&path, format!("the symlink dangles or loops: {error}"))
        })?;
        let real_root = self
            .real_root
            .get_or_init(|| self.root.canonicalize().unwrap_or_else(|_| self.root.to_path_buf()));
        match target.strip_prefix(real_root) {
            Ok(inside) => Ok(Entry { path: inside.to_owned(), name, is_dir: target.is_dir() }),
            Err(_) => Err(Warning::new(path, "the symlink leaves the bundle; copy its target in")),
        }
    }

    pub fn read(&self, entry: &Entry) -> Result<String, Warning> {
        if self.bytes_read.get() > MAX_TOTAL_BYTES {
            let cause = format!("the bundle has over {MAX_TOTAL_BYTES} bytes of components");
            return Err(Warning::new(&entry.path, cause));
        }
        let text = file::read_text(&self.root.join(&entry.path), MAX_FILE_BYTES)
            .map_err(|error| Warning::new(&entry.path, error))?;
        self.bytes_read.update(|read| read + text.len());
        Ok(text)
    }

    /// Reads a file whose path someone other than this folder's listing supplied.
    pub fn read_path(&self, path: &str) -> Result<String, BundleError> {
        let read = || {
            let relative =
                inside(path).ok_or_else(|| Warning::new(path, "it leaves the bundle"))?;
            self.read(
                &self.find(relative)?.ok_or_else(|| Warning::new(path, "there is no such file"))?,
            )
        };
        read().map_err(|warning| self.fatal(warning))
    }

    pub fn warn(&self, warning: Warning) {
        self.warnings.borrow_mut().push(warning);
    }

    pub fn or_warn<T>(&self, result: Result<T, Warning>) -> Option<T> {
        result.map_err(|warning| self.warn(warning)).ok()
    }

    pub fn fatal(&self, warning: Warning) -> BundleError {
        BundleError::new(self.root.join(warning.file), warning.cause)
    }

    /// The warnings by file, each once, though two paths may have led to the same fault.
    pub fn into_warnings(self) -> Vec<Warning> {
        let mut warnings = self.warnings.into_inner();
        warnings.sort_by(|a, b| (&a.file, &a.cause).cmp(&(&b.file, &b.cause)));
        warnings.dedup();
        warnings
    }
}

/// A written path without its `.` and `..`, or `None` if it is absolute or climbs out.
pub fn inside(written: &str) -> Option<PathBuf> {
    let mut path = PathBuf::new();
    for component in Path::new(&written.replace('\\', "/")).components() {
        match component {
            Component::Normal(name) => path.push(name),
            Component::CurDir => {}
            Component::ParentDir if path.pop() => {}
            _ => return None,
        }
    }
    Some(path)
}

fn sorted_listing(dir: &Path) -> io::Result<Vec<(OsString, FileType)>> {
    let entries = fs::read_dir(dir)?.take(MAX_ENTRIES + 1);
    let entries = entries.map(|entry| entry.and_then(|it| Ok((it.file_name(), it.file_type()?))));
    let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
    if entries.len() > MAX_ENTRIES {
        return Err(io::Error::other(format!("it holds over {MAX_ENTRIES} files")));
    }
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}
