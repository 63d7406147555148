//! GitHub Copilot CLI. Its own hooks get fields in camelCase and no event name. Those that it finds
//! in Claude Code's settings get fields in snake_case. Both take the same answers.

use anyhow::Result;
use praisonai_host::api::{Text, Value};
use serde_json::json;

use super::common::{Abilities, Dialect, Profile, context};
use crate::answer::{Answer, Judgement, object};
use crate::event::{Action, Event};
use crate::setup::{Settings, Setup, at_each};
use crate::transcript;

/// The events that we set up, each with the field that tells it from those after it.
const EVENTS: [(&str, &str); 7] = [
    ("postToolUse", "toolResult"),
    ("postToolUseFailure", "error"),
    ("preToolUse", "toolName"),
    ("userPromptTransformed", "transformedPrompt"),
    ("agentStop", "stopReason"),
    ("sessionStart", "source"),
    ("sessionEnd", "reason"),
];

pub struct Copilot;

impl Dialect for Copilot {
    fn profile(&self) -> &'static Profile {
        &Profile {
            name: "copilot",
            settings_file: "~/.copilot/hooks/praisonai.json",
            session_dir_variable: Some("COPILOT_PROJECT_DIR"),
            has_stop: true,
            unguarded_text: &["the error of a tool that fails", "instruction files"],
        }
    }

    fn settings(&self, setup: &Setup) -> Result<Settings> {
        let entry = json!({
            "type": "command",
            "command": setup.line(self.profile().name)?,
            "timeoutSec": setup.agent_timeout().as_secs(),
        });
        let hooks = at_each(&EVENTS.map(|(name, _)| name), &entry);
        Ok(Settings::Json(json!({"version": 1, "hooks": hooks})))
    }

    fn recognises(&self, fields: &Value) -> bool {
        let has = |key: &str| !fields[key].is_null();
        let is_own = !has("hook_event_name") && (has("sessionId") || has("toolName"));
        let is_borrowed = has("timestamp")
            && (!has("transcript_path") || has("stop_reason"))
            && fields["hook_event_name"]
                .as_str()
                .is_some_and(|name| !name.starts_with("Before") && !name.starts_with("After"));
        is_own || is_borrowed
    }

    fn read(&self, fields: &Value) -> Result<Event> {
        let has = |key: &str| !fields[key].is_null();
        let told = || EVENTS.iter().find(|(_, key)| has(key)).map(|(name, _)| *name);
        let name = (fields["hook_event_name"].as_str().or(fields["hookName"].as_str()))
            .or_else(told)
            .or(has("prompt").then_some("userPromptSubmitted"));
        let event = Event::named(name, fields)?;
        let action = match event.name.to_lowercase().as_str() {
            "sessionstart" => Action::StartSession,
            "sessionend" => Action::EndSession,
            "userprompttransformed" | "userpromptsubmitted" | "userpromptsubmit" => {
                event.read_prompt()?
            }
            "pretooluse" => Action::CallTool(event.read_call()?),
            "posttooluse" => {
                let text = fields["toolResult"].get("textResultForLlm");
                event.read_result(
                    text.unwrap_or(&fields["tool_result"]["text_result_for_llm"]),
                    false,
                )?
            }
            "posttoolusefailure" if has("toolName") || has("tool_name") => {
                event.read_result(&fields["error"], true)?
            }
            "agentstop" | "stop" => Action::Stop { response: last_response(&event) },
            // `permissionRequest` fires for calls that need no approval too, and without their
            // real arguments, so Copilot's own checks decide.
            _ => Action::Other,
        };
        Ok(Event { action, ..event })
    }

    fn abilities(&self, event: &Event) -> Abilities {
        let takes_edits = match event.action {
            Action::CallTool(_) => event.sent_input().as_object().is_some(),
            Action::ReturnResult { is_error, .. } => !is_error,
            _ => transformed_prompt(event).is_some(),
        };
        let asks = matches!(event.action, Action::CallTool(_));
        Abilities { asks, takes_edits, ..Abilities::default() }
    }

    fn answer(&self, event: &Event, judgement: &Judgement) -> Answer {
        let objection = judgement.objection.as_deref();
        let shown = showing(judgement.notice.as_deref());
        match (&event.action, objection, transformed_prompt(event)) {
            (Action::CallTool(_), Some(reason), _) => Answer::blocking(reason).with_json([
                ("permissionDecision", "deny".into()),
                ("permissionDecisionReason", reason.into()),
            ]),
            (Action::CallTool(_), None, _) => shown.with_json([
                ("permissionDecision", judgement.question.as_ref().map(|_| "ask").into()),
                ("permissionDecisionReason", judgement.question.clone().into()),
                ("modifiedArgs", judgement.input.clone().into()),
                context(judgement),
            ]),
            (Action::ReturnResult { is_error: false, .. }, ..) => {
                let result = judgement.result_text().map(|text| {
                    object([("resultType", "success".into()), ("textResultForLlm", text.into())])
                });
                shown.with_json([("modifiedResult", result.into()), context(judgement)])
            }
            // It can't drop a prompt, so the model gets the reason in its place.
            (_, Some(reason), Some(_)) => {
                let notice = format!("The user's message was withheld. Tell them why: {reason}");
                showing(objection).with_json([("modifiedTransformedPrompt", notice.into())])
            }
            (Action::SendPrompt(typed), None, Some(old)) => {
                let prompt = match &judgement.prompt {
                    Some(new) if old.contains(typed.as_str()) => old.replace(typed.as_str(), new),
                    Some(new) => new.to_string(),
                    None => old.to_owned(),
                };
                let new =
                    judgement.context_text().into_iter().fold(prompt, |all, it| all + "\n\n" + &it);
                shown.with_json([("modifiedTransformedPrompt", (new != old).then_some(new).into())])
            }
            (Action::Stop { .. } | Action::SendPrompt(_), Some(reason), _) => showing(objection)
                .with_json([("decision", "block".into()), ("reason", reason.into())]),
            (_, Some(reason), _) => Answer { block: Some(reason.into()), ..showing(objection) },
            (_, None, _) => shown.with_json([context(judgement)]),
        }
    }
}

/// A line in the user's timeline.
fn showing(message: Option<&str>) -> Answer {
    Answer::json([("type", message.map(|_| "progress").into()), ("message", message.into())])
}

fn transformed_prompt(event: &Event) -> Option<&str> {
    event.fields["transformedPrompt"].as_str()
}

/// Only the transcript has the answer that the agent stops with.
fn last_response(event: &Event) -> Text {
    let content = |record: &Value| {
        record["data"]["content"]
            .as_text()
            .filter(|_| record["type"] == "assistant.message")
            .cloned()
    };
    let path = event.text(&["transcriptPath", "transcript_path"]);
    transcript::wait_for(&path, "assistant.message", content).unwrap_or_default()
}
