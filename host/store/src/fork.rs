//! Keeps database files from being open across a `fork`.
//!
//! A child has none of its parent's file locks, but SQLite would believe that it has, even for a
//! new connection.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard, Weak};

use parking_lot::Mutex;
use rusqlite::Connection;

pub(crate) type Slot = Mutex<Option<Connection>>;

/// It is the standard library's lock, since `parking_lot` could hand one to a thread that the child
/// does not have.
static FILES: RwLock<Vec<Weak<Slot>>> = RwLock::new(Vec::new());

/// While it is held, no store has a file open, and all who want one wait.
#[derive(Debug)]
#[must_use = "hold it until the process has forked"]
pub struct Closed {
    _files: RwLockWriteGuard<'static, Vec<Weak<Slot>>>,
}

/// Closes the file of every store in this process. Each opens again when it is next used.
pub fn close_for_fork() -> Closed {
    let files = FILES.write().unwrap_or_else(PoisonError::into_inner);
    files.iter().filter_map(Weak::upgrade).for_each(|slot| *slot.lock() = None);
    Closed { _files: files }
}

pub(crate) fn register(slot: &Arc<Slot>) {
    let mut files = FILES.write().unwrap_or_else(PoisonError::into_inner);
    files.retain(|other| other.strong_count() > 0);
    files.push(Arc::downgrade(slot));
}

/// Blocks [`close_for_fork`] for as long as the guard is held.
pub(crate) fn block() -> RwLockReadGuard<'static, impl Sized> {
    FILES.read().unwrap_or_else(PoisonError::into_inner)
}
