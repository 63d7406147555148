//! Each type of handler, and how its failures count.

use praisonai_tests::mcp_client::McpClient;
use praisonai_tests::serve::serve;
use praisonai_tests::server::free_port;

use super::*;

const DENY: &str = r#"{"decision": "block", "reason": "the server objects"}"#;

#[test]
fn on_failure_block_makes_every_unexpected_end_a_denial() {
    let kit = Kit::new(&[]);
    for script in ["echo broke >&2; exit 1", "echo {}; exit 3", "echo '{\"unfinished'"] {
        kit.set_hooks(guarded_by(json!({"command": script})));
        kit.call("true").success();
        kit.set_hooks(guarded_by(json!({"command": script, "onFailure": "block"})));
        kit.call("true").exits(3, &["kit", "PreToolUse hook"]);
        assert_mentions(kit.hook_on("true"), &["PreToolUse hook"]);
    }
    kit.set_hooks(guarded_by(json!({"command": "true", "onFailure": "block"})));
    kit.call("true").success();
}

#[test]
fn a_path_stays_one_word_in_every_form_of_expansion() {
    let kit = Kit::new(&[("ok.sh", "#!/bin/sh\necho ran with $# >&2; exit 2")]);
    for command in [
        "sh ${CLAUDE_PLUGIN_ROOT:-.}/ok.sh",
        "sh ${CLAUDE_PLUGIN_ROOT-.}/ok.sh",
        "${CLAUDE_PLUGIN_ROOT%/}/ok.sh",
        "${CLAUDE_PLUGIN_ROOT:?is not set}/ok.sh",
        "${CLAUDE_PLUGIN_ROOT#file://}/ok.sh",
        "$CLAUDE_PLUGIN_ROOT/ok.sh",
        "${CLAUDE_PLUGIN_ROOT:-$(pwd)}/ok.sh",
        "${PLUGIN_ROOT:-${CLAUDE_PLUGIN_ROOT}}/ok.sh",
        "${NEVER_SET:-${CLAUDE_PLUGIN_ROOT:-.}}/ok.sh",
        "${PLUGIN_ROOT:+sh $PLUGIN_ROOT/ok.sh}",
        "\"${CLAUDE_PLUGIN_ROOT:-.}/ok.sh\"",
        "'${CLAUDE_PLUGIN_ROOT:-.}/ok.sh'",
        "bash -c 'sh ${CLAUDE_PLUGIN_ROOT:-.}/ok.sh'",
        "bash -c 'sh \"$CLAUDE_PLUGIN_ROOT\"/ok.sh'",
        "sh -c \"${CLAUDE_PLUGIN_ROOT}/ok.sh\"",
        "sh -ec \"sh \\\"${CLAUDE_PLUGIN_ROOT}/ok.sh\\\"\"",
        "true && sh -c \"sh '${CLAUDE_PLUGIN_ROOT}/ok.sh'\"",
    ] {
        kit.set_hooks(guarded_by(json!({"command": command})));
        assert_mentions(format!("{command}: {}", kit.call("true").stderr), &["ran with 0"]);
    }
    assert!(!kit.scratch.path("project/x").exists());
}

#[test]
fn a_handler_runs_in_the_shell_that_it_names() {
    let kit = Kit::new(&[("bin/pwsh", "#!/bin/sh\necho \"pwsh $*\" >&2; exit 2")]);
    kit.set_hooks(guarded_by(
        json!({"command": "[[ a == a ]] && cat <<< yes >&2; exit 2", "shell": "bash"}),
    ));
    kit.call("true").exits(3, &["before_tool: yes"]);
    let script = "& \"${CLAUDE_PLUGIN_ROOT}/a.ps1\" $Other";
    kit.set_hooks(guarded_by(json!({"command": script, "shell": "powershell"})));
    let mut call = kit.command(&["plugins", "call", "terminal", r#"{"command": "true"}"#], "");
    Ran::of(call.env("PATH", kit.scratch.path("none"))).exits(
        3,
        &["pwsh -NoProfile -NonInteractive -Command & \"${env:CLAUDE_PLUGIN_ROOT}/a.ps1\" $Other"],
    );
    kit.set_hooks(guarded_by(json!({"command": "true", "shell": "fish"})));
    kit.call("true").exits(1, &["bash or powershell", "fish"]);
}

/// Asserts that a shell command is denied with `reason` on each front.
fn assert_denied_everywhere(kit: &Kit, reason: &str) {
    kit.call("echo hi").exits(3, &[reason]);
    assert_mentions(kit.hook_on("echo hi"), &[reason]);
    assert_mentions(&said(&kit.run("Go.", [terminal("echo hi"), ok()])[1], "tool")[0], &[reason]);
    let mut client = McpClient::start(kit.scratch.command().arg("mcp"));
    assert_mentions(client.call("terminal", r#"{"command": "echo hi"}"#).unwrap_err(), &[reason]);

    let model = ModelServer::start([terminal("echo hi"), ok()]);
    let gateway = serve(&kit.scratch, &model.url(), |_| ());
    let tool = json!({"type": "function", "function": {"name": "terminal", "parameters": {"type": "object"}}});
    post(
        &gateway.url("/v1/chat/completions"),
        json!({"model": "m", "tools": [tool], "messages": [{"role": "user", "content": "Go."}]}),
    );
    assert_mentions(model.requests()[1].text(), &[reason]);
}

pub(super) fn post(url: &str, body: Value) -> String {
    let send = async {
        let request = praisonai_tests::serve::client().post(url).body(body.to_string());
        request.send().await.unwrap().text().await.unwrap()
    };
    tokio::runtime::Runtime::new().unwrap().block_on(send)
}

#[test]
fn an_http_handler_judges_on_every_front() {
    let server = ModelServer::answering(|_| Reply::raw(200, DENY));
    let headers = json!({"Authorization": "Bearer $TOKEN", "X-Other": "<${OTHER}>", "X-Key": "<$OPENAI_API_KEY>"});
    let handler = json!({"type": "http", "url": server.url(), "headers": headers, "allowedEnvVars": ["TOKEN", "OPENAI_API_KEY"]});
    let mut kit = Kit::with_hooks(guarded_by(handler), &[]);
    kit.0
        .scratch
        .variables
        .extend(["TOKEN", "OTHER", "OPENAI_API_KEY"].map(|it| (it, "t0p".into())));
    assert_denied_everywhere(&kit, "the server objects");
    assert_eq!(server.requests().len(), 5);
    for request in server.requests() {
        let sent =
            ["authorization", "x-other", "x-key", "content-type"].map(|it| request.header(it));
        assert_eq!(sent, ["Bearer t0p", "<>", "<>", "application/json"]);
        assert_eq!(request.body["tool_input"]["command"], "echo hi");
    }
    assert_mentions(
        kit.plugins(&["info", "kit"]).success(),
        &["POST http://127.0.0.1", "Bearer $TOKEN"],
    );
}

#[test]
fn an_http_handler_fails_as_a_command_does() {
    let (kit, elsewhere) = (Kit::new(&[]), ModelServer::start([]));
    let moved = || Reply::raw(307, "").header("location", elsewhere.url());
    let server =
        ModelServer::start([Reply::raw(200, ""), Reply::raw(500, DENY), moved(), Reply::stall()]);
    let call = |url: &str, mut handler: Value| {
        (handler["type"], handler["url"]) = ("http".into(), format!("{url}/?key=t0p").into());
        kit.set_hooks(guarded_by(handler));
        let ran = kit.call("true");
        assert!(!ran.stderr.contains("t0p"), "{ran:?}");
        ran
    };
    call(&server.url(), json!({"onFailure": "block"})).success();
    call(&server.url(), json!({})).exits(0, &["status 500"]);
    call(&server.url(), json!({"onFailure": "block"})).exits(3, &["status 307"]);
    call(&server.url(), json!({"timeout": 0.2})).exits(3, &["timed out"]);
    call(&format!("http://127.0.0.1:{}", free_port()), json!({})).exits(3, &["got no answer"]);
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn an_application_without_a_client_is_told_at_the_start() {
    let kit = Kit::with_hooks(
        json!({"PreToolUse": [{"type": "http", "url": "http://127.0.0.1:1"}]}),
        &[],
    );
    kit.scratch.configure("enabled: [kit]");
    let snapshot = kit.manager.load().unwrap();
    assert_mentions(&snapshot.inventory().problems[0], &["`http`", "no client"]);
    let tool = praisonai_host::Tool::new("t", "", Default::default());
    let call = snapshot.admit_tool(&Default::default(), &tool, "c".into(), Default::default());
    assert_mentions(call.unwrap_err(), &["no client"]);
}

#[test]
fn an_mcp_tool_handler_judges_on_every_front() {
    let input = json!({"reason": "no ${tool_name} <${tool_input.command}>${tool_input.none}"});
    let handler =
        json!({"type": "mcp_tool", "server": "plugin:kit:judge", "tool": "object", "input": input});
    let kit = servers::with_judge(guarded_by(handler));
    assert_denied_everywhere(&kit, "no Bash <echo hi>");
    // In the agent, the hook and the model have one server between them.
    assert_eq!(kit.read("started").lines().count(), 5);

    let handler = |server, tool| json!({"type": "mcp_tool", "server": server, "tool": tool});
    kit.set_hooks(guarded_by(handler("judge", "fail")));
    kit.call("true").exits(0, &["got an error"]);
    kit.set_hooks(guarded_by(handler("other", "object")));
    kit.call("true").exits(3, &["no MCP server 'other'"]);
    assert_mentions(kit.plugins(&["doctor"]).stdout, &["no MCP server 'other'"]);
}

#[test]
fn an_agent_handler_reads_what_the_guards_allow_with_the_users_model() {
    let hooks =
        json!({"Stop": [{"type": "agent", "prompt": "Did the tests pass?", "model": "haiku"}]});
    let kit = Kit::with_hooks(hooks, &[]);
    kit.scratch.configure(
        "enabled: [kit, tool_policy]\ntool_policy: {presets: [secrets]}\n\
         kit: {allow_conversation: true, models: {haiku: openai/small}}",
    );
    for (file, text) in
        [("project/report", "2 failed"), ("project/.env", "hidden"), ("outside", "hidden")]
    {
        kit.scratch.write(file, text);
    }
    let reads = ["report", ".env", "../outside"].map(|path| Reply::text(json!({"read": path})));
    let verdict = |ok| Reply::text(json!({"ok": ok, "reason": "Mend them."}));
    let replies = [ok()].into_iter().chain(reads).chain([verdict(false), ok(), verdict(true)]);
    let requests = kit.run("Go.", replies);
    assert_mentions(
        requests[4].text(),
        &["2 failed", "tool_policy", "outside the working directory"],
    );
    assert!(!requests[4].text().contains("hidden"));
    assert_eq!([&requests[4].body["model"], &requests[5].body["model"]], ["small", "usual"]);
    assert_eq!(said(&requests[5], "user"), ["Go.", "Mend them."]);
}

#[test]
fn a_command_and_a_subagent_have_events_of_their_own() {
    let context = r#"sed 's/.*"agent_type":"\([^"]*\)".*/{"additionalContext": "Mind it, \1"}/'"#;
    let hooks = json!({
        "UserPromptExpansion": [{"matcher": "kit:ship", "hooks": [{"command": "grep -o '\"command_args\":[^,}]*' >&2; exit 2"}]}],
        "SubagentStart": [{"matcher": "scout$", "hooks": [{"command": context}]}],
    });
    let kit =
        Kit::with_hooks(hooks, &[("commands/ship.md", "Ship."), ("agents/scout.md", "You scout.")]);
    kit.talk(&["run", "/kit:ship on friday"], "", []).0.exits(3, &["on friday"]);
    let task = Reply::call("task", json!({"agent": "kit:scout", "prompt": "Look."}));
    let requests = kit.run("Say kit:ship.", [task, ok(), ok()]);
    assert_mentions(requests[1].text(), &["Mind it, kit:scout"]);
    assert!(!requests[2].text().contains("Mind it"));
}
