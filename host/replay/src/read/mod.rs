//! Reads recordings into events, on a thread of its own.
//!
//! Each line says by its own keys whose format it has. So a damaged first line costs no other, and
//! files can be joined in a pipe.

mod claude_code;
mod codex;
mod collector;
mod input;
mod journal;
mod json;
mod transcript;

use std::io;
use std::sync::mpsc::{self, Receiver, SendError, SyncSender};
use std::thread::{self, JoinHandle};

use praisonai_host_journal::{Damaged, Period};

use crate::find::Source;
use claude_code::ClaudeCode;
use codex::Codex;
use collector::Collector;
pub(crate) use collector::Item;
use input::{Input, Line, MAX_LINE_BYTES};
use json::Row;
use transcript::Transcript;

/// A batch is handed over at so many items, or after so much input.
const BATCH_ITEMS: usize = 1_024;
const BATCH_BYTES: usize = 1 << 20;
/// How many batches the reader may be ahead.
const QUEUED_BATCHES: usize = 4;
/// How many damaged lines of one file get a warning of their own.
const MAX_WARNINGS: u64 = 5;

pub(crate) struct Reading {
    batches: Receiver<Batch>,
    thread: JoinHandle<Counts>,
}

pub(crate) struct Batch {
    pub items: Vec<Item>,
    /// How much of all the files has been read by now.
    pub read_bytes: u64,
}

#[derive(Default)]
pub(crate) struct Counts {
    pub files: u64,
    pub damaged_lines: u64,
    pub decisions_without_events: u64,
    pub errors: u64,
}

impl Reading {
    pub fn start(sources: Vec<Source>, period: Period) -> io::Result<Self> {
        let (sender, batches) = mpsc::sync_channel(QUEUED_BATCHES);
        let read = move || {
            let (collector, counts) = (Collector::new(period), Counts::default());
            let mut reader = Reader { collector, sender, counts, earlier_bytes: 0 };
            // It fails only when nobody listens any more.
            _ = sources.iter().try_for_each(|source| reader.read(source));
            let decisions_without_events = reader.collector.decisions_without_events();
            Counts { decisions_without_events, ..reader.counts }
        };
        Ok(Self { batches, thread: thread::Builder::new().name("replay".into()).spawn(read)? })
    }

    pub fn next_batch(&self) -> Option<Batch> {
        self.batches.recv().ok()
    }

    /// Call it once there are no more batches.
    pub fn finish(self) -> Counts {
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

struct Reader {
    collector: Collector,
    sender: SyncSender<Batch>,
    counts: Counts,
    /// The size of the files before this one.
    earlier_bytes: u64,
}

/// What is known of the file that is being read.
#[derive(Default)]
struct File {
    claude_code: ClaudeCode,
    codex: Codex,
    transcript: Transcript,
    /// Whether a line has had a format that we know.
    is_recording: bool,
    has_lines: bool,
    damaged_lines: u64,
}

impl Reader {
    fn read(&mut self, source: &Source) -> Result<(), SendError<Batch>> {
        let (name, mut file) = (source.path.display().to_string(), File::default());
        self.collector.start_file(&name);
        let mut failure = match Input::open(&source.path) {
            Ok(mut input) => self.read_lines(&mut input, &mut file)?.err(),
            Err(cause) => Some(cause),
        };
        self.collector.end_file();
        if source.is_named && file.has_lines && !file.is_recording {
            let cause = "it is no journal, transcript, or session of Claude Code or Codex";
            failure.get_or_insert(io::Error::other(cause));
        }
        if let Some(cause) = failure {
            self.counts.errors += 1;
            self.collector.warn(format!("Can't read {name}: {cause}"));
        } else if file.damaged_lines > MAX_WARNINGS {
            let count = file.damaged_lines;
            self.collector.warn(format!("In all, {count} lines of {name} are left out."));
        }
        self.counts.files += u64::from(file.is_recording);
        self.counts.damaged_lines += file.damaged_lines;
        self.earlier_bytes += source.bytes;
        self.send(0)
    }

    /// The outer error is that nobody listens.
    fn read_lines(
        &mut self,
        input: &mut Input,
        file: &mut File,
    ) -> Result<io::Result<()>, SendError<Batch>> {
        let mut unsent_bytes = 0;
        loop {
            self.collector.line += 1;
            let read = match input.next_line() {
                Ok(Some(Line::Whole([]))) => Ok(()),
                Ok(Some(Line::Whole(line))) => {
                    (unsent_bytes, file.has_lines) = (unsent_bytes + line.len(), true);
                    file.read(line, &mut self.collector)
                }
                Ok(Some(Line::TooLong)) => Err(format!("it is over {} MiB", MAX_LINE_BYTES >> 20)),
                ended => return Ok(ended.map(drop)),
            };
            if let Err(cause) = read {
                file.damaged_lines += 1;
                if file.damaged_lines <= MAX_WARNINGS {
                    self.collector.warn_of_line(&cause);
                }
            }
            // A pipe may now be silent for a long time.
            let is_due = self.collector.items.len() >= BATCH_ITEMS || input.is_drained();
            if is_due || unsent_bytes >= BATCH_BYTES {
                unsent_bytes = 0;
                self.send(input.read_bytes())?;
            }
        }
    }

    fn send(&mut self, bytes_of_file: u64) -> Result<(), SendError<Batch>> {
        let items = std::mem::take(&mut self.collector.items);
        self.sender.send(Batch { items, read_bytes: self.earlier_bytes + bytes_of_file })
    }
}

impl File {
    /// The error says what is wrong with the line.
    fn read(&mut self, line: &[u8], collector: &mut Collector) -> Result<(), String> {
        let row = (!line.starts_with(journal::START)).then(|| Row::parse(line));
        let read = match row {
            Some(Ok(row)) if row.payload.is_some() => self.codex.read(&row, collector),
            Some(Ok(row)) if ClaudeCode::recognises(&row) => self.claude_code.read(&row, collector),
            Some(Ok(row)) if Transcript::recognises(&row) => self.transcript.read(&row, collector),
            Some(Ok(row)) if row.v.is_none() => return Ok(()),
            // The journal finds a record even behind the remains of another.
            row => match (journal::read(line, collector), row) {
                (Ok(()), _) => Ok(()),
                (Err(Damaged::Unreadable), Some(Err(cause))) => return Err(cause),
                (Err(damaged), _) => Err(damaged.to_string()),
            },
        };
        self.is_recording = true;
        read
    }
}
