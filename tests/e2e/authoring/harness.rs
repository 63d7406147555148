//! The SDK's harness, with the real binary as its host.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use praisonai_plugin_api::prelude::*;
use praisonai_plugin_api::testing::{Harness, ToolError, payload};
use praisonai_plugin_api::{FunctionPlugin, Plugin};
use praisonai_tests::built;
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};

fn harness(plugin: impl Into<Plugin>) -> Harness {
    Harness::linked(plugin).program(built::binary())
}

fn output(harness: &Harness, tool: &str, arguments: Value) -> Value {
    let ran = harness.call(tool, arguments).unwrap();
    assert!(!ran.is_error, "{ran:?}");
    ran.tool_output
}

#[test]
fn a_call_meets_editors_the_schema_guards_and_approval_in_the_hosts_order() {
    let probe = harness(probe::plugin()).options(json!({ "greeting": "Hi" }));
    assert_eq!(output(&probe, "greet", json!({ "name": "Zoë" })), "Hi Zoë!");
    assert_eq!(output(&probe, "echo", json!({ "text": "editor:rewrite" })), "rewritten");
    assert_eq!(output(&probe, "echo", json!({ "text": "editor:answer" })), "answered");
    let large = r#"{"number": 18446744073709551616}"#.parse().unwrap();
    assert_eq!(output(&probe, "increment", large).to_json(), "18446744073709551617");

    let refusal = |text: &str| probe.call("echo", json!({ "text": text })).unwrap_err();
    let denial = |text| refusal(text).denial().unwrap().clone();
    let provoked = denial("editor:provoke");
    assert_eq!((&*provoked.plugin, &*provoked.reason), ("probe", "told to deny"));
    assert_eq!((provoked.is_failure, denial("guard:panic").is_failure), (false, true));
    assert!(matches!(refusal("editor:break"), ToolError::Invalid(_)));
    assert_mentions(probe.call("ecko", json!({})).unwrap_err(), &["Did you mean 'echo'"]);
    assert!(probe.call("fail", json!({ "how": "panic" })).unwrap().is_error);

    assert_mentions(refusal("guard:ask"), &["approval was not given"]);
    let probe = probe.approver(|question| question.contains("launch"));
    assert_eq!(output(&probe, "launch", json!({})), "launched");
    assert!(probe.call("echo", json!({ "text": "guard:ask" })).is_err());
    assert!(probe.tools().iter().any(|tool| tool["parameters"]["required"] == json!(["how"])));
}

#[test]
fn a_plugin_calls_back_from_its_own_threads_and_keeps_its_state() {
    let probe = harness(probe::plugin());
    assert_eq!(output(&probe, "relay", json!({ "tool": "count from threads" })), json!(40));
    let probe = probe.context(|context| context.with_session_id("second"));
    assert_eq!(output(&probe, "session", json!({})), "second");
    assert_eq!(probe.query("calls", json!({})), Ok(json!(40)));
    let looped = probe.call("relay", json!({ "tool": "relay" })).unwrap();
    assert_mentions(looped.tool_output, &["nested 8 deep"]);
}

#[test]
fn a_guard_reads_the_effects_of_any_agents_call_on_the_tests_own_thread() {
    let thread = std::thread::current().id();
    let guard = FunctionPlugin::new("locks").hook(move |call: &BeforeTool| {
        assert_eq!(std::thread::current().id(), thread);
        match call.writes().find(|path| path.ends_with(".lock")) {
            Some(path) => Verdict::deny(path).retry_after(Duration::from_secs(3)),
            None => Verdict::allow(),
        }
    });
    let locks = harness(guard).context(|context| context.with_working_dir("/work"));
    let run = |command: &str| locks.simulate("Bash", json!({ "command": command }), "done");
    assert_eq!(run("cat a.lock").unwrap().tool_output, "done");
    let denial = run("cd x && echo > a.lock").unwrap_err().denial().unwrap().clone();
    assert_eq!(
        (&*denial.reason, denial.retry_after),
        ("/work/x/a.lock", Some(Duration::from_secs(3)))
    );
}

#[test]
fn events_come_back_edited_answered_or_denied() {
    let plugin = FunctionPlugin::new("all")
        .hook(|run: &AfterAgent| run.set_response(run.response().to_lowercase()))
        .hook(|asked: &BeforeLlm| Outcome::answer(format!("not {}", asked.model())))
        .hook(|ran: &AfterTool| match ran.tool_output().as_str() {
            Some("secret") => Verdict::deny("it leaks"),
            _ => Verdict::allow(),
        })
        .on("deploy", |event: &Event| event.set("checked", true));
    let all = harness(plugin);
    let loud = payload::AfterAgent { response: "HI".into(), follow_ups: 2, ..Default::default() };
    assert_eq!(all.fire(loud.clone()), Ok(payload::AfterAgent { response: "hi".into(), ..loud }));
    let asked = payload::BeforeLlm { model: "m".into(), ..Default::default() };
    assert_eq!(all.answer(asked), Ok(Some("not m".into())));
    assert_eq!(all.emit("deploy", json!({})), Ok(json!({ "checked": true })));
    assert!(matches!(all.simulate("read", json!({}), "secret"), Err(ToolError::Withheld(_))));
}

#[test]
fn each_harness_has_an_empty_store_and_shuts_its_plugin_down() {
    let ended = Arc::new(Mutex::new(0));
    for _ in 0..2 {
        let count = ended.clone();
        let plugin =
            FunctionPlugin::new("x").hook(move |_: &OnShutdown| *count.lock().unwrap() += 1);
        assert_eq!(harness(plugin).store().add("runs", 5), Ok(5));
    }
    assert_eq!(*ended.lock().unwrap(), 2);
}

#[test]
fn a_plugin_loads_as_strictly_as_in_any_host() {
    let failure = |harness: Harness| harness.load().unwrap_err();
    let options = json!({ "greting": "Hi" });
    assert_mentions(
        failure(harness(probe::plugin()).options(options)),
        &["Did you mean 'greeting'"],
    );
    assert_mentions(failure(harness(FunctionPlugin::new("old").core("<1"))), &["requires core <1"]);

    let needy = || harness(FunctionPlugin::new("needy").requires("metrics"));
    assert_mentions(failure(needy()), &["metrics"]);
    assert_eq!(needy().beside(FunctionPlugin::new("metrics")).load(), Ok(()));
    assert_eq!(needy().beside_builtin("metrics", json!({})).load(), Ok(()));
    assert_mentions(
        failure(needy().beside_builtin("metric", json!({}))),
        &["Did you mean 'metrics'"],
    );
    assert_mentions(failure(needy().program("/absent")), &["/absent", "PRAISONAI_PROGRAM"]);
}

#[test]
#[cfg(unix)]
fn a_host_that_ends_fails_the_test_instead_of_hanging_it() {
    let failure = Harness::linked(probe::plugin()).program("false").load().unwrap_err();
    assert_mentions(failure, &["has ended"]);

    let scratch = Scratch::new();
    let input = std::fs::File::open(scratch.write("input", "not JSON\n")).unwrap();
    Ran::of(scratch.command().args(["plugins", "harness"]).stdin(input)).exits(1, &["error: "]);
}
