//! A search that starts from any of a few fixed strings.

use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, Input, MatchKind};

use crate::view::View;

/// Up to 64 strings of two or more bytes. None may hold another, so the first that ends is also the
/// first that starts.
pub(crate) struct Needles {
    strings: Vec<String>,
    longest: usize,
    /// It takes long to build, and a process that sees only short texts never needs it.
    finder: OnceLock<AhoCorasick>,
    /// For each byte, the strings that start with it and those that have it second, a bit each.
    places: [[u64; 256]; 2],
}

/// How many places after a hit are tried one by one. Each start of the finder costs as much as that.
const NEARBY: usize = 10;
/// Until the finder has been built, all places in a text of up to this length are tried one by one.
const SHORT: usize = 1_000;

impl Needles {
    pub fn new(strings: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let strings: Vec<String> = strings.into_iter().map(Into::into).collect();
        let longest = strings.iter().map(String::len).max().unwrap_or_default();
        let mut places = [[0; 256]; 2];
        for (index, string) in strings.iter().enumerate() {
            places
                .iter_mut()
                .zip(string.bytes())
                .for_each(|(it, byte)| it[usize::from(byte)] |= 1 << index);
        }
        Self { strings, longest, finder: OnceLock::new(), places }
    }

    /// The index and the start of the first string from `from` on.
    #[inline]
    fn next(&self, text: &[u8], from: usize, follows_hit: bool) -> Option<(usize, usize)> {
        let is_short = text.len() <= SHORT && self.finder.get().is_none();
        let tried = if is_short { SHORT } else { NEARBY * usize::from(follows_hit) };
        let nearby = text[from..].windows(2).take(tried);
        for (at, pair) in (from..).zip(nearby) {
            let mut indexes =
                self.places[0][usize::from(pair[0])] & self.places[1][usize::from(pair[1])];
            while indexes != 0 {
                let index = indexes.trailing_zeros() as usize;
                let string = self.strings[index].as_bytes();
                if text[at..].iter().zip(string).take_while(|(a, b)| a == b).count() == string.len()
                {
                    return Some((index, at));
                }
                indexes &= indexes - 1;
            }
        }
        if is_short {
            return None;
        }
        let finder = self.finder.get_or_init(|| {
            let built =
                AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(&self.strings);
            built.expect("the strings are few")
        });
        let hit = finder.find(Input::new(text).span(from..text.len()))?;
        Some((hit.pattern().as_usize(), hit.start()))
    }

    /// Calls `visit` with the index, start and end of each string from `from` on. It returns where
    /// to go on. The result is where to resume once there is more text.
    pub fn search(
        &self,
        view: &View<'_>,
        from: usize,
        mut visit: impl FnMut(usize, usize, usize) -> usize,
    ) -> usize {
        let (text, mut next) = (view.text.as_bytes(), from);
        while let Some((index, start)) = self.next(text, next, next > from) {
            next = visit(index, start, start + self.strings[index].len());
            if view.needs_more_text() {
                return start;
            }
        }
        if view.is_whole {
            return text.len();
        }
        let begins_one = |&at: &usize| {
            let mut strings = self.strings.iter().map(String::as_bytes);
            strings.any(|it| it[0] == text[at] && it.starts_with(&text[at..]))
        };
        let undecided = text.len().saturating_sub(self.longest).max(next);
        (undecided..text.len()).find(begins_one).unwrap_or(text.len())
    }
}
