//! Settings that are ignored, and guards that are off.

use praisonai_host::PluginManager;
use praisonai_tests::model_server::{ModelServer, Reply};

use super::*;

#[test]
fn a_key_in_the_wrong_place_gets_advice() {
    let on = "plugins:\n  enabled: [tool_policy, logging]";
    let indent = "is ignored. Indent it under `plugins`.";
    for (text, phrase) in [
        (format!("{on}\n{POLICY}"), indent),
        (format!("{on}\nTool-Policy: {{default: deny}}"), indent),
        (format!("{on}\ntool_aliases: {{run_it: {{as: terminal}}}}"), indent),
        (format!("{on}\nlogging: {{verbose: true}}"), indent),
        (POLICY.into(), indent),
        ("pii_guardrail: {enabled: true}".into(), indent),
        ("enabled: [tool_policy]".into(), indent),
        ("plugins:\nenabled: true".into(), indent),
        ("plugins:\nenabled: [missing]".into(), indent),
        ("plugins.enabled: [tool_policy]".into(), "without the dots"),
        (format!("{on}\n  tool_policy.default: deny"), "without the dots"),
        (
            format!("{on}\n  tool_policy:\n  deny: [{{tool: terminal}}]"),
            "Indent it under `tool_policy`",
        ),
        (format!("{on}\n  default: deny"), "Indent it under `tool_policy`"),
        (format!("{on}\n  allow: []"), "Indent it under `tool_policy`"),
        (format!("{on}\n  isolation: sandbox"), "under the name of a plugin"),
        (format!("{on}\n  sandbox: {{network: false}}"), "under the name of a plugin"),
        (format!("{on}\n  tool_policy: [{{tool: terminal}}]"), "a map of its options"),
        (
            format!("{on}\n  metrics:\n    {POLICY}"),
            "`plugins.metrics.tool_policy` is ignored. Move it",
        ),
        (format!("{on}\ndefaults:\n  {POLICY}"), "`defaults.tool_policy` is ignored. Move it"),
        ("agent:\n  plugins: {enabled: [tool_policy]}".into(), "to the top level"),
        (format!("plugins:\n  plugins: {{{POLICY}}}"), "under the first `plugins`"),
        ("plugins:\n  metrics: {Enabled: true}".into(), "must be spelled `enabled`"),
        ("plugins:\n  pii_guardrail: true".into(), "give it `enabled: true`"),
        ("plugins:\n  enable: [tool_policy]".into(), "Did you mean 'enabled'?"),
        ("plugin:\n  enabled: [tool_policy]".into(), "Did you mean 'plugins'?"),
        (format!("{on}\n  tool_polcy: {{default: deny}}"), "Did you mean 'tool_policy'?"),
        (format!("{on}\n  tool_polcy: {{optional: true}}"), "Did you mean 'tool_policy'?"),
        (
            format!("{on}\n  tool_alias: {{run_it: {{as: terminal}}}}"),
            "Did you mean 'tool_aliases'?",
        ),
        (format!("{on}\n  zebra: {{words: [a]}}"), "No plugin has that name."),
        ("plugins: {enabled: true, directories: [gone]}".into(), "does not exist"),
    ] {
        let scratch = Scratch::new();
        scratch.write(USER, text);
        assert_warns(&scratch, &[phrase]);
    }

    let scratch = Scratch::new();
    scratch.write("project/praisonai.toml", "[tool_policy]\ndefault = 'deny'");
    plugins(&scratch, "trust").success();
    assert_warns(&scratch, &["praisonai.toml: `tool_policy` is ignored."]);
}

/// Elsewhere the file system ignores case, and the first two are read.
#[cfg(target_os = "linux")]
#[test]
fn a_misnamed_config_file_is_not_taken_for_none() {
    for (file, advice) in [
        ("home/.praisonai/config.YAML", "Rename it to config.yaml."),
        ("project/PraisonAI.yml", "Rename it to praisonai.yml."),
        ("project/.praisonai/config.yaml.txt", "Rename it to config.yaml."),
    ] {
        let scratch = Scratch::new();
        plugins(&scratch, "trust").success();
        scratch.write(file, "plugins: {enabled: [tool_policy]}");
        assert_warns(&scratch, &[file, advice]);
    }
}

#[test]
fn a_librarys_outdented_option_is_noticed_once_it_has_loaded() {
    let scratch = Scratch::new();
    scratch.install("probe");
    scratch.configure("enabled: [probe]\nprobe: {greeting: Hi}\nlimits: {calls: 3}");
    let advice = ["`plugins.limits` is ignored. Indent it under `probe`."];
    start(&scratch).exits(0, &advice);
    assert_unhealthy(&scratch, "--load", &advice);
    scratch.configure("enabled: [probe]\nprobe:\ngreeting: Hi");
    assert_warns(&scratch, &["Indent it under `probe`."]);
}

#[test]
fn other_products_keys_and_other_machines_plugins_stay_quiet() {
    let scratch = Scratch::new();
    scratch.write(
        USER,
        format!(
            "enabled: true
model: big
logging: {{level: debug}}
caching: {{enabled: true}}
workspace: ~/work
rate_limit: {{burst: 5}}
sandbox: {{image: python}}
directories: [src]
defaults: {{caching: {{enabled: true}}, metrics: true}}
plugins:
  enabled: [tool_policy]
  {POLICY}
  theirs: 3
  verbose: true
  metrics: {{max_history: 5}}
  of_a_project: {{allow_conversation: true}}
  on_the_server: {{optional: true, words: [a]}}
  retired: {{enabled: false, words: [a]}}"
        ),
    );
    assert_quiet(&scratch);
}

#[test]
fn a_guard_with_rules_is_enabled_or_disabled_on_purpose() {
    let scratch = Scratch::new();
    let warning = ["'tool_policy' has options but is not enabled"];
    for enabled in ["", "enabled: [metrics]", "enabled: true"] {
        scratch.configure(&format!("{enabled}\n{POLICY}"));
        assert_warns(&scratch, &warning);
    }
    scratch.configure(&format!("enabled: false\n{POLICY}"));
    assert_quiet(&scratch);

    scratch.configure(POLICY);
    for (command, is_on) in
        [("disable", false), ("enable", true), ("disable", false), ("enable", true)]
    {
        plugins(&scratch, &format!("{command} tool_policy")).success();
        assert_eq!(denies(&scratch, "git push"), is_on);
        assert_quiet(&scratch);
    }
    scratch.configure(POLICY);
    assert_warns(&scratch, &warning);
}

#[cfg(unix)]
#[test]
fn a_setting_that_needs_isolation_says_so() {
    let scratch = Scratch::new();
    scratch.install("path_guard");
    for (block, advice) in [
        ("sandbox: {read: [.]}", "Set `isolation: sandbox`"),
        ("sandbox: {network: false}", "Set `isolation: sandbox`"),
        ("sandbox: {}", "Set `isolation: sandbox`"),
        ("isolation: process, sandbox: {memory_mb: 64}", "Set `isolation: sandbox`"),
        ("sandbox: {env: [TOKEN]}", "Set `isolation: process`"),
        ("hook_timeout: 5", "`hook_timeout` with no effect"),
        ("tool_timeout: 1", "`tool_timeout` with no effect"),
    ] {
        scratch.configure(&format!("enabled: true\npath_guard: {{{block}}}"));
        assert_warns(&scratch, &["'path_guard'", advice]);
    }
    scratch.configure("enabled: [tool_policy]\ntool_policy: {hook_timeout: 1}");
    assert_warns(&scratch, &["a built-in can't be isolated"]);
    scratch.configure(
        "enabled: true\npath_guard: {isolation: process, hook_timeout: 60, sandbox: {env: [TOKEN]}}",
    );
    assert_quiet(&scratch);
}

#[test]
fn the_guards_of_an_untrusted_project_are_named() {
    let scratch = Scratch::new();
    scratch.configure("enabled: [tool_policy, loop_detection]");
    scratch.install_into(&scratch.project_plugins(), "path_guard");
    scratch.install_into(&scratch.project_plugins(), "calculator");
    scratch.write(scratch.project_plugins().join("a.rs"), "//! Plugin Name: hooked\n#[hook]");
    scratch.write(scratch.project_plugins().join("b.rs"), "//! Plugin Name: tools\n#[tool]");
    scratch.write("praisonai.yaml", "plugins: {enabled: [logging]}");
    let enabled = "enabled: [pii_guardrail, logging, loop_detection]";
    scratch.write(PROJECT, format!("plugins: {{{enabled}, {POLICY}}}"));
    let guards = "guards are off: hooked, path_guard, pii_guardrail, tool_policy.";
    start(&scratch).exits(0, &[guards, "praisonai.yaml is ignored", "praisonai plugins trust"]);
    assert_unhealthy(&scratch, "", &["praisonai plugins trust"]);

    let manager = PluginManager::builder().environment(scratch.environment()).build();
    assert_eq!(manager.discover_plugins().unwrap().untrusted_guards, ["hooked", "path_guard"]);
    plugins(&scratch, "trust").success();
    assert!(manager.discover_plugins().unwrap().untrusted_guards.is_empty());
}

#[test]
fn an_untrusted_projects_signing_keys_and_model_are_not_ignored_silently() {
    let key = "RWTU4LjySZ/Pa43SHNmT7u67VgEp7xtKpC+cffhwwDkH83UZHImZepVz";
    for setting in [format!("signing_keys: [{key}]"), "model: openai/gpt-4o-mini".into()] {
        let scratch = Scratch::new();
        scratch.write(PROJECT, format!("plugins: {{{setting}}}"));
        assert_warns(&scratch, &["This project is not trusted"]);
    }
}

#[test]
fn a_front_names_each_guard_that_it_never_calls_in_one_line() {
    let scratch = Scratch::new();
    scratch.install("calculator");
    scratch.configure("enabled: [calculator, pii_guardrail, tool_policy, logging, metrics]");
    for line in [r#"plugins call calculate {"expr":"1"}"#, "mcp"] {
        let ran = scratch.run(line.split(' '));
        assert_mentions(&ran.stderr, &["warning: Plugin 'pii_guardrail' guards", "before_llm"]);
        assert_eq!(ran.stderr.matches("never fires").count(), 1, "{ran:#?}");
    }

    let source = "//! Plugin Name: doorman\nuse praisonai_plugin_api::prelude::*;\n\
                  #[hook] fn check(_: &MessageReceived) -> Verdict { Verdict::allow() }";
    scratch.write(scratch.user_plugins().join("doorman.rs"), source);
    scratch.configure("enabled: [doorman]\ndoorman: {allow_conversation: true}");
    let server = ModelServer::answering(|_| Reply::text("Hello"));
    for front in ["run hello", "chat", "code"] {
        let mut command = scratch.command();
        command.args(front.split(' ')).args(["--model", "openai/m"]).envs(server.variables());
        Ran::of(&mut command).exits(0, &["'doorman' guards message_received"]);
    }
}

#[test]
fn a_guards_rules_at_the_top_level_are_noticed() {
    for (stray, advice) in
        [("deny: [terminal]", "'tool_policy'"), ("tool_polcy: {deny: [terminal]}", "Did you mean")]
    {
        let scratch = Scratch::new();
        let config = format!("plugins: {{enabled: [tool_policy]}}\n{stray}");
        scratch.write("home/.praisonai/config.yaml", config);
        let doctor = scratch.run(["plugins", "doctor"]);
        assert_eq!(doctor.code, 1, "{doctor:?}");
        assert_mentions(doctor.stdout, &["is ignored", advice.trim_matches('\'')]);
    }
}
