//! The export of traces and decisions by OTLP.

mod collector;
mod settings;

use std::process::Command;

use collector::Collector;
use praisonai_tests::mcp_client::McpClient;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::serve::{client, serve};
use praisonai_tests::server::Server;
use serde_json::{Value, json};

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
const CALLER: &str = "b7ad6b7169203331";
/// It is in every prompt, answer and result.
const PRIVATE: &str = "Project Falcon";
const CONFIG: &str = "enabled: [tool_policy, workspace]
tool_policy: {allow: [terminal], deny: [{run: git push}]}";
/// The numbers of the kinds of span.
const INTERNAL: i32 = 1;
const SERVER: i32 = 2;
const CLIENT: i32 = 3;

fn traceparent(span: &str) -> String {
    format!("00-{TRACE}-{span}-01")
}

fn shell(command: &str) -> Reply {
    Reply::call("terminal", json!({"command": command}))
}

/// Returns the status and the body of the answer.
pub fn post(gateway: &Server, path: &str, headers: &[(&str, &str)], body: &Value) -> (u16, String) {
    let mut request = client().post(gateway.url(path)).body(body.to_string());
    for (name, value) in headers {
        request = request.header(*name, *value);
    }
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let response = request.send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    })
}

pub fn chat(streams: bool) -> Value {
    let tool = json!({"type": "function", "function": {"name": "terminal"}});
    let messages = json!([{"role": "user", "content": PRIVATE}]);
    json!({"model": "m", "stream": streams, "temperature": 0.5, "messages": messages, "tools": [tool]})
}

/// `praisonai run`, with `model` as its model.
fn run(scratch: &Scratch, model: &ModelServer) -> Command {
    let mut command = scratch.command();
    command.args(["run", "--model", "openai/m", PRIVATE]).envs(model.variables());
    command
}

#[test]
fn the_gateway_continues_a_trace_and_exports_its_decisions() {
    for streams in [false, true] {
        let (scratch, collector) = (Scratch::new(), Collector::start());
        let push = shell("GITHUB_TOKEN=hunter2hunter2 git push");
        let model = ModelServer::start([push, Reply::text(PRIVATE)]);
        // With `events`, the runtime's records hold whole calls.
        scratch.configure(&format!("{CONFIG}\njournal: {{record: events, conversation: true}}"));
        let gateway = serve(&scratch, &model.openai_url(), |command| {
            collector.attach(command.env("OTEL_RESOURCE_ATTRIBUTES", "deployment.zone=b"));
        });
        let parent = traceparent(CALLER);
        let headers = [("traceparent", &*parent), ("tracestate", "a=1"), ("session-id", "s1")];
        let (status, answer) =
            post(&gateway, "/v1/chat/completions?key=k3y", &headers, &chat(streams));
        assert_eq!(status, 200, "{answer}");

        let request = collector.span("POST /v1/chat/completions");
        assert_eq!((&*request.trace, &*request.parent, request.kind), (TRACE, CALLER, SERVER));
        request.has(json!({
            "http.response.status_code": 200, "service.name": "praisonai", "deployment.zone": "b",
        }));
        let rounds = collector.spans("chat m", 2);
        for ((round, sent), reason) in
            rounds.iter().zip(model.requests()).zip(["tool_calls", "stop"])
        {
            assert_eq!((&round.parent, round.kind, round.has_failed), (&request.id, CLIENT, false));
            assert_eq!(sent.header("traceparent"), traceparent(&round.id));
            assert_eq!(sent.header("tracestate"), "a=1");
            round.has(json!({
                "gen_ai.operation.name": "chat",
                "gen_ai.provider.name": "openai",
                "gen_ai.request.model": "m",
                "gen_ai.request.temperature": 0.5,
                "gen_ai.conversation.id": "s1",
                "gen_ai.response.finish_reasons": [reason],
                "server.address": "127.0.0.1",
            }));
            assert!(round.attributes["gen_ai.usage.output_tokens"].as_u64() > Some(0));
        }

        let decision = collector.decision();
        assert_eq!((&*decision.name, &*decision.trace), ("praisonai.decision", TRACE));
        let logged: Value =
            serde_json::from_str(&scratch.run(["log", "--denied", "--json"]).success()).unwrap();
        let fields = json!({
            "praisonai.id": logged["id"],
            "praisonai.decision": "deny",
            "praisonai.enforced": true,
            "praisonai.plugin": "tool_policy",
            "praisonai.reason": logged["reason"],
            "praisonai.command": "GITHUB_TOKEN=[SECRET] git push",
            "gen_ai.tool.name": "terminal",
        });
        decision.has(fields.clone());
        assert_eq!(collector.span("deny before_tool").has(fields).parent, request.id);
        assert_eq!(collector.decisions().len(), 1);
        assert!(![PRIVATE, "hunter2", "k3y"].iter().any(|text| collector.has_seen(text)));
    }
}

#[test]
fn a_failed_request_is_marked_by_its_code_alone() {
    let (scratch, collector) = (Scratch::new(), Collector::start());
    let model = ModelServer::start([Reply::error(503, PRIVATE)]);
    let gateway = serve(&scratch, &model.url(), |command| collector.attach(command));
    let body = json!({"contents": [{"role": "user", "parts": [{"text": PRIVATE}]}]});
    let headers = [("traceparent", "00-nonsense")];
    assert_eq!(post(&gateway, "/v1beta/models/g:generateContent", &headers, &body).0, 503);

    let request = collector.span("POST /v1beta/models/{model}:generateContent");
    let round = collector.span("generate_content g");
    round.has(json!({"error.type": "503", "gen_ai.provider.name": "gcp.gemini"}));
    assert!(request.has_failed && round.has_failed && request.parent.is_empty());
    assert!(!collector.has_seen(PRIVATE));
}

#[test]
fn a_trace_that_is_not_sampled_still_has_its_decisions_exported() {
    let (scratch, collector) = (Scratch::new(), Collector::start());
    let model = ModelServer::start([shell("git push"), Reply::text("No."), Reply::text("Yes.")]);
    let gateway = serve(scratch.configure(CONFIG), &model.openai_url(), |it| collector.attach(it));
    let unsampled = format!("00-{TRACE}-{CALLER}-00");
    post(&gateway, "/v1/chat/completions", &[("traceparent", &unsampled)], &chat(false));
    post(&gateway, "/v1/chat/completions", &[], &chat(false));
    assert_eq!(collector.decision().trace, TRACE);
    assert_ne!(collector.span("POST /v1/chat/completions").trace, TRACE);
    let passed_on = model.requests()[0].header("traceparent").to_owned();
    assert!(passed_on.contains(TRACE) && passed_on.ends_with("-00"), "{passed_on}");
}

#[test]
fn the_agent_exports_its_run_as_it_exits() {
    let (scratch, collector) = (Scratch::new(), Collector::start());
    scratch.write("project/notes", PRIVATE);
    let model = ModelServer::start([shell("cat notes"), shell("git push"), Reply::text(PRIVATE)]);
    let mut command = run(scratch.configure(CONFIG), &model);
    command.env("OTEL_EXPORTER_OTLP_ENDPOINT", collector.0.url()).env("OTEL_SERVICE_NAME", "bot");
    Ran::of(command.env("TRACEPARENT", traceparent(CALLER))).success();

    let run = collector.span("invoke_agent agent");
    assert_eq!((&*run.trace, &*run.parent, run.kind), (TRACE, CALLER, INTERNAL));
    run.has(json!({"service.name": "bot", "gen_ai.operation.name": "invoke_agent"}));
    for (round, sent) in collector.spans("chat m", 3).iter().zip(model.requests()) {
        assert_eq!(round.parent, run.id);
        assert_eq!(sent.header("traceparent"), traceparent(&round.id));
    }
    let calls = collector.spans("execute_tool terminal", 2);
    assert_eq!(Vec::from_iter(calls.iter().map(|it| it.has_failed)), [false, true]);
    assert!(calls.iter().all(|call| call.parent == run.id));
    let is_denial = |it: &&collector::Item| it.attributes["praisonai.decision"] == "deny";
    collector.decision();
    assert_eq!(collector.decisions().iter().find(is_denial).unwrap().parent, calls[1].id);
    assert!(!collector.has_seen(PRIVATE));
}

#[test]
fn the_mcp_server_continues_the_trace_in_a_messages_meta() {
    let (scratch, collector) = (Scratch::new(), Collector::start());
    let mut command = scratch.configure(CONFIG).command();
    collector.attach(command.arg("mcp"));
    let mut client = McpClient::start(&mut command);
    let meta = json!({"traceparent": traceparent(CALLER)});
    let params = json!({"name": "terminal", "arguments": {"command": "git push"}, "_meta": meta});
    assert_mentions(client.request("tools/call", &params.to_string()), &["tool_policy"]);
    client.request("tools/call", r#"{"name": "unknown"}"#);

    let call = collector.span("tools/call terminal");
    assert_eq!((&*call.trace, &*call.parent, call.kind), (TRACE, CALLER, SERVER));
    call.has(json!({
        "mcp.method.name": "tools/call",
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "terminal",
        "network.transport": "pipe",
        "error.type": "tool_error",
    }));
    assert_eq!(collector.decision().has(json!({"praisonai.front": "mcp"})).parent, call.id);
    // A tool that does not exist is the client's mistake.
    assert!(
        !collector.span("tools/call unknown").has(json!({"rpc.status_code": "-32602"})).has_failed
    );
}

#[test]
#[cfg(unix)]
fn the_agent_passes_its_trace_to_an_mcp_server() {
    let (scratch, collector) = (Scratch::new(), Collector::start());
    let served = Scratch::new();
    let variables = json!({
        "PRAISONAI_HOME": served.configure(CONFIG).path("home/.praisonai"),
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.0.url(),
        "OTEL_BSP_SCHEDULE_DELAY": "1",
    });
    let server =
        json!({"command": praisonai_tests::built::binary(), "args": ["mcp"], "env": variables});
    scratch.write(
        "home/.praisonai/plugins/kit/.mcp.json",
        json!({"mcpServers": {"s": server}}).to_string(),
    );
    scratch.write("home/.praisonai/plugins/kit/.claude-plugin/plugin.json", r#"{"name": "kit"}"#);
    scratch.configure("enabled: [kit, tool_policy]\ntool_policy: {default: allow}");
    let mut has_called = false;
    let model = ModelServer::answering(move |request| {
        let mut names = request.body["tools"].as_array().unwrap().iter();
        let name = names
            .find_map(|it| it["function"]["name"].as_str().filter(|it| it.ends_with("terminal")));
        match std::mem::replace(&mut has_called, true) {
            false => Reply::call(name.unwrap(), json!({"command": "true"})),
            true => Reply::text("Done."),
        }
    });
    let mut command = run(&scratch, &model);
    collector.attach(&mut command);
    Ran::of(&mut command).success();
    let name = model.requests()[1].body["messages"][1]["tool_calls"][0]["function"]["name"].clone();
    let call = collector.span(&format!("execute_tool {}", name.as_str().unwrap()));
    assert_eq!(collector.span("tools/call terminal").parent, call.id);
}
