//! What plugins see of an answer, and what reaches the client.

use praisonai_host::FunctionPlugin;
use praisonai_host::api::prelude::*;
use praisonai_tests::labels::without_ids;
use praisonai_tests::model_server::Reply;
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::assert_mentions;
use serde_json::{Value as Json, json};

use super::rig::{Api, Rig, WAYS, idle_guards, question, redacting, stream, witness};

const MAIL: &str = "ada@example.com";

fn chunk(choice: Json) -> Json {
    json!({"id": "c", "object": "chat.completion.chunk", "choices": [choice]})
}

/// Answers that have `secret` in one place each, other than their text.
fn hiding_places(secret: &str) -> Vec<((Api, bool), Reply)> {
    let (start, end) = secret.split_at(5);
    let mut places = Vec::new();
    let fields = |text: &str| {
        [
            json!({"refusal": text}),
            json!({"reasoning_content": text}),
            json!({"reasoning_details": [{"type": "reasoning.text", "text": text}]}),
            json!({"audio": {"id": "a", "data": "AAAA", "transcript": text}}),
            json!({"annotations": [{"url_citation": {"title": text}}]}),
            json!({"content": [{"type": "text", "text": text}]}),
        ]
    };
    for ((whole, start), end) in fields(secret).into_iter().zip(fields(start)).zip(fields(end)) {
        let choices = json!([{"message": {"content": "Hi"}}, {"index": 1, "message": whole}]);
        places.push((WAYS[0], Reply::raw(200, json!({"choices": choices}).to_string())));
        let deltas = [json!({"delta": start}), json!({"delta": end, "finish_reason": "stop"})];
        places.push((WAYS[1], stream(deltas.map(chunk))));
    }
    let mut verbose = chunk(json!({"delta": {}, "message": {}, "finish_reason": "stop"}));
    verbose["debug"] = json!({"prompt": secret});
    places.extend([(WAYS[0], Reply::raw(200, verbose.to_string())), (WAYS[1], stream([verbose]))]);

    let citation = json!({"type": "char_location", "cited_text": secret});
    let text = json!({"type": "text", "text": ""});
    for (whole, block, deltas) in [
        (
            json!({"type": "thinking", "thinking": secret, "signature": "sealed"}),
            json!({"type": "thinking", "thinking": "", "signature": ""}),
            vec![
                json!({"type": "thinking_delta", "thinking": start}),
                json!({"type": "thinking_delta", "thinking": end}),
                json!({"type": "signature_delta", "signature": "sealed"}),
            ],
        ),
        (
            json!({"type": "text", "text": "So.", "citations": [citation]}),
            text.clone(),
            vec![json!({"type": "citations_delta", "citation": citation})],
        ),
        (
            json!({"type": "novel", "body": secret}),
            json!({"type": "novel", "body": secret}),
            vec![],
        ),
        (
            json!({"type": "text", "text": "So.", "note": secret}),
            text,
            vec![json!({"type": "novel_delta", "note": secret})],
        ),
    ] {
        places.push((WAYS[2], Reply::raw(200, json!({"content": [whole]}).to_string())));
        places.push((WAYS[3], message(block_events(0, block, deltas))));
    }
    places.push((WAYS[3], message([start, end].map(|it| json!({"type": "novel", "note": it})))));
    places
}

fn block_events(index: usize, block: Json, deltas: Vec<Json>) -> Vec<Json> {
    let mut events =
        vec![json!({"type": "content_block_start", "index": index, "content_block": block})];
    events.extend(
        deltas.iter().map(|it| json!({"type": "content_block_delta", "index": index, "delta": it})),
    );
    events.push(json!({"type": "content_block_stop", "index": index}));
    events
}

fn message(events: impl IntoIterator<Item = Json>) -> Reply {
    let start = json!({"type": "message_start", "message": {"content": []}});
    let end = json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}});
    stream([start].into_iter().chain(events).chain([end, json!({"type": "message_stop"})]))
}

#[test]
fn nothing_carries_text_round_an_editor_or_a_guard() {
    let guard = FunctionPlugin::new("wall").hook(|answer: &AfterLlm| {
        match answer.response().contains(MAIL) {
            true => Verdict::deny("no"),
            false => Verdict::allow(),
        }
    });
    for (way, reply) in hiding_places(MAIL) {
        let got = redacting(reply.clone()).ask(way, "Who?");
        assert_eq!((got.status, got.error()), (200, None));
        assert!(
            ["ada@", "ample.com", "sealed"].iter().all(|it| !got.body.contains(it)),
            "{}",
            got.body
        );
        assert_eq!(
            Rig::new([guard.clone()], reply.clone()).ask(way, "Who?").status,
            403,
            "{reply:?}"
        );
    }
}

#[test]
fn what_guards_pass_arrives_whole() {
    for guards in idle_guards() {
        for (way, reply) in hiding_places("alphaomega") {
            let got = Rig::new([guards.clone()], reply.clone()).ask(way, "Who?");
            assert_mentions(&got.body, &["alpha", "omega"]);
            assert_eq!(got.body.contains("sealed"), format!("{reply:?}").contains("sealed"));
        }
    }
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
    let rig = redacting(Reply::raw(200, json!({"content": [thinking, text]}).to_string()));
    let blocks = rig.ask(WAYS[2], "Who?").blocks();
    assert_eq!(without_ids(&blocks[0]["thinking"]), r#""[EMAIL]""#);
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
        for (arguments, fault) in [
            (r#"{"path":"/etc/passwd"}"#, "off limits"),
            (r#"{"path":"mocked"}"#, "must not run"),
            (r#"{"path":"/etc/passwd""#, "no JSON object"),
        ] {
            let got = Rig::new([path_guard()], calling(arguments)).ask(way, "");
            assert_mentions(got.error().unwrap(), &[fault]);
            assert_eq!(got.calls(), json!([]));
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
            assert_mentions(got.error().unwrap(), &[r#"sh {"input": "ls"}"#]);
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
    for (api, stream) in WAYS {
        let mut request = question("", stream);
        request["stream_options"] = json!({"include_usage": true});
        request["metadata"] = json!({"user_id": "ada"});
        let got = rig.post(api, request);
        assert_eq!((got.text(), got.calls()), ("15 tokens!".into(), json!([])));
        assert_mentions(&got.body, &[if api == Api::OpenAi { r#""stop""# } else { "end_turn" }]);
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
}
