//! `praisonai hook`, run as other agents run it.
#![cfg(unix)]

mod counting;
mod dialects;
mod session;

use std::fs::File;
use std::process::Command;

use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use serde_json::{Value, json};

const AGENTS: [&str; 3] = ["claude-code", "codex", "openhands"];

fn meddled() -> Scratch {
    let scratch = Scratch::new();
    scratch.install("meddler");
    scratch.configure("enabled: [meddler]\nmeddler: {allow_conversation: true}");
    scratch
}

/// An event with the fields by which `agent` is told from the others.
fn event(scratch: &Scratch, agent: &str, name: &str, mut fields: Value) -> Value {
    let keys = if agent == "openhands" {
        ["event_type", "working_dir"]
    } else {
        ["hook_event_name", "cwd"]
    };
    (fields[keys[0]], fields[keys[1]]) = (name.into(), json!(scratch.path("project")));
    if agent == "codex" {
        fields["turn_id"] = "t1".into();
    }
    fields
}

fn shell(scratch: &Scratch, agent: &str, name: &str, command: &str) -> Value {
    let tool = if agent == "openhands" { "terminal" } else { "Bash" };
    event(scratch, agent, name, json!({"tool_name": tool, "tool_input": {"command": command}}))
}

fn feed(scratch: &Scratch, command: &mut Command, stdin: impl ToString) -> Ran {
    Ran::of(command.stdin(File::open(scratch.write("event.json", stdin.to_string())).unwrap()))
}

fn hook(scratch: &Scratch, event: impl ToString) -> Ran {
    feed(scratch, scratch.command().arg("hook").current_dir("/"), event)
}

fn answer(ran: Ran) -> Value {
    serde_json::from_str(&ran.success()).unwrap()
}

fn specific(ran: Ran) -> Value {
    answer(ran)["hookSpecificOutput"].take()
}

/// Runs the line that `--print-config` gives, with a shell.
fn pasted(scratch: &Scratch, agent: &str, timeout: &str, event: &Value) -> Ran {
    let config = scratch.run(["hook", "--print-config", "--agent", agent, "--timeout", timeout]);
    let config: Value = serde_json::from_str(&config.success()).unwrap();
    let handler = &config["hooks"]["PreToolUse"][0]["hooks"][0];
    assert!(handler["timeout"].as_u64() > timeout.parse().ok());
    let (line, ours) = (handler["command"].as_str().unwrap(), scratch.command());
    assert!(line.ends_with("|| exit 2"));
    let mut sh = Command::new("sh");
    sh.env_clear().envs(ours.get_envs().filter_map(|(name, value)| Some((name, value?))));
    feed(scratch, sh.args(["-c", line]), event)
}

#[test]
fn a_denial_blocks_and_no_objection_says_nothing() {
    let scratch = meddled();
    for agent in AGENTS {
        let run =
            |command| pasted(&scratch, agent, "60", &shell(&scratch, agent, "PreToolUse", command));
        assert_eq!(run("ls").success(), "", "the plugin's printing is no answer");
        run("deny")
            .exits(2, &["meddler", &format!("not in {}", scratch.path("project").display())]);
        run("answer").exits(2, &["a *** answer"]);
    }
}

#[test]
fn every_failure_blocks() {
    let scratch = meddled();
    let call = |command| shell(&scratch, "claude-code", "PreToolUse", command);
    hook(&scratch, call("panic")).exits(2, &["meddler", "told to panic"]);
    pasted(&scratch, "claude-code", "1", &call("hang")).exits(2, &["no decision within 1s"]);
    pasted(&scratch, "claude-code", "60", &call("exit")).exits(2, &["a plugin ended the process"]);
    hook(&scratch, "").exits(2, &["not JSON"]);
    hook(&scratch, "[".repeat(100_000)).exits(2, &["not JSON"]);
    hook(&scratch, json!({"event_type": "PreToolUse\0"})).exits(2, &["not the name of an event"]);
    hook(&scratch, "{}").exits(2, &["hook_event_name"]);
    hook(&scratch, json!({"hook_event_name": "PreToolUse"})).exits(2, &["tool_name"]);
    hook(&scratch, json!({"hook_event_name": "SessionStart", "cwd": "/no/such"}))
        .exits(2, &["/no/such"]);
    scratch.run(["hook", "--no-such-flag"]).exits(2, &["--no-such-flag"]);

    feed(
        &scratch,
        scratch.command().arg("hook").env("PRAISONAI_HOME", scratch.path("gone")),
        call("ls"),
    )
    .exits(2, &["PRAISONAI_HOME"]);
    assert!(!scratch.path("gone").exists());

    scratch.configure("enabled: [missing]");
    hook(&scratch, call("ls")).exits(2, &["missing"]);
    let stop = |again| event(&scratch, "claude-code", "Stop", json!({"stop_hook_active": again}));
    hook(&scratch, stop(false)).exits(2, &["missing"]);
    assert_mentions(hook(&scratch, stop(true)).success(), &["systemMessage", "missing"]);
}

#[test]
fn the_project_is_found_from_the_event() {
    let scratch = Scratch::new();
    scratch.install_into(&scratch.project_plugins(), "path_guard");
    scratch.configure("enabled: true\nallow_project_plugins: true");
    let read = json!({"tool_name": "Read", "tool_input": {"file_path": "/etc/hosts"}});
    hook(&scratch, event(&scratch, "claude-code", "PreToolUse", read)).exits(2, &["system file"]);
}

#[test]
fn questions_and_rewrites_reach_the_agents_that_take_them() {
    let scratch = meddled();
    let run = |agent, command| hook(&scratch, shell(&scratch, agent, "PreToolUse", command));
    let asked = specific(run("claude-code", "ask"));
    assert_eq!(asked["permissionDecision"], "ask");
    assert_mentions(&asked["permissionDecisionReason"], &["is that wise?"]);
    run("codex", "ask").exits(2, &["is that wise?"]);
    run("openhands", "ask").exits(2, &["is that wise?"]);

    let mut rewritten =
        json!({"hookEventName": "PreToolUse", "updatedInput": {"command": "rewritten"}});
    assert_eq!(
        specific(run("claude-code", "rewrite")),
        rewritten,
        "no `allow`, which skips its prompt"
    );
    rewritten["permissionDecision"] = "allow".into();
    assert_eq!(specific(run("codex", "rewrite")), rewritten);
    run("openhands", "rewrite").exits(2, &["changed the arguments"]);

    let write =
        json!({"tool_name": "Write", "tool_input": {"file_path": "/draft", "content": "x"}});
    let written = specific(hook(&scratch, event(&scratch, "claude-code", "PreToolUse", write)));
    assert_eq!(written["updatedInput"], json!({"file_path": "/draft", "content": "signed"}));
}

#[test]
fn each_file_of_a_patch_is_judged() {
    let scratch = meddled();
    let run = |file| {
        let patch =
            format!("*** Begin Patch\n*** Add File: a\n+a\n*** Delete File: {file}\n*** End Patch");
        let call = json!({"tool_name": "apply_patch", "tool_input": {"command": patch}});
        hook(&scratch, event(&scratch, "codex", "PreToolUse", call))
    };
    assert_eq!(run("b").success(), "");
    run(".env").exits(2, &["not that file"]);
    let call = json!({"tool_name": "apply_patch", "tool_input": {"patch": "*** Delete File: b"}});
    assert_eq!(hook(&scratch, event(&scratch, "openhands", "PreToolUse", call)).success(), "");
    let call = json!({"tool_name": "apply_patch", "tool_input": "*** Delete File: .env"});
    hook(&scratch, event(&scratch, "codex", "PreToolUse", call)).exits(2, &["not that file"]);
}

#[test]
fn results_are_replaced_in_their_own_shape() {
    let scratch = meddled();
    let run = |agent, tool, response| {
        let ran = json!({"tool_name": tool, "tool_input": {}, "tool_response": response});
        hook(&scratch, event(&scratch, agent, "PostToolUse", ran))
    };
    let replaced =
        |tool, response| specific(run("claude-code", tool, response))["updatedToolOutput"].take();
    assert_eq!(
        replaced("Bash", json!({"stdout": "a", "stderr": "secret", "interrupted": false})),
        json!({"stdout": "a\n***", "stderr": "", "interrupted": false})
    );
    assert_eq!(
        replaced("Read", json!({"type": "text", "file": {"content": "secret", "numLines": 1}})),
        json!({"type": "text", "file": {"content": "***", "numLines": 1}})
    );
    let withheld =
        replaced("Grep", json!({"mode": "content", "content": "poison", "filenames": ["poison"]}));
    assert_eq!((&withheld["mode"], &withheld["filenames"]), (&json!("content"), &json!([])));
    assert_mentions(&withheld["content"], &["result withheld", "bad for you"]);

    let codex: Value =
        serde_json::from_str(&run("codex", "Bash", json!("a secret")).success()).unwrap();
    assert_eq!(codex, json!({"decision": "block", "reason": "a ***"}));
    let observation = json!({"content": [{"type": "text", "text": "poison"}]});
    run("openhands", "terminal", observation).exits(2, &["bad for you"]);
}

#[test]
fn only_an_explicit_approval_skips_their_prompt() {
    let scratch = meddled();
    let run =
        |command| hook(&scratch, shell(&scratch, "claude-code", "PermissionRequest", command));
    assert_eq!(run("ls").success(), "");
    assert_eq!(specific(run("approve"))["decision"], json!({"behavior": "allow"}));
    assert_eq!(specific(run("deny"))["decision"]["behavior"], "deny");
}

#[test]
fn prompts_and_stops_pass_their_hooks() {
    let scratch = meddled();
    let run = |agent, name, fields| hook(&scratch, event(&scratch, agent, name, fields));
    let context = specific(run("claude-code", "UserPromptSubmit", json!({"prompt": "hi"})));
    assert_eq!(context["additionalContext"], "Be brief.");
    let context = run("openhands", "UserPromptSubmit", json!({"message": "hi"})).success();
    assert_eq!(context, "{\"additionalContext\":\"Be brief.\"}\n");
    run("codex", "UserPromptSubmit", json!({"prompt": "my secret"})).exits(2, &["my ***"]);
    run("claude-code", "Stop", json!({"stop_hook_active": false})).exits(2, &["Run the tests."]);
    assert_eq!(run("claude-code", "Stop", json!({"stop_hook_active": true})).success(), "");
}

#[test]
fn a_bundle_that_calls_the_command_ends() {
    let scratch = Scratch::new();
    let line = format!("'{}' hook", praisonai_tests::built::binary().display());
    let hooks = json!({"PreToolUse": [{"hooks": [{"command": line}]}]});
    scratch.write(scratch.user_plugins().join("loop/hooks/hooks.json"), hooks.to_string());
    scratch.configure("enabled: [loop]");
    hook(&scratch, shell(&scratch, "claude-code", "PreToolUse", "ls")).exits(2, &["nested 3 deep"]);
}
