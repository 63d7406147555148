//! Private keys in PEM, whole or with their first or last lines cut off.
//!
//! Each line of a key is a value of its own. What a tool puts between the lines, such as line
//! numbers or a diff's signs, then stays out of the values and is never written back.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::found::Found;
use crate::kind::Kind;
use crate::secret_names::looks_random;
use crate::view::{View, alphanumeric_or, is_escape};
use crate::words::words;

/// The most of a key that is read. An RSA key of 16,384 bits has 13 KB, before line numbers.
const MAX_BLOCK: usize = 24 << 10;
/// Without this much base64 in one piece, the text only mentions a key's markers.
const SHORTEST_LINE: usize = 24;
/// The widths of a full line: RFC 7468's, and OpenSSH's.
const WIDTHS: [usize; 2] = [64, 70];
/// The most that may stand between two lines, such as the path that `grep` prints.
const MAX_GAP: usize = 200;
const BEGIN: &str = "-----BEGIN ";

static MARKER: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(BEGIN));

pub(crate) fn search(view: &View<'_>, from: usize, found: &mut Found) -> usize {
    let text = view.text.as_bytes();
    let marker_from = |at: usize| MARKER.find(&text[at..]).map(|it| at + it);
    let (mut next, mut marker) = (from, marker_from(from));
    loop {
        if marker.is_some_and(|marker| marker < next) {
            marker = marker_from(next);
        }
        let unmarked = long_run(text, next, marker.unwrap_or(text.len()));
        let Some(start) = unmarked.or(marker) else { break };
        let (lines, end) =
            if unmarked.is_some() { cut_block(view, start) } else { block(view, start) };
        if view.needs_more_text() {
            return start;
        }
        lines.into_iter().for_each(|line| found.add(view, line, Kind::Key));
        next = end;
    }
    if view.is_whole {
        return text.len();
    }
    let begins_marker = |at: &usize| BEGIN.as_bytes().starts_with(&text[*at..]);
    let marker = (text.len().saturating_sub(BEGIN.len())..text.len()).find(begins_marker);
    view.run_back(text.len(), WIDTHS[0], is_base64).min(marker.unwrap_or(text.len())).max(next)
}

fn is_base64(byte: u8) -> bool {
    (const { &alphanumeric_or(b"+/=") })[usize::from(byte)]
}

/// The start of the first run of base64 in `from..end` that is as long as a full line. It reads
/// backwards from where such a run would end, and so skips most of an ordinary text.
fn long_run(text: &[u8], from: usize, end: usize) -> Option<usize> {
    let mut start = from;
    while start + WIDTHS[0] <= end {
        match text[start..start + WIDTHS[0]].iter().rposition(|it| !is_base64(*it)) {
            Some(other) => start += other + 1,
            None => return Some(start),
        }
    }
    None
}

/// The name in the marker whose dashes and first word end at `start`, and the marker's end.
fn marker_name<'a>(view: &View<'a>, start: usize) -> Option<(&'a str, usize)> {
    let end =
        view.run(start, 40, |it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == b' ');
    view.literal(end, "-----").map(|after| (&view.text[start..end], after))
}

/// The private lines of the block whose first marker is at `start`, and where to go on.
fn block(view: &View<'_>, start: usize) -> (Vec<Range<usize>>, usize) {
    let Some((name, body)) = marker_name(view, start + BEGIN.len()) else {
        return (Vec::new(), start + BEGIN.len());
    };
    let is_line = |run: &str| looks_random(run, SHORTEST_LINE);
    let Body { lines, end, .. } =
        Body::read(view, body, |run| run.len() >= WIDTHS[0] || is_line(run));
    (if name.contains("PRIVATE KEY") { lines } else { Vec::new() }, end)
}

/// The same for full lines with no marker before them. They count as a key's unless their last
/// marker says otherwise, or there is no marker and just one line.
fn cut_block(view: &View<'_>, start: usize) -> (Vec<Range<usize>>, usize) {
    let is_full = |run: &str| {
        let has = |class: fn(&u8) -> bool| run.bytes().filter(class).count() >= 4;
        WIDTHS.contains(&run.len()) && has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase)
    };
    let first = line_at(view, start, WIDTHS[1] + 3);
    let first = &view.text[first];
    // A long name, a path or an alphabet changes case less often.
    let is_random =
        || first.contains(char::is_numeric) && 5 * words(first.as_bytes()).count() > first.len();
    if is_base64(view.before(start)[1]) || !is_full(first) || !is_random() {
        let rest = view.text.as_bytes()[start..].iter().take_while(|it| is_base64(**it));
        return (Vec::new(), start + rest.count());
    }
    let Body { lines, end, closing } = Body::read(view, start, is_full);
    let is_key = closing.map_or(lines.len() > 1, |name| name.contains("PRIVATE KEY"));
    (if is_key { lines } else { Vec::new() }, end)
}

/// The run of base64 at `start`, without the letter of an escape or a diff's `+` before it.
fn line_at(view: &View<'_>, start: usize, limit: usize) -> Range<usize> {
    let mut end = view.run(start, limit, is_base64);
    // Some writers of JSON escape each slash.
    while end < start + limit && view.literal(end, r"\/").is_some() {
        end = view.run(end + 1, start + limit - end, is_base64);
    }
    let start = start + usize::from(is_escape([view.before(start)[1], view.byte(start)]));
    let has_sign = start < end && view.byte(start) == b'+' && (end - start) % 2 == 1;
    start + usize::from(has_sign)..end
}

struct Body<'a> {
    lines: Vec<Range<usize>>,
    end: usize,
    /// The name in the last marker, if that is there.
    closing: Option<&'a str>,
}

impl<'a> Body<'a> {
    /// Reads up to the next marker, or to where the lines stop.
    fn read(view: &View<'a>, start: usize, is_line: impl Fn(&str) -> bool) -> Self {
        let mut body = Self { lines: Vec::new(), end: start, closing: None };
        // A key's last line may be short. It is the last run on the line after the others.
        let (mut at, mut short, mut breaks) = (start, None, 0);
        while at < (body.end + MAX_GAP).min(start + MAX_BLOCK) && view.byte(at) != 0 {
            if view.literal(at, BEGIN).is_some() {
                break;
            }
            if let Some(name) = view.literal(at, "-----END ") {
                body.closing = marker_name(view, name).map(|(name, _)| name);
                body.lines.extend(short.filter(|_| !body.lines.is_empty()));
                break;
            }
            breaks += usize::from(view.byte(at) == b'\n' || view.literal(at, r"\n").is_some());
            if !is_base64(view.byte(at)) {
                at += 1;
                continue;
            }
            let run = line_at(view, at, start + MAX_BLOCK - at);
            let text = &view.text[run.clone()];
            at = run.end;
            if is_line(text) {
                (body.end, short, breaks) = (run.end, None, 0);
                body.lines.push(run);
            } else if breaks <= 1 && text.len() >= 2 && !text.bytes().all(|it| it.is_ascii_digit())
            {
                short = Some(run);
            }
        }
        body.end = body.lines.last().map_or(start, |last| last.end);
        body
    }
}
