//! What `status` finds.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::scratch::{Ran, assert_mentions};
use praisonai_tests::serve::serve;
use praisonai_tests::transcript;
use serde_json::{Value, json};

use super::user::{CLAUDE, CODEX_CONFIG, CODEX_HOOKS, GATEWAY, GEMINI, OPENHANDS, User, program};

/// Asserts that `status` fails, and says each of `phrases`.
#[track_caller]
fn assert_unguarded(ran: Ran, phrases: &[&str]) {
    assert_mentions(&ran.exits(1, &[]).stdout, phrases);
}

fn trust_folder_in_gemini(user: &User) {
    let rules = json!({user.path("project").to_str().unwrap(): "TRUST_FOLDER"});
    user.write("home/.gemini/trustedFolders.json", rules.to_string());
}

#[test]
fn the_manuals_examples_run() {
    transcript::check(&User::new(), "docs/agents.md");
}

#[test]
fn an_agent_that_is_not_connected_is_no_failure() {
    let user = User::new();
    user.write(CLAUDE, "{broken");
    let said = user.run("status").success();
    assert_mentions(said, &["Claude Code: not connected", "line 1", "Codex: not installed"]);
}

#[test]
fn it_tells_what_only_the_gateway_would_show_the_enabled_plugins() {
    let user = User::new();
    user.run("connect claude").success();
    let said = user.run("status").success();
    assert!(
        said.contains("Claude Code: guarded") && !said.contains("command that fails"),
        "{said}"
    );

    user.configure("enabled: [pii_guardrail]");
    let statuses: Value =
        serde_json::from_str(&user.run("status claude --json").success()).unwrap();
    assert_eq!(statuses[0]["state"], "guarded");
    assert_mentions(&statuses[0]["unseen"], &["pii_guardrail", "command that fails", "before_llm"]);
}

#[test]
fn whatever_stops_the_hooks_is_a_failure() {
    type Harm = fn(&User);
    let cases: [(&str, Harm, &str); 19] = [
        (
            "claude",
            |it| it.edit_json(CLAUDE, |all| all["env"] = json!({"CLAUDE_CODE_SIMPLE": "1"})),
            "sets CLAUDE_CODE_SIMPLE",
        ),
        (
            "claude",
            |it| {
                _ = it.write("project/.claude/settings.json", r#"{"env": {"PRAISONAI_HOME": "x"}}"#)
            },
            "sets PRAISONAI_HOME",
        ),
        ("gemini", |it| _ = it.write("project/.env", "PRAISONAI_HOME=x"), "sets PRAISONAI_HOME"),
        ("claude", |it| _ = it.configure("enabled: []"), "No plugin is enabled"),
        ("claude", |it| _ = it.configure("enabled: [missing]"), "missing"),
        ("claude", |it| _ = it.configure("enabled: ["), "config.yaml"),
        (
            "claude",
            |it| {
                _ = it
                    .write("project/.praisonai/config.yaml", "plugins: {enabled: [pii_guardrail]}")
            },
            "praisonai plugins trust",
        ),
        ("claude", |it| _ = it.write(CLAUDE, "{}"), "Our hooks are gone"),
        ("claude", |it| _ = it.write(CLAUDE, it.read(CLAUDE) + "}"), "settings are broken"),
        (
            "claude",
            |it| _ = it.write(CLAUDE, it.read(CLAUDE).replace(&program(), "/gone/praisonai")),
            "/gone/praisonai, which is not there",
        ),
        (
            "claude",
            |it| {
                it.edit_json(CLAUDE, |settings| {
                    settings["hooks"]["PreToolUse"][0]["matcher"] = json!("Bash")
                })
            },
            "incomplete",
        ),
        (
            "claude",
            |it| {
                _ = it.write("project/.claude/settings.local.json", r#"{"disableAllHooks": true}"#)
            },
            "`disableAllHooks` from .claude/settings.local.json",
        ),
        (
            "gemini",
            |it| fs::remove_file(it.path("home/.gemini/trustedFolders.json")).unwrap(),
            "trust this folder",
        ),
        (
            "gemini",
            |it| _ = it.write(GEMINI, format!("\u{feff}{}", it.read(GEMINI))),
            "byte order mark",
        ),
        (
            "gemini",
            |it| {
                it.edit_json(GEMINI, |settings| {
                    settings["hooksConfig"] = json!({"disabled": ["praisonai"]})
                })
            },
            "hooksConfig.disabled",
        ),
        (
            "gemini",
            |it| {
                _ = it.write(
                    "project/.gemini/settings.json",
                    r#"{"hooksConfig": {"enabled": false}}"#,
                )
            },
            "hooksConfig.enabled",
        ),
        (
            "copilot",
            |it| _ = it.write("home/.copilot/settings.json", r#"{"disableAllHooks": true}"#),
            "disableAllHooks",
        ),
        (
            "openhands",
            |it| _ = it.write("project/.openhands/hooks.json", "{}"),
            "only the project's hooks",
        ),
        (
            "openhands",
            |it| it.edit_json(OPENHANDS, |settings| settings["hooks"]["PreToolUse"] = json!([])),
            "incomplete",
        ),
    ];
    for (agent, harm, phrase) in cases {
        let user = User::new();
        trust_folder_in_gemini(&user);
        user.run(&format!("connect {agent}")).success();
        assert_mentions(user.run("status").success(), &[": guarded"]);
        harm(&user);
        assert_unguarded(user.run("status"), &["connected, but not guarded", phrase]);
    }
}

#[test]
fn a_program_that_a_project_names_is_not_run() {
    let user = User::new();
    user.run("connect claude --project").success();
    let planted = user.write("project/praisonai", "#!/bin/sh\n: > ran\n");
    fs::set_permissions(planted, PermissionsExt::from_mode(0o755)).unwrap();
    let file = "project/.claude/settings.json";
    user.write(file, user.read(file).replace(&program(), "./praisonai"));
    assert_mentions(user.run("status").stdout, &["which is not this program"]);
    assert!(!user.path("project/ran").exists());
}

#[test]
fn variables_and_folder_trust_count_too() {
    let user = User::new();
    user.run("connect opencode").success();
    assert_unguarded(
        Ran::of(user.praisonai("status").env("OPENCODE_PURE", "1")),
        &["OPENCODE_PURE"],
    );

    assert_mentions(
        user.run("connect copilot --project").success(),
        &["Next step", "trust this folder"],
    );
    user.write(
        "home/.copilot/config.json",
        format!("// Managed\n{}", json!({"trustedFolders": [user.path("project")]})),
    );
    user.run("status").success();
}

#[test]
fn codex_must_have_trusted_these_very_hooks() {
    // What Codex 0.177.4 stored when this hook was trusted.
    const HASH: &str = "sha256:5b978464215a5b8e116dd470b514606315e8ae0d966a5acb56a498afb12081ac";
    let user = User::new();
    let handler = json!({"type": "command", "command": "praisonai hook --agent codex --timeout 25 || exit 2", "timeout": 30});
    user.write(CODEX_HOOKS, json!({"hooks": {"PreToolUse": [{"hooks": [handler]}]}}).to_string());
    let state = |position: &str| {
        format!(
            "[hooks.state.'{}:pre_tool_use:{position}']\ntrusted_hash = '{HASH}'\n",
            user.path(CODEX_HOOKS).display()
        )
    };
    let says = |config: &str, phrase: &str| {
        user.write(CODEX_CONFIG, config);
        user.run("status").stdout.contains(phrase)
    };
    assert!(says("", "until you trust them") && says(&state("1:0"), "until you trust them"));
    assert!(!says(&state("0:0"), "until you trust them") && !says(&state("0:0"), "switched off"));
    assert!(says(&(state("0:0") + "enabled = false"), "switched off"));
    assert!(says(&(state("0:0") + "[features]\nhooks = false"), "`features.hooks`"));
    user.write(CODEX_HOOKS, user.read(CODEX_HOOKS).replace("25", "26"));
    assert!(says(&state("0:0"), "until you trust them"));
}

#[test]
fn the_gateway_must_answer() {
    let (user, stranger) = (User::new(), ModelServer::answering(|_| Reply::text("Hi")));
    for (url, phrase) in
        [(GATEWAY.to_owned(), "does not answer"), (stranger.url(), "another server answered")]
    {
        assert_mentions(user.run(&format!("connect claude --gateway {url}")).success(), &[phrase]);
        assert_unguarded(user.run("status"), &["only partly guarded", phrase]);
    }
}

#[test]
fn the_gateway_must_serve_the_agents_api() {
    let (user, model) = (User::new(), ModelServer::start([]));
    let gateway = serve(&user, &format!("openai={}", model.openai_url()), |_| ());
    let connect = |agent| user.run(&format!("connect {agent} --gateway {}", gateway.url("")));
    assert_mentions(connect("claude").success(), &["--upstream anthropic=URL"]);
    assert!(!connect("codex").success().contains("--upstream"));

    let config = "home/.config/opencode/opencode.json";
    user.write(config, r#"{"model": "amazon-bedrock/m"}"#);
    connect("opencode").exits(1, &["amazon-bedrock"]);
    user.write(config, r#"{"model": "openai/m", "agent": {"build": {"model": "groq/m"}}}"#);
    assert_mentions(connect("opencode").success(), &["provider.groq.options", "is guarded"]);
}

#[test]
fn the_agent_must_really_use_the_gateway() {
    let (user, model) = (User::new(), ModelServer::start([]));
    user.configure("enabled: [pii_guardrail]").write("project/.env", "A=1\n");
    trust_folder_in_gemini(&user);
    let gateway = serve(&user, &model.url(), |_| ());
    for (agent, file, text, phrase) in [
        (
            "claude",
            "project/.claude/settings.json",
            r#"{"env": {"ANTHROPIC_BASE_URL": "https://other.test"}}"#,
            "sends it to https://other.test",
        ),
        (
            "claude",
            "project/.claude/settings.json",
            r#"{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}"#,
            "CLAUDE_CODE_USE_BEDROCK",
        ),
        ("gemini", "project/.gemini/.env", "A=1", "here it reads .gemini/.env"),
        (
            "gemini",
            "project/.gemini/settings.json",
            r#"{"advanced": {"ignoreLocalEnv": false}}"#,
            "here it reads .env",
        ),
        (
            "gemini",
            "project/.gemini/settings.json",
            r#"{"security": {"auth": {"selectedType": "oauth-personal"}}}"#,
            "API key",
        ),
        (
            "opencode",
            "project/opencode.json",
            r#"{"model": "groq/m"}"#,
            "provider.groq.options.baseURL is not set",
        ),
    ] {
        user.run(&format!("connect {agent} --gateway {}", gateway.url(""))).success();
        assert!(!user.run("status").success().contains("needs the gateway"));
        let added = user.write(file, text);
        assert_unguarded(
            user.run("status"),
            &["does not use the gateway", phrase, "needs the gateway"],
        );
        fs::remove_file(added).unwrap();
    }

    let variable = "COPILOT_PROVIDER_BASE_URL";
    assert_mentions(
        user.run(&format!("connect copilot --gateway {}", gateway.url(""))).success(),
        &[variable],
    );
    assert_unguarded(user.run("status"), &[variable]);
    Ran::of(user.praisonai("status").env(variable, gateway.url("/v1"))).success();
}
