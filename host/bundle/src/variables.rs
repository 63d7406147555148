//! The `${NAME}` values that a host gives a bundle.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// The start of a variable that stands for one of the settings in a manifest's `userConfig`.
pub(super) const SETTING: &str = "user_config.";

/// `${NAME}` or `${NAME:-default}`, where the default may hold another reference.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\{([A-Za-z_][A-Za-z0-9_.]*)(?::-((?:[^{}]|\{[^{}]*\})*))?\}")
        .expect("it is valid")
});

/// The variables of one bundle, under the names of every dialect.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Variables(BTreeMap<String, String>);

impl Variables {
    /// The variables for a bundle in `root`, which keeps its files in `data`, used in `project`.
    pub fn new(root: &Path, data: &Path, project: &Path) -> Self {
        let paths = [
            ("CLAUDE_PLUGIN_ROOT", root),
            ("PLUGIN_ROOT", root),
            ("SKILL_ROOT", root),
            ("CLAUDE_PLUGIN_DATA", data),
            ("PLUGIN_DATA", data),
            ("CLAUDE_PROJECT_DIR", project),
            ("OPENHANDS_PROJECT_DIR", project),
        ];
        paths
            .into_iter()
            .fold(Self::default(), |all, (name, path)| all.with(name, path.to_string_lossy()))
    }

    /// These and one more.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.0.insert(name.into(), value.into());
        self
    }

    /// These and the session's id.
    #[must_use]
    pub fn with_session(self, id: &str) -> Self {
        self.with("CLAUDE_SESSION_ID", id).with("OPENHANDS_SESSION_ID", id)
    }

    /// These and one of the settings in the manifest's `userConfig`. Leave a sensitive one out
    /// of the variables that expand a prompt.
    #[must_use]
    pub fn with_setting(self, key: &str, value: &str) -> Self {
        let suffix = key.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_ascii_uppercase();
        self.with(format!("{SETTING}{key}"), value)
            .with(format!("CLAUDE_PLUGIN_OPTION_{suffix}"), value)
    }

    /// The value of one.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// Those that belong in the environment of a hook or server.
    pub fn environment(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        all.filter(|(name, _)| !name.starts_with(SETTING))
    }

    /// `text` with these variables replaced, once; other references stay. Never give the result
    /// to a shell: put the [`environment`](Self::environment) around the shell instead.
    pub fn substitute(&self, text: &str) -> String {
        let value = |found: &Captures| self.get(&found[1]).unwrap_or(&found[0]).to_owned();
        REFERENCE.replace_all(text, value).into_owned()
    }
}

/// Only the names, since a setting may be a secret.
impl std::fmt::Debug for Variables {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// Replaces `${NAME}` and `${NAME:-default}` once. A name with neither a value nor a default
/// stays as written, and is added to `unset`.
pub(super) fn expand(
    text: &str,
    lookup: &dyn Fn(&str) -> Option<String>,
    unset: &mut Vec<String>,
) -> String {
    let value = |found: &Captures| match (lookup(&found[1]), found.get(2)) {
        (Some(value), default) if !value.is_empty() || default.is_none() => value,
        (_, Some(default)) => expand(default.as_str(), lookup, unset),
        _ => {
            unset.push(found[1].to_owned());
            found[0].to_owned()
        }
    };
    REFERENCE.replace_all(text, value).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_expand_once() {
        let known = Variables::default().with("A", "${B}").with("B", "b").with("EMPTY", "");
        for (text, expected, missing) in [
            ("${A}/${B}", "${B}/b", vec![]),
            ("${X:-https://h:1/p}${B:-no}", "https://h:1/pb", vec![]),
            ("[${EMPTY}|${EMPTY:-d}|${X:-}]", "[|d|]", vec![]),
            ("${X:-${B}/c}", "b/c", vec![]),
            ("${X} $B ${ ${}", "${X} $B ${ ${}", vec!["X"]),
        ] {
            let mut unset = Vec::new();
            let lookup = |name: &str| known.get(name).map(str::to_owned);
            assert_eq!(expand(text, &lookup, &mut unset), expected);
            assert_eq!(unset, missing);
        }
    }

    #[test]
    fn a_setting_has_a_reference_and_an_environment_variable() {
        let variables = Variables::default().with_setting("api_key", "k");
        assert_eq!(variables.substitute("${user_config.api_key} ${HOME}"), "k ${HOME}");
        assert_eq!(
            Vec::from_iter(variables.environment()),
            [("CLAUDE_PLUGIN_OPTION_API_KEY", "k")]
        );
    }
}
