//! How plugin names compare.

/// The most characters in a plugin's name.
const MAX_NAME: usize = 128;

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

/// The known name that `typed` is most likely a typo of.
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

/// Refuses a name that could not be shown, listed in `PRAISONAI_PLUGINS` or used for a file.
pub fn check(name: &str) -> Result<(), String> {
    let is_barred = |c: char| c.is_control() || matches!(c, '/' | '\\' | ',');
    if name.chars().count() > MAX_NAME {
        Err(format!("its name is longer than {MAX_NAME} characters"))
    } else if name.contains(is_barred) || !name.contains(char::is_alphanumeric) {
        Err(format!("{name:?} can't be a plugin's name; use letters, digits, spaces, `-` and `_`"))
    } else {
        Ok(())
    }
}
