//! Changes files so that neither a crash nor another writer loses anything.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use atomic_write_file::AtomicWriteFile;
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// How long to wait for another writer before giving up.
const LOCK_PATIENCE: Duration = Duration::from_secs(60);
const LOCK_POLL: Duration = Duration::from_millis(2);

/// The sole right, among threads and processes, to change some files. Take it before reading what
/// is to be changed. It ends when it is dropped or its process dies, and it is not re-entrant.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Waits for the lock that the empty file `path` stands for, and creates that file and its
    /// folders if need be. The file stays, since deleting it would let two writers in.
    pub fn acquire(path: &Path) -> io::Result<Self> {
        create_parent(path)?;
        // Opened for reading too, so that a FIFO in its place does not block.
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        let deadline = Instant::now() + LOCK_PATIENCE;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                    thread::sleep(LOCK_POLL)
                }
                Err(TryLockError::WouldBlock) => {
                    let message = "another process has held this lock for a minute";
                    return Err(io::Error::new(ErrorKind::TimedOut, message));
                }
            }
        }
    }

    /// Creates or replaces a file in one step, keeping its permissions. A read-only file is
    /// refused. A symbolic link is written through, so check a path that a stranger controls.
    pub fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let path = if path.is_symlink() { &fs::canonicalize(path)? } else { path };
        if path.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
        }
        create_parent(path)?;
        let mut file = AtomicWriteFile::open(path)?;
        file.write_all(bytes)?;
        file.commit()
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being started shares the descriptor.
        let _ = self.0.unlock();
    }
}

/// Reads one of our own JSON files, which must have this `version`. Blank text has nothing else.
/// `holds` is what the user would forget by deleting a damaged one.
pub fn parse<T: DeserializeOwned>(text: &str, version: u32, holds: &str) -> Result<T, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }

    let blank = format!("{{\"version\": {version}}}");
    let text = if text.trim().is_empty() { &blank } else { text };
    let damaged = |error| format!("{error}. Repair it, or delete it to forget {holds}.");
    match serde_json::from_str::<Versioned>(text).map_err(damaged)?.version {
        found if found == version => serde_json::from_str(text).map_err(damaged),
        found => {
            Err(format!("it has version {found}, and this host reads {version}. Update the host."))
        }
    }
}

fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}
