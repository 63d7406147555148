//! Numbers in looser formats, which count only beside a word such as "phone" or "card".

use std::ops::Range;

use crate::found::Found;
use crate::kind::Kind;
use crate::numbers::{Groups, ends_number, passes_luhn, with_extension};
use crate::view::View;
use crate::words::{ends_with_any, is_among, words};

/// How far before a number its word may be.
const REACH: usize = 48;
/// The nouns that name a phone number. They may also follow it, as in a signature.
const PHONE_NOUNS: [&str; 14] = [
    "phones", "tel", "telefon", "telefono", "mobile", "mob", "cell", "fax", "whatsapp", "msisdn",
    "landline", "hotline", "office", "desk",
];
/// These are common in code, so they count only in a sentence.
const PHONE_VERBS: [&str; 13] = [
    "sms",
    "call",
    "called",
    "calling",
    "dial",
    "ring",
    "reach",
    "contact",
    "text",
    "texts",
    "message",
    "messages",
    "answering",
];
const CARD_WORDS: [&str; 10] = [
    "card",
    "cards",
    "creditcard",
    "cardnumber",
    "cc",
    "credit",
    "debit",
    "visa",
    "mastercard",
    "amex",
];

pub(crate) fn search(view: &View<'_>, from: usize, found: &mut Found) -> usize {
    let (text, mut next) = (view.text.as_bytes(), from);
    while let Some(digit) = next_number(text, next) {
        let start = view.run_back(digit, (digit - next).min(2), is_opener);
        let is_in_row = matches!(view.before(start), [b'0'..=b'9', b' ']);
        let number = (!is_in_row && view.starts_word(start)).then(|| number_at(view, start, digit));
        match number.flatten() {
            _ if view.is_starved() => return start,
            Some((range, kind)) => {
                next = range.end;
                found.add(view, range, kind);
            }
            None => next = digit + 1,
        }
    }
    if view.is_whole { text.len() } else { view.run_back(text.len(), 2, is_opener).max(next) }
}

/// The kind of a value that is one number, under the key `name` of an object.
pub(crate) fn by_name(name: &str, value: &str) -> Option<Kind> {
    let view = View::new(value, true);
    let number = Number::read(&view, 0, view.run(0, 2, is_opener))?;
    let kind = words(name.as_bytes()).filter_map(noun).last()?;
    (number.end_as(&view, kind)? == value.len()).then_some(kind)
}

fn is_opener(byte: u8) -> bool {
    matches!(byte, b'+' | b'(')
}

/// The next digit that starts a number, and is not just the next of a row of them.
fn next_number(text: &[u8], from: usize) -> Option<usize> {
    const BLOCK: usize = 32;
    let starts = |earlier: u8, before: u8, byte: u8| {
        byte.is_ascii_digit()
            & !before.is_ascii_digit()
            & (!earlier.is_ascii_digit() | (before == b'\n'))
    };
    let starts_at = |at: &usize| {
        let back = |distance| at.checked_sub(distance).map_or(0, |at| text[at]);
        starts(back(2), back(1), back(0))
    };
    let mut at = from;
    while at < text.len() {
        // With no early exit inside a block, the compiler tests all of it at once.
        let block = text.get(at.wrapping_sub(2)..).and_then(<[u8]>::first_chunk::<{ BLOCK + 2 }>);
        let may_hold_one = block.is_none_or(|it| {
            (0..BLOCK).fold(false, |any, at| any | starts(it[at], it[at + 1], it[at + 2]))
        });
        if may_hold_one && let Some(found) = (at..text.len().min(at + BLOCK)).find(starts_at) {
            return Some(found);
        }
        at += BLOCK;
    }
    None
}

fn number_at(view: &View<'_>, start: usize, digit: usize) -> Option<(Range<usize>, Kind)> {
    if matches!(view.before(start), [_, b'_' | b'/' | b'$' | b'%'] | [b'a'..=b'z', b'-' | b'.'])
        && !view.behind(start, 4).eq_ignore_ascii_case(b"tel.")
    {
        return None;
    }
    let number = Number::read(view, start, digit)?;
    let before = view.behind(number.start, REACH);
    let in_sentence = || number.follows_prose(before);
    let mut named = words(before).filter_map(|word| {
        noun(word)
            .or_else(|| (is_among(word, &PHONE_VERBS) && in_sentence()).then_some(Kind::Phone))
    });
    let (end, kind) =
        named.find_map(|kind| Some((number.end_as(view, kind)?, kind))).or_else(|| {
            let end = number.end_as(view, Kind::Phone)?;
            let word = view.run(end, 2, |byte| matches!(byte, b' ' | b'-' | b'('));
            let word =
                &view.text.as_bytes()[word..view.run(word, 12, |it| it.is_ascii_alphabetic())];
            (noun(word) == Some(Kind::Phone)).then_some((end, Kind::Phone))
        })?;
    Some((number.start..end, kind))
}

fn noun(word: &[u8]) -> Option<Kind> {
    if ends_with_any(word, &["phone", "phonenumber"]) || is_among(word, &PHONE_NOUNS) {
        Some(Kind::Phone)
    } else if is_among(word, &CARD_WORDS) {
        Some(Kind::Card)
    } else {
        is_among(word, &["ssn", "social", "itin"]).then_some(Kind::Ssn)
    }
}

struct Number {
    start: usize,
    groups: Groups,
}

impl Number {
    fn read(view: &View<'_>, start: usize, digit: usize) -> Option<Self> {
        let is_date = || {
            ["dddd-dd-dd", "dd-dd-dddd"].iter().any(|shape| view.shape(digit, shape, 0).is_some())
        };
        let groups =
            (!is_date()).then(|| Groups::read(view, digit, 19)).filter(|it| it.digits >= 7)?;
        // A bracket that the number does not close belongs to the sentence.
        let is_closed = view.text[digit..groups.end].contains(')');
        let start = if is_closed || view.before(digit)[1] == b'+' { start } else { digit };
        let start = start + usize::from(!is_closed && view.byte(start) == b'(');
        Some(Self { start, groups })
    }

    /// Its end, if it can be of that kind.
    fn end_as(&self, view: &View<'_>, kind: Kind) -> Option<usize> {
        let Groups { end, digits, count, .. } = self.groups;
        let written = &view.text[self.start..end];
        let is_plain = || {
            written.bytes().all(|it| matches!(it, b'0'..=b'9' | b' ' | b'-'))
                && ends_number(view, end)
        };
        match kind {
            Kind::Card => (digits >= 12 && is_plain() && passes_luhn(written)).then_some(end),
            Kind::Ssn => (digits == 9 && matches!(count, 1 | 3) && is_plain()).then_some(end),
            _ => {
                let is_address =
                    count == 4 && written.split('.').all(|it| it.parse::<u8>().is_ok());
                let is_round = count == 1 && written.ends_with("0000");
                let fits = digits <= 15 && !is_address && !is_round && self.groups.is_phone(view);
                fits.then(|| with_extension(view, end))
            }
        }
    }

    /// Whether only words stand between a verb and the number, and the number is no short count.
    fn follows_prose(&self, before: &[u8]) -> bool {
        let is_prose = |it: &&u8| it.is_ascii_alphabetic() || b" '".contains(it);
        let clause = &before[before.len() - before.iter().rev().take_while(is_prose).count()..];
        let last_words = clause.rsplit(|it| *it == b' ').filter(|it| !it.is_empty()).take(4);
        (self.groups.count > 1 || self.groups.digits >= 10)
            && clause.ends_with(b" ")
            && last_words.into_iter().any(|word| is_among(word, &PHONE_VERBS))
    }
}
