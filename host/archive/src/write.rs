//! Writes a reproducible archive: the same libraries give the same bytes.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{Builder, EntryType, Header};

use crate::index::{INDEX_FILE, Index, Library};

/// Writes the index, and each of its libraries from the file that `place` gives for it.
pub fn write(index: &Index, place: impl Fn(&Library) -> PathBuf, to: impl Write) -> io::Result<()> {
    // This encoder's header has no time, no file name and no system.
    let mut tar = Builder::new(GzEncoder::new(to, Compression::best()));
    let json = serde_json::to_string_pretty(index)? + "\n";
    append(&mut tar, INDEX_FILE, json.len() as u64, json.as_bytes())?;
    for library in &index.libraries {
        append(&mut tar, &library.path, library.size, File::open(place(library))?)?;
    }
    tar.into_inner()?.finish().map(drop)
}

fn append(tar: &mut Builder<impl Write>, path: &str, size: u64, data: impl Read) -> io::Result<()> {
    let mut header = Header::new_ustar();
    header.set_path(path)?;
    header.set_entry_type(EntryType::Regular);
    header.set_size(size);
    header.set_mode(0o644);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(0);
    header.set_cksum();
    tar.append(&header, data)
}
