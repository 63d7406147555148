//! When each agent's hook last ran.
//!
//! An allowed call leaves no record, so the hook touches an empty file in the cache instead.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::Timestamp;
use praisonai_host_base::Environment;

use crate::files;

/// Notes that the hook of `agent` has just run. Failures are ignored.
pub fn note(environment: &Environment, agent: &str) {
    let Some(path) = path(environment, agent) else { return };
    if touch(&path) {
        return;
    }
    let open = || files::private_file().open(&path);
    let create = |_| files::create_private_dir(&path.with_file_name("")).and_then(|()| open());
    let _ = open().or_else(create).and_then(|file| file.set_modified(SystemTime::now()));
}

/// Sets the time of a file that is there, in one system call.
#[cfg(unix)]
fn touch(path: &Path) -> bool {
    use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW};

    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    let times = Timestamps { last_access: now, last_modification: now };
    rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW).is_ok()
}

#[cfg(not(unix))]
fn touch(_: &Path) -> bool {
    false
}

/// When `agent` was last heard from.
pub fn last(environment: &Environment, agent: &str) -> Option<Timestamp> {
    let modified = path(environment, agent)?.metadata().ok()?.modified().ok()?;
    Timestamp::from_second(Timestamp::try_from(modified).ok()?.as_second()).ok()
}

/// `PRAISONAI_HOME` does not move the cache, so the name includes a hash of the user's folder.
fn path(environment: &Environment, agent: &str) -> Option<PathBuf> {
    let name = format!("{agent}-{}", files::name_for(&environment.user_dir()?));
    Some(environment.cache_dir()?.join("last-heard-1").join(name))
}
