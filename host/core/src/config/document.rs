//! Parses a TOML or YAML file into a `Value`.

use std::collections::BTreeMap;
use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use praisonai_host_base::text::line_at;
use praisonai_host_base::{file, toml};
use praisonai_plugin_api::Value;
use serde_saphyr::options::NonFiniteFloatPolicy;

use super::{ConfigError, tags};

/// The longest config or record file that is read.
pub(super) const MAX_FILE_BYTES: u64 = 1 << 20;

/// Reads config files, with an edit's unsaved drafts in place of the files on disk. So an edit can
/// be checked before it is written.
#[derive(Clone, Default)]
pub(super) struct Files {
    pub drafts: BTreeMap<PathBuf, String>,
}

impl Files {
    /// A broken link counts as existing, so that it is an error and not an empty config.
    pub fn exists(&self, path: &Path) -> bool {
        self.drafts.contains_key(path) || path.symlink_metadata().is_ok()
    }

    pub fn first_of(&self, candidates: Vec<PathBuf>) -> Option<PathBuf> {
        candidates.into_iter().find(|path| self.exists(path))
    }

    /// The text of a file, which is empty if there is no file.
    pub fn text(&self, path: &Path) -> Result<String, ConfigError> {
        if let Some(draft) = self.drafts.get(path) {
            return Ok(draft.clone());
        }
        file::read_text(path, MAX_FILE_BYTES).or_else(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory if !self.exists(path) => Ok("".into()),
            _ => Err(ConfigError::new(path, None, format!("can't be read: {error}"))),
        })
    }

    pub fn document(&self, path: &Path) -> Result<Document, ConfigError> {
        Document::parse(path, self.text(path)?)
    }
}

/// A config file that parses.
#[derive(Clone, PartialEq)]
pub(crate) struct Document {
    pub path: PathBuf,
    pub text: String,
    pub root: Value,
}

impl Document {
    pub fn parse(path: &Path, text: String) -> Result<Self, ConfigError> {
        let root = if is_toml(path) { parse_toml(path, &text) } else { parse_yaml(path, &text) }?;
        Ok(Self { path: path.to_owned(), text, root })
    }

    /// The line of the last of `keys` that the text spells out.
    pub fn line_of(&self, keys: &[&str]) -> Option<usize> {
        let offset = if is_toml(&self.path) {
            let document = toml_edit::Document::parse(self.text.as_str()).ok()?;
            let mut item = document.as_item();
            let offsets = keys.iter().map_while(|key| {
                let (key, value) = item.as_table_like()?.get_key_value(key)?;
                item = value;
                Some(key.span()?.start)
            });
            offsets.last()?
        } else {
            let file: yaml_edit::YamlFile = self.text.parse().ok()?;
            let mut mapping = file.document()?.as_mapping();
            let offsets = keys.iter().map_while(|key| {
                let (key, value) = mapping.take()?.iter().find(|(name, _)| name.yaml_eq(key))?;
                mapping = value.as_mapping().cloned();
                Some(key.byte_range().start as usize)
            });
            offsets.last().unwrap_or(0)
        };
        Some(line_at(&self.text, offset))
    }
}

/// Other products keep credentials in the same file, so its contents are left out.
impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}

pub(super) fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

fn parse_yaml(path: &Path, text: &str) -> Result<Value, ConfigError> {
    // No snippets: the lines around a fault may hold credentials.
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        emit_comments: false,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
    };
    let root = serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let line = error.location().map(|location| location.line() as usize);
        let cause = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
        ConfigError::new(path, line, format!("not valid YAML: {cause}"))
    })?;
    tags::refuse_unknown(path, text).map(|()| root)
}

fn parse_toml(path: &Path, text: &str) -> Result<Value, ConfigError> {
    let invalid =
        |line, cause: &str| ConfigError::new(path, line, format!("not valid TOML: {cause}"));
    toml::check_nesting(text).map_err(|cause| invalid(None, &cause))?;
    let document = toml_edit::Document::parse(text).map_err(|error| {
        invalid(error.span().map(|span| line_at(text, span.start)), error.message())
    })?;
    Ok(from_toml(&document.into_table().into_inline_table().into()))
}

/// Serde would turn a date into a map with a private key.
fn from_toml(value: &toml_edit::Value) -> Value {
    use toml_edit::Value as Toml;
    match value {
        Toml::String(text) => text.value().as_str().into(),
        Toml::Integer(number) => (*number.value()).into(),
        Toml::Float(number) if number.value().is_finite() => (*number.value()).into(),
        Toml::Float(number) => number.value().to_string().into(),
        Toml::Boolean(flag) => (*flag.value()).into(),
        Toml::Datetime(date) => date.value().to_string().into(),
        Toml::Array(items) => Value::Array(items.iter().map(from_toml).collect()),
        Toml::InlineTable(table) => {
            Value::Object(table.iter().map(|(key, value)| (key, from_toml(value))).collect())
        }
    }
}
