//! Matches text that may be a script, without parsing it.

use std::sync::OnceLock;

use super::names::wildcard;

/// The characters with which a shell chains, redirects or substitutes.
pub(super) const ACTIVE: &[u8] = if cfg!(windows) { b";&|<>$`()%^" } else { b";&|<>$`(){}\\" };

/// Text in lower case, without quotes and with single spaces, and where its commands may lie.
#[derive(Clone, Debug, Default)]
pub struct LooseText {
    text: String,
    starts: Vec<usize>,
    ends: Vec<usize>,
}

impl LooseText {
    /// Reads `written`.
    pub fn new(written: &str) -> Self {
        let (mut loose, mut is_start, mut has_gap) = (Self::default(), true, false);
        for c in written.chars().filter(|c| !matches!(c, '"' | '\'' | '\\')) {
            if ";&|)`}\n".contains(c) {
                loose.ends.push(loose.text.len());
            }
            if c.is_whitespace() {
                has_gap = !loose.text.is_empty();
            } else {
                loose.text.extend(std::mem::take(&mut has_gap).then_some(' '));
                loose.starts.extend(std::mem::take(&mut is_start).then_some(loose.text.len()));
                loose.text.extend(c.to_lowercase());
            }
            is_start |= ";&|(`{\n".contains(c);
        }
        loose.starts.push(loose.text.len());
        loose.ends.push(loose.text.len());
        loose
    }

    pub(super) fn as_str(&self) -> &str {
        &self.text
    }
}

/// A pattern in which `*` stands for any text.
#[derive(Clone, Debug)]
pub struct TextPattern {
    written: String,
    loose: OnceLock<String>,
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
        let pattern = self.loose();
        let LooseText { text, starts, ends } = text;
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
        wildcard(self.loose(), &text.to_lowercase())
    }

    fn loose(&self) -> &str {
        self.loose.get_or_init(|| LooseText::new(&self.written).text)
    }

    /// Whether it matches all of `text`, where `*` takes nothing that a shell would act on and no
    /// `..` step. `**` takes any text.
    pub fn covers(&self, text: &str) -> bool {
        let pattern = self.written.as_bytes();
        if self.written == "**" {
            return true;
        } else if climbs(text) && !climbs(&self.written) {
            return false;
        }
        // Whether the text so far matches each beginning of the pattern.
        let mut reached: Vec<_> =
            (0..=pattern.len()).map(|end| pattern[..end].iter().all(|it| *it == b'*')).collect();
        for byte in text.bytes() {
            let is_inert = !ACTIVE.contains(&byte) && !byte.is_ascii_control();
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
pub(super) fn climbs(text: &str) -> bool {
    text.replace(['"', '\''], "").split(['/', '\\', ' ', '=']).any(|step| step == "..")
}
