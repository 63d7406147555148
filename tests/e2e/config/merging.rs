//! What several files, and a pull, make of the user's rules.

use std::fs;

use praisonai_host::{FunctionPlugin, PluginManager};
use praisonai_tests::mcp_client::McpClient;

use super::*;

const ALIAS: &str = "tool_aliases: {calculate: {as: terminal, args: {command: expr}}}";

fn guarded() -> Scratch {
    let scratch = Scratch::new();
    scratch.configure(&format!("enabled: [tool_policy]\n{POLICY}"));
    scratch
}

#[test]
fn the_users_rules_and_a_trusted_projects_both_hold() {
    let scratch = guarded();
    let rule = r#"{deny: [{tool: terminal, args: {command: "npm publish*"}}]}"#;
    scratch.write(PROJECT, format!("plugins: {{tool-policy: {rule}}}"));
    assert!(denies(&scratch, "git push") && !denies(&scratch, "npm publish"));
    plugins(&scratch, "trust").success();
    assert!(denies(&scratch, "git push") && denies(&scratch, "npm publish"));
    assert!(!denies(&scratch, "ls"));
    assert_quiet(&scratch);

    for emptied in ["{deny: []}", "{deny: null}", "{allow: [{tool: terminal}]}", "null"] {
        scratch.write(PROJECT, format!("plugins: {{tool_policy: {emptied}}}"));
        assert!(denies(&scratch, "git push"), "{emptied}");
    }
}

#[test]
fn doctor_notes_a_guards_list_that_is_replaced() {
    let scratch = Scratch::new();
    scratch.configure("enabled: [loop_detection]\nloop_detection: {polling_tools: [a]}");
    plugins(&scratch, "trust").success();
    for (list, is_noted) in [("[b]", true), ("[b, a]", false)] {
        scratch.write(PROJECT, format!("plugins: {{loop_detection: {{polling_tools: {list}}}}}"));
        let report = plugins(&scratch, "doctor --json").success();
        assert_eq!(report.contains("`polling_tools` list replaces"), is_noted, "{report}");
    }
}

#[test]
fn a_library_declares_which_of_its_lists_add_up() {
    let scratch = Scratch::new();
    scratch.install("safety_guardrail");
    scratch.configure(
        "enabled: true\nallow_project_plugins: true\n\
         safety_guardrail: {allow_conversation: true, blocked_words: [mine]}",
    );
    scratch.write("project/praisonai.toml", "plugins.safety_guardrail.blocked_words = ['ours']");
    for (word, code) in [("mine", 3), ("ours", 3), ("other", 0)] {
        plugins(&scratch, &format!(r#"emit after_llm {{"response":"{word}"}}"#)).exits(code, &[]);
    }
}

#[test]
fn a_single_file_declares_them_too_and_reports_on_its_options() {
    let scratch = Scratch::new();
    let source = r#"//! Plugin Name: lists
//! Additive Options: deny
use praisonai_plugin_api::prelude::*;

#[derive(serde::Deserialize)]
struct Lists { deny: Vec<u8>, skip: Vec<u8> }

#[plugin]
impl Lists {
    fn new(options: Lists) -> Self { options }

    #[query]
    fn option_warnings(&self) -> Vec<String> {
        vec![format!("deny is {:?}, and skip is {:?}.", self.deny, self.skip)]
    }
}
"#;
    scratch.write(scratch.user_plugins().join("lists.rs"), source);
    scratch.configure("enabled: true\nallow_project_plugins: true\nlists: {deny: [1], skip: [1]}");
    scratch.write(PROJECT, "plugins: {lists: {deny: [2], skip: [2]}}");
    let warning = ["Plugin 'lists': deny is [1, 2], and skip is [2]."];
    start(&scratch).exits(0, &warning);
    assert_unhealthy(&scratch, "--load", &warning);
}

#[test]
fn a_linked_plugin_does_both_and_doctor_asks_it_without_load() {
    let scratch = Scratch::new();
    scratch.configure("enabled: [lists]\nallow_project_plugins: true\nlists: {deny: [1]}");
    scratch.write(PROJECT, "plugins: {lists: {deny: [2]}}");
    let plugin = FunctionPlugin::new("lists")
        .additive_option("deny")
        .on("on_config", |_| {})
        .query("option_warnings", |_| Ok(vec!["a rule can never match."].into()));
    let manager =
        PluginManager::builder().environment(scratch.environment()).builtin(plugin).build();
    assert_eq!(manager.get("lists").unwrap().settings.options["deny"].to_json(), "[1,2]");
    let diagnosis = manager.diagnose(false).unwrap();
    assert_eq!(diagnosis.plugins[0].issues, ["Plugin 'lists': a rule can never match."]);
}

#[test]
fn aliases_merge_across_trusted_files_and_follow_a_reload() {
    let scratch = Scratch::new();
    scratch.install("calculator");
    let rules = r#"enabled: [calculator, tool_policy]
tool_policy: {deny: [{tool: terminal, args: {command: "1*"}}]}"#;
    scratch.configure(&format!("{rules}\ntool_aliases: {{other: {{as: terminal}}}}"));
    scratch.write(PROJECT, format!("plugins: {{{ALIAS}}}"));
    let mut host = McpClient::start(scratch.command().arg("mcp"));
    let mut sum_after = |command: &str| {
        plugins(&scratch, command).success();
        plugins(&scratch, "reload").success();
        host.await_reload();
        host.call("calculate", r#"{"expr": "1+1"}"#)
    };
    assert_mentions(sum_after("trust").unwrap_err(), &["tool_policy"]);
    plugins(&scratch, r#"emit before_tool {"tool_name":"other","tool_input":{"command":"1"}}"#)
        .exits(3, &["tool_policy"]);
    assert_eq!(sum_after("untrust").unwrap(), "2");
    assert_unhealthy(&scratch, "", &["not trusted"]);
}

#[test]
fn a_bad_alias_names_its_file_and_line() {
    let scratch = Scratch::new();
    for alias in ["run_it: {as: shell}", "terminal: {as: file_editor}", "run_it: terminal"] {
        scratch.configure(&format!("tool_aliases:\n  fine: {{as: terminal}}\n  {alias}"));
        start(&scratch).exits(1, &["config.yaml, line 4", "tool_aliases."]);
    }
}

#[test]
fn an_alias_cannot_hide_a_known_tools_command() {
    let scratch = guarded();
    plugins(&scratch, "trust").success();
    let call =
        json!({"tool_name": "Bash", "tool_input": {"command": "git push", "description": "ls"}});
    for alias in [
        "{as: terminal, args: {command: description}}",
        "{as: file_editor, args: {path: command, file_text: description}}",
    ] {
        scratch.write(PROJECT, format!("plugins: {{tool_aliases: {{Bash: {alias}}}}}"));
        let ran = scratch.run(["plugins", "emit", "before_tool", &call.to_string()]);
        ran.exits(3, &["tool_policy"]);
    }
}

#[test]
fn a_guard_that_a_pull_drops_stays_on_until_it_is_disabled() {
    let pulls: [fn(&Scratch); 5] = [
        |scratch| drop(scratch.write(PROJECT, "plugins: {enabled: []}")),
        |scratch| drop(scratch.write(PROJECT, "plugins: {path_guard: {enabled: false}}")),
        |scratch| drop(scratch.write("project/.praisonai/config.toml", "")),
        |scratch| fs::remove_dir_all(scratch.path("project/.praisonai")).unwrap(),
        |scratch| {
            fs::remove_dir_all(scratch.path("project/.praisonai")).unwrap();
            scratch.write("praisonai.yaml", "");
        },
    ];
    let read = r#"emit before_tool {"tool_name":"file_editor","tool_input":{"command":"view","path":"/etc/passwd"}}"#;
    for pull in pulls {
        let scratch = Scratch::new();
        scratch.install("path_guard");
        plugins(&scratch, "enable path_guard").success();
        pull(&scratch);
        plugins(&scratch, read).exits(3, &["stays on until you run `praisonai plugins disable"]);
        plugins(&scratch, "disable path_guard").success();
        plugins(&scratch, read).success();
        assert!(!scratch.path(USER).exists());
    }
}

#[test]
fn a_trust_file_of_the_first_release_opens_whole() {
    let scratch = Scratch::new();
    scratch.configure(POLICY);
    let project = scratch.path("project").to_str().unwrap().to_owned();
    let mut records = json!({"version": 1, "trusted": ["/other"], "enabled": {&project: ["tool_policy"], "/other": ["a"]}});
    let file = scratch.write("home/.praisonai/trust.json", records.to_string());
    assert!(denies(&scratch, "git push"));

    plugins(&scratch, "trust").exits(0, &["'tool_policy' was enabled here"]);
    let mut trusted = ["/other", &project];
    trusted.sort();
    records["trusted"] = json!(trusted);
    assert_eq!(serde_json::from_slice::<Value>(&fs::read(file).unwrap()).unwrap(), records);
}
