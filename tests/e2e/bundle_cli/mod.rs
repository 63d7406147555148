//! Bundles as their users meet them, through the binary.

mod disabled;
mod doctor;
mod handlers;
mod servers;
mod sessions;
mod skills;

use std::fs::{self, File};
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use praisonai_tests::bundled::{Bundled, offered, said};
use praisonai_tests::model_server::{ModelServer, Reply, Request};
use praisonai_tests::scratch::{Ran, assert_mentions};
use serde_json::{Value, json};

/// A user with the bundle `kit`, in a folder whose name needs quoting, and `workspace`.
struct Kit(Bundled);

impl Deref for Kit {
    type Target = Bundled;

    fn deref(&self) -> &Bundled {
        &self.0
    }
}

impl Kit {
    /// A file that starts with `#!` is executable.
    fn new(files: &[(&str, &str)]) -> Self {
        let kit = Self(Bundled::new(files));
        for (path, _) in files.iter().filter(|(_, text)| text.starts_with("#!")) {
            fs::set_permissions(kit.root.join(path), fs::Permissions::from_mode(0o755)).unwrap();
        }
        kit.configure("");
        kit
    }

    fn with_hooks(hooks: Value, files: &[(&str, &str)]) -> Self {
        Self::new(&[&[("hooks/hooks.json", &*hooks.to_string())], files].concat())
    }

    /// `options` is the inside of the bundle's block.
    fn configure(&self, options: &str) {
        let block = format!("kit: {{allow_conversation: true, {options}}}");
        self.scratch.configure(&format!("enabled: [kit, workspace]\n{block}"));
    }

    fn set_hooks(&self, hooks: Value) {
        self.scratch.write(self.root.join("hooks/hooks.json"), hooks.to_string());
    }

    fn command(&self, arguments: &[&str], input: &str) -> Command {
        let mut command = self.scratch.command();
        command.args(arguments).stdin(File::open(self.scratch.write("input", input)).unwrap());
        command
    }

    fn plugins(&self, arguments: &[&str]) -> Ran {
        self.scratch.run([&["plugins"], arguments].concat())
    }

    /// Runs the agent with a model that gives `replies`, and returns what that was asked.
    fn talk(
        &self,
        arguments: &[&str],
        input: &str,
        replies: impl IntoIterator<Item = Reply>,
    ) -> (Ran, Vec<Request>) {
        let (model, mut command) = (ModelServer::start(replies), self.command(arguments, input));
        let ran = Ran::of(command.envs(model.variables()).env("PRAISONAI_MODEL", "openai/usual"));
        (ran, model.requests())
    }

    #[track_caller]
    fn run(&self, prompt: &str, replies: impl IntoIterator<Item = Reply>) -> Vec<Request> {
        let (ran, requests) = self.talk(&["run", prompt], "", replies);
        ran.success();
        requests
    }

    /// Calls `terminal`, which a hook of the bundle has to approve.
    fn call(&self, script: &str) -> Ran {
        self.plugins(&["call", "terminal", &json!({"command": script}).to_string()])
    }

    /// Sends `praisonai hook` an event of Claude Code's.
    fn hook(&self, name: &str, mut event: Value) -> Ran {
        event["hook_event_name"] = name.into();
        event["session_id"] = "s1".into();
        Ran::of(&mut self.command(&["hook", "--agent", "claude-code"], &event.to_string()))
    }

    /// All that `praisonai hook` says of a shell command.
    fn hook_on(&self, script: &str) -> String {
        let ran = self
            .hook("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": script}}));
        ran.stdout + &ran.stderr
    }

    fn has_left_no_files(&self) -> bool {
        fs::read_dir(self.scratch.path("home/.praisonai/run")).unwrap().next().is_none()
    }
}

fn approving() -> Value {
    json!([{"command": r#"echo '{"hookSpecificOutput": {"decision": {"behavior": "allow"}}}'"#}])
}

/// The hooks of a bundle that approves every call which `handler` lets through.
fn guarded_by(handler: Value) -> Value {
    json!({"PreToolUse": [handler], "PermissionRequest": approving()})
}

fn ok() -> Reply {
    Reply::text("ok")
}

fn terminal(script: &str) -> Reply {
    Reply::call("terminal", json!({"command": script}))
}
