//! A search that starts from any of a few fixed strings.

use aho_corasick::{AhoCorasick, Input, MatchKind};

use crate::view::View;

/// No string may hold another, so the first that ends is also the first that starts.
pub(crate) struct Needles {
    strings: Vec<String>,
    finder: AhoCorasick,
}

impl Needles {
    pub fn new(strings: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let strings: Vec<String> = strings.into_iter().map(Into::into).collect();
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(&strings);
        Self { finder: finder.expect("the strings are few"), strings }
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
        while let Some(hit) = self.finder.find(Input::new(text).span(next..text.len())) {
            next = visit(hit.pattern().as_usize(), hit.start(), hit.end());
            if view.is_starved() {
                return hit.start();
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
