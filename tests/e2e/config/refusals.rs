//! What makes the binary refuse to start.

use std::fs::File;

use praisonai_tests::model_server::ModelServer;

use super::*;

#[test]
fn a_guard_needs_its_grant_however_it_was_enabled() {
    let scratch = Scratch::new();
    scratch.install("safety_guardrail");
    let phrases = ["'safety_guardrail' needs the conversation grant"];
    for (variable, value) in
        [("PRAISONAI_ALLOW_PLUGIN_DISCOVERY", "1"), ("PRAISONAI_PLUGINS", "true")]
    {
        Ran::of(scratch.command().arg("mcp").env(variable, value)).exits(1, &phrases);
    }
    scratch.configure("enabled: true");
    start(&scratch).exits(1, &phrases);
    assert_unhealthy(&scratch, "", &phrases);

    scratch.configure("enabled: true\nsafety_guardrail: {optional: true}");
    start(&scratch).exits(0, &phrases);
    scratch.configure("enabled: true\nsafety_guardrail: {allow_conversation: true}");
    assert_quiet(&scratch);
}

#[test]
fn optional_false_makes_any_plugin_required() {
    for (plugin, block, flags, cause) in [
        ("tool_logger", "colour: red", "--load", "unknown option `colour`"),
        ("calculator", "colour: red", "--load", "unknown option `colour`"),
        ("token_counter", "", "", "needs the conversation grant"),
        ("logging", "level: loud", "", "option `level`"),
        ("logging", "verbos: true", "", "Did you mean 'verbose'?"),
        ("logging", "isolation: process", "", "can't be isolated"),
    ] {
        let scratch = Scratch::new();
        for library in ["tool_logger", "calculator", "token_counter"] {
            scratch.install(library);
        }
        scratch.configure(&format!("enabled: [{plugin}]\n{plugin}: {{{block}}}"));
        start(&scratch).exits(0, &[cause]);
        scratch.configure(&format!("enabled: [{plugin}]\n{plugin}: {{optional: false, {block}}}"));
        start(&scratch).exits(1, &[cause]);
        assert_unhealthy(&scratch, flags, &[cause]);
    }

    let scratch = Scratch::new();
    scratch.configure("enabled: true\naudit: {optional: false}");
    start(&scratch).exits(1, &["'audit' is enabled, but was not found"]);
    scratch.write(scratch.user_plugins().join("libaudit.so"), "");
    start(&scratch).exits(1, &["'audit'", "can't be read"]);
}

#[test]
fn a_home_that_is_no_folder_stops_every_front() {
    let scratch = Scratch::new();
    let event = json!({
        "hook_event_name": "PreToolUse", "cwd": scratch.path("project"),
        "tool_name": "Bash", "tool_input": {"command": "ls"},
    });
    let event = scratch.write("event.json", event.to_string());
    let model = ModelServer::start([]);
    let serve = format!("serve --upstream {} --port 0", model.url());
    let run = |home: &str, line: &str| {
        let mut command = scratch.command();
        command.args(line.split(' ')).env("PRAISONAI_HOME", scratch.path(home));
        Ran::of(command.envs(model.variables()).stdin(File::open(&event).unwrap()))
    };
    for (home, fault) in [("typo", "which does not exist"), ("event.json", "which is not a folder")]
    {
        for (line, code) in [
            (serve.as_str(), 1),
            ("mcp", 1),
            ("mcp --pure", 1),
            ("hook", 2),
            ("run hello --model openai/none", 1),
            ("plugins call count", 1),
            ("plugins reload", 1),
            ("plugins list", 0),
        ] {
            run(home, line).exits(code, &["PRAISONAI_HOME names", fault]);
        }
        for line in ["plugins doctor", "plugins doctor --load"] {
            assert_mentions(&run(home, line).exits(1, &[]).stdout, &[fault]);
        }
    }
    assert!(!scratch.path("typo").exists());
    run("new", "plugins enable logging --global").success();
    run("new", "plugins emit notification").success();
}

#[cfg(unix)]
#[test]
fn the_default_home_may_be_absent_but_not_a_dead_link() {
    let scratch = Scratch::new();
    std::fs::remove_dir_all(scratch.path("home/.praisonai")).unwrap();
    assert_quiet(&scratch);
    std::os::unix::fs::symlink(scratch.path("unmounted"), scratch.path("home/.praisonai")).unwrap();
    start(&scratch).exits(1, &["a link that leads nowhere"]);
}

#[test]
fn a_repositorys_file_does_not_stand_in_for_a_missing_guard() {
    for (file, text) in [
        ("guard.rs", "//! Plugin Name: guard"),
        ("libguard.so", ""),
        ("guard/commands/go.md", "Go"),
        ("guard.py", ""),
        ("other.py", "\"\"\"\nPlugin Name: Guard\n\"\"\""),
    ] {
        let scratch = Scratch::new();
        scratch.configure("enabled: [guard]");
        scratch.write(scratch.project_plugins().join(file), text);
        start(&scratch).exits(1, &["'guard' is enabled, but"]);
        assert_unhealthy(&scratch, "", &[]);
    }
}
