//! What plugins see of a request, and what reaches the model.

use std::time::Duration;

use axum::http::Method;
use praisonai_host::FunctionPlugin;
use praisonai_host::api::prelude::*;
use praisonai_tests::model_server::Reply;
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::assert_mentions;
use serde_json::{Value as Json, json};

use super::rig::{Api, Rig, WAYS, idle_guards, redacting, witness};

const MAIL: &str = "ada@example.com";

fn conversation(api: Api, secret: &str) -> Json {
    let schema = json!({"type": "object"});
    match api {
        Api::OpenAi => json!({
            "model": "m", "temperature": 0,
            "tools": [{"type": "function", "function": {"name": "read", "parameters": schema}}],
            "messages": [
                {"role": "system", "content": format!("Serve {secret}")},
                {"role": "user", "content": format!("I am {secret}")},
                {"role": "assistant", "content": [{"type": "text", "text": "Reading."}], "tool_calls": [
                    {"id": "c1", "type": "function", "function": {"name": "read", "arguments": r#"{"n":1}"#}}
                ]},
                {"role": "tool", "tool_call_id": "c1", "content": format!("From {secret}")},
                {"role": "user", "content": [{"type": "text", "text": "Go on."}]},
            ]
        }),
        Api::Anthropic => json!({
            "model": "m", "temperature": 0, "system": format!("Serve {secret}"),
            "tools": [{"name": "read", "input_schema": schema}],
            "messages": [
                {"role": "user", "content": format!("I am {secret}")},
                {"role": "assistant", "content": [
                    {"type": "text", "text": "Reading."},
                    {"type": "tool_use", "id": "c1", "name": "read", "input": {"n": 1}},
                ]},
                {"role": "user", "content": [
                    {"type": "tool_result", "tool_use_id": "c1", "content": format!("From {secret}")},
                    {"type": "text", "text": "Go on."},
                ]},
            ]
        }),
        Api::Responses => json!({
            "model": "m", "temperature": 0, "instructions": format!("Serve {secret}"),
            "tools": [{"type": "function", "name": "read", "parameters": schema}],
            "input": [
                {"role": "user", "content": format!("I am {secret}")},
                {"role": "assistant", "content": [{"type": "output_text", "text": "Reading."}]},
                {"type": "function_call", "call_id": "c1", "name": "read", "arguments": r#"{"n":1}"#},
                {"type": "function_call_output", "call_id": "c1", "output": format!("From {secret}")},
                {"role": "user", "content": [{"type": "input_text", "text": "Go on."}]},
            ]
        }),
        Api::Gemini => json!({
            "systemInstruction": {"parts": [{"text": format!("Serve {secret}")}]},
            "tools": [{"functionDeclarations": [{"name": "read", "parametersJsonSchema": schema}]}],
            "contents": [
                {"role": "user", "parts": [{"text": format!("I am {secret}")}]},
                {"role": "model", "parts": [
                    {"text": "Reading."}, {"functionCall": {"name": "read", "args": {"n": 1}}},
                ]},
                {"role": "user", "parts": [
                    {"functionResponse": {"name": "read", "response": {"output": format!("From {secret}")}}},
                    {"text": "Go on."},
                ]},
            ]
        }),
    }
}

#[test]
fn plugins_see_one_shape() {
    let (seen, noted) = (Recorder::default(), Recorder::default());
    let note = noted.clone();
    let reader = FunctionPlugin::new("reader").hook(move |request: &BeforeLlm| {
        note.note(json!([request.messages(), request.tools(), request.params()]));
    });
    let hooks = ["message_received", "after_tool", "before_llm", "after_llm", "message_sent"];
    let rig = Rig::new([reader, witness(&hooks, &seen)], Reply::text("Done."));
    for api in [Api::OpenAi, Api::Anthropic, Api::Responses] {
        rig.post(api, conversation(api, "Ada"));
        let expected = json!([
            conversation(Api::OpenAi, "Ada")["messages"],
            [{"name": "read", "parameters": {"type": "object"}}],
            {"temperature": 0},
        ]);
        assert_eq!(noted.take()[0].parse::<Json>().unwrap(), expected);
        assert_eq!(
            seen.take(),
            ["after_tool", "message_received", "before_llm", "after_llm", "message_sent"]
        );
    }
}

#[test]
fn an_edit_changes_nothing_else() {
    let rig = redacting(Reply::text("Done."));
    let exotic = |api, secret: &str| match api {
        Api::OpenAi => json!({"model": "m", "vendor": [1], "messages": [
            {"role": "developer", "content": secret, "name": "ops"},
            {"role": "user", "content": [
                {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
                {"type": "text", "text": secret, "cache_control": {"type": "ephemeral"}},
            ]},
            {"role": "assistant", "content": null, "reasoning_content": secret,
             "function_call": {"name": "f", "arguments": "{}"}},
            {"role": "function", "name": "f", "content": secret},
            {"role": "assistant", "content": [{"type": "refusal", "refusal": secret}],
             "tool_calls": [{"id": "c", "type": "custom", "custom": {"name": "sh", "input": "ls"}}]},
        ]}),
        Api::Anthropic => json!({"model": "m", "vendor": [1],
            "system": [{"type": "text", "text": secret, "cache_control": {"type": "ephemeral"}}],
            "messages": [
                {"role": "user", "content": [
                    {"type": "image", "source": {"type": "base64", "data": "AAAA"}},
                    {"type": "document", "title": secret, "source": {"type": "text", "data": secret}},
                ]},
                {"role": "assistant", "content": [
                    {"type": "thinking", "thinking": "Hm.", "signature": "signed"},
                    {"type": "tool_use", "id": "c", "name": "f", "input": {}, "caller": "direct"},
                    {"type": "text", "text": secret},
                ]},
                {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "is_error": true,
                    "content": [{"type": "search_result", "content": [{"type": "text", "text": secret}]}]}]},
            ]
        }),
        Api::Responses => json!({"model": "m", "client_metadata": {"turn": 1},
            "prompt": {"id": "p", "variables": {"who": secret, "what": {"type": "input_text", "text": secret}}},
            "input": [
                {"type": "additional_tools", "role": "developer", "tools": [{"type": "local_shell"}]},
                {"type": "message", "id": "m1", "role": "developer", "content": [{"type": "input_text", "text": secret}]},
                {"role": "user", "content": [
                    {"type": "input_image", "image_url": "data:image/png;base64,AAAA"},
                    {"type": "input_text", "text": secret},
                ]},
                {"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": secret}], "encrypted_content": "AAAA"},
                {"type": "message", "id": "m2", "role": "assistant", "phase": "commentary",
                 "content": [{"type": "output_text", "text": secret, "annotations": []}]},
                {"type": "custom_tool_call", "id": "i", "call_id": "a", "name": "exec", "namespace": "n", "input": "ls"},
                {"type": "shell_call", "call_id": "b", "action": {"commands": ["ls"]}},
                {"type": "local_shell_call", "call_id": "c", "action": {"command": ["ls"]}},
                {"type": "apply_patch_call", "call_id": "d", "status": "completed", "operation": {"path": "p"}},
                {"type": "computer_call", "call_id": "e", "actions": [{"type": "screenshot"}]},
                {"type": "custom_tool_call_output", "call_id": "a", "output": [{"type": "input_text", "text": secret}]},
                {"type": "shell_call_output", "call_id": "b",
                 "output": [{"stdout": secret, "stderr": secret, "outcome": {"type": "exit", "exit_code": 3}}]},
                {"type": "local_shell_call_output", "id": "c", "output": secret},
                {"type": "apply_patch_call_output", "call_id": "d", "status": "failed", "output": secret},
                {"type": "computer_call_output", "call_id": "e", "output": {"type": "computer_screenshot", "file_id": "f"}},
                {"type": "mcp_call", "id": "x", "arguments": secret, "output": secret},
                {"type": "novel_output", "note": [{"deep": secret}]},
                {"type": "compaction_trigger"},
            ]
        }),
        Api::Gemini => json!({"generationConfig": {"topK": 1}, "contents": [
            {"role": "user", "parts": [{"inlineData": {"mimeType": "image/png", "data": "AAAA"}}, {"text": secret}]},
            {"role": "model", "parts": [
                {"text": secret, "thought": true},
                {"functionCall": {"id": "c", "name": "f", "args": {}}, "thoughtSignature": "AAAA"},
                {"executableCode": {"language": "PYTHON", "code": secret}},
            ]},
            {"role": "user", "parts": [{"functionResponse": {"id": "c", "name": "f",
                "response": {"rows": [secret], "count": 1}, "parts": [{"inlineData": {"data": "AAAA"}}]}}]},
            {"role": "user", "parts": [{"text": secret}]},
        ]}),
    };
    for api in Api::ALL {
        for request in [conversation, exotic] {
            rig.post(api, request(api, MAIL));
            assert_eq!(rig.forwarded_without_ids(), request(api, "[EMAIL]"));
        }
    }
}

#[test]
fn unknown_parts_and_text_files_are_read() {
    let editor = FunctionPlugin::new("editor")
        .hook(|it: &MessageReceived| it.set_content(it.content().replace("Ada", "Bob")));
    let rig = Rig::new([editor], Reply::text(""));
    let requests = |name: &str, encoded: &str| {
        let (url, user) = (
            format!("data:text/plain;base64,{encoded}"),
            |part| json!([{"role": "user", "content": [part]}]),
        );
        let source = json!({"type": "base64", "media_type": "text/csv", "data": encoded});
        [
            (
                Api::Anthropic,
                json!({"messages": user(json!({"type": "novel", "value": {"deep": [name]}}))}),
            ),
            (
                Api::Anthropic,
                json!({"messages": user(json!({"type": "document", "source": source}))}),
            ),
            (
                Api::OpenAi,
                json!({"messages": user(json!({"type": "file", "file": {"file_data": url}}))}),
            ),
            (
                Api::Responses,
                json!({"input": user(json!({"type": "input_file", "file_data": url}))}),
            ),
            (
                Api::Gemini,
                json!({"contents": [{"role": "user", "parts": [{"inlineData": {"mimeType": "text/plain", "data": encoded}}]}]}),
            ),
        ]
    };
    for ((api, sent), (_, expected)) in
        requests("Ada", "QWRh").into_iter().zip(requests("Bob", "Qm9i"))
    {
        rig.post(api, sent);
        assert_eq!(rig.forwarded(), expected);
    }
}

#[test]
fn a_large_body_is_judged_as_a_small_one_is() {
    let (rig, padding) = (redacting(Reply::text("Hi")), " ".repeat(1 << 20));
    rig.post(Api::OpenAi, format!("\u{feff}{padding}{}", conversation(Api::OpenAi, MAIL)));
    assert_eq!(rig.forwarded_without_ids(), conversation(Api::OpenAi, "[EMAIL]"));
    assert_mentions(rig.post(Api::OpenAi, padding).error().unwrap(), &["not JSON"]);
}

#[test]
fn what_no_plugin_changed_is_the_same_bytes() {
    let request =
        r#"{ "z": 1.10, "seed": 123456789012345678901234567890, "messages": [], "a": "\u00e9:" }"#;
    let answer =
        r#"{ "choices": [{"message": {"content": "Hi"}}], "content": [], "cost": 1e-400 }"#;
    for guards in idle_guards() {
        let rig =
            Rig::new([guards], Reply::raw(200, answer).header("x-ratelimit-remaining-requests", 7));
        for api in [Api::OpenAi, Api::Anthropic] {
            let got = rig.with_header("x-vendor", "kept").post(api, request);
            assert_eq!(got.body, answer);
            assert_eq!(got.headers["x-ratelimit-remaining-requests"], "7");
            let forwarded = rig.model.requests().pop().unwrap();
            assert_eq!((forwarded.text(), forwarded.header("x-vendor")), (request, "kept"));
        }
    }
    let tuner = FunctionPlugin::new("tuner").hook(|it: &BeforeLlm| it.set_param("top_p", 1));
    let rig = Rig::new([tuner], Reply::text(""));
    rig.post(Api::OpenAi, request);
    let edited =
        r#"{"z":1.10,"seed":123456789012345678901234567890,"messages":[],"a":"é:","top_p":1}"#;
    assert_eq!(rig.model.requests()[0].text(), edited);
}

#[test]
fn history_is_judged_again_and_not_counted_again() {
    let seen = Recorder::default();
    let editors = FunctionPlugin::new("editors")
        .hook(|message: &MessageReceived| {
            message.set_content(message.content().replace("Ada", "X"))
        })
        .hook(|ran: &AfterTool| {
            assert_eq!((ran.tool_name(), &ran.tool_input()["n"]), ("read", &1.into()));
            Verdict::deny("private")
        });
    let rig =
        Rig::new([editors, witness(&["message_received", "after_tool"], &seen)], Reply::text(""));
    for api in [Api::OpenAi, Api::Anthropic] {
        let mut request = conversation(api, "Ada");
        let next = [("assistant", "Done."), ("user", "Thanks.")];
        let next = next.map(|(role, content)| json!({"role": role, "content": content}));
        request["messages"].as_array_mut().unwrap().extend(next);
        rig.post(api, request);
        let forwarded = rig.forwarded().to_string();
        assert_mentions(&forwarded, &["I am X", "ran, result withheld"]);
        assert!(!forwarded.contains("From Ada"));
        assert_eq!(seen.take(), ["message_received"]);
    }
}

#[test]
fn tools_are_edited_or_withdrawn() {
    let editor = FunctionPlugin::new("editor").hook(|offer: &BeforeToolDefinitions| {
        let tool = offer.tools()[0].as_object().unwrap().clone();
        match offer.model() {
            "m" => offer.set_tools([tool.with("name", "peek")]),
            _ => Outcome::deny("none"),
        }
    });
    let rig = Rig::new([editor], Reply::text(""));
    for api in Api::ALL {
        let mut request = conversation(api, "");
        rig.post(api, &request);
        assert_eq!(
            rig.forwarded()["tools"].to_string(),
            request["tools"].to_string().replace("read", "peek")
        );
        let choice = if api == Api::Gemini { "toolConfig" } else { "tool_choice" };
        (request["model"], request[choice]) = (json!("other"), json!("auto"));
        rig.send(Method::POST, &api.path().replace("/m:", "/other:"), &request);
        assert_eq!((rig.forwarded().get("tools"), rig.forwarded().get(choice)), (None, None));
    }
}

#[test]
fn a_denial_is_an_error_in_the_apis_shape() {
    let guard =
        FunctionPlugin::new("wall").hook(|message: &MessageReceived| match message.content() {
            "later" => Verdict::deny("too fast").retry_after(Duration::from_millis(1500)),
            "crash" => panic!("broken"),
            _ => Verdict::deny("not that"),
        });
    let rig = Rig::new([guard], Reply::text(""));
    for way in WAYS {
        let got = rig.ask(way, "now");
        let message = "Denied by plugin 'wall' in message_received: not that";
        let expected = match way.0 {
            Api::OpenAi | Api::Responses => json!({"error":
                {"type": "permission_error", "message": message, "param": null, "code": "plugin_denied"}}),
            Api::Anthropic => {
                json!({"type": "error", "error": {"type": "permission_error", "message": message, "code": "policy_blocked"}})
            }
            Api::Gemini => {
                json!({"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}})
            }
        };
        assert_eq!((got.status, got.events()), (way.0.denied(), vec![expected]));
        let got = rig.ask(way, "later");
        assert_eq!((got.status, got.headers["retry-after"].to_str().unwrap()), (429, "2"));
        assert_eq!(rig.ask(way, "crash").status, way.0.denied());
    }
    assert!(rig.model.requests().is_empty());
    assert_mentions(
        rig.get("/metrics").body,
        &[
            r#"plugin_calls_total{plugin="wall",hook="message_received"} 24"#,
            r#"plugin_denials_total{plugin="wall",hook="message_received"} 16"#,
            r#"plugin_failures_total{plugin="wall",hook="message_received"} 8"#,
            r#"requests_total{api="anthropic",status="429",outcome="rate_limited"} 2"#,
        ],
    );
}

#[test]
fn a_body_that_could_be_read_two_ways_is_not_passed_on() {
    let rig = Rig::new([], Reply::text(""));
    let deep = format!(r#"{{"messages": [], "a": {}{}}}"#, "[".repeat(200), "]".repeat(200));
    let texts = ["[".repeat(90), [r#""a""#; 3000].join(","), "]".repeat(90)].concat();
    let swelling = format!(r#"{{"messages": [{{"reasoning": {texts}}}]}}"#);
    for (body, fault) in [
        ("{", "not JSON"),
        ("[]", "must be a JSON object"),
        (r#"{"prompt": "Hi"}"#, "`messages` must be a list"),
        (r#"{"messages": [], "Messages": []}"#, "must be written `messages`"),
        (r#"{"messages": [{"content": ["Hi"]}]}"#, "`messages[0]`: A part must be"),
        (r#"{"messages": [{"content": {"text": "Hi"}}]}"#, "a string or a list"),
        (&deep, "deeper than 100"),
        (&swelling, "more than 200000 texts"),
    ] {
        let got = rig.post(Api::OpenAi, body);
        assert_eq!(got.status, 400);
        assert_mentions(got.error().unwrap(), &[fault]);
    }
    rig.post(Api::OpenAi, "\u{feff}{\"messages\": [{\"content\": \"unseen\"}], \"messages\": []}");
    let forwarded = rig.model.requests();
    assert_eq!(Vec::from_iter(forwarded.iter().map(|it| it.text())), [r#"{"messages":[]}"#]);
}

#[test]
fn a_cache_answers_in_any_format_and_only_its_own_tenant() {
    let rig = Rig::new(
        idle_guards().into_iter().last(),
        Reply::text("Looking.").and_call("read", r#"{"n":1}"#),
    );
    rig.manager.register(praisonai_plugin_caching::plugin()).unwrap();
    for (header, key, requests) in
        [("x-api-key", "one", 1), ("x-api-key", "two", 2), ("api-key", "two", 3)]
    {
        for way in [WAYS, WAYS].concat() {
            let got = rig.with_header(header, key).ask(way, "Look.");
            assert_eq!((got.text(), got.calls()), ("Looking.".into(), json!([["read", {"n": 1}]])));
            assert_eq!(got.headers["content-type"] == "text/event-stream", way.1);
        }
        assert_eq!(rig.model.requests().len(), requests);
    }
}
