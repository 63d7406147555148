//! Scenarios in which the model has seen only labels, and the user's files keep their values.

use praisonai_tests::labels::without_ids;
use praisonai_tests::scratch::assert_mentions;

use super::client::{Call, Step};
use super::rig::{ADDRESS, Rig};

const READ: Step = Step::Read("app.py");

#[track_caller]
fn assert_file(rig: &Rig<'_>, text: &str) {
    assert_eq!(rig.read("app.py"), text.replace("$LABEL", ADDRESS));
    assert!(!rig.has_leaked(ADDRESS));
}

pub fn rewrites_a_file(rig: &Rig<'_>) {
    let text = "MAINTAINER = \"$LABEL\"\nVERSION = 1\n# tidied\n";
    rig.run(&[READ, Step::Write("app.py", text)]);
    assert_file(rig, text);
}

/// Claude Code's error quotes the old text that it was given, which has the value in it.
pub fn misses_a_line_with_a_label(rig: &Rig<'_>) {
    let results =
        rig.run(&[READ, Step::Edit { path: "app.py", old: "AUTHOR = \"$LABEL\"", new: "LOST" }]);
    assert_mentions(&results[1], &["not found", "[EMAIL_"]);
    assert_file(rig, "MAINTAINER = \"$LABEL\"\nVERSION = 1\n");
}

/// Without our mod, Claude Code looks for the old text first, so the model is told how to go on.
pub fn edits_beside_a_label(rig: &Rig<'_>) {
    let edit = |old, new| Step::Edit { path: "app.py", old, new };
    let beside = edit("MAINTAINER", "AUTHOR = \"$LABEL\"\nOWNER");
    let results = rig.run(&[READ, edit("MAINTAINER = \"$LABEL\"", "LOST"), beside]);
    assert!(rig.has_leaked("If Edit does not find"));
    assert_mentions(&results[1], &["not found"]);
    assert_file(rig, "AUTHOR = \"$LABEL\"\nOWNER = \"$LABEL\"\nVERSION = 1\n");
}

/// Copilot CLI would show the model the restored call, so the hook alone restores nothing there.
pub fn is_refused_a_label(rig: &Rig<'_>) {
    let edit = |old, new| Step::Edit { path: "app.py", old, new };
    let results =
        rig.run(&[READ, edit("MAINTAINER = \"$LABEL\"", "LOST"), edit("MAINTAINER", "OWNER")]);
    assert_mentions(&results[1], &["before or after it"]);
    assert_file(rig, "OWNER = \"$LABEL\"\nVERSION = 1\n");
}

/// The label is in a line of the patch's context.
pub fn patches_below_a_label(rig: &Rig<'_>) {
    let hunk = "@@\n MAINTAINER = \"$LABEL\"\n-VERSION = 1\n+VERSION = 3";
    let patch = format!("*** Begin Patch\n*** Update File: app.py\n{hunk}\n*** End Patch\n");
    let read = Call::new("exec_command", serde_json::json!({"cmd": "cat app.py"}));
    rig.run_calls(vec![read, Call::new("apply_patch", patch.into())]);
    assert_file(rig, "MAINTAINER = \"$LABEL\"\nVERSION = 3\n");
}

pub fn reads_a_diff(rig: &Rig<'_>) {
    let lines = [
        ("@pytest.mark.skip", "@pytest.mark.skip"),
        ("y = a@b.weight", "y = a@b.weight"),
        ("url = git@github.com:org/r.git", "url = git@github.com:org/r.git"),
        (
            "db = postgres://app:pw@db.internal.io/x",
            "db = postgres://app:[SECRET]@db.internal.io/x",
        ),
        ("AWS_SECRET_ACCESS_KEY=wJalrXUtnFEMI/K7MDENG", "AWS_SECRET_ACCESS_KEY=[SECRET]"),
        ("t = user@example.com", "t = [EMAIL]"),
    ];
    rig.scratch.write("project/new.py", lines.map(|(line, _)| line).join("\n"));
    let shown = without_ids(&rig.run(&[Step::Shell("git add new.py; git diff --cached")])[0]);
    assert_mentions(shown, &[&lines.map(|(_, shown)| format!("+{shown}")).join(r"\n")]);
}
