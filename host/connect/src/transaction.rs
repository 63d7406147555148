//! Drafts of an agent's files, which are written together with the record or not at all.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use praisonai_host_base::saved::Lock;

use crate::document::{self, SettingsFile};
use crate::draft::Draft;
use crate::machine::Machine;
use crate::record::{Connection, Record, Undo};

/// A file that was changed, or in a dry run would be.
#[derive(Clone, Debug)]
pub struct ChangedFile {
    /// Where it is.
    pub path: PathBuf,
    /// Each change, as a phrase such as `set model to "m"`.
    pub changes: Vec<String>,
}

pub struct Transaction {
    record: Record,
    record_path: PathBuf,
    hooks_path: PathBuf,
    drafts: BTreeMap<PathBuf, Draft>,
}

/// One file's contents before and after. `None` means that the file does not exist.
struct Write {
    path: PathBuf,
    old: Option<Vec<u8>>,
    new: Option<Vec<u8>>,
}

/// All that a transaction would do.
pub struct Plan {
    pub files: Vec<ChangedFile>,
    writes: Vec<Write>,
    /// Folders of ours, to remove if they are left empty.
    folders: Vec<PathBuf>,
    #[cfg_attr(not(unix), expect(dead_code, reason = "only Unix makes the record private"))]
    record_path: PathBuf,
}

impl Transaction {
    /// Starts on the connection whose hooks are in `hooks_path`.
    pub fn begin(machine: &Machine, hooks_path: &Path) -> Result<Self> {
        let (record, record_path) = (Record::read(machine)?, Record::path(machine));
        Ok(Self { record, record_path, hooks_path: hooks_path.to_owned(), drafts: BTreeMap::new() })
    }

    /// The files that this connection has changed before.
    pub fn recorded_files(&self) -> Vec<SettingsFile> {
        let files = self.record.connections.get(&self.hooks_path).into_iter().flatten();
        files.map(|(path, undo)| SettingsFile::new(path, undo.syntax)).collect()
    }

    pub fn edit<T>(
        &mut self,
        file: &SettingsFile,
        edit: impl FnOnce(&mut Draft) -> Result<T>,
    ) -> Result<T> {
        let draft = match self.drafts.entry(file.path.clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let connection = self.record.connections.get(&self.hooks_path);
                let undo = connection.and_then(|files| files.get(&file.path)).cloned();
                entry.insert(Draft::new(file.read()?, undo.unwrap_or(Undo::new(file.syntax))))
            }
        };
        edit(draft).with_context(|| format!("can't change {}", file.path.display()))
    }

    /// The record is written first, so that no crash leaves a change that can't be undone.
    pub fn keep_connection(mut self) -> Result<Plan> {
        let mut plan = self.plan_drafts()?;
        let mut record = self.record.clone();
        let connection: &mut Connection =
            record.connections.entry(self.hooks_path.clone()).or_default();
        for (path, draft) in &mut self.drafts {
            let missing = path.ancestors().skip(1).take_while(|folder| !folder.exists());
            let missing = Vec::from_iter(missing.map(Path::to_owned));
            if missing.len() > draft.undo.folders.len() {
                draft.undo.folders = missing;
            }
            connection.insert(path.clone(), draft.undo.clone());
        }
        plan.writes.splice(..0, self.record_write(&record)?);
        Ok(plan)
    }

    /// The record is written last, for the same reason.
    pub fn forget_connection(self) -> Result<Plan> {
        let mut plan = self.plan_drafts()?;
        let mut record = self.record.clone();
        let forgotten = record.connections.remove(&self.hooks_path).unwrap_or_default();
        plan.folders = forgotten.into_values().flat_map(|undo| undo.folders).collect();
        plan.writes.extend(self.record_write(&record)?);
        Ok(plan)
    }

    fn plan_drafts(&self) -> Result<Plan> {
        let (mut files, mut writes) = (Vec::new(), Vec::new());
        for (path, draft) in self.drafts.iter().filter(|(_, draft)| !draft.changes.is_empty()) {
            // The user made the link, so keep it even if the file is now empty.
            let is_deleted = draft.is_needless && !path.is_symlink();
            let new = (!is_deleted).then(|| draft.document.bytes());
            writes.push(Write { path: path.clone(), old: document::read_bytes(path)?, new });
            files.push(ChangedFile { path: path.clone(), changes: draft.changes.clone() });
        }
        Ok(Plan { files, writes, folders: Vec::new(), record_path: self.record_path.clone() })
    }

    fn record_write(&self, record: &Record) -> Result<Option<Write>> {
        if *record == self.record {
            return Ok(None);
        }
        let path = self.record_path.clone();
        Ok(Some(Write { old: document::read_bytes(&path)?, new: record.bytes()?, path }))
    }
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    pub fn commit(&self, lock: &Lock) -> Result<()> {
        for (done, Write { path, new, .. }) in self.writes.iter().enumerate() {
            if let Err(error) = self.put(lock, path, new.as_deref()) {
                for Write { path, old, .. } in self.writes[..done].iter().rev() {
                    // The first failure is the one to report.
                    let _ = self.put(lock, path, old.as_deref());
                }
                return Err(error).with_context(|| format!("can't write {}", path.display()));
            }
        }
        for folder in &self.folders {
            // This fails, as it should, if the agent has put files there.
            let _ = fs::remove_dir(folder);
        }
        Ok(())
    }

    fn put(&self, lock: &Lock, path: &Path, bytes: Option<&[u8]>) -> std::io::Result<()> {
        let Some(bytes) = bytes else { return fs::remove_file(path) };
        // A base URL that we replace may hold a password, and a write keeps the file's permissions.
        #[cfg(unix)]
        if path == self.record_path {
            use std::os::unix::fs::OpenOptionsExt;
            fs::File::options().append(true).create(true).mode(0o600).open(path)?;
        }
        lock.write(path, bytes)
    }
}
