//! The MCP server against the official client and the conformance suite.

use std::process::Command;

use praisonai_host::api::Value;
use praisonai_tests::model_server::ModelServer;
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::server::{Server, free_port};
use praisonai_tests::{built, mcp_client, tools};

use crate::reload::furnished;

/// The scenarios that need no tool or prompt of the suite's own, nor a capability that we lack.
const GENERAL_SCENARIOS: &[&str] = &[
    "server-initialize",
    "ping",
    "tools-list",
    "prompts-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
];

fn project() -> Scratch {
    let scratch = furnished(&["probe", "desk"]);
    scratch.configure("enabled: [probe, desk, kit]");
    scratch.write(scratch.user_plugins().join("kit/commands/review.md"), "Review $1.");
    scratch
}

fn gateway(scratch: &Scratch, upstream: &ModelServer) -> Server {
    let (port, mut command) = (free_port(), scratch.command());
    command.args(["serve", "--mcp", "--port", &port.to_string(), "--upstream", &upstream.url()]);
    Server::start(&mut command, port)
}

#[test]
#[ignore = "installs the official client"]
fn the_official_client_works_on_both_transports_and_both_lifecycles() {
    let upstream = ModelServer::start([]);
    for (mode, version) in [("auto", "2026-07-28"), ("legacy", "2025-11-25")] {
        for over_http in [false, true] {
            let scratch = project();
            let gateway = over_http.then(|| gateway(&scratch, &upstream));
            let mut client =
                Command::new(tools::python(&[mcp_client::OFFICIAL_SDK]).join("python"));
            client.arg(tools::script("mcp_client.py")).arg(mode).arg(built::binary());
            client.args(gateway.as_ref().map(|it| it.url("/mcp")));
            client
                .env_clear()
                .env("HOME", scratch.path("home"))
                .current_dir(scratch.path("project"));
            let seen: Value = Ran::of(&mut client).success().parse().unwrap();

            let offers = |when: &str, tool: &str| {
                seen[when].as_array().unwrap().iter().any(|name| name == tool)
            };
            assert_eq!(seen["version"], version);
            assert!(
                offers("before", "which") && !offers("after", "which") && offers("after", "echo")
            );
            assert_eq!(seen["edited"].to_json(), r#"[false,"rewritten"]"#);
            assert_mentions(&seen["denied"], &["true", "Denied by plugin 'probe'"]);
            assert_eq!(seen["large"][1], ((1_u128 << 100) + 1).to_string().as_str());
            assert_eq!(seen["chatter"][1], "");
            assert_eq!(seen["prompts"].to_json(), r#"["kit:review"]"#);
            assert_eq!(seen["prompt"], "Review a.rs.");
        }
    }
}

#[test]
#[ignore = "installs the conformance suite"]
fn the_general_conformance_scenarios_pass() {
    let suite = tools::npm("@modelcontextprotocol/conformance", "0.1.16").join("dist/index.js");
    let (scratch, upstream) = (project(), ModelServer::start([]));
    let gateway = gateway(&scratch, &upstream);
    for scenario in GENERAL_SCENARIOS {
        let mut node = tools::node();
        node.arg(&suite).args(["server", "--url", &gateway.url("/mcp"), "--scenario", scenario]);
        let report = Ran::of(node.current_dir(scratch.path("project"))).success();
        let summary = report.lines().find(|line| line.starts_with("Passed:")).unwrap();
        eprintln!("{scenario}: {summary}");
        assert!(summary.contains(", 0 failed") && !summary.contains(" 0/"), "{report}");
    }
}

#[test]
#[ignore = "installs the official client"]
fn the_official_client_gets_progress_and_rich_results_and_cancels() {
    let upstream = ModelServer::start([]);
    for (mode, over_http) in [("auto", false), ("auto", true), ("legacy", false), ("legacy", true)]
    {
        let scratch =
            crate::services::user("enabled: [studio]\nstudio: {allow_conversation: true}");
        let gateway = over_http.then(|| gateway(&scratch, &upstream));
        let mut client = Command::new(tools::python(&[mcp_client::OFFICIAL_SDK]).join("python"));
        client.arg(tools::script("mcp_long_tools.py")).arg(mode).arg(built::binary());
        client.args(gateway.as_ref().map(|it| it.url("/mcp")));
        client.env_clear().env("HOME", scratch.path("home")).current_dir(scratch.path("project"));
        let seen: Value = Ran::of(&mut client).success().parse().unwrap();
        assert_eq!(seen["progress"].to_json(), r#"[[1,3,"first"],[2,null,null],[3,3,"done"]]"#);
        assert_eq!(seen["image"].to_json(), r#"["ImageContent","image/png"]"#);
        assert_eq!(seen["contact"].to_json(), r#"{"email":"a","number":7}"#);
        assert_eq!(seen["cancellations"], "1");
    }
}

#[test]
#[ignore = "installs LangChain's client"]
fn langchains_client_calls_a_tool_and_closes_its_session_without_a_complaint() {
    const CLIENT: &str = "
import asyncio, logging, sys
from langchain_mcp_adapters.client import MultiServerMCPClient
logging.basicConfig(level=logging.WARNING)
client = MultiServerMCPClient({'ours': {'transport': 'streamable_http', 'url': sys.argv[1]}})
tools = {tool.name: tool for tool in asyncio.run(client.get_tools())}
print(asyncio.run(tools['increment'].ainvoke({'number': 41}))[0]['text'])
";
    let (scratch, upstream) = (project(), ModelServer::start([]));
    let gateway = gateway(&scratch, &upstream);
    let mut client = Command::new(tools::python(&["langchain-mcp-adapters==0.3.2"]).join("python"));
    client.env_clear().env("HOME", scratch.path("home"));
    let ran = Ran::of(client.args(["-c", CLIENT, &gateway.url("/mcp")]));
    assert!(!ran.stderr.contains("termination"), "{ran:?}");
    assert_eq!(ran.success(), "42\n");
}
