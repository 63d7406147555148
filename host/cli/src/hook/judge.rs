//! Fires the hooks of ours that go with an agent's event.

use std::sync::{Arc, OnceLock};

use anyhow::{Context as _, Result};
use praisonai_host::api::{Context, List, Map, Text, Value};
use praisonai_host::bundle::{HookEvent, translate};
use praisonai_host::dispatch::new_id;
use praisonai_host::{Denial, PluginManager, Scope, Snapshot, Tool, ToolError, payload};

use super::event::{Agent, Event};
use super::patch;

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
    let context = Context::new()
        .with_session_id(text(&["session_id"]))
        .with_run_id(text(&["turn_id", "prompt_id"]))
        .with_agent(event.agent.name())
        .with_working_dir(manager.environment().working_dir().to_string_lossy());
    let (mut scope, question) = (Scope::new(context), Arc::new(OnceLock::new()));
    // Where the agent can put a question to its user, it is passed on. Elsewhere it denies.
    if matches!(
        (&event.kind, event.agent),
        (HookEvent::PreToolUse, Agent::ClaudeCode) | (HookEvent::PermissionRequest, _)
    ) {
        let question = Arc::clone(&question);
        scope = scope.with_approver(move |asked| {
            question.get_or_init(|| asked.reason.to_owned());
            true
        });
    }
    let judge = Judge { event, snapshot: &manager.load()?, scope: &scope };
    match judge.fire() {
        Ok(judgement) => Ok(Judgement { question: question.get().cloned(), ..judgement }),
        Err(error) if error.is::<Denial>() || error.is::<ToolError>() => {
            Ok(Judgement::objecting(error))
        }
        Err(error) => Err(error),
    }
}

struct Judge<'a> {
    event: &'a Event,
    snapshot: &'a Arc<Snapshot>,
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
                let (call_id, asked_by) = (self.call_id(), List::new());
                let mut ask =
                    payload::OnPermissionAsk { tool_name, call_id, tool_input, reason, asked_by };
                judgement.approved = snapshot.emit(scope, &mut ask)?.approved;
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
        let admit = |scope: &Scope, name: &str, input: &Map| {
            snapshot.admit_tool(
                scope,
                &Tool::new(name, "", Value::Null),
                self.call_id(),
                input.clone(),
            )
        };
        let call = admit(scope, &name, &input)?;
        if call.answer().is_some() {
            let answer = call.run()?.tool_output;
            let answer = answer.as_str().map_or_else(|| answer.to_json(), str::to_owned);
            return Ok(Judgement::objecting(format!(
                "A plugin answered in place of the tool: {answer}"
            )));
        }
        let (context, edited) = (call.added_context().clone(), call.hand_over());
        if name == "apply_patch" {
            // As a replay, so that observers count the call once.
            let scope = scope.clone().with_context(scope.context().clone().with_replay(true));
            let patch = edited["command"].as_str().or(edited["input"].as_str());
            for edit in patch::file_edits(patch.context("`apply_patch` has no `command`")?) {
                if admit(&scope, translate::FILE_EDITOR, &edit)?.hand_over() != edit {
                    return Ok(Judgement::objecting(
                        "A plugin changed an edit, which a patch can't take.",
                    ));
                }
            }
        }
        Ok(Judgement {
            input: (edited != input).then_some(edited),
            context,
            ..Judgement::default()
        })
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
