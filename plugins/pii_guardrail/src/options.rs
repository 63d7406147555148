//! The options of the plugin.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU16;

use praisonai_scanner::{Kind, Pattern};
use serde::Deserialize;

const SHORTEST_KEY: usize = 32;

/// The options of `pii_guardrail`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Options {
    /// The kinds of data that are redacted, if not all.
    pub redact: Option<Vec<Kind>>,
    /// Kinds of data that are left as they are.
    pub ignore: Vec<Kind>,
    /// More kinds of personal data.
    pub patterns: Patterns,
    /// More kinds of secret, which go back only into files.
    pub secret_patterns: Patterns,
    /// The key that makes labels and encrypts values. Without it, a random key is kept in the
    /// store.
    pub label_key: Option<LabelKey>,
    /// How long a label can be restored after its value was last found.
    pub keep_days: NonZeroU16,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            redact: None,
            ignore: Vec::new(),
            patterns: Patterns::default(),
            secret_patterns: Patterns::default(),
            label_key: None,
            keep_days: const { NonZeroU16::new(30).unwrap() },
        }
    }
}

impl Options {
    pub(crate) fn kinds(&self) -> Vec<Kind> {
        let listed = self.redact.as_deref().unwrap_or(&Kind::ALL);
        listed.iter().copied().filter(|kind| !self.ignore.contains(kind)).collect()
    }

    /// Secrets come first, so that a name in both lists is a secret's.
    pub(crate) fn all_patterns(&self) -> Vec<Pattern> {
        let secrets = self.secret_patterns.0.iter().cloned().map(Pattern::into_secret);
        secrets.chain(self.patterns.0.iter().cloned()).collect()
    }
}

/// Regular expressions by name. Make them with `try_from`, which checks them.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, String>")]
pub struct Patterns(Vec<Pattern>);

impl TryFrom<BTreeMap<String, String>> for Patterns {
    type Error = String;

    fn try_from(patterns: BTreeMap<String, String>) -> Result<Self, String> {
        let patterns = patterns.iter().map(|(name, regex)| Pattern::new(name, regex));
        patterns.collect::<Result<_, _>>().map(Self)
    }
}

/// A random text that is never shown. Make it with `try_from`, which checks its length.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct LabelKey(pub(crate) String);

impl TryFrom<String> for LabelKey {
    type Error = String;

    fn try_from(key: String) -> Result<Self, String> {
        // A key that is read from a file may end with a line break on one replica only.
        match key.trim() {
            key if key.len() >= SHORTEST_KEY => Ok(Self(key.into())),
            _ => Err(format!(
                "give at least {SHORTEST_KEY} random characters, as from `openssl rand -hex 32`"
            )),
        }
    }
}

impl fmt::Debug for LabelKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("LabelKey(..)")
    }
}
