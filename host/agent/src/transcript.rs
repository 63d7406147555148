//! A conversation on disk: a header, then one line of JSON for each run.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use praisonai_host::dispatch::new_id;
use praisonai_host_base::file;
use praisonai_plugin_api::{List, Map, Text, Value};
use serde::Deserialize;

use crate::Error;

const FORMAT: &str = "praisonai-transcript";
const VERSION: u64 = 1;
/// The most bytes in a transcript that is read.
const MAX_BYTES: u64 = 1 << 30;

/// The file that a conversation is stored in. Only its owner can read it, and only one session at
/// a time can have it open. Lines are only ever appended, so a kill loses at most the last.
#[derive(Debug)]
pub struct Transcript {
    path: PathBuf,
    id: Text,
    working_dir: Text,
    messages: List,
    /// Nothing is made until there is something to store.
    file: Option<File>,
    /// Where the last whole line ends.
    length: u64,
}

/// One line: the history is its first `keep` messages, followed by these.
#[derive(Deserialize)]
struct Record {
    keep: usize,
    messages: List,
}

impl Transcript {
    /// A new transcript in `folder`, named `ID.jsonl`, of a conversation held in `working_dir`.
    pub fn create(folder: &Path, working_dir: &Path) -> Self {
        let (id, working_dir) = (new_id(), working_dir.to_string_lossy().into());
        let path = folder.join(format!("{id}.jsonl"));
        Self { path, id, working_dir, messages: List::new(), file: None, length: 0 }
    }

    /// Opens a transcript to go on with it.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::read(path).map_err(|cause| Error::Transcript { path: path.into(), cause })
    }

    /// The transcript in `folder` that was last written to from `working_dir`.
    pub fn latest(folder: &Path, working_dir: &Path) -> Option<PathBuf> {
        let dated = folder.read_dir().ok()?.flatten();
        let dated = dated.filter_map(|it| Some((it.metadata().ok()?.modified().ok()?, it.path())));
        let mut dated: Vec<_> = dated.collect();
        dated.sort();
        dated.into_iter().rev().map(|(_, path)| path).find(|path| {
            let header = file::open(path, MAX_BYTES).and_then(|(file, _)| {
                header(
                    &io::BufRead::split(io::BufReader::new(file), b'\n')
                        .next()
                        .transpose()?
                        .unwrap_or_default(),
                )
            });
            header.is_ok_and(|header| header["working_dir"] == *working_dir.to_string_lossy())
        })
    }

    /// The session's id.
    pub fn id(&self) -> &Text {
        &self.id
    }

    /// Its file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn take_messages(&mut self) -> List {
        std::mem::take(&mut self.messages)
    }

    fn read(path: &Path) -> io::Result<Self> {
        file::open(path, MAX_BYTES)?;
        let mut file = lock(OpenOptions::new().read(true).write(true).open(path)?)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let mut lines = bytes.split_inclusive(|byte| *byte == b'\n').zip(1..);
        let first = lines.next().map_or(&[][..], |(line, _)| line);
        let header = header(first)?;
        let (mut messages, mut length) = (Vec::new(), first.len());
        for (line, number) in lines {
            match serde_json::from_slice::<Record>(line) {
                Ok(record) if record.keep <= messages.len() => {
                    messages.truncate(record.keep);
                    messages.extend_from_slice(&record.messages);
                }
                _ if line.trim_ascii().is_empty() => {}
                // A write that was cut short. The next one replaces it.
                Err(_) if !line.ends_with(b"\n") => break,
                _ => return Err(io::Error::other(format!("line {number} is damaged"))),
            }
            length += line.len();
        }
        file.set_len(length as u64)?;
        if !bytes[..length].ends_with(b"\n") {
            file.seek(SeekFrom::End(0))?;
            file.write_all(b"\n")?;
            length += 1;
        }
        let text = |key: &str| header[key].as_text().cloned().unwrap_or_default();
        let (id, working_dir, messages) =
            (text("session_id"), text("working_dir"), messages.into());
        Ok(Self {
            path: path.into(),
            id,
            working_dir,
            messages,
            file: Some(file),
            length: length as u64,
        })
    }

    /// Stores that the history is now its first `keep` messages, followed by these.
    pub(crate) fn append(&mut self, keep: usize, messages: List) -> Result<(), Error> {
        let record = Map::from([("keep", keep)]).with("messages", messages);
        self.write(record).map_err(|cause| Error::Transcript { path: self.path.clone(), cause })
    }

    fn write(&mut self, record: Map) -> io::Result<()> {
        let mut lines = Value::from(record).to_json() + "\n";
        if self.length == 0 {
            let header = Map::from([("format", FORMAT)]).with("version", VERSION);
            let header = header.with("session_id", &self.id).with("working_dir", &self.working_dir);
            lines = format!("{}\n{lines}", Value::from(header));
        }
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(lock(create_private(&self.path)?)?),
        };
        // An earlier write may have failed halfway.
        file.set_len(self.length)?;
        file.seek(SeekFrom::End(0))?;
        file.write_all(lines.as_bytes())?;
        file.sync_data()?;
        self.length += lines.len() as u64;
        Ok(())
    }
}

fn header(line: &[u8]) -> io::Result<Value> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    let header = Value::from_slice(line).unwrap_or_default();
    match header["version"].as_u64().filter(|_| header["format"] == FORMAT) {
        Some(VERSION) => Ok(header),
        Some(other) => Err(io::Error::other(format!(
            "this transcript is of version {other}, and we read version {VERSION}; update praisonai"
        ))),
        None => Err(io::Error::other("this is not a transcript in UTF-8")),
    }
}

fn lock(file: File) -> io::Result<File> {
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(io::Error::other("another session has it open")),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn create_private(path: &Path) -> io::Result<File> {
    let (mut folder, mut file) = (DirBuilder::new(), OpenOptions::new());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folder.mode(0o700);
        file.mode(0o600);
    }
    folder.recursive(true).create(path.parent().unwrap_or(path))?;
    file.write(true).create_new(true).open(path)
}
