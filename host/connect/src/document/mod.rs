//! A settings file, which is read as a JSON value and edited as text.
//!
//! A place in it is a JSON pointer, whatever its syntax. To insert a value and remove it again
//! gives back the same bytes, unless it went into an empty container.

mod dotenv;
mod json;
mod pointer;
mod splice;
#[cfg(test)]
mod tests;
mod toml;

use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use praisonai_host_base::file;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use pointer::{child, dotted, parent};
use splice::Format;

const MAX_BYTES: u64 = 8 << 20;
const BYTE_ORDER_MARK: char = '\u{feff}';

/// The syntax that an agent reads a file in. A file that only a laxer one accepts is refused, since
/// the agent would skip it, and our hooks with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Syntax {
    Json,
    JsonWithComments,
    /// With comments and trailing commas.
    Jsonc,
    Toml,
    Dotenv,
    /// A file that is only ever written whole.
    Script,
}

impl Syntax {
    fn format(self) -> Option<&'static dyn Format> {
        Some(match self {
            Self::Json => &json::Json { comments: false, trailing_commas: false },
            Self::JsonWithComments => &json::Json { comments: true, trailing_commas: false },
            Self::Jsonc => &json::Json { comments: true, trailing_commas: true },
            Self::Toml => &toml::Toml,
            Self::Dotenv => &dotenv::Dotenv,
            Self::Script => return None,
        })
    }
}

/// A settings file of an agent, which may not exist yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SettingsFile {
    pub path: PathBuf,
    pub syntax: Syntax,
}

impl SettingsFile {
    pub fn new(path: impl Into<PathBuf>, syntax: Syntax) -> Self {
        Self { path: path.into(), syntax }
    }

    /// A missing file reads as an empty one.
    pub fn read(&self) -> Result<Document> {
        let read = || Document::new(self.clone(), &read_bytes(&self.path)?.unwrap_or_default());
        read().with_context(|| format!("can't read {}", self.path.display()))
    }
}

/// The bytes of a settings file, if it exists.
pub fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    match file::read(path, MAX_BYTES) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => Ok(Some(read?)),
    }
}

#[derive(Clone, Debug)]
pub struct Document {
    pub file: SettingsFile,
    pub has_byte_order_mark: bool,
    text: String,
    value: Value,
}

impl Document {
    pub fn new(file: SettingsFile, bytes: &[u8]) -> Result<Self> {
        let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let text = text.context("it is not UTF-8, which is all that the agent reads")?;
        let has_byte_order_mark = text.starts_with(BYTE_ORDER_MARK);
        let mut document =
            Self { file, has_byte_order_mark, text: String::new(), value: Value::Null };
        document.set_text(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text).to_owned())?;
        Ok(document)
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mark = self.has_byte_order_mark.then_some(BYTE_ORDER_MARK);
        (String::from_iter(mark) + &self.text).into_bytes()
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn set_text(&mut self, text: String) -> Result<()> {
        if let Some(format) = self.file.syntax.format() {
            self.value = format.parse(&text)?;
            ensure!(self.value.is_object(), "it does not hold an object");
        }
        self.text = text;
        Ok(())
    }

    pub fn get(&self, pointer: &str) -> Option<&Value> {
        self.value.pointer(pointer)
    }

    pub fn value(&self) -> &Value {
        &self.value
    }

    /// A value as it is written in the file.
    pub fn source(&self, pointer: &str) -> Result<&str> {
        Ok(&self.text[self.span(pointer)?])
    }

    /// Whether there is an object or a list here that holds nothing, not even a comment.
    pub fn is_empty(&self, pointer: &str) -> bool {
        self.source(pointer).is_ok_and(|source| {
            matches!(source.split_whitespace().collect::<String>().as_str(), "{}" | "[]")
                || pointer.is_empty() && source.trim().is_empty()
        })
    }

    /// Writes `source` in place of a value.
    pub fn set_source(&mut self, pointer: &str, source: &str) -> Result<()> {
        self.set_text(splice::replace(&self.text, self.span(pointer)?, source))
    }

    pub fn replace(&mut self, pointer: &str, value: &Value) -> Result<()> {
        let source = self.format()?.render(&self.text, self.span(pointer)?.start, value);
        self.set_source(pointer, &source)
    }

    /// Adds a key to an object that exists, or an item to the end of a list.
    pub fn insert(&mut self, pointer: &str, value: &Value) -> Result<()> {
        self.set_text(self.format()?.insert(&self.text, &pointer::keys(pointer), value)?)
    }

    pub fn remove(&mut self, pointer: &str) -> Result<()> {
        self.set_text(self.format()?.remove(&self.text, &pointer::keys(pointer))?)
    }

    fn span(&self, pointer: &str) -> Result<Range<usize>> {
        self.format()?.span(&self.text, &pointer::keys(pointer))
    }

    fn format(&self) -> Result<&'static dyn Format> {
        self.file.syntax.format().context("a script has no settings")
    }
}
