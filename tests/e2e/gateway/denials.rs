//! A denied call stops the action, and not the run.

use praisonai_host::FunctionPlugin;
use praisonai_host::api::prelude::*;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::assert_mentions;
use serde_json::json;

use super::rig::{Api, Rig, WAYS, idle_guards, witness};
use super::talk::{Talk, read};
use crate::dispatch::manager;

pub const DENIED: &str = "result: Denied by plugin 'wall' in before_tool: not that";

pub fn wall() -> FunctionPlugin {
    FunctionPlugin::new("wall").hook(|call: &BeforeTool| match call.tool_name() {
        "push" => Outcome::deny("not that"),
        "mock" => Outcome::answer("canned"),
        "mail" => call.set_arg("to", "Ada").and(call.add_context("Sent twice.")),
        _ => Outcome::proceed(),
    })
}

/// Each API with each way of holding an answer, in front of a model that gives `replies`.
fn each_way(plugin: FunctionPlugin, replies: &[Reply], test: impl Fn(Talk, &Rig)) {
    for (way, guards) in WAYS.into_iter().flat_map(|way| idle_guards().map(|it| (way, it))) {
        println!("{way:?}");
        let rig = Rig::with(
            manager([plugin.clone(), guards]),
            ModelServer::start(replies.to_vec()),
            |_, _| (),
        );
        test(Talk::new(&rig, way), &rig);
    }
}

fn last_read(rig: &Rig) -> Vec<String> {
    read(&rig.model.requests().pop().unwrap())
}

#[test]
fn the_model_is_told_and_goes_on_and_keeps_its_own_history() {
    let replies = [
        Reply::pieces(["I will ", "push."]).and_call("push", "{}").after_thinking("First."),
        Reply::call("mock", "{}"),
        Reply::text("Then I edit.").and_call("edit", "{}").after_thinking("Second."),
        Reply::call("push", "{}"),
        Reply::text("Done."),
        Reply::text("Bye."),
    ];
    let expected = [
        "user: Go.",
        "thought: First.",
        "assistant: I will push.",
        "call: push {}",
        DENIED,
        "call: mock {}",
        "result: canned",
        "thought: Second.",
        "assistant: Then I edit.",
        "call: edit {}",
        "result: edited",
        "call: push {}",
        DENIED,
        "assistant: Done.",
        "user: Thanks.",
    ];
    each_way(wall(), &replies, |mut talk, rig| {
        let got = talk.say("Go.");
        assert_eq!(got.text().replace("\n\n", ""), "I will push.Then I edit.");
        assert_eq!(got.calls(), json!([["edit", {}]]));
        assert!(!got.body.contains("\"push\""), "{got:?}");
        assert_eq!(
            (talk.answer("edited").text(), talk.say("Thanks.").text()),
            ("Done.".into(), "Bye.".into())
        );
        let requests = rig.model.requests();
        for (request, length) in requests.iter().zip([1, 5, 7, 11, 13, 15]) {
            assert_eq!(read(request), expected[..length]);
        }
        if !requests[0].path.contains("chat") {
            assert_mentions(requests[5].text(), &["signed01", "signed03"]);
        }
    });
}

#[test]
fn the_calls_beside_a_denied_one_are_not_lost() {
    let calls = Reply::call("push", "{}").and_call("edit", "{}").and_call("mail", r#"{"to":"A"}"#);
    each_way(wall(), &[calls, Reply::text("Done."), Reply::text("Bye.")], |mut talk, rig| {
        assert_eq!(talk.say("Go.").calls(), json!([["edit", {}], ["mail", {"to": "Ada"}]]));
        let expected = [
            "user: Go.",
            "call: push {}",
            "call: edit {}",
            r#"call: mail {"to":"A"}"#,
            DENIED,
            "result: ran",
            "result: ran\n\nSent twice.",
        ];
        talk.answer("ran");
        assert_eq!(last_read(rig), expected);
        talk.say("Thanks.");
        assert_eq!(last_read(rig)[..7], expected);
    });
}

#[test]
fn a_model_that_insists_is_asked_only_so_often() {
    each_way(wall(), &vec![Reply::call("push", "{}"); 20], |mut talk, rig| {
        let got = talk.say("Go.");
        assert_mentions(got.text(), &["called 'push', which did not run", "not that"]);
        assert_eq!((got.calls(), rig.model.requests().len()), (json!([]), 9));
        assert!(!got.body.contains("tool_use") && !got.body.contains("\"tool_calls"), "{got:?}");
    });
}

#[test]
fn a_withdrawn_tool_is_not_called() {
    let hider = FunctionPlugin::new("hider").hook(|offer: &BeforeToolDefinitions| {
        offer.set_tools(List::from_iter(offer.tools().iter().filter(|it| it["name"] != "push")))
    });
    let replies = [Reply::call("push", "{}"), Reply::call("edit", "{}").and_call("unlisted", "{}")];
    each_way(hider.clone(), &replies, |talk, rig| {
        let got = talk.offering(&["push", "edit"]).say("Go.");
        assert_eq!(got.calls(), json!([["edit", {}], ["unlisted", {}]]));
        assert_mentions(&last_read(rig)[2], &["result: ", "'push'"]);
    });
    each_way(hider, &replies, |mut talk, _| assert_eq!(talk.say("Go.").calls()[0][0], "edit"));
}

#[test]
fn what_the_gateway_has_forgotten_leaves_a_sound_conversation() {
    for way in WAYS {
        let replies = [Reply::call("push", "{}").and_call("edit", "{}"), Reply::text("Done.")];
        let rig = Rig::with(manager([wall()]), ModelServer::start(replies), |settings, _| {
            settings.max_remembered_bytes = 0;
        });
        let mut talk = Talk::new(&rig, way);
        talk.say("Go.");
        assert_eq!(talk.answer("ran").text(), "Done.");
        assert_eq!(last_read(&rig), ["user: Go.", "call: edit {}", "result: ran"]);
        assert_eq!(rig.forwarded().to_string().contains("signed01"), way.0 == Api::Gemini);
    }
}

#[test]
fn no_other_tenant_or_conversation_gets_a_hidden_turn() {
    let replies = [Reply::call("push", "{}")].into_iter().chain(vec![Reply::text("Done."); 3]);
    let rig = Rig::with(manager([wall()]), ModelServer::start(replies), |_, _| ());
    let mut talk = Talk::new(&rig, WAYS[0]);
    talk.say("Go.");
    for (client, prompt) in [(rig.with_header("x-api-key", "other"), "Go."), (rig.clone(), "Stay.")]
    {
        let mut other = Talk::new(&client, WAYS[0]);
        other.history = vec![Api::OpenAi.user(prompt), talk.history[1].clone()];
        other.say("Thanks.");
        assert_eq!(last_read(&rig).len(), 3);
    }
}

#[test]
fn conversations_that_differ_only_in_their_system_prompt_or_a_calls_arguments_stay_apart() {
    for (systems, arguments) in
        [(["Bob", "Ada"], ["{}"; 2]), (["All"; 2], [r#"{"of":"Bob"}"#, "{}"])]
    {
        let replies = [
            Reply::call("orders", arguments[0]),
            Reply::call("push", "{}").and_call("orders", arguments[1]),
        ];
        let rig = Rig::with(manager([wall()]), ModelServer::start(replies), |_, _| ());
        let [mut first, _] = systems.map(|system| {
            let mut talk = Talk::new(&rig, WAYS[0]);
            talk.history.push(json!({"role": "system", "content": system}));
            talk.say("Show my orders");
            talk
        });
        first.answer("none");
        assert_eq!(
            last_read(&rig)[2..],
            [format!("call: orders {}", arguments[0]), "result: none".into()]
        );
    }
}

#[test]
fn a_cached_call_that_is_denied_goes_on_too() {
    for way in WAYS {
        let replies = [Reply::call("edit", "{}")];
        let rig = Rig::with(manager([wall()]), ModelServer::start(replies), |_, _| ());
        let call =
            json!({"id": "c", "type": "function", "function": {"name": "push", "arguments": "{}"}});
        let cache = FunctionPlugin::new("cache").hook(move |request: &BeforeLlm| {
            match request.messages().len() {
                1 => Outcome::answer(Value::from(json!({"response": "So.", "tool_calls": [call]}))),
                _ => Outcome::proceed(),
            }
        });
        rig.manager.register(cache).unwrap();
        let got = Talk::new(&rig, way).say("Go.");
        assert_eq!((got.text().trim(), got.calls()), ("So.", json!([["edit", {}]])), "{way:?}");
        assert_eq!(last_read(&rig), ["user: Go.", "assistant: So.", "call: push {}", DENIED]);
    }
}

#[test]
fn a_failure_in_a_later_round_is_shown_and_a_call_that_is_not_sent_is_cancelled() {
    let replies = [Reply::text("So.").and_call("push", "{}"), Reply::error(503, "Busy")];
    each_way(wall(), &replies, |mut talk, _| assert_eq!(talk.say("Go.").error().unwrap(), "Busy"));

    let seen = Recorder::default();
    let censor = FunctionPlugin::new("censor").hook(|_: &MessageSending| Verdict::deny("no"));
    let rig =
        Rig::new([wall(), censor, witness(&["after_tool"], &seen)], Reply::call("edit", "{}"));
    assert_eq!(rig.ask(WAYS[0], "").status, 403);
    assert_eq!(seen.take(), ["after_tool Cancelled"]);
}
