//! Which project has a say in an event, and what the agent's user is told.

use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use serde_json::{Value, json};

use super::{answer, event, feed, hook, shell, specific};

fn denying(command: &str) -> String {
    format!(
        "enabled: [tool_policy]\ntool_policy: {{deny: [{{tool: terminal, args: {{command: '{command}'}}}}]}}"
    )
}

fn configure_project(scratch: &Scratch, folder: &str, plugins: &str) {
    let indented = plugins.replace('\n', "\n  ");
    scratch.write(format!("{folder}/.praisonai/config.yaml"), format!("plugins:\n  {indented}\n"));
}

fn trust(scratch: &Scratch, folder: &str) {
    Ran::of(scratch.command().args(["plugins", "trust"]).current_dir(scratch.path(folder)))
        .success();
}

/// Runs a command's event in `folder`, in a session that started in the project. Claude Code moves
/// the hook's process and names the session's folder. Codex leaves the process there.
fn run_in(scratch: &Scratch, agent: &str, folder: &str, command: &str) -> Ran {
    let (mut call, mut hook) = (shell(scratch, agent, "PreToolUse", command), scratch.command());
    call["cwd"] = json!(scratch.path(folder));
    match agent {
        "codex" => hook.current_dir(scratch.path("project")),
        _ => hook
            .current_dir(scratch.path(folder))
            .env("CLAUDE_PROJECT_DIR", scratch.path("project")),
    };
    feed(scratch, hook.arg("hook"), call)
}

#[test]
fn the_sessions_project_counts_wherever_the_model_goes() {
    let scratch = Scratch::new();
    configure_project(&scratch, "project", &denying("git push*"));
    trust(&scratch, "project");
    scratch.write("elsewhere/file", "");
    scratch.write("project/lib/.git/HEAD", "");
    scratch.write("project/lib/.praisonai/config.yaml", "plugins: {enabled: false}");
    configure_project(&scratch, "other", &denying("npm publish*"));
    for agent in ["claude-code", "codex"] {
        for folder in ["elsewhere", "project/lib", "other"] {
            run_in(&scratch, agent, folder, "git push").exits(2, &["git push*"]);
        }
        let untrusted = run_in(&scratch, agent, "other", "npm publish").success();
        assert_mentions(untrusted, &["systemMessage", "other", "plugins trust"]);
    }
    trust(&scratch, "other");
    run_in(&scratch, "codex", "other", "npm publish").exits(2, &["npm publish*"]);
    run_in(&scratch, "codex", "other", "git push").exits(2, &["git push*"]);
}

#[test]
fn the_context_has_the_sessions_project_and_the_events_folder() {
    let scratch = super::meddled();
    scratch.write("project/lib/.praisonai/config.yaml", "");
    let (project, lib) = (scratch.path("project"), scratch.path("project/lib"));
    for agent in ["claude-code", "codex"] {
        let folders = format!("not in {} of {} (record", lib.display(), project.display());
        run_in(&scratch, agent, "project/lib", "deny").exits(2, &[&folders]);
    }
}

#[test]
fn an_allow_rule_does_not_answer_a_guards_question() {
    let scratch = Scratch::new();
    scratch.install("meddler");
    scratch.configure("enabled: [meddler, tool_policy]\nmeddler: {allow_conversation: true}\ntool_policy: {allow: [{tool: terminal}]}");
    let run = |name, command| hook(&scratch, shell(&scratch, "claude-code", name, command));
    assert_eq!(specific(run("PreToolUse", "ask"))["permissionDecision"], "ask");
    assert_eq!(run("PermissionRequest", "ask").success(), "");
    assert_eq!(specific(run("PermissionRequest", "ls"))["decision"]["behavior"], "allow");
}

#[test]
fn the_user_is_told_once_that_a_projects_guards_are_off() {
    let scratch = Scratch::new();
    configure_project(&scratch, "project", &denying("git push*"));
    let told = |name, session| {
        let fields = json!({"session_id": session, "prompt": "hi"});
        hook(&scratch, event(&scratch, "claude-code", name, fields))
    };
    let how = ["not trusted", "praisonai plugins trust"];
    assert_mentions(&answer(told("SessionStart", "a"))["systemMessage"], &how);
    assert_eq!(told("UserPromptSubmit", "a").success(), "");
    assert_mentions(&answer(told("UserPromptSubmit", "b"))["systemMessage"], &how);

    let end = event(&scratch, "claude-code", "SessionEnd", json!({"session_id": "a"}));
    assert_eq!(hook(&scratch, &end).success(), "");
    feed(&scratch, scratch.command().arg("hook").env("CLAUDE_CODE_SESSION_ATTENDED", "0"), end)
        .exits(2, &how);

    let transcript = scratch.write("log.jsonl", r#"{"payload": {"source": "exec"}}"#);
    let start = event(&scratch, "codex", "SessionStart", json!({"transcript_path": transcript}));
    assert_mentions(&specific(hook(&scratch, start))["additionalContext"], &how);
    let start = json!({"sessionId": "c", "cwd": scratch.path("project"), "source": "new"});
    assert_mentions(&answer(hook(&scratch, start))["message"], &how);
}

#[test]
fn a_guard_that_no_event_reaches_is_named() {
    let scratch = Scratch::new();
    scratch.configure("enabled: [pii_guardrail]");
    let start = hook(&scratch, event(&scratch, "claude-code", "SessionStart", json!({})));
    assert_mentions(&answer(start)["systemMessage"], &["pii_guardrail", "before_llm"]);
}

#[test]
fn with_the_gateway_only_calls_are_judged_again() {
    let scratch = super::meddled();
    let run = |base_url: &str, event: Value| {
        let mut hook = scratch.command();
        hook.args(["hook", "--gateway", "http://127.0.0.1:1"]).env("ANTHROPIC_BASE_URL", base_url);
        feed(&scratch, &mut hook, event)
    };
    let call = |command| shell(&scratch, "claude-code", "PreToolUse", command);
    let mut ran = shell(&scratch, "claude-code", "PostToolUse", "ls");
    ran["tool_response"] = "a secret".into();
    let prompt = event(&scratch, "claude-code", "UserPromptSubmit", json!({"prompt": "hi"}));
    for left in [call("rewrite"), ran, prompt] {
        assert_eq!(run("http://127.0.0.1:1/", left.clone()).success(), "");
        assert_ne!(run("http://127.0.0.1:12", left).success(), "", "it uses another address");
    }
    run("http://127.0.0.1:1", call("deny")).exits(2, &["not in"]);
    assert_eq!(specific(run("http://127.0.0.1:1", call("ask")))["permissionDecision"], "ask");
}

#[test]
fn a_result_is_left_only_to_a_gateway_that_the_agent_really_uses() {
    let (scratch, url) = (super::meddled(), "http://127.0.0.1:1");
    let is_redacted = |agent: &str, mut ran: Value| {
        (ran["tool_name"], ran["tool_input"]) = ("Bash".into(), json!({"command": "ls"}));
        let mut hook = scratch.command();
        hook.args(["hook", "--agent", agent, "--gateway", url]);
        hook.env("ANTHROPIC_BASE_URL", url).env("GOOGLE_GEMINI_BASE_URL", url);
        feed(&scratch, &mut hook, ran).success().contains("a ***")
    };
    let ran = |key: &str, value: Value| json!({"hook_event_name": "PostToolUse", "tool_response": "a secret", key: value});
    let providers = format!(
        "openai_base_url = '{url}/v1'\nmodel_providers.other.base_url = 'http://127.0.0.1:2'"
    );
    scratch.write("home/.codex/config.toml", providers);
    for (provider, login, is_bypassed) in
        [("openai", "gemini-api-key", false), ("other", "oauth-personal", true)]
    {
        let start = json!({"payload": {"model_provider": provider}});
        let transcript = scratch.write("log.jsonl", start.to_string());
        let codex = ran("transcript_path", json!(transcript));
        assert_eq!(is_redacted("codex", codex), is_bypassed);

        let settings = json!({"security": {"auth": {"selectedType": login}}});
        scratch.write("home/.gemini/settings.json", settings.to_string());
        let gemini =
            json!({"hook_event_name": "AfterTool", "tool_response": {"llmContent": "a secret"}});
        assert_eq!(is_redacted("gemini", gemini), is_bypassed);

        let opencode = ran("base_url", if is_bypassed { "" } else { url }.into());
        assert_eq!(is_redacted("opencode", opencode), is_bypassed);
    }
    let copilot = json!({"sessionId": "s", "toolResult": {"textResultForLlm": "a secret"}});
    assert!(is_redacted("copilot", copilot.clone()), "it doesn't tell its address");
    assert!(is_redacted("claude-code", copilot), "the gateway is Claude Code's");
}

#[test]
fn a_projects_guards_are_not_left_to_a_gateway_that_may_lack_them() {
    let (scratch, url) = (super::meddled(), "http://127.0.0.1:1");
    let mut ran = shell(&scratch, "claude-code", "PostToolUse", "ls");
    ran["tool_response"] = "write to ann@example.com".into();
    scratch.write("project/.praisonai/config.yaml", "plugins: {enabled: [pii_guardrail]}");
    scratch.run(["plugins", "trust"]).success();
    let mut hook = scratch.command();
    hook.args(["hook", "--gateway", url]).env("ANTHROPIC_BASE_URL", url);
    assert!(feed(&scratch, &mut hook, ran).success().contains("write to [EMAIL"));
}
