//! Who decides what about the journal.

use praisonai_tests::scratch::{Ran, Scratch};

use super::{decisions, feed, folder, guarded, hook, records, shell};

#[test]
fn the_user_moves_it_or_switches_it_off() {
    let scratch = guarded("journal: {path: ~/audit/agents}");
    hook(&scratch, &shell("git push")).exits(2, &["(record "]);
    assert!(scratch.path("home/audit/agents").is_dir() && !folder(&scratch).exists());
    assert_eq!(records(&scratch, &[]).len(), 1);

    let scratch = guarded("journal: {record: none}");
    assert!(!hook(&scratch, &shell("git push")).exits(2, &[]).stderr.contains("(record"));
    assert!(!folder(&scratch).exists());
    scratch.run(["log"]).exits(0, &["`plugins.journal.record` is `none`"]);
}

#[test]
fn a_project_can_only_ask_for_its_events_and_only_if_it_is_trusted() {
    let more = "{record: events}";
    let less = "{record: none, path: here, keep_days: 1, conversation: true}";
    for (users, projects, is_trusted, expected) in [
        ("{}", more, false, 1),
        ("{}", less, false, 1),
        ("{}", less, true, 1),
        ("{}", more, true, 2),
        ("{record: decisions}", more, true, 1),
    ] {
        let scratch = guarded(&format!("journal: {users}\nallow_project_plugins: {is_trusted}"));
        scratch
            .write("project/.praisonai/config.yaml", format!("plugins: {{journal: {projects}}}"));
        ["ls", "git push"].iter().for_each(|command| _ = hook(&scratch, &shell(command)));
        assert_eq!(decisions(&scratch).len(), expected, "{users}, {projects}, {is_trusted}");
        assert!(folder(&scratch).is_dir());
        let warned = scratch.run(["plugins", "list"]).stderr.contains("ignored in a project");
        assert_eq!(warned, is_trusted && expected == 1);
    }
}

#[test]
fn a_broken_project_does_not_move_the_record_of_its_refusals() {
    let scratch = guarded("journal: {path: ~/audit}\nallow_project_plugins: true");
    scratch.write("project/.praisonai/config.yaml", "plugins: [");
    hook(&scratch, &shell("ls")).exits(2, &["(record "]);
    assert_eq!(
        (decisions(&scratch), folder(&scratch).exists()),
        (vec!["fail in before_tool".into()], false)
    );
}

#[test]
fn a_missing_home_is_not_created_since_that_would_end_the_refusal() {
    let scratch = Scratch::new();
    let home = scratch.path("unmounted");
    for _ in 0..2 {
        feed(scratch.command().arg("hook").env("PRAISONAI_HOME", &home), &shell("ls"))
            .exits(2, &["PRAISONAI_HOME"]);
    }
    Ran::of(scratch.command().arg("log").env("PRAISONAI_HOME", &home))
        .exits(0, &["2 record(s) were lost"]);
}

#[test]
fn a_mistaken_setting_is_an_error_that_names_it() {
    for (settings, phrase) in [
        ("{record: all}", "decisions, events, none"),
        ("{keep_day: 3}", "keep_days"),
        ("{keep_days: 0}", "whole number of days"),
        ("{max_mb: 1.5}", "whole number of MiB"),
        ("{path: [a, b]}", "a folder's path"),
        ("false", "record: decisions"),
    ] {
        let scratch = guarded(&format!("journal: {settings}"));
        scratch.run(["plugins", "list"]).exits(1, &["plugins.journal", phrase]);
    }
}
