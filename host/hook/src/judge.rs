//! Fires the hooks of ours that go with an agent's event.

use std::fs::File;
use std::io::Read;

use anyhow::Result;
use praisonai_host::api::{Map, Text, Value, View};
use praisonai_host::dispatch::{Permission, new_id};
use praisonai_host::journal::{Decision, RecordId, Recorded};
use praisonai_host::{Denial, Scope, Snapshot, Tool, ToolError, payload};
use praisonai_host_tools::FILE_EDITOR;

use crate::answer::Judgement;
use crate::event::{Action, Event};
use crate::gateway::Gateway;

/// How much of a mentioned file is judged. No agent attaches more.
const MAX_ATTACHED_BYTES: u64 = 1 << 20;

pub struct Judge<'a> {
    pub event: &'a Event,
    pub snapshot: &'a Snapshot,
    pub scope: &'a Scope,
    pub gateway: Gateway,
}

impl Judge<'_> {
    /// Judges the calls that the event `implies`, and then the event.
    pub fn judge(&self, implied: &[View]) -> Result<Judgement> {
        let judge = || {
            let mut question = None;
            for call in implied {
                let judgement = self.implied_call(call)?;
                if judgement.objection.is_some() {
                    return Ok(judgement);
                }
                question = question.or(judgement.question);
            }
            let judgement = self.action()?;
            anyhow::Ok(Judgement { question: judgement.question.or(question), ..judgement })
        };
        match judge() {
            Err(error) if error.is::<Denial>() || error.is::<ToolError>() => {
                Ok(self.redacted(Judgement::objecting(error)))
            }
            judged => judged.map(|judgement| self.redacted(judgement)),
        }
    }

    /// What plugins say about a call goes to the model, and they have seen its real values.
    fn redacted(&self, judgement: Judgement) -> Judgement {
        let is_of_call = matches!(
            self.event.action,
            Action::CallTool(_) | Action::AskPermission(_) | Action::ReturnResult { .. }
        );
        if !is_of_call || self.gateway == Gateway::InUse {
            return judgement;
        }
        let redact =
            |text: &str| self.snapshot.redact_for_model(self.scope, &self.event.call_id, text);
        Judgement {
            objection: judgement.objection.as_deref().map(redact),
            context: judgement.context.iter().map(|text| redact(&text.to_text())).collect(),
            ..judgement
        }
    }

    fn action(&self) -> Result<Judgement> {
        let Self { event, snapshot, scope, gateway } = *self;
        // The gateway may have another journal, or none, so nothing is left for it to record.
        let shared = &match gateway {
            Gateway::Absent => scope.clone(),
            _ => scope.replay().recording(Recorded::Everything),
        };
        let mut judgement = Judgement::default();
        match &event.action {
            Action::SendPrompt(_) | Action::ReturnResult { .. } | Action::Stop { .. }
                if gateway == Gateway::InUse => {}
            // A gateway can't ask the user or see the agent's folders, so calls are always judged.
            Action::CallTool(call) if gateway == Gateway::InUse => {
                let context = shared.context().clone().with_gateway_passed(true);
                return self.before_tool(
                    &shared.clone().with_context(context),
                    call,
                    self.call_id(),
                );
            }
            Action::CallTool(call) => return self.before_tool(shared, call, self.call_id()),
            Action::ReturnResult { call, output, is_error } => {
                return self.after_tool(shared, call, output, *is_error);
            }
            Action::SendPrompt(typed) => return self.prompt(shared, typed),
            Action::Stop { response } => return self.stop(shared, response),
            Action::AskPermission(View { name, input }) => {
                let reason = format!("{} asks for approval", scope.context().agent()).into();
                let (name, id, input) = (name.clone(), self.call_id(), input.clone());
                let permission = snapshot.request_permission(scope, name, id, input, reason)?;
                judgement.approved = permission == Permission::Approved;
            }
            Action::StartSession => {
                let source = match event.text(&["source"]) {
                    source if matches!(source.as_str(), "" | "new") => "startup".into(),
                    source => source,
                };
                let mut start = payload::SessionStart { source, ..Default::default() };
                snapshot.emit(scope, &mut start)?;
                judgement.context = start.added_context;
            }
            Action::EndSession => {
                let reason = event.text(&["reason"]);
                snapshot.emit(scope, &mut payload::SessionEnd { reason, ..Default::default() })?;
            }
            Action::ExpandCommand { .. } => {}
            Action::Other => tracing::warn!("praisonai hook has nothing to do at {}.", event.name),
        }
        Ok(judgement)
    }

    fn call_id(&self) -> Text {
        self.event.call_id.clone()
    }

    /// Denies the event, since a plugin would change a call that it implies, or the call's result.
    fn refuse(&self, call: &View, hook: &str, message: String) -> Judgement {
        let reason = "a plugin changed a call that the agent makes by itself, or its result";
        let call = Some((&self.event.call_id, call));
        let id = self.snapshot.record_refusal(self.scope, Decision::Deny, hook, call, reason);
        Judgement::objecting(message + &RecordId::mention(id))
    }

    fn before_tool(&self, scope: &Scope, sent: &View, id: Text) -> Result<Judgement> {
        let tool = Tool::new(&sent.name, "", Value::Null);
        let call = self.snapshot.admit_tool(scope, &tool, id, sent.input.clone())?;
        if call.answer().is_some() {
            let answer = call.run()?.tool_output.to_text();
            return Ok(Judgement::objecting(format!(
                "A plugin answered in place of the tool: {answer}"
            )));
        }
        let question = call.question().map(Text::to_string);
        let (context, edited): (_, Map) = (call.added_context().clone(), call.hand_over());
        let input = (edited != sent.input).then_some(edited);
        Ok(Judgement { input, context, question, ..Judgement::default() })
    }

    fn after_tool(
        &self,
        scope: &Scope,
        call: &View,
        output: &Value,
        is_error: bool,
    ) -> Result<Judgement> {
        let mut ran = payload::AfterTool {
            tool_name: call.name.clone(),
            tool_input: call.input.clone(),
            call_id: self.call_id(),
            tool_output: output.clone(),
            duration_ms: self.event.fields["duration_ms"].as_f64().unwrap_or_default(),
            is_error,
            ..Default::default()
        };
        self.snapshot.emit(scope, &mut ran).map_err(ToolError::Withheld)?;
        let output = (ran.tool_output != *output).then_some(ran.tool_output);
        Ok(Judgement { output, context: ran.added_context, ..Judgement::default() })
    }

    /// The agent will make this call just as it is, and show its model the result.
    fn implied_call(&self, call: &View) -> Result<Judgement> {
        let path = call.input["path"].as_str().filter(|_| call.name == FILE_EDITOR);
        let subject = path.or(call.input["command"].as_str()).unwrap_or_default();
        let judgement = self.before_tool(self.scope, call, new_id())?;
        if judgement.input.is_some() {
            return Ok(self.refuse(
                call,
                "before_tool",
                format!(
                    "A plugin changed the call for `{subject}`, which the agent makes by itself."
                ),
            ));
        }
        let is_judged =
            self.gateway != Gateway::InUse && self.snapshot.is_guarded::<payload::AfterTool>();
        if let Some(text) = path.filter(|_| is_judged).and_then(attached_text)
            && self.after_tool(&self.scope.replay(), call, &text, false)?.output.is_some()
        {
            return Ok(self.refuse(
                call,
                "after_tool",
                format!(
                    "A plugin changes what the model sees of {subject}, so it can't be attached. \
                 Name the file without the `@`, and the model will read it."
                ),
            ));
        }
        Ok(judgement)
    }

    fn prompt(&self, scope: &Scope, typed: &Text) -> Result<Judgement> {
        let mut submitted = payload::UserPromptSubmit { text: typed.clone(), ..Default::default() };
        self.snapshot.emit(scope, &mut submitted)?;
        let mut run = payload::BeforeAgent { prompt: submitted.text, ..Default::default() };
        self.snapshot.emit(scope, &mut run)?;
        let prompt = (run.prompt != *typed).then_some(run.prompt);
        Ok(Judgement { prompt, context: submitted.added_context, ..Judgement::default() })
    }

    fn stop(&self, scope: &Scope, response: &Text) -> Result<Judgement> {
        let mut run = payload::AfterAgent {
            response: response.clone(),
            follow_ups: self.event.is_repeated_stop().into(),
            ..Default::default()
        };
        self.snapshot.emit(scope, &mut run)?;
        let goes_on = !run.follow_up.is_empty() && self.gateway == Gateway::Absent;
        let objection = goes_on.then(|| run.follow_up.into());
        Ok(Judgement { objection, ..Judgement::default() })
    }
}

/// The start of a text file.
fn attached_text(path: &str) -> Option<Value> {
    let file = std::fs::metadata(path).ok()?.is_file().then(|| File::open(path).ok())??;
    let mut bytes = Vec::new();
    file.take(MAX_ATTACHED_BYTES).read_to_end(&mut bytes).ok()?;
    (!bytes.contains(&0)).then(|| String::from_utf8_lossy(&bytes).into_owned().into())
}
