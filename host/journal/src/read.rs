//! Reads records, a line at a time.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, Read};

use crate::record::{Damaged, MAX_LINE_BYTES, Record};

/// The records of one file. A damaged line costs only itself.
#[derive(Debug)]
pub struct Reader<R> {
    input: R,
    line: Vec<u8>,
}

/// A line as it was read.
pub(crate) struct Line<'a> {
    /// Its start, if it is longer than any record.
    pub(crate) bytes: &'a [u8],
    /// How much of the input it took.
    pub(crate) len: u64,
    /// Whether it has its line end. One that has not may still be being written.
    pub(crate) is_whole: bool,
}

impl<R: BufRead> Reader<R> {
    /// A reader of `input`.
    pub fn new(input: R) -> Self {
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

impl<R: BufRead> Iterator for Reader<R> {
    type Item = io::Result<Result<Record, Damaged>>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.next_line().transpose()? {
                Ok(Line { bytes: [], .. }) => {}
                line => return Some(line.map(|line| Record::parse(line.bytes))),
            }
        }
    }
}

/// Tells the second record of a decision from the first.
///
/// A hook can't know whether the gateway in front of its agent has recorded a call, and a gateway
/// that has restarted can't know whether it has judged a result before. Each records it again,
/// with [`may_repeat`](Record::may_repeat) set.
#[derive(Debug, Default)]
pub struct Repeats {
    seen: HashSet<u64>,
    hasher: RandomState,
}

impl Repeats {
    /// Whether `record` repeats one that this has been shown.
    pub fn is_repeat(&mut self, record: &Record) -> bool {
        let Record { id, call_id, hook, plugin, decision, enforced, .. } = record;
        // A denial that is made again has the same id again.
        let has_own_id = call_id.is_empty() || *enforced && record.is_denial();
        let subject = if has_own_id { id } else { call_id };
        let key = self.hasher.hash_one((subject, hook, plugin, decision, enforced));
        !self.seen.insert(key) && record.may_repeat
    }
}
