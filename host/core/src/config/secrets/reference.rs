//! A value that stands for a secret: `${NAME}`, or `{from_file: PATH}`.
//!
//! The config keeps the reference. Only a plugin that is about to start gets the value. One more
//! `$` in front, as in `$${NAME}` or `{$from_file: PATH}`, makes either form plain data.

use std::fmt;
use std::path::{Path, PathBuf};

use praisonai_host_base::{file, resolve_path};
use praisonai_plugin_api::{List, Map, Value};

use super::Secrets;
use crate::config::Environment;
use crate::config::document::MAX_FILE_BYTES;

const FROM_FILE: &str = "from_file";

enum Form<'a> {
    Variable(&'a str),
    File(&'a Value),
    /// It would be a reference but for its extra `$`. This is the value without that.
    Escaped(Value),
    Plain,
}

fn form(value: &Value) -> Form<'_> {
    let is_name = |name: &&str| {
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    if let Some(text) = value.as_str().and_then(|text| text.strip_prefix('$')) {
        let braced =
            text.trim_start_matches('$').strip_prefix('{').and_then(|it| it.strip_suffix('}'));
        return match braced.filter(is_name) {
            Some(_) if text.starts_with('$') => Form::Escaped(text.into()),
            Some(name) => Form::Variable(name),
            None => Form::Plain,
        };
    }
    match value.as_object().filter(|map| map.len() == 1).and_then(|map| map.iter().next()) {
        Some((key, path)) if key == FROM_FILE => Form::File(path),
        Some((key, inner)) if key.trim_start_matches('$') == FROM_FILE => {
            Form::Escaped(Map::from([(&key.as_str()[1..], inner.clone())]).into())
        }
        _ => Form::Plain,
    }
}

pub(in crate::config) fn is_reference(value: &Value) -> bool {
    matches!(form(value), Form::Variable(_) | Form::File(_))
}

/// Whether `value` has no references or escapes, so that it can be shared and not rebuilt.
fn is_all_plain(value: &Value) -> bool {
    matches!(form(value), Form::Plain)
        && value.as_array().into_iter().flatten().all(is_all_plain)
        && value.as_object().into_iter().flat_map(Map::values).all(is_all_plain)
}

/// `value` with the path of each `from_file` in it made to start from the folder of `config`.
pub(in crate::config) fn anchored(value: &Value, config: &Path) -> Value {
    match (form(value), value) {
        _ if is_all_plain(value) => value.clone(),
        (Form::File(path), _) => match path.as_str().map(str::trim) {
            Some(path) if !path.is_empty() && !Path::new(path).starts_with("~") => {
                let path = config.with_file_name("").join(path);
                Map::from([(FROM_FILE, &*path.to_string_lossy())]).into()
            }
            _ => value.clone(),
        },
        (Form::Plain, Value::Array(items)) => {
            items.iter().map(|item| anchored(item, config)).collect::<List>().into()
        }
        (Form::Plain, Value::Object(map)) => {
            map.iter().map(|(key, value)| (key, anchored(value, config))).collect::<Map>().into()
        }
        _ => value.clone(),
    }
}

/// The files that `value` refers to.
pub(in crate::config) fn files_of(value: &Value, environment: &Environment) -> Vec<PathBuf> {
    match (form(value), value) {
        (Form::File(path), _) => Vec::from_iter(located(path, environment).ok()),
        (_, Value::Array(items)) => items.iter().flat_map(|it| files_of(it, environment)).collect(),
        (_, Value::Object(map)) => map.values().flat_map(|it| files_of(it, environment)).collect(),
        _ => Vec::new(),
    }
}

/// The secret that `value` stands for, if it is a reference. The error continues a sentence that
/// starts with the option's name.
pub(in crate::config) fn read(
    value: &Value,
    environment: &Environment,
) -> Result<Option<String>, String> {
    // An empty secret is an error. It has probably failed to mount, and a plugin might then skip
    // its check.
    match form(value) {
        Form::Variable(name) => environment.secret(name).map(Some).ok_or_else(|| {
            format!(
                "needs the variable {name}, which is not set or is empty. \
                 Set it, or write `$${{{name}}}` if you mean the literal text."
            )
        }),
        Form::File(path) => {
            let path = located(path, environment)?;
            let faulty =
                |fault: String| format!("needs the file {}, which {fault}.", path.display());
            let text = file::read_text(&path, MAX_FILE_BYTES);
            match text.map_err(|error| faulty(format!("can't be read: {error}")))?.trim() {
                "" => Err(faulty("is empty".into())),
                secret => Ok(Some(secret.to_owned())),
            }
        }
        Form::Escaped(_) | Form::Plain => Ok(None),
    }
}

fn located(path: &Value, environment: &Environment) -> Result<PathBuf, String> {
    let written = path.as_str().map(str::trim).filter(|path| !path.is_empty());
    let written = written.ok_or("needs a path after `from_file`.")?;
    resolve_path(written, environment.working_dir(), environment.home_dir())
        .ok_or_else(|| "uses `~`, but there is no home directory.".into())
}

/// A plugin's options as it gets them.
#[derive(Clone, Default)]
pub(crate) struct Resolved {
    pub(crate) options: Map,
    /// The values that were read.
    pub(crate) secrets: Secrets,
}

impl Resolved {
    /// Reads each secret that `options` refer to. The error names the option.
    pub(crate) fn new(options: &Map, environment: &Environment) -> Result<Self, String> {
        let mut reader = Reader { environment, secrets: Secrets::default(), path: Vec::new() };
        let options = reader.map(options);
        let options =
            options.map_err(|fault| format!("option `{}` {fault}", reader.path.join(".")))?;
        Ok(Self { options, secrets: reader.secrets })
    }

    /// The plugin's message about these options, with secrets hidden.
    pub(crate) fn hide_in_error(&self, message: &str) -> String {
        self.secrets.hide_in_error(message, &self.options)
    }
}

impl fmt::Debug for Resolved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Resolved").finish_non_exhaustive()
    }
}

struct Reader<'a> {
    environment: &'a Environment,
    secrets: Secrets,
    /// The keys that lead to the current value. They are kept after an error, for its message.
    path: Vec<String>,
}

impl Reader<'_> {
    fn map(&mut self, map: &Map) -> Result<Map, String> {
        map.iter().map(|(key, value)| Ok((key, self.at(key, value)?))).collect()
    }

    fn at(&mut self, key: impl ToString, value: &Value) -> Result<Value, String> {
        if is_all_plain(value) {
            return Ok(value.clone());
        }
        self.path.push(key.to_string());
        let value = match (read(value, self.environment)?, form(value), value) {
            (Some(secret), ..) => {
                self.secrets.add(&secret);
                secret.into()
            }
            (_, Form::Escaped(plain), _) => plain,
            (_, _, Value::Object(map)) => self.map(map)?.into(),
            (_, _, Value::Array(items)) => {
                let items = items.iter().enumerate().map(|(index, item)| self.at(index, item));
                items.collect::<Result<List, _>>()?.into()
            }
            _ => value.clone(),
        };
        self.path.pop();
        Ok(value)
    }
}
