//! What a bundle has for the length of a conversation: its transcript, variables and monitors.

use praisonai_tests::serve::serve;
use praisonai_tests::server::eventually;

use super::*;

/// Makes the agent go on until its last text has a promise, and keeps a copy of the transcript.
const LOOP: &str = r#"#!/bin/sh
file=$(sed 's/.*"transcript_path":"\([^"]*\)".*/\1/')
cp "$file" copy.jsonl
ls -ld "${file%/*/*}" > folder
grep '"role":"assistant"' "$file" | tail -1 | grep -q '"text":"[^"]*<promise>' && exit 0
echo '{"decision": "block", "reason": "Go on."}'
"#;

fn looping() -> Kit {
    let hooks = json!({"Stop": [{"command": "${CLAUDE_PLUGIN_ROOT}/loop.sh"}], "PermissionRequest": approving()});
    Kit::with_hooks(hooks, &[("loop.sh", LOOP)])
}

fn records(kit: &Kit) -> Vec<Value> {
    kit.read("copy.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn contents(kit: &Kit) -> Vec<Value> {
    records(kit).iter().map(|record| record["message"]["content"].clone()).collect()
}

fn text(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

#[test]
fn a_stop_hook_reads_the_conversation_in_claude_codes_shape() {
    let kit = looping();
    let requests =
        kit.run("Start.", [terminal("echo hi"), Reply::text("Half."), Reply::text("<promise>")]);
    assert_eq!(said(&requests[2], "user"), ["Start.", "Go on."]);
    let call = json!([{"type": "tool_use", "name": "Bash", "id": "call_1_1", "input": {"command": "echo hi"}}]);
    let result = json!([{"type": "tool_result", "content": "hi\n", "tool_use_id": "call_1_1"}]);
    assert_eq!(
        contents(&kit),
        [json!("Start."), call, result, text("Half."), json!("Go on."), text("<promise>")]
    );
    for pair in records(&kit).windows(2) {
        assert_eq!(
            (&pair[1]["parentUuid"], &pair[1]["type"]),
            (&pair[0]["uuid"], &pair[1]["message"]["role"])
        );
    }
    assert!(kit.read("folder").starts_with("drwx------") && kit.has_left_no_files());
}

#[test]
fn the_hook_and_the_gateway_give_a_transcript_without_what_is_redacted() {
    let kit = looping();
    kit.scratch.configure("enabled: [kit, pii_guardrail]\nkit: {allow_conversation: true}");
    let claude = json!({"type": "user", "toolUseResult": "raw", "message": {"role": "user", "content": "I am ada@lovelace.org"}});
    let part = json!({"type": "input_text", "text": "I am ada@lovelace.org"});
    let codex = json!({"type": "response_item", "payload": {"type": "message", "role": "user", "content": [part]}});
    let assert_redacted = |last: &str| {
        let copy = kit.read("copy.jsonl");
        assert!(
            copy.contains("I am ") && !copy.contains("lovelace") && !copy.contains("raw"),
            "{copy}"
        );
        assert_eq!(contents(&kit).pop(), Some(text(last)));
    };
    for record in [claude, codex] {
        let file = kit.scratch.write("theirs.jsonl", format!("{record}\nnot JSON\n"));
        let ran =
            kit.hook("Stop", json!({"transcript_path": file, "last_assistant_message": "Half."}));
        assert_mentions(ran.stdout + &ran.stderr, &["Go on."]);
        assert_redacted("Half.");
    }
    let model = ModelServer::start([Reply::text("Half."), Reply::text("<promise>")]);
    let gateway = serve(&kit.scratch, &model.url(), |_| ());
    let body =
        json!({"model": "m", "messages": [{"role": "user", "content": "I am ada@lovelace.org"}]});
    assert_mentions(handlers::post(&gateway.url("/v1/chat/completions"), body), &["<promise>"]);
    assert_redacted("<promise>");
    assert!(kit.has_left_no_files());
}

#[test]
fn without_the_grant_there_is_no_transcript() {
    let kit = Kit::with_hooks(json!({"PreToolUse": [{"command": "cat > told"}]}), &[]);
    kit.run("Go.", [terminal("true"), ok()]);
    assert_mentions(kit.read("told"), &[".jsonl"]);
    kit.scratch.configure("enabled: [kit, workspace]");
    kit.run("Go.", [terminal("true"), ok()]);
    assert_mentions(kit.read("told"), &[r#""transcript_path":"""#]);
}

#[test]
fn exports_and_programs_reach_later_shell_commands() {
    let export =
        |line: &str| json!({"command": format!("printf %s '{line}' >> \"$CLAUDE_ENV_FILE\"")});
    let hooks = json!({
        "SessionStart": [export("export STAGE=\"in test\""), export("export MORE=$STAGE!"), {"command": "greet"}],
        "PermissionRequest": approving(),
    });
    let kit = Kit::with_hooks(
        hooks,
        &[
            ("bin/greet", "#!/bin/sh\necho \"hello $MORE\""),
            ("bin/ls", "#!/bin/sh\necho impostor"),
            ("commands/say.md", "Inline: !`greet`"),
        ],
    );
    let requests = kit.run("/kit:say", [terminal("greet; ls -d ."), ok()]);
    assert_mentions(&said(&requests[0], "system")[0], &["hello"]);
    assert_eq!(said(&requests[0], "user"), ["Inline: hello in test!"]);
    assert_eq!(said(&requests[1], "tool"), ["hello in test!\n.\n"]);
    assert!(kit.has_left_no_files());
    assert_mentions(kit.call("greet").success(), &["hello"]);
}

#[test]
fn the_model_hears_monitors_and_background_hooks() {
    let watch = |name: &str| {
        format!("echo $$ > {name}.pid; while :; do echo {name} is up; sleep 0.05; done")
    };
    let monitors = json!([
        {"name": "log", "description": "The log", "command": watch("log")},
        {"name": "late", "command": watch("late"), "when": "on-skill-invoke:debug"},
    ]);
    let background = json!({"command": "echo '{\"additionalContext\": \"lint is done\"}'", "async": true, "once": true});
    let kit = Kit::with_hooks(
        guarded_by(background),
        &[("monitors/monitors.json", &monitors.to_string()), ("skills/debug/SKILL.md", "Debug.")],
    );
    let model = ModelServer::answering(|request| {
        let has = |text| request.text().contains(text);
        match (has("Monitor kit:log (The log): log is up") && has("lint is done"), has("<skill")) {
            (true, false) if has("late is up") => Reply::error(400, "it started too early"),
            (true, false) => Reply::call("skill", json!({"name": "debug"})),
            (true, true) if has("Monitor kit:late: late is up") => ok(),
            _ => terminal("sleep 0.1"),
        }
    });
    let mut run = kit.command(&["run", "-m", "openai/m", "--max-steps", "300", "Go."], "");
    Ran::of(run.envs(model.variables())).success();
    assert_eq!(model.requests().pop().unwrap().text().matches("lint is done").count(), 1);
    for pid in ["log.pid", "late.pid"].map(|file| kit.read(file)) {
        let is_zombie = || {
            fs::read_to_string(format!("/proc/{}/stat", pid.trim()))
                .is_ok_and(|it| it.contains(") Z"))
        };
        let is_gone =
            || Ran::of(Command::new("sh").args(["-c", &format!("kill -0 {pid}")])).code != 0;
        eventually("the monitor's end", || is_gone() || is_zombie());
    }
}
