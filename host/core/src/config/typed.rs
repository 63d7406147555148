//! Reads a document's values as the expected types. An error names the key and its line.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use praisonai_host_base::resolve_path;
use praisonai_plugin_api::{Map, Value};

use super::document::Document;
use super::{ConfigError, secrets};

/// The meaning of `yes`, `"false"`, `ON` and the like.
pub(super) fn flag_word(word: &str) -> Option<bool> {
    match word.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

/// A string or a number, as text.
pub(super) fn word(value: &Value) -> Option<&str> {
    value.as_str().or_else(|| Some(value.as_number()?.as_str()))
}

/// A boolean, however it is spelled.
pub(super) fn flag(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| flag_word(word(value)?))
}

/// A value and its place in a file.
pub(super) struct Field<'a> {
    document: &'a Document,
    keys: Vec<&'a str>,
    pub value: &'a Value,
}

impl<'a> Field<'a> {
    pub fn root(document: &'a Document) -> Self {
        Self { document, keys: Vec::new(), value: &document.root }
    }

    pub fn file(&self) -> &'a Path {
        &self.document.path
    }

    pub fn key(&self) -> &'a str {
        self.keys.last().unwrap_or(&"")
    }

    /// An error at this field. `problem` continues a sentence that starts with the field's name.
    pub fn error(&self, problem: impl Display) -> ConfigError {
        let name = match self.keys.as_slice() {
            [] => "the file".to_owned(),
            [above @ .., key] if self.value.is_null() => {
                format!("`{}`", [above, &[secrets::masked_key(key).as_str()]].concat().join("."))
            }
            keys => format!("`{}`", keys.join(".")),
        };
        self.error_saying(format!("{name} {problem}"))
    }

    /// An error at this field, with `cause` as the whole sentence.
    pub fn error_saying(&self, cause: impl Display) -> ConfigError {
        ConfigError::new(&self.document.path, self.document.line_of(&self.keys), cause)
    }

    /// Like [`Field::error`], but with no line, which would cost a parse for each warning.
    pub fn warning(&self, problem: impl Display) -> String {
        format!("{}: `{}` {problem}", self.document.path.display(), self.keys.join("."))
    }

    pub fn expected(&self, wanted: impl Display) -> ConfigError {
        let found = match self.value {
            Value::Array(_) => "this list".to_owned(),
            Value::Object(_) => "a map".to_owned(),
            scalar => secrets::masked("", scalar).to_string().chars().take(60).collect(),
        };
        self.error(format!("must be {wanted}, not {found}."))
    }

    /// The entries of a map. A key with nothing after it is an empty map.
    pub fn entries(&self, wanted: &str) -> Result<Vec<Self>, ConfigError> {
        let map = match self.value {
            Value::Null => Map::empty(),
            Value::Object(map) => map,
            _ => return Err(self.expected(wanted)),
        };
        let field = |(key, value): (&'a praisonai_plugin_api::Text, _)| {
            let keys = [self.keys.as_slice(), &[key.as_str()]].concat();
            Self { document: self.document, keys, value }
        };
        Ok(map.iter().map(field).collect())
    }

    pub fn flag(&self) -> Result<bool, ConfigError> {
        flag(self.value).ok_or_else(|| self.expected("true or false"))
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, ConfigError> {
        let typed = self.value.as_str().unwrap_or_default().trim();
        let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(typed));
        chosen.map(|(_, choice)| *choice).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
            self.expected(format!("one of {}", names.join(", ")))
        })
    }

    /// A list of texts, or one text alone.
    pub fn words(&self, wanted: &str) -> Result<Vec<&'a str>, ConfigError> {
        let words = super::options::items(self.value)
            .iter()
            .filter(|item| !item.is_null())
            .map(|item| word(item).map(str::trim).ok_or_else(|| self.expected(wanted)));
        words.filter(|word| *word != Ok("")).collect()
    }

    /// Paths, relative to this field's file or to `~`.
    pub fn paths(&self, home: Option<&Path>) -> Result<Vec<PathBuf>, ConfigError> {
        let base = self.document.path.with_file_name("");
        let resolve = |written| {
            resolve_path(written, &base, home)
                .ok_or_else(|| self.error("uses `~`, but there is no home directory."))
        };
        self.words("a list of paths")?.into_iter().map(resolve).collect()
    }
}
