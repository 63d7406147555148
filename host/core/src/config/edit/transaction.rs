//! Drafts of several files, which are written together or not at all.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
use praisonai_host_base::file;
use praisonai_host_base::saved::Lock;

use super::change::Change;
use super::error::EditError;
use super::rewrite::rewrite;
use crate::config::document::{Files, MAX_FILE_BYTES};
use crate::config::places::{NEW_FILE, Places};
use crate::config::records::Records;
use crate::config::{Config, ConfigError, Environment, load};

/// A change that has taken effect.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Edit {
    /// The file that holds the setting.
    pub file: PathBuf,
    /// The file that holds the grants, if any were asked for. It is always the user's.
    pub grant_file: Option<PathBuf>,
    /// The project that the command ran in.
    pub project_dir: PathBuf,
    /// False if all was as asked already, and nothing was written.
    pub changed: bool,
}

pub(super) struct Transaction {
    pub places: Places,
    pub files: Files,
    user_dir: PathBuf,
    lock: Lock,
}

impl Transaction {
    /// Takes the lock for all config files. It is in the user's folder, so no lock file appears in
    /// a project.
    pub fn begin(environment: &Environment) -> Result<Self, EditError> {
        let user_dir = environment.user_dir().ok_or(EditError::NoUserDir)?;
        let path = user_dir.join(".config.lock");
        let lock = Lock::acquire(&path).map_err(|cause| EditError::Write { path, cause })?;
        Ok(Self { places: Places::find(environment), files: Files::default(), user_dir, lock })
    }

    /// The config as it would be after a commit.
    pub fn config(&self, environment: &Environment) -> Result<Config, ConfigError> {
        load::load(environment, &self.places, &self.files)
    }

    /// The user's config file, or where it would go.
    pub fn user_file(&self) -> PathBuf {
        let existing = self.files.first_of(self.places.user_candidates());
        existing.unwrap_or_else(|| self.user_dir.join(NEW_FILE))
    }

    pub fn change(&mut self, path: &Path, keys: &[&str], change: Change) -> Result<(), EditError> {
        let text = rewrite(&self.files.document(path)?, keys, change)?;
        self.files.drafts.insert(path.to_owned(), text);
        Ok(())
    }

    /// Returns the path of the records. `update` says whether it changed them.
    pub fn update_records(
        &mut self,
        update: impl FnOnce(&mut Records) -> bool,
    ) -> Result<PathBuf, EditError> {
        let path = Records::path(&self.user_dir);
        let mut records = Records::read(&path, &self.files)?;
        if update(&mut records) {
            records.enabled.retain(|_, names| !names.is_empty());
            let text = serde_json::to_string_pretty(&records)
                .map_err(|error| EditError::Write { path: path.clone(), cause: error.into() })?;
            self.files.drafts.insert(path.clone(), text + "\n");
        }
        Ok(path)
    }

    pub fn commit(self, file: PathBuf, grant_file: Option<PathBuf>) -> Result<Edit, EditError> {
        // The user's files go first: if we are killed, no plugin is left enabled without its grant.
        let mut drafts: Vec<_> = self.files.drafts.iter().collect();
        drafts.sort_by_key(|(path, _)| path.parent() != Some(&self.user_dir));

        let mut written = Vec::new();
        for (path, text) in drafts {
            match self.replace(path, text) {
                Ok(old) => written.push((path, old)),
                Err(cause) => {
                    for (path, old) in written {
                        // The first failure is the one to report.
                        let _ = match old {
                            Some(bytes) => self.lock.write(path, &bytes),
                            None => fs::remove_file(path),
                        };
                    }
                    return Err(EditError::Write { path: path.clone(), cause });
                }
            }
        }
        let changed = !written.is_empty();
        Ok(Edit { file, grant_file, project_dir: self.places.project.path, changed })
    }

    /// Returns what the file held before.
    fn replace(&self, path: &Path, text: &str) -> io::Result<Option<Vec<u8>>> {
        let old = path.exists().then(|| file::read(path, MAX_FILE_BYTES)).transpose()?;
        let new = encode_like(old.as_deref().unwrap_or_default(), text);
        if new.len() as u64 > MAX_FILE_BYTES {
            let message = format!("it would pass the limit of {MAX_FILE_BYTES} bytes");
            return Err(io::Error::new(ErrorKind::FileTooLarge, message));
        }
        self.lock.write(path, &new).map(|()| old)
    }
}

/// `text` with the encoding and byte order mark of `old`. `encoding_rs` does not write UTF-16.
fn encode_like(old: &[u8], text: &str) -> Vec<u8> {
    let Some((encoding, mark_len)) = Encoding::for_bom(old) else { return text.into() };
    let mut bytes = old[..mark_len].to_vec();
    if encoding == encoding_rs::UTF_16LE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
    } else if encoding == encoding_rs::UTF_16BE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
    } else {
        bytes.extend(text.bytes());
    }
    bytes
}
