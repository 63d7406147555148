//! Reads an archive, and refuses anything that `write` would not have written.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, Read, Write};
use std::path::PathBuf;

use flate2::bufread::GzDecoder;
use praisonai_host_base::PROGRAM;
use sha2::{Digest, Sha256};
use tar::{Archive, Entry, EntryType};

use crate::index::{INDEX_FILE, Index, Library, MAX_INDEX_BYTES, check_path};

/// The most zeros after the last file. Some tools fill a record of 10 KiB.
const MAX_PADDING: u64 = 64 << 10;

/// Reads only the index, so its time does not depend on the archive's size.
pub fn read_index(archive: impl BufRead) -> Result<Index, String> {
    let mut tar = Archive::new(GzDecoder::new(archive));
    index_in(tar.entries().map_err(damaged)?.raw(true).next())
}

/// Checks every byte of the archive against its index, and writes each library to the new file
/// that `place` gives for it, if any. After an error, those files must not be used.
pub fn unpack(
    archive: impl BufRead,
    place: impl Fn(&Library) -> Option<PathBuf>,
) -> Result<Index, String> {
    let mut tar = Archive::new(GzDecoder::new(archive));
    // Unless it is raw, the reader takes an extended header of any size into memory.
    let mut entries = tar.entries().map_err(damaged)?.raw(true);
    let index = index_in(entries.next())?;
    let mut awaited: HashMap<_, _> = index.libraries.iter().map(|it| (&it.path, it)).collect();
    let mut seen = HashSet::from([INDEX_FILE.to_owned()]);
    for entry in entries {
        let mut entry = entry.map_err(damaged)?;
        let path = name_of(&entry)?;
        if !seen.insert(path.to_lowercase()) {
            return Err(format!("it has the name {path:?} twice, in the same or another case"));
        }
        let library = awaited.remove(&path);
        let library = library.ok_or_else(|| format!("its index does not list {path:?}"))?;
        if entry.size() != library.size || copy(&mut entry, place(library))? != library.sha256 {
            return Err(format!("its {path} is not the file that was packed; get it again"));
        }
    }
    if let Some(path) = awaited.keys().min() {
        return Err(format!("its {path} is missing; get it again"));
    }

    // The checksum of the compressed stream is compared only at its end.
    let (mut gzip, mut padding) = (tar.into_inner(), Vec::new());
    (&mut gzip).take(MAX_PADDING).read_to_end(&mut padding).map_err(damaged)?;
    let is_padding = padding.len() < MAX_PADDING as usize && padding.iter().all(|byte| *byte == 0);
    if !is_padding || !gzip.into_inner().fill_buf().map_err(damaged)?.is_empty() {
        return Err("it has more data after its last file".into());
    }
    Ok(index)
}

fn index_in(first: Option<io::Result<Entry<'_, impl Read>>>) -> Result<Index, String> {
    let not_ours =
        || format!("it does not start with {INDEX_FILE}; make it with `{PROGRAM} plugins pack`");
    let mut entry = first.ok_or_else(not_ours)?.map_err(damaged)?;
    match name_of(&entry) {
        Ok(name) if name == INDEX_FILE => {}
        Ok(_) => return Err(not_ours()),
        Err(cause) => return Err(format!("{cause}, and {}", not_ours())),
    }
    if entry.size() > MAX_INDEX_BYTES {
        return Err(format!("its {INDEX_FILE} is longer than {MAX_INDEX_BYTES} bytes"));
    }
    let mut json = Vec::new();
    entry.read_to_end(&mut json).map_err(damaged)?;
    Index::parse(&json)
}

/// The name of an entry that is a regular file.
fn name_of(entry: &Entry<'_, impl Read>) -> Result<String, String> {
    let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
    let kind = match entry.header().entry_type() {
        EntryType::Regular => return check_path(&path).map(|()| path),
        EntryType::Link | EntryType::Symlink => "a link",
        EntryType::Char | EntryType::Block | EntryType::Fifo => "a device or a pipe",
        EntryType::Directory => "a folder",
        _ => "an extension of tar",
    };
    Err(format!("its entry {path:?} is {kind}, where only files may be"))
}

/// Returns the digest of what it has read.
fn copy(entry: &mut impl Read, to: Option<PathBuf>) -> Result<String, String> {
    let unwritable = |error| format!("it can't be unpacked: {error}");
    let mut file = to.map(File::create_new).transpose().map_err(unwritable)?;
    let (mut digest, mut buffer) = (Sha256::new(), vec![0; 64 << 10]);
    loop {
        let len = entry.read(&mut buffer).map_err(damaged)?;
        if len == 0 {
            return Ok(format!("{:x}", digest.finalize()));
        }
        digest.update(&buffer[..len]);
        file.iter_mut().try_for_each(|file| file.write_all(&buffer[..len])).map_err(unwritable)?;
    }
}

fn damaged(error: io::Error) -> String {
    format!("it is damaged, or is no .tar.gz file ({error}); get it again")
}
