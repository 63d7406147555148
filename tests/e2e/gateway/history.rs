//! Each message is judged once, and the model sees a history that stays the same.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use praisonai_host::FunctionPlugin;
use praisonai_host::api::prelude::*;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::assert_mentions;
use serde_json::json;

use super::rig::{Api, Rig, WAYS};
use super::talk::{Talk, read};
use crate::dispatch::manager;

/// Stamps each result with a new number, so that one which is judged again reads differently.
fn stamper(seen: &Recorder) -> FunctionPlugin {
    let (seen, count) = (seen.clone(), Arc::new(AtomicUsize::new(0)));
    FunctionPlugin::new("stamper").hook(move |ran: &AfterTool| {
        seen.note(if ran.context().is_replay() { "replay" } else { "new" });
        ran.add_context(format!("#{}", count.fetch_add(1, Ordering::Relaxed)))
    })
}

fn caller() -> ModelServer {
    ModelServer::answering(|_| Reply::call("read", "{}"))
}

#[test]
fn fifty_results_are_judged_fifty_times() {
    for api in Api::ALL {
        let seen = Recorder::default();
        let rig = Rig::with(manager([stamper(&seen)]), caller(), |_, _| ());
        let mut talk = Talk::new(&rig, (api, true));
        talk.say("Go.");
        (0..50).for_each(|turn| _ = talk.answer(&format!("{} \"é\"\n", turn % 7).repeat(40)));
        assert_eq!(seen.take(), ["new"; 50]);
        let requests = Vec::from_iter(rig.model.requests().iter().map(read));
        assert!(requests.windows(2).all(|pair| pair[1].starts_with(&pair[0])));
        assert!(requests[50][100].ends_with("#49"));
    }
}

#[test]
fn another_tenant_or_other_plugins_judge_it_again() {
    let seen = Recorder::default();
    let rig = Rig::with(manager([stamper(&seen)]), caller(), |_, _| ());
    let mut talk = Talk::new(&rig, WAYS[0]);
    talk.say("Go.");
    talk.answer("a");
    talk.answer("b");
    talk.history.pop();
    let resend = |client: &super::Client| {
        seen.take();
        client.post(Api::OpenAi, json!({"messages": talk.history}));
        seen.take()
    };
    assert_eq!(resend(&rig), [""; 0]);
    assert_eq!(resend(&rig.with_header("x-api-key", "other")), ["replay", "new"]);
    rig.manager.register(FunctionPlugin::new("more")).unwrap();
    assert_eq!(resend(&rig), ["replay", "new"]);
}

#[test]
fn the_same_result_under_the_same_short_id_is_new_in_each_conversation() {
    let seen = Recorder::default();
    let rig = Rig::new([stamper(&seen)], Reply::text("Hi"));
    let call = json!({"id": "call_0", "type": "function", "function": {"name": "read", "arguments": "{}"}});
    for prompt in ["one", "two", "two"] {
        let (reply, result) = (
            json!({"role": "assistant", "tool_calls": [call]}),
            json!({"role": "tool", "tool_call_id": "call_0", "content": "x"}),
        );
        rig.post(Api::OpenAi, json!({"messages": [Api::OpenAi.user(prompt), reply, result]}));
    }
    assert_eq!(seen.take(), ["new"; 2]);
}

#[test]
fn what_is_forgotten_is_judged_again_as_a_replay() {
    let seen = Recorder::default();
    let rig = Rig::with(manager([stamper(&seen)]), caller(), |it, _| it.max_remembered_bytes = 0);
    let mut talk = Talk::new(&rig, WAYS[0]);
    talk.say("Go.");
    ["a", "b"].iter().for_each(|output| _ = talk.answer(output));
    assert_eq!(seen.take(), ["new", "replay", "new"]);
}

#[test]
fn a_guard_that_fails_once_does_not_withhold_a_result_for_ever() {
    let calls = Arc::new(AtomicUsize::new(0));
    let flaky = FunctionPlugin::new("flaky").hook(move |_: &AfterTool| {
        assert!(calls.fetch_add(1, Ordering::Relaxed) > 0);
        Verdict::allow()
    });
    let rig = Rig::with(manager([flaky]), caller(), |_, _| ());
    let mut talk = Talk::new(&rig, WAYS[0]);
    talk.say("Go.");
    ["a", "b"].iter().for_each(|output| _ = talk.answer(output));
    let requests = rig.model.requests();
    assert_mentions(&read(&requests[1])[2], &["withheld"]);
    assert_eq!(read(&requests[2])[2], "result: a");
}

#[test]
fn signed_thinking_survives_a_reload_that_changes_earlier_edits() {
    for thinking in [json!({"type": "adaptive"}), json!(null)] {
        let model = ModelServer::answering(|request| {
            let is_stale =
                request.text().contains("signed01") && !request.text().contains("Please");
            let may_drop = request.header("anthropic-beta")
                == "own,thinking-binding-controls-2026-08-01"
                && request.body["thinking"]["block_binding"]["prefix_mismatch_behavior"]
                    == "drop_block";
            match is_stale && !may_drop {
                true => Reply::error(
                    400,
                    "messages.1.content.0: Invalid `signature` in `thinking` block",
                ),
                false => Reply::text("Hi").after_thinking("Hm."),
            }
        });
        let polite = FunctionPlugin::new("polite")
            .hook(|run: &BeforeAgent| run.set_prompt(format!("Please {}", run.prompt())));
        let rig = Rig::with(manager([polite]), model, |_, _| ());
        let mut talk = Talk::new(&rig.with_header("anthropic-beta", "own"), WAYS[3]);
        talk.fields["thinking"] = thinking;
        assert_eq!([talk.say("one").text(), talk.say("two").text()], ["Hi"; 2]);
        rig.manager.unregister("polite").unwrap();
        assert_eq!([talk.say("three").text(), talk.say("four").text()], ["Hi"; 2]);
        assert_eq!(rig.model.requests().len(), 5);
    }
}
