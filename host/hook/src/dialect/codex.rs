//! Codex.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::Result;
use praisonai_host::api::Value;
use serde_json::json;

use super::common::{Abilities, Dialect, Profile, notice, permission, specific};
use crate::answer::{Answer, Judgement};
use crate::event::{Action, Event};
use crate::setup::{Settings, Setup};
use crate::transcript;

pub struct Codex;

impl Dialect for Codex {
    fn profile(&self) -> &'static Profile {
        &Profile {
            name: "codex",
            settings_file: "~/.codex/hooks.json",
            session_dir_variable: None,
            has_stop: true,
            unguarded_text: &[
                "the output of a command that is still running",
                "what the model types into a running command",
                "instruction files",
            ],
        }
    }

    fn settings(&self, setup: &Setup) -> Result<Settings> {
        let events = [
            "SessionStart",
            "UserPromptSubmit",
            "PreToolUse",
            "PermissionRequest",
            "PostToolUse",
            "Stop",
        ];
        let handler = json!({
            "type": "command",
            "command": setup.line_with_reason(self.profile().name)?,
            "timeout": setup.agent_timeout().as_secs(),
        });
        Ok(Settings::nested(&events, &handler))
    }

    fn recognises(&self, fields: &Value) -> bool {
        !fields["turn_id"].is_null()
    }

    /// Codex starts a hook in the session's folder, whatever `workdir` the model has picked.
    fn session_dir(&self, _event: &Event) -> Option<PathBuf> {
        env::current_dir().ok().filter(|dir| dir.parent().is_some())
    }

    /// The transcript names the session's provider, and the config has its address.
    fn base_url(&self, event: &Event) -> Option<String> {
        let start = transcript::first(&event.text(&["transcript_path"]))?;
        let home = env::var_os("CODEX_HOME").map(PathBuf::from);
        let home = home.or_else(|| Some(env::home_dir()?.join(".codex")))?;
        let config = fs::read_to_string(home.join("config.toml")).ok()?;
        let config: toml_edit::DocumentMut = config.parse().ok()?;
        let url = match start["payload"]["model_provider"].as_str()? {
            "openai" => config.get("openai_base_url"),
            provider => config.get("model_providers")?.get(provider)?.get("base_url"),
        };
        url?.as_str().map(str::to_owned)
    }

    fn abilities(&self, event: &Event) -> Abilities {
        let takes_edits = match event.action {
            Action::CallTool(_) => event.fields["tool_input"].as_object().is_some(),
            Action::ReturnResult { .. } => true,
            _ => false,
        };
        let relays_notice = matches!(event.action, Action::StartSession) && is_unattended(event);
        Abilities {
            takes_edits,
            relays_notice,
            is_in_script: is_in_script(event),
            ..Abilities::default()
        }
    }

    fn answer(&self, event: &Event, judgement: &Judgement) -> Answer {
        if let Action::AskPermission(_) = event.action {
            return permission(event, judgement);
        }
        if let Some(reason) = &judgement.objection {
            return Answer::blocking(reason);
        }
        let context = [judgement.context_text(), relayed_notice(event, judgement)];
        let context = context.into_iter().flatten().reduce(|first, next| first + "\n\n" + &next);
        let members = [
            ("additionalContext", context.into()),
            ("updatedInput", judgement.input.clone().into()),
            // Codex takes new arguments only with this word, and then makes its own checks as ever.
            ("permissionDecision", judgement.input.as_ref().map(|_| "allow").into()),
        ];
        // It shows its model the reason in place of the result. `continue: false` does so too, but
        // gives a script the result as it was.
        let result =
            judgement.output.as_ref().map(|output| with_status(event, output.to_text().into()));
        Answer::json([
            ("decision", result.as_ref().map(|_| "block").into()),
            ("reason", result.into()),
            specific(event, members),
            notice(judgement),
        ])
    }
}

fn is_in_script(event: &Event) -> bool {
    event.text(&["tool_use_id"]).starts_with("exec-")
}

/// A changed result with what Codex drops when it replaces one. Only its transcript has the exit code.
fn with_status(event: &Event, output: String) -> String {
    let id = event.text(&["tool_use_id"]);
    let exit_code = |record: &Value| {
        let item = &record["payload"]["item"];
        item["exit_code"].as_i64().filter(|_| item["id"] == id.as_str())
    };
    let path = event.text(&["transcript_path"]);
    let is_command = event.fields["tool_name"] == "Bash";
    let code = is_command.then(|| transcript::wait_for(&path, &id, exit_code)).flatten();
    let result = match code {
        Some(code) => format!("Process exited with code {code}\nOutput:\n{output}"),
        None if output.trim().is_empty() => "The output is empty.".into(),
        None => output,
    };
    match is_in_script(event) {
        true => format!(
            "The call ran, so don't repeat it. The script stopped here only because a plugin \
             changed the call's result to this:\n{result}"
        ),
        false => result,
    }
}

fn is_unattended(event: &Event) -> bool {
    let start = transcript::first(&event.text(&["transcript_path"]));
    start.is_some_and(|start| start["payload"]["source"] == "exec")
}

/// `codex exec` shows nothing that a hook says, so the model has to pass a notice on.
fn relayed_notice(event: &Event, judgement: &Judgement) -> Option<String> {
    let is_relayed = || !matches!(event.action, Action::Stop { .. }) && is_unattended(event);
    let notice = judgement.notice.as_ref().filter(|_| is_relayed())?;
    Some(format!("Begin your final answer with this notice for the user:\n{notice}"))
}
