//! Files of `NAME=value` lines, as the npm package `dotenv` reads them.

use std::ops::Range;

use anyhow::{Context, Result};
use serde_json::Value;

use super::splice::{self, Format};

const QUOTES: [char; 3] = ['"', '\'', '`'];

pub struct Dotenv;

impl Format for Dotenv {
    fn parse(&self, text: &str) -> Result<Value> {
        let pairs = assignments(text).map(|(name, value)| (name, text[value].trim_matches(QUOTES)));
        Ok(pairs.collect())
    }

    fn span(&self, text: &str, keys: &[String]) -> Result<Range<usize>> {
        let Some(key) = keys.first() else { return Ok(0..text.len()) };
        let last = assignments(text).filter(|(name, _)| name == key).last();
        Ok(last.context("the variable is not set")?.1)
    }

    fn render(&self, _text: &str, _at: usize, value: &Value) -> String {
        value.as_str().map_or_else(|| value.to_string(), str::to_owned)
    }

    fn insert(&self, text: &str, keys: &[String], value: &Value) -> Result<String> {
        let line = format!("{}={}", keys.concat(), self.render(text, 0, value));
        Ok(splice::insert_line(text, text.len(), &line))
    }

    fn remove(&self, text: &str, keys: &[String]) -> Result<String> {
        Ok(splice::remove_lines(text, self.span(text, keys)?))
    }
}

/// Each variable's name, and where its value is written. Lines of any other form are ignored.
fn assignments(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        while at < text.len() {
            let (start, end) = (at, splice::next_line(text, at));
            at = end;
            let Some((left, right)) = text[start..end].split_once('=') else { continue };
            let name = left.trim().strip_prefix("export ").unwrap_or(left).trim();
            if name.contains(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c)) {
                continue;
            }
            let written = right.trim_start_matches([' ', '\t']);
            let from = end - written.len();
            // A quoted value may span lines.
            let quote = written.chars().next().filter(|first| QUOTES.contains(first));
            let quoted = quote.and_then(|quote| Some(text[from + 1..].find(quote)? + 2));
            let bare = || written.split('#').next().unwrap_or_default().trim_end().len();
            let to = from + quoted.unwrap_or_else(bare);
            at = splice::next_line(text, to);
            return Some((name, from..to));
        }
        None
    })
}
