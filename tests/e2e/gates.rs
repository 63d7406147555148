//! The trust gate, the conversation gate, and when the binary refuses to start.

use praisonai_tests::scratch::{Ran, Scratch};

const SUM: [&str; 4] = ["plugins", "call", "calculate", r#"{"expr": "1 + 1"}"#];

fn with_calculator(plugins: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.configure(plugins).install("calculator");
    scratch
}

#[test]
fn a_project_cannot_open_its_own_gate() {
    let scratch = Scratch::new();
    scratch.install_into(&scratch.project_plugins(), "calculator");
    scratch.write(
        "project/.praisonai/config.yaml",
        "plugins: {enabled: true, allow_project_plugins: true}",
    );
    let discovering =
        || Ran::of(scratch.command().args(SUM).env("PRAISONAI_ALLOW_PLUGIN_DISCOVERY", "true"));
    discovering().exits(1, &["not trusted", "No enabled plugin has a tool named 'calculate'"]);

    let trusted =
        Ran::of(scratch.command().args(SUM).env("PRAISONAI_ALLOW_PROJECT_PLUGINS", "true"));
    assert_eq!(trusted.success(), "2\n");
    scratch.configure("allow_project_plugins: true");
    assert_eq!(discovering().success(), "2\n");
}

#[test]
fn naming_a_projects_file_does_not_open_the_gate() {
    let scratch = Scratch::new();
    let library = scratch.install_into(&scratch.project_plugins(), "calculator");
    let manager =
        praisonai_host::PluginManager::builder().environment(scratch.environment()).build();
    assert!(manager.load_plugin(library).unwrap_err().to_string().contains("not trusted"));
    assert!(manager.load_from_directory(".").unwrap().is_empty());
    assert!(manager.load_from_directory(scratch.project_plugins()).unwrap().is_empty());
}

#[test]
fn a_blocked_plugin_shadows_nothing_and_a_permitted_one_is_reported() {
    let scratch = with_calculator("enabled: [calculator]");
    scratch.install_into(&scratch.project_plugins(), "calculator");
    assert_eq!(scratch.run(SUM).success(), "2\n");
    scratch.configure("enabled: [calculator]\nallow_project_plugins: true");
    scratch.run(SUM).exits(0, &["home/.praisonai/plugins", "is shadowed by"]);
}

#[test]
fn a_guard_that_is_enabled_by_name_must_be_there_and_be_granted() {
    let scratch = with_calculator("enabled: [calculator, safety_guardrail]");
    scratch
        .run(SUM)
        .exits(1, &["'safety_guardrail' is enabled, but was not found", "optional: true"]);
    let library = scratch.install("safety_guardrail");
    scratch
        .run(SUM)
        .exits(1, &["needs the conversation grant for after_llm", "--allow-conversation"]);
    scratch.configure(
        "enabled: [calculator, safety_guardrail]\nsafety_guardrail: {allow_conversation: true}",
    );
    assert_eq!(scratch.run(SUM).success(), "2\n");

    scratch.write(library, "");
    scratch.run(SUM).exits(1, &["'safety_guardrail'", "can't be read"]);
    scratch
        .configure("enabled: [calculator, safety_guardrail]\nsafety_guardrail: {optional: true}");
    scratch.run(SUM).exits(0, &["warning: Plugin 'safety_guardrail'"]);
}

#[test]
fn an_ungranted_observer_is_left_unwired() {
    let scratch = with_calculator("enabled: [calculator, token_counter]");
    scratch.install("token_counter");
    scratch.run(SUM).exits(0, &["warning: Plugin 'token_counter' needs the conversation grant"]);
    let manager =
        praisonai_host::PluginManager::builder().environment(scratch.environment()).build();
    assert!(!manager.snapshot().has_hooks::<praisonai_host::payload::AfterLlm>());
}

#[test]
fn a_failed_load_is_fatal_only_for_what_guards() {
    let scratch = with_calculator("enabled: true\ntool_logger: {colour: red}");
    scratch.install("tool_logger");
    scratch.run(SUM).exits(0, &["warning: Plugin 'tool_logger'", "unknown option `colour`"]);
    scratch.configure("enabled: true\nprobe: {panic_on_init: true}").install("probe");
    let refused = scratch.run(SUM);
    refused.exits(1, &["error: Plugin 'probe'", "on_init: panicked at", "told to panic"]);
    assert_eq!(refused.stderr.lines().count(), 1, "{refused:?}");
}

#[test]
fn pure_mode_loads_nothing_external_and_waives_the_refusal() {
    let scratch = with_calculator("enabled: [calculator, missing]");
    Ran::of(scratch.command().args(SUM).arg("--pure")).exits(1, &["No enabled plugin has a tool"]);
    let environment = scratch.environment().with_var("PRAISONAI_NO_PLUGINS", "1");
    let builder = praisonai_host::PluginManager::builder().environment(environment);
    assert!(builder.clone().build().load().unwrap().loaded_names().is_empty());
    assert!(builder.pure(false).build().load().is_err());
}
