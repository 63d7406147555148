//! E-mail addresses, found from their `@`.

use super::view::is_escape;
use super::{Found, Kind, View};

/// The limits of RFC 5321, in bytes.
const MAX_LOCAL: usize = 64;
const MAX_DOMAIN: usize = 255;
/// `logo@2x.png` is a file. None of these is a top-level domain.
const EXTENSIONS: [&str; 9] = ["png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "service"];

pub(super) fn search(view: &View<'_>, from: usize) -> Found {
    for at in memchr::memchr_iter(b'@', &view.text.as_bytes()[from..]).map(|at| from + at) {
        let run = local_run(view, from, at);
        let local = local_part(view, run, at);
        // `git@github.com:owner/name` is where a repository is.
        let end = if matches!(local, "" | "git") { None } else { domain_end(view, at + 1) };
        match end {
            _ if view.is_starved() => return Found::CleanUntil(run),
            Some(end) => return Found::Match(at - local.len()..end, Kind::Email),
            None => {}
        }
    }
    let end = view.text.len();
    Found::CleanUntil(if view.is_whole { end } else { local_run(view, from, end) })
}

/// Latin, Greek and Cyrillic only: scripts without spaces would run on into the sentence.
fn is_letter_or_digit(c: char) -> bool {
    c < '\u{530}' && (c.is_alphanumeric() || ('\u{300}'..'\u{370}').contains(&c))
}

/// The start of the characters before `end` that a local part may hold.
fn local_run(view: &View<'_>, from: usize, end: usize) -> usize {
    let earliest = view.text.ceil_char_boundary(end.saturating_sub(MAX_LOCAL)).max(from);
    let is_local = |c| is_letter_or_digit(c) || matches!(c, '.' | '_' | '%' | '+' | '-' | '\'');
    earliest + view.text[earliest..end].trim_end_matches(is_local).len()
}

fn local_part<'a>(view: &View<'a>, run: usize, end: usize) -> &'a str {
    let start = run + usize::from(run < end && is_escape(view.before(run + 1)));
    view.text[start..end].trim_start_matches(['.', '\'', '-', '+'])
}

/// The end of the last label that can be a top-level domain.
fn domain_end(view: &View<'_>, start: usize) -> Option<usize> {
    let (mut at, mut label, mut end) = (start, start, None);
    while at - start <= MAX_DOMAIN {
        let c = view.char(at);
        if !is_letter_or_digit(c) {
            let name = &view.text[label..at];
            // `name@1.2.3-rc.final` is a version.
            if name.is_empty() || (label > start && end.is_none() && is_version(view, start, at)) {
                break;
            }
            if label > start && name.len() >= 2 && name.chars().all(char::is_alphabetic) {
                end = (!EXTENSIONS.contains(&name)).then_some(at);
            }
            match c {
                '.' => label = at + 1,
                '-' => {}
                _ => break,
            }
        }
        at += c.len_utf8();
    }
    end
}

fn is_version(view: &View<'_>, start: usize, end: usize) -> bool {
    view.text[start..end].trim_start_matches('v').bytes().all(|it| matches!(it, b'0'..=b'9' | b'.'))
}
