//! Where the version before the installed one is kept.
//!
//! It lies in a folder that is named after the digest of the version that replaced it. So whichever
//! version the lock file shows after a kill, the right predecessor is found.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Record;
use praisonai_host_base::{file, saved};
use praisonai_host_core::installed::error::{At, Result, refuse};

/// Discovery passes over a name that starts with a dot.
const FOLDER: &str = ".previous";
const RECORD_FILE: &str = ".record.json";
const MAX_RECORD_BYTES: u64 = 1 << 20;
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Kept {
    version: u32,
    record: Record,
}

/// Saves the record of the entry `file` in `dir`, and returns the free place for the entry itself.
pub(super) fn prepare(dir: &Path, file: &str, record: Record, successor: &str) -> Result<PathBuf> {
    let folder = dir.join(FOLDER).join(file).join(successor);
    let _ = fs::remove_dir_all(&folder);
    let text = serde_json::to_string_pretty(&Kept { version: VERSION, record });
    fs::create_dir_all(&folder)
        .and_then(|()| fs::write(folder.join(RECORD_FILE), text.map_err(io::Error::from)?))
        .at(&folder)?;
    Ok(folder.join(file))
}

/// The predecessor of the entry `file`, whose digest is `current`, and its record.
pub(super) fn read(dir: &Path, file: &str, current: &str) -> Result<Option<(PathBuf, Record)>> {
    let folder = dir.join(FOLDER).join(file).join(current);
    let path = folder.join(RECORD_FILE);
    let text = match file::read_text(&path, MAX_RECORD_BYTES) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        text => text.at(&path)?,
    };
    match saved::parse::<Kept>(&text, VERSION, "the earlier version") {
        Ok(kept) => Ok(Some((folder.join(file), kept.record))),
        Err(cause) => refuse(format!("{}: {cause}", path.display())),
    }
}

/// Deletes all that is kept for `file`, but for the predecessor of `current`.
pub(super) fn prune(dir: &Path, file: &str, current: Option<&str>) {
    let folder = dir.join(FOLDER).join(file);
    for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
        if entry.file_name().to_str() != current {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    let _ = fs::remove_dir(&folder).and_then(|()| fs::remove_dir(dir.join(FOLDER)));
}
