//! Keeps each plugin's own keys, and serves `Host::store`.

mod backend;
mod fork;
mod redis;
mod sqlite;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use praisonai_plugin_api::{Map, Value};

use backend::{Backend, Error, Space, Write};
pub use fork::{Closed, close_for_fork};

/// How much each plugin may keep, unless the config says otherwise.
pub const DEFAULT_QUOTA_MB: u32 = 256;
const MAX_KEY_BYTES: usize = 1 << 10;
const MAX_VALUE_BYTES: usize = 1 << 20;
/// The most keys that one call may set. Redis serves no other client while it sets them.
const MAX_ENTRIES: usize = 10_000;
/// A longer lifetime, over a thousand years, is cut to this so that no clock overflows.
const MAX_LIFETIME_MS: u64 = 1 << 45;

/// The keys of all plugins. Nothing is opened or created until one is read or written.
#[derive(Clone)]
pub struct Store {
    backend: Arc<dyn Backend>,
    is_shared: bool,
    quota: u64,
}

impl Store {
    /// A store in a SQLite file, which only its owner can read.
    pub fn file(path: PathBuf) -> Self {
        Self::new(sqlite::Sqlite::new(Some(path)), false)
    }

    /// A store that ends with this process.
    pub fn memory() -> Self {
        Self::new(sqlite::Sqlite::new(None), false)
    }

    /// A store on a Redis or Valkey server, in keys that start with `prefix`.
    pub fn redis(url: &str, prefix: &str) -> Result<Self, String> {
        Ok(Self::new(redis::Redis::new(url, prefix)?, true))
    }

    fn new(backend: impl Backend + 'static, is_shared: bool) -> Self {
        Self { backend: Arc::new(backend), is_shared, quota: 0 }.with_quota_mb(DEFAULT_QUOTA_MB)
    }

    /// Sets how much each plugin may keep.
    #[must_use]
    pub fn with_quota_mb(self, quota_mb: u32) -> Self {
        Self { quota: u64::from(quota_mb) << 20, ..self }
    }

    /// Does one operation that the SDK's `Store` has sent, on the keys of `plugin`.
    pub fn serve(&self, plugin: &str, operation: &str, arguments: &Map) -> Result<Value, String> {
        self.answer(plugin, operation, arguments)
            .map_err(|error| format!("the store failed: {error}"))
    }

    fn answer(&self, plugin: &str, operation: &str, arguments: &Map) -> Result<Value, Error> {
        let key = || checked_key(&arguments["key"]);
        let lifetime =
            arguments["lifetime_ms"].as_u64().map(|it| it.clamp(1, MAX_LIFETIME_MS) as i64);
        let write =
            |write| self.backend.write(Space { plugin, quota: self.quota }, &write, lifetime);
        Ok(match operation {
            "about" => Map::from([("shared", self.is_shared)]).into(),
            "get" => {
                let parse =
                    |json: String| json.parse::<Value>().map_err(|_| other("a value is damaged"));
                let value = self.backend.get(plugin, key()?)?.map(parse).transpose()?;
                value.map_or_else(Map::new, |value| Map::from([("value", value)])).into()
            }
            "set" => write(Write::Set(entries(&arguments["entries"])?)).map(|_| Value::Null)?,
            "remove" => write(Write::Remove(key()?)).map(|_| Value::Null)?,
            "add" => {
                write(Write::Add(key()?, arguments["amount"].as_i64().ok_or(Error::NoInteger)?))?
                    .into()
            }
            "swap" => {
                let (old, new) =
                    (arguments.get("old").map(Value::to_json), json(&arguments["new"])?);
                (write(Write::Swap { key: key()?, old, new })? == 1).into()
            }
            unknown => return Err(other(format!("it can't '{unknown}'; update the host"))),
        })
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").field("is_shared", &self.is_shared).finish_non_exhaustive()
    }
}

fn other(cause: impl Into<String>) -> Error {
    Error::Other(cause.into())
}

fn checked_key(key: &Value) -> Result<&str, Error> {
    let key = key.as_str().filter(|key| key.len() <= MAX_KEY_BYTES);
    key.ok_or_else(|| other(format!("a key must be a string of at most {MAX_KEY_BYTES} bytes")))
}

/// A value that is nested too deep to be read again is refused now.
fn json(value: &Value) -> Result<String, Error> {
    let json = value.to_json();
    if json.len() > MAX_VALUE_BYTES {
        return Err(other(format!(
            "a value may take at most {} MiB as JSON",
            MAX_VALUE_BYTES >> 20
        )));
    }
    if matches!(value, Value::Array(_) | Value::Object(_)) {
        json.parse::<Value>()
            .map_err(|error| other(format!("a value can't be stored: {error}")))?;
    }
    Ok(json)
}

fn entries(pairs: &Value) -> Result<Vec<(&str, String)>, Error> {
    let pairs = pairs.as_array().filter(|pairs| pairs.len() <= MAX_ENTRIES);
    let pairs =
        pairs.ok_or_else(|| other(format!("at most {MAX_ENTRIES} keys can be set at once")))?;
    let entries = pairs.iter().map(|pair| match pair.as_array().map(|pair| &pair[..]) {
        Some([key, value]) => Ok((checked_key(key)?, json(value)?)),
        _ => Err(other("an entry is a key and a value")),
    });
    entries.collect()
}
