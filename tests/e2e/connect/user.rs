//! A user with a guard switched on, and no agent on `PATH`.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;

use praisonai_tests::built;
use praisonai_tests::scratch::{Ran, Scratch};
use serde_json::Value;

/// Nothing listens on port 1, so this gateway is down.
pub const GATEWAY: &str = "http://127.0.0.1:1";

pub const CLAUDE: &str = "home/.claude/settings.json";
pub const CODEX_HOOKS: &str = "home/.codex/hooks.json";
pub const CODEX_CONFIG: &str = "home/.codex/config.toml";
pub const GEMINI: &str = "home/.gemini/settings.json";
pub const OPENHANDS: &str = "home/.openhands/hooks.json";

/// The binary's path as it knows it itself.
pub fn program() -> String {
    built::binary().canonicalize().unwrap().to_str().unwrap().to_owned()
}

pub struct User(Scratch);

impl User {
    pub fn new() -> Self {
        let scratch = Scratch::new();
        scratch.configure("enabled: [tool_policy]\ntool_policy: {deny: [terminal]}");
        Self(scratch)
    }

    /// The binary, with the words of `line` as its arguments.
    pub fn praisonai(&self, line: &str) -> Command {
        let mut command = self.command();
        command.args(line.split(' ')).env("PATH", self.path("bin"));
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.praisonai(line))
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    pub fn json(&self, file: &str) -> Value {
        serde_json::from_str(&self.read(file)).unwrap()
    }

    pub fn edit_json(&self, file: &str, edit: impl FnOnce(&mut Value)) {
        let mut settings = self.json(file);
        edit(&mut settings);
        self.write(file, format!("{settings:#}"));
    }

    /// Every file and folder outside our own folders.
    pub fn files(&self) -> BTreeMap<PathBuf, Option<String>> {
        let mut files = BTreeMap::new();
        list(&self.path(""), &mut files);
        files
    }
}

impl Deref for User {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

fn list(folder: &Path, files: &mut BTreeMap<PathBuf, Option<String>>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() && !path.ends_with(".praisonai") {
            list(&path, files);
        }
        let text = fs::read(&path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        files.insert(path, text);
    }
}
