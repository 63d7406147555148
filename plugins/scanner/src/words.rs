//! The words in a name or a sentence.

/// Each run of ASCII letters, split where camel case starts a word: `dbAPIKey2` has `db`, `API`
/// and `Key`.
pub(crate) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + text[at..].iter().position(u8::is_ascii_alphabetic)?;
        let run = |from: usize, belongs: fn(&u8) -> bool| {
            from + text[from..].iter().take_while(|it| belongs(it)).count()
        };
        let capitals = run(start, u8::is_ascii_uppercase);
        let end = run(capitals, u8::is_ascii_lowercase);
        at = if capitals > start + 1 && end > capitals { capitals - 1 } else { end };
        Some(&text[start..at])
    })
}

/// Whether `word` is one of `list`, in any case.
pub(crate) fn is_among(word: &[u8], list: &[&str]) -> bool {
    list.iter().any(|it| word.eq_ignore_ascii_case(it.as_bytes()))
}

/// Whether `word` ends with one of `list`, in any case.
pub(crate) fn ends_with_any(word: &[u8], list: &[&str]) -> bool {
    list.iter().any(|it| {
        let ending = word.len().checked_sub(it.len()).map(|start| &word[start..]);
        ending.is_some_and(|ending| ending.eq_ignore_ascii_case(it.as_bytes()))
    })
}
