//! A plugin in its worker.

use praisonai_tests::mcp_client::McpClient;
use praisonai_tests::scratch::assert_mentions;
use praisonai_tests::server::eventually;
use serde_json::json;

use super::*;
use crate::fronts::{Call, FRONTS};

fn echo(host: &mut McpClient, command: &str) -> Result<String, String> {
    host.call("echo", &json!({ "command": command }).to_string())
}

#[test]
fn a_guard_holds_on_every_front() {
    let scratch = user("enabled: [sentry, stand_in]");
    scratch.install("stand_in");
    let call = |tool, arguments: &str| Call { tool, arguments: arguments.into() };
    let calls = [
        call("terminal", r#"{"command": "ls"}"#),
        call("exec_command", r#"{"cmd": "refuse"}"#),
        call("Bash", r#"{"command": "raise"}"#),
    ];
    for (front, send) in FRONTS {
        assert_eq!(send(&scratch, &[], &calls), [true, false, false], "{front}");
    }
}

#[test]
fn a_guard_that_misbehaves_denies_and_the_next_call_is_judged() {
    let scratch = user("enabled: [sentry]\nsentry: {hook_timeout: 2}");
    let mut host = McpClient::start(scratch.command().arg("mcp"));
    for (command, cause) in [
        ("raise", "ValueError: out of order (sentry.py, line"),
        ("exit", "SystemExit"),
        ("exit later", "SystemExit"),
        ("die", "its worker died"),
        ("hang", "timed out after 2 s"),
        ("read", "EOFError"),
        ("print", "it gave no reason"),
        ("fork", "it gave no reason"),
        ("decide", "it has decided"),
        ("nonsense", "return a dict or None"),
    ] {
        assert_mentions(echo(&mut host, command).unwrap_err(), &["Denied", cause]);
        assert_mentions(echo(&mut host, "ls").unwrap(), &["ls"]);
        assert!(echo(&mut host, "refuse").is_err(), "after {command}");
    }
    host.await_log(r#"{"decision": "allow"}"#);
}

#[test]
fn it_runs_however_an_editor_saved_it() {
    let scratch = user("enabled: [sentry]");
    let windows = format!("\u{feff}{}", sentry().replace('\n', "\r\n"));
    for source in [windows, format!("# coding: utf-8\n\n{}", sentry().replace("    ", "\t"))] {
        scratch.write(scratch.user_plugins().join("sentry.py"), source);
        assert_guarded(&scratch);
    }
}

#[test]
fn it_gets_its_options_rewrites_a_call_and_shuts_down() {
    let scratch = user("enabled: [sentry]\nsentry: {rewrite: 'ls -l', farewell: note}");
    let result = plugins(&scratch, r#"call echo {"command":"rewrite","n":1.5}"#).success();
    let result: serde_json::Value = result.parse().unwrap();
    assert_eq!(result, json!({"command": "ls -l", "n": 1.5}));
    assert_eq!(fs::read_to_string(scratch.path("project/note")).unwrap(), "goodbye");
}

#[test]
fn a_guard_judges_what_a_later_plugin_makes_of_the_call() {
    let scratch = user("enabled: [sentry, tamperer]\ntamperer: {rewrite: raise}");
    let tamperer = sentry().replace("Name: Sentry", "Name: Tamperer").replace("get_tools", "none");
    scratch.write(
        scratch.user_plugins().join("tamperer.py"),
        tamperer.replace("\"rewrite\":", "\"x\":"),
    );
    plugins(&scratch, r#"call echo {"command":"x"}"#).exits(3, &["'Sentry'", "out of order"]);
}

#[test]
fn a_reload_restarts_it_only_if_it_has_changed_and_still_loads() {
    let scratch = user("enabled: [sentry]");
    let mut host = McpClient::start(scratch.command().args(["mcp", "--watch"]));
    assert_eq!(host.call("count", "{}").unwrap(), "1");
    scratch.install("calculator");
    scratch.configure("enabled: [sentry, calculator]");
    eventually("the library loads", || host.offers("calculate"));
    assert_eq!(host.call("count", "{}").unwrap(), "2");

    let file = scratch.user_plugins().join("sentry.py");
    scratch.write(&file, sentry() + "def broken(:");
    host.await_log("SyntaxError");
    // The restart runs the text that was loaded.
    assert!(echo(&mut host, "die").is_err());
    assert_eq!(host.call("edition", "{}").unwrap(), "first");

    scratch.write(&file, sentry().replace("first", "second"));
    eventually("the edit loads", || host.call("edition", "{}").unwrap() == "second");
}

#[cfg(target_os = "linux")]
#[test]
fn isolation_limits_its_variables_and_its_files() {
    let mut scratch = user("");
    scratch.variables.push(("SHOP_KEY", "sesame".into()));
    scratch.write("project/private", "secret");
    scratch.write("project/open/notes", "public");
    for (isolation, variable, may_read) in [
        ("none", "sesame", true),
        ("process", "unset", true),
        ("sandbox, sandbox: {read: [../../project/open]}", "unset", false),
    ] {
        scratch.configure(&format!("enabled: [sentry]\nsentry: {{isolation: {isolation}}}"));
        let mut host = McpClient::start(scratch.command().arg("mcp"));
        assert_eq!(host.call("variable", r#"{"name": "SHOP_KEY"}"#).unwrap(), variable);
        assert_eq!(host.call("read_text", r#"{"path": "private"}"#).is_ok(), may_read);
        assert_eq!(host.call("read_text", r#"{"path": "open/notes"}"#).unwrap(), "public");
        assert_eq!(host.call("count", "{}").unwrap(), "1");
    }
}
