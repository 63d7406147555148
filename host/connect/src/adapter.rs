//! What `connect` and `status` must know about an agent. `host/hook` defines the hooks themselves.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use crate::base_url::BaseUrl;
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

    /// The file in which an administrator gives it hooks for every user.
    fn managed_hooks_file(&self, _machine: &Machine) -> Option<SettingsFile> {
        None
    }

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

    /// The APIs that it may speak, by the gateway's names for them.
    fn apis(&self, machine: &Machine) -> Result<Vec<&'static str>>;

    /// Where it would send its model requests if it were started now.
    fn base_urls(&self, machine: &Machine) -> Result<Vec<BaseUrl>>;
}

/// Our hooks, as they are in one file.
pub struct InstalledHooks<'a> {
    /// `None` in the administrator's file.
    pub level: Option<Level>,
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
