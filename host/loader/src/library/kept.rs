//! Private copies that are kept in the cache from one run to the next, on Linux.
//!
//! Copying is most of the cost of a load. A kept copy is made once, is never written again, and
//! shares its pages among all hosts that map it. Whatever goes wrong here, the caller makes a
//! fresh copy instead.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use rustix::fs::{StatVfsMountFlags, statvfs};
use sha2::{Digest, Sha256};

use praisonai_host_base::Environment;
use praisonai_host_base::file;

/// The most bytes in all kept copies, and in one.
const MAX_TOTAL: u64 = 512 << 20;
const MAX_COPY: u64 = 64 << 20;

/// The folder of kept copies. Dropping it removes those that are no longer worth their space.
pub(super) struct Cache {
    dir: PathBuf,
    boot: String,
    has_grown: AtomicBool,
}

impl Cache {
    /// `None` unless the folder is this user's alone, and libraries can be mapped from it.
    pub(super) fn open(environment: &Environment) -> Option<Self> {
        let dir = environment.working_dir().join(environment.cache_dir()?).join("images-1");
        // Under `sudo`, the cache may be another user's, who must not get folders of root's.
        let owner = dir.ancestors().find_map(|above| above.metadata().ok())?.uid();
        (owner == rustix::process::geteuid().as_raw()).then_some(())?;
        DirBuilder::new().recursive(true).mode(0o700).create(&dir).ok()?;
        let metadata = dir.metadata().ok()?;
        let is_private = metadata.uid() == owner && metadata.mode() & 0o077 == 0;
        let can_map = !statvfs(&dir).ok()?.f_flag.contains(StatVfsMountFlags::NOEXEC);
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
        (is_private && can_map).then(|| Self { dir, boot, has_grown: false.into() })
    }

    /// The copy of the library at `path`, as that is now, with its length and its place.
    pub(super) fn take(&self, path: &Path) -> Option<(File, u64, PathBuf)> {
        /// The system's loader maps a file once, and each load needs a mapping of its own.
        static TAKEN: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

        let (source, len) = file::open(path, MAX_COPY).ok()?;
        let metadata = source.metadata().ok().filter(has_settled)?;
        let copy = self.place(path, &metadata);
        TAKEN.lock().insert(copy.file_name()?.into()).then_some(())?;
        let open = || file::open(&copy, MAX_COPY).ok().filter(|kept| kept.1 == len);
        let (file, len) = open().or_else(|| {
            let mut partial = tempfile::NamedTempFile::new_in(&self.dir).ok()?;
            io::copy(&mut (&source).take(len), partial.as_file_mut()).ok()?;
            (self.place(path, &source.metadata().ok()?) == copy).then_some(())?;
            partial.as_file().set_permissions(Permissions::from_mode(0o400)).ok()?;
            partial.persist(&copy).ok()?;
            self.has_grown.store(true, Ordering::Relaxed);
            open()
        })?;
        Some((file, len, copy))
    }

    /// Every write changes a file's `ctime`, which no program can set back. The boot is in the name
    /// because a copy is not synced to the disk, and may not have survived a power cut.
    fn place(&self, path: &Path, of: &Metadata) -> PathBuf {
        let state = (of.dev(), of.ino(), of.len(), of.ctime(), of.ctime_nsec(), &self.boot);
        let (path, state) = (path.as_os_str().as_encoded_bytes(), format!("{state:?}"));
        self.dir.join(format!("{:.32x}.{:.32x}", Sha256::digest(path), Sha256::digest(state)))
    }
}

/// Notes a passed check in an empty file, whose name depends on the claim and on the state of the
/// copy, so that a write to the copy voids it. A copy that fails is not used again.
pub(super) fn check_once<E>(
    place: &Path,
    copy: &File,
    claim: &str,
    check: impl FnOnce() -> Result<(), E>,
) -> Result<(), E> {
    let note = copy.metadata().ok().filter(has_settled).map(|of| {
        let state = (place, of.dev(), of.ino(), of.len(), of.ctime(), of.ctime_nsec(), claim);
        let (library, state) = (place.file_stem().unwrap_or_default(), format!("{state:?}"));
        place.with_file_name(format!(
            "{}-checked.{:.32x}",
            library.display(),
            Sha256::digest(state)
        ))
    });
    if note.as_ref().is_some_and(|note| note.exists()) {
        return Ok(());
    }
    check().inspect_err(|_| drop(fs::remove_file(place)))?;
    drop(note.map(File::create));
    Ok(())
}

/// Whether a further write would change the file's `ctime`, which moves in ticks: of a few
/// milliseconds, or of two seconds on a file system that keeps no fractions.
fn has_settled(file: &Metadata) -> bool {
    let tick = Duration::from_millis(if file.ctime_nsec() == 0 { 2_000 } else { 50 });
    let changed = Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32);
    SystemTime::UNIX_EPOCH.elapsed().is_ok_and(|now| now > changed + tick)
}

impl Drop for Cache {
    /// Keeps the latest copy of each library, newest first, up to the limit. A host that has mapped
    /// a copy does not notice its removal.
    fn drop(&mut self) {
        if !*self.has_grown.get_mut() {
            return;
        }
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        let mut copies: Vec<_> =
            entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))).collect();
        copies.sort_by_key(|(_, metadata)| Reverse(metadata.modified().ok()));
        let (mut libraries, mut total) = (BTreeSet::new(), 0);
        for (path, metadata) in copies {
            if libraries.insert(path.with_extension("")) && total + metadata.len() <= MAX_TOTAL {
                total += metadata.len();
            } else {
                let _ = fs::remove_file(path);
            }
        }
    }
}
