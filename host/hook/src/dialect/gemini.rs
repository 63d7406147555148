//! Gemini CLI.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;
use praisonai_host::api::{Value, View};
use serde_json::json;

use super::common::{Abilities, Dialect, Profile, context, notice, specific};
use crate::answer::{Answer, Judgement};
use crate::event::{Action, Event};
use crate::mentions;
use crate::setup::{Settings, Setup};

const EVENTS: [&str; 6] =
    ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd"];

pub struct Gemini;

impl Dialect for Gemini {
    fn profile(&self) -> &'static Profile {
        &Profile {
            name: "gemini",
            settings_file: "~/.gemini/settings.json",
            session_dir_variable: Some("GEMINI_PROJECT_DIR"),
            has_stop: true,
            unguarded_text: &[
                "the output of a shell command that the user types",
                "instruction files and the list of the project's files",
            ],
        }
    }

    fn settings(&self, setup: &Setup) -> Result<Settings> {
        // It expands `$NAME` in its settings even within the shell's quotes.
        let line = setup.line_with_reason(self.profile().name)?.replace('$', "$''");
        let handler = json!({
            "type": "command",
            "name": "praisonai",
            "command": line,
            "timeout": setup.agent_timeout().as_secs() * 1000,
        });
        Ok(Settings::nested(&EVENTS, &handler))
    }

    fn recognises(&self, fields: &Value) -> bool {
        let name = fields["hook_event_name"].as_str().unwrap_or_default();
        EVENTS.contains(&name) && (!name.starts_with("Session") || !fields["timestamp"].is_null())
    }

    fn read(&self, fields: &Value) -> Result<Event> {
        let event = Event::named(fields["hook_event_name"].as_str(), fields)?;
        let action = match event.name.as_str() {
            "SessionStart" => Action::StartSession,
            "SessionEnd" => Action::EndSession,
            "BeforeAgent" => event.read_prompt()?,
            "BeforeTool" => Action::CallTool(event.read_call()?),
            "AfterTool" => {
                let response = &fields["tool_response"];
                event.read_result(&output(response), !response["error"].is_null())?
            }
            "AfterAgent" => Action::Stop { response: event.text(&["prompt_response"]) },
            _ => return super::common::read_like_claude_code(fields),
        };
        Ok(Event { action, ..event })
    }

    /// Only a login with an API key follows the variable.
    fn base_url(&self, _event: &Event) -> Option<String> {
        let Ok(url) = env::var("GOOGLE_GEMINI_BASE_URL") else { return Some(String::new()) };
        let home = env::var_os("GEMINI_CLI_HOME").map(PathBuf::from).or_else(env::home_dir)?;
        let settings =
            Value::from_slice(&fs::read(home.join(".gemini/settings.json")).ok()?).ok()?;
        let login = settings["security"]["auth"]["selectedType"].as_str()?;
        Some(if matches!(login, "gemini-api-key" | "gateway") { url } else { String::new() })
    }

    fn implied_calls(&self, event: &Event, _session_dir: &Path) -> Vec<View> {
        match &event.action {
            Action::SendPrompt(prompt) => mentions::reads(prompt),
            _ => Vec::new(),
        }
    }

    fn abilities(&self, event: &Event) -> Abilities {
        // It takes `ask` too, but `gemini -p` then waits for ever, and a hook can't tell that mode.
        let takes_edits = matches!(event.action, Action::CallTool(_) | Action::ReturnResult { .. });
        Abilities { takes_edits, ..Abilities::default() }
    }

    fn answer(&self, event: &Event, judgement: &Judgement) -> Answer {
        // A result can only be replaced by an error, so the model is told that it is none.
        let changed = judgement.output.as_ref().map(|output| match event.action {
            Action::ReturnResult { is_error: true, .. } => output.to_text().into(),
            _ => {
                format!("The tool ran. A plugin changed its result to this:\n{}", output.to_text())
            }
        });
        let changed = changed.map(|text| {
            text + &judgement.context_text().map(|it| "\n\n".to_owned() + &it).unwrap_or_default()
        });
        if let Some(reason) = judgement.objection.clone().or(changed) {
            // It never stops a session's start, and there it shows only this member.
            let shown = matches!(event.action, Action::StartSession).then(|| reason.clone());
            return Answer::json([
                ("decision", "deny".into()),
                ("reason", reason.into()),
                ("systemMessage", shown.into()),
            ]);
        }
        let answer = Answer::json([
            specific(event, [context(judgement), ("tool_input", new_input(event, judgement))]),
            notice(judgement),
        ]);
        // With nothing on stdout, it would take our log lines for the answer.
        if answer.output.is_empty() {
            Answer { output: "{}\n".into(), block: None }
        } else {
            answer
        }
    }
}

/// Some versions merge new arguments into the old, so one that was removed is sent as null.
fn new_input(event: &Event, judgement: &Judgement) -> Value {
    let (Action::CallTool(call), Some(input)) = (&event.action, &judgement.input) else {
        return Value::Null;
    };
    let removed = call.input.keys().filter(|name| input.get(name).is_none());
    removed.fold(input.clone(), |input, name| input.with(name, Value::Null)).into()
}

/// All of a result that the model may be shown, as text if it is all text.
fn output(response: &Value) -> Value {
    let content = &response["llmContent"];
    let parts = content.as_array().map_or(std::slice::from_ref(content), |parts| &parts[..]);
    let texts = parts.iter().map(|part| part.as_str().or(part["text"].as_str()));
    let Some(mut texts) = texts.collect::<Option<Vec<_>>>() else { return content.clone() };
    let error = response["error"]["message"].as_str();
    let error = error.filter(|error| !texts.iter().any(|text| text.contains(error)));
    texts.extend(error);
    texts.join("\n").into()
}
