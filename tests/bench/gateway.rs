//! `praisonai serve`, against nginx as a bare proxy in front of the same upstream.

mod agents;
mod conversation;
mod nginx;

use std::time::Duration;

use axum::body::Body;
use axum::http::Uri;
use futures::StreamExt;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::scratch::{Ran, Scratch};
use praisonai_tests::serve::{client, hold_streams, memory, serve};
use praisonai_tests::server::Server;
use praisonai_tests::tools;
use serde_json::json;
use tokio::runtime::Runtime;

use crate::peers::Peers;
use crate::report::{Row, Unit};
use crate::timing::median;
use conversation::{APIS, Api};
use nginx::Nginx;

const PATH: &str = "/v1/chat/completions";
const ANSWER: &str = r#"{"id":"chatcmpl-1","object":"chat.completion","created":1700000000,"model":"m","choices":[{"index":0,"message":{"role":"assistant","content":"Paris is the capital of France."},"finish_reason":"stop"}],"usage":{"prompt_tokens":14,"completion_tokens":8,"total_tokens":22}}"#;
const BUILT_INS: &str = "pii_guardrail, tool_policy, loop_detection, metrics";
const POLICY: &str = "tool_policy: {presets: [secrets, destructive], deny: [{run: git push}]}";
const RESULTS: usize = 120;
const ROUNDS: usize = 3;
const MEMORY_BUDGET: f64 = 50e6;

pub fn rows(_: &Peers) -> Vec<Row> {
    let scratch = Scratch::new();
    for library in ["path_guard", "safety_guardrail", "token_counter"] {
        scratch.install(library);
    }
    scratch.configure(
        "enabled: [pii_guardrail, metrics, path_guard, safety_guardrail, token_counter]\n\
         safety_guardrail: {allow_conversation: true}\n\
         token_counter: {allow_conversation: true}",
    );
    let upstream = Nginx::answering(&scratch, ANSWER);
    let (small, peak) = compare(&scratch, "a small request resent", upstream.0.port, 0);
    let mut rows = vec![small.target(0.5), peak.against("the budget", MEMORY_BUDGET).target(1.0)];

    let (_runtime, port) = reading_upstream(|_| ANSWER);
    for (work, bytes) in [("400 KB resent", 400_000), ("4 MB resent", 4_000_000)] {
        rows.extend(<[Row; 2]>::from(compare(&scratch, work, port, bytes)));
    }
    rows.push(streams());
    rows.extend(numbers());
    rows
}

/// Coding conversations. Each request has one more turn than the last, with text that is new.
pub fn conversation_rows(_: &Peers) -> Vec<Row> {
    let (_runtime, upstream) =
        reading_upstream(|path| APIS.iter().find(|api| api.path == path).unwrap().answer);
    let row = |api: &'static Api, plugins: &str, config: &str| {
        let scratch = Scratch::new();
        scratch.install("result_guard");
        scratch.configure(&format!("enabled: [{BUILT_INS}]\n{POLICY}\n{config}"));
        let gateway = quiet_gateway(&scratch, &format!("http://127.0.0.1:{upstream}"));
        let nginx = Nginx::proxy(&scratch, upstream);
        let rate =
            |server: &Server| agents::rate(server.port, api, RESULTS, Duration::from_secs(2));
        let [ours, theirs] = in_turns([&gateway, &nginx.0], rate);
        let (name, agents) = (api.name, agents::AGENTS);
        let work = format!(
            "Gateway, {plugins}, {name}, {agents} conversations of 400 KB and {RESULTS} results, grown by a new turn"
        );
        Row::new(work, ours, Unit::PerSecond).against("nginx", theirs).target(0.5)
    };
    let isolated = "result_guard: {enabled: true, isolation: process}";
    let mut rows = Vec::from_iter(APIS.iter().map(|api| row(api, "4 built-ins", "")));
    rows.insert(1, row(&APIS[0], "4 built-ins and an isolated guard", isolated));
    rows
}

/// An upstream that reads each body to its end. nginx would answer before it had.
fn reading_upstream(answer: fn(&str) -> &'static str) -> (Runtime, u16) {
    let runtime = Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let port = listener.local_addr().unwrap().port();
    let reader = axum::Router::new().fallback(async move |uri: Uri, body: Body| {
        body.into_data_stream().count().await;
        answer(uri.path())
    });
    runtime.spawn(axum::serve(listener, reader).into_future());
    (runtime, port)
}

/// The median rate of each server, as they take turns.
fn in_turns(servers: [&Server; 2], rate: impl Fn(&Server) -> f64) -> [f64; 2] {
    let rounds = [(); ROUNDS].map(|()| servers.map(&rate));
    [0, 1].map(|side| median(rounds.iter().map(|round| round[side])))
}

/// The peak of a new gateway's memory, over one request with 23 MB of numbers.
fn numbers() -> [Row; 4] {
    let call = r#""messages":[{"role":"assistant","tool_calls":[{"id":"1","type":"function","function":{"name":"plot","arguments":"{\"points\":[NUMBERS]}"}}]},{"role":"tool","tool_call_id":"1","content":"Done."}]"#;
    let block = r#""messages":[{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"plot","input":{"points":[NUMBERS]}}]},{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":"Done."}]}]"#;
    let schema = r#""messages":[],"tools":[{"type":"function","function":{"name":"plot","parameters":{"enum":[NUMBERS]}}}]"#;
    let (runtime, upstream) =
        reading_upstream(|path| APIS.iter().find(|api| api.path == path).unwrap().answer);
    [
        ("an unknown key", &APIS[0], r#""messages":[],"points":[NUMBERS]"#),
        ("a tool's schema", &APIS[0], schema),
        ("a call's arguments", &APIS[0], call),
        ("a call's input, in Messages", &APIS[1], block),
    ]
    .map(|(place, api, fields)| {
        let scratch = Scratch::new();
        scratch.configure(&format!("enabled: [{BUILT_INS}]\n{POLICY}"));
        let gateway = quiet_gateway(&scratch, &format!("http://127.0.0.1:{upstream}"));
        let fields = fields.replace("NUMBERS", &("1,".repeat(11_500_000) + "0"));
        let body = format!(r#"{{"model":"m",{fields}}}"#);
        let size = body.len() as f64;
        let sent = async { client().post(gateway.url(api.path)).body(body).send().await };
        assert_eq!(runtime.block_on(sent).unwrap().status(), 200);
        let work = format!("Gateway, 4 built-ins, 23 MB of numbers in {place}: peak memory");
        let peak = Row::new(work, memory(&gateway, "VmHWM"), Unit::Bytes);
        peak.against("3 times the body", 3.0 * size).target(1.0)
    })
}

/// The rate, and the peak of the gateway's memory.
fn compare(scratch: &Scratch, work: &str, upstream: u16, bytes: usize) -> (Row, Row) {
    let gateway = quiet_gateway(scratch, &format!("http://127.0.0.1:{upstream}"));
    let nginx = Nginx::proxy(scratch, upstream);
    scratch.write("request.json", request(bytes));
    let [ours, theirs] = in_turns([&gateway, &nginx.0], |server| wrk(scratch, server));
    let work = format!("Gateway, 5 plugins, {work}, 16 connections");
    let peak = Row::new(format!("{work}: peak memory"), memory(&gateway, "VmHWM"), Unit::Bytes);
    (Row::new(work, ours, Unit::PerSecond).against("nginx", theirs), peak)
}

fn streams() -> Row {
    let answer = Reply::pieces(["a few words "; 200]).paced(Duration::from_millis(50));
    let (model, scratch) = (ModelServer::answering(move |_| answer.clone()), Scratch::new());
    let gateway =
        quiet_gateway(scratch.configure("enabled: [pii_guardrail, metrics]"), &model.url());
    let [peak] = hold_streams(&gateway.url(PATH), 1000, [100], || memory(&gateway, "VmHWM"));
    Row::new("Gateway, 1,000 streams being redacted: peak memory", peak, Unit::Bytes)
}

/// Neither side logs its requests.
fn quiet_gateway(scratch: &Scratch, upstream: &str) -> Server {
    serve(scratch, upstream, |command| _ = command.env("PRAISONAI_LOG", "warn"))
}

/// A question, after about `bytes` of conversation.
fn request(bytes: usize) -> String {
    let turns = (0..bytes / 2000).map(|turn| {
        let line = format!("In step {turn}, the function \"parse\" reads its input: it builds a tree, and returns it.\n");
        let role = ["user", "assistant"][turn % 2];
        json!({"role": role, "content": line.repeat(2000 / line.len())})
    });
    let question = json!({"role": "user", "content": "What is the capital of France?"});
    json!({"model": "m", "messages": Vec::from_iter(turns.chain([question]))}).to_string()
}

/// Requests per second, all of which must succeed.
fn wrk(scratch: &Scratch, server: &Server) -> f64 {
    let (mut wrk, script) = (tools::program("wrk", "wrk"), tools::script("post.lua"));
    wrk.args(["-t1", "-c16", "-d3s", "--timeout", "10s", "-s"]).arg(script).arg(server.url(PATH));
    let report = Ran::of(wrk.arg("--").arg(scratch.path("request.json"))).success();
    assert!(!report.contains("Non-2xx") && !report.contains("Socket errors"), "{report}");
    let rate = report.lines().find_map(|line| line.strip_prefix("Requests/sec:"));
    rate.unwrap().trim().parse().unwrap()
}
