//! What only the Responses API has.

use axum::http::Method;
use praisonai_host::FunctionPlugin;
use praisonai_host::api::prelude::*;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::assert_mentions;
use serde_json::{Value as Json, json};

use super::denials::{DENIED, wall};
use super::rig::{Api, Rig, WAYS, redacting, stream};
use super::talk::{Talk, read};
use crate::dispatch::manager;

/// These items, unstreamed or in the least stream that Codex takes.
fn output(items: &[Json], streams: bool) -> Reply {
    let response = json!({"id": "r", "status": "completed", "output": items});
    let done = items.iter().map(|item| json!({"type": "response.output_item.done", "item": item}));
    let start = json!({"type": "response.created", "response": {"id": "r"}});
    let end = json!({"type": "response.completed", "response": {"id": "r", "output": []}});
    match streams {
        true => stream([start].into_iter().chain(done).chain([end])),
        false => Reply::raw(200, response.to_string()),
    }
}

#[test]
fn calls_of_every_kind_are_judged_and_each_denial_has_its_calls_kind() {
    let action = json!({"command": ["ls"]});
    let kinds = [
        (
            json!({"type": "custom_tool_call", "name": "exec", "input": "ls"}),
            r#"exec {"input":"ls"}"#,
            "custom_tool_call",
        ),
        (
            json!({"type": "local_shell_call", "action": action}),
            r#"local_shell {"command":["ls"]}"#,
            "local_shell_call",
        ),
        (
            json!({"type": "shell_call", "action": {"commands": ["ls"]}}),
            r#"shell {"commands":["ls"]}"#,
            "shell_call",
        ),
        (
            json!({"type": "apply_patch_call", "operation": {"type": "delete_file", "path": "a"}}),
            r#"apply_patch {"type":"delete_file","path":"a"}"#,
            "apply_patch_call",
        ),
        (
            json!({"type": "computer_call", "action": {"type": "wait"}}),
            r#"computer {"action":{"type":"wait"}}"#,
            "function_call",
        ),
    ];
    let seen = Recorder::default();
    let note = seen.clone();
    let guard = FunctionPlugin::new("wall").hook(move |call: &BeforeTool| {
        note.note(format!("{} {}", call.tool_name(), Value::from(call.tool_input().clone())));
        Verdict::deny("not that")
    });
    for ((item, expected, kind), way) in kinds.iter().flat_map(|it| [(it, WAYS[4]), (it, WAYS[5])])
    {
        let mut item = item.clone();
        item["call_id"] = json!("c");
        let model = ModelServer::start([output(&[item], way.1), Reply::text("Done.")]);
        let rig = Rig::with(manager([guard.clone()]), model, |_, _| ());
        let got = rig.ask(way, "Go.");
        assert_eq!((got.text(), got.items().len()), ("Done.".into(), 1));
        let [call, result] = [1, 2].map(|at| rig.forwarded()["input"][at].clone());
        assert_eq!([&call["type"], &result["type"]], [*kind, &format!("{kind}_output")]);
        assert_eq!([&call["call_id"], &result["call_id"]], ["c"; 2]);
        assert_mentions(result["output"].to_string(), &["not that"]);
        let parse = |noted: &str| {
            noted.split_once(' ').map(|(name, json)| json!([name, json.parse::<Json>().unwrap()]))
        };
        let seen = seen.take();
        assert!(seen.iter().any(|noted| parse(noted) == parse(expected)), "{seen:?}");
    }
}

#[test]
fn the_model_is_not_asked_again_while_it_waits_for_the_client() {
    let push = json!({"type": "function_call", "call_id": "a", "name": "push", "arguments": "{}"});
    let search = json!({"type": "tool_search_call", "call_id": "b", "execution": "client"});
    for way in [WAYS[4], WAYS[5]] {
        let rig = Rig::new([wall()], output(&[search.clone(), push.clone()], way.1));
        assert_eq!(rig.ask(way, "Go.").items()[0], search);
        assert_eq!(rig.model.requests().len(), 1);
    }
}

#[test]
fn a_call_that_waits_for_approval_is_judged() {
    let request =
        |name| json!({"type": "mcp_approval_request", "id": name, "name": name, "arguments": "{}"});
    for way in [WAYS[4], WAYS[5]] {
        let replies =
            [["push"], ["mail"], ["lint"]].map(|names| output(&names.map(request), way.1));
        let rig = Rig::with(manager([wall()]), ModelServer::start(replies), |_, _| ());
        assert_eq!(rig.ask(way, "Go.").items(), [request("lint")]);
        let input = &rig.forwarded()["input"];
        for (at, name) in [(1, "push"), (3, "mail")] {
            assert_eq!([&input[at], &input[at + 1]["approve"]], [&request(name), &json!(false)]);
            assert_eq!(input[at + 1]["approval_request_id"], name);
        }
    }
}

#[test]
fn tools_in_the_input_and_in_namespaces_count() {
    let hider = FunctionPlugin::new("hider").hook(|offer: &BeforeToolDefinitions| {
        offer.set_tools(List::from_iter(offer.tools().iter().filter(|it| it["name"] != "push")))
    });
    let rig = Rig::with(
        manager([hider]),
        ModelServer::start([Reply::call("push", "{}"), Reply::text("No.")]),
        |_, _| (),
    );
    let request = |names: &[&str]| {
        let tools =
            Vec::from_iter(names.iter().map(|name| json!({"type": "function", "name": name})));
        let tools =
            json!([{"type": "web_search"}, {"type": "namespace", "name": "git", "tools": tools}]);
        json!({"tools": tools, "input": [{"type": "additional_tools", "role": "developer", "tools": tools}]})
    };
    assert_eq!(rig.post(Api::Responses, request(&["push", "pull"])).text(), "No.");
    assert_eq!(rig.model.requests()[0].body, request(&["pull"]));
}

#[test]
fn a_request_may_refer_to_history_that_the_upstream_keeps() {
    for (way, key) in [
        (WAYS[4], "previous_response_id"),
        (WAYS[5], "previous_response_id"),
        (WAYS[5], "conversation"),
    ] {
        let seen = Recorder::default();
        let note = seen.clone();
        let reader = FunctionPlugin::new("reader").hook(move |ran: &AfterTool| {
            _ = ran.ending().is_none().then(|| note.note(ran.tool_name()));
        });
        let replies = [
            Reply::call("push", "{}"),
            Reply::call("push", "{}").and_call("lint", "{}"),
            Reply::text("Done."),
        ];
        let rig = Rig::with(manager([wall(), reader]), ModelServer::start(replies), |_, _| ());
        let mut talk = Talk::new(&rig, way);
        talk.fields[key] = json!("kept");
        let got = talk.say("Go.");
        if key == "previous_response_id" {
            assert_eq!(read(&rig.model.requests()[1]), ["user: Go.", "call: push {}", DENIED]);
            // The id with which the reply began, which in a stream is not the last round's.
            let first = got.events().remove(0);
            talk.fields[key] = first.get("response").unwrap_or(&first)["id"].clone();
        } else {
            assert_eq!(rig.forwarded()["input"].as_array().unwrap().len(), 1);
        }
        talk.history.clear();
        assert_eq!(talk.answer("clean").text(), "Done.");
        let sent = rig.forwarded();
        assert_eq!(sent[key], if key == "conversation" { "kept" } else { "resp_2" });
        assert_eq!([0, 1].map(|at| &sent["input"][at]["call_id"]), ["call_2_1", "call_2_2"]);
        assert_eq!(seen.take(), ["lint"]);
    }
}

#[test]
fn a_result_whose_call_is_unknown_gets_past_no_guard() {
    let result =
        json!({"type": "function_call_output", "call_id": "c", "output": "ada@example.com"});
    let request = json!({"previous_response_id": "elsewhere", "input": [result]});
    let rig = redacting(Reply::text("Hi"));
    rig.post(Api::Responses, &request);
    assert_mentions(&rig.forwarded()["input"][0]["output"], &["[EMAIL"]);

    let guard =
        FunctionPlugin::new("wall").hook(|_: &AfterTool| Verdict::deny("no")).matching("read");
    let rig = Rig::new([guard], Reply::text("Hi"));
    rig.post(Api::Responses, &request);
    assert_mentions(&rig.forwarded()["input"][0]["output"], &["withheld", "Call it again"]);
}

#[test]
fn a_request_may_refer_to_an_editors_answer() {
    let cache =
        FunctionPlugin::new("cache").hook(|request: &BeforeLlm| match request.messages().len() {
            1 => Outcome::answer("Cached."),
            _ => Outcome::proceed(),
        });
    let rig = Rig::new([cache], Reply::text("Hi"));
    let id = rig.ask(WAYS[4], "one").events()[0]["id"].clone();
    rig.post(Api::Responses, json!({"previous_response_id": id, "input": "two"}));
    assert_eq!(read(&rig.model.requests()[0]), ["user: one", "assistant: Cached.", "user: two"]);
    assert_eq!(rig.forwarded().get("previous_response_id"), None);
}

#[test]
fn a_denial_within_a_stream_is_one_that_codex_shows() {
    let censor = FunctionPlugin::new("censor").hook(|_: &LlmChunk| Verdict::deny("no"));
    let got = Rig::new([censor], Reply::text("Hi")).ask(WAYS[5], "");
    let last = got.events().pop().unwrap();
    assert_eq!(
        [&last["type"], &last["response"]["error"]["code"]],
        ["response.failed", "invalid_prompt"]
    );
}

#[test]
fn a_websocket_and_a_background_response_are_refused() {
    let rig = Rig::new([], Reply::text("Hi"));
    let socket = rig.with_header("connection", "upgrade").with_header("upgrade", "websocket");
    assert_eq!(socket.get("/v1/responses").status, 426);
    assert_eq!(rig.post(Api::Responses, json!({"input": "", "background": true})).status, 400);
}

#[test]
fn a_compaction_hands_out_no_stored_text() {
    let said = |role: &str, text: &str| json!({"type": "message", "role": role, "content": text});
    let [user, compaction] =
        [said("user", "Go."), json!({"type": "compaction", "encrypted_content": "AAAA"})];
    let rig = redacting(output(
        &[user.clone(), said("assistant", "ada@example.com"), compaction.clone()],
        false,
    ));
    let got = rig.send(Method::POST, "/v1/responses/compact", json!({"previous_response_id": "r"}));
    assert_eq!(got.items(), [user, compaction]);
}
