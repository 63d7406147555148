//! Appends lines to the journal's current file, beside any number of other processes.
//!
//! A line goes out in one `write` to a file that is open for appending, so lines never mix, and no
//! earlier one is touched. The lock is needed only to clean up after a partial write. A writer
//! that can't get it quickly writes without it, so that a stopped process never delays a decision.

use std::fs::{File, Metadata, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

use crate::files;
use crate::settings::Settings;

const LOCK_TIMEOUT: Duration = Duration::from_millis(100);
const LOCK_PAUSE: Duration = Duration::from_millis(1);
/// How often other writers may fill or remove the file that this one has just opened.
const MAX_ATTEMPTS: usize = 32;

#[derive(Default)]
pub(crate) struct Appender {
    /// The file that was last written, and its day.
    open: Option<(File, Date)>,
    /// Whether the last wait for the lock timed out. Then the next write does not wait.
    is_lock_stuck: bool,
}

impl Appender {
    pub(crate) fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub(crate) fn append(
        &mut self,
        dir: &Path,
        settings: &Settings,
        line: &[u8],
    ) -> io::Result<()> {
        let (today, bytes) = (Offset::UTC.to_datetime(Timestamp::now()).date(), line.len() as u64);
        for _ in 0..MAX_ATTEMPTS {
            let file = match self.open.take().filter(|(_, day)| *day == today) {
                Some((file, _)) => file,
                None => open(dir, settings, today, bytes)?,
            };
            let is_locked = self.lock(&file);
            let written = file.metadata().and_then(|metadata| {
                let fits =
                    !is_removed(&metadata) && files::has_room(metadata.len(), bytes, settings);
                fits.then(|| write(&file, metadata.len(), line, is_locked)).transpose()
            });
            // Closing would not unlock it if another thread has just forked.
            let _ = file.unlock();
            if written?.is_some() {
                self.open = Some((file, today));
                return Ok(());
            }
        }
        Err(io::Error::other("its files are replaced faster than a record can be written"))
    }

    fn lock(&mut self, file: &File) -> bool {
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Err(TryLockError::WouldBlock)
                    if !self.is_lock_stuck && started.elapsed() < LOCK_TIMEOUT =>
                {
                    thread::sleep(LOCK_PAUSE);
                }
                locked => {
                    self.is_lock_stuck = locked.is_err();
                    return locked.is_ok();
                }
            }
        }
    }
}

fn open(dir: &Path, settings: &Settings, today: Date, bytes: u64) -> io::Result<File> {
    let path = files::make_room(dir, settings, today, bytes)?.path(dir);
    let open = || files::private_file().read(true).open(&path);
    let is_absent = |other: &Path| dir.starts_with(other) && !other.is_dir();
    let file = match open() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            if settings.never_created.as_deref().is_some_and(is_absent) {
                return Err(error);
            }
            files::create_private_dir(dir).and_then(|()| open())?
        }
        opened => opened?,
    };
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other(format!("{} is not a regular file", path.display())));
    }
    // A file that was restored from a copy may be open to others.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0 {
        let _ = file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600));
    }
    Ok(file)
}

/// `len` is the file's length, which only a writer that holds the lock can rely on.
fn write(mut file: &File, len: u64, line: &[u8], is_locked: bool) -> io::Result<()> {
    let mut last = *b"\n";
    if is_locked && len > 0 {
        file.seek(SeekFrom::Start(len - 1))?;
        file.read_exact(&mut last)?;
    }
    let line = if last == *b"\n" { line } else { &[b"\n", line].concat() };
    check_size_limit(len + line.len() as u64)?;
    let written = file.write(line)?;
    if written == line.len() {
        return Ok(());
    }
    if is_locked && file.metadata()?.len() == len + written as u64 {
        file.set_len(len)?;
    }
    Err(ErrorKind::StorageFull.into())
}

/// A write past the process's limit raises `SIGXFSZ`. That would kill a hook before it has
/// answered, and agents allow the action when a hook is killed.
fn check_size_limit(len: u64) -> io::Result<()> {
    #[cfg(unix)]
    let limit = rustix::process::getrlimit(rustix::process::Resource::Fsize).current;
    #[cfg(not(unix))]
    let limit = None;
    match limit.is_some_and(|limit: u64| len > limit) {
        true => Err(ErrorKind::FileTooLarge.into()),
        false => Ok(()),
    }
}

#[cfg(unix)]
fn is_removed(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::nlink(metadata) == 0
}

#[cfg(not(unix))]
fn is_removed(_: &Metadata) -> bool {
    false
}
