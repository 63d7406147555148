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

const SSN_WORDS: [&str; 3] = ["ssn", "social", "itin"];

pub(crate) fn search(view: &View<'_>, from: usize, found: &mut Found) -> usize {
    let (text, mut next) = (view.text.as_bytes(), from);
    let mut digits = FirstDigits::default();
    while let Some(digit) = digits.next(text, next) {
        let start = view.run_back(digit, (digit - next).min(2), is_opener);
        let is_in_row = matches!(view.before(start), [b'0'..=b'9', b' ']);
        let number = (!is_in_row && view.starts_word(start)).then(|| number_at(view, start, digit));
        match number.flatten() {
            _ if view.needs_more_text() => return start,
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

/// Finds the digits that may start a number, and are not just the next of a row or part of a word.
#[derive(Default)]
struct FirstDigits {
    /// The places that were last tested, and a bit for each that passed.
    tested: Range<usize>,
    passed: u32,
}

impl FirstDigits {
    const BLOCK: usize = 32;

    fn next(&mut self, text: &[u8], mut from: usize) -> Option<usize> {
        while from < text.len() {
            if from >= self.tested.end {
                (self.tested, self.passed) = (from..from + Self::BLOCK, Self::test(text, from));
            }
            match self.passed >> (from - self.tested.start) {
                0 => from = self.tested.end,
                passed => return Some(from + passed.trailing_zeros() as usize),
            }
        }
        None
    }

    fn test(text: &[u8], start: usize) -> u32 {
        // Each place is tested with the two bytes on either side.
        let window: [u8; Self::BLOCK + 4] =
            match text.get(start.wrapping_sub(2)..).and_then(<[u8]>::first_chunk) {
                Some(window) => *window,
                None => std::array::from_fn(|at| {
                    text.get((start + at).wrapping_sub(2)).copied().unwrap_or(0)
                }),
            };
        // With no branch, the compiler tests the whole block at once.
        let is_letter = |byte: u8| (byte | 32).wrapping_sub(b'a') < 26;
        let mut passed = [0; Self::BLOCK];
        for (at, passed) in passed.iter_mut().enumerate() {
            let (earlier, before) = (window[at], window[at + 1]);
            *passed = u8::from(
                window[at + 2].is_ascii_digit()
                    & !before.is_ascii_digit()
                    & (!is_letter(before) | (earlier == b'\\'))
                    & (!earlier.is_ascii_digit() | (before == b'\n'))
                    & !is_letter(window[at + 3])
                    & !is_letter(window[at + 4]),
            );
        }
        // The product has the low bit of each of eight bytes in its top byte.
        let packed = |bytes: &[u8; 8]| {
            (u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
        };
        let (eights, _) = passed.as_chunks();
        u32::from_le_bytes(std::array::from_fn(|index| packed(&eights[index])))
    }
}

fn number_at(view: &View<'_>, start: usize, digit: usize) -> Option<(Range<usize>, Kind)> {
    if matches!(view.before(start), [_, b'_' | b'/' | b'$' | b'%'] | [b'a'..=b'z', b'-' | b'.'])
        && !view.behind(start, 4).eq_ignore_ascii_case(b"tel.")
    {
        return None;
    }
    let number = Number::read(view, start, digit)?;
    let before = view.behind(number.start, REACH);
    let before = if may_have_word(before) { before } else { &[] };
    let in_sentence = || number.follows_prose(before);
    let mut named = words(before).filter_map(|word| {
        noun(word)
            .or_else(|| (is_among(word, &PHONE_VERBS) && in_sentence()).then_some(Kind::Phone))
    });
    let (end, kind) =
        named.find_map(|kind| Some((number.end_as(view, kind)?, kind))).or_else(|| {
            let end = with_extension(view, number.groups.end);
            let word = view.run(end, 2, |byte| matches!(byte, b' ' | b'-' | b'('));
            let word =
                &view.text.as_bytes()[word..view.run(word, 12, |it| it.is_ascii_alphabetic())];
            (may_have_word(word) && noun(word) == Some(Kind::Phone)).then_some(())?;
            Some((number.end_as(view, Kind::Phone)?, Kind::Phone))
        })?;
    Some((number.start..end, kind))
}

/// Each letter's place in the alphabet, and 0 for any other byte.
static LETTERS: [u8; 256] = {
    let (mut letters, mut byte) = ([0; 256], 0);
    while byte < 256 {
        letters[byte] = (byte as u8).is_ascii_alphabetic() as u8 * (byte as u8 & 31);
        byte += 1;
    }
    letters
};

/// By the first two [`LETTERS`] of each word that counts, a bit for its third. `cc` ends there, or
/// goes on as `ccNumber`.
static WORD_STARTS: [u32; 1024] = {
    let lists: [&[&str]; 4] = [&PHONE_NOUNS, &PHONE_VERBS, &CARD_WORDS, &SSN_WORDS];
    let (mut starts, mut list) = ([0; 1024], 0);
    while list < lists.len() {
        let mut index = 0;
        while index < lists[list].len() {
            let word = lists[list][index].as_bytes();
            let thirds = if word.len() > 2 { 1 << (word[2] & 31) } else { 1 | 1 << (b'n' & 31) };
            starts[(word[0] as usize & 31) << 5 | word[1] as usize & 31] |= thirds;
            index += 1;
        }
        list += 1;
    }
    starts
};

/// Rules out most text much sooner than a look at each of its words.
fn may_have_word(text: &[u8]) -> bool {
    let (mut pair, mut found) = (0, 0);
    for byte in text {
        let letter = LETTERS[usize::from(*byte)];
        found |= WORD_STARTS[pair].wrapping_shr(letter.into());
        pair = (pair << 5 | usize::from(letter)) & 1023;
    }
    (found | WORD_STARTS[pair]) & 1 != 0
}

fn noun(word: &[u8]) -> Option<Kind> {
    if ends_with_any(word, &["phone", "phonenumber"]) || is_among(word, &PHONE_NOUNS) {
        Some(Kind::Phone)
    } else if is_among(word, &CARD_WORDS) {
        Some(Kind::Card)
    } else {
        is_among(word, &SSN_WORDS).then_some(Kind::Ssn)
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
            Some(Groups::read(view, digit, 19)).filter(|it| it.digits >= 7 && !is_date())?;
        // A bracket that the number does not close belongs to the sentence.
        let is_closed = groups.count > 1 && view.text[digit..groups.end].contains(')');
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
