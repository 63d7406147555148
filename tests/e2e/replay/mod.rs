//! `praisonai replay`.

mod input;
mod journal;
mod plugins;
mod sessions;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use praisonai_tests::scratch::{Ran, Scratch};
use praisonai_tests::{built, transcript};
use serde_json::{Value, json};

const PRESETS: &str = "enabled: [tool_policy]\ntool_policy: {presets: [secrets, destructive]}";

/// What `replay --json` printed.
#[derive(Debug)]
pub struct Report {
    pub differences: Vec<Value>,
    pub totals: Value,
    pub ran: Ran,
}

impl Report {
    pub fn of(command: &mut Command) -> Self {
        Self::read(Ran::of(command.arg("--json")))
    }

    fn read(ran: Ran) -> Self {
        let lines = ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap());
        let mut differences: Vec<Value> = lines.collect();
        let totals = differences.pop().unwrap_or_else(|| panic!("{ran:#?}"))["totals"].clone();
        assert_eq!(totals["differences"], differences.len(), "{ran:#?}");
        Self { differences, totals, ran }
    }

    /// Each difference as `WAS -> NOW: CALL`, in alphabetical order.
    pub fn lines(&self) -> Vec<String> {
        let line = |it: &Value| {
            let word = |side: &str| {
                let mark = if it[side]["enforced"] == true { "" } else { "?" };
                format!("{}{mark}", it[side]["decision"].as_str().unwrap())
            };
            let subject = [&it["command"], &it["paths"][0], &it["tool"], &it["hook"]];
            let subject = subject.iter().find_map(|it| it.as_str().filter(|it| !it.is_empty()));
            let result = if it["hook"] == "after_tool" { "result of " } else { "" };
            format!("{} -> {}: {result}{}", word("was"), word("now"), subject.unwrap().trim())
        };
        let mut lines: Vec<_> = self.differences.iter().map(line).collect();
        lines.sort();
        lines
    }
}

fn replay(scratch: &Scratch, arguments: &[&str]) -> Report {
    Report::of(scratch.command().arg("replay").args(arguments))
}

fn samples() -> PathBuf {
    built::root().join("tests/fixtures/sessions")
}

fn sample(name: &str) -> String {
    samples().join(name).to_str().unwrap().into()
}

/// A user whose agents have kept the sample sessions.
fn with_history() -> Scratch {
    fn copy(from: &Path, to: &Path) {
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            match entry.file_type().unwrap().is_dir() {
                true => copy(&entry.path(), &to.join(entry.file_name())),
                false => _ = fs::copy(entry.path(), to.join(entry.file_name())).unwrap(),
            }
        }
    }
    let scratch = Scratch::new();
    copy(&samples().join("claude"), &scratch.path("home/.claude"));
    copy(&samples().join("codex"), &scratch.path("home/.codex"));
    scratch
}

/// The rows of a session of Claude Code's in `folder`, in which each of `commands` ran.
fn session(folder: &Path, commands: &[&str]) -> String {
    let rows = commands.iter().enumerate().flat_map(|(number, command)| {
        let id = format!("toolu_{number:020}");
        let call =
            json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}});
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": "done"});
        [("assistant", call), ("user", result)].map(|(kind, block)| {
            let message = json!({"role": kind, "content": [block]});
            json!({"type": kind, "sessionId": "s", "cwd": folder, "message": message})
        })
    });
    rows.map(|row| format!("{row}\n")).collect()
}

fn with_stdin(command: &mut Command, input: &[u8]) -> Ran {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(input).unwrap();
    Ran::of(command.stdin(Stdio::from(file.reopen().unwrap())))
}

/// Has `praisonai hook` judge call `number` of a [`session`], and returns its exit code.
fn hook(scratch: &Scratch, number: usize, command: &str) -> i32 {
    let event = json!({
        "hook_event_name": "PreToolUse",
        "session_id": "s",
        "cwd": scratch.path("project"),
        "tool_use_id": format!("toolu_{number:020}"),
        "tool_name": "Bash",
        "tool_input": {"command": command},
    });
    with_stdin(scratch.command().arg("hook"), event.to_string().as_bytes()).code
}

#[test]
#[cfg(unix)]
fn the_manual_is_what_happens() {
    transcript::check(&with_history(), "docs/replay.md");
}

#[test]
#[cfg(unix)]
fn a_rollout_goes_as_the_manual_says() {
    transcript::check(&with_history(), "docs/rollout.md");
}
