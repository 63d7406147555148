//! Cursor, which runs the hooks in Claude Code's settings and sends them its own events.

use std::path::PathBuf;

use anyhow::Result;
use praisonai_host::api::{Map, Text, Value, View};

use super::claude_code::ClaudeCode;
use super::common::{Abilities, Dialect, Profile, read_like_claude_code};
use crate::answer::{Answer, Judgement};
use crate::event::{Action, Event};
use crate::setup::{Settings, Setup};

pub struct Cursor;

impl Dialect for Cursor {
    fn profile(&self) -> &'static Profile {
        &Profile {
            name: "cursor",
            settings_file: "~/.claude/settings.json",
            session_dir_variable: None,
            has_stop: true,
            unguarded_text: &["the result of every tool but an MCP server's", "attached files"],
        }
    }

    fn settings(&self, setup: &Setup) -> Result<Settings> {
        ClaudeCode.settings(setup)
    }

    fn recognises(&self, fields: &Value) -> bool {
        !fields["cursor_version"].is_null() || !fields["workspace_roots"].is_null()
    }

    fn read(&self, fields: &Value) -> Result<Event> {
        let event = Event::named(fields["hook_event_name"].as_str(), fields)?;
        let call = |tool: &str, key: &str| View::new(tool, Map::from([(key, &fields[key])]));
        let action = match event.name.as_str() {
            "sessionStart" => Action::StartSession,
            "sessionEnd" => Action::EndSession,
            "beforeSubmitPrompt" => event.read_prompt()?,
            "preToolUse" | "beforeMCPExecution" => Action::CallTool(event.read_call()?),
            "beforeShellExecution" => Action::CallTool(call("Shell", "command")),
            "beforeReadFile" => Action::CallTool(call("Read", "file_path")),
            "postToolUse" => event.read_result(&fields["tool_output"], false)?,
            "postToolUseFailure" => event.read_result(&fields["error_message"], true)?,
            "stop" => Action::Stop { response: Text::new() },
            _ => return read_like_claude_code(fields),
        };
        Ok(Event { action, ..event })
    }

    fn session_dir(&self, event: &Event) -> Option<PathBuf> {
        event.fields["workspace_roots"][0].as_str().map(PathBuf::from)
    }

    fn abilities(&self, event: &Event) -> Abilities {
        let is_mcp = event.text(&["tool_name"]).starts_with("MCP:");
        Abilities {
            asks: matches!(event.name.as_str(), "beforeShellExecution" | "beforeMCPExecution"),
            takes_edits: event.name == "preToolUse" || event.name == "postToolUse" && is_mcp,
            ..Abilities::default()
        }
    }

    fn answer(&self, event: &Event, judgement: &Judgement) -> Answer {
        match (&event.action, &judgement.objection) {
            (Action::Stop { .. }, reason) => {
                Answer::json([("followup_message", reason.clone().into())])
            }
            (Action::ReturnResult { .. }, _) if self.abilities(event).takes_edits => {
                Answer::json([
                    ("updated_mcp_tool_output", judgement.result_text().into()),
                    ("additional_context", judgement.context_text().into()),
                ])
            }
            (action, Some(reason)) => Answer::blocking(reason).with_json([
                match action {
                    Action::SendPrompt(_) => ("continue", false.into()),
                    _ => ("permission", "deny".into()),
                },
                ("user_message", reason.into()),
                ("agent_message", reason.into()),
            ]),
            (_, None) => Answer::json([
                ("permission", judgement.question.as_ref().map(|_| "ask").into()),
                ("user_message", judgement.question.clone().or(judgement.notice.clone()).into()),
                ("updated_input", judgement.input.clone().into()),
                ("additional_context", judgement.context_text().into()),
            ]),
        }
    }
}
