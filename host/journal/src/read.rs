//! Reads a journal file line by line, and recognises repeated records.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, Read};

use crate::record::{MAX_LINE_BYTES, Record};

/// Reads lines, with a limit on the memory that one line can take.
pub(crate) struct Reader<R> {
    input: R,
    line: Vec<u8>,
}

/// A line as it was read.
pub(crate) struct Line<'a> {
    /// The line's bytes. If it is longer than any record can be, only its start.
    pub(crate) bytes: &'a [u8],
    /// How much of the input it took.
    pub(crate) len: u64,
    /// Whether it ends with a newline. If not, another process may still be writing it.
    pub(crate) is_whole: bool,
}

impl<R: BufRead> Reader<R> {
    pub(crate) fn new(input: R) -> Self {
        Self { input, line: Vec::new() }
    }

    pub(crate) fn next_line(&mut self) -> io::Result<Option<Line<'_>>> {
        // A record may follow the remains of another.
        const LIMIT: usize = 2 * MAX_LINE_BYTES;

        self.line.clear();
        let kept = (&mut self.input).take(LIMIT as u64).read_until(b'\n', &mut self.line)?;
        let has_end = self.line.ends_with(b"\n");
        let skipped = if kept == LIMIT && !has_end { self.input.skip_until(b'\n')? } else { 0 };
        let (len, is_whole) = ((kept + skipped) as u64, has_end || kept == LIMIT);
        Ok((kept > 0).then(|| Line { bytes: self.line.trim_ascii(), len, is_whole }))
    }
}

/// Recognises a second record of the same decision.
///
/// A hook can't know whether the gateway in front of its agent has recorded a call, and a gateway
/// that has restarted can't know whether it has judged a result before. Each records it again,
/// with [`may_repeat`](Record::may_repeat) set.
#[derive(Debug, Default)]
pub(crate) struct Repeats {
    seen: HashSet<u64>,
    hasher: RandomState,
}

impl Repeats {
    /// Whether `record` repeats one that was passed in earlier.
    pub(crate) fn is_repeat(&mut self, record: &Record) -> bool {
        let Record { id, call_id, hook, plugin, decision, enforced, .. } = record;
        // A denial that is made again has the same id again.
        let has_own_id = call_id.is_empty() || *enforced && record.is_denial();
        let subject = if has_own_id { id } else { call_id };
        let key = self.hasher.hash_one((subject, hook, plugin, decision, enforced));
        !self.seen.insert(key) && record.may_repeat
    }
}
