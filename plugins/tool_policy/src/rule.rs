//! One rule, as it is written.

use std::fmt;

use praisonai_plugin_api::prelude::*;
use serde::Deserialize;

const SHAPE: &str = "a rule is a tool's name, {run: COMMAND}, {read: PATH}, {write: PATH}, or \
                     {tool: NAME, args: {ARGUMENT: PATTERN}}";

/// The calls that run some commands, that read or write some files, or that are of some tools.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Rule {
    pub(crate) tool: Option<String>,
    pub(crate) args: Vec<(String, String)>,
    pub(crate) run: Vec<String>,
    pub(crate) read: Vec<String>,
    pub(crate) write: Vec<String>,
    pub(crate) reason: Option<String>,
}

impl Rule {
    /// Every call of the tools that `tool` names, as in `read_*|write_file`.
    pub fn new(tool: impl Into<String>) -> Self {
        Self { tool: Some(tool.into()), ..Self::default() }
    }

    /// Only those whose argument `name` matches `pattern`.
    #[must_use]
    pub fn arg(mut self, name: impl Into<String>, pattern: impl Into<String>) -> Self {
        self.args.push((name.into(), pattern.into()));
        self
    }

    /// The calls that run a command such as `git push*`.
    pub fn run(command: impl Into<String>) -> Self {
        Self { run: vec![command.into()], ..Self::default() }
    }

    /// The calls that read a file such as `*.pem`.
    pub fn read(path: impl Into<String>) -> Self {
        Self { read: vec![path.into()], ..Self::default() }
    }

    /// The calls that create, change or remove a file such as `Cargo.lock`.
    pub fn write(path: impl Into<String>) -> Self {
        Self { write: vec![path.into()], ..Self::default() }
    }

    /// What the model, or the user who is asked, is told when it matches.
    #[must_use]
    pub fn reason(self, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..self }
    }

    /// Fails for a rule that would do something other than it seems to.
    pub(crate) fn check(&self) -> Result<(), String> {
        let is_name = |name: &str| !name.is_empty() && !name.contains([' ', '(', ',']);
        let has_effects = [&self.run, &self.read, &self.write].iter().any(|it| !it.is_empty());
        match &self.tool {
            Some(tool) if !tool.split('|').map(str::trim).all(is_name) => {
                Err(format!("'{tool}' names no tool; {SHAPE}"))
            }
            Some(_) if has_effects => {
                Err("`run`, `read` and `write` apply to every tool, so they take no `tool`".into())
            }
            None if !has_effects || !self.args.is_empty() => Err(SHAPE.into()),
            _ => Ok(()),
        }
    }
}

impl TryFrom<Value> for Rule {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        if let Some(tool) = written.as_str() {
            return Ok(Self::new(tool));
        }
        let mut rule = Self::default();
        for (key, value) in written.as_object().ok_or(SHAPE)?.iter() {
            let text = |value: &Value| {
                value
                    .as_str()
                    .map(str::to_owned)
                    .ok_or_else(|| format!("`{key}` is not text; put it in quotes"))
            };
            let texts = || {
                value
                    .as_array()
                    .map_or(std::slice::from_ref(value), |list| list)
                    .iter()
                    .map(text)
                    .collect::<Result<_, _>>()
            };
            match key.as_str() {
                "tool" => rule.tool = Some(text(value)?),
                "args" => {
                    rule.args = value
                        .as_object()
                        .ok_or(SHAPE)?
                        .iter()
                        .map(argument)
                        .collect::<Result<_, _>>()?
                }
                "run" => rule.run = texts()?,
                "read" => rule.read = texts()?,
                "write" => rule.write = texts()?,
                "reason" => rule.reason = Some(text(value)?),
                _ => return Err(format!("unknown key `{key}`; {SHAPE}")),
            }
        }
        Ok(rule)
    }
}

fn argument((name, pattern): (&Text, &Value)) -> Result<(String, String), String> {
    match pattern {
        Value::String(pattern) => Ok((name.to_string(), pattern.to_string())),
        Value::Bool(_) | Value::Number(_) => Ok((name.to_string(), pattern.to_json())),
        _ => Err(format!("the pattern for `{name}` is not text; write a rule for each")),
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let args = self.args.iter().map(|(name, pattern)| format!("{name}={pattern:?}"));
        let lists = [("run", &self.run), ("read", &self.read), ("write", &self.write)];
        let lists = lists.into_iter().filter_map(|(key, patterns)| match patterns.as_slice() {
            [] => None,
            [pattern] => Some(format!("{key}={pattern:?}")),
            patterns => Some(format!("{key}={patterns:?}")),
        });
        f.write_str(&Vec::from_iter(self.tool.iter().cloned().chain(args).chain(lists)).join(" "))
    }
}
