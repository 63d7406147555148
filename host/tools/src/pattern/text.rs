//! Matches text that may be a script, without parsing it.

use std::sync::OnceLock;

use super::anchors::File;
use super::bigrams::Bigrams;
use super::names::wildcard;

/// The characters with which a shell chains, redirects or substitutes.
pub(super) const SHELL_OPERATORS: &[u8] =
    if cfg!(windows) { b";&|<>$`()%^" } else { b";&|<>$`(){}\\" };

/// Text in lower case, without quotes and with single spaces. It also records where a command may
/// start and end.
#[derive(Clone, Debug, Default)]
pub struct LooseText {
    text: String,
    starts: Vec<usize>,
    ends: Vec<usize>,
    bigrams: Bigrams,
}

impl LooseText {
    /// Reads `written`.
    pub fn new(written: &str) -> Self {
        let (mut loose, mut is_start, mut has_gap) = (Self::default(), true, false);
        loose.text.reserve(written.len());
        let mut rest = written;
        while let Some(c) = rest.chars().next() {
            // The ordinary characters of a word are copied together.
            let ordinary = rest.bytes().take_while(is_ordinary).count();
            let piece;
            (piece, rest) = rest.split_at(ordinary.max(c.len_utf8()));
            if matches!(c, '"' | '\'' | '\\') {
                continue;
            } else if matches!(c, ';' | '&' | '|' | ')' | '`' | '}' | '\n') {
                loose.ends.push(loose.text.len());
            }
            if c.is_whitespace() {
                has_gap = !loose.text.is_empty();
            } else {
                if std::mem::take(&mut has_gap) {
                    loose.text.push(' ');
                }
                if std::mem::take(&mut is_start) {
                    loose.starts.push(loose.text.len());
                }
                match c.is_ascii() {
                    true => loose.text.push_str(piece),
                    false => loose.text.extend(c.to_lowercase()),
                }
            }
            is_start |= matches!(c, ';' | '&' | '|' | '(' | '`' | '{' | '\n');
        }
        loose.text.make_ascii_lowercase();
        loose.starts.push(loose.text.len());
        loose.ends.push(loose.text.len());
        Self { bigrams: Bigrams::of(&loose.text), ..loose }
    }

    pub(super) fn as_str(&self) -> &str {
        &self.text
    }
}

/// Whether `byte` is a digit, a letter or other ASCII that neither quotes nor separates commands.
fn is_ordinary(byte: &u8) -> bool {
    matches!(byte, b'*'..=b':' | b'<'..=b'[' | b'_' | b'a'..=b'z')
}

/// A pattern in which `*` stands for any text.
#[derive(Clone, Debug)]
pub struct TextPattern {
    written: String,
    /// The pattern normalised as a [`LooseText`], and the bigrams that a match needs.
    loose: OnceLock<(String, Bigrams)>,
}

impl TextPattern {
    /// Reads `written`.
    pub fn new(written: &str) -> Self {
        Self { written: written.to_owned(), loose: OnceLock::new() }
    }

    /// The pattern as it was written.
    pub fn as_str(&self) -> &str {
        &self.written
    }

    /// Whether it matches all of `text`, or some of the commands that `text` may be a chain of.
    pub fn may_match(&self, text: &LooseText) -> bool {
        let ((pattern, needed), LooseText { text, starts, ends, bigrams }) = (self.loose(), text);
        if !bigrams.has_all(needed) {
            return false;
        }
        let first = pattern.split('*').next().unwrap_or_default();
        let mut found =
            starts.iter().filter(|at| text[**at..].starts_with(first)).map(|at| at + first.len());
        let Some((before, last)) = pattern.rsplit_once('*') else {
            return found.any(|end| ends.binary_search(&end).is_ok());
        };
        let after = |at: usize, piece: &str| Some(at + text[at..].find(piece)? + piece.len());
        let from = found.next().and_then(|at| before.split('*').skip(1).try_fold(at, after));
        from.is_some_and(|from| {
            ends.iter().any(|end| *end >= from && text[from..*end].ends_with(last))
        })
    }

    /// Whether it matches all of `text`, in any case.
    pub fn may_match_whole(&self, text: &str) -> bool {
        wildcard(&self.loose().0, &text.to_lowercase())
    }

    /// A quick test. If it is false, the pattern [matches](Self::may_match_whole) no part of
    /// `file`'s paths.
    pub fn passes_prefilter(&self, file: &File) -> bool {
        file.bigrams().has_all(&self.loose().1)
    }

    fn loose(&self) -> &(String, Bigrams) {
        self.loose.get_or_init(|| {
            let text = LooseText::new(&self.written).text;
            let needed = Bigrams::needed_by(&text);
            (text, needed)
        })
    }

    /// Whether it matches all of `text`, where `*` takes nothing that a shell would act on and no
    /// `..` step. `**` takes any text.
    pub fn covers(&self, text: &str) -> bool {
        let pattern = self.written.as_bytes();
        if self.written == "**" {
            return true;
        } else if has_parent_step(text) && !has_parent_step(&self.written) {
            return false;
        }
        // Whether the text so far matches each beginning of the pattern.
        let mut reached: Vec<_> =
            (0..=pattern.len()).map(|end| pattern[..end].iter().all(|it| *it == b'*')).collect();
        for byte in text.bytes() {
            let is_inert = !SHELL_OPERATORS.contains(&byte) && !byte.is_ascii_control();
            let mut before = std::mem::take(&mut reached[0]);
            for (at, expected) in pattern.iter().enumerate() {
                let takes = is_inert || at > 0 && pattern[at - 1] == b'*';
                let now = match expected {
                    b'*' => reached[at] || reached[at + 1] && takes,
                    _ => before && *expected == byte,
                };
                before = std::mem::replace(&mut reached[at + 1], now);
            }
            if !reached.contains(&true) {
                return false;
            }
        }
        reached[pattern.len()]
    }
}

/// Whether some word has `..` as a step of its path.
pub(super) fn has_parent_step(text: &str) -> bool {
    let steps = |text: String| text.split(['/', '\\', ' ', '=']).any(|step| step == "..");
    text.matches('.').nth(1).is_some() && steps(text.replace(['"', '\''], ""))
}
