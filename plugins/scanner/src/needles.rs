//! A search that starts from any of a few fixed strings.

use aho_corasick::{AhoCorasick, Input, MatchKind};

use crate::view::View;

/// Up to 64 strings of two or more bytes. None may hold another, so the first that ends is also the
/// first that starts.
pub(crate) struct Needles {
    strings: Vec<String>,
    finder: AhoCorasick,
    /// For each byte, the strings that start with it and those that have it second, a bit each.
    places: [[u64; 256]; 2],
}

/// How many places after a hit are tried one by one. Each start of the finder costs as much as that.
const NEARBY: usize = 10;

impl Needles {
    pub fn new(strings: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let strings: Vec<String> = strings.into_iter().map(Into::into).collect();
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(&strings);
        let mut places = [[0; 256]; 2];
        for (index, string) in strings.iter().enumerate() {
            places
                .iter_mut()
                .zip(string.bytes())
                .for_each(|(it, byte)| it[usize::from(byte)] |= 1 << index);
        }
        Self { finder: finder.expect("the strings are few"), strings, places }
    }

    /// The index and the start of the first string from `from` on.
    #[inline]
    fn next(&self, text: &[u8], from: usize, follows_hit: bool) -> Option<(usize, usize)> {
        let nearby = text[from..].windows(2).take(if follows_hit { NEARBY } else { 0 });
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
        let hit = self.finder.find(Input::new(text).span(from..text.len()))?;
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
            if view.is_starved() {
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
        let undecided = text.len().saturating_sub(self.finder.max_pattern_len()).max(next);
        (undecided..text.len()).find(begins_one).unwrap_or(text.len())
    }
}
