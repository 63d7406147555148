//! Changes one entry of a folder together with its record, or neither.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::copy::copy;
use super::previous;
use praisonai_host_base::saved::Lock;
use praisonai_host_core::config::{EditError, Environment};
use praisonai_host_core::installed::error::{At, Result};
use praisonai_host_core::installed::lock_file::{Change, LockFile, Record, Section};

/// Work in progress, which discovery passes over. It lies in the folder that is being changed,
/// because a rename can't leave its file system.
const STAGING: &str = ".staging";

/// Within that, where an entry waits on a system that can't exchange two names.
const PARKED: &str = ".parked";

/// Replaced entries that hold the user's own work.
const REPLACED: &str = ".replaced";

/// What becomes of an entry that is replaced.
pub(super) enum Old {
    Discard,
    /// It is what this record says, and is kept for a rollback until the next upgrade.
    KeepForRollback(Box<Record>),
    /// It holds the user's own work, and is kept for good.
    KeepForUser,
}

/// The sole right to change a folder of plugins or marketplaces.
pub(super) struct Transaction {
    pub lock_file: LockFile,
    pub dir: PathBuf,
    section: Section,
    lock: Lock,
}

impl Transaction {
    pub fn begin(environment: &Environment, section: Section) -> Result<Self> {
        let user_dir = environment.user_dir().ok_or(EditError::NoUserDir)?;
        let lock = Lock::acquire(&user_dir.join(".install.lock")).at(&user_dir)?;
        let lock_file = LockFile::read(environment)?;
        Self { dir: lock_file.dir(section), lock_file, section, lock }.ready()
    }

    /// Clears up after a process that was killed, and proves that the folder can be written.
    fn ready(self) -> Result<Self> {
        clear_staging(&self.dir).at(&self.dir)?;
        fs::create_dir_all(self.dir.join(STAGING)).at(&self.dir)?;
        Ok(self)
    }

    /// Makes a copy of `from` the entry `file`. Returns where the old entry is kept for the user.
    pub fn put(
        mut self,
        file: &str,
        from: &Path,
        record: Record,
        old: Old,
    ) -> Result<Option<PathBuf>> {
        let (place, staged) = (self.dir.join(file), self.dir.join(STAGING).join(file));
        copy(from, &staged, from, &|_| {})?;
        let (digest, is_users) = (record.sha256.clone(), matches!(old, Old::KeepForUser));
        let change = self.announce(file, Some(record))?;
        // The new entry waits where the old one is to end up.
        let slot = match old {
            Old::Discard => staged.clone(),
            Old::KeepForRollback(record) => previous::prepare(&self.dir, file, *record, &digest)?,
            Old::KeepForUser => self.free_place_for(file)?,
        };
        fs::rename(&staged, &slot).at(&slot)?;
        match place.symlink_metadata() {
            Ok(_) => exchange(&slot, &place, &self.dir.join(STAGING).join(PARKED)).at(&place)?,
            Err(_) => fs::rename(&slot, &place).at(&place)?,
        }
        self.settle(change);
        previous::prune(&self.dir, file, Some(&digest));
        Ok(is_users.then_some(slot))
    }

    /// Changes the record of the entry `file`, and not the entry.
    pub fn amend(mut self, file: &str, record: Record) -> Result<()> {
        self.lock_file.apply(Change {
            folder: self.section,
            file: file.into(),
            record: Some(record),
        });
        self.write()
    }

    /// Deletes the entry `file`, if it is there, and its record. `first` runs once nothing else is
    /// likely to fail.
    pub fn delete<T>(mut self, file: &str, first: impl FnOnce() -> Result<T>) -> Result<T> {
        let change = self.announce(file, None)?;
        let done = first()?;
        discard(&self.dir, file)?;
        self.settle(change);
        previous::prune(&self.dir, file, None);
        Ok(done)
    }

    /// The same in a folder that the lock file does not cover.
    pub fn delete_from<T>(
        mut self,
        dir: &Path,
        file: &str,
        first: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        clear_staging(&self.dir).at(&self.dir)?;
        // A project can ship a staging folder, and nothing in it may be taken for ours.
        remove(&dir.join(STAGING)).and_then(|()| fs::create_dir(dir.join(STAGING))).at(dir)?;
        self.dir = dir.into();
        let done = first()?;
        discard(dir, file).map(|()| done)
    }

    fn announce(&mut self, file: &str, record: Option<Record>) -> Result<Change> {
        let change = Change { folder: self.section, file: file.into(), record };
        self.lock_file.pending = Some(change.clone());
        self.write().map(|()| change)
    }

    /// The change counts already, so it does not matter if this write fails.
    fn settle(&mut self, change: Change) {
        self.lock_file.pending = None;
        self.lock_file.apply(change);
        let _ = self.write();
    }

    fn write(&self) -> Result<()> {
        let path = self.lock_file.path();
        let text = self.lock_file.to_json().map_err(io::Error::from);
        text.and_then(|text| self.lock.write(&path, text.as_bytes())).at(&path)
    }

    fn free_place_for(&self, file: &str) -> Result<PathBuf> {
        let mut places = (1..).map(|count: u64| self.dir.join(REPLACED).join(count.to_string()));
        let dir = places.find(|dir| !dir.exists()).expect("there are more numbers than folders");
        fs::create_dir_all(&dir).at(&dir).map(|()| dir.join(file))
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        // What can't be cleared now is tried again by the next transaction.
        let _ = clear_staging(&self.dir);
    }
}

/// The entry leaves its folder in one step, so that no host sees half of it.
fn discard(dir: &Path, file: &str) -> Result<()> {
    let place = dir.join(file);
    unless_missing(fs::rename(&place, dir.join(STAGING).join("removed"))).at(&place)
}

fn exchange(slot: &Path, place: &Path, parking: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_vendor = "apple"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, slot, CWD, place, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
    }
    let parked = parking.join(place.file_name().unwrap_or_default());
    fs::create_dir_all(parking)?;
    fs::rename(place, &parked)?;
    fs::rename(slot, place)?;
    fs::rename(&parked, slot)
}

/// Puts back an entry that was parked and never replaced, and deletes the rest.
fn clear_staging(dir: &Path) -> io::Result<()> {
    let staging = dir.join(STAGING);
    for parked in fs::read_dir(staging.join(PARKED)).into_iter().flatten().flatten() {
        let place = dir.join(parked.file_name());
        if place.symlink_metadata().is_err() {
            fs::rename(parked.path(), place)?;
        }
    }
    remove(&staging)
}

fn remove(dir: &Path) -> io::Result<()> {
    unless_missing(fs::remove_dir_all(dir))
}

fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
