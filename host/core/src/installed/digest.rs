//! The SHA-256 of a file or a folder.

use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io;
use std::path::Path;

use praisonai_host_base::file;
use sha2::{Digest, Sha256};

use super::error::{At, Result};

/// The most files and folders, bytes and levels in a plugin, a marketplace or a repository.
pub const MAX_ENTRIES: usize = 200_000;
pub const MAX_BYTES: u64 = 2 << 30;
pub const MAX_DEPTH: usize = 64;

/// What tools leave in a folder. It is neither installed nor counted as a change.
pub const LITTER: [&str; 3] = [".git", "__pycache__", ".DS_Store"];

/// The digest of what lies at `path`, in hex, if anything does.
pub fn of(path: &Path) -> Result<Option<String>> {
    let metadata = match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        metadata => metadata.at(path)?,
    };
    entry(path, &metadata, 0).map(Some)
}

fn entry(path: &Path, metadata: &Metadata, depth: usize) -> Result<String> {
    let mut digest = Sha256::new();
    if metadata.is_symlink() {
        digest.update(path.read_link().at(path)?.as_os_str().as_encoded_bytes());
    } else if metadata.is_dir() {
        for name in children(path, depth).at(path)? {
            let path = path.join(&name);
            let metadata = path.symlink_metadata().at(&path)?;
            digest.update(format!("{} {} ", kind(&metadata), entry(&path, &metadata, depth + 1)?));
            digest.update(name.as_encoded_bytes());
            digest.update([0]);
        }
    } else {
        io::copy(&mut file::open(path, MAX_BYTES).at(path)?.0, &mut digest).at(path)?;
    }
    Ok(format!("{:x}", digest.finalize()))
}

fn kind(metadata: &Metadata) -> char {
    match metadata {
        _ if metadata.is_symlink() => 'l',
        _ if metadata.is_dir() => 'd',
        #[cfg(unix)]
        _ if std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0 => 'x',
        _ => 'f',
    }
}

/// The names in a folder that lies `depth` levels down, in order and without litter.
pub fn children(dir: &Path, depth: usize) -> io::Result<Vec<OsString>> {
    if depth > MAX_DEPTH {
        return Err(io::Error::other(format!("it lies more than {MAX_DEPTH} folders deep")));
    }
    let names = fs::read_dir(dir)?.take(MAX_ENTRIES + 1).map(|entry| Ok(entry?.file_name()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    if names.len() > MAX_ENTRIES {
        return Err(io::Error::other(format!("it holds more than {MAX_ENTRIES} files")));
    }
    names.retain(|name| LITTER.iter().all(|litter| name != litter));
    names.sort();
    Ok(names)
}
