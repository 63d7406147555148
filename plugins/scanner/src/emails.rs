//! E-mail addresses, found from their `@`.

use crate::found::Found;
use crate::kind::Kind;
use crate::view::{View, alphanumeric_or, is_escape};

/// The limits of RFC 5321, in bytes.
const MAX_LOCAL: usize = 64;
const MAX_DOMAIN: usize = 255;
/// Top-level domains that are used although IANA does not list them.
const PRIVATE_DOMAINS: [&str; 9] =
    ["corp", "example", "home", "internal", "invalid", "lan", "local", "localdomain", "test"];
/// Top-level domains that are more often a file's extension or an attribute.
const AMBIGUOUS_DOMAINS: [&str; 16] = [
    "data", "dot", "id", "java", "map", "md", "mov", "new", "next", "py", "read", "run", "sh",
    "so", "target", "zip",
];
/// What stands before an `@` in a repository's address, and in Kotlin.
const KEYWORDS: [&str; 6] = ["git", "this", "super", "return", "break", "continue"];

pub(crate) fn search(view: &View<'_>, from: usize, found: &mut Found) -> usize {
    let mut next = from;
    for at in memchr::memchr_iter(b'@', &view.text.as_bytes()[from..]).map(|at| from + at) {
        // Most `@` signs outside addresses have no domain after them, and that is the quicker
        // check.
        let domain = domain_end(view, at + 1);
        if domain.is_none() && !view.needs_more_text() {
            continue;
        }
        let run = local_run(view, next, at);
        let start = local_start(view, run, at);
        match domain.filter(|end| is_address(view, start, at, *end)) {
            _ if view.needs_more_text() => return run,
            Some(end) => {
                found.add(view, start..end, Kind::Email);
                next = end;
            }
            None => {}
        }
    }
    let end = view.text.len();
    if view.is_whole { end } else { local_run(view, next, end) }
}

/// Latin, Greek and Cyrillic only: scripts without spaces would run on into the sentence.
fn is_letter_or_digit(c: char) -> bool {
    c.is_ascii_alphanumeric()
        || ('\u{80}'..'\u{530}').contains(&c)
            && (c.is_alphanumeric() || ('\u{300}'..'\u{370}').contains(&c))
}

/// The start of the characters and escapes before `end` that a local part may hold.
fn local_run(view: &View<'_>, from: usize, end: usize) -> usize {
    let earliest = view.text.ceil_char_boundary(end.saturating_sub(MAX_LOCAL)).max(from);
    const ASCII: [bool; 256] = alphanumeric_or(b"._%+-'\\");
    let end = view.run_back(end, end.saturating_sub(earliest), |byte| ASCII[usize::from(byte)]);
    let is_local = |c: char| if c.is_ascii() { ASCII[c as usize] } else { is_letter_or_digit(c) };
    earliest + view.text[earliest..end].trim_end_matches(is_local).len()
}

/// The local part starts after the last escape that is no letter, and after any punctuation.
fn local_start(view: &View<'_>, run: usize, end: usize) -> usize {
    let (mut start, mut at) = (run, run);
    while let Some(distance) = memchr::memchr(b'\\', &view.text.as_bytes()[at..end]) {
        let (c, next) = view.char(at + distance);
        let is_pair = || view.byte(next) == b'\\' || is_escape([b'\\', view.byte(next)]);
        at = next + usize::from(next == at + distance + 1 && is_pair());
        if !is_letter_or_digit(c) {
            start = at;
        }
    }
    // A quote that opens a string, as in `f'ann@example.com'`.
    let local = &view.text[start..end];
    let prefix = ["b'", "f'", "r'", "u'"].iter().find_map(|prefix| local.strip_prefix(prefix));
    end - prefix.unwrap_or(local).trim_start_matches(['.', '\'', '-', '+']).len()
}

fn is_address(view: &View<'_>, start: usize, at: usize, end: usize) -> bool {
    let local = &view.text[start..at];
    // As in `curl -d@data.json`.
    let is_flag = matches!(view.before(start), [b' ', b'-']) && local.len() == 1;
    if local.is_empty() || is_flag || KEYWORDS.contains(&local) {
        return false;
    }
    let domain = &view.text[at + 1..end];
    let is_ambiguous =
        || AMBIGUOUS_DOMAINS.contains(&domain.rsplit('.').next().unwrap_or_default());
    // A product of matrices, a call or an index.
    let is_code = domain.starts_with("self.")
        || (local.len() <= 2 && is_ambiguous())
        || (matches!(view.byte(end), b'(' | b'[' | b'_') && is_ambiguous())
        || (local.len() <= 2 && view.byte(end) == b'(')
        || view.literal(end, "()").is_some();
    !is_code && !is_in_url(view, start)
}

/// Whether this is the user or the password of a URL, so that a host follows.
fn is_in_url(view: &View<'_>, start: usize) -> bool {
    let is_user =
        |byte: u8| (const { &alphanumeric_or(b"!$%&()*+-.:=@[]^_`{|}~") })[usize::from(byte)];
    view.behind(view.run_back(start, MAX_LOCAL, is_user), 3) == b"://"
}

/// The end of the last label that is a top-level domain.
fn domain_end(view: &View<'_>, start: usize) -> Option<usize> {
    let (mut at, mut label, mut end) = (start, start, None);
    while at - start <= MAX_DOMAIN {
        at = view.run(at, start + MAX_DOMAIN - at, |byte| byte.is_ascii_alphanumeric());
        let (c, next) = view.char(at);
        if !is_letter_or_digit(c) {
            let name = &view.text[label..at];
            // `name@1.2.3-rc.final` is a version.
            if name.is_empty() || (label > start && end.is_none() && is_version(view, start, at)) {
                break;
            }
            if label > start && is_top_level(name) {
                end = Some(at);
            }
            match c {
                '.' => label = next,
                '-' => {}
                _ => break,
            }
        }
        at = next;
    }
    end
}

fn is_top_level(name: &str) -> bool {
    if name.bytes().all(|it| it.is_ascii_lowercase()) {
        return name == "com"
            || name.len() > 1 && tld::exist(name)
            || PRIVATE_DOMAINS.contains(&name);
    }
    let lower = name.to_lowercase();
    let is_listed = tld::exist(&lower) || PRIVATE_DOMAINS.contains(&lower.as_str());
    // The list has the international ones only in their encoded form.
    let is_international = !name.is_ascii() && name.chars().all(char::is_alphabetic);
    let is_camel_case = name.starts_with(char::is_lowercase) && lower != name;
    (is_listed || is_international) && !is_camel_case
}

fn is_version(view: &View<'_>, start: usize, end: usize) -> bool {
    view.text[start..end].trim_start_matches('v').bytes().all(|it| matches!(it, b'0'..=b'9' | b'.'))
}
