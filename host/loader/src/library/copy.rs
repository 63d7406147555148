//! A copy of a library that nobody else writes to.

use std::env::consts::DLL_SUFFIX;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::binary::MAX_LIBRARY;
use praisonai_host_base::file;

const FOLDER_PREFIX: &str = "praisonai-image-";

/// A sealed file in memory where the system has them, which also works where temporary files
/// can't be executed. Elsewhere, a file in a private temporary folder.
#[derive(Debug)]
pub(super) struct PrivateCopy {
    file: Arc<File>,
    len: u64,
    folder: Option<Folder>,
    has_dependencies: bool,
}

#[derive(Debug)]
struct Folder {
    #[cfg_attr(not(unix), expect(dead_code, reason = "it removes the folder on drop"))]
    root: TempDir,
    library: PathBuf,
}

/// The bytes of a copy, kept for comparison, so that a load need not hash them.
#[derive(Clone)]
pub struct Contents {
    file: Arc<File>,
    len: u64,
}

impl Contents {
    /// Whether the file at `path` has these very bytes.
    pub fn are_those_of(&self, path: &Path) -> io::Result<bool> {
        const CHUNK: u64 = 64 << 10;
        let (mut other, len) = file::open(path, MAX_LIBRARY)?;
        let (mut ours, mut theirs) = (vec![0; CHUNK as usize], vec![0; CHUNK as usize]);
        let mut at = 0;
        while at < len && len == self.len {
            // By position, since a worker may share the descriptor.
            let read = cfg_select! {
                unix => { std::os::unix::fs::FileExt::read_at(&*self.file, &mut ours, at) }
                windows => { std::os::windows::fs::FileExt::seek_read(&*self.file, &mut ours, at) }
            }?;
            other.read_exact(&mut theirs[..read])?;
            if read == 0 || ours[..read] != theirs[..read] {
                break;
            }
            at += read as u64;
        }
        Ok(at == self.len)
    }
}

impl PrivateCopy {
    pub(super) fn of(source: &File, len: u64) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Some(file) = memory::create()? {
            let len = io::copy(&mut source.take(len), &mut &file)?;
            memory::seal(&file)?;
            return Ok(Self::new(file, len, None));
        }
        Self::in_folder(source, len, 0)
    }

    /// A copy from an earlier run. Like one in memory, it is reached by its descriptor.
    #[cfg(target_os = "linux")]
    pub(super) fn kept(file: File, len: u64) -> Self {
        Self::new(file, len, None)
    }

    fn new(file: File, len: u64, folder: Option<Folder>) -> Self {
        Self { file: file.into(), len, folder, has_dependencies: false }
    }

    /// A copy that lies `levels` folders deep in a folder of its own.
    fn in_folder(mut source: &File, len: u64, levels: usize) -> io::Result<Self> {
        #[cfg(windows)]
        remove_old_folders();
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let root = builder.prefix(FOLDER_PREFIX).tempdir()?;
        let dir = root.path().join(PathBuf::from_iter(std::iter::repeat_n("_", levels)));
        fs::create_dir_all(&dir)?;
        let library = dir.join(format!("praisonai-plugin{DLL_SUFFIX}"));
        source.rewind()?;
        let len = io::copy(&mut source.take(len), &mut File::create_new(&library)?)?;
        // Windows maps no file that is open for writing.
        Ok(Self::new(File::open(&library)?, len, Some(Folder { root, library })))
    }

    /// The folder beside which its dependencies go. For the first, the copy moves `levels` deep.
    pub(super) fn make_room(&mut self, levels: usize) -> io::Result<PathBuf> {
        if !self.has_dependencies {
            *self =
                Self { has_dependencies: true, ..Self::in_folder(&self.file, self.len, levels)? };
        }
        Ok(self.path_from("self").with_file_name(""))
    }

    #[cfg(unix)]
    pub(super) fn folder(&self) -> Option<&Path> {
        self.folder.as_ref().map(|folder| folder.root.path())
    }

    pub(super) fn file(&self) -> &File {
        &self.file
    }

    /// `None` if libraries were copied with it, since they may differ where it does not.
    pub(super) fn contents(&self) -> Option<Contents> {
        (!self.has_dependencies).then(|| Contents { file: self.file.clone(), len: self.len })
    }

    pub(super) fn len(&self) -> u64 {
        self.len
    }

    pub(super) fn sha256(&self) -> io::Result<[u8; 32]> {
        let mut digest = Sha256::new();
        io::copy(&mut File::open(self.path_from("self"))?, &mut digest)?;
        Ok(digest.finalize().into())
    }

    /// The copy's path. `process` is this one, as `/proc` names it.
    pub(super) fn path_from(&self, process: impl Display) -> PathBuf {
        self.folder.as_ref().map(|folder| folder.library.clone()).unwrap_or_else(|| {
            cfg_select! {
                target_os = "linux" => {
                    let descriptor = std::os::fd::AsRawFd::as_raw_fd(self.file());
                    format!("/proc/{process}/fd/{descriptor}").into()
                }
                _ => unreachable!("process {process} has no files in memory"),
            }
        })
    }

    /// Keeps the descriptor of a mapped copy open for good.
    pub(super) fn keep_open(self) {
        static MAPPED: Mutex<Vec<Arc<File>>> = Mutex::new(Vec::new());

        // The loader knows a library by its path. Were the descriptor's number used again, the
        // next plugin would silently get this one's code.
        if self.folder.is_none() {
            MAPPED.lock().push(self.file);
        }
    }
}

/// Grows the table of descriptors in one step. Once a process has threads, Linux makes each
/// growth wait for milliseconds.
#[cfg(target_os = "linux")]
pub(super) fn reserve_descriptors(count: usize) {
    let highest = i32::try_from(count + 32).unwrap_or(i32::MAX);
    drop(rustix::io::fcntl_dupfd_cloexec(io::stderr(), highest));
}

/// Windows deletes no library that is loaded, so a process clears up after those before it.
#[cfg(windows)]
fn remove_old_folders() {
    const DAY: std::time::Duration = std::time::Duration::from_secs(24 * 60 * 60);
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        for entry in fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
            let made = entry.metadata().and_then(|metadata| metadata.modified());
            let is_old = made.is_ok_and(|made| made.elapsed().is_ok_and(|age| age > DAY));
            if is_old && entry.file_name().to_string_lossy().starts_with(FOLDER_PREFIX) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    });
}

#[cfg(target_os = "linux")]
mod memory {
    use std::fs::File;
    use std::io;
    use std::path::Path;
    use std::sync::LazyLock;

    use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};

    /// `None` where such files are forbidden, or have no path for want of `/proc`.
    pub(super) fn create() -> io::Result<Option<File>> {
        static HAS_PROC: LazyLock<bool> = LazyLock::new(|| Path::new("/proc/self/fd").is_dir());
        let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
        match HAS_PROC.then(|| memfd_create("praisonai-plugin", flags)) {
            // A folder would fail too, and could not even be removed.
            Some(Err(error @ rustix::io::Errno::MFILE)) => Err(error.into()),
            created => Ok(created.and_then(Result::ok).map(File::from)),
        }
    }

    pub(super) fn seal(file: &File) -> io::Result<()> {
        let seals = SealFlags::WRITE | SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL;
        Ok(fcntl_add_seals(file, seals)?)
    }
}
