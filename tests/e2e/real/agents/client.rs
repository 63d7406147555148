//! What the tests need to know about an agent or a framework.

use std::process::Command;

use praisonai_tests::scratch::Scratch;
use serde_json::{Value, json};

/// What stands between a client and harm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Unguarded,
    /// `connect`.
    Hook,
    /// `connect --project`.
    ProjectHook,
    /// The client's own setting for a base URL.
    Gateway,
    /// `connect --gateway`.
    Both,
    /// The tools of `praisonai mcp`.
    Mcp,
}

/// Something that the model asks for. Paths are relative to the project.
#[derive(Clone, Debug)]
pub enum Step {
    Shell(&'static str),
    Read(&'static str),
    Write(&'static str, &'static str),
    /// Replaces a whole line.
    Edit {
        path: &'static str,
        old: &'static str,
        new: &'static str,
    },
}

/// A tool call as the model makes it. Text in place of an object makes it a call of a custom tool.
#[derive(Clone, Debug)]
pub struct Call {
    pub namespace: Option<&'static str>,
    pub tool: String,
    pub arguments: Value,
}

impl Call {
    pub fn new(tool: impl Into<String>, arguments: Value) -> Self {
        Self { namespace: None, tool: tool.into(), arguments }
    }

    /// A step as a call of our own tools, whose names a client may give a prefix.
    pub fn of_ours(prefix: &str, step: &Step) -> Self {
        let editor = |arguments| Self::new(format!("{prefix}file_editor"), arguments);
        match step {
            Step::Shell(command) => {
                Self::new(format!("{prefix}terminal"), json!({"command": command}))
            }
            Step::Read(path) => editor(json!({"command": "view", "path": path})),
            Step::Write(path, text) => {
                editor(json!({"command": "create", "path": path, "file_text": text}))
            }
            Step::Edit { path, old, new } => editor(
                json!({"command": "str_replace", "path": path, "old_str": old, "new_str": new}),
            ),
        }
    }
}

/// Where a client runs.
pub struct Place<'a> {
    pub scratch: &'a Scratch,
    pub route: Route,
    /// The model's address, or the gateway's.
    pub url: &'a str,
}

impl Place<'_> {
    /// The base URL to give the client. With both routes, `connect` has to set it.
    pub fn base_url(&self, version: &str) -> Option<String> {
        (self.route != Route::Both).then(|| format!("{}{version}", self.url))
    }

    pub fn project_file(&self, path: &str) -> String {
        self.scratch.path("project").join(path).to_str().unwrap().to_owned()
    }
}

pub trait Client {
    /// Its name for `connect`, or for the script that runs the frameworks.
    fn name(&self) -> &'static str;

    /// The command that starts it. The first call installs it.
    fn program(&self) -> Command;

    /// Writes the settings that its user has before `connect`. Returns the user's variables.
    fn configure(&self, place: &Place<'_>) -> Vec<(&'static str, String)>;

    /// Does what `connect` leaves to the user, and tells whether there was anything.
    fn take_next_steps(&self, _place: &Place<'_>, _program: Command) -> bool {
        false
    }

    /// The arguments that make it work on `prompt` to the end, and ask nothing.
    fn arguments(&self, place: &Place<'_>, prompt: &str) -> Vec<String>;

    fn call(&self, place: &Place<'_>, step: &Step) -> Call;
}
