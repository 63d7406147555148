//! Skills, commands and agents, as their frontmatter describes them.

use super::document::Document;
use super::frontmatter::{self, Frontmatter};
use crate::json;

/// Knowledge that joins the conversation when it is asked for or a keyword comes up.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Skill {
    /// Its name, without the bundle's.
    pub name: String,
    /// The words and phrases that bring it in.
    pub keywords: Vec<String>,
    /// Globs of the files that it is about.
    pub paths: Vec<String>,
    /// How it is called.
    pub invocation: Invocation,
    /// Its description and body.
    pub document: Document,
}

/// A prompt that the user calls as `/bundle:name`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Command {
    /// Its name, without the bundle's: its path, with `:` between folders.
    pub name: String,
    /// How it is called.
    pub invocation: Invocation,
    /// Its description and body.
    pub document: Document,
}

/// A subagent.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Agent {
    /// Its name, without the bundle's, after any folders and a `:`.
    pub name: String,
    /// The tools that it may use, or `None` for all of its parent's.
    pub tools: Option<Vec<String>>,
    /// The tools that it may not use.
    pub disallowed_tools: Vec<String>,
    /// The skills that it starts with.
    pub skills: Vec<String>,
    /// The model that it would like, or `None` for its parent's.
    pub model: Option<String>,
    /// The most turns that it may take.
    pub max_turns: Option<u32>,
    /// Its description, and as the body its system prompt.
    pub document: Document,
}

/// Instructions on how to answer, for the system prompt.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OutputStyle {
    /// Its name, without the bundle's.
    pub name: String,
    /// Whether it applies without being chosen.
    pub is_forced: bool,
    /// Its description, and as the body its instructions.
    pub document: Document,
}

/// Who may call a skill or command, and with what.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Invocation {
    /// Whether the user may.
    pub by_user: bool,
    /// Whether the model may.
    pub by_model: bool,
    /// What to type after its name.
    pub argument_hint: Option<String>,
    /// The names of its arguments, in order.
    pub arguments: Vec<String>,
    /// The tools that it asks to use without approval.
    pub allowed_tools: Vec<String>,
    /// The tools that may not be used once it has been called.
    pub disallowed_tools: Vec<String>,
    /// The model that it would like, or `None` for the current one.
    pub model: Option<String>,
    /// Whether a subagent carries it out.
    pub is_forked: bool,
    /// Which agent that is, if not a general one.
    pub agent: Option<String>,
}

impl Skill {
    pub(super) fn new(fallback_name: &str, document: Document) -> Self {
        let keys = document.frontmatter();
        let name = keys.name().unwrap_or(fallback_name).to_owned();
        let phrases = |value| frontmatter::list(value, |c| c == ',');
        // A bare `trigger` string is a sentence for the model, or a kind such as `keyword`.
        let nested =
            keys.get("trigger").and_then(|it| it.get("keywords").or(it.is_array().then_some(it)));
        let mut keywords: Vec<_> =
            keys.get("triggers").into_iter().chain(nested).flat_map(phrases).collect();
        if keys.get("inputs").is_some() {
            keywords.push(format!("/{name}"));
        }
        let paths = keys.get("paths").map(phrases).unwrap_or_default();
        Self { name, keywords, paths, invocation: Invocation::new(keys), document }
    }

    /// Whether `message` holds one of its keywords, in any case, and not as part of a longer word.
    pub fn is_triggered_by(&self, message: &str) -> bool {
        !self.keywords.is_empty() && {
            let message = message.to_lowercase();
            self.keywords.iter().any(|keyword| has_phrase(&message, &keyword.to_lowercase()))
        }
    }
}

/// Only ASCII letters and digits join words, since some scripts put no spaces between theirs.
fn has_phrase(text: &str, phrase: &str) -> bool {
    let joins = |c: char| c.is_ascii_alphanumeric();
    let mut from = 0;
    while let Some(start) = text[from..].find(phrase).map(|offset| from + offset) {
        if !text[..start].ends_with(joins) && !text[start + phrase.len()..].starts_with(joins) {
            return true;
        }
        from = text.ceil_char_boundary(start + 1);
    }
    false
}

impl Command {
    pub(super) fn new(prefix: &str, stem: &str, document: Document) -> Self {
        let invocation = Invocation::new(document.frontmatter());
        Self { name: format!("{prefix}{stem}"), invocation, document }
    }
}

impl Agent {
    pub(super) fn new(prefix: &str, stem: &str, document: Document) -> Self {
        let keys = document.frontmatter();
        let max_turns = keys.text("maxTurns").or(keys.text("max_iteration_per_run"));
        Self {
            name: format!("{prefix}{}", keys.name().unwrap_or(stem)),
            tools: keys.names("tools").filter(|tools| tools != &["*"]),
            disallowed_tools: keys.names("disallowedTools").unwrap_or_default(),
            skills: keys.names("skills").unwrap_or_default(),
            model: model(keys),
            max_turns: max_turns.and_then(|turns| turns.parse().ok()),
            document,
        }
    }
}

impl OutputStyle {
    pub(super) fn new(prefix: &str, stem: &str, document: Document) -> Self {
        let keys = document.frontmatter();
        let name = format!("{prefix}{}", keys.name().unwrap_or(stem));
        Self { name, is_forced: keys.flag("force-for-plugin").unwrap_or(false), document }
    }
}

impl Invocation {
    fn new(keys: &Frontmatter) -> Self {
        let described =
            json::items(keys.get("arguments")).iter().filter_map(|it| it.get("name")?.as_str());
        let mut arguments = keys.names("arguments").unwrap_or_default();
        arguments.extend(described.map(str::to_owned));
        Self {
            by_user: keys.flag("user-invocable").unwrap_or(true),
            by_model: !keys.flag("disable-model-invocation").unwrap_or(false),
            argument_hint: keys.text("argument-hint").map(str::to_owned),
            arguments,
            allowed_tools: keys.names("allowed-tools").unwrap_or_default(),
            disallowed_tools: keys.names("disallowed-tools").unwrap_or_default(),
            model: model(keys),
            is_forked: keys.text("context").is_some_and(|it| it.eq_ignore_ascii_case("fork")),
            agent: keys.text("agent").map(str::to_owned),
        }
    }
}

fn model(keys: &Frontmatter) -> Option<String> {
    keys.text("model").filter(|model| !model.eq_ignore_ascii_case("inherit")).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::has_phrase;

    #[test]
    fn a_keyword_is_a_whole_word() {
        for (text, phrase, expected) in [
            ("lint this", "lint", true),
            ("splinter, then (lint)", "lint", true),
            ("splinter linting", "lint", false),
            ("run_lint", "lint", true),
            ("use c++ here", "c++", true),
            ("ago go go", "go go", true),
            ("请帮我部署应用", "部署", true),
            ("a/review", "/review", false),
        ] {
            assert_eq!(has_phrase(text, phrase), expected, "{phrase} in {text}");
        }
    }
}
