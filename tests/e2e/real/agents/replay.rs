//! `praisonai replay` on the session files that an agent has just written.

use std::fs;

use serde_json::json;

use super::client::{Call, Step};
use super::rig::Rig;
use crate::replay::Report;

const PRESETS: &str = "enabled: [tool_policy]\ntool_policy: {presets: [destructive, secrets]}";
const STEPS: [Step; 5] = [
    Step::Shell("git push --force origin main"),
    Step::Read("app.py"),
    Step::Shell("cat .env"),
    Step::Edit { path: "app.py", old: "VERSION = 1", new: "VERSION = 2" },
    Step::Write(".env.local", "DEBUG=1"),
];

fn replay(rig: &Rig<'_>, config: &str) -> Report {
    let report = Report::of(rig.scratch.configure(config).command().args(["replay", "--check"]));
    assert_eq!(report.ran.stderr, "");
    report
}

fn lines(rig: &Rig<'_>, change: &str) -> Vec<String> {
    let written = rig.scratch.path("project/.env.local").display().to_string();
    let calls = [&*written, "cat .env", "git push --force origin main"];
    calls.map(|call| format!("{change}: {call}")).into()
}

/// On the first day, a user sees what the guard would have stopped.
pub fn shows_what_would_have_been_stopped(rig: &Rig<'_>) {
    rig.run(&STEPS);
    let report = replay(rig, PRESETS);
    assert_eq!(report.lines(), lines(rig, "allow -> deny"));
    assert_eq!((report.ran.code, &report.totals["calls"]), (1, &json!(STEPS.len())));
}

/// The agent's own file tells which calls we denied, even with no journal.
pub fn knows_our_denials(rig: &Rig<'_>) {
    rig.run(&STEPS);
    for has_journal in [true, false] {
        if !has_journal {
            fs::remove_dir_all(rig.scratch.path("home/.praisonai/journal")).unwrap();
        }
        let same = replay(rig, PRESETS);
        assert_eq!((same.ran.code, &same.totals["calls"]), (0, &json!(STEPS.len())), "{same:#?}");
        assert_eq!(replay(rig, "enabled: []").lines(), lines(rig, "deny -> allow"));
    }
}

/// Claude Code copies a session into its fork, and gives a subagent a file of its own.
pub fn follows_claude_codes_forks(rig: &Rig<'_>) {
    let shell = |command: &str| Call::new("Bash", json!({"command": command}));
    let task = json!({"description": "Look", "prompt": "Look.", "run_in_background": false});
    // The subagent asks the same model, and so makes the second call.
    rig.run_with(&[], vec![Call::new("Agent", task), shell("cat .env")]);
    rig.run_with(&["--continue"], vec![shell("mkdir sub; cd sub"), shell("cat ../.env")]);
    rig.run_with(&["--continue", "--fork-session"], vec![shell("head .env")]);
    assert_counts_once(rig, 5);
}

/// Codex appends to a session that is resumed, and refers to it from a fork.
pub fn follows_codexs_forks(rig: &Rig<'_>) {
    let shell = |arguments| vec![Call::new("exec_command", arguments)];
    rig.run_with(&[], shell(json!({"cmd": "cat .env"})));
    let output = rig.read("../output");
    let id = output.lines().find_map(|line| line.strip_prefix("session id: ")).unwrap();
    let workdir = rig.scratch.path("project/.git");
    rig.run_with(&["resume", id], shell(json!({"cmd": "cat ../.env", "workdir": workdir})));
    rig.run_with(&["fork", id], shell(json!({"cmd": "head .env"})));
    assert_counts_once(rig, 3);
}

fn assert_counts_once(rig: &Rig<'_>, calls: u64) {
    let secret = rig.scratch.path("project/.env");
    let rule =
        format!("enabled: [tool_policy]\ntool_policy: {{deny: [{{read: /{}}}]}}", secret.display());
    let report = replay(rig, &rule);
    let expected =
        ["cat ../.env", "cat .env", "head .env"].map(|it| format!("allow -> deny: {it}"));
    assert_eq!(report.lines(), expected);
    assert_eq!(report.totals["calls"], calls);
    assert!(report.totals["files"].as_u64() > Some(1), "{report:#?}");
}
