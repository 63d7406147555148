//! Reads the `---` block at the top of a Markdown file, whether or not it is valid YAML.

use serde_json::Value;

use super::yaml::{Fault, Yaml};
use crate::json::{self, Object};

/// The longest frontmatter.
const MAX_BYTES: usize = 128 << 10;

/// Keys whose value is text even where it looks like a YAML list, as `[file]` does.
const TEXT_KEYS: [&str; 3] = ["name", "description", "argument-hint"];

/// The keys at the top of a Markdown file. Every scalar is a string, as written. Keys are looked
/// up without regard to case, `-` or `_`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frontmatter(Box<[(String, Value)]>);

impl Frontmatter {
    pub(super) fn parse(block: &str) -> Result<Self, String> {
        if block.len() > MAX_BYTES {
            return Err(format!("its frontmatter is over {MAX_BYTES} bytes long"));
        }
        let is_text = |(key, value): (&String, &Value)| {
            value.is_string() || value.is_null() || !is_text_key(key)
        };
        let fields = match Yaml::default().mapping(block) {
            Ok(fields) if fields.iter().all(is_text) => Ok(fields),
            Ok(fields) => by_lines(block).map(|lines| with_text_from(fields, lines)),
            Err(Fault::Syntax) => by_lines(block),
            Err(fault) => Err(fault),
        };
        let excessive = "its frontmatter nests too deeply, or its YAML aliases expand too far";
        Ok(Self(fields.map_err(|_| excessive)?.into_iter().collect()))
    }

    /// Every key as written, with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// The value of `key`, unless it is absent or has none.
    pub fn get(&self, key: &str) -> Option<&Value> {
        let found = self.iter().find(|(other, _)| json::same_key(key, other));
        found.map(|(_, value)| value).filter(|value| !value.is_null())
    }

    /// The text of `key`, trimmed, unless it is blank.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str().map(str::trim).filter(|text| !text.is_empty())
    }

    /// The first line of `name`. Stray text below it is read as part of its value.
    pub(super) fn name(&self) -> Option<&str> {
        self.text("name")?.lines().next().map(str::trim_end)
    }

    /// `key` as a boolean: true, yes, on or 1, and their opposites.
    pub fn flag(&self, key: &str) -> Option<bool> {
        match self.text(key)?.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        }
    }

    /// `key` as a list of names, or as a string of them with commas or spaces between. A map
    /// gives the keys that are `true`.
    pub fn names(&self, key: &str) -> Option<Vec<String>> {
        Some(match self.get(key)? {
            Value::Object(map) => {
                map.iter().filter(|(_, on)| *on == "true").map(|(name, _)| name.clone()).collect()
            }
            value => list(value, |c| c == ',' || c.is_whitespace()),
        })
    }
}

/// The items of a list, or the parts of a string between separators outside any brackets.
pub(super) fn list(value: &Value, is_separator: fn(char) -> bool) -> Vec<String> {
    let parts: Vec<&str> = match value {
        Value::String(text) => {
            // A list that was not valid YAML arrives as text, with its brackets and quotes.
            let text = text.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(text);
            let mut depth = 0_usize;
            let splits = |c| {
                match c {
                    '(' | '{' => depth += 1,
                    ')' | '}' => depth = depth.saturating_sub(1),
                    _ => {}
                }
                depth == 0 && (c == '\n' || is_separator(c))
            };
            text.split(splits)
                .map(|part| unquoted(part.trim().trim_start_matches("- ")))
                .filter(|part| *part != "-")
                .collect()
        }
        _ => json::items(Some(value)).iter().filter_map(Value::as_str).map(str::trim).collect(),
    };
    parts.into_iter().filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

/// A file's frontmatter block and its body, or `None` if it has no such block.
pub(super) fn split(text: &str) -> Option<(&str, &str)> {
    let is_rule = |line: &str| line.trim_end() == "---";
    let (_, rest) = text.trim_start().split_once('\n').filter(|(line, _)| is_rule(line))?;
    let mut end = 0;
    for line in rest.split_inclusive('\n') {
        if is_rule(line) {
            return Some((&rest[..end], &rest[end + line.len()..]));
        }
        end += line.len();
    }
    None
}

fn is_text_key(key: &str) -> bool {
    TEXT_KEYS.iter().any(|other| json::same_key(key, other))
}

fn with_text_from(mut fields: Object, lines: Object) -> Object {
    fields.extend(lines.into_iter().filter(|(key, _)| is_text_key(key)));
    fields
}

/// Reads each key by itself: as YAML if it is, and otherwise as text. Of a repeated key the
/// first counts, since the rest are likely to be part of some example.
fn by_lines(block: &str) -> Result<Object, Fault> {
    let (mut fields, mut yaml) = (Object::new(), Yaml::default());
    for (key, entry) in entries(block) {
        let parsed = match yaml.mapping(entry) {
            Ok(mut one) if one.len() == 1 => one.remove(key),
            Err(Fault::Excessive) => return Err(Fault::Excessive),
            _ => None,
        };
        let parsed = parsed.filter(|value| value.is_string() || !is_text_key(key));
        fields
            .entry(key)
            .or_insert_with(|| parsed.unwrap_or_else(|| as_text(&entry[key.len() + 1..])));
    }
    Ok(fields)
}

/// Each `key:` in column 0 with all that follows it up to the next. Dialogue inside an
/// `<example>` opens no key.
fn entries(block: &str) -> Vec<(&str, &str)> {
    let last_example_end = block.rfind("</example>").unwrap_or(0);
    let (mut starts, mut offset, mut in_example) = (Vec::new(), 0, false);
    for line in block.split_inclusive('\n') {
        let is_key = |key: &&str| {
            !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        let key = line
            .split_once(':')
            .filter(|(_, value)| !value.starts_with("//"))
            .map(|(key, _)| key)
            .filter(is_key);
        if let Some(key) = key.filter(|_| !in_example || offset > last_example_end) {
            starts.push((key, offset));
        }
        match (line.rfind("<example>"), line.rfind("</example>")) {
            (None, None) => {}
            (opened, closed) => in_example = opened > closed,
        }
        offset += line.len();
    }
    let ends = starts.iter().skip(1).map(|(_, start)| *start).chain([block.len()]);
    starts.iter().zip(ends).map(|((key, start), end)| (*key, &block[*start..end])).collect()
}

fn as_text(value: &str) -> Value {
    let mut lines = value.lines().map(str::trim).peekable();
    lines.next_if(|first| matches!(*first, "|" | "|-" | "|+" | ">" | ">-" | ">+"));
    unquoted(lines.collect::<Vec<_>>().join("\n").trim()).into()
}

fn unquoted(text: &str) -> &str {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(block: &str) -> Frontmatter {
        Frontmatter::parse(block).unwrap()
    }

    #[test]
    fn text_is_read_as_its_author_meant_it() {
        for (block, expected) in [
            ("description: 1.10", "1.10"),
            ("Description: off", "off"),
            ("description: [file]", "[file]"),
            ("description: [from] [to]", "[from] [to]"),
            ("description: {{todo}}", "{{todo}}"),
            ("description: *Bold* claim", "*Bold* claim"),
            ("description:tight", "tight"),
            ("description: >-\n  one\n  two\nother: a: b", "one two"),
            ("description: Signs: two\r\nmore\r\nmodel: x\r\n", "Signs: two\nmore"),
            ("description: \"Say \"hi\" now\"", "Say \"hi\" now"),
            (
                "description: a\n<example>\nuser: b\n</example>\nmodel: x",
                "a\n<example>\nuser: b\n</example>",
            ),
        ] {
            assert_eq!(parse(block).text("description"), Some(expected), "{block}");
        }
    }

    #[test]
    fn tool_lists_are_read_in_every_spelling() {
        for block in [
            "allowed-tools: Read, Bash(git add:*, x)",
            "allowedTools: Read Bash(git add:*, x)",
            "allowed_tools: [Read, 'Bash(git add:*, x)']",
            "bad: a: b\nallowed-tools:\n- Read\n- Bash(git add:*, x)",
            "bad: <example> a: b\nallowed-tools:\n\t- Read\n\t- Bash(git add:*, x)",
        ] {
            assert_eq!(
                parse(block).names("allowed-tools").unwrap(),
                ["Read", "Bash(git add:*, x)"],
                "{block}"
            );
        }
    }

    #[test]
    fn an_alias_works_and_a_bomb_is_refused() {
        assert_eq!(parse("a: &x hi\nname: *x").text("name"), Some("hi"));
        let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
        let bomb = "a0: &a0 [x]\n".to_owned() + &(1..30).map(level).collect::<String>();
        assert!(Frontmatter::parse(&bomb).unwrap_err().contains("aliases"));
        assert!(Frontmatter::parse(&format!("a: {}{}", "[".repeat(99), "]".repeat(99))).is_err());
    }

    #[test]
    fn only_a_block_at_the_top_is_frontmatter() {
        assert_eq!(split("\n--- \r\na: b\r\n---\r\nx\n---\n"), Some(("a: b\r\n", "x\n---\n")));
        assert_eq!(split("---\n---"), Some(("", "")));
        assert_eq!(split("# Title\n---\na: b\n---\n"), None);
    }
}
