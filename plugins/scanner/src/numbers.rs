//! Phone, social security, card and account numbers whose format alone shows what they are.

use crate::found::Found;
use crate::iban;
use crate::kind::Kind;
use crate::shapes::Starts;
use crate::view::View;

pub(crate) fn search(view: &View<'_>, from: usize, found: &mut Found) -> usize {
    let starts_from = |at| Starts::new(view.text.as_bytes(), at, view.before(at)[1]);
    let mut starts = starts_from(from);
    while let Some(start) = starts.next() {
        match number_at(view, start) {
            _ if view.needs_more_text() => return start,
            Some((end, kind)) => {
                found.add(view, start..end, kind);
                starts = starts_from(end);
            }
            None => {}
        }
    }
    starts.unfinished().next().filter(|_| !view.is_whole).unwrap_or(view.text.len())
}

fn number_at(view: &View<'_>, start: usize) -> Option<(usize, Kind)> {
    // The middle of a decimal, a version or a date starts nothing.
    if !view.starts_word(start) || matches!(view.before(start), [b'0'..=b'9', b'.' | b'-']) {
        return None;
    }
    let as_kind = |kind| move |end| (end, kind);
    let phone = as_kind(Kind::Phone);
    match (view.byte(start), view.run(start, 5, |byte| byte.is_ascii_digit()) - start) {
        (b'A'..=b'Z', _) => iban::end(view, start).map(as_kind(Kind::Iban)),
        (b'+', _) => international(view, start).map(phone),
        (b'(', _) => north_american(view, start).or_else(|| national(view, start)).map(phone),
        (b'1', 1) => north_american(view, start + 2).map(phone),
        (first, 3) => ssn(view, start).map(as_kind(Kind::Ssn)).or_else(|| {
            let national = || (first == b'0').then(|| national(view, start))?;
            north_american(view, start).or_else(national).map(phone)
        }),
        (b'0', _) => national(view, start).map(phone),
        _ => card(view, start).map(as_kind(Kind::Card)),
    }
}

/// Whether no word, decimal or longer number goes on at `end`.
pub(crate) fn ends_number(view: &View<'_>, end: usize) -> bool {
    match view.byte(end) {
        b'.' | b'-' => !view.byte(end + 1).is_ascii_digit(),
        next => !next.is_ascii_alphanumeric(),
    }
}

/// Whether this goes on from a number, a time or a date.
fn follows_number(view: &View<'_>, start: usize) -> bool {
    matches!(view.before(start), [b'0'..=b'9', b' ' | b':' | b'/'])
}

/// Whether this is part of a row of numbers.
fn is_amid_numbers(view: &View<'_>, start: usize, end: usize) -> bool {
    follows_number(view, start)
        || (matches!(view.byte(end), b' ' | b':') && view.byte(end + 1).is_ascii_digit())
}

fn ssn(view: &View<'_>, start: usize) -> Option<usize> {
    let separator = view.byte(start + 3);
    let end = view.shape(start, "ddd_dd_dddd", separator)?;
    let is_apart = separator == b'-' || (separator == b' ' && !is_amid_numbers(view, start, end));
    let ssn = &view.text[start..end];
    let is_issued =
        || !matches!(&ssn[..3], "000" | "666") && &ssn[4..6] != "00" && &ssn[7..] != "0000";
    (is_apart && is_issued() && ends_number(view, end)).then_some(end)
}

/// `(415) 555-0132`, `415-555-0132` and the like.
fn north_american(view: &View<'_>, start: usize) -> Option<usize> {
    let is_separator = |at| matches!(view.byte(at), b' ' | b'-' | b'.');
    let exchange = match view.shape(start, "(ddd)", 0) {
        Some(end) => end + usize::from(is_separator(end)),
        None => view.shape(start, "ddd", 0).filter(|&end| is_separator(end))? + 1,
    };
    let separator = view.byte(exchange + 3);
    let end = view.shape(exchange, "ddd_dddd", separator).filter(|_| is_separator(exchange + 3))?;
    let is_plausible = match (view.byte(start), view.byte(start + 3), separator) {
        (b'(', ..) | (_, b' ' | b'-', b'-') | (_, b'.', b'.') => true,
        // With spaces alone it may be three ordinary numbers.
        _ => false,
    };
    let end = with_extension(view, end);
    (is_plausible && ends_number(view, end)).then_some(end)
}

/// The end of the `x123` that may follow a phone number.
pub(crate) fn with_extension(view: &View<'_>, end: usize) -> usize {
    let has_one = view.byte(end) == b'x' && view.byte(end + 1).is_ascii_digit();
    if has_one { view.run(end + 1, 6, |byte| byte.is_ascii_digit()) } else { end }
}

/// `+44 20 7946 0958`: up to the 15 digits of E.164, of which North America has 11.
fn international(view: &View<'_>, start: usize) -> Option<usize> {
    let first = view.byte(start + 1);
    // A line of a diff may start with a date.
    if first == b'0' || view.shape(start, "+dddd-dd-dd", 0).is_some() {
        return None;
    }
    let (least, most) = if first == b'1' { (11, 11) } else { (10, 15) };
    let groups = Groups::read(view, start + 1, most);
    (groups.digits >= least && groups.is_phone(view)).then(|| with_extension(view, groups.end))
}

/// `020 7946 0958`, with the 0 that most countries dial first.
fn national(view: &View<'_>, start: usize) -> Option<usize> {
    let zero = start + usize::from(view.byte(start) == b'(');
    let is_closed = || view.byte(view.run(zero, 6, |byte| byte.is_ascii_digit())) == b')';
    let is_date = || view.shape(zero, "dd_dd_dddd", view.byte(zero + 2)).is_some();
    let is_trunk = view.byte(zero) == b'0' && view.byte(zero + 1) != b'0';
    if follows_number(view, start) || !is_trunk || is_date() {
        return None;
    }
    if zero > start && !is_closed() {
        return None;
    }
    let groups = Groups::read(view, zero, 12);
    let fits = groups.digits >= 10 && groups.count > 1 && groups.is_phone(view);
    (fits && !is_amid_numbers(view, start, groups.end)).then(|| with_extension(view, groups.end))
}

/// Groups of digits, with a separator or brackets between them.
#[derive(Default)]
pub(crate) struct Groups {
    pub end: usize,
    pub count: usize,
    pub digits: usize,
    dots: usize,
}

impl Groups {
    /// Takes whole groups while they have no more than `most` digits together.
    pub fn read(view: &View<'_>, start: usize, most: usize) -> Self {
        let (mut groups, mut at) = (Self { end: start, ..Self::default() }, start);
        loop {
            let end = view.run(at, most + 1, |byte| byte.is_ascii_digit());
            if end == at || groups.digits + end - at > most {
                return groups;
            }
            groups.dots += usize::from(view.byte(groups.end) == b'.');
            groups =
                Self { end, count: groups.count + 1, digits: groups.digits + end - at, ..groups };
            at = end;
            for between in [&b")"[..], b" -.", b"("] {
                at += usize::from(between.contains(&view.byte(at)));
            }
        }
    }

    /// A dot makes a decimal, unless dots part all of four or more groups.
    pub fn is_phone(&self, view: &View<'_>) -> bool {
        (self.dots == 0 || (self.dots >= 2 && self.dots + 2 >= self.count && self.count >= 4))
            && ends_number(view, with_extension(view, self.end))
    }
}

fn card(view: &View<'_>, start: usize) -> Option<usize> {
    let prefix = &view.text.as_bytes()[start..view.shape(start, "dddd", 0)?];
    // The groups after the first four digits, for each length that the network issues.
    let layouts: &[&[usize]] =
        match prefix.iter().fold(0, |all, it| all * 10 + u16::from(it - b'0')) {
            4000..=4999 | 6200..=6299 => &[&[4, 4, 4], &[4, 4, 4, 3]],
            2200..=2720 | 3528..=3589 | 5000..=6999 => &[&[4, 4, 4]],
            3400..=3499 | 3700..=3799 => &[&[6, 5], &[4, 4, 3]],
            3000..=3059 | 3600..=3699 | 3800..=3999 => &[&[6, 4], &[4, 4, 2]],
            _ => return None,
        };
    let separator = view.byte(start + 4);
    let gap = usize::from(matches!(separator, b' ' | b'-'));
    let end_of = |groups: &&[usize]| {
        // Most numbers have another length, which their end shows at once.
        let end = start + 4 + groups.iter().map(|digits| gap + digits).sum::<usize>();
        if view.text.as_bytes().get(end).is_some_and(u8::is_ascii_digit) {
            return None;
        }
        groups.iter().try_fold(start + 4, |at, digits| {
            let end = view.run(at + gap, *digits, |it| it.is_ascii_digit());
            ((gap == 0 || view.byte(at) == separator) && end == at + gap + digits).then_some(end)
        })
    };
    let is_card = |&end: &usize| ends_number(view, end) && passes_luhn(&view.text[start..end]);
    layouts.iter().filter_map(end_of).find(is_card)
}

pub(crate) fn passes_luhn(written: &str) -> bool {
    const DOUBLED: [u8; 10] = [0, 2, 4, 6, 8, 1, 3, 5, 7, 9];
    // The sum if the last digit so far is the last of all, and if one more follows.
    let (mut sum, mut other) = (0, 0);
    for digit in written.bytes().map(|it| it.wrapping_sub(b'0')).filter(|it| *it < 10) {
        (sum, other) = (other + u32::from(digit), sum + u32::from(DOUBLED[usize::from(digit)]));
    }
    sum % 10 == 0
}
