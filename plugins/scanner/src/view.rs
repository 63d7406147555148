//! The text that a search has so far.

use std::cell::Cell;

/// The most bytes that a search reads before the place where it resumes.
pub(crate) const LOOKBEHIND: usize = 160;

/// Notes when a search reads past the end of a text that goes on.
pub(crate) struct View<'a> {
    pub text: &'a str,
    pub is_whole: bool,
    needs_more_text: Cell<bool>,
}

impl<'a> View<'a> {
    pub fn new(text: &'a str, is_whole: bool) -> Self {
        Self { text, is_whole, needs_more_text: Cell::new(false) }
    }

    /// Whether the search has read past the end of an unfinished text. Its result is then not
    /// final.
    pub fn needs_more_text(&self) -> bool {
        self.needs_more_text.get()
    }

    /// The byte at `at`, or 0 past the end.
    #[inline]
    pub fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or_else(|| {
            self.needs_more_text.set(!self.is_whole);
            0
        })
    }

    /// The character at `at`, which may be written as `\u00e9`, and its end. Past the end it is NUL.
    #[inline]
    pub fn char(&self, at: usize) -> (char, usize) {
        match self.byte(at) {
            b'\\' | 0x80.. => self.unusual_char(at),
            ascii => (ascii.into(), at + 1),
        }
    }

    fn unusual_char(&self, at: usize) -> (char, usize) {
        if let Some(end) = self.shape(at, r"\uxxxx", 0) {
            let code = u32::from_str_radix(&self.text[at + 2..end], 16).ok();
            return (code.and_then(char::from_u32).unwrap_or_default(), end);
        }
        let c = match self.byte(at) {
            ascii @ ..0x80 => ascii.into(),
            _ => self.text[at..].chars().next().unwrap_or_default(),
        };
        (c, at + c.len_utf8())
    }

    /// The two bytes before `at`, with 0 before the start.
    #[inline]
    pub fn before(&self, at: usize) -> [u8; 2] {
        [2, 1].map(|back| at.checked_sub(back).map_or(0, |at| self.text.as_bytes()[at]))
    }

    /// At most `limit` bytes before `at`.
    #[inline]
    pub fn behind(&self, at: usize, limit: usize) -> &'a [u8] {
        &self.text.as_bytes()[at.saturating_sub(limit)..at]
    }

    /// Whether no word runs into `at`. An escape such as `\n` or `\u003c` is no word.
    #[inline]
    pub fn starts_word(&self, at: usize) -> bool {
        let before = self.before(at);
        !before[1].is_ascii_alphanumeric()
            || is_escape(before)
            || matches!(self.behind(at, 6), [b'\\', b'u', _, _, _, _])
    }

    /// The end of the bytes from `start` that `belong`, of which at most `limit` are taken.
    #[inline]
    pub fn run(&self, start: usize, limit: usize, belongs: impl Fn(u8) -> bool) -> usize {
        let known = self.text.as_bytes().get(start..).unwrap_or_default();
        let known = &known[..known.len().min(limit)];
        match known.iter().position(|byte| !belongs(*byte)) {
            Some(length) => start + length,
            None => (start + known.len()..start + limit)
                .find(|&at| !belongs(self.byte(at)))
                .unwrap_or(start + limit),
        }
    }

    /// The start of the bytes before `end` that `belong`, of which at most `limit` are taken.
    #[inline]
    pub fn run_back(&self, end: usize, limit: usize, belongs: impl Fn(u8) -> bool) -> usize {
        end - self.behind(end, limit).iter().rev().take_while(|byte| belongs(**byte)).count()
    }

    /// The end of `shape`, if it stands at `start`. In it, `d` stands for any digit, `x` for any
    /// hexadecimal digit and `_` for `separator`.
    #[inline]
    pub fn shape(&self, start: usize, shape: &str, separator: u8) -> Option<usize> {
        let fits = shape.bytes().zip(start..).all(|(wanted, at)| match wanted {
            b'd' => self.byte(at).is_ascii_digit(),
            b'x' => self.byte(at).is_ascii_hexdigit(),
            b'_' => self.byte(at) == separator,
            _ => self.byte(at) == wanted,
        });
        fits.then_some(start + shape.len())
    }

    /// The end of `literal`, if it stands at `start`.
    #[inline]
    pub fn literal(&self, start: usize, literal: &str) -> Option<usize> {
        let fits = literal.bytes().zip(start..).all(|(wanted, at)| self.byte(at) == wanted);
        fits.then_some(start + literal.len())
    }
}

/// Whether these are a control character as JSON writes it.
pub(crate) fn is_escape(bytes: [u8; 2]) -> bool {
    matches!(bytes, [b'\\', b'n' | b'r' | b't' | b'b' | b'f'])
}

/// A table of the letters, the digits and `others`. A look-up is quicker than several comparisons.
pub(crate) const fn alphanumeric_or(others: &[u8]) -> [bool; 256] {
    let (mut table, mut index) = ([false; 256], 0);
    while index < 256 {
        table[index] = (index as u8).is_ascii_alphanumeric();
        index += 1;
    }
    index = 0;
    while index < others.len() {
        table[others[index] as usize] = true;
        index += 1;
    }
    table
}
