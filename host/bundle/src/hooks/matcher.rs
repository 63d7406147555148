//! Decides which tools, or other subjects, a handler is for.

use std::sync::Arc;

use fancy_regex::{Regex, RegexBuilder};

/// The longest matcher.
const MAX_BYTES: usize = 8 << 10;

/// The most memory that a matcher's regular expression may take.
const MAX_COMPILED_BYTES: usize = 1 << 20;

/// Whose rules a handler was written for, where the two differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// A regular expression may match any part of a name.
    ClaudeCode,
    /// A regular expression must match all of a name.
    OpenHands,
}

/// The `matcher` of a group of handlers.
#[derive(Clone, Debug)]
pub struct Matcher {
    written: Arc<str>,
    rule: Rule,
}

#[derive(Clone, Debug)]
enum Rule {
    Everything,
    Names,
    Pattern(Arc<Regex>),
}

impl Matcher {
    /// Reads `*`, names in any case joined by `|` or `,`, a `/regex/` or a bare regular expression.
    pub(super) fn new(written: &str, dialect: Dialect) -> Result<Self, String> {
        let written = written.trim();
        if written.len() > MAX_BYTES {
            return Err(format!("its matcher is over {MAX_BYTES} bytes long"));
        }
        let rule = if matches!(written, "" | "*") {
            Rule::Everything
        } else if written.chars().all(|c| c.is_ascii_alphanumeric() || " _-,|".contains(c)) {
            Rule::Names
        } else {
            let slashed = written.strip_prefix('/').and_then(|rest| rest.strip_suffix('/'));
            let pattern = match (slashed, dialect) {
                (None, Dialect::ClaudeCode) => written.to_owned(),
                _ => format!("^(?:{})$", slashed.unwrap_or(written)),
            };
            let regex = RegexBuilder::new(&pattern).delegate_size_limit(MAX_COMPILED_BYTES).build();
            Rule::Pattern(Arc::new(regex.map_err(|error| {
                format!("the matcher '{written}' is not a regular expression: {error}")
            })?))
        };
        Ok(Self { written: written.into(), rule })
    }

    /// Whether it covers `subject`: a tool's name, or why a session starts or ends. Ask once for
    /// each name that a tool has, such as `terminal` and `Bash`.
    pub fn matches(&self, subject: &str) -> bool {
        match &self.rule {
            Rule::Everything => true,
            Rule::Names => {
                self.written.split(['|', ',']).any(|name| name.trim().eq_ignore_ascii_case(subject))
            }
            // A pattern that gives up backtracking must not let a call past its guard.
            Rule::Pattern(regex) => regex.is_match(subject).unwrap_or(true),
        }
    }

    /// Whether it is a rule such as `Bash(git push *)`, a common slip that matches no tool.
    pub(super) fn is_permission_rule(&self) -> bool {
        self.written.split_once('(').is_some_and(|(tool, rest)| {
            !tool.is_empty()
                && tool.chars().all(char::is_alphabetic)
                && rest.contains([' ', ':', '/'])
                && !rest.starts_with('?')
        })
    }

    /// The matcher as written; empty if there was none.
    pub fn as_str(&self) -> &str {
        &self.written
    }
}

impl PartialEq for Matcher {
    fn eq(&self, other: &Self) -> bool {
        match (&self.rule, &other.rule) {
            (Rule::Pattern(one), Rule::Pattern(other)) => one.as_str() == other.as_str(),
            _ => self.written == other.written,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_dialect_matches_by_its_own_rules() {
        for (matcher, subject, claude_code, openhands) in [
            ("", "Bash", true, true),
            ("*", "Bash", true, true),
            ("Edit", "NotebookEdit", false, false),
            ("bash", "Bash", true, true),
            ("Edit|Write", "Write", true, true),
            ("Edit, Write", "Write", true, true),
            ("Edit.*", "NotebookEdit", true, false),
            ("mcp__.*__get", "mcp__a__get", true, true),
            ("/term.*/", "terminal", true, true),
            ("/term/", "terminal", false, false),
            ("/a|b/", "ab", false, false),
            ("^(?!Read$).*", "Read", false, false),
            ("^(?!Read$).*", "Write", true, true),
        ] {
            let matches = |dialect| Matcher::new(matcher, dialect).unwrap().matches(subject);
            let found = (matches(Dialect::ClaudeCode), matches(Dialect::OpenHands));
            assert_eq!(found, (claude_code, openhands), "{matcher} on {subject}");
        }
    }

    #[test]
    fn a_bad_pattern_is_named() {
        assert!(Matcher::new("Bash(", Dialect::ClaudeCode).unwrap_err().contains("'Bash('"));
    }
}
