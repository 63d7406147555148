//! `praisonai serve` as a process.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::time::Duration;

use axum::http::Method;
use praisonai_tests::built;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::serve::serve;
use praisonai_tests::server::{eventually, free_port};
use serde_json::{Value, json};

use super::rig::{Client, WAYS};

#[test]
fn it_refuses_to_start_unsafely_or_in_vain() {
    let (scratch, model) = (Scratch::new(), ModelServer::start([]));
    let start = |upstream: &str, flags: &[&str], token: Option<&str>| {
        let mut command = scratch.command();
        command.args(["serve", "--upstream", upstream]).args(flags);
        Ran::of(command.envs(token.map(|token| ("PRAISONAI_GATEWAY_TOKEN", token))))
    };
    let url = model.url();
    start(&url, &["--host", "0.0.0.0"], None)
        .exits(1, &["not a loopback", "PRAISONAI_GATEWAY_TOKEN"]);
    start(&url, &[], Some(" ")).exits(1, &["is empty"]);
    start(&url, &[], Some("short")).exits(1, &["at least 16"]);
    start(&url, &["--port", url.rsplit(':').next().unwrap()], None).exits(1, &["can't listen"]);
    start("localhost:1", &[], None).exits(1, &["must look like"]);
    assert!(
        !start("http://me:hunter2@localhost", &[], None)
            .exits(1, &["password"])
            .stderr
            .contains("hunter2")
    );
    start(&url, &["--upstream", &url], None).exits(1, &["same API"]);
    start(&format!("claude={url}"), &[], None).exits(1, &["'claude' is no API", "anthropic"]);
    scratch.configure("enabled: [missing]");
    start(&url, &[], None).exits(1, &["missing"]);
}

#[test]
fn it_follows_reloads_serves_mcp_and_ignores_proxy_variables() {
    let (scratch, proxy) = (Scratch::new(), ModelServer::start([]));
    let model = ModelServer::answering(|_| Reply::text("ada@example.com"));
    let gateway = serve(&scratch, &model.url(), |command| {
        command
            .args(["--mcp", "--watch"])
            .envs(["HTTP_PROXY", "ALL_PROXY"].map(|it| (it, proxy.url())));
    });
    let client = Client::new(gateway.port);
    assert_eq!(client.ask(WAYS[0], "").text(), "ada@example.com");
    let manual = std::fs::read_to_string(built::root().join("docs/gateway.md")).unwrap();
    scratch.write(
        "home/.praisonai/config.yaml",
        manual.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap(),
    );
    eventually("it reloads", || client.ask(WAYS[0], "").text().starts_with("[EMAIL_"));
    assert_mentions(
        client.get("/metrics").body,
        &[r#"seconds_total{plugin="pii_guardrail""#, "praisonai_model_"],
    );

    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params":
        {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}});
    let mcp = client.with_header("content-type", "application/json");
    let mcp = mcp.with_header("accept", "application/json, text/event-stream");
    let greeted = mcp.send(Method::POST, "/mcp", &hello);
    assert_mentions(&greeted.body, &["serverInfo"]);
    let session = greeted.headers["mcp-session-id"].to_str().unwrap();
    let mcp = mcp.with_header("mcp-session-id", session);
    // The official Python client takes only 200 and 204 for success.
    assert_eq!([(); 2].map(|()| mcp.send(Method::DELETE, "/mcp", "").status), [200, 404]);
    assert_eq!(
        mcp.with_header("origin", "https://example.test").send(Method::POST, "/mcp", hello).status,
        403
    );
    assert!(proxy.requests().is_empty());
}

#[cfg(unix)]
#[test]
fn sigterm_drains_and_the_log_is_json_without_secrets() {
    let scratch = Scratch::new();
    scratch.install("safety_guardrail");
    scratch.configure("enabled: [safety_guardrail]\nsafety_guardrail: {allow_conversation: true}");
    let slow = Reply::pieces(["classified "; 20]).paced(Duration::from_millis(50));
    let model = ModelServer::start([Reply::text("classified password"), slow]);
    let mut gateway = serve(&scratch, &model.url(), |it| _ = it.env("PRAISONAI_LOG", "trace"));
    let client = Client::new(gateway.port).with_header("x-api-key", "sk-classified");
    assert_eq!(client.ask(WAYS[2], "classified").status, 403);

    let reader = std::thread::spawn(move || client.ask(WAYS[3], "classified").text());
    model.wait_for(2);
    Ran::of(std::process::Command::new("kill").arg(gateway.child.id().to_string())).success();
    assert_eq!(reader.join().unwrap(), "classified ".repeat(20));
    assert!(gateway.child.wait().unwrap().success());

    let log = gateway.output();
    assert!(!log.contains("classified"), "{log}");
    let lines: Vec<Value> = log.lines().map(|line| line.parse().unwrap()).collect();
    let denied = lines.iter().find(|line| line["status"] == 403).unwrap();
    assert_eq!([&denied["plugin"], &denied["hook"]], ["safety_guardrail", "after_llm"]);
    assert_eq!(lines.last().unwrap()["message"], "stopped");
}

#[cfg(target_os = "linux")]
#[test]
fn a_thousand_streams_hold_with_flat_memory() {
    use praisonai_tests::serve::{hold_streams, memory};

    // Each event is large and says nothing, so a gateway that kept them would grow by 80 MB.
    let event = json!({"choices": [{"delta": {"content": "a "}}], "obfuscation": "x".repeat(4000)});
    let frames = vec![axum::body::Bytes::from(format!("data: {event}\n\n")); 30];
    let answer = Reply::frames(frames).paced(Duration::from_millis(200)).stall_after(30);
    let (model, scratch) = (ModelServer::answering(move |_| answer.clone()), Scratch::new());
    let gateway = serve(&scratch, &model.url(), |_| ());
    let url = gateway.url(WAYS[1].0.path());
    let [early, late] = hold_streams(&url, 1000, [10, 30], || memory(&gateway, "VmRSS"));
    assert!(late - early < 40e6, "{early} bytes grew to {late}");
}

#[test]
fn the_limits_on_clients_hold_for_mcp() {
    let (scratch, model) = (Scratch::new(), ModelServer::start([]));
    let gateway = serve(&scratch, &model.url(), |command| {
        command.args(["--mcp", "--client-timeout", "1", "--max-body-bytes", "100"]);
    });
    for (length, status) in [(100, "408"), (101, "413")] {
        let mut socket = TcpStream::connect(("127.0.0.1", gateway.port)).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let head = format!("POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}");
        socket.write_all(format!("{head}\r\n\r\n").as_bytes()).unwrap();
        assert_mentions(BufReader::new(socket).lines().next().unwrap().unwrap(), &[status]);
    }
}

#[test]
fn a_client_that_sends_all_before_it_reads_gets_its_refusal() {
    const CLIENT: &str = "
import http.client, sys
for path, headers, body in [
    ('/v1/chat/completions', {}, bytes(40 << 20)),
    ('/v1/messages', {}, iter([bytes(1 << 20)] * 40)),
    ('/mcp', {}, bytes(40 << 20)),
    ('/mcp', {}, iter([bytes(1 << 20)] * 40)),
    ('/v1/responses', {'Origin': 'http://elsewhere.test'}, bytes(40 << 20)),
    ('/v1/responses', {'Content-Encoding': 'br'}, bytes(40 << 20)),
]:
    connection = http.client.HTTPConnection('127.0.0.1', int(sys.argv[1]))
    connection.request('POST', path, body, headers)
    print(connection.getresponse().status, end=' ')
";
    let (scratch, model) = (Scratch::new(), ModelServer::start([]));
    let gateway = serve(&scratch, &model.url(), |command| {
        command.args(["--mcp", "--max-body-bytes", "1000"]);
    });
    let mut python = std::process::Command::new("python3");
    let ran = Ran::of(python.args(["-c", CLIENT, &gateway.port.to_string()]));
    assert_eq!(ran.success(), "413 413 413 413 403 415 ");
}

#[test]
fn a_refused_body_without_end_is_cut_off() {
    let (scratch, model) = (Scratch::new(), ModelServer::start([]));
    let gateway = serve(&scratch, &model.url(), |command| {
        command.args(["--client-timeout", "1"]);
    });
    let mut socket = TcpStream::connect(("127.0.0.1", gateway.port)).unwrap();
    let head = "POST /v1/messages HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999999";
    socket.write_all(format!("{head}\r\n\r\n").as_bytes()).unwrap();
    eventually("the end of the connection", || socket.write_all(&[0; 1024]).is_err());
}

#[test]
fn no_name_or_key_dodges_the_limit_of_an_address() {
    let (scratch, model) = (Scratch::new(), ModelServer::answering(|_| Reply::text("Hi")));
    scratch.configure("enabled: [rate_limit]\nrate_limit: {max_calls_per_address: 2}");
    let gateway = serve(&scratch, &model.url(), |_| ());
    let statuses = ["a", "b", "c"].map(|name| {
        let client = Client::new(gateway.port).with_header("x-api-key", name);
        let client = client.with_header("x-forwarded-for", name);
        client.post(WAYS[0].0, json!({"messages": [], "user": name})).status
    });
    assert_eq!(statuses, [200, 200, 429]);
}

#[cfg(unix)]
#[test]
fn an_mcp_stream_hears_of_reloads_and_holds_up_no_stop() {
    let (scratch, model) = (Scratch::new(), ModelServer::start([]));
    scratch.install("probe");
    let mut gateway = serve(&scratch, &model.url(), |command| {
        command.args(["--mcp", "--watch", "--drain-timeout", "20"]);
    });
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params":
        {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}});
    let mcp = Client::new(gateway.port).with_header("content-type", "application/json");
    let mcp = mcp.with_header("accept", "application/json, text/event-stream");
    let greeted = mcp.send(Method::POST, "/mcp", hello);
    let session = greeted.headers["mcp-session-id"].to_str().unwrap();
    let mcp = mcp.with_header("mcp-session-id", session);
    mcp.send(
        Method::POST,
        "/mcp",
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
    );

    let mut socket = TcpStream::connect(("127.0.0.1", gateway.port)).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let head = "GET /mcp HTTP/1.1\r\nHost: localhost\r\nAccept: text/event-stream";
    write!(socket, "{head}\r\nMcp-Session-Id: {session}\r\n\r\n").unwrap();
    let mut lines = BufReader::new(socket).lines().map(Result::unwrap);
    assert_mentions(lines.next().unwrap(), &["200"]);
    scratch.configure("enabled: [probe]");
    assert!(lines.by_ref().take(30).any(|line| line.contains("tools/list_changed")));
    let call = format!(
        r#"{{"jsonrpc": "2.0", "id": 2, "method": "tools/call",
            "params": {{"name": "increment", "arguments": {{"number": {}}}}}}}"#,
        u128::MAX - 1
    );
    assert_mentions(mcp.send(Method::POST, "/mcp", call).body, &[&u128::MAX.to_string()]);

    Ran::of(std::process::Command::new("kill").arg(gateway.child.id().to_string())).success();
    assert!(gateway.child.wait().unwrap().success());
    assert_mentions(gateway.output(), &[r#""message":"stopped""#]);
}

#[test]
fn each_api_has_its_own_upstream_and_its_own_key() {
    let scratch = Scratch::new();
    let [openai, gemini] =
        ["O", "G"].map(|name| ModelServer::answering(move |_| Reply::text(name)));
    let more = ["--upstream".into(), format!("gemini={}/v1beta", gemini.url())];
    let gateway = serve(&scratch, &format!("openai={}", openai.openai_url()), |command| {
        command.args(&more).env("PRAISONAI_UPSTREAM_KEY_OPENAI", "sk-real");
    });
    let client = Client::new(gateway.port).with_header("x-goog-api-key", "own");
    assert_eq!([0, 4, 6].map(|way| client.ask(WAYS[way], "").text()), ["O", "O", "G"]);
    assert_mentions(client.ask(WAYS[2], "").error().unwrap(), &["--upstream anthropic=URL"]);
    assert!(openai.requests().iter().all(|it| it.header("authorization") == "Bearer sk-real"));
    let request = &gemini.requests()[0];
    assert_eq!([&request.path, request.header("x-goog-api-key")], [WAYS[6].0.path(), "own"]);

    let mut command = scratch.command();
    command.args(["serve", "--upstream", &format!("openai={}", openai.url())]).args(&more);
    Ran::of(command.env("PRAISONAI_UPSTREAM_KEY", "sk-whose")).exits(1, &["must name its API"]);
}

#[test]
fn it_names_the_guards_that_it_never_calls() {
    let (scratch, model) = (Scratch::new(), ModelServer::start([]));
    let gateway = serve(&scratch, &model.url(), |command| _ = command.arg("--watch"));
    eventually("it warns", || gateway.output().contains("No plugin is enabled"));
    let hooks =
        json!({"hooks": {"PreCompact": [{"hooks": [{"type": "command", "command": "exit 2"}]}]}});
    scratch.write("home/.praisonai/plugins/kit/.claude-plugin/plugin.json", r#"{"name": "kit"}"#);
    scratch.write("home/.praisonai/plugins/kit/hooks/hooks.json", hooks.to_string());
    scratch.configure("enabled: [kit]\nkit: {allow_conversation: true}");
    eventually("it warns again", || gateway.output().contains("'kit' guards before_compaction"));
}

#[test]
fn a_log_that_nobody_reads_stalls_no_request() {
    let (scratch, model) = (Scratch::new(), ModelServer::answering(|_| Reply::text("Hi")));
    let (mut command, port) = (scratch.command(), free_port());
    command.args(["serve", "--upstream", &model.url(), "--port", &port.to_string()]);
    let mut child = command.stderr(std::process::Stdio::piped()).spawn().unwrap();
    eventually("it listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    // A pipe holds 64 KiB, and each request's line has some 200 bytes.
    let (client, (done, all_done)) = (Client::new(port), std::sync::mpsc::channel());
    std::thread::spawn(move || done.send((0..1000).all(|_| client.ask(WAYS[0], "").status == 200)));
    let all_done = all_done.recv_timeout(Duration::from_secs(300));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(all_done, Ok(true));
}
