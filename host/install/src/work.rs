//! A private temporary folder that a kill can't leave behind for long.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

use praisonai_host_core::installed::error::{At, Result};

const PREFIX: &str = "praisonai-add-";

/// The file whose lock shows that the folder's process is alive.
const LOCK: &str = "lock";

/// The folder beside that file which holds all else. It is deleted first, so that a kill in the
/// middle of that leaves the lock file, by which the rest is found.
const DATA: &str = "data";

/// How long a folder without that file is left alone: its process may be about to make one.
const GRACE: Duration = Duration::from_secs(24 * 60 * 60);

/// A folder that is deleted on drop. Making one deletes those of processes that were killed.
#[derive(Debug)]
pub(super) struct WorkDir {
    data: PathBuf,
    // Windows deletes no open file, so this is dropped before the folder.
    _lock: File,
    _dir: TempDir,
}

impl WorkDir {
    pub fn new() -> Result<Self> {
        let temp = std::env::temp_dir();
        remove_abandoned(&temp);
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let dir = builder.prefix(PREFIX).tempdir().at(&temp)?;
        // The file gets its name once it is locked, so nobody finds it free.
        let (unnamed, named) = (dir.path().join("lock.new"), dir.path().join(LOCK));
        let lock = File::create_new(&unnamed).at(&unnamed)?;
        if lock.try_lock().is_ok() {
            fs::rename(&unnamed, &named).at(&named)?;
        }
        let data = dir.path().join(DATA);
        fs::create_dir(&data).at(&data)?;
        Ok(Self { data, _lock: lock, _dir: dir })
    }

    pub fn path(&self) -> &Path {
        &self.data
    }
}

impl Drop for WorkDir {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.data);
    }
}

fn remove_abandoned(temp: &Path) {
    for entry in fs::read_dir(temp).into_iter().flatten().flatten() {
        if !entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()) {
            continue;
        }
        let Some(metadata) = entry.metadata().ok().filter(is_our_folder) else { continue };
        let is_abandoned = match File::open(entry.path().join(LOCK)) {
            Ok(lock) => lock.try_lock().is_ok(),
            Err(_) => metadata.modified().is_ok_and(|at| at.elapsed().is_ok_and(|age| age > GRACE)),
        };
        if is_abandoned {
            let _ = fs::remove_dir_all(entry.path().join(DATA));
            let _ = fs::remove_dir_all(entry.path());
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
