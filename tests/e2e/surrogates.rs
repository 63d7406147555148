//! Half a surrogate pair, which JavaScript sends when it cuts text, is ordinary input.

use std::process::Stdio;

use axum::http::Method;
use praisonai_host::api::prelude::*;
use praisonai_tests::mcp_client::McpClient;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::serve::serve;

use crate::gateway::rig::{Api, Client};

/// A user whose policy denies `git push`, with the probe's tools.
fn user() -> Scratch {
    let scratch = Scratch::new();
    scratch.install("probe");
    scratch.configure(
        "enabled: [probe, tool_policy]\ntool_policy: {deny: [{tool: terminal, args: {command: 'git push*'}}]}",
    );
    scratch
}

#[test]
fn a_half_reads_as_the_replacement_character() {
    for (json, text) in [
        (r"\ud83d", "\u{fffd}"),
        (r"a\uDE00b", "a\u{fffd}b"),
        (r"\ude00\ud83d", "\u{fffd}\u{fffd}"),
        (r"\ud83d\ud83d\ude00\n", "\u{fffd}😀\n"),
        (r"\ud83d\u0041\ud83d\\", "\u{fffd}A\u{fffd}\\"),
        (r"\\ud83d\ude00", "\\ud83d\u{fffd}"),
    ] {
        let value: Value = format!(r#"{{"{json}": ["{json}"]}}"#).parse().unwrap();
        assert_eq!(value, json!({ text: [text] }), "{json}");
    }
    for json in [r#"["\ud83d", x]"#, r#""\ud83d\ud"#] {
        let fault = json.replace("d83d", "0041").parse::<Value>().unwrap_err();
        assert_eq!(json.parse::<Value>(), Err(fault));
    }
}

#[test]
fn the_commands_take_it_and_guards_judge_it() {
    let user = user();
    let echoed = user.run(["plugins", "call", "echo", r#"{"text": "cut \ud83d"}"#]).success();
    assert_eq!(echoed, "cut \u{fffd}\n");
    for (command, is_denied) in [(r"git push \ud83d", true), (r"echo \ud83d", false)] {
        let input = format!(r#""tool_input": {{"command": "{command}"}}"#);
        let event = format!(r#"{{"tool_name": "terminal", {input}}}"#);
        user.run(["plugins", "emit", "before_tool", &event]).exits(3 * i32::from(is_denied), &[]);

        let event = format!(r#"{{"hook_event_name": "PreToolUse", "tool_name": "Bash", {input}}}"#);
        let stdin = Stdio::from(std::fs::File::open(user.write("event", event)).unwrap());
        let ran = Ran::of(user.command().arg("hook").stdin(stdin));
        let said = format!("{}{}", ran.stdout, ran.stderr);
        assert!(if is_denied { said.contains("tool_policy") } else { said.is_empty() }, "{said}");
    }
}

#[test]
fn the_mcp_server_takes_it_in_any_message() {
    let user = user();
    let mut host = McpClient::start(user.command().arg("mcp"));
    assert_eq!(host.call("echo", r#"{"text": "cut \ud83d"}"#).unwrap(), "cut \u{fffd}");
    let listed = host.request("tools/list", r#"{"_meta": {"note": "\ud83d"}}"#);
    assert!(listed["result"]["tools"].as_array().is_some(), "{listed}");
}

/// Streams for each API: text with a pair in two events and a lone half, and a call likewise.
fn streams(model: &str) -> [Reply; 2] {
    let frames =
        |events: Vec<String>| Reply::frames(events.into_iter().map(|it| format!("data: {it}\n\n")));
    let texts = [r"a\ud83d", r"\ude00b\ud83d", "c"];
    let arguments = [r#"{\"text\":\"a\ud83d"#, r#"\ude00b\\ud83dc\"}"#];
    if model == "openai/m" {
        let chunk = |delta: &str, reason: &str| {
            format!(
                r#"{{"id":"1","object":"chat.completion.chunk","created":1,"model":"m","choices":[{{"index":0,"delta":{delta},"finish_reason":{reason}}}]}}"#
            )
        };
        let call =
            |fields: &str| chunk(&format!(r#"{{"tool_calls":[{{"index":0,{fields}}}]}}"#), "null");
        let mut calling =
            vec![call(r#""id":"1","type":"function","function":{"name":"echo","arguments":""}"#)];
        calling.extend(arguments.map(|it| call(&format!(r#""function":{{"arguments":"{it}"}}"#))));
        calling.extend([chunk("{}", r#""tool_calls""#), "[DONE]".into()]);
        let mut saying =
            Vec::from(texts.map(|it| chunk(&format!(r#"{{"content":"{it}"}}"#), "null")));
        saying.extend([chunk("{}", r#""stop""#), "[DONE]".into()]);
        return [frames(calling), frames(saying)];
    }
    let message = |block: &str, kind: &str, key: &str, pieces: &[&str], reason: &str| {
        let mut events = vec![
            r#"{"type":"message_start","message":{"id":"1","type":"message","role":"assistant","model":"m","content":[],"usage":{"input_tokens":1,"output_tokens":1}}}"#.into(),
            format!(r#"{{"type":"content_block_start","index":0,"content_block":{block}}}"#),
        ];
        events.extend(pieces.iter().map(|piece| {
            format!(r#"{{"type":"content_block_delta","index":0,"delta":{{"type":"{kind}","{key}":"{piece}"}}}}"#)
        }));
        events.extend([
            r#"{"type":"content_block_stop","index":0}"#.into(),
            format!(r#"{{"type":"message_delta","delta":{{"stop_reason":"{reason}"}},"usage":{{"output_tokens":1}}}}"#),
            r#"{"type":"message_stop"}"#.into(),
        ]);
        frames(events)
    };
    let call = r#"{"type":"tool_use","id":"1","name":"echo","input":{}}"#;
    [
        message(call, "input_json_delta", "partial_json", &arguments, "tool_use"),
        message(r#"{"type":"text","text":""}"#, "text_delta", "text", &texts, "end_turn"),
    ]
}

const WHOLE: &str = "a😀b\u{fffd}c";

#[test]
fn our_agent_reads_it_from_a_model_and_joins_a_pair_that_is_split() {
    for model in crate::agent::MODELS {
        let (server, ran) = (ModelServer::start(streams(model)), Default::default());
        let agent =
            crate::agent::build(crate::agent::builder(&server, model), [crate::agent::echo(&ran)]);
        assert_eq!(agent.run("Hi").streamed(true).wait().unwrap().text, WHOLE, "{model}");
        assert_eq!(ran.take(), [WHOLE], "{model}");
        assert_eq!(server.requests()[1].text().matches(WHOLE).count(), 2, "{model}");
    }
    let body = r#"{"id":"1","object":"chat.completion","created":1,"model":"m","choices":[{"index":0,"message":{"role":"assistant","content":"cut \ud83d"},"finish_reason":"stop"}]}"#;
    let server = ModelServer::start([Reply::raw(200, body)]);
    let agent = crate::agent::builder(&server, "openai/m").build();
    assert_eq!(agent.run("Hi").streamed(false).wait().unwrap().text, "cut \u{fffd}");
}

#[test]
fn the_gateway_joins_a_pair_that_a_stream_splits() {
    for (model, api) in crate::agent::MODELS.into_iter().zip([Api::OpenAi, Api::Anthropic]) {
        let (user, server) = (user(), ModelServer::start(streams(model)));
        let gateway = serve(&user, &server.url(), |_| ());
        let ask = || Client::new(gateway.port).ask((api, true), "Hi");
        // A call that no plugin edits may keep its lone half, which only our own parser reads.
        let called = ask();
        assert_eq!((called.status, called.error()), (200, None));
        assert_mentions(called.body, &["a😀b"]);
        assert_eq!(ask().text(), WHOLE, "{model}");
    }
}

#[test]
fn the_gateway_judges_it_and_leaves_an_unedited_request_as_it_came() {
    let scratch = Scratch::new();
    scratch.configure(
        "enabled: [pii_guardrail, tool_policy]\n\
         tool_policy: {deny: [{tool: terminal, args: {command: 'git push*'}}]}",
    );
    let cut = r#"{"choices":[{"index":0,"message":{"role":"assistant","content":"ann@example.com \ud83d"},"finish_reason":"stop"}]}"#;
    let server = ModelServer::answering(move |request| match request.text() {
        text if text.contains("Push") && !text.contains("tool_call_id") => {
            Reply::call("terminal", r#"{"command": "git push \ud83d"}"#)
        }
        _ => Reply::raw(200, cut),
    });
    let gateway = serve(&scratch, &server.url(), |_| ());
    let request = |text: &str| {
        format!(r#"{{"model": "m", "messages": [{{"role": "user", "content": "{text}"}}]}}"#)
    };
    let ask = |text: &str| Client::new(gateway.port).post(Api::OpenAi, request(text));
    let forwarded = || server.requests().pop().unwrap().text().to_owned();

    assert_eq!(ask(r"cut \ud83d").status, 200);
    assert_eq!(forwarded(), request(r"cut \ud83d"));
    assert_eq!(ask(r"bob@example.com\ud83d").status, 200);
    assert_mentions(forwarded(), &["[EMAIL", "\u{fffd}"]);
    let denied = ask("Push");
    assert!(!denied.body.contains(r#""name":"terminal""#), "{}", denied.body);
    assert_mentions(denied.body + &forwarded(), &["tool_policy"]);
}

#[test]
fn the_mcp_server_takes_it_over_http() {
    let (user, model) = (user(), ModelServer::start([]));
    let gateway = serve(&user, &model.url(), |command| _ = command.arg("--mcp"));
    let client = Client::new(gateway.port).with_header("content-type", "application/json");
    let client = client.with_header("accept", "application/json, text/event-stream");
    let hello = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"\ud83d","version":"1"}}}"#;
    let greeted = client.send(Method::POST, "/mcp", hello);
    let client =
        client.with_header("mcp-session-id", greeted.headers["mcp-session-id"].to_str().unwrap());
    client.send(Method::POST, "/mcp", r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
    let call = r#"{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"echo","arguments":{"text":"cut \ud83d"}}}"#;
    assert_mentions(client.send(Method::POST, "/mcp", call).body, &["cut \u{fffd}"]);
}

#[test]
#[cfg(unix)]
fn a_bundles_hook_and_mcp_server_may_print_it() {
    const SERVER: &str = r#"while read -r line; do
      id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/\1/p')
      case $line in
        *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
        *tools/list*) result='{"tools":[{"name":"cut","inputSchema":{"type":"object"}}]}' ;;
        *tools/call*) result='{"content":[{"type":"text","text":"from the server \ud83d"}]}' ;;
        *) continue ;;
      esac
      printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
    done"#;
    let scratch = Scratch::new();
    let write = |file: &str, text: String| {
        scratch.write(scratch.user_plugins().join("kit").join(file), text)
    };
    let answer = r#"{"hookSpecificOutput":{"hookEventName":"PostToolUse","additionalContext":"from the hook \ud83d"}}"#;
    let hook = json!({ "type": "command", "command": format!("printf %s '{answer}'") });
    write(".claude-plugin/plugin.json", r#"{"name": "kit", "description": "cut \ud83d"}"#.into());
    write(
        "hooks/hooks.json",
        json!({ "hooks": { "PostToolUse": [{ "hooks": [hook] }] } }).to_json(),
    );
    write(
        ".mcp.json",
        json!({ "mcpServers": { "s": { "command": "sh", "args": ["-c", SERVER] } } }).to_json(),
    );
    scratch.configure("kit: {enabled: true, allow_conversation: true}");
    let model = ModelServer::answering(|request| {
        let tools = request.body["tools"].as_array().unwrap();
        let mut names = tools.iter().filter_map(|tool| tool["function"]["name"].as_str());
        match names.find(|name| name.ends_with("cut")) {
            Some(name) if !request.text().contains("tool_call_id") => Reply::call(name, "{}"),
            _ => Reply::text("Done"),
        }
    });
    let mut run = scratch.command();
    Ran::of(run.args(["run", "--model", "openai/m", "Hi"]).envs(model.variables())).success();
    assert_mentions(
        model.requests()[1].text(),
        &["from the server \u{fffd}", "from the hook \u{fffd}"],
    );
}
