//! What is left of a label that has been copied badly, or made up. Ordinary text may look the same,
//! so none of this is hidden.

use std::ops::Range;

/// Crockford's base 32, in which a label's id is written.
const ID_ALPHABET: &[u8] = b"0123456789abcdefghjkmnpqrstvwxyz";
const ID_LENGTH: usize = 12;
const MAX_TAIL: usize = 32;
/// Words that may stand for an id that is left out.
const FILLERS: [&str; 5] = ["redacted", "hidden", "masked", "placeholder", "address"];

/// A label's name after a bracket, with part of an id or with none.
pub struct LookAlike {
    /// From the bracket to the end of the id.
    pub range: Range<usize>,
    /// The name's bytes.
    pub name: Range<usize>,
    /// Whether it has anything like an id. `[EMAIL]` and `[EMAIL_...]` have not.
    pub has_id: bool,
}

/// Each look-alike of a label with one of `names`, which are sorted by length, longest first.
pub(crate) fn find<'a>(text: &'a str, names: &'a [String]) -> impl Iterator<Item = LookAlike> {
    let bytes = text.as_bytes();
    memchr::memchr_iter(b'[', bytes).filter_map(move |open| {
        let first = bytes.get(open + 1).filter(|it| it.is_ascii_uppercase())?;
        let mut names = names.iter().filter(|name| name.as_bytes()[0] == *first);
        let name =
            open + 1..open + 1 + names.find(|name| text[open + 1..].starts_with(*name))?.len();
        let run = |from: usize, belongs: fn(char) -> bool| {
            from + text[from..]
                .chars()
                .take(MAX_TAIL)
                .take_while(|c| belongs(*c))
                .map(char::len_utf8)
                .sum::<usize>()
        };
        let start = run(name.end, |c| "_-: \\".contains(c));
        let end = run(start, |c| c.is_ascii_alphanumeric() || ".…*?".contains(c));
        let (id, is_closed) =
            (&text[start..end], text[end..].trim_start_matches('\\').starts_with(']'));
        let has = |class: fn(&u8) -> bool| id.as_bytes().iter().any(class);
        let is_filler = id.len() <= 3 && id.bytes().all(|it| it.is_ascii_digit())
            || id.chars().all(|c| ".…*?xX".contains(c)) && id.len() != 1
            || FILLERS
                .iter()
                .any(|it| id.eq_ignore_ascii_case(it) && id.starts_with(char::is_lowercase))
            || id == "REDACTED";
        let has_id = id.len() >= 3 && has(u8::is_ascii_digit) && has(u8::is_ascii_lowercase)
            || id.len() >= 2 && id.starts_with(char::is_numeric) && id.ends_with(['.', '…'])
            || id.len() >= ID_LENGTH - 2 && id.bytes().all(|it| ID_ALPHABET.contains(&it));
        let has_space = text[name.end..start].ends_with(' ') && id.is_empty();
        let fits = if has_id {
            is_closed || start == name.end + 1 && bytes[name.end] == b'_'
        } else {
            is_closed && is_filler && !has_space
        };
        fits.then_some(LookAlike { range: open..end, name, has_id })
    })
}

/// Each word that may be a label's id, whatever has become of the name before it.
pub fn ids(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut next = 0;
    text.as_bytes().split(|it| !it.is_ascii_alphanumeric()).filter_map(move |word| {
        let end = next + word.len();
        next = end + 1;
        let (name, id) = word.split_at(word.len().checked_sub(ID_LENGTH)?);
        let fits = matches!(id[0], b'2'..=b'9')
            && name.iter().all(u8::is_ascii_uppercase)
            && id.iter().all(|it| ID_ALPHABET.contains(&it.to_ascii_lowercase()))
            // Short hashes are common, and one id in 2,048 looks like one.
            && !id.iter().all(u8::is_ascii_hexdigit);
        fits.then_some(end - ID_LENGTH..end)
    })
}
