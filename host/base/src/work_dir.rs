//! A private temporary folder. If its process is killed, the next process deletes it.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

const PREFIX: &str = "praisonai-work-";

/// The file whose lock shows that the folder's process is alive.
const LOCK: &str = "lock";

/// The folder beside the lock file that holds the caller's files.
const DATA: &str = "data";

/// A folder that is deleted on drop. Making one deletes those of processes that were killed.
#[derive(Debug)]
pub struct WorkDir {
    data: PathBuf,
    _lock: File,
}

impl WorkDir {
    /// Creates one in `parent`, and creates `parent` if it is missing.
    pub fn within(parent: &Path) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        remove_abandoned(parent);
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        builder.prefix(PREFIX);
        // Until it is locked, a folder looks abandoned, and another process may delete it.
        loop {
            let dir = builder.tempdir_in(parent)?.keep();
            let lock = match open_lock(&dir) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                lock => lock?,
            };
            let is_taken = matches!(lock.try_lock(), Err(TryLockError::WouldBlock));
            if !is_taken && dir.join(LOCK).exists() {
                let work = Self { data: dir.join(DATA), _lock: lock };
                return fs::create_dir(&work.data).map(|()| work);
            }
        }
    }

    /// Where to put files.
    pub fn path(&self) -> &Path {
        &self.data
    }
}

impl Drop for WorkDir {
    fn drop(&mut self) {
        remove(&self.data.with_file_name(""));
    }
}

fn open_lock(dir: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(false).open(dir.join(LOCK))
}

/// Call it while holding the folder's lock.
fn remove(dir: &Path) {
    let _ = fs::remove_dir_all(dir.join(DATA));
    let _ = fs::remove_file(dir.join(LOCK));
    let _ = fs::remove_dir(dir);
}

fn remove_abandoned(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.metadata().is_ok_and(|metadata| is_our_folder(&metadata))
            && let Ok(lock) = open_lock(&entry.path())
            && lock.try_lock().is_ok()
        {
            remove(&entry.path());
        }
    }
}

fn is_our_folder(metadata: &fs::Metadata) -> bool {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(metadata) != rustix::process::geteuid().as_raw() {
        return false;
    }
    metadata.is_dir()
}
