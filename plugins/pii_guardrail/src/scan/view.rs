//! The text that a search has so far.

use std::cell::Cell;

/// The most bytes before a match that a search reads.
pub(super) const LOOKBEHIND: usize = 2;

/// Notes when a search reads past the end of a text that goes on.
pub(super) struct View<'a> {
    pub text: &'a str,
    pub is_whole: bool,
    starved: Cell<bool>,
}

impl<'a> View<'a> {
    pub fn new(text: &'a str, is_whole: bool) -> Self {
        Self { text, is_whole, starved: Cell::new(false) }
    }

    /// Whether a decision has rested on a byte that is yet to come, and so does not count.
    pub fn is_starved(&self) -> bool {
        self.starved.get()
    }

    /// The byte at `at`, or 0 past the end.
    #[inline]
    pub fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or_else(|| {
            self.starved.set(!self.is_whole);
            0
        })
    }

    /// The character that starts at `at`, or NUL past the end.
    pub fn char(&self, at: usize) -> char {
        match self.byte(at) {
            ascii @ ..0x80 => ascii.into(),
            _ => self.text[at..].chars().next().unwrap_or_default(),
        }
    }

    /// The two bytes before `at`, with 0 before the start.
    #[inline]
    pub fn before(&self, at: usize) -> [u8; LOOKBEHIND] {
        [2, 1].map(|back| at.checked_sub(back).map_or(0, |at| self.text.as_bytes()[at]))
    }

    /// Whether no word runs into `at`. The letter of an escape such as `\n` is no word.
    #[inline]
    pub fn starts_word(&self, at: usize) -> bool {
        let before = self.before(at);
        !before[1].is_ascii_alphanumeric() || is_escape(before)
    }

    /// The end of the bytes from `start` that `belong`, of which at most `limit` are taken.
    #[inline]
    pub fn run(&self, start: usize, limit: usize, belongs: impl Fn(u8) -> bool) -> usize {
        (start..start + limit).find(|&at| !belongs(self.byte(at))).unwrap_or(start + limit)
    }

    /// The end of `shape`, if it stands at `start`. In it, `d` stands for any digit and `_` for
    /// `separator`.
    #[inline]
    pub fn shape(&self, start: usize, shape: &str, separator: u8) -> Option<usize> {
        let fits = shape.bytes().zip(start..).all(|(wanted, at)| match wanted {
            b'd' => self.byte(at).is_ascii_digit(),
            b'_' => self.byte(at) == separator,
            _ => self.byte(at) == wanted,
        });
        fits.then_some(start + shape.len())
    }
}

pub(super) fn is_escape(bytes: [u8; 2]) -> bool {
    matches!(bytes, [b'\\', b'n' | b'r' | b't'])
}
