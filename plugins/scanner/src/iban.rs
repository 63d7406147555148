//! International bank account numbers (ISO 13616).

use crate::view::View;

/// The countries whose numbers have each length.
const COUNTRIES: &[(usize, &str)] = &[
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

/// The end of the number at `start`, which has two capitals and two digits.
pub(crate) fn end(view: &View<'_>, start: usize) -> Option<usize> {
    let country = [view.byte(start), view.byte(start + 1)];
    let has_country = |list: &str| list.as_bytes().chunks(3).any(|code| code[..2] == country);
    let (length, _) = COUNTRIES.iter().find(|(_, list)| has_country(list))?;

    let (mut remainder, mut at) = (0, start + 4);
    for _ in 4..*length {
        at += usize::from(matches!(view.byte(at), b' ' | b'-'));
        remainder = append(remainder, view.byte(at))?;
        at += 1;
    }
    let remainder = (start..start + 4).try_fold(remainder, |it, at| append(it, view.byte(at)))?;
    (remainder == 1 && !view.byte(at).is_ascii_alphanumeric()).then_some(at)
}

/// The remainder modulo 97 with one more character, of which a letter counts as two digits.
fn append(remainder: u32, byte: u8) -> Option<u32> {
    let value = char::from(byte).to_digit(36)?;
    Some((remainder * if value < 10 { 10 } else { 100 } + value) % 97)
}
