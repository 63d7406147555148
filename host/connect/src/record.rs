//! `connections.json`, which keeps what `disconnect` can't tell from the agent's settings alone.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Error, Result};
use praisonai_host_base::saved;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::document::{self, Syntax};
use crate::machine::Machine;

const VERSION: u32 = 1;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    version: u32,
    /// Each connection, under the path of the file that holds its hooks.
    #[serde(default)]
    pub connections: BTreeMap<PathBuf, Connection>,
}

/// How to restore each file that one connection has changed.
pub type Connection = BTreeMap<PathBuf, Undo>;

/// How to restore one file. It keeps only the replaced values, because the rest may hold API keys.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Undo {
    pub syntax: Syntax,
    /// The values that we set, by their pointers.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub values: BTreeMap<String, SetValue>,
    /// The source of each object or list that was empty before we added to it, by its pointer. Any
    /// other that `disconnect` empties is removed, and so is the file.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub empty: BTreeMap<String, String>,
    /// The folders that we made for the file, innermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub folders: Vec<PathBuf>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SetValue {
    pub ours: Value,
    /// The source of the value that was there before.
    pub was: Option<String>,
}

impl Undo {
    pub fn new(syntax: Syntax) -> Self {
        Self { syntax, values: BTreeMap::new(), empty: BTreeMap::new(), folders: Vec::new() }
    }
}

impl Record {
    pub fn path(machine: &Machine) -> PathBuf {
        machine.user_dir.join("connections.json")
    }

    pub fn read(machine: &Machine) -> Result<Self> {
        let path = Self::path(machine);
        let read = || {
            let text = String::from_utf8(document::read_bytes(&path)?.unwrap_or_default())?;
            saved::parse(&text, VERSION, "the base URLs that `connect` replaced")
                .map_err(Error::msg)
        };
        read().with_context(|| format!("can't read {}", path.display()))
    }

    /// Its file's contents, or `None` if there is nothing to keep.
    pub fn bytes(&self) -> Result<Option<Vec<u8>>> {
        let json = serde_json::to_string_pretty(self)? + "\n";
        Ok((!self.connections.is_empty()).then(|| json.into_bytes()))
    }
}
