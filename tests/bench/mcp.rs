//! The MCP server on stdio, against the official Python one.

use std::fs::File;
#[cfg(unix)]
use std::os::fd::OwnedFd as Owned;
#[cfg(windows)]
use std::os::windows::io::OwnedHandle as Owned;
use std::process::Command;
use std::time::Instant;
use std::{future, io, thread};

use praisonai_host::api::Value;
use praisonai_host::{FunctionPlugin, PluginManager};
use praisonai_host_base::stdio::Reserved;
use praisonai_host_mcp as mcp;
use praisonai_tests::mcp_client::{McpClient, OFFICIAL_SDK};
use praisonai_tests::scratch::Scratch;
use praisonai_tests::{built, tools};

use crate::peers::Peers;
use crate::report::Row;
use crate::timing::{median, per_call};

const PEER: &str = "official Python server";
const TOOLS: usize = 500;

pub fn rows(peers: &Peers) -> Vec<Row> {
    let scratch = Scratch::new();
    scratch.install("probe");
    scratch.configure("enabled: [probe]");
    let ours = || McpClient::start(scratch.command().arg("mcp"));
    let python = peers.are_wanted().then(|| tools::python(&[OFFICIAL_SDK]).join("python"));
    let theirs = |tools: usize| {
        let script = built::root().join("tests/peers/mcp_server.py");
        Some(McpClient::start(Command::new(python.as_ref()?).arg(script).arg(tools.to_string())))
    };
    let calling = |work: &str, text: &str| {
        Row::time(work, call(ours(), text)).against(PEER, theirs(1).map(|it| call(it, text)))
    };
    let line = "    let name = input.strip_prefix(\"node-\").ok_or(Error::Name)?;\n";
    let large =
        [("one long word", "x".repeat(400_000)), ("code", line.repeat(400_000 / line.len()))];
    let floor = Row::time("MCP: the same client, and cat as its server", echo(&large[1].1));
    let large = large.map(|(kind, text)| {
        calling(&format!("MCP: a call with 400 KB of {kind} each way"), &text).target(3.0)
    });
    let rows = [
        Row::time("MCP: start and shake hands", start(|| Some(ours())).unwrap())
            .against(PEER, start(|| theirs(1))),
        calling("MCP: a small call, through three hooks", "twenty bytes of text"),
        Row::time(format!("MCP: list {TOOLS} tools"), list(many_tools()))
            .against(PEER, theirs(TOOLS).map(list)),
    ];
    rows.map(|row| row.target(2.0)).into_iter().chain(large).chain([floor]).collect()
}

fn start(server: impl Fn() -> Option<McpClient>) -> Option<f64> {
    let once = |_| {
        let started = Instant::now();
        server().map(|_ready| started.elapsed().as_nanos() as f64)
    };
    Some(median((0..5).map(once).collect::<Option<Vec<_>>>()?.into_iter()))
}

fn call(mut client: McpClient, text: &str) -> f64 {
    assert_eq!(client.call("echo", &arguments(text)).unwrap(), text);
    round_trip(client, text)
}

/// What the client and the pipes cost, which no server can beat.
fn echo(text: &str) -> f64 {
    round_trip(McpClient::start(&mut Command::new("cat")), text)
}

fn arguments(text: &str) -> String {
    serde_json::json!({"text": text}).to_string()
}

fn round_trip(mut client: McpClient, text: &str) -> f64 {
    let arguments = arguments(text);
    per_call(|| {
        client.send_call("echo", &arguments);
        client.line();
    })
}

fn list(mut client: McpClient) -> f64 {
    let listed = client.request("tools/list", "{}");
    assert_eq!(listed["result"]["tools"].as_array().unwrap().len(), TOOLS);
    per_call(|| {
        client.send("tools/list", "{}");
        client.line();
    })
}

/// The same server on a thread, since closures are the short way to so many tools.
fn many_tools() -> McpClient {
    let schema = r#"{"type": "object", "title": "echoArguments", "required": ["text"],
        "properties": {"text": {"type": "string", "title": "Text"}}}"#;
    let plugin = (0..TOOLS).fold(FunctionPlugin::new("many"), |plugin, number| {
        let schema: Value = schema.parse().unwrap();
        plugin.tool_with_schema(
            &format!("echo_{number}"),
            "Return the text.",
            schema,
            |_, arguments| Ok(arguments["text"].clone()),
        )
    });
    let manager = PluginManager::builder().without_config().build();
    manager.register(plugin).unwrap();
    let ((input, requests), (responses, output)) = (io::pipe().unwrap(), io::pipe().unwrap());
    let streams =
        Reserved { input: File::from(Owned::from(input)), output: File::from(Owned::from(output)) };
    thread::spawn(|| mcp::serve_stdio(manager, streams, future::pending()).unwrap());
    McpClient::connect(requests, responses)
}
