//! API keys and tokens, found by their prefixes.

use std::sync::LazyLock;

use crate::found::Found;
use crate::kind::Kind;
use crate::needles::Needles;
use crate::view::{View, alphanumeric_or};

/// The most of a token that is replaced.
const MAX_TOKEN: usize = 8 << 10;
/// How many bytes of a token are checked to tell it from a phrase.
const HEAD: usize = 40;
/// A phrase has shorter words.
const PHRASE_WORD: usize = 16;

#[derive(Clone, Copy)]
enum Tail {
    /// At least this many letters, digits, `-` and `_`, and no phrase in lower case.
    Token(usize),
    /// The same, with dots between its parts.
    Dotted(usize),
    /// Sixteen capitals and digits.
    Aws,
    Jwt,
}

const FORMATS: &[(&str, Tail)] = &[
    ("sk-", Tail::Token(20)),
    ("sk_live_", Tail::Token(16)),
    ("sk_test_", Tail::Token(16)),
    ("rk_live_", Tail::Token(16)),
    ("whsec_", Tail::Token(24)),
    ("gsk_", Tail::Token(40)),
    ("xai-", Tail::Token(40)),
    ("hf_", Tail::Token(34)),
    ("AIza", Tail::Token(35)),
    ("ya29.", Tail::Dotted(30)),
    ("AKIA", Tail::Aws),
    ("ASIA", Tail::Aws),
    ("ghp_", Tail::Token(30)),
    ("gho_", Tail::Token(30)),
    ("ghu_", Tail::Token(30)),
    ("ghs_", Tail::Token(30)),
    ("ghr_", Tail::Token(30)),
    ("github_pat_", Tail::Token(30)),
    ("glpat-", Tail::Dotted(20)),
    ("xoxb-", Tail::Token(20)),
    ("xoxp-", Tail::Token(20)),
    ("xapp-", Tail::Token(20)),
    ("hvs.", Tail::Token(20)),
    ("npm_", Tail::Token(36)),
    ("pypi-", Tail::Token(50)),
    ("SG.", Tail::Dotted(60)),
    ("eyJ", Tail::Jwt),
];

static PREFIXES: LazyLock<Needles> =
    LazyLock::new(|| Needles::new(FORMATS.iter().map(|(prefix, _)| *prefix)));

pub(crate) fn search(view: &View<'_>, from: usize, found: &mut Found) -> usize {
    PREFIXES.search(view, from, |format, start, tail| {
        let end = FORMATS[format].1.end(view, start, tail);
        end.inspect(|end| found.add(view, start..*end, Kind::Key)).unwrap_or_else(|next| next)
    })
}

fn is_token(byte: u8) -> bool {
    (const { &alphanumeric_or(b"-_") })[usize::from(byte)]
}

fn is_capital_or_digit(byte: u8) -> bool {
    byte.is_ascii_uppercase() || byte.is_ascii_digit()
}

impl Tail {
    /// The end of the key whose prefix is at `start..tail`, or else where to go on. Whatever fails does
    /// so within a short stretch, or within one that no other attempt reads.
    fn end(self, view: &View<'_>, start: usize, tail: usize) -> Result<usize, usize> {
        let end = match self {
            _ if !view.starts_word(start) => None,
            Self::Token(least) => {
                let head = view.run(tail, least.max(HEAD), is_token);
                if head >= tail + least && is_phrase(&view.text.as_bytes()[tail..head]) {
                    // A key that starts well inside a phrase would be a phrase too.
                    return Err((start + 1).max(head - PHRASE_WORD));
                }
                (head >= tail + least).then(|| view.run(tail, MAX_TOKEN, is_token))
            }
            Self::Dotted(least) => {
                let head = view.run(tail, least, |byte| is_token(byte) || byte == b'.');
                (head == tail + least).then(|| dotted_end(view, tail))
            }
            Self::Aws => {
                let end = view.run(tail, 17, is_capital_or_digit);
                (end == tail + 16 && !view.byte(end).is_ascii_lowercase()).then_some(end)
            }
            Self::Jwt if matches!(view.before(start)[1], b'-' | b'_') => None,
            Self::Jwt => {
                let header = view.run(tail, MAX_TOKEN, is_token);
                let has_payload = view.byte(header) == b'.' && is_token(view.byte(header + 1));
                (header >= tail + 12 && has_payload).then(|| dotted_end(view, header))
            }
        };
        end.ok_or(start + 1)
    }
}

/// A name such as `npm_config_fetch_retry_maxtimeout`: short words in lower case.
fn is_phrase(text: &[u8]) -> bool {
    let (mut length, mut has_digit) = (0, false);
    text.iter().all(|byte| {
        (length, has_digit) = match byte {
            b'-' | b'_' => (0, false),
            _ => (length + 1, has_digit | byte.is_ascii_digit()),
        };
        length < if has_digit { 5 } else { PHRASE_WORD } && !byte.is_ascii_uppercase()
    })
}

/// A dot at the end belongs to the sentence.
fn dotted_end(view: &View<'_>, start: usize) -> usize {
    let end = view.run(start, MAX_TOKEN, |byte| is_token(byte) || byte == b'.');
    start + view.text[start..end].trim_end_matches('.').len()
}
