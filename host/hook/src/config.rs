//! The entries that make an agent call us.

use std::env;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Map, json};

use super::event::Agent;

/// How much longer than our watchdog the agent waits, so that ours is the first to act.
const MARGIN: Duration = Duration::from_secs(5);

/// The file that holds an agent's hooks, and what to add to it.
pub fn settings(agent: Agent, timeout: Duration) -> Result<(&'static str, serde_json::Value)> {
    let (file, own_events): (_, &[_]) = match agent {
        Agent::ClaudeCode => (
            "~/.claude/settings.json",
            &["PermissionRequest", "PostToolUseFailure", "Stop", "SessionEnd"],
        ),
        Agent::Codex => ("~/.codex/hooks.json", &["PermissionRequest", "Stop"]),
        // Its Stop event holds no answer to judge.
        Agent::OpenHands => (".openhands/hooks.json", &["SessionEnd"]),
    };
    let program = env::current_exe().context("can't tell where this program is")?;
    let program = program.to_str().context("the path of this program is not UTF-8")?;
    // Codex counts exit code 2 only with a reason, and a crash may leave none.
    let reason = if agent == Agent::Codex { " || ! echo 'Blocked by praisonai.' >&2" } else { "" };
    let command = format!(
        "{} hook --agent {} --timeout {}{reason} || exit 2",
        shlex::try_quote(program)?,
        agent.name(),
        timeout.as_secs(),
    );
    let handler =
        json!({"type": "command", "command": command, "timeout": (timeout + MARGIN).as_secs()});
    let events =
        ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"].iter().chain(own_events);
    let hooks: Map<_, _> =
        events.map(|event| (event.to_string(), json!([{"hooks": [handler]}]))).collect();
    Ok((file, json!({"hooks": hooks})))
}
