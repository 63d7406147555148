//! A path in the working directory, and the file operations on it.

use std::io::{self, ErrorKind, Read, Write};
use std::path::{Component, Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions};

/// The largest file that is read or written.
const MAX_FILE_BYTES: usize = 16 << 20;
/// A listing stops reading a folder after this many entries.
const MAX_ENTRIES: usize = 10_000;

/// Every access goes through `root`, which refuses to leave the working directory even if a link
/// changes after the path was resolved.
pub(crate) struct WorkspacePath {
    root: Dir,
    /// From the root, with no links in it.
    path: PathBuf,
}

impl WorkspacePath {
    pub fn find(working_dir: &Path, path: &str) -> io::Result<Self> {
        let root = working_dir.canonicalize()?;
        let whole = working_dir.join(path);
        let (existing, real) = whole
            .ancestors()
            .find_map(|ancestor| Some((ancestor, ancestor.canonicalize().ok()?)))
            .ok_or(ErrorKind::NotFound)?;
        let missing = whole.strip_prefix(existing).expect("an ancestor is a prefix");
        let is_plain = missing.components().all(|step| matches!(step, Component::Normal(_)));
        let Some(inside) = real.strip_prefix(&root).ok().filter(|_| is_plain) else {
            let refusal = format!("it is not inside the working directory, {}", root.display());
            return Err(io::Error::other(refusal));
        };
        let path = Path::new(".").join(inside).components().chain(missing.components()).collect();
        Ok(Self { root: Dir::open_ambient_dir(&root, cap_std::ambient_authority())?, path })
    }

    /// Its path from the working directory.
    pub fn path(&self) -> &Path {
        self.path.strip_prefix(".").unwrap_or(&self.path)
    }

    pub fn is_folder(&self) -> bool {
        self.root.is_dir(&self.path)
    }

    /// The paths two levels down, without hidden ones. A folder's ends with a slash.
    pub fn list(&self) -> io::Result<Vec<String>> {
        let folder = self.root.open_dir(&self.path)?;
        let mut paths = Vec::new();
        for name in names(&folder)? {
            if name.ends_with('/') && paths.len() < MAX_ENTRIES {
                let inner = folder.open_dir(&name).and_then(|inner| names(&inner));
                paths.extend(inner.into_iter().flatten().map(|inner| format!("{name}{inner}")));
            }
            paths.push(name);
        }
        paths.sort();
        Ok(paths)
    }

    pub fn read(&self) -> io::Result<String> {
        // Opening a FIFO would wait for a writer.
        if !self.root.metadata(&self.path)?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut bytes = Vec::new();
        self.root.open(&self.path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        check_size(bytes.len())?;
        String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8 text"))
    }

    /// Creates the file whole, or leaves neither it nor new folders behind.
    pub fn create(&self, text: &str) -> io::Result<()> {
        check_size(text.len())?;
        if self.root.symlink_metadata(&self.path).is_ok() {
            return Err(io::Error::other("it exists; change it with `str_replace` or `insert`"));
        }
        let folders = self.path.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
        let missing: Vec<_> = folders.take_while(|it| !self.root.exists(it)).collect();
        let made = missing.first().map_or(Ok(()), |deepest| self.root.create_dir_all(deepest));
        // Taking the name first keeps the rename from replacing a file that has just appeared.
        let created = made.and_then(|()| self.create_new(&self.path)).and_then(|empty| {
            drop(empty);
            self.replace(text).inspect_err(|_| drop(self.root.remove_file(&self.path)))
        });
        created.inspect_err(|_| missing.iter().for_each(|it| drop(self.root.remove_dir(it))))
    }

    /// Replaces the file whole, or not at all, and keeps its permissions.
    pub fn replace(&self, text: &str) -> io::Result<()> {
        check_size(text.len())?;
        let permissions = self.root.metadata(&self.path)?.permissions();
        if permissions.readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        let draft = self.path.with_file_name(format!(".praisonai-edit-{}", std::process::id()));
        let replaced = self.create_new(&draft).and_then(|mut file| {
            file.set_permissions(permissions)?;
            file.write_all(text.as_bytes())?;
            file.sync_data()?;
            drop(file);
            self.root.rename(&draft, &self.root, &self.path)
        });
        replaced.inspect_err(|_| drop(self.root.remove_file(&draft)))
    }

    fn create_new(&self, path: &Path) -> io::Result<cap_std::fs::File> {
        self.root.open_with(path, OpenOptions::new().write(true).create_new(true))
    }
}

pub(crate) fn check_size(bytes: usize) -> io::Result<()> {
    if bytes > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(io::Error::other(format!("the editor takes files of up to {limit} MiB")));
    }
    Ok(())
}

fn names(folder: &Dir) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in folder.entries()?.take(MAX_ENTRIES) {
        let entry = entry?;
        let slash = if entry.file_type()?.is_dir() { "/" } else { "" };
        names.push(format!("{}{slash}", entry.file_name().to_string_lossy()));
    }
    names.retain(|name| !name.starts_with('.'));
    Ok(names)
}
