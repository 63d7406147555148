//! Says a judgement in an agent's terms. What the agent can't be made to do, it is stopped from doing.

use praisonai_host::api::{Map, Text, Value};
use praisonai_host_bundle::{HookEvent, translate};

use super::event::{Agent, Event};
use super::judge::Judgement;
use praisonai_host_base::text::plain;

/// What to tell the agent.
pub enum Answer {
    /// No objection, which leaves the agent's own permission checks as they are.
    Silent,
    /// This on stdout.
    Json(Value),
    /// Exit code 2, with this reason.
    Block(String),
}

pub fn failure(event: Option<&Event>, reason: &str) -> Answer {
    match event {
        // To block a stop is to go on, so a failure that lasts must not do it twice.
        Some(event) if event.fields["stop_hook_active"].as_bool() == Some(true) => {
            Answer::Json(Map::from([("systemMessage", reason)]).into())
        }
        Some(event) => to(event, Judgement::objecting(reason)),
        None => Answer::Block(reason.to_owned()),
    }
}

pub fn to(event: &Event, judgement: Judgement) -> Answer {
    let mut specific = Map::new();
    let texts: Vec<_> = judgement.context.iter().filter_map(Value::as_str).collect();
    if !texts.is_empty() {
        specific.insert("additionalContext", texts.join("\n\n"));
    }
    if let Some(reason) = &judgement.objection {
        return refusal(event, &plain(reason));
    }
    if let Some(input) = &judgement.input {
        let Some(input) = their_input(event, input) else {
            let agent = event.agent.name();
            return Answer::Block(format!(
                "A plugin changed the arguments, which {agent} can't take."
            ));
        };
        specific.insert("updatedInput", input);
        // Codex takes new arguments only with this word, and then makes its own checks as ever.
        if event.agent == Agent::Codex {
            specific.insert("permissionDecision", "allow");
        }
    }
    if let Some(output) = &judgement.output {
        match (event.agent, &event.kind) {
            (Agent::ClaudeCode, HookEvent::PostToolUse) => {
                specific.insert("updatedToolOutput", their_output(event, output));
            }
            // Codex shows its model the reason in place of the result.
            (Agent::Codex, _) if !output.to_text().trim().is_empty() => {
                return Answer::Json(
                    Map::from([("decision", "block"), ("reason", &*output.to_text())]).into(),
                );
            }
            _ => {
                return refusal(
                    event,
                    "A plugin changed the result, which can't be replaced here.",
                );
            }
        }
    }
    match (&event.kind, judgement.question) {
        (HookEvent::PreToolUse, Some(question)) => {
            specific.insert("permissionDecision", "ask");
            specific.insert("permissionDecisionReason", plain(&question).as_ref());
        }
        (HookEvent::PermissionRequest, None) if judgement.approved => {
            specific.insert("decision", Map::from([("behavior", "allow")]));
        }
        _ => {}
    }
    match event.agent {
        _ if specific.is_empty() => Answer::Silent,
        Agent::OpenHands => Answer::Json(specific.into()),
        _ => Answer::Json(wrapped(event, specific).into()),
    }
}

fn wrapped(event: &Event, specific: Map) -> Map {
    Map::from([("hookSpecificOutput", specific.with("hookEventName", event.kind.name()))])
}

/// At two events, exit code 2 is not enough.
fn refusal(event: &Event, reason: &str) -> Answer {
    let json = match (&event.kind, event.agent) {
        (HookEvent::PermissionRequest, _) => {
            let decision = Map::from([("behavior", "deny"), ("message", reason)]);
            wrapped(event, Map::from([("decision", decision)]))
        }
        (HookEvent::PostToolUse, Agent::ClaudeCode) => {
            let withheld = Map::from([("updatedToolOutput", their_output(event, &reason.into()))]);
            wrapped(event, withheld).with("decision", "block").with("reason", reason)
        }
        _ => return Answer::Block(reason.to_owned()),
    };
    Answer::Json(json.into())
}

/// `None` if the agent takes no new arguments.
fn their_input(event: &Event, input: &Map) -> Option<Map> {
    event.fields["tool_input"].as_object().filter(|_| event.agent != Agent::OpenHands)?;
    Some(input.clone())
}

/// Claude Code keeps the old result of a tool of its own unless the new one has the same shape.
fn their_output(event: &Event, output: &Value) -> Value {
    let result = event.result();
    let is_mcp = event.text(&["tool_name"]).is_some_and(|name| name.starts_with("mcp__"));
    match translate::with_result_text(result, &output.to_text()) {
        Some(replaced) => replaced,
        None if is_mcp || output.type_name() == result.type_name() => output.clone(),
        None => emptied(result, &mut Some(output.to_text())),
    }
}

/// The same shape, with `text` as its first text and no other but the tags that tell its kind.
fn emptied(value: &Value, text: &mut Option<Text>) -> Value {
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
