//! Runs the searches over a text, and replaces what they find.

use std::cmp::Reverse;
use std::ops::Range;

use crate::class::Class;
use crate::colour::Colours;
use crate::found::{Found, Match};
use crate::kind::Kind;
use crate::labels::Labels;
use crate::pattern::Pattern;
use crate::view::{LOOKBEHIND, View, is_escape};
use crate::{custom, emails, keys, nearby, numbers, pem, secrets};

/// Adds what it finds from a place on, and returns where to resume once there is more text. Nothing
/// that it finds later starts before that.
type Search = fn(&View<'_>, usize, &mut Found) -> usize;

const SEARCHES: [Search; 7] = [
    keys::search,
    pem::search,
    secrets::search,
    secrets::search_pw,
    emails::search,
    numbers::search,
    nearby::search,
];

/// What to look for.
pub struct Rules {
    kinds: Vec<Kind>,
    /// The user's own kinds.
    pub patterns: Vec<Pattern>,
    /// The search for the labels of all of them.
    pub labels: Labels,
}

impl Rules {
    /// Rules for these built-in kinds, and for all of the patterns.
    pub fn new(kinds: Vec<Kind>, patterns: Vec<Pattern>) -> Self {
        let names = Class::all(&patterns).map(|class| class.name(&patterns).to_owned());
        Self { kinds, labels: Labels::new(names.collect()), patterns }
    }

    /// Whether values of this class are to be replaced.
    pub fn wants(&self, class: Class) -> bool {
        !matches!(class, Class::Kind(kind) if !self.kinds.contains(&kind))
    }
}

/// What `value` is, by the key `name` under which it stands in an object.
pub fn by_name(name: &str, value: &str) -> Option<Match> {
    let secret = secrets::by_name(name, value).map(|range| (range, Kind::Secret));
    let (range, kind) = secret.or_else(|| Some((0..value.len(), nearby::by_name(name, value)?)))?;
    Some(Match { range, class: kind.into() })
}

/// Appends what is to stand in place of a value.
pub type Replace<'a> = &'a mut dyn FnMut(Class, &str, &mut String);

/// A whole text with its values replaced, or `None` if it has none. `also` adds to what
/// was found in the text, which it gets without its colour codes.
pub fn replace(
    rules: &Rules,
    text: &str,
    also: impl FnOnce(&str, &mut Vec<Match>),
    replace: Replace<'_>,
) -> Option<String> {
    let mut progress = Progress::default();
    let plain = progress.colours.strip(text, true);
    let horizon = progress.search(rules, &plain, true);
    also(&plain, &mut progress.found.0);
    (!progress.found.0.is_empty()).then(|| progress.release(&plain, horizon, replace))
}

/// A text that arrives in pieces.
#[derive(Default)]
pub struct Stream {
    /// Plain text: a few bytes that have been passed on, and then those that are held.
    kept: String,
    /// How long `kept` must be before it is searched again. A long key that arrives in small
    /// pieces would otherwise be read from its start for each.
    due: usize,
    progress: Progress,
}

impl Stream {
    /// Takes a piece, and returns the text that is settled.
    pub fn feed(&mut self, rules: &Rules, piece: &str, last: bool, replace: Replace<'_>) -> String {
        let Self { kept, progress, .. } = self;
        kept.push_str(&progress.colours.strip(piece, last));
        if !last && kept.len() < self.due {
            return String::new();
        }
        let horizon = progress.search(rules, kept, last);
        let settled = progress.release(kept, horizon, replace);
        let forgotten = kept.floor_char_boundary(progress.passed.saturating_sub(LOOKBEHIND));
        progress.shift(forgotten);
        kept.drain(..forgotten);
        kept.shrink_to(1024.max(2 * kept.len()));
        self.due = kept.len() + (kept.len() - progress.passed) / 8;
        settled
    }
}

/// How far the searches have got in a plain text.
#[derive(Default)]
struct Progress {
    /// Where each search resumes: those of [`SEARCHES`], then that for labels and that for patterns.
    resume: [usize; SEARCHES.len() + 2],
    /// What has been found and not yet replaced.
    found: Found,
    /// How much of the text has been passed on.
    passed: usize,
    colours: Colours,
}

impl Progress {
    /// Runs each search, and returns the place before which nothing more will be found.
    fn search(&mut self, rules: &Rules, text: &str, is_whole: bool) -> usize {
        let (view, found) = (|| View::new(text, is_whole), &mut self.found);
        let [resumes @ .., labels, patterns] = &mut self.resume;
        for (search, resume) in SEARCHES.iter().zip(resumes) {
            *resume = search(&view(), *resume, found);
        }
        *labels = rules.labels.search(&view(), *labels, found);
        *patterns = custom::search(&view(), *patterns, &rules.patterns, found);
        found.0.retain(|it| rules.wants(it.class));
        self.resume.into_iter().min().unwrap_or_default()
    }

    /// The text up to `horizon`, or to the start of a match that goes past it, with values replaced.
    /// Where matches overlap, the first and longest is one value and the rest of the next is another.
    /// A label is never part of a value.
    fn release(&mut self, text: &str, horizon: usize, replace: Replace<'_>) -> String {
        let found = &mut self.found.0;
        found.sort_by_key(|it| (it.range.start, Reverse(it.range.end), it.class.rank()));
        let mut end = horizon;
        for it in found.iter().rev() {
            if it.range.start < end && it.range.end > end {
                end = it.range.start;
            }
        }
        let ready = found.drain(..found.partition_point(|it| it.range.start < end));
        let (labels, values): (Vec<_>, Vec<_>) = ready.partition(|it| it.class == Class::Label);

        let mut out = String::with_capacity(end - self.passed + 8 * values.len());
        let mut labels = labels.into_iter().peekable();
        for Match { range, class } in values {
            while let Some(label) = labels.next_if(|label| label.range.start < range.end) {
                self.write(text, range.start..label.range.start, class, &mut out, replace);
                self.write(text, label.range, Class::Label, &mut out, replace);
            }
            self.write(text, range, class, &mut out, replace);
        }
        labels.for_each(|label| self.write(text, label.range, Class::Label, &mut out, replace));
        self.copy(text, end, &mut out);
        out
    }

    /// Replaces what is left of `range`, after copying the text before it.
    fn write(
        &mut self,
        text: &str,
        range: Range<usize>,
        class: Class,
        out: &mut String,
        replace: Replace<'_>,
    ) {
        let mut range = range.start.max(self.passed)..range.end;
        // A password has taken all before the `@`, so what is left is a host.
        if class == Kind::Email.into() && text[range.start..].starts_with('@') {
            return;
        }
        if class != Class::Label && !range.is_empty() {
            range = without_cut_escapes(text, range);
        }
        if !range.is_empty() {
            self.copy(text, range.start, out);
            self.passed = range.end;
            self.colours.put_back(&text[range], out, |value, out| replace(class, value, out));
        }
    }

    fn copy(&mut self, text: &str, end: usize, out: &mut String) {
        self.colours.put_back(&text[self.passed..end], out, |part, out| out.push_str(part));
        self.passed = end;
    }

    /// Takes note that the first `bytes` of the text are gone.
    fn shift(&mut self, bytes: usize) {
        self.passed -= bytes;
        self.resume.iter_mut().for_each(|resume| *resume -= bytes);
        self.found
            .0
            .iter_mut()
            .for_each(|it| it.range = it.range.start - bytes..it.range.end - bytes);
    }
}

/// `range` without the part of an escape that lies at either end, so that JSON stays valid.
fn without_cut_escapes(text: &str, range: Range<usize>) -> Range<usize> {
    let has_backslash = |end: usize| text.as_bytes()[end.saturating_sub(5)..end].contains(&b'\\');
    if !has_backslash(range.start) && !has_backslash(range.end) {
        return range;
    }
    let view = View::new(&text[..range.end], true);
    // The start of the escape that has begun before `at`, and its length.
    let open_at = |at: usize| {
        let start = (at.saturating_sub(5)..at).rfind(|at| view.byte(*at) == b'\\')?;
        let is_backslash = (start - view.run_back(start, 32, |byte| byte == b'\\')) % 2 == 1;
        let digits = view.run(start + 2, 4, |byte| byte.is_ascii_hexdigit());
        let length = match view.byte(start + 1) {
            b'u' if digits == (start + 6).min(range.end) => 6,
            0 | b'"' | b'\\' | b'/' => 2,
            letter => 2 * usize::from(is_escape([b'\\', letter])),
        };
        (!is_backslash && start + length > at).then_some((start, length))
    };
    let start = open_at(range.start).map_or(range.start, |(start, length)| start + length);
    start..open_at(range.end).map_or(range.end, |(start, _)| start)
}
