//! Fires the hooks of ours that go with an agent's event.

use anyhow::{Context as _, Result};
use praisonai_host::api::{List, Map, Text, Value};
use praisonai_host::dispatch::{Front, Permission, new_id};
use praisonai_host::{Denial, PluginManager, Scope, Snapshot, Tool, ToolError, payload};
use praisonai_host_bundle::{HookEvent, translate};

use super::event::{Agent, Event};

/// What the plugins want of the agent. The default is no objection.
#[derive(Default)]
pub struct Judgement {
    /// Why the action must not go on or, when the agent wants to stop, what it has yet to do.
    pub objection: Option<String>,
    pub question: Option<String>,
    pub approved: bool,
    /// The arguments, if they were changed.
    pub input: Option<Map>,
    /// The result, if it was changed.
    pub output: Option<Value>,
    pub context: List,
}

impl Judgement {
    pub fn objecting(reason: impl ToString) -> Self {
        Self { objection: Some(reason.to_string()), ..Self::default() }
    }
}

pub fn judge(event: &Event, manager: &PluginManager) -> Result<Judgement> {
    let text = |keys: &[&str]| event.text(keys).cloned().unwrap_or_default();
    let snapshot = manager.load()?;
    let context = manager
        .context(Front::Hook)
        .with_session_id(text(&["session_id"]))
        .with_run_id(text(&["turn_id", "prompt_id"]))
        .with_agent(event.agent.name());
    let mut scope = Scope::new(context);
    // Where the agent can put a question to its user, it is passed on. Elsewhere it denies.
    if event.agent == Agent::ClaudeCode {
        scope = scope.deferring_questions();
    }
    let judge = Judge { event, snapshot: &snapshot, scope: &scope };
    match judge.fire() {
        Err(error) if error.is::<Denial>() || error.is::<ToolError>() => {
            Ok(Judgement::objecting(error))
        }
        judged => judged,
    }
}

struct Judge<'a> {
    event: &'a Event,
    snapshot: &'a Snapshot,
    scope: &'a Scope,
}

impl Judge<'_> {
    fn fire(&self) -> Result<Judgement> {
        let Self { event, snapshot, scope } = *self;
        let text = |keys: &[&str]| event.text(keys).cloned().unwrap_or_default();
        let mut judgement = Judgement::default();
        match event.kind {
            HookEvent::PreToolUse => return self.before_tool(),
            HookEvent::PostToolUse | HookEvent::PostToolUseFailure => return self.after_tool(),
            HookEvent::UserPromptSubmit => return self.prompt(),
            HookEvent::Stop => return self.stop(),
            HookEvent::PermissionRequest => {
                let (tool_name, tool_input) = event.call()?;
                let reason = format!("{} asks for approval", event.agent.name()).into();
                let permission = snapshot.request_permission(
                    scope,
                    tool_name,
                    self.call_id(),
                    tool_input,
                    reason,
                )?;
                judgement.approved = permission == Permission::Approved;
            }
            HookEvent::SessionStart => {
                let source = event.text(&["source"]).cloned().unwrap_or("startup".into());
                let mut start = payload::SessionStart { source, ..Default::default() };
                snapshot.emit(scope, &mut start)?;
                judgement.context = start.added_context;
            }
            HookEvent::SessionEnd => {
                let mut end =
                    payload::SessionEnd { reason: text(&["reason"]), ..Default::default() };
                snapshot.emit(scope, &mut end)?;
            }
            ref other => tracing::warn!("praisonai hook has nothing to do at {other}."),
        }
        Ok(judgement)
    }

    fn call_id(&self) -> Text {
        self.event.text(&["tool_use_id"]).cloned().unwrap_or_else(new_id)
    }

    fn before_tool(&self) -> Result<Judgement> {
        let Self { event, snapshot, scope } = *self;
        let (name, input) = event.call()?;
        let tool = Tool::new(name, "", Value::Null);
        let call = snapshot.admit_tool(scope, &tool, self.call_id(), input.clone())?;
        if call.answer().is_some() {
            let answer = call.run()?.tool_output.to_text();
            return Ok(Judgement::objecting(format!(
                "A plugin answered in place of the tool: {answer}"
            )));
        }
        let question = call.question().map(Text::to_string);
        let (context, edited) = (call.added_context().clone(), call.hand_over());
        let input = (edited != input).then_some(edited);
        Ok(Judgement { input, context, question, ..Judgement::default() })
    }

    fn after_tool(&self) -> Result<Judgement> {
        let Self { event, snapshot, scope } = *self;
        let (tool_name, tool_input) = event.call()?;
        let result = event.result();
        let output = translate::result_text(result).map_or_else(|| result.clone(), Value::from);
        let mut ran = payload::AfterTool {
            call_id: self.call_id(),
            tool_output: output.clone(),
            is_error: event.kind != HookEvent::PostToolUse
                || result["is_error"].as_bool() == Some(true),
            duration_ms: event.fields["duration_ms"].as_f64().unwrap_or_default(),
            added_context: List::new(),
            tool_name,
            tool_input,
        };
        snapshot.emit(scope, &mut ran).map_err(ToolError::Withheld)?;
        let output = (ran.tool_output != output).then_some(ran.tool_output);
        Ok(Judgement { output, context: ran.added_context, ..Judgement::default() })
    }

    fn prompt(&self) -> Result<Judgement> {
        let Self { event, snapshot, scope } = *self;
        let typed = event.text(&["prompt", "message"]).context("the event has no `prompt`")?;
        let mut submitted = payload::UserPromptSubmit { text: typed.clone(), ..Default::default() };
        snapshot.emit(scope, &mut submitted)?;
        let mut run = payload::BeforeAgent { prompt: submitted.text, ..Default::default() };
        snapshot.emit(scope, &mut run)?;
        // No agent takes a new prompt from a hook, and the old one may hold what was to be removed.
        if run.prompt != *typed {
            let reason =
                format!("A plugin changed the prompt. To go on, send this:\n{}", run.prompt);
            return Ok(Judgement::objecting(reason));
        }
        Ok(Judgement { context: submitted.added_context, ..Judgement::default() })
    }

    fn stop(&self) -> Result<Judgement> {
        let Self { event, snapshot, scope } = *self;
        let mut run = payload::AfterAgent {
            response: event.text(&["last_assistant_message"]).cloned().unwrap_or_default(),
            follow_ups: event.fields["stop_hook_active"].as_bool().unwrap_or_default().into(),
            ..Default::default()
        };
        snapshot.emit(scope, &mut run)?;
        let objection = (!run.follow_up.is_empty()).then(|| run.follow_up.into());
        Ok(Judgement { objection, ..Judgement::default() })
    }
}
