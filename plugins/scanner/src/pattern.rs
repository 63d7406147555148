//! One of the user's own regular expressions.

use std::ops::Range;

use regex::Regex;

use crate::kind::{LITERAL, NAMES};

const LONGEST_NAME: usize = 32;

/// A kind of value that the user describes with a regular expression.
#[derive(Clone, Debug)]
pub struct Pattern {
    /// As its labels have it.
    pub(crate) name: String,
    pub(crate) is_secret: bool,
    regex: Regex,
}

impl Pattern {
    /// The error says what is wrong with the name or the expression.
    pub fn new(given: &str, regex: &str) -> Result<Self, String> {
        let name = given.to_ascii_uppercase().replace('-', "_");
        let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_word || name.len() > LONGEST_NAME {
            return Err(format!(
                "'{given}' can't name a label; use up to {LONGEST_NAME} letters, digits and `_`, with a letter first"
            ));
        }
        if NAMES.contains(&name.as_str()) || name == LITERAL {
            return Err(format!("'{given}' is the name of a built-in label; choose another"));
        }
        let regex = Regex::new(regex).map_err(|error| format!("pattern '{given}': {error}"))?;
        if regex.is_match("") {
            return Err(format!(
                "pattern '{given}' matches an empty text; use `+` in place of `*`"
            ));
        }
        Ok(Self { name, is_secret: false, regex })
    }

    /// The same pattern, for a secret.
    #[must_use]
    pub fn into_secret(self) -> Self {
        Self { is_secret: true, ..self }
    }

    /// Each match in `line` or, if the pattern has a group named `value`, that part of it.
    pub(crate) fn values(&self, line: &str) -> Vec<Range<usize>> {
        if self.regex.capture_names().flatten().any(|name| name == "value") {
            let matches = self.regex.captures_iter(line);
            matches.filter_map(|groups| Some(groups.name("value")?.range())).collect()
        } else {
            self.regex.find_iter(line).map(|it| it.range()).collect()
        }
    }
}
