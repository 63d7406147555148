//! MCP servers over the older transports.

use praisonai_tests::server::{Server, free_port};

use super::*;

const JUDGE: &str = include_str!("../../fixtures/mcp/judge.py");

pub(super) fn with_judge(hooks: Value) -> Kit {
    let servers =
        json!({"judge": {"command": "python3", "args": ["${CLAUDE_PLUGIN_ROOT}/judge.py"]}});
    Kit::with_hooks(hooks, &[(".mcp.json", &servers.to_string()), ("judge.py", JUDGE)])
}

#[test]
fn a_server_may_speak_sse_or_web_socket_and_get_its_headers_from_a_helper() {
    let port = free_port();
    let _server =
        Server::start(Command::new("python3").args(["-c", JUDGE, &port.to_string()]), port);
    let (sse, ws) = (format!("http://127.0.0.1:{port}/sse"), format!("ws://127.0.0.1:{port}/ws"));
    let servers = json!({
        "old": {"type": "sse", "url": sse, "headersHelper": "${CLAUDE_PLUGIN_ROOT}/token.sh"},
        "socket": {"type": "ws", "url": ws, "headers": {"X-Token": "fixed"}},
        "locked": {"type": "sse", "url": sse, "headersHelper": "echo expired >&2; false"},
    });
    let helper = "#!/bin/sh\necho \"{\\\"X-Token\\\": \\\"for $CLAUDE_CODE_MCP_SERVER_NAME\\\"}\"";
    let kit = Kit::new(&[(".mcp.json", &servers.to_string()), ("token.sh", helper)]);
    let calls = Reply::call("mcp__plugin_kit_old__whoami", "{}")
        .and_call("mcp__plugin_kit_socket__whoami", "{}");
    let (ran, requests) = kit.talk(&["run", "Go."], "", [calls, ok()]);
    ran.exits(0, &["'locked'", "`headersHelper` exited with 1: expired"]);
    assert_eq!(said(&requests[1], "tool"), ["for old", "fixed"]);
}
