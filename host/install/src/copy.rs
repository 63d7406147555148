//! Copies a file or a folder so that the copy depends on nothing outside it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use praisonai_host_base::file;
use praisonai_host_core::installed::digest::{self, LITTER, MAX_BYTES, MAX_ENTRIES};
use praisonai_host_core::installed::error::{At, Result, refuse};

/// Copies `from` to the new path `to`. A link within `from` stays a link; one to elsewhere in
/// `repository` becomes a copy of its target; any other is left out. `note` hears of the last two.
pub(super) fn copy(from: &Path, to: &Path, repository: &Path, note: &dyn Fn(&str)) -> Result<()> {
    let real = |path: &Path| dunce::canonicalize(path).at(path);
    let (root, repository) = (&real(from)?, &real(repository)?);
    let mut copier = Copier { root, to, repository, note, open: Vec::new(), entries: 0, bytes: 0 };
    copier.entry(root, to)
}

struct Copier<'a> {
    root: &'a Path,
    to: &'a Path,
    repository: &'a Path,
    note: &'a dyn Fn(&str),
    /// The folders that are being copied, from the root down.
    open: Vec<PathBuf>,
    entries: usize,
    bytes: u64,
}

impl Copier<'_> {
    fn entry(&mut self, from: &Path, to: &Path) -> Result<()> {
        let metadata = from.symlink_metadata().at(from)?;
        self.entries += 1;
        self.bytes += if metadata.is_file() { metadata.len() } else { 0 };
        if self.entries > MAX_ENTRIES || self.bytes > MAX_BYTES {
            return refuse(format!("it holds more than {MAX_ENTRIES} files or {MAX_BYTES} bytes"));
        }
        if metadata.is_symlink() {
            self.link(from, to)
        } else if metadata.is_dir() {
            let names = digest::children(from, self.open.len()).at(from)?;
            fs::create_dir(to).at(to)?;
            self.open.push(from.into());
            names.iter().try_for_each(|name| self.entry(&from.join(name), &to.join(name)))?;
            self.open.pop();
            Ok(())
        } else if metadata.is_file() || from == self.root {
            copy_file(from, to)
        } else {
            self.leave_out(to, "it is not a regular file")
        }
    }

    fn link(&mut self, from: &Path, to: &Path) -> Result<()> {
        let Ok(target) = dunce::canonicalize(from) else {
            return self.leave_out(to, "the symlink dangles or loops");
        };
        let is_litter = |path: &&Path| path.iter().any(|part| LITTER.iter().any(|it| part == *it));
        let inside = target.strip_prefix(self.repository).ok().filter(|path| !is_litter(path));
        let Some(inside) = inside else {
            return self.leave_out(to, "the symlink leaves the repository");
        };
        if self.open.iter().any(|dir| dir.starts_with(&target)) {
            return self.leave_out(to, "the symlink leads to a folder that holds it");
        }
        match target.strip_prefix(self.root) {
            #[cfg(unix)]
            Ok(below_root) => {
                let up = PathBuf::from("../".repeat(self.open.len() - 1));
                return std::os::unix::fs::symlink(up.join(below_root), to).at(to);
            }
            #[cfg(not(unix))]
            Ok(_) => {}
            Err(_) => (self.note)(&format!("Copied {} in as {}", inside.display(), self.shown(to))),
        }
        self.entry(&target, to)
    }

    fn leave_out(&self, to: &Path, cause: &str) -> Result<()> {
        (self.note)(&format!("warning: {} is left out: {cause}", self.shown(to)));
        Ok(())
    }

    fn shown(&self, to: &Path) -> String {
        to.strip_prefix(self.to).unwrap_or(to).display().to_string()
    }
}

/// The copy is the user's to change, is no more open than the original, and has no special bits.
fn copy_file(from: &Path, to: &Path) -> Result<()> {
    let (source, len) = file::open(from, MAX_BYTES).at(from)?;
    let mut options = File::options();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
        options.mode(source.metadata().at(from)?.mode() & 0o755 | 0o600);
    }
    let mut copy = options.write(true).create_new(true).open(to).at(to)?;
    io::copy(&mut source.take(len), &mut copy).map(drop).at(to)
}
