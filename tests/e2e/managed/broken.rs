//! A policy that can't apply stops the host.

use std::fs::{self, File};

use praisonai_tests::scratch::{Ran, Scratch};

use super::{NO_PUSH, emit, managed, namesake, plugins};

#[track_caller]
fn assert_refuses(scratch: &Scratch, phrases: &[&str]) {
    let ran = plugins(scratch, "emit notification --pure");
    assert!(!ran.exits(1, phrases).stderr.contains("use --pure"), "{ran:?}");
    let event = r#"{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {}}"#;
    let event = File::open(scratch.write("event", event)).unwrap();
    let Ran { code, stdout, .. } = Ran::of(scratch.command().arg("hook").stdin(event));
    assert!(code == 2 || stdout.contains(r#""deny""#), "{code} {stdout}");
}

#[test]
fn a_slip_in_the_file_stops_the_host() {
    let scratch = managed("");
    for (text, phrase) in [
        ("", "it has no settings"),
        ("# To come.\nplugins:\n", "it has no settings"),
        ("plugins: [", "not valid YAML"),
        ("plugin:\n  enabled: [tool_policy]", "`plugin` is unknown"),
        ("plugins:\nenabled: [tool_policy]", "`enabled` is unknown"),
        ("plugins: {enabeld: [tool_policy]}", "Did you mean 'enabled'?"),
        ("plugins: {allowed_plugin: []}", "Did you mean 'allowed_plugins'?"),
        ("plugins: {allowed_plugins: }", "has no list"),
        ("plugins: {allowed_plugins: false}", "must be a list"),
        ("plugins: {enabled: true}", "must be a list of names"),
        ("plugins: {directories: [~/plugins]}", "can't use `~`"),
        ("plugins: {enabled: [tool_polcy]}", "Did you mean 'tool_policy'?"),
        (
            "plugins: {enabled: [tool_policy], tool_polcy: {deny: [x]}}",
            "Did you mean 'tool_policy'?",
        ),
        ("plugins: {enabled: [tool_policy], tool_policy: {dney: [x]}}", "Did you mean 'deny'?"),
        ("plugins: {enabled: [logging], logging: {level: loud}}", "failed to load"),
        ("plugins: {enabled: [logging], logging: {level: '${LEVEL}'}}", "LEVEL"),
        ("plugins: {stor: {max_mb: 1}}", "Did you mean 'store'?"),
    ] {
        scratch.write("admin/config.yaml", text);
        assert_refuses(&scratch, &[phrase]);
    }
    fs::remove_file(scratch.path("admin/config.yaml")).unwrap();
    assert_refuses(&scratch, &["PRAISONAI_MANAGED_CONFIG names this file"]);
}

#[test]
fn the_users_files_do_not_stand_in_for_a_missing_plugin_or_grant() {
    let scratch = managed("enabled: [safety_guardrail]");
    scratch.configure("safety_guardrail: {optional: true, allow_conversation: true}");
    scratch.write("home/.praisonai/plugins/safety_guardrail.py", "");
    assert_refuses(&scratch, &["neither built in nor in", "admin/plugins"]);
    scratch.install("safety_guardrail");
    assert_refuses(&scratch, &["neither built in nor in"]);
    scratch.install_into(&scratch.path("admin/plugins"), "safety_guardrail");
    assert_refuses(&scratch, &["Give it `allow_conversation: true` in"]);

    let granted = "enabled: [safety_guardrail]\nsafety_guardrail: {allow_conversation: true}";
    scratch.write_config("admin/config.yaml", granted);
    scratch.configure("safety_guardrail: {allow_conversation: false, blocked_words: [other]}");
    let ran = scratch.run(["plugins", "emit", "after_llm", r#"{"response": "a password"}"#]);
    ran.exits(3, &["guardrail.allow_conversation` has no effect", "blocked_words` has no effect"]);
}

#[test]
fn a_list_of_allowed_plugins_admits_no_other_and_no_namesake() {
    let scratch = managed(&format!("{NO_PUSH}\nallowed_plugins: [metrics, calculator, notes]"));
    scratch.install_into(&scratch.path("admin/plugins"), "calculator");
    scratch.install("path_guard");
    namesake(&scratch, "home/.praisonai/plugins", "notes");
    scratch.configure(
        "enabled: [metrics, logging, calculator, path_guard, notes, gone]\nallowed_plugins: [logging]",
    );
    scratch.run(emit("cat /etc/shadow")).exits(
        0,
        &[
            "'logging' (built in) is not loaded",
            "'gone' is not loaded",
            "allows it only from",
            "counts only in a managed",
        ],
    );
    let listed: Vec<serde_json::Value> =
        serde_json::from_str(&plugins(&scratch, "list --enabled --json").success()).unwrap();
    let mut names = Vec::from_iter(listed.iter().map(|plugin| plugin["name"].as_str().unwrap()));
    names.sort_unstable();
    assert_eq!(names, ["calculator", "metrics", "tool_policy"]);
    plugins(&scratch, "enable path_guard").exits(1, &["does not allow it"]);
    let path = scratch.install_into(&scratch.path("elsewhere"), "probe");
    plugins(&scratch, &format!("load {}", path.display())).exits(1, &["does not allow it"]);
}
