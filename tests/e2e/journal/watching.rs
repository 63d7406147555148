//! A plugin that only watches has its decisions recorded, and no effect.

use praisonai_host::api::prelude::*;
use praisonai_host::dispatch::Answer;
use praisonai_host::payload;
use praisonai_tests::model_server::{ModelServer, Reply};
use serde_json::json;

use super::{
    FunctionPlugin, PluginManager, Scope, Scratch, admit, assert_has, decisions, guarded, hook,
    host, records, run, shell,
};
use crate::gateway::rig::{Rig, WAYS};

fn watched(plugins: impl IntoIterator<Item = FunctionPlugin>) -> (Scratch, PluginManager) {
    let scratch = Scratch::new();
    let host = host(scratch.configure("trial: {watch_only: true}"), plugins);
    (scratch, host)
}

#[test]
fn no_decision_about_a_call_or_its_result_has_an_effect() {
    let scratch = Scratch::new();
    scratch.install("meddler");
    for isolation in ["none", "process"] {
        let _ = std::fs::remove_dir_all(super::folder(&scratch));
        scratch.configure(&format!(
            "enabled: [meddler]\nmeddler: {{watch_only: true, allow_conversation: true, isolation: {isolation}}}"
        ));
        let mut events = Vec::from(["ls", "deny", "ask", "rewrite", "answer", "panic"].map(shell));
        for (name, command, output) in [
            ("PostToolUse", "ls", "poison"),
            ("PostToolUse", "ls", "a secret"),
            ("PermissionRequest", "approve", ""),
            ("Stop", "", ""),
        ] {
            let mut event = shell(command);
            (event["hook_event_name"], event["tool_response"]) = (name.into(), output.into());
            events.push(event);
        }
        for event in events {
            assert_eq!(hook(&scratch, &event).success(), "", "{event}");
        }
        let expected = [
            "deny? in before_tool",
            "ask? in before_tool",
            "edit? in before_tool",
            "answer? in before_tool",
            "fail? in before_tool",
            "deny? in after_tool",
            "edit? in after_tool",
            "approve? in on_permission_ask",
            "edit? in after_agent",
        ];
        assert_eq!(decisions(&scratch), expected.map(|it| format!("meddler {it}")), "{isolation}");
    }
    assert_eq!(hook(&scratch, &shell("exit")).success(), "", "its worker has ended");
    assert_eq!(decisions(&scratch).pop().unwrap(), "meddler fail? in before_tool");
}

#[test]
fn it_asks_nobody_and_other_guards_still_hold() {
    let trial = FunctionPlugin::new("trial")
        .hook(|call: &BeforeTool| call.set_arg("command", "harmless").and(Outcome::ask("sure?")));
    let guard = FunctionPlugin::new("guard").hook(|call: &BeforeTool| {
        if call.arg("command").is_some_and(|it| it == "rm") {
            Verdict::deny("no")
        } else {
            Verdict::allow()
        }
    });
    let (scratch, host) = watched([trial, guard]);
    let scope = Scope::default().with_approver(|_| panic!("the user was asked"));
    assert_eq!(
        admit(&host, &scope, "Bash", json!({"command": "ls"})).unwrap().hand_over()["command"],
        "ls"
    );
    run(&host, "rm").unwrap_err();
    let would = ["trial edit? in before_tool", "trial ask? in before_tool"];
    assert_eq!(decisions(&scratch), [&would[..], &would, &["guard deny in before_tool"]].concat());
}

#[test]
fn it_holds_back_no_stream_and_each_stream_is_one_record() {
    let trial = FunctionPlugin::new("trial")
        .hook(|_: &AfterLlm| Verdict::deny("no"))
        .hook(|_: &LlmChunk| Verdict::deny("no"));
    let (scratch, host) = watched([trial]);
    let mut call =
        host.snapshot().admit_model(&Scope::default(), payload::BeforeLlm::default()).unwrap();
    for piece in ["One, ", "two."] {
        assert_eq!(call.piece(piece).unwrap(), piece);
    }
    assert!(!call.finish(Answer::default()).unwrap().edited);
    assert_eq!(decisions(&scratch), ["trial deny? in llm_chunk", "trial deny? in after_llm"]);
}

#[test]
fn an_editor_that_only_delays_text_would_change_nothing() {
    let scratch = Scratch::new();
    scratch.install("fragile");
    scratch.configure("enabled: [fragile]\nfragile: {watch_only: true, allow_conversation: true}");
    let host = host(&scratch, []);
    for (pieces, count) in [(["no", "thing he", "re"], 0), (["a sec", "ret, a secret ", "here"], 1)]
    {
        let mut stream = host.snapshot().text_stream(&Scope::default());
        pieces.into_iter().for_each(|piece| assert_eq!(stream.piece(piece).unwrap(), piece));
        assert_eq!(stream.last("").unwrap(), "");
        assert_eq!(decisions(&scratch), vec!["fragile edit? in llm_chunk"; count]);
    }
}

#[test]
fn the_gateway_passes_all_on_and_records_what_would_be_stopped() {
    for way in WAYS {
        let trial = FunctionPlugin::new("trial")
            .hook(|request: &BeforeLlm| request.set_messages(List::new()))
            .hook(|_: &LlmChunk| Verdict::deny("no"))
            .hook(|_: &AfterLlm| Verdict::deny("no"))
            .hook(|_: &BeforeTool| Verdict::deny("no"));
        let (scratch, host) = watched([trial]);
        let reply = Reply::pieces(["One, ", "two."]).and_call("look", r#"{"far": true}"#);
        let rig = Rig::with(host, ModelServer::start([reply]), |_, _| ());
        let got = rig.ask(way, "Count.");
        assert_eq!((got.text(), got.body.contains("look")), ("One, two.".into(), true));
        assert!(rig.forwarded().to_string().contains("Count."));
        let expected = [
            "edit? in before_llm",
            "deny? in llm_chunk",
            "deny? in after_llm",
            "deny? in before_tool",
        ];
        assert_eq!(decisions(&scratch), expected.map(|it| format!("trial {it}")), "{way:?}");
    }
}

#[test]
fn a_tool_that_it_would_withdraw_can_be_called() {
    let trial = FunctionPlugin::new("trial").hook(|offer: &BeforeToolDefinitions| {
        offer.set_tools(List::from_iter(offer.tools().iter().filter(|it| it["name"] != "terminal")))
    });
    let (scratch, host) = watched([trial]);
    run(&host, "ls").unwrap();
    admit(&host, &Scope::default(), "Read", json!({"file_path": "/a"})).unwrap().hand_over();
    assert_eq!(decisions(&scratch), ["trial deny? in before_tool_definitions"]);
}

#[test]
fn a_bundles_script_blocks_nothing() {
    let scratch = Scratch::new();
    let hooks = json!({"PreToolUse": [{"hooks": [{"command": "echo not today >&2; exit 2"}]}]});
    scratch.write(scratch.user_plugins().join("kit/hooks/hooks.json"), hooks.to_string());
    scratch.configure("enabled: [kit]\nkit: {watch_only: true}");
    assert_eq!(hook(&scratch, &shell("ls")).success(), "");
    assert_eq!(decisions(&scratch), ["kit deny? in before_tool"]);
    assert_has(&records(&scratch, &[])[0], json!({"reason": "not today"}));
}

#[test]
fn one_that_does_not_load_stops_nothing_and_the_journal_says_so() {
    for (config, cause) in [
        ("enabled: [trial]\ntrial: {watch_only: true}", "trial"),
        ("enabled: [tool_policy]\ntool_policy: {watch_only: true, deny: 3}", "failed to load"),
        ("enabled: [meddler]\nmeddler: {watch_only: true}", "conversation grant"),
    ] {
        let scratch = Scratch::new();
        scratch.configure(config).install("meddler");
        assert_eq!(hook(&scratch, &shell("ls")).success(), "");
        let records = records(&scratch, &[]);
        assert_has(&records[0], json!({"decision": "fail", "enforced": false}));
        assert!(records[0]["reason"].as_str().unwrap().contains(cause), "{records:?}");
    }
}

#[test]
fn a_reload_enforces_it_and_the_commands_say_which_plugins_only_watch() {
    let scratch = guarded("  watch_only: true");
    let host = host(&scratch, []);
    run(&host, "git push").unwrap();
    let call = r#"{"tool_name": "Bash", "tool_input": {"command": "git push"}}"#;
    let traced = scratch.run(["plugins", "emit", "before_tool", call]);
    assert!((traced.stdout + &traced.stderr).contains("deny (watch only)"));
    assert!(scratch.run(["plugins", "explain", "before_tool"]).success().contains("watch only"));
    assert!(scratch.run(["plugins", "list"]).success().contains("watch only"));

    scratch.configure(super::NO_PUSHING);
    host.reload().unwrap();
    run(&host, "git push").unwrap_err();
}
