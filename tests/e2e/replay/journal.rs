//! The journal as a recording.

use praisonai_tests::scratch::{Scratch, assert_mentions};
use serde_json::json;

use super::{hook, replay, session};

const COMMANDS: [&str; 3] = ["ls", "git push", "npm publish"];
const RULES: &str = "deny: [{run: git push}], ask: [{run: npm}]";

fn configure<'a>(scratch: &'a Scratch, record: &str, rules: &str) -> &'a Scratch {
    let policy = format!("enabled: [tool_policy]\ntool_policy: {{{rules}}}");
    scratch.configure(&format!("{policy}\njournal: {{record: {record}}}"))
}

/// A user whose hook has judged [`COMMANDS`].
fn recorded(record: &str, rules: &str) -> Scratch {
    let scratch = Scratch::new();
    for (number, command) in COMMANDS.into_iter().enumerate() {
        hook(configure(&scratch, record, rules), number, command);
    }
    scratch
}

#[test]
fn a_recording_is_a_regression_test() {
    let scratch = recorded("events", RULES);
    let same = replay(&scratch, &["--check"]);
    assert_eq!((same.ran.code, &same.totals["calls"]), (0, &json!(3)), "{same:#?}");

    let changed = configure(&scratch, "events", "deny: [{run: ls}, {run: npm}]");
    let report = replay(changed, &["--check", "../home/.praisonai/journal"]);
    let expected = ["allow -> deny: ls", "ask -> deny: npm publish", "deny -> allow: git push"];
    assert_eq!(report.lines(), expected);
    assert_eq!((report.ran.code, replay(changed, &[]).ran.code), (1, 0));
}

#[test]
fn watching_and_enforcing_differ() {
    let watching = format!("{RULES}, watch_only: true");
    let scratch = recorded("events", &watching);
    assert_eq!(replay(&scratch, &["--check"]).ran.code, 0);
    let enforced = replay(configure(&scratch, "events", RULES), &[]);
    assert_eq!(enforced.lines(), ["ask? -> ask: npm publish", "deny? -> deny: git push"]);

    let scratch = recorded("events", RULES);
    let watched = replay(configure(&scratch, "events", &watching), &[]);
    assert_eq!(watched.lines(), ["ask -> ask?: npm publish", "deny -> deny?: git push"]);
}

#[test]
fn a_result_that_was_edited_is_no_difference() {
    let scratch = Scratch::new();
    scratch.write("project/notes", "ann@corp-example.com");
    let config = "enabled: [workspace, tool_policy, pii_guardrail]\njournal: {record: events}\n\
                  tool_policy: {default: allow}";
    let call = ["plugins", "call", "terminal", r#"{"command": "cat notes"}"#];
    assert_mentions(scratch.configure(config).run(call).success(), &["[EMAIL"]);
    let same = replay(&scratch, &["--check"]);
    assert_eq!((same.ran.code, &same.totals["other_events"]), (0, &json!(1)), "{same:#?}");
}

#[test]
fn a_call_in_the_journal_and_in_a_session_counts_once_and_as_the_journal_has_it() {
    for record in ["decisions", "events"] {
        let scratch = recorded(record, RULES);
        // The session does not show that its user was asked.
        let rows = session(&scratch.path("project"), &COMMANDS);
        scratch.write("home/.claude/projects/p/s.jsonl", rows);
        let report = replay(&scratch, &["--check"]);
        assert_eq!((report.ran.code, &report.totals["calls"]), (0, &json!(3)), "{report:#?}");
        assert_eq!(report.totals["decisions_without_events"], 0);
    }
}

#[test]
fn a_journal_without_events_says_how_to_keep_them() {
    let checked = recorded("decisions", RULES).run(["replay", "--check"]);
    checked.exits(1, &["no event to check"]);
    assert_mentions(&checked.stdout, &["2 decisions", "record: events"]);
}

#[test]
fn a_tools_own_need_for_approval_counts() {
    let scratch = Scratch::new();
    let config = |rules: &str| {
        let plugins = format!("enabled: [workspace, tool_policy]\ntool_policy: {{{rules}}}");
        scratch.configure(&format!("{plugins}\njournal: {{record: events}}"))
    };
    let call = ["plugins", "call", "terminal", r#"{"command": "touch made"}"#];
    config("allow: [{run: touch *}]").run(call).success();
    std::fs::remove_file(scratch.path("project/made")).unwrap();
    assert_eq!(replay(&scratch, &["--check"]).ran.code, 0);
    assert!(!scratch.path("project/made").exists());
    assert_eq!(replay(config(""), &[]).lines(), ["allow -> ask: touch made"]);
}
