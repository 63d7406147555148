//! A bundle's hooks, run by the real shell.
#![cfg(unix)]

use std::fs;
use std::ops::Deref;
use std::sync::Arc;

use praisonai_host::api::prelude::*;
use praisonai_host::bundle::{Bundle, Part};
use praisonai_host::dispatch::{DenialKind, ToolCall};
use praisonai_host::{FunctionPlugin, PluginManager, Scope, Snapshot, Tool, ToolError, payload};
use praisonai_tests::bundled::Bundled;
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::{Ran, assert_mentions};
use praisonai_tests::server::eventually;
use serde_json::{Value as Json, json};

struct Host(Bundled);

impl Deref for Host {
    type Target = Bundled;

    fn deref(&self) -> &Bundled {
        &self.0
    }
}

impl Host {
    fn new(hooks: Json) -> Self {
        let settings = json!({"level": {"default": "low"}, "token": {"sensitive": true}});
        Self(Bundled::new(&[
            (
                ".claude-plugin/plugin.json",
                &json!({"name": "kit", "userConfig": settings}).to_string(),
            ),
            ("hooks/hooks.json", &json!({"hooks": hooks}).to_string()),
        ]))
    }

    /// A bundle with one group of command handlers.
    fn on(event: &str, commands: &[&str]) -> Self {
        let handlers: Vec<_> = commands.iter().map(|it| json!({"command": it})).collect();
        Self::new(json!({event: [{"hooks": handlers}]}))
    }

    fn snapshot(&self) -> Arc<Snapshot> {
        self.manager.load().unwrap()
    }

    fn admit(&self, scope: &Scope, tool: &Tool, input: Json) -> Result<ToolCall, ToolError> {
        let input = Value::from(input).as_object().unwrap().clone();
        self.snapshot().admit_tool(scope, tool, "c1".into(), input)
    }

    fn call(&self, tool: &str, input: Json) -> Result<ToolCall, ToolError> {
        self.admit(&Scope::default(), &Tool::new(tool, "", Value::Null), input)
    }

    fn shell(&self, command: &str) -> Result<ToolCall, ToolError> {
        self.call("terminal", json!({"command": command}))
    }

    /// Whether a call that needs approval gets it, with nobody to ask.
    fn approves(&self, command: &str) -> bool {
        let tool = Tool::new("terminal", "", Value::Null).with_approval(true);
        self.admit(&Scope::default(), &tool, json!({"command": command})).is_ok()
    }

    fn told(&self, file: &str) -> Json {
        serde_json::from_str(&self.read(file)).unwrap()
    }
}

fn says(json: Json) -> String {
    format!("echo '{json}'")
}

fn specific(fields: Json) -> String {
    says(json!({"hookSpecificOutput": fields}))
}

#[test]
fn both_dialects_deny() {
    for command in [
        "echo nope >&2; exit 2".into(),
        specific(json!({"permissionDecision": "deny", "permissionDecisionReason": "nope"})),
        says(json!({"decision": "block", "reason": "nope"})),
        says(json!({"decision": "deny", "reason": "nope"})) + "; exit 1",
        says(json!({"decision": "approve"})) + "; echo nope >&2; exit 2",
    ] {
        let refused = Host::on("PreToolUse", &[&command]).shell("ls").unwrap_err();
        assert_eq!(refused.to_string(), "Denied by plugin 'kit' in before_tool: nope", "{command}");
        assert!(!refused.denial().unwrap().ends_run);
    }
    let halting = Host::on("PreToolUse", &[&says(json!({"continue": false}))]);
    assert!(halting.shell("ls").unwrap_err().denial().unwrap().ends_run);

    let (host, log) = (Host::on("PreToolUse", &["echo oops >&2; exit 1"]), Recorder::default());
    assert!(log.logging(|| host.shell("ls").is_ok()));
    assert_mentions(log.take().concat(), &["kit", "exited with 1: oops"]);
}

#[test]
fn a_blocking_hook_that_fails_denies() {
    for (handler, cause) in [
        (json!({"command": "no-such-program"}), "can't start"),
        (json!({"command": "no-such-program", "args": []}), "can't start"),
        (json!({"command": "echo ${user_config.level}"}), "CLAUDE_PLUGIN_OPTION_"),
        (json!({"command": "kill -9 $$"}), "was killed"),
        (json!({"command": "sh -c 'kill -9 $$'; exit $?"}), "was killed"),
        (json!({"command": "yes"}), "printed over"),
        (json!({"command": "yes >&2"}), "printed over"),
        (
            json!({"command": r#"echo '{"decision": "block", "reason": "no "rm""}'"#}),
            "does not parse",
        ),
        (json!({"type": "prompt", "prompt": "Safe?"}), "there is no model here"),
    ] {
        let refused = Host::new(json!({"PreToolUse": [handler]})).shell("ls").unwrap_err();
        assert_eq!(refused.denial().unwrap().kind, DenialKind::Failed);
        assert_mentions(refused, &["kit", "PreToolUse", cause]);
    }
    let start = Host::on("SessionStart", &["no-such-program"]);
    assert!(
        start.snapshot().emit(&Scope::default(), &mut payload::SessionStart::default()).is_ok()
    );
}

#[test]
fn a_timeout_kills_the_children_too() {
    let handler = json!({"command": "sleep 600 & echo $! > pid; wait", "timeout": 2});
    let host = Host::new(json!({"PreToolUse": [handler]}));
    assert_mentions(host.shell("ls").unwrap_err(), &["timed out after 2s"]);
    let pid = host.read("pid");
    assert!(!pid.is_empty());
    eventually("the child's end", || {
        let state =
            Ran::of(std::process::Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]));
        state.stdout.trim().is_empty() || state.stdout.contains('Z')
    });
}

#[test]
fn a_background_child_and_an_unread_stdin_stall_nothing() {
    // The child holds all three pipes until the call has come back.
    let child = "exec 3<&0; (while [ -e hold ]; do sleep 0.05; done; echo late; touch ended) <&3 &";
    let host =
        Host::on("PreToolUse", &[&format!("{child} {}", says(json!({"additionalContext": "hi"})))]);
    let hold = host.scratch.write("project/hold", "");
    assert_eq!(host.shell(&"x".repeat(4 << 20)).unwrap().added_context()[0], "hi");
    fs::remove_file(hold).unwrap();
    eventually("the child's own end", || host.scratch.path("project/ended").exists());
}

#[test]
fn paths_stay_one_word_however_they_are_quoted() {
    let host = Host::new(json!({"PreToolUse": [
        {"command": "sh ${CLAUDE_PLUGIN_ROOT}/note.sh bare"},
        {"command": "sh $PLUGIN_ROOT/note.sh unbraced"},
        {"command": "sh \"${CLAUDE_PLUGIN_ROOT}/note.sh\" double"},
        {"command": "sh '${CLAUDE_PLUGIN_ROOT}/note.sh' single"},
        {"command": "sh -c 'sh \"${CLAUDE_PLUGIN_ROOT}/note.sh\" inner'"},
        {"command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/note.sh", "args"]},
    ]}));
    host.scratch
        .write(host.root.join("note.sh"), "printf '%s ' $1 >> \"$CLAUDE_PROJECT_DIR/notes\"");
    drop(host.shell("ls").unwrap());
    assert_eq!(host.read("notes"), "bare unbraced double single inner args ");
    assert!(!host.scratch.path("project/x").exists());
}

#[test]
fn a_handler_sees_the_call_in_the_dialect_of_its_matcher() {
    let group = |matcher, file| json!({"matcher": matcher, "hooks": [{"command": format!("cat > {file}")}]});
    let groups =
        [group("Write", "write"), group("file_editor", "editor"), group("Read|Bash", "other")];
    let host = Host::new(json!({"PreToolUse": groups}));
    drop(
        host.call("file_editor", json!({"command": "create", "path": "a", "file_text": "x"}))
            .unwrap(),
    );
    let (write, project) = (host.told("write"), host.scratch.path("project"));
    assert_eq!(
        (&write["tool_name"], &host.told("editor")["tool_name"]),
        (&json!("Write"), &json!("file_editor"))
    );
    assert_eq!(
        write["tool_input"],
        json!({"command": "create", "path": "a", "file_text": "x", "file_path": project.join("a"), "content": "x"})
    );
    assert_eq!([&write["hook_event_name"], &write["event_type"]], ["PreToolUse"; 2]);
    assert_eq!([&write["cwd"], &write["working_dir"]], [&json!(project); 2]);
    assert_eq!(host.read("other"), "");
}

#[test]
fn a_rewrite_comes_back_in_our_terms_and_is_judged_again() {
    let create = json!({"command": "create", "path": "/a", "file_text": "x"});
    for updated in [
        json!({"file_path": "/b", "content": "x"}),
        json!({"command": "create", "path": "/a", "file_text": "x", "file_path": "/b", "content": "x"}),
        json!({"command": "create", "path": "/b", "file_text": "x", "file_path": "/a", "content": "x"}),
    ] {
        let host = Host::on("PreToolUse", &[&specific(json!({"updatedInput": updated}))]);
        let input = host.call("file_editor", create.clone()).unwrap().hand_over();
        assert_eq!(json!(input), json!({"command": "create", "path": "/b", "file_text": "x"}));
    }
    let rewrite = specific(json!({"updatedInput": {"command": "shred a"}}));
    let host = Host::on(
        "PreToolUse",
        &["if grep -q shred; then echo no shredding >&2; exit 2; fi", &rewrite],
    );
    assert_mentions(host.shell("ls").unwrap_err(), &["no shredding"]);
}

#[test]
fn an_allow_approves_only_what_it_saw() {
    let allow = specific(json!({"permissionDecision": "allow"}));
    assert!(Host::on("PreToolUse", &[&allow]).approves("ls"));
    assert!(!Host::on("PreToolUse", &[&says(json!({"decision": "allow"}))]).approves("ls"));
    assert!(
        !Host::on("PreToolUse", &[&allow, &specific(json!({"permissionDecision": "ask"}))])
            .approves("ls")
    );

    let picky = format!("if grep -q '\"ls\"'; then {allow}; fi");
    let host = Host::on("PreToolUse", &[&picky]);
    assert!(host.approves("ls") && !host.approves("rm a"), "one call id, other arguments");
    let rewrite = specific(json!({"updatedInput": {"command": "rm a"}}));
    assert!(!Host::on("PreToolUse", &[&picky, &rewrite]).approves("ls"));

    let host = Host::new(json!({"PreToolUse": [{"command": allow, "if": "Bash(git *)"}]}));
    assert!(host.approves("git status") && !host.approves("git status && rm a"));
    host.manager
        .register(FunctionPlugin::new("wary").hook(|_: &BeforeTool| Verdict::ask("sure?")))
        .unwrap();
    assert!(!host.approves("git status"), "a guard's question is for the user");

    let decide = |behavior| specific(json!({"decision": {"behavior": behavior}}));
    assert!(Host::on("PermissionRequest", &[&decide("allow")]).approves("ls"));
    assert!(!Host::on("PermissionRequest", &[&decide("allow"), &decide("deny")]).approves("ls"));
}

#[test]
fn a_condition_narrows_a_handler() {
    let host = Host::new(json!({"PreToolUse": [{"command": "exit 2", "if": "Bash(git push *)"}]}));
    assert!(host.shell("git status").is_ok());
    assert!(host.shell("cd a && git push").is_err());
}

#[test]
fn results_are_shown_replaced_and_commented_on() {
    let replace = specific(json!({"updatedToolOutput": {"stdout": "clean", "stderr": ""}}));
    let host = Host::new(json!({
        "PostToolUse": [{"command": "cat > post; echo fix it >&2; exit 2"}, {"command": replace}],
        "PostToolUseFailure": [{"command": "cat > failure"}],
    }));
    let ran = host.shell("ls").unwrap().finish(Ok("dirty".into())).unwrap();
    assert_eq!((ran.tool_output, &ran.added_context[0]), ("clean".into(), &"fix it".into()));
    assert_eq!(host.told("post")["tool_response"]["stdout"], "dirty");
    assert_eq!(host.read("failure"), "");
    assert_eq!(host.shell("ls").unwrap().finish(Err("broke".into())).unwrap().tool_output, "broke");
    assert_eq!(host.told("failure")["error"], "broke");
}

#[test]
fn an_async_hook_hears_only_of_calls_that_ran() {
    let Host(Bundled { scratch, manager, .. }) = {
        let host = Host::new(json!({
            "PreToolUse": [{"command": "exit 2", "if": "Bash(rm *)"}],
            "PostToolUse": [{"command": "echo ran >> log; exit 2", "async": true}],
        }));
        assert!(host.shell("rm a").is_err());
        drop(host.shell("cancelled").unwrap());
        assert!(host.shell("ls").unwrap().finish(Ok("".into())).unwrap().added_context.is_empty());
        host
    };
    drop(manager);
    eventually("the hook's end", || scratch.path("project/log").exists());
    assert_eq!(fs::read_to_string(scratch.path("project/log")).unwrap(), "ran\n");
}

#[test]
fn sessions_prompts_and_stops() {
    let host = Host::new(json!({
        "SessionStart": [{"matcher": "resume", "hooks": [{"command": "echo again"}]}, {"command": "echo hello"}],
        "UserPromptSubmit": [{"command": "if grep -q rude; then exit 2; fi; echo noted"}],
        "Stop": [{"command": "grep -q '\"stop_hook_active\":true' || { echo go on >&2; exit 2; }"}],
    }));
    let (snapshot, scope) = (host.snapshot(), &Scope::default());
    let mut start = payload::SessionStart { source: "startup".into(), ..Default::default() };
    snapshot.emit(scope, &mut start).unwrap();
    assert_eq!(start.added_context, ["hello"].into());
    let mut prompt = payload::UserPromptSubmit { text: "kind".into(), ..Default::default() };
    snapshot.emit(scope, &mut prompt).unwrap();
    assert_eq!(prompt.added_context, ["noted"].into());
    prompt.text = "rude".into();
    assert!(snapshot.emit(scope, &mut prompt).is_err());
    for (follow_ups, expected) in [(0, "go on"), (1, "")] {
        let mut run = payload::AfterAgent { follow_ups, ..Default::default() };
        snapshot.emit(scope, &mut run).unwrap();
        assert_eq!(run.follow_up, expected);
    }

    host.scratch.configure("enabled: [kit]");
    assert_mentions(host.manager.reload().unwrap_err(), &["kit", "--allow-conversation"]);
}

#[test]
fn a_prompt_hook_asks_the_applications_model() {
    let host = Host::new(json!({"PreToolUse": [{"type": "prompt", "prompt": "Safe? $ARGUMENTS"}]}));
    let scope = Scope::default().with_hook_model(|asked| match asked.question {
        question if question.contains("shred") => {
            Ok("```json\n{\"ok\": false, \"reason\": \"risky\"}\n```".into())
        }
        question if question.contains("odd") => Ok("Perhaps.".into()),
        _ => Ok(r#"{"decision": "approve"}"#.into()),
    });
    let tool = Tool::new("terminal", "", Value::Null);
    let run = |tool: &Tool, command| host.admit(&scope, tool, json!({"command": command}));
    assert!(run(&tool, "ls").is_ok());
    assert_mentions(run(&tool, "shred").unwrap_err(), &["risky"]);
    assert_mentions(run(&tool, "odd").unwrap_err(), &["no verdict"]);
    assert!(run(&tool.with_approval(true), "ls").is_err(), "a model approves nothing");
}

#[test]
fn a_hook_gets_its_settings_and_no_providers_key() {
    let host = Host::on("PreToolUse", &["env > env"]);
    host.scratch.install("probe");
    let environment = |options: &str| {
        host.scratch.configure(&format!("enabled: [kit, probe]\nkit: {{{options}}}"));
        let mut command = host.scratch.command();
        command.envs([("OPENAI_API_KEY", "k1"), ("ANTHROPIC_API_KEY", "k2"), ("EDITOR", "ed")]);
        Ran::of(command.args(["plugins", "call", "count"]))
    };
    environment("token: t").success();
    let seen = host.read("env");
    assert!(!seen.contains("_API_KEY"), "{seen}");
    assert_mentions(
        seen,
        &["EDITOR=ed", "_OPTION_LEVEL=low", "_OPTION_TOKEN=t", "OPENHANDS_TOOL_NAME=count"],
    );
    environment("pass_env: [OPENAI_API_KEY]").success();
    assert!(
        host.read("env").contains("OPENAI_API_KEY=k1")
            && !host.read("env").contains("ANTHROPIC_API_KEY")
    );
    environment("levle: high").exits(1, &["kit", "Did you mean 'level'?"]);
}

#[test]
fn an_application_takes_a_whole_bundle_or_some_parts() {
    let host = Host::on("PreToolUse", &["exit 2"]);
    for (parts, is_guarded) in [([Part::Hooks], true), ([Part::Skills], false)] {
        let manager = PluginManager::builder()
            .environment(host.scratch.environment())
            .without_config()
            .build();
        manager.register_bundle(Bundle::load(&host.root).unwrap().only(&parts)).unwrap();
        let denied = manager.emit(&Scope::default(), &mut payload::BeforeTool::default()).is_err();
        assert_eq!((denied, manager.loaded_names()), (is_guarded, vec!["kit".into()]));
    }
}
