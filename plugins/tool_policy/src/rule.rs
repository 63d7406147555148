//! One rule, as it is written and as it is matched.

use std::fmt;

use praisonai_plugin_api::prelude::*;
use serde::Deserialize;

use crate::pattern::{Pattern, Reading};

const SHAPE: &str = "a rule is a tool's name, or {tool: NAME, args: {ARGUMENT: PATTERN}}";

/// The calls of some tools whose arguments all match their patterns.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct Rule {
    tool: String,
    args: Vec<(String, String)>,
}

impl Rule {
    /// Every call of the tools that `tool` names, as in `read_*|write_file`.
    pub fn new(tool: impl Into<String>) -> Self {
        Self { tool: tool.into(), args: Vec::new() }
    }

    /// Only those whose argument `name` matches `pattern`.
    #[must_use]
    pub fn arg(mut self, name: impl Into<String>, pattern: impl Into<String>) -> Self {
        self.args.push((name.into(), pattern.into()));
        self
    }
}

impl TryFrom<Value> for Rule {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        let mut keys = written.as_object().into_iter().flat_map(Map::keys);
        if let Some(key) = keys.find(|key| *key != "tool" && *key != "args") {
            return Err(format!("unknown key `{key}`; {SHAPE}"));
        }
        let rule = Self::new(written.as_str().or(written["tool"].as_str()).ok_or(SHAPE)?);
        let Some(args) = written.get("args") else { return Ok(rule) };
        args.as_object().ok_or(SHAPE)?.iter().try_fold(
            rule,
            |rule, (name, pattern)| match pattern {
                Value::String(pattern) => Ok(rule.arg(name.as_str(), pattern.as_str())),
                Value::Bool(_) | Value::Number(_) => Ok(rule.arg(name.as_str(), pattern.to_json())),
                _ => Err(format!("the pattern for `{name}` is not text; write a rule for each")),
            },
        )
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.tool)?;
        self.args.iter().try_for_each(|(name, pattern)| write!(f, " {name}={pattern:?}"))
    }
}

pub(crate) struct Matcher {
    pub rule: Rule,
    tool: regex::Regex,
    args: Vec<Pattern>,
}

impl Matcher {
    pub fn new(rule: Rule, reading: Reading) -> Result<Self, String> {
        let names: Vec<_> = rule.tool.split('|').map(str::trim).collect();
        // Such a rule would never match, and so deny nothing.
        if names.iter().any(|name| name.is_empty() || name.contains([' ', '(', ','])) {
            return Err(format!("'{}' names no tool; {SHAPE}", rule.tool));
        }
        let names: Vec<_> = names.iter().map(|it| regex::escape(it).replace(r"\*", ".*")).collect();
        let flags = if reading == Reading::Wide { "is" } else { "s" };
        let too_long = |error| format!("a rule for '{}': {error}", rule.tool);
        let tool = regex::Regex::new(&format!("(?{flags})^(?:{})$", names.join("|")));
        let args = rule.args.iter().map(|(_, pattern)| Pattern::new(pattern, reading));
        let args = args.collect::<Result<_, _>>().map_err(too_long)?;
        Ok(Self { tool: tool.map_err(too_long)?, args, rule })
    }

    pub fn matches(&self, tool: &str, arguments: &Map, working_dir: &str) -> bool {
        self.tool.is_match(tool)
            && self.rule.args.iter().zip(&self.args).all(|((name, _), pattern)| {
                arguments.get(name).is_some_and(|value| pattern.matches(value, working_dir))
            })
    }
}
