//! Changes files so that neither a crash nor another writer loses anything.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde::de::DeserializeOwned;

/// How long to wait for another writer before giving up.
const LOCK_TIMEOUT: Duration = Duration::from_secs(60);
const LOCK_POLL: Duration = Duration::from_millis(2);

/// The prefix of the temporary file that is written and then renamed.
const DRAFT: &str = ".praisonai-draft-";

/// An exclusive lock among threads and processes. Take it before reading the files that you will
/// change. It is released when it is dropped or its process dies, and it is not re-entrant.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Locks the empty file `path`, and creates it and its folders if they are missing. The file is
    /// never deleted, since that would let two writers in.
    pub fn acquire(path: &Path) -> io::Result<Self> {
        create_parent(path)?;
        // Opened for reading too, so that a FIFO in its place does not block.
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        let deadline = Instant::now() + LOCK_TIMEOUT;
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
        replace(path, bytes)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being started shares the descriptor.
        let _ = self.0.unlock();
    }
}

/// Creates or replaces a file in one step, with its folders, and keeps its permissions and owner.
/// It also deletes the drafts that killed processes have left in that folder.
pub fn replace(path: &Path, mut contents: impl Read) -> io::Result<()> {
    let dir = &std::path::absolute(path)?.with_file_name("");
    fs::create_dir_all(dir)?;
    remove_abandoned_drafts(dir);
    let old = path.metadata().ok();
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    if old.is_none() {
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }
    // Until it is locked, a draft looks abandoned, and another process may delete it.
    let mut draft = loop {
        let draft = builder.prefix(DRAFT).tempfile_in(dir)?;
        let is_taken = matches!(draft.as_file().try_lock(), Err(TryLockError::WouldBlock));
        if !is_taken && draft.path().exists() {
            break draft;
        }
    };
    let file = draft.as_file_mut();
    if let Some(old) = old {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away.
            let _ = fchown(&*file, Some(old.uid()), Some(old.gid()));
        }
        file.set_permissions(old.permissions())?;
    }
    io::copy(&mut contents, file)?;
    file.sync_all()?;
    draft.persist(path)?;
    // Not every system can sync a folder.
    let _ = File::open(dir).and_then(|dir| dir.sync_all());
    Ok(())
}

fn remove_abandoned_drafts(dir: &Path) {
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(DRAFT.as_bytes())
            && let Ok((draft, _)) = crate::file::open(&entry.path(), u64::MAX)
            && draft.try_lock().is_ok()
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Parses one of our own JSON files, which must have this `version`. Blank text counts as a file
/// with only the version. `holds` names the file's contents in the error for a damaged one.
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
