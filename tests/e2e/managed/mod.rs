//! What the administrator's file enables holds, whatever a user, a project or an application does.

mod application;
mod broken;
mod commands;
mod weakening;

use praisonai_tests::scratch::{Ran, Scratch};
use serde_json::json;

const PROJECT: &str = "project/.praisonai/config.yaml";
pub const NO_PUSH: &str = "enabled: [tool_policy]\ntool_policy: {deny: [{run: git push}]}";

pub fn managed(plugins: &str) -> Scratch {
    let mut scratch = Scratch::new();
    scratch.manage(plugins);
    scratch
}

fn plugins(scratch: &Scratch, line: &str) -> Ran {
    scratch.run(["plugins"].into_iter().chain(line.split(' ')))
}

/// The arguments that put a shell command to the guards.
pub fn emit(command: &str) -> [String; 4] {
    let call = json!({"tool_name": "terminal", "tool_input": {"command": command}});
    ["plugins", "emit", "before_tool", &call.to_string()].map(String::from)
}

/// Writes a bundle that has a name and nothing else.
pub fn namesake(scratch: &Scratch, folder: &str, name: &str) {
    let manifest = format!("{folder}/{name}/.claude-plugin/plugin.json");
    scratch.write(manifest, json!({"name": name}).to_string());
}
