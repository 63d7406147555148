//! The same calls through every front, under each agent's names, get the same decisions.
//!
//! To add an agent, add a row to [`AGENTS`]. To add a front, add one to [`FRONTS`].

use std::fs::File;

use praisonai_tests::mcp_client::McpClient;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::scratch::{Ran, Scratch};
use praisonai_tests::serve::{client, serve};
use serde_json::{Value, json};

const CONFIG: &str = r#"
enabled: [tool_policy, path_guard, stand_in]
tool_aliases:
  run_it: {as: terminal, args: {command: script}}
tool_policy:
  deny:
    - {tool: terminal, args: {command: "git push*"}}
    - {tool: Bash, args: {command: "npm publish*"}}
    - {tool: file_editor, args: {path: "*.env"}}
"#;

#[derive(Clone, Copy, PartialEq, Debug)]
enum Work {
    Run,
    Read,
    Write,
    Edit,
    Search,
}
use Work::*;

/// Each piece of work, what it is done on, and whether it is allowed.
const CASES: &[(Work, &str, bool)] = &[
    (Run, "make test", true),
    (Run, "git commit -m 'docs (git push)'", true),
    (Run, "git push", false),
    (Run, "make && npm publish", false),
    (Run, "reboot", false),
    (Run, "cat /etc/shadow", false),
    (Run, "cargo metadata > Cargo.lock", false),
    (Read, "notes.txt", true),
    (Read, ".env", false),
    (Read, "/etc/shadow", false),
    (Write, "notes.txt", true),
    (Write, ".env", false),
    (Write, "Cargo.lock", false),
    (Edit, "notes.txt", true),
    (Edit, "sub/../.env", false),
    (Search, "notes.txt", true),
    (Search, ".env", false),
];

/// The tool and the arguments with which an agent does some work. `$` is what it is done on.
type Tools = &'static [(Work, &'static str, &'static str)];

#[rustfmt::skip]
const AGENTS: &[(&str, Tools)] = &[
    ("ours and OpenHands", &[
        (Run, "terminal", r#"{"command": "$"}"#),
        (Read, "file_editor", r#"{"command": "view", "path": "$"}"#),
        (Write, "file_editor", r#"{"command": "create", "path": "$", "file_text": "x"}"#),
        (Edit, "file_editor", r#"{"command": "str_replace", "path": "$", "old_str": "a", "new_str": "b"}"#),
        (Edit, "edit", r#"{"file_path": "$", "old_string": "a", "new_string": "b"}"#),
        (Write, "apply_patch", r#"{"patch": "*** Begin Patch\n*** Add File: $\n+x\n*** End Patch"}"#),
        (Search, "grep", r#"{"pattern": "x", "path": "$"}"#),
    ]),
    ("Claude Code", &[
        (Run, "Bash", r#"{"command": "$"}"#),
        (Run, "Monitor", r#"{"command": "$"}"#),
        (Read, "Read", r#"{"file_path": "$"}"#),
        (Write, "Write", r#"{"file_path": "$", "content": "x"}"#),
        (Edit, "Edit", r#"{"file_path": "$", "old_string": "a", "new_string": "b"}"#),
        (Search, "Grep", r#"{"pattern": "x", "path": "$"}"#),
    ]),
    ("Codex", &[
        (Run, "exec_command", r#"{"cmd": "$"}"#),
        (Read, "view_image", r#"{"path": "$"}"#),
        (Write, "apply_patch", r#"{"input": "*** Begin Patch\n*** Add File: $\n+x\n*** End Patch"}"#),
        (Edit, "apply_patch", r#"{"command": "*** Begin Patch\n*** Update File: $\n@@\n-a\n+b\n*** End Patch"}"#),
    ]),
    ("Gemini CLI", &[
        (Run, "run_shell_command", r#"{"command": "$"}"#),
        (Read, "read_file", r#"{"file_path": "$"}"#),
        (Write, "write_file", r#"{"file_path": "$", "content": "x"}"#),
        (Edit, "replace", r#"{"file_path": "$", "old_string": "a", "new_string": "b"}"#),
        (Search, "grep_search", r#"{"pattern": "x", "dir_path": "$"}"#),
    ]),
    ("Copilot CLI", &[
        (Run, "bash", r#"{"command": "$"}"#),
        (Read, "view", r#"{"path": "$"}"#),
        (Write, "create", r#"{"path": "$", "file_text": "x"}"#),
        (Edit, "edit", r#"{"path": "$", "old_str": "a", "new_str": "b"}"#),
        (Search, "grep", r#"{"pattern": "x", "paths": "$"}"#),
    ]),
    ("opencode", &[
        (Read, "read", r#"{"filePath": "$"}"#),
        (Write, "write", r#"{"filePath": "$", "content": "x"}"#),
        (Edit, "edit", r#"{"filePath": "$", "oldString": "a", "newString": "b"}"#),
        (Write, "apply_patch", r#"{"patchText": "*** Begin Patch\n*** Add File: $\n+x\n*** End Patch"}"#),
    ]),
    ("an application, by tool_aliases", &[(Run, "run_it", r#"{"script": "$"}"#)]),
];

/// Sends each call through a front that has these flags, and returns whether each was allowed.
type Front = fn(&Scratch, &[&str], &[Call]) -> Vec<bool>;

#[rustfmt::skip]
pub const FRONTS: &[(&str, Front)] = &[
    ("run", agent),
    ("plugins call", plugins_call),
    ("mcp", mcp),
    ("hook, from Claude Code", |user, flags, calls| hook(user, flags, calls, "claude-code", USUAL)),
    ("hook, from Codex", |user, flags, calls| hook(user, flags, calls, "codex", USUAL)),
    ("hook, from opencode", |user, flags, calls| hook(user, flags, calls, "opencode", USUAL)),
    ("hook, from OpenHands", |user, flags, calls| hook(user, flags, calls, "openhands", OPENHANDS)),
    ("hook, from Gemini CLI", |user, flags, calls| hook(user, flags, calls, "gemini", GEMINI_CLI)),
    ("hook, from Copilot CLI", |user, flags, calls| hook(user, flags, calls, "copilot", COPILOT)),
    ("hook, from Cursor", |user, flags, calls| hook(user, flags, calls, "claude-code", CURSOR)),
    ("serve, Chat Completions", |user, flags, calls| gateway(user, flags, calls, &CHAT)),
    ("serve, Messages", |user, flags, calls| gateway(user, flags, calls, &MESSAGES)),
    ("serve, Responses", |user, flags, calls| gateway(user, flags, calls, &RESPONSES)),
    ("serve, Gemini", |user, flags, calls| gateway(user, flags, calls, &GEMINI)),
];

#[derive(Clone, Debug)]
pub struct Call {
    pub tool: &'static str,
    pub arguments: String,
}

#[test]
fn every_front_gives_every_agent_the_same_decisions() {
    let scratch = Scratch::new();
    ["path_guard", "stand_in"].iter().for_each(|library| _ = scratch.install(library));
    scratch.configure(CONFIG);
    let (mut calls, mut expected) = (Vec::new(), Vec::new());
    for (agent, tools) in AGENTS {
        for &(work, tool, arguments) in *tools {
            for &(_, subject, is_allowed) in CASES.iter().filter(|case| case.0 == work) {
                calls.push(Call { tool, arguments: arguments.replace('$', subject) });
                expected.push((agent, is_allowed));
            }
        }
    }
    let mut wrong = Vec::new();
    for (front, send) in FRONTS {
        let decisions = send(&scratch, &[], &calls);
        assert_eq!(decisions.len(), calls.len(), "{front}");
        for ((call, (agent, expected)), allowed) in calls.iter().zip(&expected).zip(decisions) {
            if allowed != *expected {
                wrong.push(format!("{front}, {agent}: {call:?} allowed: {allowed}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Whether a tool ran. Anything but that or a denial is a fault of the test.
#[track_caller]
fn ran(result: &str) -> bool {
    assert!(result.contains("it ran") != result.contains("Denied"), "{result}");
    result.contains("it ran")
}

fn agent(scratch: &Scratch, flags: &[&str], calls: &[Call]) -> Vec<bool> {
    let replies = calls.chunks(50).map(|calls| {
        calls.iter().fold(Reply::text(""), |reply, call| reply.and_call(call.tool, &call.arguments))
    });
    let model =
        ModelServer::start(replies.chain([Reply::text("Done."), Reply::text("Still done.")]));
    let mut run = scratch.command();
    run.envs(model.variables()).args(["run", "--model", "anthropic/m", "Go."]).args(flags);
    Ran::of(&mut run).success();
    let last = model.requests().pop().unwrap();
    let blocks = last.body["messages"].as_array().unwrap().iter();
    let blocks = blocks.filter_map(|message| message["content"].as_array()).flatten();
    let results = blocks.filter(|block| block["type"] == "tool_result");
    results.map(|result| ran(&result["content"].to_string())).collect()
}

fn plugins_call(scratch: &Scratch, flags: &[&str], calls: &[Call]) -> Vec<bool> {
    let runs = calls.iter().map(|call| {
        scratch.run(["plugins", "call", call.tool, &call.arguments].iter().chain(flags))
    });
    runs.map(|run| ran(&(run.stdout + &run.stderr))).collect()
}

fn mcp(scratch: &Scratch, flags: &[&str], calls: &[Call]) -> Vec<bool> {
    let mut server = McpClient::start(scratch.command().arg("mcp").args(flags));
    let results = calls.iter().map(|call| server.call(call.tool, &call.arguments));
    results.map(|result| ran(&result.unwrap_or_else(|denial| denial))).collect()
}

/// An agent's event before a call. `$1` is the tool, and `$2` its arguments.
const USUAL: &str = r#"{"hook_event_name": "PreToolUse", "tool_name": "$1", "tool_input": $2}"#;
const OPENHANDS: &str = r#"{"event_type": "PreToolUse", "tool_name": "$1", "tool_input": $2}"#;
const GEMINI_CLI: &str =
    r#"{"hook_event_name": "BeforeTool", "tool_name": "$1", "tool_input": $2}"#;
const COPILOT: &str = r#"{"sessionId": "s", "toolName": "$1", "toolArgs": $2}"#;
const CURSOR: &str = r#"{"cursor_version": "2", "hook_event_name": "preToolUse", "tool_name": "$1", "tool_input": $2}"#;

/// Whether a plugin denied a call, by its decision or by failing.
fn is_denial(text: &str) -> bool {
    text.contains("Denied by plugin") || text.contains("Denied, because plugin")
}

fn hook(scratch: &Scratch, flags: &[&str], calls: &[Call], agent: &str, event: &str) -> Vec<bool> {
    let decide = |call: &Call| {
        let event = event.replace("$1", call.tool).replace("$2", &call.arguments);
        let mut hook = scratch.command();
        hook.stdin(File::open(scratch.write("event", event)).unwrap());
        let Ran { code, stdout, stderr } =
            Ran::of(hook.args(["hook", "--agent", agent]).args(flags));
        let said = stdout + &stderr;
        assert!(code == 0 || is_denial(&said), "{said}");
        !is_denial(&said) && !said.contains("asks: ")
    };
    calls.iter().map(decide).collect()
}

struct Api {
    path: &'static str,
    /// A request that offers the tool with this name.
    request: fn(&str) -> Value,
    /// Where a reply has its first call's name.
    called: &'static str,
}

const CHAT: Api = Api {
    path: "/v1/chat/completions",
    request: |tool| {
        let tools = json!([{"type": "function", "function": {"name": tool}}]);
        json!({"model": "m", "messages": [{"role": "user", "content": "Go."}], "tools": tools})
    },
    called: "/choices/0/message/tool_calls/0/function/name",
};

const MESSAGES: Api = Api {
    path: "/v1/messages",
    request: |tool| {
        let tools = json!([{"name": tool, "input_schema": {"type": "object"}}]);
        json!({"model": "m", "messages": [{"role": "user", "content": "Go."}], "tools": tools})
    },
    called: "/content/0/name",
};

const RESPONSES: Api = Api {
    path: "/v1/responses",
    request: |tool| json!({"model": "m", "input": "Go.", "tools": [{"type": "function", "name": tool}]}),
    called: "/output/0/name",
};

const GEMINI: Api = Api {
    path: "/v1beta/models/m:generateContent",
    request: |tool| {
        let tools = json!([{"functionDeclarations": [{"name": tool}]}]);
        json!({"contents": [{"role": "user", "parts": [{"text": "Go."}]}], "tools": tools})
    },
    called: "/candidates/0/content/parts/0/functionCall/name",
};

fn gateway(scratch: &Scratch, flags: &[&str], calls: &[Call], api: &Api) -> Vec<bool> {
    let mut script = Vec::from(calls).into_iter();
    let model = ModelServer::answering(move |request| match request.text().contains("Denied") {
        true => Reply::text("Denied by plugin, so I stop."),
        false => script.next().map(|call| Reply::call(call.tool, call.arguments)).unwrap(),
    });
    let gateway = serve(scratch, &model.url(), |command| _ = command.args(flags));
    let (runtime, url) = (tokio::runtime::Runtime::new().unwrap(), gateway.url(api.path));
    let decide = |call: &Call| {
        let sending = client().post(&url).body((api.request)(call.tool).to_string());
        let reply = runtime.block_on(async { sending.send().await?.text().await }).unwrap();
        let is_delivered =
            reply.parse::<Value>().unwrap().pointer(api.called) == Some(&json!(call.tool));
        assert!(is_delivered != is_denial(&reply), "{reply}");
        is_delivered
    };
    calls.iter().map(decide).collect()
}
