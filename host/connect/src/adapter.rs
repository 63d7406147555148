//! What `connect` and `status` must know about an agent. The hooks themselves are its dialect's.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use crate::document::{self, Document, SettingsFile};
use crate::gateway::GatewayUrl;
use crate::machine::Machine;

/// Which of an agent's settings are meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// The user's, which hold in every project.
    User,
    /// Those of the project around the working folder.
    Project,
}

pub trait Adapter {
    /// Its maker's name for it.
    fn title(&self) -> &'static str;

    /// The command that starts it.
    fn program(&self) -> &'static str;

    /// The folder of its user's settings.
    fn user_dir(&self, machine: &Machine) -> PathBuf;

    /// The folder in which it looks for a project's settings.
    fn project_dir(&self, machine: &Machine) -> PathBuf {
        machine.working_dir.clone()
    }

    fn hooks_file(&self, machine: &Machine, level: Level) -> SettingsFile;

    /// The pointer of an event's list in its hooks file, which now holds `settings`.
    fn event_list(&self, _settings: &Value, event: &str) -> String {
        document::child("/hooks", event)
    }

    /// Whether it can read a hooks file that starts with a byte order mark.
    fn reads_byte_order_mark(&self) -> bool {
        true
    }

    /// Why it would not run our hooks, each reason with its fix.
    fn obstacles(&self, machine: &Machine, hooks: &InstalledHooks<'_>) -> Result<Vec<String>>;

    /// How to point it at a gateway.
    fn route(&self, machine: &Machine, level: Level, gateway: &GatewayUrl) -> Result<Route>;

    /// Where it would send its model requests if it were started now.
    fn base_urls(&self, machine: &Machine) -> Result<Vec<BaseUrl>>;
}

/// Our hooks, as they are in one file.
pub struct InstalledHooks<'a> {
    pub level: Level,
    pub document: &'a Document,
    pub handlers: &'a [Handler],
}

/// One command of ours in a hooks file.
pub struct Handler {
    pub event: String,
    /// The pointer of the event's list, and the index of the entry in it.
    pub list: String,
    pub entry: usize,
    /// Its index in the entry's `hooks`, unless it is the entry itself.
    pub inner: Option<usize>,
    pub value: Value,
}

#[derive(Default)]
pub struct Route {
    pub settings: Vec<Setting>,
    /// What the user should know about it.
    pub notes: Vec<String>,
}

pub struct Setting {
    pub file: SettingsFile,
    pub pointer: String,
    pub value: Value,
}

impl Setting {
    pub fn new(file: &SettingsFile, pointer: impl Into<String>, value: impl Into<Value>) -> Self {
        Self { file: file.clone(), pointer: pointer.into(), value: value.into() }
    }
}

/// Where some of an agent's model requests go.
pub enum BaseUrl {
    /// To `url`, because of `source`, which names a setting or a variable.
    Set { url: String, source: String },
    /// To the provider's own address. The text says why, and how to change that.
    Bypassed(String),
}

impl BaseUrl {
    /// The URL at `pointer` in the last of `layers` that has one.
    pub fn in_layers(machine: &Machine, layers: &[Document], pointer: &str) -> Option<Self> {
        let (layer, url) = last_set(layers, pointer)?;
        let source = format!("{} in {}", document::dotted(pointer), machine.show(&layer.file.path));
        Some(Self::Set { url: url.as_str()?.to_owned(), source })
    }

    pub fn in_variable(machine: &Machine, name: &str) -> Option<Self> {
        Some(Self::Set {
            url: machine.var(name)?.to_owned(),
            source: format!("the variable {name}"),
        })
    }

    pub fn unset(pointer: &str) -> Self {
        let key = document::dotted(pointer);
        Self::Bypassed(format!("{key} is not set. Run `praisonai connect` for it again."))
    }
}

/// Reads files of settings, of which a later one overrides an earlier one.
pub fn layers(files: impl IntoIterator<Item = SettingsFile>) -> Result<Vec<Document>> {
    files.into_iter().map(|file| file.read()).collect()
}

/// The value that counts at `pointer`, and the file that sets it.
pub fn last_set<'a>(layers: &'a [Document], pointer: &str) -> Option<(&'a Document, &'a Value)> {
    layers.iter().rev().find_map(|layer| Some((layer, layer.get(pointer)?)))
}

/// An obstacle, if the value that counts at `pointer` is `off`.
pub fn switched_off(
    machine: &Machine,
    layers: &[Document],
    pointer: &str,
    off: bool,
) -> Option<String> {
    let (layer, _) = last_set(layers, pointer).filter(|(_, value)| **value == off)?;
    let (key, file) = (document::dotted(pointer), machine.show(&layer.file.path));
    Some(format!("Its hooks are switched off. Remove `{key}` from {file}."))
}

/// An obstacle for each of these variables that is on.
pub fn switched_off_by(machine: &Machine, variables: &[&str]) -> Vec<String> {
    let set = variables.iter().filter(|name| machine.is_on(name));
    set.map(|name| format!("Its hooks are switched off. Unset the variable {name}.")).collect()
}

/// The obstacle of an agent that runs hooks only in a folder that its user trusts.
pub fn untrusted_folder(program: &str) -> String {
    format!("It skips these hooks until you trust this folder. Start `{program}` here, and do so.")
}
