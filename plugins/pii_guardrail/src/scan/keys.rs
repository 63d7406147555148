//! API keys, tokens and private keys, found by their prefixes.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};

use super::{Found, Kind, View};

/// The most of a token, and of a private key, that is replaced. An RSA key of 16,384 bits has 13 KB.
const MAX_TOKEN: usize = 8 << 10;
const MAX_PRIVATE_KEY: usize = 16 << 10;
/// Without this much base64 in one piece, the markers of a private key are only being talked about.
const SHORTEST_LINE: usize = 24;

#[derive(Clone, Copy)]
enum Tail {
    /// At least this many letters, digits, `-` and `_`, and no phrase in lower case.
    Token(usize),
    /// The same, with dots between its parts.
    Dotted(usize),
    /// Sixteen capitals and digits.
    Aws,
    Jwt,
    Pem,
}

/// No prefix holds another, so the first that ends is also the first that starts.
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
    ("npm_", Tail::Token(36)),
    ("pypi-", Tail::Token(50)),
    ("SG.", Tail::Dotted(60)),
    ("eyJ", Tail::Jwt),
    ("-----BEGIN ", Tail::Pem),
];
const LONGEST_PREFIX: usize = 11;

static PREFIXES: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostFirst).kind(Some(AhoCorasickKind::DFA));
    builder.build(FORMATS.iter().map(|(prefix, _)| prefix)).expect("the prefixes are few")
});

pub(super) fn search(view: &View<'_>, from: usize) -> Found {
    let len = view.text.len();
    let mut next = from;
    while let Some(prefix) = PREFIXES.find(Input::new(view.text).span(next..len)) {
        let (start, tail) = (prefix.start(), FORMATS[prefix.pattern().as_usize()].1);
        match tail.end(view, start, prefix.end()) {
            _ if view.is_starved() => return Found::CleanUntil(start),
            Some(end) => return Found::Match(start..end, Kind::Key),
            None => next = start + 1,
        }
    }
    let begins_prefix = |&at: &usize| {
        let rest = &view.text.as_bytes()[at..];
        FORMATS.iter().any(|(it, _)| it.as_bytes()[0] == rest[0] && it.as_bytes().starts_with(rest))
    };
    let undecided = if view.is_whole { len } else { len.saturating_sub(LONGEST_PREFIX).max(next) };
    Found::CleanUntil((undecided..len).find(begins_prefix).unwrap_or(len))
}

fn is_token(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_'
}

fn is_capital_or_digit(byte: u8) -> bool {
    byte.is_ascii_uppercase() || byte.is_ascii_digit()
}

impl Tail {
    /// The end of the key whose prefix is at `start..tail`. Whatever fails does so within a short
    /// stretch, or within one that no other attempt reads.
    fn end(self, view: &View<'_>, start: usize, tail: usize) -> Option<usize> {
        match self {
            Self::Pem => private_key_end(view, tail),
            _ if !view.starts_word(start) => None,
            Self::Token(least) => {
                let head = &view.text[tail..view.run(tail, least.max(40), is_token)];
                (head.len() >= least && !is_phrase(head))
                    .then(|| view.run(tail, MAX_TOKEN, is_token))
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
        }
    }
}

/// A name such as `npm_config_fetch_retry_maxtimeout`: short words in lower case.
fn is_phrase(text: &str) -> bool {
    text.split(['-', '_']).all(|word| {
        word.len() < 16
            && !word.bytes().any(|it| it.is_ascii_uppercase())
            && (word.len() < 5 || !word.bytes().any(|it| it.is_ascii_digit()))
    })
}

/// A dot at the end belongs to the sentence.
fn dotted_end(view: &View<'_>, start: usize) -> usize {
    let end = view.run(start, MAX_TOKEN, |byte| is_token(byte) || byte == b'.');
    start + view.text[start..end].trim_end_matches('.').len()
}

/// The end of the closing line or, for a key that is cut short, of the lines that look like one.
fn private_key_end(view: &View<'_>, label: usize) -> Option<usize> {
    let label_end = |start| view.run(start, 40, |byte| is_capital_or_digit(byte) || byte == b' ');
    let end = label_end(label);
    let body =
        view.shape(end, "-----", 0).filter(|_| view.text[label..end].contains("PRIVATE KEY"))?;
    // Headers, line numbers and escapes may stand between the lines, so only dashes end the key.
    let is_dashes = |&at: &usize| view.shape(at, "-----", 0).is_some();
    let limit = body + MAX_PRIVATE_KEY;
    let stop = (body..limit).find(|at| view.byte(*at) == 0 || is_dashes(at)).unwrap_or(limit);
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let (mut at, mut end) = (body, body);
    for run in view.text.as_bytes()[body..stop].split(|byte| !is_base64(byte)) {
        at += run.len() + 1;
        if run.len() >= SHORTEST_LINE {
            end = at - 1;
        }
    }
    if end == body {
        return None;
    }
    let closing = view.shape(stop, "-----END ", 0).map(label_end);
    Some(closing.map_or(end, |end| view.shape(end, "-----", 0).unwrap_or(end)))
}
