//! Each decision is recorded once, on every front.

use praisonai_host::api::prelude::*;
use praisonai_host::payload;
use praisonai_tests::mcp_client::McpClient;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::serve::serve;
use serde_json::json;

use super::{
    FunctionPlugin, PluginManager, Ran, Scope, Scratch, admit, assert_has, decisions, feed, folder,
    guarded, hook, host, id_in, records, run, shell,
};
use crate::gateway::{Api, Client};

fn meddled() -> Scratch {
    let scratch = Scratch::new();
    scratch.install("meddler");
    scratch.configure("enabled: [meddler]\nmeddler: {allow_conversation: true}");
    scratch
}

#[test]
fn every_front_records_a_denial_under_the_id_in_its_message() {
    let scratch = Scratch::new();
    scratch.install("stand_in");
    scratch.configure(&super::NO_PUSHING.replace("[tool_policy]", "[tool_policy, stand_in]"));
    let push = r#"{"command": "git push"}"#;
    let model = || ModelServer::start([Reply::call("Bash", push), Reply::text("Done.")]);
    let told = |model: ModelServer| model.requests().pop().unwrap().text().to_owned();

    let mut messages = vec![
        ("hook", hook(&scratch, &shell("git push")).stderr),
        ("call", scratch.run(["plugins", "call", "Bash", push]).stderr),
        ("mcp", McpClient::start(scratch.command().arg("mcp")).call("Bash", push).unwrap_err()),
    ];
    let (agents, gateways) = (model(), model());
    let mut agent = scratch.command();
    Ran::of(agent.envs(agents.variables()).args(["run", "--model", "anthropic/m", "Go."]))
        .success();
    let gateway = serve(&scratch, &gateways.url(), |_| {});
    assert_eq!(Client::new(gateway.port).ask((Api::OpenAi, true), "Go.").text(), "Done.");
    messages.extend([("agent", told(agents)), ("gateway", told(gateways))]);

    let records = records(&scratch, &[]);
    assert_eq!(records.len(), messages.len(), "{records:#?}");
    for (record, (front, message)) in records.iter().zip(messages) {
        let expected = json!({
            "v": 1, "id": id_in(message), "front": front, "hook": "before_tool", "plugin": "tool_policy",
            "decision": "deny", "enforced": true, "tool": "Bash", "command": "git push",
        });
        assert_has(record, expected);
        assert!(record["reason"].as_str().unwrap().contains("git push*"), "{record}");
    }
    assert_has(&records[0], json!({"agent": "claude-code", "session_id": "s1"}));
}

#[test]
fn nothing_is_written_for_an_allowed_call_in_pure_mode_or_unasked() {
    let scratch = guarded("");
    hook(&scratch, &shell("ls")).success();
    let pure = [
        feed(scratch.command().args(["hook", "--pure"]), &shell("git push")),
        feed(scratch.command().arg("hook").env("PRAISONAI_NO_PLUGINS", "1"), &shell("git push")),
        feed(scratch.command().args(["hook", "--pure"]), &json!("no event")),
    ];
    for ran in pure {
        assert!(ran.code == 2 && !ran.stderr.contains("(record"), "{ran:?}");
    }
    let unasked = PluginManager::builder().environment(scratch.environment());
    let unasked = unasked.builtin(praisonai_plugin_tool_policy::plugin()).build();
    assert_eq!(run(&unasked, "git push").unwrap_err().denial().unwrap().record, None);
    assert!(!folder(&scratch).exists());
}

#[test]
fn a_call_with_several_names_or_parts_is_one_decision() {
    let scratch = Scratch::new();
    let editor = FunctionPlugin::new("editor").hook(|call: &BeforeTool| {
        match call.arg("command").and_then(Value::as_str) {
            Some("make") => call.set_arg("command", "make -j"),
            Some("same") => call.set_arg("command", "same"),
            _ => Outcome::proceed(),
        }
    });
    let guard = FunctionPlugin::new("guard").hook(|call: &BeforeTool| {
        match call.arg("command").and_then(Value::as_str) {
            Some("create") => Verdict::deny("no new files").with_rule("frozen"),
            _ => Verdict::allow(),
        }
    });
    let host = host(&scratch, [editor, guard]);
    assert_eq!(run(&host, "make").unwrap()["command"], "make -j");
    run(&host, "same").unwrap();
    let patch = "*** Begin Patch\n*** Add File: a\n+x\n*** Add File: b\n+y\n*** End Patch";
    admit(&host, &Scope::default(), "apply_patch", json!({"input": patch})).unwrap_err();

    assert_eq!(decisions(&scratch), ["editor edit in before_tool", "guard deny in before_tool"]);
    let records = records(&scratch, &[]);
    assert_has(&records[0], json!({"command": "make", "changed": ["tool_input"]}));
    assert_has(&records[1], json!({"tool": "apply_patch", "paths": ["a", "b"], "rule": "frozen"}));
}

#[test]
fn a_question_and_its_answer_are_recorded() {
    let scratch = Scratch::new();
    let asker =
        FunctionPlugin::new("asker").hook(|_: &BeforeTool| Verdict::ask("sure?").with_rule("care"));
    let approver = FunctionPlugin::new("approver").hook(|ask: &OnPermissionAsk| {
        if ask.tool_input()["command"] == "fine" { Outcome::approve() } else { Outcome::proceed() }
    });
    let host = host(&scratch, [asker, approver]);
    let call =
        |scope: Scope, command| admit(&host, &scope, "Bash", json!({"command": command})).is_ok();
    assert!(call(Scope::default().with_approver(|_| true), "ls"));
    assert!(!call(Scope::default().with_approver(|_| false), "ls"));
    assert!(!call(Scope::default(), "ls"));
    assert!(call(Scope::default(), "fine"));
    let expected = [
        "asker ask in before_tool",
        "asker approve in before_tool",
        "asker ask in before_tool",
        "asker deny in before_tool",
        "asker deny in before_tool",
        "approver approve in on_permission_ask",
    ];
    assert_eq!(decisions(&scratch), expected);
    assert!(records(&scratch, &["--plugin", "asker"]).iter().all(|it| it["rule"] == "care"));
}

#[test]
fn a_permission_request_adds_only_what_is_new() {
    let scratch = meddled();
    for command in ["ask", "approve", "ls"] {
        let mut event = shell(command);
        hook(&scratch, &event).success();
        event["hook_event_name"] = "PermissionRequest".into();
        hook(&scratch, &event).success();
    }
    let expected = ["meddler ask in before_tool", "meddler approve in on_permission_ask"];
    assert_eq!(decisions(&scratch), expected);
}

#[test]
fn what_the_hook_itself_blocks_is_recorded() {
    let scratch = meddled();
    let rewritten =
        feed(scratch.command().args(["hook", "--agent", "openhands"]), &shell("rewrite"));
    let late = feed(scratch.command().args(["hook", "--timeout", "1"]), &shell("hang"));
    let unread = hook(&scratch, &json!({}));
    scratch.configure("enabled: [missing]");
    let missing = hook(&scratch, &shell("ls"));
    scratch.configure("enabled: [");
    let broken = hook(&scratch, &shell("ls"));
    for (ran, decision, cause) in [
        (rewritten, "deny", "can't take"),
        (late, "fail", "no decision within"),
        (unread, "fail", "hook_event_name"),
        (missing, "fail", "missing"),
        (broken, "fail", "config.yaml"),
    ] {
        let found = records(&scratch, &[&id_in(&ran.exits(2, &[]).stderr), "--denied"]);
        assert_has(&found[0], json!({"decision": decision, "front": "hook"}));
        assert!(found[0]["reason"].as_str().unwrap().contains(cause), "{found:?}");
    }
}

#[test]
fn failures_and_refusals_of_the_runtime_are_recorded() {
    let scratch = Scratch::new();
    scratch.configure("lenient: {on_error: continue}");
    let fail = |_: &BeforeTool| Err::<Verdict, _>("no service");
    let narrow = |offer: &BeforeToolDefinitions| {
        offer.set_tools(List::from_iter(offer.tools().iter().filter(|it| it["name"] != "gone")))
    };
    let plugins = [
        FunctionPlugin::new("lenient").hook(fail).hook(narrow),
        FunctionPlugin::new("observer").hook(|_: &LlmChunk| Err::<(), _>("no disk")),
    ];
    let running = host(&scratch, plugins);
    run(&running, "ls").unwrap();
    let withdrawn = admit(&running, &Scope::default(), "gone", json!({})).unwrap_err();
    let mut stream = running.snapshot().text_stream(&Scope::default());
    ["a", "b", "c"].into_iter().for_each(|piece| _ = stream.piece(piece).unwrap());
    drop(stream);

    scratch.configure("enabled: [missing]");
    let refusing = host(&scratch, []);
    let refused = run(&refusing, "ls").unwrap_err();
    refusing.emit(&Scope::default(), &mut payload::BeforeAgent::default()).unwrap_err();
    let expected = [
        "lenient fail? in before_tool",
        "deny in before_tool_definitions",
        "observer fail? in llm_chunk",
        "fail in before_tool",
        "fail in before_agent",
    ];
    assert_eq!(decisions(&scratch), expected);
    let denials = records(&scratch, &["--denied"]);
    assert_has(&denials[0], json!({"id": id_in(withdrawn), "tool": "gone"}));
    assert_has(&denials[1], json!({"id": id_in(refused), "command": "ls"}));
}

#[test]
fn one_record_of_each_event_has_it_whole() {
    let scratch = meddled();
    scratch.configure(
        "enabled: [meddler]\nmeddler: {allow_conversation: true}\njournal: {record: events}",
    );
    let commands = ["ls", "rewrite", "ask", "deny", "panic", "answer"];
    commands.iter().for_each(|command| _ = hook(&scratch, &shell(command)));
    hook(&scratch, &json!({"hook_event_name": "UserPromptSubmit", "prompt": "hi"})).success();

    let records = records(&scratch, &[]);
    let events = records.iter().filter_map(|record| record.get("event"));
    let (calls, results): (Vec<_>, Vec<_>) = events.partition(|it| it["hook"] == "before_tool");
    let outcomes = Vec::from_iter(calls.iter().map(|it| it["outcome"].as_str().unwrap()));
    assert_eq!(outcomes, ["allow", "allow", "ask", "deny", "fail", "answer"]);
    for (event, command) in calls.iter().zip(commands) {
        assert_has(
            &event["fields"],
            json!({"tool_name": "Bash", "tool_input": {"command": command}}),
        );
    }
    assert_eq!(calls[1]["edited"], json!({"command": "rewritten"}));
    assert_eq!(results.len(), 1);
    assert_eq!(results[0]["fields"]["tool_output"], "a secret answer");
}

#[test]
fn status_tells_when_an_agent_was_last_heard_from() {
    let scratch = guarded("");
    let heard = |agent| {
        let statuses = scratch.run(["status", agent, "--json"]).success();
        statuses.parse::<super::Json>().unwrap()[0]["last_heard"].is_string()
    };
    feed(scratch.command().args(["hook", "--pure"]), &shell("ls")).success();
    assert!(!heard("claude-code"));
    hook(&scratch, &shell("ls")).success();
    assert!(heard("claude-code") && !heard("codex"));
    assert!(scratch.run(["status", "claude-code"]).success().contains("last heard from: 2"));
}
