//! TOML. `toml_edit` only finds the places, since its writer would change line endings.

use std::ops::Range;

use anyhow::{Context, Error, Result, anyhow, bail};
use serde_json::Value;
use toml_edit::{Document, Item, Key};

use super::splice::{self, Format};

pub struct Toml;

impl Format for Toml {
    fn parse(&self, text: &str) -> Result<Value> {
        praisonai_host_base::toml::check_nesting(text).map_err(Error::msg)?;
        // The library's own message quotes the line, which may hold a key.
        toml_edit::de::from_str(text).map_err(|error| {
            let at = error.span().map_or(0, |span| text.floor_char_boundary(span.start));
            anyhow!("{} on line {}", error.message(), text[..at].matches('\n').count() + 1)
        })
    }

    fn span(&self, text: &str, keys: &[String]) -> Result<Range<usize>> {
        if keys.is_empty() {
            return Ok(0..text.len());
        }
        find(&Document::parse(text)?, keys).and_then(Item::span).context("the key is not set")
    }

    fn render(&self, _text: &str, _at: usize, value: &Value) -> String {
        // TOML reads JSON's strings, numbers and booleans.
        value.to_string()
    }

    fn insert(&self, text: &str, keys: &[String], value: &Value) -> Result<String> {
        let (key, table) = keys.split_last().context("no key was given")?;
        let document = Document::parse(text)?;
        let at = match find(&document, table).and_then(Item::as_table) {
            // A directive such as `#:schema` must stay first.
            _ if table.is_empty() && text.starts_with("#:") => splice::next_line(text, 0),
            _ if table.is_empty() => 0,
            Some(found) if !found.is_dotted() && !found.is_implicit() => {
                splice::next_line(text, found.span().context("the table has no header")?.start)
            }
            _ => bail!("`{}` is not a table with a header of its own", table.join(".")),
        };
        let line = format!("{} = {}", Key::new(key), self.render(text, at, value));
        Ok(splice::insert_line(text, at, &line))
    }

    fn remove(&self, text: &str, keys: &[String]) -> Result<String> {
        Ok(splice::remove_lines(text, self.span(text, keys)?))
    }
}

fn find<'a>(document: &'a Document<&str>, keys: &[String]) -> Option<&'a Item> {
    keys.iter().try_fold(document.as_item(), |item, key| item.get(key))
}
