//! A bundle's skills, commands, agents and MCP servers, in an agent.
#![cfg(unix)]

use praisonai_host::api::Value;
use praisonai_host::{Scope, Tool};
use praisonai_host_agent::{AgentTool, Error};
use praisonai_tests::built;
use praisonai_tests::bundled::{Bundled, offered, said};
use praisonai_tests::model_server::Reply;
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::assert_mentions;
use praisonai_tests::server::eventually;
use serde_json::json;

fn ok() -> Reply {
    Reply::text("ok")
}

fn stand_in(name: &str) -> AgentTool {
    AgentTool::new(Tool::new(name, "", json!({"type": "object"}).into()), |_, _| async {
        Ok("ran".into())
    })
}

fn with_servers(servers: serde_json::Value) -> Bundled {
    let script =
        std::fs::read_to_string(built::root().join("tests/fixtures/mcp/server.py")).unwrap();
    Bundled::new(&[(".mcp.json", &servers.to_string()), ("server.py", &script)])
}

fn server(names: &[&str]) -> serde_json::Value {
    let args = [&["${CLAUDE_PLUGIN_ROOT}/server.py"], names].concat();
    json!({"command": "python3", "args": args, "env": {"GREETING": "${UNSET_IN_TESTS:-hello}"}})
}

fn mcp(tool: &str) -> Reply {
    Reply::call(&format!("mcp__plugin_kit_a__{tool}"), "{}")
}

#[test]
fn a_skill_is_disclosed_in_three_steps() {
    let kit = Bundled::new(&[
        (
            "skills/tides/SKILL.md",
            "---\ndescription: About tides\ntriggers: [moon]\n---\nMind the ebb.",
        ),
        ("skills/tides/references/table.md", "High at noon."),
        ("skills/private/SKILL.md", "---\ndisable-model-invocation: true\n---\nOnly on request."),
    ]);
    kit.scratch.write(kit.root.join("../outside.txt"), "not the bundle's");
    let read = |fields| Reply::call("skill", fields);
    let (agent, model) = kit.agent([
        read(json!({"name": "kit:tides"}))
            .and_call("skill", json!({"name": "tides", "file": "references/table.md"}))
            .and_call("skill", json!({"name": "tides", "file": "../../../outside.txt"}))
            .and_call("skill", json!({"name": "private"})),
        ok(),
        ok(),
        ok(),
        ok(),
    ]);
    let agent = agent.build();
    agent.run("hello").wait().unwrap();
    let session = agent.session();
    for prompt in ["the Moon", "the moon again", "/kit:private"] {
        session.run(prompt).wait().unwrap();
    }

    let requests = model.requests();
    assert_mentions(&said(&requests[0], "system")[0], &["- kit:tides: About tides"]);
    assert!(!["ebb", "private"].iter().any(|text| requests[0].text().contains(text)));
    let results = said(&requests[1], "tool");
    assert_mentions(&results[0], &["Mind the ebb.", kit.root.to_str().unwrap()]);
    assert_eq!(results[1], "High at noon.");
    assert!(results[2].starts_with("Error") && results[3].starts_with("Error"), "{results:?}");
    let prompts = said(&requests[4], "user");
    assert_mentions(&prompts[0], &["the Moon", "Mind the ebb."]);
    assert_eq!(prompts[1], "the moon again");
    assert_mentions(&prompts[2], &["Only on request."]);
}

#[test]
fn commands_expand_and_complete() {
    let kit = Bundled::new(&[
        ("commands/greet.md", "Greet $1 with $2."),
        ("commands/git/log.md", "Log."),
    ]);
    let (agent, model) = kit.agent([ok(), ok(), ok()]);
    let agent = agent.build();
    assert_eq!(agent.commands(), ["/kit:git:log", "/kit:greet"]);
    for prompt in ["/kit:greet 'A $2' tea", "/git:log", "/usr/bin is a folder"] {
        agent.run(prompt).wait().unwrap();
    }
    let prompts: Vec<_> = model.requests().iter().flat_map(|it| said(it, "user")).collect();
    assert_eq!(prompts, ["Greet A $2 with tea.", "Log.", "/usr/bin is a folder"]);
    assert_mentions(agent.run("/kit:gret").wait().unwrap_err(), &["/kit:gret", "/kit:greet"]);
}

#[test]
fn inline_shell_needs_approval_and_passes_the_guards() {
    let guard = json!({"PreToolUse": [{"command": "exit 2", "if": "Bash(shred *)"}]});
    let kit = Bundled::new(&[
        ("commands/look.md", "Saw !`touch ran; printf %s $1`."),
        ("commands/wipe.md", "!`touch early` !`shred a`"),
        ("commands/fail.md", "!`echo broke >&2; false`"),
        ("hooks/hooks.json", &guard.to_string()),
    ]);
    let has = |file| kit.scratch.path("project").join(file).exists();
    let refused = kit.agent([]).0.build().run("/kit:look a").wait().unwrap_err();
    assert!(matches!(refused, Error::Denied(_)) && !has("ran"));

    let (shown, (agent, model)) = (Recorder::default(), kit.agent([ok()]));
    let notes = shown.clone();
    let scope = Scope::default().with_approver(move |question| {
        notes.note(Value::from(question.call.unwrap().1.clone()));
        true
    });
    let agent = agent.scope(scope).build();
    agent.run("/kit:look '$(touch x)'").wait().unwrap();
    assert_eq!(said(&model.requests()[0], "user"), ["Saw $(touch x)."]);
    assert_mentions(&shown.take()[0], &["touch ran;", r#""PRAISONAI_ARGUMENT_1":"$(touch x)""#]);
    assert!(matches!(agent.run("/kit:wipe").wait(), Err(Error::Denied(_))));
    assert!(has("ran") && !has("x") && !has("early"));
    assert_mentions(agent.run("/kit:fail").wait().unwrap_err(), &["/kit:fail", "broke"]);
}

#[test]
fn inline_shell_may_use_bash() {
    let kit = Bundled::new(&[("commands/say.md", "!`[[ $1 == h* ]] && cat <<< $1`")]);
    let (agent, model) = kit.agent([ok()]);
    let agent = agent.scope(Scope::default().with_approver(|_| true));
    agent.build().run("/kit:say hello").wait().unwrap();
    assert_eq!(said(&model.requests()[0], "user"), ["hello"]);
}

#[test]
fn an_agent_keeps_to_its_tools_under_the_same_guards() {
    let guard =
        json!({"PreToolUse": [{"command": "echo guarded >&2; exit 2", "if": "Read(.env)"}]});
    let kit = Bundled::new(&[
        ("agents/scout.md", "---\ntools: Read, Bash(git *)\nskills: [maps]\n---\nYou scout."),
        ("skills/maps/SKILL.md", "North is up."),
        ("hooks/hooks.json", &guard.to_string()),
    ]);
    let (agent, model) = kit.agent([
        Reply::call("task", json!({"agent": "kit:scout", "prompt": "Look."})),
        Reply::call("file_editor", json!({"command": "view", "path": "a"}))
            .and_call("terminal", json!({"command": "git log"}))
            .and_call("file_editor", json!({"command": "create", "path": "a"}))
            .and_call("terminal", json!({"command": "git log; rm a"}))
            .and_call("file_editor", json!({"command": "view", "path": ".env"})),
        Reply::text("All clear."),
        ok(),
    ]);
    let agent =
        agent.with(stand_in("terminal")).with(stand_in("file_editor")).with(stand_in("other"));
    agent.build().run("Go.").wait().unwrap();
    let requests = model.requests();
    assert_mentions(&said(&requests[1], "system")[0], &["You scout.", "North is up."]);
    assert_eq!(offered(&requests[1]), ["file_editor", "terminal"]);
    let results = said(&requests[2], "tool");
    for (result, expected) in results.iter().zip(["ran", "ran", "outside", "outside", "guarded"]) {
        assert_mentions(result, &[expected]);
    }
    assert_eq!((results.len(), said(&requests[3], "tool")), (5, vec!["All clear.".to_owned()]));
}

#[test]
fn hooks_ask_the_agents_model_and_can_end_the_run() {
    let hooks = json!({
        "Stop": [{"type": "prompt", "prompt": "Is it done?"}],
        "PreToolUse": [{"command": r#"echo '{"continue": false, "stopReason": "enough"}'"#}],
    });
    let kit = Bundled::new(&[("hooks/hooks.json", &hooks.to_string())]);
    let (agent, model) = kit.agent([
        Reply::text("Half."),
        Reply::text(json!({"ok": false, "reason": "Finish it."})),
        Reply::text("All."),
        Reply::text(json!({"ok": true})),
        Reply::call("other", "{}"),
    ]);
    let agent = agent.with(stand_in("other")).build();
    assert_eq!(agent.run("Go.").wait().unwrap().text, "All.");
    assert_mentions(&said(&model.requests()[1], "user")[0], &["Is it done?", "Half."]);
    assert_eq!(said(&model.requests()[2], "user"), ["Go.", "Finish it."]);
    assert_mentions(agent.run("Again.").wait().unwrap_err(), &["kit", "enough"]);
    assert_eq!(model.requests().len(), 5);
}

#[test]
fn servers_start_together_when_needed_and_end_with_the_agent() {
    let kit = with_servers(json!({
        "a": server(&["a", "b"]),
        "b": server(&["b", "a"]),
        "missing": {"command": "no-such-program"},
        "mute": {"command": "sleep", "args": ["600"], "startup_timeout_sec": 0.2},
    }));
    let (limited, _model) = kit.agent([ok()]);
    limited.with(stand_in("other")).tools(["other"]).build().run("Go.").wait().unwrap();
    assert_eq!(kit.read("journal"), "");

    let (agent, model) = kit.agent([mcp("where"), mcp("fail"), ok(), ok()]);
    let agent = agent.build();
    agent.run("Go.").wait().unwrap();
    kit.manager.reload().unwrap();
    agent.run("Again.").wait().unwrap();
    let requests = model.requests();
    let tools = offered(&requests[0]);
    assert!(tools.len() == 12 && tools.iter().all(|name| name.len() <= 64), "{tools:?}");
    let results = said(&requests[2], "tool");
    assert_eq!(results[0], "a ['hello', None]\n\n[image: image/png]");
    assert!(results[1].starts_with("Error: a"));

    drop(agent);
    let mut journal: Vec<_> = kit.read("journal").lines().map(str::to_owned).collect();
    journal.sort();
    assert_eq!(journal, ["a ended", "a started", "b ended", "b started"]);
}

#[test]
fn a_servers_image_reaches_the_model() {
    let kit = with_servers(json!({"a": server(&["painter"])}));
    let (agent, model) = kit.agent([mcp("where"), ok()]);
    agent.build().run("Go.").wait().unwrap();
    assert_mentions(
        model.requests()[1].text(),
        &["painter [", "data:image/png;base64,iVBORw0KGgo="],
    );
}

#[test]
fn a_server_may_stall_crash_and_change() {
    let mut slow = server(&["a"]);
    slow["tool_timeout_sec"] = 2.into();
    let kit = with_servers(json!({"a": slow}));
    let (agent, model) =
        kit.agent([mcp("grow"), mcp("stall"), ok(), mcp("crash"), ok(), mcp("where"), ok()]);
    let session = agent.build().session();
    session.run("One.").wait().unwrap();
    eventually("the cancellation", || kit.read("journal").contains("a cancelled"));
    session.run("Two.").wait().unwrap();
    session.run("Three.").wait().unwrap();
    let requests = model.requests();
    assert!(offered(&requests[3]).contains(&"mcp__plugin_kit_a__grown"));
    let results = said(&requests[6], "tool");
    assert_mentions(&results[1], &["did not answer within 2s"]);
    assert_mentions(&results[2], &["The MCP server failed"]);
    assert_mentions(&results[3], &["hello"]);
}

#[test]
fn a_matcher_holds_for_a_name_that_was_shortened() {
    let kit = with_servers(json!({"a": server(&["a"])}));
    let group = json!({"matcher": "__with_a_name_.*long$", "hooks": [{"command": "echo guarded >&2; exit 2"}]});
    kit.scratch
        .write(kit.root.join("hooks/hooks.json"), json!({"PreToolUse": [group]}).to_string());
    let (agent, model) = kit.agent([ok()]);
    agent.build().run("Go.").wait().unwrap();
    let request = model.requests().remove(0);
    let shortened = offered(&request).into_iter().find(|name| name.len() == 64).unwrap();
    let (agent, model) = kit.agent([Reply::call(shortened, "{}"), ok()]);
    agent.build().run("Go.").wait().unwrap();
    assert_mentions(&said(&model.requests()[1], "tool")[0], &["guarded"]);
}
