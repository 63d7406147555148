//! A guard, rule or safety setting that the config switches on applies. Where it can't, the binary
//! refuses to start or warns, and `doctor` fails.

mod merging;
mod refusals;
mod warnings;

use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use serde_json::{Value, json};

const USER: &str = "home/.praisonai/config.yaml";
const PROJECT: &str = "project/.praisonai/config.yaml";
/// Under `plugins`, a policy that denies `git push`.
const POLICY: &str = r#"tool_policy: {deny: [{tool: terminal, args: {command: "git push*"}}]}"#;

fn plugins(scratch: &Scratch, line: &str) -> Ran {
    scratch.run(["plugins"].into_iter().chain(line.split(' ')))
}

/// Starts the host, and fires an event that no plugin here has a hook for.
fn start(scratch: &Scratch) -> Ran {
    plugins(scratch, "emit notification")
}

/// Whether the guards deny a shell command.
#[track_caller]
fn denies(scratch: &Scratch, command: &str) -> bool {
    let call = json!({"tool_name": "terminal", "tool_input": {"command": command}});
    let ran = scratch.run(["plugins", "emit", "before_tool", &call.to_string()]);
    assert!([0, 3].contains(&ran.code), "{ran:#?}");
    ran.code == 3
}

/// Asserts that `doctor`, with these flags, fails with issues that have each of `phrases`.
#[track_caller]
fn assert_unhealthy(scratch: &Scratch, flags: &str, phrases: &[&str]) {
    let ran = plugins(scratch, format!("doctor --json {flags}").trim_end());
    let report: Value = serde_json::from_str(&ran.exits(1, &[]).stdout).unwrap();
    let checkups = report["plugins"].as_array().unwrap().iter().chain([&report]);
    let issues = checkups.flat_map(|checkup| checkup["issues"].as_array().unwrap());
    assert_mentions(issues.filter_map(Value::as_str).collect::<String>(), phrases);
}

#[track_caller]
fn assert_warns(scratch: &Scratch, phrases: &[&str]) {
    start(scratch).exits(0, phrases);
    assert_unhealthy(scratch, "", phrases);
}

#[track_caller]
fn assert_quiet(scratch: &Scratch) {
    assert_eq!(start(scratch).exits(0, &[]).stderr, "");
    plugins(scratch, "doctor").success();
}
