//! Tells a mistyped `/command` from a prompt that starts with a path.

use std::path::Path;

use praisonai_host_base::name;

use crate::Error;

/// Fails if `prompt`, which nothing has expanded, starts with a word that can only be a command.
pub(crate) fn refuse(prompt: &str, known: impl FnOnce() -> Vec<String>) -> Result<(), Error> {
    let word = prompt.split_whitespace().next().unwrap_or_default();
    let is_of_name = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | ':');
    let typed = word
        .strip_prefix('/')
        .filter(|typed| typed.starts_with(char::is_alphabetic) && typed.chars().all(is_of_name));
    let Some(typed) = typed.filter(|_| !Path::new(word.trim_end_matches(':')).exists()) else {
        return Ok(());
    };
    let known = known();
    let whole = known.iter().map(|command| command.trim_start_matches('/'));
    // A bundle's name may be left out.
    let short = whole.clone().filter_map(|command| Some(command.split_once(':')?.1));
    let advice = match name::nearest(typed, whole.chain(short)) {
        Some(nearest) => format!("Did you mean /{nearest}?"),
        None => "To send this to the model, start with another word.".into(),
    };
    Err(Error::Invalid(format!("There is no command {word}. {advice} /help lists the commands.")))
}
