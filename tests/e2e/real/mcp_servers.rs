//! A bundle's MCP servers, as published by the protocol's makers.

use praisonai_tests::bundled::{Bundled, said};
use praisonai_tests::model_server::Reply;
use praisonai_tests::scratch::assert_mentions;
use praisonai_tests::server::{Server, free_port};
use praisonai_tests::tools;
use serde_json::json;

#[test]
#[ignore = "installs real servers"]
fn their_tools_answer_over_stdio_and_http() {
    let time = tools::python(&["mcp-server-time==2026.10.19"]).join("mcp-server-time");
    let everything = tools::npm("@modelcontextprotocol/server-everything", "2026.8.31");
    let (port, mut node) = (free_port(), tools::node());
    node.arg(everything.join("dist/index.js")).arg("streamableHttp").env("PORT", port.to_string());
    let everything = Server::start(&mut node, port);

    let servers = json!({"mcpServers": {
        "time": {"command": time, "args": ["--local-timezone", "UTC"]},
        "all": {"type": "http", "url": everything.url("/mcp"), "headers": {"X-Test": "${UNSET:-1}"}},
    }});
    let kit = Bundled::new(&[(".mcp.json", &servers.to_string())]);
    let convert =
        |zone| json!({"source_timezone": "UTC", "time": "12:00", "target_timezone": zone});
    let calls = Reply::call("mcp__plugin_kit_time__convert_time", convert("Asia/Tokyo"))
        .and_call("mcp__plugin_kit_time__convert_time", convert("Nowhere/Land"))
        .and_call("mcp__plugin_kit_all__get-sum", json!({"a": 40, "b": 2}))
        .and_call("mcp__plugin_kit_all__get-tiny-image", "{}");
    let (agent, model) = kit.agent([calls, Reply::text("ok")]);
    agent.build().run("Go.").wait().unwrap();

    let results = said(&model.requests()[1], "tool");
    assert_mentions(&results[0], &["T21:00:00+09:00"]);
    assert_mentions(&results[1], &["Error", "Nowhere/Land"]);
    assert_mentions(&results[2], &["42"]);
    assert_mentions(&results[3], &["[image: image/png]"]);
}
