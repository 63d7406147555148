//! Rejoins UTF-16 surrogate pairs that a model's stream splits across two events.
//!
//! A server written in JavaScript may end one event with `\ud83d` and start the next with
//! `\ude00`. Read apart, each half would become the replacement character.

use std::collections::BTreeMap;
use std::ops::Range;

pub use praisonai_plugin_abi::replace_lone_surrogates;
use serde_json::value::RawValue;

/// The length of an escape such as `\ud83d`.
const ESCAPE: usize = 6;
/// How many lines may pass before a first half is taken to have no second.
const MAX_HELD_LINES: usize = 256;
/// No API streams text from deeper in an event, or under longer keys.
const MAX_DEPTH: usize = 10;
const MAX_FIELD: usize = 256;

/// Filters the bytes of server-sent events, or of JSON lines, of any API.
///
/// A line with a string that ends in the first half of a pair is held, with those behind it, until
/// the same field of the same choice, block or call comes again. If that starts with a second half,
/// the half is moved to the first. No other byte changes.
pub struct PairJoiner {
    /// Whole lines that are held, and then the start of a line.
    buffer: Vec<u8>,
    /// Where that last line starts.
    line: usize,
    waiting: Vec<FirstHalf>,
    max_bytes: usize,
}

struct FirstHalf {
    field: String,
    /// Its end in the buffer.
    end: usize,
    lines_since: usize,
}

impl PairJoiner {
    /// A joiner that buffers at most `max_bytes`. Past that, it passes them on unchanged.
    pub fn new(max_bytes: usize) -> Self {
        Self { buffer: Vec::new(), line: 0, waiting: Vec::new(), max_bytes }
    }

    /// Takes the next bytes, and returns the lines that are ready, if any.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', bytes) {
            self.buffer.extend_from_slice(&bytes[start..=end]);
            self.end_line();
            start = end + 1;
        }
        self.buffer.extend_from_slice(&bytes[start..]);
        if self.buffer.len() > self.max_bytes {
            return self.finish();
        }
        if self.line == 0 || !self.waiting.is_empty() {
            return Vec::new();
        }
        let rest = self.buffer.split_off(std::mem::take(&mut self.line));
        std::mem::replace(&mut self.buffer, rest)
    }

    /// Returns all that is held, when the stream has ended.
    pub fn finish(&mut self) -> Vec<u8> {
        std::mem::replace(self, Self::new(self.max_bytes)).buffer
    }

    fn end_line(&mut self) {
        let line = &self.buffer[self.line..];
        if !self.waiting.is_empty() || has_first_half(line) {
            for (field, text) in strings(line) {
                self.join(field, self.line + text.start..self.line + text.end);
            }
            self.waiting.retain_mut(|half| {
                half.lines_since += 1;
                half.lines_since <= MAX_HELD_LINES
            });
        }
        self.line = self.buffer.len();
    }

    /// `text` is what lies between a string's quotes. Only the bytes before its end can move.
    fn join(&mut self, field: String, text: Range<usize>) {
        let bytes = &self.buffer[text.clone()];
        let (continues, is_cut) = (is_half(bytes, b"cdefCDEF"), ends_in_first_half(bytes));
        let earlier = self.waiting.iter().position(|half| half.field == field);
        if let Some(first) = earlier.map(|at| self.waiting.remove(at))
            && continues
        {
            self.buffer[first.end..text.start + ESCAPE].rotate_right(ESCAPE);
            let moved = self.waiting.iter_mut().filter(|half| half.end > first.end);
            moved.for_each(|half| half.end += ESCAPE);
        }
        if is_cut && self.waiting.len() < MAX_HELD_LINES {
            self.waiting.push(FirstHalf { field, end: text.end, lines_since: 0 });
        }
    }
}

/// Whether `bytes` start with the escape of a surrogate whose second digit is one of `digits`.
fn is_half(bytes: &[u8], digits: &[u8]) -> bool {
    matches!(bytes, [b'\\', b'u', b'd' | b'D', digit, ..] if digits.contains(digit))
}

fn ends_in_first_half(text: &[u8]) -> bool {
    text.split_last_chunk::<ESCAPE>().is_some_and(|(before, last)| {
        let backslashes = || before.iter().rev().take_while(|byte| **byte == b'\\').count();
        is_half(last, b"89abAB") && backslashes() % 2 == 0
    })
}

/// A quick test, which spares most lines from being parsed.
fn has_first_half(line: &[u8]) -> bool {
    let mut escapes = memchr::memchr_iter(b'\\', line).map(|at| &line[at..]);
    escapes.any(|rest| is_half(rest, b"89abAB") && rest.get(ESCAPE) == Some(&b'"'))
}

/// The strings of a line that are not empty, in order, each with the name of its field.
fn strings(line: &[u8]) -> Vec<(String, Range<usize>)> {
    let mut found = Vec::new();
    if let Ok(event) = serde_json::from_slice(line.strip_prefix(b"data:").unwrap_or(line)) {
        walk(event, "", 0, &mut |field, text| {
            let start = text.as_ptr().addr() - line.as_ptr().addr();
            found.push((field.to_owned(), start..start + text.len()));
        });
    }
    found.sort_by_key(|(_, text)| text.start);
    found
}

/// A field is named by the keys that lead to it, and by each `index` on the way, which is how the
/// APIs tell choices, blocks and calls apart.
fn walk(value: &RawValue, field: &str, depth: usize, visit: &mut impl FnMut(&str, &str)) {
    let json = value.get();
    match json.as_bytes() {
        _ if depth > MAX_DEPTH || field.len() > MAX_FIELD => {}
        [b'"', _, .., b'"'] => visit(field, &json[1..json.len() - 1]),
        [b'[', ..] => {
            let items: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
            items.into_iter().for_each(|item| walk(item, field, depth + 1, visit));
        }
        [b'{', ..] => {
            let entries: BTreeMap<&str, &RawValue> = serde_json::from_str(json).unwrap_or_default();
            let indexes = entries.iter().filter(|(key, _)| key.ends_with("index"));
            let indexes: Vec<u32> =
                indexes.filter_map(|(_, it)| it.get().parse().ok()).take(4).collect();
            for (key, entry) in entries {
                walk(entry, &format!("{field}{indexes:?}{key}"), depth + 1, visit);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks the result for every size of the network's chunks.
    #[track_caller]
    fn check(sent: &str, expected: &str) {
        for size in 1..=sent.len() {
            let mut joiner = PairJoiner::new(1 << 20);
            let mut got =
                Vec::from_iter(sent.as_bytes().chunks(size).flat_map(|it| joiner.feed(it)));
            got.extend(joiner.finish());
            assert_eq!(String::from_utf8(got).unwrap(), expected, "in chunks of {size}");
        }
    }

    fn events(pieces: &[(u8, &str)]) -> String {
        let event = |(index, text): &(u8, &str)| {
            format!(
                "event: e\r\ndata: {{\"c\":[{{\"d\":{{\"t\":\"{text}\"}},\"index\":{index}}}]}}\r\n\r\n"
            )
        };
        pieces.iter().map(event).collect()
    }

    #[test]
    fn a_second_half_moves_to_its_first() {
        check(
            &events(&[(0, r"a\ud83d"), (0, ""), (0, r"\uDE00\uD83D"), (0, r"\ude01b")]),
            &events(&[(0, r"a\ud83d\uDE00"), (0, ""), (0, r"\uD83D\ude01"), (0, "b")]),
        );
        check(
            "{\"t\":\"\\ud83d\"}\n{\"t\":\"\\ude00\"}\n",
            "{\"t\":\"\\ud83d\\ude00\"}\n{\"t\":\"\"}\n",
        );
    }

    #[test]
    fn choices_that_take_turns_keep_their_own_halves() {
        check(
            &events(&[(0, r"\ud83d"), (1, r"\ud83e"), (0, r"\ude00"), (1, r"\udd14")]),
            &events(&[(0, r"\ud83d\ude00"), (1, r"\ud83e\udd14"), (0, ""), (1, "")]),
        );
    }

    #[test]
    fn nothing_else_changes() {
        for pieces in [
            &[(0, r"\ud83d")][..],
            &[(0, r"\ud83d"), (0, "x"), (0, r"\ude00")],
            &[(0, r"\ud83d"), (1, r"\ude00")],
            &[(0, r"\\ud83d"), (0, r"\ude00")],
        ] {
            let sent = events(pieces) + "data: [DONE]";
            check(&sent, &sent);
        }
    }

    #[test]
    fn lines_are_held_only_for_a_half_and_within_the_limits() {
        let (whole, cut) = (events(&[(0, r"\ud83d\ude00")]), events(&[(0, r"\ud83d")]));
        let mut joiner = PairJoiner::new(1000);
        assert_eq!(joiner.feed(whole.as_bytes()), whole.as_bytes());
        assert_eq!(joiner.feed(cut.as_bytes()), b"");
        assert_eq!(joiner.feed(&[b'\n'; MAX_HELD_LINES]).len(), cut.len() + MAX_HELD_LINES);
        assert_eq!(joiner.feed(&[b'x'; 1001]).len(), 1001);
    }
}
