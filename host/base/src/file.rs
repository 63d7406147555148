//! Reads the files that users and plugins supply.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;
use std::time::SystemTime;

/// Opens a regular file of at most `limit` bytes, and returns it with its length.
/// A FIFO or a device is refused without waiting for it.
pub fn open(path: &Path, limit: u64) -> io::Result<(File, u64)> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        rustix::fs::OFlags::NONBLOCK.bits().cast_signed(),
    );
    let file = options.read(true).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file"));
    }
    let len = metadata.len();
    if len > limit {
        let message = format!("it is {len} bytes long, and the limit is {limit}");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok((file, len))
}

/// The bytes of a file that [`open`] accepts.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let (mut file, len) = open(path, limit)?;
    let mut bytes = vec![0; len as usize];
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    match encoding_rs::UTF_8.decode(&read(path, limit)?) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8; save it as UTF-8")),
    }
}

/// A file's length, times and inode. It changes whenever the file is written or replaced.
#[derive(Clone, PartialEq, Hash)]
pub struct Stamp {
    len: u64,
    modified: Option<SystemTime>,
    /// A copy can keep the old time of modification, but not these.
    #[cfg(unix)]
    inode: (u64, i64, i64),
}

impl Stamp {
    /// The stamp of the file at `path`, if there is one.
    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::from)
    }

    /// Whether the file had no contents.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Self {
        Self {
            len: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            inode: {
                use std::os::unix::fs::MetadataExt;
                (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
            },
        }
    }
}
