//! The labels of `pii_guardrail`, whose ids differ from one user to the next.

use std::sync::LazyLock;

use regex::Regex;

static LABEL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[([A-Z_]+)_[2-9][a-z0-9]{11}\]").unwrap());

/// `text` with each label as just its name in brackets, such as `[EMAIL]`.
pub fn without_ids(text: impl ToString) -> String {
    LABEL.replace_all(&text.to_string(), "[$1]").into_owned()
}

/// The first label in `text` that has this name.
#[track_caller]
pub fn first(name: &str, text: impl ToString) -> String {
    let text = text.to_string();
    let found = LABEL.captures_iter(&text).find(|label| label[1] == *name);
    found.unwrap_or_else(|| panic!("no {name} label is in:\n{text}"))[0].to_owned()
}
