//! Fires the hooks of one message: a user's, or a tool's result.

use std::sync::Arc;

use praisonai_host::discover::Source;
use praisonai_host::dispatch::with_added_context;
use praisonai_host::payload::{
    AfterAgent, AfterTool, BeforeAgent, BeforeMessage, MessageReceived, UserPromptSubmit,
};
use praisonai_host::{Denial, Scope, Snapshot};
use praisonai_plugin_api::{List, Text, Value};

use crate::caller::Caller;
use crate::json::{spelled, text};
use crate::run::Run;
use crate::{calls, parts};

/// One text of a message.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Said {
    pub text: Text,
    /// Whether a person typed it.
    pub is_prompt: bool,
}

pub(super) fn wants_users(snapshot: &Snapshot) -> bool {
    snapshot.has_hooks::<MessageReceived>()
        || snapshot.has_hooks::<UserPromptSubmit>()
        || snapshot.has_hooks::<BeforeMessage>()
        || wants_runs(snapshot)
}

pub(super) fn wants_runs(snapshot: &Snapshot) -> bool {
    snapshot.has_hooks::<BeforeAgent>() || snapshot.has_hooks::<AfterAgent>()
}

pub(super) fn wants_results(snapshot: &Snapshot) -> bool {
    snapshot.has_hooks::<AfterTool>() || snapshot.has_hooks::<BeforeMessage>()
}

/// Whether an editor or a guard of `after_tool` may be for some tools only.
pub(super) fn need_tool_names(snapshot: &Snapshot) -> bool {
    snapshot.inventory().explain("after_tool").iter().any(|it| {
        let may_match = it.hook.matcher.is_some() || it.plugin.source == Source::Bundle;
        it.skipped.is_none()
            && it.hook.role.can_deny()
            && !it.plugin.settings.watch_only
            && may_match
    })
}

/// Fires `message_received`, then `user_prompt_submit` and `before_agent` for what a person typed,
/// and `before_message`. `run` is set once `before_agent` has fired, even if that denies.
pub(super) fn user(
    caller: &Caller,
    scope: &Scope,
    said: &mut [Said],
    tools: &List,
    run: &mut Option<Arc<Run>>,
) -> Result<(), Denial> {
    let snapshot = &caller.snapshot;
    if snapshot.has_hooks::<MessageReceived>() && !caller.platform.is_empty() {
        edit(said.iter_mut(), |content| received(caller, scope, content))?;
    }
    let mut added_context = List::new();
    if said.iter().any(|it| it.is_prompt) {
        let scope = &*caller.run_scope(scope);
        edit(said.iter_mut().filter(|it| it.is_prompt), |text| {
            let mut typed = UserPromptSubmit { text, added_context: List::new() };
            if snapshot.has_hooks::<UserPromptSubmit>() {
                snapshot.emit(scope, &mut typed)?;
                added_context = typed.added_context;
            }
            if !wants_runs(snapshot) {
                return Ok(typed.text);
            }
            let tools = tools.iter().map(|tool| &tool["name"]).collect();
            let mut start = BeforeAgent { prompt: typed.text, tools };
            let passed = snapshot.emit(scope, &mut start);
            *run = Some(Run::new(scope, start.prompt.clone()).into());
            passed.map(|_| start.prompt)
        })?;
    }
    if let Some(last) = said.iter_mut().rfind(|it| it.is_prompt) {
        last.text = with_added_context(last.text.clone(), &added_context);
    }
    if snapshot.has_hooks::<BeforeMessage>() {
        edit(said.iter_mut(), |content| entering(snapshot, scope, content, Value::null()))?;
    }
    Ok(())
}

/// Fires `message_received`, and returns the text as edited.
pub fn received(caller: &Caller, scope: &Scope, content: Text) -> Result<Text, Denial> {
    let (platform, sender) = (caller.platform.into(), caller.sender());
    let mut message = MessageReceived { platform, sender, content };
    caller.snapshot.emit(scope, &mut message)?;
    Ok(message.content)
}

/// Fires `after_tool`, unless the result `has_passed` that, and `before_message`. Returns the output
/// that the model may read.
pub(super) fn result(
    snapshot: &Snapshot,
    scope: &Scope,
    message: &Value,
    call: &Value,
    output: Text,
    has_passed: bool,
) -> Result<Text, Denial> {
    let id = &message["tool_call_id"];
    let mut ran = AfterTool {
        tool_name: text(call["function"].get("name").unwrap_or(&message["name"])).clone(),
        call_id: text(id).clone(),
        tool_input: calls::arguments(call).unwrap_or_default(),
        tool_output: output.into(),
        is_error: message["is_error"].as_bool() == Some(true),
        ..Default::default()
    };
    if !has_passed {
        snapshot.emit(scope, &mut ran)?;
    }
    let output = with_added_context(spelled(&ran.tool_output), &ran.added_context);
    match snapshot.has_hooks::<BeforeMessage>() {
        true => entering(snapshot, scope, output, id),
        false => Ok(output),
    }
}

/// Fires `before_message` for the result of the call `id` or, if that is null, a user's message.
fn entering(snapshot: &Snapshot, scope: &Scope, content: Text, id: &Value) -> Result<Text, Denial> {
    let message = match id.is_null() {
        true => parts::message("user", content),
        false => parts::message("tool", content).with("tool_call_id", id),
    };
    let mut entering = BeforeMessage { message };
    snapshot.emit(scope, &mut entering)?;
    Ok(parts::join(&entering.message["content"], "\n"))
}

/// Shows `hooks` some texts as one, and gives each its share of the result.
fn edit<'a>(
    said: impl Iterator<Item = &'a mut Said>,
    hooks: impl FnOnce(Text) -> Result<Text, Denial>,
) -> Result<(), Denial> {
    let mut texts: Vec<_> = said.map(|it| &mut it.text).collect();
    if let [only] = &mut texts[..] {
        return hooks(only.clone()).map(|edited| **only = edited);
    }
    let old: Vec<&Text> = texts.iter().map(|text| &**text).collect();
    let whole = parts::joined(&old, "\n");
    let edited = hooks(whole.clone())?;
    if edited != whole && !old.is_empty() {
        let shares = parts::share_out(&old, "\n", &edited);
        texts.into_iter().zip(shares).for_each(|(text, share)| *text = share.into());
    }
    Ok(())
}
