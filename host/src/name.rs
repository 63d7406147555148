//! How plugin names compare.

/// The form in which names are compared: without case, and with space, `-` and `_` alike.
pub fn key(name: &str) -> String {
    let fold = |c| if c == ' ' || c == '-' { '_' } else { c };
    name.trim().chars().flat_map(char::to_lowercase).map(fold).collect()
}

/// Whether two names mean the same plugin.
pub fn same(one: &str, other: &str) -> bool {
    key(one) == key(other)
}

/// A name as one word of a command that the user may paste.
pub fn shell_word(name: &str) -> String {
    shlex::try_quote(&key(name)).unwrap_or_default().into_owned()
}

/// The known name that `typed` is most likely a slip for.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = key(typed);
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(&typed, &key(name)), name));
    let likely = scored.filter(|(score, _)| *score > 0.8);
    likely.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// ` Did you mean 'x'?` for the end of a message, or nothing if no name is near.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(typed, known).map(|name| format!(" Did you mean '{name}'?")).unwrap_or_default()
}

/// Whether all of `name` fits a pattern that was split into `pieces` at each `*`.
pub(crate) fn fits_pieces(pieces: &[impl AsRef<str>], name: &str) -> bool {
    match pieces {
        [first, middle @ .., last] => {
            let between = name.strip_prefix(first.as_ref());
            let between = between.and_then(|rest| rest.strip_suffix(last.as_ref()));
            let find = |between| {
                middle
                    .iter()
                    .try_fold(between, |rest: &str, piece| Some(rest.split_once(piece.as_ref())?.1))
            };
            between.and_then(find).is_some()
        }
        whole => whole.first().is_some_and(|piece| piece.as_ref() == name),
    }
}
