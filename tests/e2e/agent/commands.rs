//! `run`, `chat` and `code`.

use std::fs::File;
use std::process::Command;

use praisonai_tests::model_server::Reply;
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};

use super::*;

pub(super) fn command(
    scratch: &Scratch,
    server: &ModelServer,
    arguments: &[&str],
    input: &str,
) -> Command {
    let mut command = scratch.command();
    command.envs(server.variables()).env("PRAISONAI_MODEL", MODELS[0]).args(arguments);
    command.stdin(File::open(scratch.write("input", input)).unwrap());
    command
}

pub(super) fn praisonai(
    scratch: &Scratch,
    server: &ModelServer,
    arguments: &[&str],
    input: &str,
) -> Ran {
    Ran::of(&mut command(scratch, server, arguments, input))
}

pub(super) fn with(libraries: &[&str], config: &str) -> Scratch {
    let scratch = Scratch::new();
    libraries.iter().for_each(|library| _ = scratch.install(library));
    scratch.configure(config);
    scratch
}

#[test]
fn run_prints_the_answer_alone_after_a_loaded_tool_and_guard() {
    let scratch = with(&["calculator", "path_guard"], "enabled: true");
    let server = ModelServer::answering(|request| match request.text().contains("Hm") {
        true => Reply::pieces(["It is ", "\x1b[31m42"]),
        false => Reply::text("Hm")
            .and_call("calculate", r#"{"expr": "6*7"}"#)
            .and_call("calculate", r#"{"expr": "/etc/x"}"#),
    });
    assert_eq!(praisonai(&scratch, &server, &["run", "6*7?"], "").success(), "It is 42\n");
    assert_mentions(server.requests()[1].text(), &["\"42\"", "/etc/x is a system file"]);
    assert_eq!(
        praisonai(&scratch, &server, &["run", "--stream", "-"], "6*7?").success(),
        "Hm\nIt is 42\n"
    );

    let ran = praisonai(&scratch, &server, &["run", "--json", "--trace", "6*7?"], "");
    ran.exits(0, &["before_tool", "path_guard", "deny"]);
    let json: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(
        (&json["tools_used"][0], &json["usage"]["output_tokens"]),
        (&"calculate".into(), &10.into())
    );

    for flag in ["--pure", "--no-plugins"] {
        praisonai(&scratch, &server, &["run", flag, "6*7?"], "").success();
        assert!(server.requests().pop().unwrap().body["tools"].is_null());
    }
}

#[test]
fn what_is_missing_is_named() {
    let scratch = Scratch::new();
    scratch.run(["run", "Hi"]).exits(1, &["--model", "PRAISONAI_MODEL"]);
    scratch.run(["run", "-m", "gpt-4o", "Hi"]).exits(1, &["openai/gpt-4o", "OPENAI_BASE_URL"]);
    for provider in ["openai", "Anthropic", "gemini"] {
        let variable = format!("Set {}_API_KEY", provider.to_uppercase());
        scratch.run(["run", "-m", &format!("{provider}/m"), "Hi"]).exits(1, &[&variable]);
    }
    let server = ModelServer::start([]);
    praisonai(&scratch, &server, &["run", " "], "").exits(1, &["the prompt is empty"]);
    praisonai(&scratch, &server, &["run", "--tool", "nope", "Hi"], "").exits(1, &["'nope'"]);
    praisonai(&scratch, &server, &["chat", "--resume"], "").exits(1, &["no conversation"]);
    Ran::of(command(&scratch, &server, &["run", "Hi"], "").env("OPENAI_BASE_URL", "localhost:1"))
        .exits(1, &["OPENAI_BASE_URL must be a URL"]);
    scratch.configure("enabled: [my_guard]");
    for arguments in [&["run", "Hi"][..], &["chat"], &["code"]] {
        praisonai(&scratch, &server, arguments, "Hi\n").exits(1, &["my_guard"]);
    }
    assert!(server.requests().is_empty());
}

#[test]
fn without_a_terminal_an_approval_is_a_denial() {
    let scratch = with(&["probe"], "enabled: true\nprobe: {allow_conversation: true}");
    let server = ModelServer::start([Reply::call("launch", "{}"), Reply::text("Grounded")]);
    assert_eq!(praisonai(&scratch, &server, &["chat"], "Launch\ny\n/exit\n").stdout, "Grounded\n");
    assert_mentions(server.requests()[1].text(), &["approval was not given"]);
}

#[test]
fn a_denied_answer_is_neither_shown_nor_stored_and_exits_with_3() {
    let scratch =
        with(&["safety_guardrail"], "enabled: true\nsafety_guardrail: {allow_conversation: true}");
    let secret = || Reply::pieces(["The pass", "word is 1234"]);
    let server = ModelServer::start([secret(), secret(), Reply::text("Hi")]);
    let ran = praisonai(&scratch, &server, &["run", "--stream", "Tell me"], "");
    assert_eq!(ran.exits(3, &["Denied by plugin 'safety_guardrail'"]).stdout, "");
    let ran = praisonai(&scratch, &server, &["chat"], "Tell me\nHello\n");
    assert_eq!(ran.exits(3, &["Denied by plugin 'safety_guardrail'"]).stdout, "Hi\n");
    assert!(!server.requests()[2].text().contains("1234"));
}

#[test]
fn chat_resumes_and_reloads() {
    let scratch = with(&["calculator"], "enabled: []");
    let server = ModelServer::answering(|_| Reply::text("Noted"));
    assert_eq!(
        praisonai(&scratch, &server, &["chat"], "\u{feff}I am Ann\r\n\r\nI row\n").success(),
        "Noted\nNoted\n"
    );
    let ran = praisonai(
        &scratch,
        &server,
        &["chat", "--resume"],
        "/help\n/reload\nWho am I?\n/exit\nUnread\n",
    );
    assert_mentions(&ran.exits(0, &["Reloaded plugins"]).stdout, &["/reload", "Noted"]);
    let requests = server.requests();
    assert_eq!((requests.len(), requests[2].body["messages"].as_array().unwrap().len()), (3, 5));
    assert_mentions(requests[2].text(), &["\"I am Ann\"", "I row"]);
}

#[cfg(unix)]
#[test]
fn the_manuals_commands_work() {
    let page =
        std::fs::read_to_string(praisonai_tests::built::root().join("docs/agent.md")).unwrap();
    let script = page.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    let (scratch, server) = (Scratch::new(), ModelServer::answering(|_| Reply::text("Fine")));
    let mut shell = praisonai_tests::transcript::shell(&scratch, &format!("set -e\n{script}"));
    assert_eq!(Ran::of(shell.envs(server.variables())).success().matches("Fine").count(), 5);
    assert_mentions(server.requests()[3].text(), &["Ann"]);
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_a_run_in_good_order() {
    let scratch = Scratch::new();
    let journal = scratch.path("journal");
    scratch.install("probe");
    scratch.configure(&format!(
        "enabled: true\nprobe: {{allow_conversation: true, journal: {journal:?}}}"
    ));
    let server = ModelServer::start([Reply::stall()]);
    let mut child = command(&scratch, &server, &["run", "Hi"], "").spawn().unwrap();
    server.wait_for(1);
    assert!(
        Command::new("sh")
            .arg("-c")
            .arg(format!("kill -INT {}", child.id()))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_mentions(std::fs::read_to_string(journal).unwrap(), &["on_shutdown"]);
}
