//! Claude Code.

use std::env;
use std::path::Path;

use anyhow::Result;
use praisonai_host::api::{Map, Text, Value, View};
use praisonai_host_tools::with_result_text;
use serde_json::json;

use super::common::{Abilities, Dialect, Profile, context, notice, permission, specific};
use crate::answer::{Answer, Judgement};
use crate::event::{Action, Event};
use crate::setup::{Settings, Setup};
use crate::{mentions, skills};

pub struct ClaudeCode;

impl Dialect for ClaudeCode {
    fn profile(&self) -> &'static Profile {
        &Profile {
            name: "claude-code",
            settings_file: "~/.claude/settings.json",
            session_dir_variable: Some("CLAUDE_PROJECT_DIR"),
            has_stop: true,
            unguarded_text: &[
                "the output of a command that fails, where mods are off",
                "the output of a skill's inline shell",
                "the diffs of files that changed on disk",
                "instruction files and the git status",
            ],
        }
    }

    fn settings(&self, setup: &Setup) -> Result<Settings> {
        let events = [
            "SessionStart",
            "UserPromptSubmit",
            "UserPromptExpansion",
            "PreToolUse",
            "PermissionRequest",
            "PostToolUse",
            "PostToolUseFailure",
            "Stop",
            "SessionEnd",
        ];
        let handler = json!({
            "type": "command",
            "command": setup.line(self.profile().name)?,
            "timeout": setup.agent_timeout().as_secs(),
            "onFailure": "block",
        });
        Ok(Settings::nested(&events, &handler))
    }

    fn base_url(&self, _event: &Event) -> Option<String> {
        let is_on = |cloud| {
            env::var(format!("CLAUDE_CODE_USE_{cloud}"))
                .is_ok_and(|on| !matches!(&*on, "" | "0" | "false"))
        };
        let uses_cloud = ["BEDROCK", "VERTEX", "FOUNDRY"].into_iter().any(is_on);
        Some(env::var("ANTHROPIC_BASE_URL").ok().filter(|_| !uses_cloud).unwrap_or_default())
    }

    fn implied_calls(&self, event: &Event, session_dir: &Path) -> Vec<View> {
        match &event.action {
            Action::SendPrompt(prompt) => mentions::reads(prompt),
            Action::ExpandCommand { name, arguments } => {
                skills::calls(name, arguments, session_dir)
            }
            Action::CallTool(call) if call.name == "Skill" => {
                let text = |key: &str| call.input[key].as_str().unwrap_or_default();
                skills::calls(text("skill"), text("args"), session_dir)
            }
            _ => Vec::new(),
        }
    }

    fn abilities(&self, event: &Event) -> Abilities {
        let takes_edits = match event.action {
            Action::CallTool(_) => event.fields["tool_input"].as_object().is_some(),
            _ => is_success(event) || event.is_from_mod(),
        };
        Abilities {
            asks: matches!(event.action, Action::CallTool(_)),
            takes_edits,
            // `claude -p` shows nothing that a hook says, except the failure of the last one.
            repeats_notice: matches!(event.action, Action::EndSession)
                && env::var("CLAUDE_CODE_SESSION_ATTENDED").is_ok_and(|attended| attended == "0"),
            ..Abilities::default()
        }
    }

    fn answer(&self, event: &Event, judgement: &Judgement) -> Answer {
        match (&event.action, &judgement.objection, &judgement.notice) {
            _ if event.is_from_mod() => Answer::json([
                ("objection", judgement.objection.clone().into()),
                ("input", judgement.input.clone().into()),
                ("output", judgement.output.as_ref().map(Value::to_text).into()),
            ]),
            (Action::AskPermission(_), ..) => permission(event, judgement),
            // Exit code 2 would leave the result as it is.
            (_, Some(reason), _) if is_success(event) => Answer::json([
                specific(event, [("updatedToolOutput", their_output(event, &reason.into()))]),
                ("decision", "block".into()),
                ("reason", reason.into()),
            ]),
            (_, Some(reason), _) | (Action::EndSession, _, Some(reason)) => {
                Answer::blocking(reason)
            }
            _ => {
                let output = judgement.output.as_ref().map(|output| their_output(event, output));
                let members = [
                    context(judgement),
                    ("updatedInput", judgement.input.clone().into()),
                    ("updatedToolOutput", output.into()),
                    ("permissionDecision", judgement.question.as_ref().map(|_| "ask").into()),
                    ("permissionDecisionReason", judgement.question.clone().into()),
                ];
                Answer::json([specific(event, members), notice(judgement)])
            }
        }
    }
}

/// Only the result of a tool that succeeded can be replaced.
fn is_success(event: &Event) -> bool {
    matches!(event.action, Action::ReturnResult { .. })
        && !event.name.to_lowercase().ends_with("failure")
}

/// Claude Code keeps the old result of a tool of its own unless the new one has the same shape.
fn their_output(event: &Event, output: &Value) -> Value {
    let result = &event.fields["tool_response"];
    let is_mcp = event.text(&["tool_name"]).starts_with("mcp__");
    match with_result_text(result, &output.to_text()) {
        Some(replaced) => replaced,
        None if is_mcp || output.type_name() == result.type_name() => output.clone(),
        None => emptied(result, &mut Some(output.to_text().into())),
    }
}

/// The same shape, with `text` as its first text and no other but the tags that tell its kind.
fn emptied(value: &Value, text: &mut Option<String>) -> Value {
    match value {
        Value::String(_) => text.take().unwrap_or_default().into(),
        Value::Array(_) => Vec::<Value>::new().into(),
        Value::Object(map) => {
            let field = |(key, value): (&Text, &Value)| match key.as_str() {
                "type" | "mode" | "status" => (key.clone(), value.clone()),
                _ => (key.clone(), emptied(value, text)),
            };
            map.iter().map(field).collect::<Map>().into()
        }
        other => other.clone(),
    }
}
