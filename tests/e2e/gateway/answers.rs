//! What plugins see of an answer, and what reaches the client.

use axum::http::Method;
use praisonai_host::FunctionPlugin;
use praisonai_host::api::prelude::*;
use praisonai_tests::labels::without_ids;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::assert_mentions;
use serde_json::{Value as Json, json};

use super::got::{list, plain, texts};
use super::rig::{Api, Rig, WAYS, idle_guards, redacting, request, stream, witness};
use crate::dispatch::manager;

pub(super) const MAIL: &str = "ada@example.com";

pub(super) fn chunk(choice: Json) -> Json {
    json!({"id": "c", "object": "chat.completion.chunk", "choices": [choice]})
}

pub(super) fn block_events(index: usize, block: Json, deltas: Vec<Json>) -> Vec<Json> {
    let mut events =
        vec![json!({"type": "content_block_start", "index": index, "content_block": block})];
    events.extend(
        deltas.iter().map(|it| json!({"type": "content_block_delta", "index": index, "delta": it})),
    );
    events.push(json!({"type": "content_block_stop", "index": index}));
    events
}

pub(super) fn message(events: impl IntoIterator<Item = Json>) -> Reply {
    let start = json!({"type": "message_start", "message": {"content": []}});
    let end = json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}});
    stream([start].into_iter().chain(events).chain([end, json!({"type": "message_stop"})]))
}

/// A rig whose one plugin takes both ends of the address out of every piece of text.
pub(super) fn erasing(reply: Reply) -> Rig {
    let eraser = FunctionPlugin::new("eraser")
        .hook(|it: &LlmChunk| it.set_text(it.text().replace("ada@", "").replace("ample.com", "")));
    Rig::new([eraser], reply)
}

#[test]
fn guarded_streams_add_up_to_the_same_answer() {
    let text = |it: &str| {
        (json!({"type": "text", "text": ""}), vec![json!({"type": "text_delta", "text": it})])
    };
    let call = |kind: &str| {
        let pieces =
            [r#"{"q":"#, "1}"].map(|it| json!({"type": "input_json_delta", "partial_json": it}));
        (json!({"type": kind, "id": kind, "name": "find", "input": {}}), pieces.to_vec())
    };
    let result =
        json!({"type": "web_search_tool_result", "tool_use_id": "server_tool_use", "content": []});
    let blocks = [
        text("I will look"),
        call("server_tool_use"),
        (result, vec![]),
        call("tool_use"),
        text("Found"),
    ];
    let events =
        blocks.into_iter().enumerate().map(|(at, (block, deltas))| block_events(at, block, deltas));
    let reply = message(events.flatten());
    let expected = Rig::new([], reply.clone()).ask(WAYS[3], "").blocks();
    assert_eq!(expected.len(), 5);
    for rig in
        idle_guards().map(|it| Rig::new([it], reply.clone())).into_iter().chain([redacting(reply)])
    {
        assert_eq!(rig.ask(WAYS[3], "").blocks(), expected);
    }
}

#[test]
fn text_is_redacted_across_pieces() {
    let rig =
        redacting(Reply::pieces(["Write to ada@exa", "mple.com", " today"]).and_call("send", "{}"));
    for way in WAYS {
        let got = rig.ask(way, "Who?");
        assert_eq!(
            (without_ids(got.text()), got.calls()),
            ("Write to [EMAIL] today".into(), json!([["send", {}]]))
        );
    }
}

#[test]
fn logprobs_do_not_outlive_an_edit() {
    for (said, is_kept) in [(MAIL, false), ("Hello", true)] {
        let (content, logprobs) = (json!({"content": said}), json!({"content": [{"token": said}]}));
        let choice =
            |key: &str| json!({key: content, "logprobs": logprobs, "finish_reason": "stop"});
        let whole = Reply::raw(200, chunk(choice("message")).to_string());
        for (way, reply) in [(WAYS[0], whole), (WAYS[1], stream([chunk(choice("delta"))]))] {
            assert_eq!(
                redacting(reply).ask(way, "").body.matches("token").count(),
                usize::from(is_kept)
            );
        }
    }
}

#[test]
fn edited_thinking_is_not_sent_back() {
    let thinking = json!({"type": "thinking", "thinking": MAIL, "signature": "sealed"});
    let text = json!({"type": "text", "text": "So."});
    let rig = erasing(Reply::raw(200, json!({"content": [thinking, text]}).to_string()));
    let blocks = rig.ask(WAYS[2], "Who?").blocks();
    assert_eq!(blocks[0]["thinking"], "ex");
    rig.post(Api::Anthropic, json!({"messages": [{"role": "assistant", "content": blocks}]}));
    assert_eq!(rig.forwarded()["messages"][0]["content"], json!([text]));
}

fn path_guard() -> FunctionPlugin {
    FunctionPlugin::new("paths").hook(|call: &BeforeTool| {
        match call.arg("path").and_then(Value::as_str) {
            Some("/etc/passwd") => Outcome::deny("off limits"),
            Some("mocked") => Outcome::answer("canned"),
            Some("a") => call.set_arg("path", "/work/a"),
            _ => Outcome::proceed(),
        }
    })
}

#[test]
fn tool_calls_pass_whole_before_the_client_sees_them() {
    let calling = |arguments| Reply::call("read", r#"{"path":"a"}"#).and_call("read", arguments);
    for way in WAYS {
        let got = Rig::new([path_guard()], calling(r#"{"path":"b"}"#)).ask(way, "");
        assert_eq!(got.calls(), json!([["read", {"path": "/work/a"}], ["read", {"path": "b"}]]));
        for arguments in
            [r#"{"path":"/etc/passwd"}"#, r#"{"path":"mocked"}"#, r#"{"path":"/etc/passwd""#]
        {
            let rig = Rig::new([path_guard()], calling(arguments));
            let got = rig.ask(way, "");
            assert_eq!(got.calls(), json!([["read", {"path": "/work/a"}]]), "{arguments}");
        }
        let got =
            Rig::new([path_guard()], calling(r#"{"path":"/etc/passwd","path":"b"}"#)).ask(way, "");
        assert!(got.status == 200 && !got.body.contains("passwd"), "{got:?}");
    }
}

#[test]
fn calls_of_every_kind_are_guarded() {
    let guard = FunctionPlugin::new("wall").hook(|call: &BeforeTool| {
        Verdict::deny(format!("{} {:?}", call.tool_name(), call.tool_input()))
    });
    for message in [
        json!({"function_call": {"name": "sh", "arguments": r#"{"input":"ls"}"#}}),
        json!({"tool_calls": [{"id": "c", "type": "custom", "custom": {"name": "sh", "input": "ls"}}]}),
        json!({"tool_calls": [{"function": {"name": "sh", "arguments": {"input": "ls"}}}]}),
    ] {
        let choice = |key: &str| chunk(json!({key: message, "finish_reason": "tool_calls"}));
        let whole = Reply::raw(200, choice("message").to_string());
        for (way, reply) in [(WAYS[0], whole), (WAYS[1], stream([choice("delta")]))] {
            let got = Rig::new([guard.clone()], reply).ask(way, "");
            assert_mentions(got.text(), &[r#"sh {"input": "ls"}"#]);
            assert!(!got.body.contains("_call"), "{got:?}");
        }
    }
}

#[test]
fn editors_of_the_whole_answer_have_the_last_word() {
    let seen = Recorder::default();
    let note = seen.clone();
    let editors = FunctionPlugin::new("editors")
        .hook(|answer: &AfterLlm| {
            let text = format!("{} tokens", answer.usage()["total_tokens"]);
            answer.set_response(text).and(answer.set_tool_calls(List::new()))
        })
        .hook(|reply: &MessageSending| reply.set_content(format!("{}!", reply.content())))
        .hook(move |reply: &MessageSent| {
            let (sender, address) = (reply.sender(), reply.context().address());
            note.note(format!("{sender} at {address}: {}", reply.content()))
        });
    let rig = Rig::new([editors], Reply::pieces(["one ", "two"]).and_call("read", "{}"));
    for way in WAYS {
        let (path, mut request) = request(way, &[way.0.user("")]);
        request["metadata"] = json!({"user_id": "ada"});
        let got = rig.send(Method::POST, path, request);
        assert_eq!((got.text(), got.calls()), ("15 tokens!".into(), json!([])));
        assert_mentions(
            &got.body,
            &[[r#""stop""#, "end_turn", "completed", "STOP"][way.0 as usize]],
        );
        assert_eq!(seen.take(), ["ada at 127.0.0.1: 15 tokens!"]);
    }
}

#[test]
fn every_choice_is_seen_and_usage_is_counted_once() {
    let seen = Recorder::default();
    let note = seen.clone();
    let counter = FunctionPlugin::new("counter").hook(move |answer: &AfterLlm| {
        note.note(format!(
            "{} {} {}",
            answer.choice(),
            answer.response(),
            answer.usage()["total_tokens"]
        ));
    });
    let deltas = [(1, "b"), (0, "a"), (1, "B"), (0, "A")].map(|(index, text)| {
        chunk(json!({"index": index, "delta": {"content": text}, "finish_reason": (text < "a").then_some("stop")}))
    });
    let usage = json!({"choices": [], "usage": {"prompt_tokens": 1, "completion_tokens": 4}});
    Rig::new([counter], stream(deltas.into_iter().chain([usage]))).ask(WAYS[1], "");
    assert_eq!(seen.take(), ["0 aA 5", "1 bB null"]);
}

#[test]
fn the_upstreams_failures_are_passed_on_and_seen() {
    let seen = Recorder::default();
    let plugins = || [witness(&["after_llm", "message_sent"], &seen), idle_guards()[3].clone()];
    let overloaded =
        json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}});
    for way in WAYS {
        let got = Rig::new(plugins(), Reply::error(429, "Slow down").header("retry-after", 9))
            .ask(way, "");
        assert_eq!((got.status, got.error().unwrap()), (429, "Slow down".into()));
        assert_eq!(got.headers["retry-after"], "9");
        assert_eq!(
            Rig::new(plugins(), stream([overloaded.clone()])).ask(way, "").error().unwrap(),
            "Busy"
        );
        let unfinished = Reply::pieces(["unjudged"; 3]);
        let unfinished = if way.1 { unfinished.end_after(3) } else { unfinished.cut_after(1) };
        for reply in [
            unfinished,
            Reply::raw(200, "unjudged"),
            Reply::raw(307, "").header("location", "/elsewhere"),
        ] {
            let got = Rig::new(plugins(), reply).ask(way, "");
            assert!(got.status == 502 && !got.body.contains("unjudged"), "{got:?}");
        }
        assert_eq!(seen.take(), ["after_llm Failed"; 5]);
    }
}

#[test]
fn what_can_not_be_read_passes_only_where_nothing_guards_it() {
    let events = ["data: hello\n\n", "data: [DONE]\n\n"];
    for (reply, body) in
        [(Reply::raw(200, "hello"), "hello".into()), (Reply::frames(events), events.concat())]
    {
        assert_eq!(Rig::new([], reply.clone()).ask(WAYS[1], "").body, body);
        assert_eq!(redacting(reply).ask(WAYS[1], "").status, 502);
    }
    let deep = format!(r#"{{"choices": [], "a": {}{}}}"#, "[".repeat(200), "]".repeat(200));
    let error = redacting(Reply::raw(200, deep)).ask(WAYS[0], "").error().unwrap();
    assert!(error.contains("nested deeper than 100"), "{error}");
}

#[test]
fn a_stream_reports_its_usage_to_plugins_and_only_if_asked_to_the_client() {
    let seen = Recorder::default();
    let note = seen.clone();
    let counter = FunctionPlugin::new("counter")
        .hook(move |answer: &AfterLlm| note.note(answer.usage()["total_tokens"].to_string()));
    for guards in idle_guards() {
        let rig = Rig::new([counter.clone(), guards], Reply::text("Hi"));
        for options in
            [json!(null), json!({"include_usage": false}), json!({"include_usage": true})]
        {
            let got = rig.post(
                Api::OpenAi,
                json!({"messages": [], "stream": true, "stream_options": options}),
            );
            assert_eq!((got.text(), seen.take()), ("Hi".into(), vec!["15".into()]));
            assert_eq!(got.body.contains("usage"), options["include_usage"] == true);
            assert_eq!(got.body.contains(r#""choices":[]"#), options["include_usage"] == true);
        }
    }
    let strict = ModelServer::answering(|request| match request.body.get("stream_options") {
        Some(_) => Reply::error(422, "Extra inputs are not permitted: stream_options"),
        None => Reply::text("Hi"),
    });
    let rig = Rig::with(manager([counter]), strict, |_, _| ());
    assert_eq!([0; 2].map(|_| rig.ask(WAYS[1], "").text()), ["Hi"; 2]);
    assert_eq!(rig.model.requests().len(), 3);
}

#[test]
fn content_that_is_a_list_keeps_its_order() {
    let thinking =
        |text: &str| json!([{"type": "thinking", "thinking": [{"type": "text", "text": text}]}]);
    let listed = json!([{"type": "text", "text": "two "}]);
    let contents = [
        json!("one "),
        listed,
        thinking("three "),
        json!("four "),
        thinking("five "),
        json!("six"),
    ];
    let deltas = contents.map(|content| chunk(json!({"delta": {"content": content}})));
    let reply =
        stream(deltas.into_iter().chain([chunk(json!({"delta": {}, "finish_reason": "stop"}))]));
    let rigs = idle_guards().map(|guards| Rig::new([guards], reply.clone()));
    for rig in rigs.into_iter().chain([redacting(reply)]) {
        let messages = rig.ask(WAYS[1], "").messages();
        let said = messages.iter().flat_map(|message| {
            let parts = list(&message["content"]).iter();
            parts
                .map(|it| plain(&it["text"]) + &texts(&it["thinking"]))
                .chain([plain(&message["content"])])
        });
        assert_eq!(String::from_iter(said), "one two three four five six");
    }
}

#[test]
fn plugins_are_told_of_signed_thinking_and_of_all_that_is_not_text() {
    let seen = Recorder::default();
    let [chunks, answers] = [seen.clone(), seen.clone()];
    let reader = FunctionPlugin::new("reader")
        .hook(move |it: &LlmChunk| _ = (it.signed() && it.last()).then(|| chunks.note("signed")))
        .hook(move |it: &AfterLlm| answers.note(format!("extras {}", it.has_extras())));
    for way in WAYS {
        Rig::new([reader.clone()], Reply::text("Hi").and_call("read", "{}")).ask(way, "");
        assert_eq!(seen.take(), ["extras false"], "{way:?}");
        Rig::new([reader.clone()], Reply::text("Hi").after_thinking("Hm.")).ask(way, "");
        let mut notes = seen.take();
        notes.sort();
        assert_eq!(notes, ["extras true", "signed"][..1 + usize::from(way.0 == Api::Anthropic)]);
    }
}

#[test]
fn several_texts_are_more_than_an_editors_answer_can_repeat() {
    let text = serde_json::json!({"type": "text", "text": "Hi"});
    let part = serde_json::json!({"type": "output_text", "text": "Hi"});
    let message = serde_json::json!({"type": "message", "role": "assistant", "content": [part]});
    for (api, body) in [
        (Api::Anthropic, serde_json::json!({"content": [text, text], "stop_reason": "end_turn"})),
        (Api::Responses, serde_json::json!({"output": [message, message], "status": "completed"})),
    ] {
        let seen = Recorder::default();
        let note = seen.clone();
        let reader =
            FunctionPlugin::new("reader").hook(move |it: &AfterLlm| note.note(it.has_extras()));
        Rig::new([reader], Reply::raw(200, body.to_string())).ask((api, false), "");
        assert_eq!(seen.take(), ["true"], "{api:?}");
    }
}
