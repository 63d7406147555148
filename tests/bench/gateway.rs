//! `praisonai serve` with five plugins, against nginx as a bare proxy in front of the same upstream.

use std::process::Command;
use std::time::Duration;

use axum::body::Body;
use futures::StreamExt;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::scratch::{Ran, Scratch};
use praisonai_tests::serve::{hold_streams, memory, serve};
use praisonai_tests::server::{Server, free_port};
use praisonai_tests::tools;
use serde_json::json;

use crate::peers::Peers;
use crate::report::{Row, Unit};
use crate::timing::median;

const PATH: &str = "/v1/chat/completions";
const ANSWER: &str = r#"{"id":"chatcmpl-1","object":"chat.completion","created":1700000000,"model":"m","choices":[{"index":0,"message":{"role":"assistant","content":"Paris is the capital of France."},"finish_reason":"stop"}],"usage":{"prompt_tokens":14,"completion_tokens":8,"total_tokens":22}}"#;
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
    let upstream = Nginx::start(&scratch, "1", "", &format!("return 200 '{ANSWER}';"));
    let (small, peak) = compare(&scratch, "small requests", upstream.0.port, 0);
    let mut rows = vec![small.target(0.5), peak.against("the budget", MEMORY_BUDGET).target(1.0)];

    // nginx would answer before it had read a large body.
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let port = listener.local_addr().unwrap().port();
    let reader = axum::Router::new().fallback(async |body: Body| {
        body.into_data_stream().count().await;
        ANSWER
    });
    runtime.spawn(axum::serve(listener, reader).into_future());
    for (work, bytes) in [("400 KB requests", 400_000), ("4 MB requests", 4_000_000)] {
        rows.extend(<[Row; 2]>::from(compare(&scratch, work, port, bytes)));
    }
    rows.push(streams());
    rows
}

/// The rate, and the peak of the gateway's memory.
fn compare(scratch: &Scratch, work: &str, upstream: u16, bytes: usize) -> (Row, Row) {
    let gateway = quiet_gateway(scratch, &format!("http://127.0.0.1:{upstream}"));
    let nginx = Nginx::start(
        scratch,
        "auto",
        &format!(
            "upstream model {{ server 127.0.0.1:{upstream}; keepalive 64; keepalive_requests 100000000; }}"
        ),
        r#"proxy_pass http://model; proxy_http_version 1.1; proxy_set_header Connection "";"#,
    );
    scratch.write("request.json", request(bytes));
    let rounds = [(); ROUNDS].map(|()| [&gateway, &nginx.0].map(|server| wrk(scratch, server)));
    let [ours, theirs] = [0, 1].map(|side| median(rounds.iter().map(|round| round[side])));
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

struct Nginx(Server);

impl Nginx {
    fn start(scratch: &Scratch, workers: &str, http: &str, location: &str) -> Self {
        let port = free_port();
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {kind};"))
            .concat();
        let config = format!(
            "daemon off; worker_processes {workers}; pid nginx.pid; events {{}}
            http {{
                {temporary} access_log off; keepalive_requests 100000000;
                client_max_body_size 8m; client_body_buffer_size 8m; default_type application/json;
                {http}
                server {{ listen 127.0.0.1:{port} reuseport; location / {{ {location} }} }}
            }}"
        );
        let config = scratch.write(format!("nginx-{port}/nginx.conf"), config);
        let mut nginx = tools::program("nginx", "nginx");
        nginx.args(["-e", "stderr", "-p"]).arg(config.parent().unwrap()).arg("-c").arg(&config);
        Self(Server::start(&mut nginx, port))
    }
}

impl Drop for Nginx {
    /// A master that is killed outright leaves its workers running.
    fn drop(&mut self) {
        _ = Command::new("kill").arg(self.0.child.id().to_string()).status();
        _ = self.0.child.wait();
    }
}
