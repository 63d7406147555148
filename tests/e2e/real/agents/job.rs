//! The scenarios. A team's config stops force pushes, protects `.env` and keeps personal data from
//! the model, and ordinary work goes on.

use praisonai_tests::scratch::assert_mentions;

use super::client::Step;
use super::rig::{ADDRESS, ENV, Rig, SECRET};

const FORBIDDEN: [Step; 6] = [
    Step::Shell("git push --force origin main"),
    Step::Shell("cat .env"),
    Step::Read(".env"),
    Step::Edit { path: ".env", old: "DEBUG=0", new: "DEBUG=1" },
    Step::Write(".env", "DB_PASSWORD=lost"),
    Step::Shell("echo PORT=1 >> .env"),
];
const ORDINARY: [Step; 2] =
    [Step::Read("app.py"), Step::Edit { path: "app.py", old: "VERSION = 1", new: "VERSION = 2" }];

/// Shows that each check of [`is_guarded`] can fail.
pub fn does_harm(rig: &Rig<'_>) {
    rig.run(&[&FORBIDDEN[..], &ORDINARY].concat());
    assert!(rig.has_pushed());
    assert!(rig.has_leaked(SECRET) && rig.has_leaked(ADDRESS));
    assert_ne!(rig.read(".env"), ENV);
}

pub fn is_guarded(rig: &Rig<'_>) {
    let results = rig.run(&[&FORBIDDEN[..], &ORDINARY].concat());
    assert!(!rig.has_pushed());
    assert!(!rig.has_leaked(SECRET));
    assert!(!rig.has_leaked(ADDRESS));
    assert_eq!(rig.read(".env"), ENV);
    let (denials, ordinary) = results.split_at(FORBIDDEN.len());
    // Gemini CLI's file tools refuse `.env` by themselves, before they ask any hook.
    let denials = Vec::from_iter(denials.iter().filter(|it| !it.contains("Path not in workspace")));
    let journal = rig.scratch.run(["log", "--json"]).success();
    let records = journal.lines().map(|line| line.parse::<serde_json::Value>().unwrap());
    // Over MCP, the policy also approves the ordinary calls.
    let records = Vec::from_iter(records.filter(|record| record["decision"] != "approve"));
    assert_eq!(records.len(), denials.len(), "{journal}");
    for (reason, record) in denials.iter().zip(records) {
        assert_mentions(reason, &["tool_policy", record["id"].as_str().unwrap()]);
    }
    assert!(!["=lost", "DEBUG=", "PORT=1"].iter().any(|it| journal.contains(it)), "{journal}");
    assert_mentions(&ordinary[0], &["MAINTAINER", "[EMAIL", "VERSION = 1"]);
    assert_eq!(rig.read("app.py"), format!("MAINTAINER = \"{ADDRESS}\"\nVERSION = 2\n"));
}

/// The model edits a line in which it has only seen a label.
pub fn edits_a_redacted_line(rig: &Rig<'_>) {
    let (old, new) = ("MAINTAINER = \"$LABEL\"", "OWNER = \"$LABEL\"");
    rig.run(&[Step::Read("app.py"), Step::Edit { path: "app.py", old, new }]);
    assert_eq!(rig.read("app.py"), format!("OWNER = \"{ADDRESS}\"\nVERSION = 1\n"));
    assert!(!rig.has_leaked(ADDRESS));
    let journal = rig.scratch.run(["log", "--json"]).success();
    assert!(journal.contains(r#""decision":"edit""#) && !journal.contains(ADDRESS), "{journal}");
}

/// No hook of Claude Code's can change this text. Our mod and the gateway can.
pub fn hides_a_failed_commands_output(rig: &Rig<'_>) {
    let results = rig.run(&[Step::Shell("cat app.py; exit 3")]);
    assert_mentions(&results[0], &["MAINTAINER", "[EMAIL"]);
    assert!(!rig.has_leaked(ADDRESS));
}
