//! The files in the journal's folder, such as `2027-01-02.0001.jsonl`: the day in UTC, and a number.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use jiff::civil::Date;

use crate::settings::Settings;

/// A file's name. Names sort from the oldest to the newest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Name {
    pub(crate) day: Date,
    pub(crate) number: u32,
}

/// A file as it was when the folder was listed.
pub(crate) struct Listed {
    pub(crate) name: Name,
    pub(crate) len: u64,
    pub(crate) modified: SystemTime,
}

impl Name {
    fn parse(text: &str) -> Option<Self> {
        let (day, number) = text.strip_suffix(".jsonl")?.split_once('.')?;
        let name = Self { day: day.parse().ok()?, number: number.parse().ok()? };
        (name.path(Path::new("")) == Path::new(text)).then_some(name)
    }

    pub(crate) fn path(self, dir: &Path) -> PathBuf {
        dir.join(format!("{}.{:04}.jsonl", self.day, self.number))
    }
}

/// The journal's files in `dir`, the oldest first. A folder that is not there has none.
pub fn files(dir: &Path) -> io::Result<Vec<PathBuf>> {
    Ok(list(dir)?.iter().map(|file| file.name.path(dir)).collect())
}

pub(crate) fn list(dir: &Path) -> io::Result<Vec<Listed>> {
    let entries = match fs::read_dir(dir) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    // Another process may remove a file meanwhile.
    let listed = entries.flatten().filter_map(|entry| {
        let name = Name::parse(entry.file_name().to_str()?)?;
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        Some(Listed { name, len: metadata.len(), modified: metadata.modified().ok()? })
    });
    let mut listed: Vec<_> = listed.collect();
    listed.sort_by_key(|file| file.name);
    Ok(listed)
}

/// The file that a line of `bytes` goes into today. Removes expired files, and then the oldest
/// files until today's can grow to its full size within the limit.
///
/// Every writer computes the same name and removes the same files, so no lock is needed.
pub(crate) fn make_room(
    dir: &Path,
    settings: &Settings,
    day: Date,
    bytes: u64,
) -> io::Result<Name> {
    let listed = list(dir)?;
    let is_expired =
        |file: &Listed| file.modified.elapsed().is_ok_and(|age| age > settings.max_age());
    let current = match listed.iter().rfind(|file| file.name.day == day) {
        Some(last) if has_room(last.len, bytes, settings) && !is_expired(last) => last.name,
        Some(last) => Name { day, number: last.name.number.saturating_add(1) },
        None => Name { day, number: 1 },
    };
    let mut total = settings.max_file_bytes();
    for file in listed.iter().rev().filter(|file| file.name != current && !settings.removes_nothing)
    {
        total += file.len;
        if total > settings.max_bytes() || is_expired(file) {
            let _ = fs::remove_file(file.name.path(dir));
        }
    }
    Ok(current)
}

/// Whether a file of length `len` takes `bytes` more.
pub(crate) fn has_room(len: u64, bytes: u64, settings: &Settings) -> bool {
    len == 0 || len + bytes <= settings.max_file_bytes()
}

/// A hash of a folder's path, for use as a file name.
pub(crate) fn name_for(dir: &Path) -> String {
    let mut hasher = DefaultHasher::new();
    dir.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// Creates a folder, and those above it, for its owner alone.
pub(crate) fn create_private_dir(dir: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(dir)
}

/// Options that create a file for its owner alone, and neither follow a link nor wait for a FIFO.
pub(crate) fn private_file() -> fs::OpenOptions {
    let mut options = fs::File::options();
    #[cfg(unix)]
    {
        use rustix::fs::OFlags;
        use std::os::unix::fs::OpenOptionsExt;
        options
            .mode(0o600)
            .custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed());
    }
    options.create(true).append(true);
    options
}
