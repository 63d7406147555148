//! Tells what JSON text would cost to parse, before it is parsed.

use std::ops::Range;

use crate::json::{CONTAINER_BYTES, VALUE_BYTES};

/// A body with no more values than this is parsed without a survey, and keeps its lists of numbers.
pub(crate) const MANY_VALUES: usize = 200_000;
/// So is a smaller body, whose values are not worth counting.
const LARGE_BYTES: usize = 1 << 20;
/// A shorter list would gain little by being kept as text.
const LONG_LIST_BYTES: usize = 1 << 10;
/// The parser reads no deeper.
const MAX_DEPTH: usize = 100;

#[derive(Default)]
pub(crate) struct Survey {
    /// About how many bytes its values would take beside their text, with those in calls' arguments.
    pub bytes: usize,
    /// Where long lists of numbers are or may be, in order.
    pub spans: Vec<(Span, Range<usize>)>,
}

#[derive(PartialEq)]
pub(crate) enum Span {
    /// A list that holds only numbers, or lists of them.
    Numbers,
    /// A string that holds a call's arguments as JSON.
    Arguments,
}

impl Survey {
    /// Whether `json` may have very many values. This is much quicker than a survey.
    pub fn is_needed(json: &[u8]) -> bool {
        let count = |byte| memchr::memchr_iter(byte, json).count();
        json.len() >= LARGE_BYTES && b",[{".map(count).iter().sum::<usize>() > MANY_VALUES
    }

    /// It takes any text, and leaves faults to the parser.
    pub fn of(json: &[u8]) -> Self {
        let (mut survey, mut at, mut key) = (Self::default(), 0, &[][..]);
        // Where each list starts that is open, and has held only numbers so far.
        let mut open = Vec::new();
        while let Some(byte) = json.get(at) {
            survey.bytes += cost(byte);
            let mut end = at + 1;
            match byte {
                b'0'..=b'9' | b',' | b'.' | b'-' | b'+' | b'e' | b'E' => {}
                b' ' | b'\n' | b'\r' | b'\t' => {}
                b'[' if open.len() < MAX_DEPTH => open.push(at),
                b']' => open.pop().into_iter().for_each(|at| survey.note(Span::Numbers, at..end)),
                b'"' => {
                    open.clear();
                    end = string_end(json, end);
                    if std::mem::replace(&mut key, &json[at..end]) == br#""arguments""# {
                        survey.bytes += json[at..end].iter().map(cost).sum::<usize>();
                        survey.note(Span::Arguments, at..end);
                    }
                }
                _ => open.clear(),
            }
            at = end;
        }
        survey
    }

    /// A span takes the place of those within it.
    fn note(&mut self, span: Span, range: Range<usize>) {
        if range.len() >= LONG_LIST_BYTES {
            while self.spans.pop_if(|(_, inner)| inner.start > range.start).is_some() {}
            self.spans.push((span, range));
        }
    }
}

fn cost(byte: &u8) -> usize {
    match byte {
        b',' => VALUE_BYTES,
        b'[' | b'{' => VALUE_BYTES + CONTAINER_BYTES,
        _ => 0,
    }
}

/// The position after the quote that closes a string whose text starts at `at`.
fn string_end(json: &[u8], mut at: usize) -> usize {
    while let Some(skipped) = json.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        at += skipped + 1;
        if json[at - 1] == b'"' {
            return at;
        }
        at += 1;
    }
    json.len()
}
