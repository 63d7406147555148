//! Deletes the builds that are no longer used. One that is missed after all is compiled again.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// How many builds stay, however old.
const KEPT: usize = 32;

/// How long any other stays after its last use.
const UNUSED_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Call it while holding the cache's lock.
pub(super) fn old_builds(cache: &Path) {
    let folders = ["built", super::lock_files::FOLDER].map(|folder| cache.join(folder));
    for file in folders.iter().flat_map(|folder| unused(folder, KEPT)) {
        let _ = fs::remove_file(file);
    }
}

/// The entries of `dir`, but for the `kept` latest, that have been neither read nor written for
/// a month. Listing or loading a plugin reads its build.
pub fn unused(dir: &Path, kept: usize) -> Vec<PathBuf> {
    let last_use = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?.max(metadata.accessed().ok()?), entry.path()))
    };
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut entries: Vec<_> = entries.filter_map(last_use).collect();
    entries.sort_by_key(|(used, _)| Reverse(*used));
    let is_old = |used: &SystemTime| used.elapsed().is_ok_and(|age| age > UNUSED_FOR);
    entries.into_iter().skip(kept).filter(|(used, _)| is_old(used)).map(|(_, path)| path).collect()
}

#[cfg(test)]
mod tests {
    use std::fs::{File, FileTimes};

    use super::*;

    #[test]
    fn only_builds_that_are_old_unread_and_beyond_the_latest_go() {
        let cache = tempfile::tempdir().unwrap();
        let built = cache.path().join("built");
        fs::create_dir(&built).unwrap();
        let add = |name: &str, written: u32, read: u32| {
            let ago = |months| SystemTime::now() - UNUSED_FOR * months;
            let times = FileTimes::new().set_modified(ago(written)).set_accessed(ago(read));
            File::create(built.join(name)).unwrap().set_times(times).unwrap();
        };
        add("stale", 9, 9);
        add("in use", 10, 0);
        old_builds(cache.path());
        assert!(built.join("stale").exists());

        (0..KEPT).for_each(|index| add(&index.to_string(), 0, 0));
        old_builds(cache.path());
        assert!(!built.join("stale").exists());
        assert_eq!(fs::read_dir(&built).unwrap().count(), KEPT + 1);
    }
}
