//! International bank account numbers (ISO 13616).

use crate::view::View;

/// The countries whose numbers have each length.
const COUNTRIES: &[(u8, &str)] = &[
    (15, "NO"),
    (16, "BE"),
    (18, "DK FI FK FO GL NL SD"),
    (19, "MK SI"),
    (20, "AT BA EE KZ LT LU MN XK"),
    (21, "CH HR LI LV"),
    (22, "BG BH CR DE GB GE IE ME RS VA"),
    (23, "AE GI IL IQ OM SO TL"),
    (24, "AD CZ ES MD PK RO SA SE SK TN VG"),
    (25, "LY PT ST"),
    (26, "IS TR"),
    (27, "BI DJ FR GR IT MC MR SM"),
    (28, "AL AZ BY CY DO GT HN HU LB NI PL SV"),
    (29, "BR EG PS QA UA"),
    (30, "JO KW MU YE"),
    (31, "MT SC"),
    (32, "LC"),
    (33, "RU"),
];

/// The length of each [`country`]'s numbers, or 0.
const LENGTHS: [u8; 1024] = {
    let (mut lengths, mut row) = ([0; 1024], 0);
    while row < COUNTRIES.len() {
        let ((length, codes), mut at) = (COUNTRIES[row], 0);
        while at < codes.len() {
            lengths[country(codes.as_bytes()[at], codes.as_bytes()[at + 1])] = length;
            at += 3;
        }
        row += 1;
    }
    lengths
};

const fn country(first: u8, second: u8) -> usize {
    (first as usize & 31) << 5 | second as usize & 31
}

/// The end of the number at `start`, which has two capitals and two digits.
pub(crate) fn end(view: &View<'_>, start: usize) -> Option<usize> {
    let length = LENGTHS[country(view.byte(start), view.byte(start + 1))];
    (length > 0).then_some(())?;
    // The arithmetic is the costly part, and most near misses go on or end too soon.
    let end = (4..length).try_fold(start + 4, |at, _| {
        let at = at + usize::from(matches!(view.byte(at), b' ' | b'-'));
        view.byte(at).is_ascii_alphanumeric().then_some(at + 1)
    })?;
    (!view.byte(end).is_ascii_alphanumeric()).then_some(())?;
    let (head, rest) = view.text.as_bytes()[start..end].split_at(4);
    let number = head.iter().fold(rest.iter().fold(0, append), append);
    (number % 97 == 1).then_some(end)
}

/// A number with the same remainder modulo 97 as that with one more character, of which a letter
/// counts as two digits. It divides only when it must.
#[inline]
fn append(number: u64, byte: &u8) -> u64 {
    let number = if number >> 56 == 0 { number } else { number % 97 };
    match byte {
        b' ' | b'-' => number,
        ..=b'9' => number * 10 + u64::from(byte & 15),
        _ => number * 100 + u64::from(byte & 31) + 9,
    }
}
