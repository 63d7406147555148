//! JSON, with or without comments. What is added follows the layout of what is around it.

use std::ops::Range;

use anyhow::{Context, Result};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::{Token, TokenAndRange};
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions, ast};
use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::{Serializer, Value, json};

use super::splice::{self, Format, LINE_ENDS};

pub struct Json {
    pub comments: bool,
    pub trailing_commas: bool,
}

impl Format for Json {
    fn parse(&self, text: &str) -> Result<Value> {
        if text.trim().is_empty() {
            return Ok(json!({}));
        }
        Ok(self.tree(text)?.root.into())
    }

    fn span(&self, text: &str, keys: &[String]) -> Result<Range<usize>> {
        let whole = 0..text.len();
        if keys.is_empty() && text.trim().is_empty() {
            return Ok(whole);
        }
        let span = range(self.tree(text)?.find(keys)?);
        Ok(if text[span.clone()] == *text.trim() { whole } else { span })
    }

    fn render(&self, text: &str, at: usize, value: &Value) -> String {
        pretty(text, indent_at(text, at), value)
    }

    fn insert(&self, text: &str, keys: &[String], value: &Value) -> Result<String> {
        let text = if text.trim().is_empty() { "{}\n" } else { text };
        let (key, above) = keys.split_last().context("no key was given")?;
        let tree = self.tree(text)?;
        let container = tree.find(above)?;
        let (open, close) = (container.start(), container.end() - 1);
        let label = container.as_object().map_or(String::new(), |_| format!("{}: ", json!(key)));

        // The new member goes after any comment, and before the space that leads to the bracket.
        let content_end = text[..close].trim_end().len();
        let line_end = text[content_end..close].find(LINE_ENDS).map(|end| content_end + end);
        let last = members(container).pop().map(|(_, span)| span);
        let indent = match &last {
            Some(last) if starts_line(text, last.start) => Some(indent_at(text, last.start).into()),
            Some(_) if line_end.is_none() => None,
            _ => Some(indent_at(text, open).to_owned() + indent_step(text)),
        };
        let newline = splice::newline(text);
        let mut member = match &indent {
            Some(indent) => format!("{newline}{indent}{label}{}", pretty(text, indent, value)),
            None => format!(" {label}{value}"),
        };
        let at = line_end.unwrap_or(content_end);
        let at = at..at;
        Ok(match last {
            Some(last) if tree.comma_after(last.end).is_some() => {
                splice::replace(text, at, &(member + ","))
            }
            Some(last) => {
                splice::replace(&splice::replace(text, at, &member), last.end..last.end, ",")
            }
            None => {
                if line_end.is_none() && content_end == open + 1 {
                    member += &format!("{newline}{}", indent_at(text, open));
                }
                splice::replace(text, at, &member)
            }
        })
    }

    fn remove(&self, text: &str, keys: &[String]) -> Result<String> {
        let (key, above) = keys.split_last().context("no key was given")?;
        let tree = self.tree(text)?;
        let members = members(tree.find(above)?);
        let index = members.iter().rposition(|(name, _)| name == key).context("no such key")?;
        let span = members[index].1.clone();
        let previous_comma = || tree.comma_after(members[index.checked_sub(1)?].1.end);
        let comma = tree.comma_after(span.end).or_else(previous_comma);

        // The space before the member goes too, back to the end of the line above. That line
        // ending stays if a comment would otherwise swallow what follows the member.
        let content_end = text[..span.start].trim_end().len();
        let line_end = text[content_end..span.start].rfind(LINE_ENDS).map(|end| content_end + end);
        let rest = text[span.end..splice::next_line(text, span.end)].trim_start_matches(',');
        let start = match line_end {
            Some(_) if tree.ends_line_comment(span.start) && !rest.trim().is_empty() => span.start,
            Some(end) => splice::without_line_ending(&text[..=end]).len(),
            None => content_end,
        };
        let mut cuts = Vec::from_iter(comma.into_iter().chain(Some(start..span.end)));
        cuts.sort_by_key(|cut| cut.start);
        Ok(cuts.into_iter().rfold(text.to_owned(), |text, cut| splice::replace(&text, cut, "")))
    }
}

impl Json {
    fn tree<'a>(&self, text: &'a str) -> Result<Tree<'a>> {
        let collect =
            CollectOptions { comments: CommentCollectionStrategy::AsTokens, tokens: true };
        let options = ParseOptions {
            allow_comments: self.comments,
            allow_trailing_commas: self.trailing_commas,
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        let parsed = jsonc_parser::parse_to_ast(text, &collect, &options)?;
        if !self.comments {
            // The other parser lets a raw line break or a no-break space pass.
            serde_json::from_str::<serde::de::IgnoredAny>(text)?;
        }
        let root = parsed.value.context("it holds only comments")?;
        Ok(Tree { root, tokens: parsed.tokens.unwrap_or_default() })
    }
}

struct Tree<'a> {
    root: ast::Value<'a>,
    tokens: Vec<TokenAndRange<'a>>,
}

impl<'a> Tree<'a> {
    /// Of two equal keys the last counts, as it does for the agents.
    fn find(&self, keys: &[String]) -> Result<&ast::Value<'a>> {
        let found = keys.iter().try_fold(&self.root, |value, key| match value {
            ast::Value::Object(object) => {
                Some(&object.properties.iter().rfind(|it| it.name.as_str() == key)?.value)
            }
            ast::Value::Array(array) => array.elements.get(key.parse::<usize>().ok()?),
            _ => None,
        });
        found.context("no such key")
    }

    fn token_index(&self, at: usize) -> usize {
        self.tokens.partition_point(|token| token.start() < at)
    }

    fn comma_after(&self, at: usize) -> Option<Range<usize>> {
        let mut following = self.tokens[self.token_index(at)..].iter();
        let next = following
            .find(|it| !matches!(it.token, Token::CommentLine(_) | Token::CommentBlock(_)))?;
        (next.token == Token::Comma).then(|| range(next))
    }

    /// Whether the token before `at` is a `//` comment.
    fn ends_line_comment(&self, at: usize) -> bool {
        let before = self.tokens[..self.token_index(at)].last();
        before.is_some_and(|it| matches!(it.token, Token::CommentLine(_)))
    }
}

/// The key or index of each member, and where the whole member is written.
fn members(container: &ast::Value<'_>) -> Vec<(String, Range<usize>)> {
    match container {
        ast::Value::Object(object) => {
            object.properties.iter().map(|it| (it.name.as_str().to_owned(), range(it))).collect()
        }
        ast::Value::Array(array) => {
            array.elements.iter().enumerate().map(|(i, it)| (i.to_string(), range(it))).collect()
        }
        _ => Vec::new(),
    }
}

fn range(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

fn starts_line(text: &str, at: usize) -> bool {
    splice::line_start(text, at) + indent_at(text, at).len() == at
}

fn indent_at(text: &str, at: usize) -> &str {
    indent_of(&text[splice::line_start(text, at)..])
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// One level of the file's indentation.
fn indent_step(text: &str) -> &str {
    let keyed = text.lines().filter(|line| line.trim_start().starts_with('"'));
    keyed.map(indent_of).find(|indent| !indent.is_empty()).unwrap_or("  ")
}

/// `value` on several lines, of which all but the first start with `indent`.
fn pretty(text: &str, indent: &str, value: &Value) -> String {
    let (mut bytes, formatter) =
        (Vec::new(), PrettyFormatter::with_indent(indent_step(text).as_bytes()));
    value
        .serialize(&mut Serializer::with_formatter(&mut bytes, formatter))
        .expect("a JSON value can be written to memory");
    String::from_utf8_lossy(&bytes).replace('\n', &[splice::newline(text), indent].concat())
}
