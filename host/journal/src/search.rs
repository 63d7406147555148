//! Finds records in the journal's files, and goes on from where it stopped.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::Offset;
use memchr::memmem::Finder;
use praisonai_host_base::name;

use crate::files::{self, Listed, Name};
use crate::period::Period;
use crate::read::{Reader, Repeats};
use crate::record::{Damaged, Record};

/// A file system's clock may be this far behind the writer's.
const CLOCK_SLACK: Duration = Duration::from_secs(60);

/// Which records are wanted. The default takes all.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Only those with this id.
    pub id: Option<String>,
    /// Only [denials](Record::is_denial).
    pub denied: bool,
    /// Only those of this time.
    pub period: Period,
    /// Only those of this plugin.
    pub plugin: Option<String>,
    /// Only those of a session whose id starts with this.
    pub session: Option<String>,
}

/// What a search finds on a line.
#[derive(Debug)]
pub enum Found<'a> {
    /// A record that is wanted.
    Record(&'a Record),
    /// A line that is not a record: its file, its number from 1, and why.
    Damaged(&'a Path, u64, Damaged),
}

/// A search of one journal.
#[derive(Debug)]
pub struct Search {
    dir: PathBuf,
    filter: Filter,
    /// A wanted line holds one of these, if there are any. Other lines are not parsed.
    clues: Vec<Finder<'static>>,
    repeats: Repeats,
    progress: HashMap<Name, Progress>,
}

/// How much of a file has been read.
#[derive(Clone, Copy, Debug, Default)]
struct Progress {
    bytes: u64,
    lines: u64,
}

impl Filter {
    /// Whether the record is wanted.
    pub fn takes(&self, record: &Record) -> bool {
        self.period.contains(record.time)
            && (!self.denied || record.is_denial())
            && self.id.as_ref().is_none_or(|id| record.id == *id)
            && self.plugin.as_ref().is_none_or(|plugin| name::same(&record.plugin, plugin))
            && self.session.as_ref().is_none_or(|start| record.session_id.starts_with(start))
    }

    fn clues(&self) -> Vec<&str> {
        let is_never_escaped =
            |text: &&str| text.bytes().all(|it| it.is_ascii_graphic() && !br#""\"#.contains(&it));
        match self.id.as_deref().or(self.session.as_deref()).filter(is_never_escaped) {
            Some(text) => vec![text],
            None if self.denied => vec![r#""deny""#, r#""fail""#],
            None => Vec::new(),
        }
    }

    /// Whether a file can hold a record of the period. It was written on the day in its name.
    fn may_take_from(&self, file: &Listed) -> bool {
        let last = Timestamp::try_from(file.modified + CLOCK_SLACK).unwrap_or(Timestamp::MAX);
        let first = Offset::UTC.to_timestamp(file.name.day.into());
        let first = first.and_then(|it| it.checked_sub(CLOCK_SLACK)).unwrap_or(Timestamp::MIN);
        self.period.since.is_none_or(|since| since <= last)
            && self.period.until.is_none_or(|until| until >= first)
    }
}

impl Search {
    /// A search of the journal in `dir`.
    pub fn new(dir: impl Into<PathBuf>, filter: Filter) -> Self {
        let clues = filter.clues().into_iter().map(|it| Finder::new(it).into_owned()).collect();
        let (repeats, progress) = Default::default();
        Self { dir: dir.into(), filter, clues, repeats, progress }
    }

    /// Calls `visit` for everything written since the last call, oldest first. A line that is
    /// still being written is left for the next call.
    pub fn advance<E: From<io::Error>>(
        &mut self,
        mut visit: impl FnMut(Found<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (listed, known) = (files::list(&self.dir)?, std::mem::take(&mut self.progress));
        for file in listed {
            // A file that has become shorter is a new one with the old name.
            let progress = known.get(&file.name).filter(|it| it.bytes <= file.len);
            let mut progress = progress.copied().unwrap_or_default();
            if progress.bytes < file.len && self.filter.may_take_from(&file) {
                self.read(&file.name.path(&self.dir), &mut progress, &mut visit)?;
            }
            self.progress.insert(file.name, progress);
        }
        Ok(())
    }

    fn read<E: From<io::Error>>(
        &mut self,
        path: &Path,
        progress: &mut Progress,
        visit: &mut impl FnMut(Found<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            opened => opened?,
        };
        file.seek(SeekFrom::Start(progress.bytes))?;
        let mut reader = Reader::new(BufReader::with_capacity(1 << 16, file));
        while let Some(line) = reader.next_line()? {
            let has_clue = |clue: &Finder<'_>| clue.find(line.bytes).is_some();
            let may_be_wanted = self.clues.is_empty() || self.clues.iter().any(has_clue);
            let parsed =
                (may_be_wanted && !line.bytes.is_empty()).then(|| Record::parse(line.bytes));
            if !line.is_whole && !matches!(parsed, Some(Ok(_))) {
                break;
            }
            let number = progress.lines + 1;
            progress.bytes += line.len;
            progress.lines += u64::from(line.is_whole);
            match parsed {
                Some(Ok(record))
                    if self.filter.takes(&record) && !self.repeats.is_repeat(&record) =>
                {
                    visit(Found::Record(&record))?;
                }
                Some(Err(damaged)) => visit(Found::Damaged(path, number, damaged))?,
                _ => {}
            }
        }
        Ok(())
    }
}
