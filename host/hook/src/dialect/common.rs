//! The trait of a dialect, and the parts of Claude Code's that others have taken over.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use praisonai_host::api::{Value, View};
use praisonai_host_bundle::HookEvent;

use crate::answer::{Answer, Judgement, object};
use crate::event::{Action, Event};
use crate::setup::{Settings, Setup};

/// One agent's protocol. A dialect translates, and decides nothing.
pub trait Dialect: Sync {
    fn profile(&self) -> &'static Profile;

    fn settings(&self, setup: &Setup) -> Result<Settings>;

    /// Whether an event has marks that only this agent's have.
    fn recognises(&self, _fields: &Value) -> bool {
        false
    }

    fn read(&self, fields: &Value) -> Result<Event> {
        read_like_claude_code(fields)
    }

    /// The folder that the user started the agent in, if the agent tells.
    fn session_dir(&self, _event: &Event) -> Option<PathBuf> {
        let variable = self.profile().session_dir_variable?;
        env::var_os(variable).filter(|dir| !dir.is_empty()).map(PathBuf::from)
    }

    /// Where the agent sends its model requests, if a hook can tell. Empty for the maker's address.
    fn base_url(&self, _event: &Event) -> Option<String> {
        None
    }

    /// The calls that the agent will make for this event without firing another.
    fn implied_calls(&self, _event: &Event, _session_dir: &Path) -> Vec<View> {
        Vec::new()
    }

    fn abilities(&self, event: &Event) -> Abilities;

    /// `judgement` asks only for what [`abilities`](Self::abilities) offers.
    fn answer(&self, event: &Event, judgement: &Judgement) -> Answer;
}

/// The plain facts about an agent.
pub struct Profile {
    pub name: &'static str,
    pub settings_file: &'static str,
    /// The variable in which it gives a hook the session's folder.
    pub session_dir_variable: Option<&'static str>,
    /// Whether it lets a hook judge the end of a run.
    pub has_stop: bool,
    pub unguarded_text: &'static [&'static str],
}

/// What an agent can be made to do at one event.
#[derive(Clone, Copy, Default)]
pub struct Abilities {
    /// Put a question to its user.
    pub asks: bool,
    /// Take a new prompt, new arguments or a new result.
    pub takes_edits: bool,
    /// Show its user a notice, even one that it has shown before in this session.
    pub repeats_notice: bool,
    /// Show its user a notice only by way of the model's answer.
    pub relays_notice: bool,
    /// Whether the call was made by a script, in which a gateway may not have been able to read it.
    pub is_in_script: bool,
}

pub fn read_like_claude_code(fields: &Value) -> Result<Event> {
    let name = fields["hook_event_name"].as_str().or(fields["event_type"].as_str());
    let event = Event::named(name, fields)?;
    let action = match HookEvent::new(&event.name) {
        HookEvent::SessionStart => Action::StartSession,
        HookEvent::SessionEnd => Action::EndSession,
        HookEvent::UserPromptSubmit => event.read_prompt()?,
        HookEvent::PreToolUse => Action::CallTool(event.read_call()?),
        HookEvent::PermissionRequest => Action::AskPermission(event.read_call()?),
        HookEvent::PostToolUse => {
            let result = &fields["tool_response"];
            event.read_result(result, result["is_error"].as_bool() == Some(true))?
        }
        HookEvent::PostToolUseFailure => event.read_result(&fields["error"], true)?,
        HookEvent::Stop => Action::Stop { response: event.text(&["last_assistant_message"]) },
        _ if event.name == "UserPromptExpansion" => Action::ExpandCommand {
            name: event.text(&["command_name"]),
            arguments: event.text(&["command_args"]),
        },
        _ => Action::Other,
    };
    Ok(Event { action, ..event })
}

/// The member `hookSpecificOutput`, which is null if it has nothing to say.
pub fn specific<const N: usize>(
    event: &Event,
    members: [(&str, Value); N],
) -> (&'static str, Value) {
    let name = HookEvent::new(&event.name);
    let named = object(members).as_object().map(|it| it.clone().with("hookEventName", name.name()));
    ("hookSpecificOutput", named.into())
}

/// The answer to a `PermissionRequest`, at which exit code 2 is not enough.
pub fn permission(event: &Event, judgement: &Judgement) -> Answer {
    let decision = match &judgement.objection {
        Some(reason) => object([("behavior", "deny".into()), ("message", reason.into())]),
        None => object([("behavior", judgement.approved.then_some("allow").into())]),
    };
    Answer::json([specific(event, [("decision", decision)]), notice(judgement)])
}

pub fn notice(judgement: &Judgement) -> (&'static str, Value) {
    ("systemMessage", judgement.notice.clone().into())
}

pub fn context(judgement: &Judgement) -> (&'static str, Value) {
    ("additionalContext", judgement.context_text().into())
}
