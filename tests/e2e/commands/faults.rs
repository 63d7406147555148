//! What goes wrong in the Python product's commands, and must not here.

use praisonai_tests::scratch::{Scratch, assert_mentions};

use super::{json, listed, plugins, read, watch_probe, with_vars};

const PROJECT_CONFIG: &str = "project/.praisonai/config.yaml";
const DISCOVERY: (&str, &str) = ("PRAISONAI_ALLOW_PLUGIN_DISCOVERY", "true");
const SECRET: &str = r#"emit after_llm {"response":"secret"}"#;

/// Runs every command that could load `probe`.
fn try_to_load_probe(scratch: &Scratch, variables: &[(&str, &str)], folder: &str) {
    let by_path = [format!("load {folder}"), format!("discover --load --dirs {folder}")];
    let by_name =
        ["discover --load", "doctor --load", "info probe --load", "emit setup", "call count"];
    for line in by_path.iter().map(String::as_str).chain(by_name) {
        assert_ne!(with_vars(scratch, variables, line).code, 2, "{line}");
    }
}

#[test]
fn a_repository_can_neither_trust_itself_nor_give_a_grant() {
    let scratch = Scratch::new();
    let journal = watch_probe(&scratch, "enabled: [probe]\nallow_project_plugins: false");
    scratch.install_into(&scratch.project_plugins(), "probe");
    scratch.install("safety_guardrail");
    let wishes = "{allow_project_plugins: true, safety_guardrail: {allow_conversation: true}}";
    scratch.write(PROJECT_CONFIG, format!("plugins: {wishes}"));
    try_to_load_probe(&scratch, &[DISCOVERY], ".praisonai/plugins");
    assert!(!journal.exists());
    assert_eq!(listed(&scratch, "safety_guardrail")["conversation_granted"], false);

    plugins(&scratch, "trust").success();
    plugins(&scratch, "info probe --load").success();
    assert_eq!(read(&journal), "on_init\non_shutdown\n");
    plugins(&scratch, "untrust").success();
    plugins(&scratch, "info probe --load").exits(1, &["praisonai plugins trust"]);
}

#[test]
fn a_projects_list_does_not_switch_off_the_users_guard() {
    let scratch = Scratch::new();
    scratch.configure("enabled: [path_guard]").install("path_guard");
    scratch.write(PROJECT_CONFIG, "plugins: {enabled: []}");
    for trusted in ["false", "true"] {
        let line = r#"emit before_tool {"tool_input":{"path":"/etc/passwd"}}"#;
        with_vars(&scratch, &[("PRAISONAI_ALLOW_PROJECT_PLUGINS", trusted)], line)
            .exits(3, &["path_guard"]);
    }
}

#[cfg(unix)]
#[test]
fn neither_a_link_nor_a_quoted_false_opens_the_gate() {
    let scratch = Scratch::new();
    let journal = watch_probe(&scratch, "enabled: true\nallow_project_plugins: \"false\"");
    let outside = scratch.install_into(&scratch.path("elsewhere"), "probe");
    std::os::unix::fs::symlink(outside, scratch.project_plugins().join("link.so")).unwrap();
    try_to_load_probe(&scratch, &[DISCOVERY], ".praisonai/plugins/link.so");
    assert_eq!(listed(&scratch, "probe")["status"], "blocked");
    assert!(!journal.exists());
}

#[test]
fn a_single_file_obeys_the_list_and_the_grant_and_is_wired_once() {
    let scratch = Scratch::new();
    scratch.install("safety_guardrail");
    let emit = || with_vars(&scratch, &[DISCOVERY], SECRET);
    emit().exits(1, &["needs the conversation grant"]);
    plugins(&scratch, "enable safety_guardrail --allow-conversation").success();
    assert_eq!(emit().exits(3, &[]).stdout.lines().count(), 1);
    with_vars(&scratch, &[DISCOVERY], "disable safety_guardrail").success();
    assert_mentions(emit().success(), &["No hook ran"]);
}

#[test]
fn enable_keeps_comments_and_refuses_unknown_names_and_broken_files() {
    let scratch = Scratch::new();
    scratch.install("calculator");
    let before = "# Mine\r\nmodel: big # why\r\nplugins:\r\n  enabled: []\r\n";
    let config = scratch.write("home/.praisonai/config.yaml", before);
    plugins(&scratch, "enable calculater").exits(1, &["Did you mean 'calculator'?"]);
    assert_eq!(read(&config), before);
    plugins(&scratch, "enable calculator").success();
    assert_eq!(read(&config), before.replace("[]", "[calculator]"));

    for file in [PROJECT_CONFIG, "home/.praisonai/config.yaml"] {
        let broken = scratch.write(file, "plugins: [");
        plugins(&scratch, "enable calculator").exits(1, &["config.yaml"]);
        assert_eq!(read(broken), "plugins: [");
    }
}

#[test]
fn reports_are_true_of_user_plugins_and_pure_mode_loads_nothing() {
    let scratch = Scratch::new();
    let journal = watch_probe(&scratch, "enabled: true");
    scratch.install("probe");
    assert_mentions(plugins(&scratch, "doctor").success(), &["All 1 plugins healthy"]);
    assert_eq!(listed(&scratch, "probe")["enabled"], true);
    try_to_load_probe(&scratch, &[("PRAISONAI_NO_PLUGINS", "1")], "../home/.praisonai/plugins");
    assert_eq!(json(plugins(&scratch, "discover --load --pure --json"))[0]["loaded"], false);
    assert!(!journal.exists());
    assert_eq!(json(plugins(&scratch, "discover --load --json"))[0]["loaded"], true);
    assert!(journal.exists());
}

#[test]
fn directories_and_auto_discover_count() {
    let scratch = Scratch::new();
    scratch.install_into(&scratch.path("home/more"), "probe");
    scratch.configure("directories: [~/more]");
    assert_eq!(with_vars(&scratch, &[DISCOVERY], "call count").success(), "1\n");
    scratch.configure("directories: [~/more]\nauto_discover: false");
    with_vars(&scratch, &[DISCOVERY], "call count").exits(1, &["No enabled plugin"]);
}

#[test]
fn a_mistyped_core_range_fails_and_only_one_of_two_namesakes_loads() {
    let scratch = Scratch::new();
    let journal = watch_probe(&scratch, "enabled: [probe]\nallow_project_plugins: true");
    scratch
        .write("project/typo.rs", "//! Plugin Name: typo\n//! Dependencies: praisonaiagents=>9\n");
    plugins(&scratch, "load typo.rs").exits(1, &["=>9"]);

    scratch.install("probe");
    scratch.install_into(&scratch.project_plugins(), "probe");
    plugins(&scratch, "discover --load").exits(0, &["is shadowed by"]);
    assert_eq!(read(journal), "on_init\non_shutdown\n");
}
