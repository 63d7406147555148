//! Runs a subagent, for the tool `task`.

use std::time::Instant;

use praisonai_host::dispatch::new_id;
use praisonai_host::payload::{AfterAgent, AfterMessage, SubagentStop};
use praisonai_host_bundle::SessionState;
use praisonai_host_telemetry::Span;
use praisonai_plugin_api::{List, Map, Text};

use super::{Memory, Turn, TurnConfig, milliseconds, roster};
use crate::bundle::Fork;
use crate::{Error, Run, Subagent};

impl Turn<'_> {
    /// Runs a subagent to its end. Its failure is a result; only cancellation is an error.
    pub(super) fn delegate(
        &mut self,
        subagents: &[Subagent],
        input: &Map,
    ) -> Result<SubagentStop, Error> {
        let subagent = match roster::named(subagents, &input["agent"].to_text()) {
            Ok(subagent) => subagent,
            Err(cause) => {
                return Ok(SubagentStop {
                    result: cause.into(),
                    is_error: true,
                    ..Default::default()
                });
            }
        };
        let (task, started) = (input["prompt"].to_text(), Instant::now());
        let (mut prompt, mut memory, mut follow_ups) = (task.clone(), Memory::default(), 0);
        loop {
            let run = self.child_run(&subagent.name);
            let answered = self.run_subagent(&run, subagent, &mut memory, prompt);
            let stop = SubagentStop {
                subagent: subagent.name.clone(),
                task: task.clone(),
                is_error: answered.is_err(),
                duration_ms: milliseconds(started),
                follow_ups,
                ..Default::default()
            };
            let result = match answered {
                Ok(text) => text,
                Err(Error::Cancelled) => {
                    run.conclude(stop, &Error::Cancelled);
                    return Err(Error::Cancelled);
                }
                Err(error) => error.to_string().into(),
            };
            let stop = run.emit(SubagentStop { result, ..stop }).unwrap_or_else(|denial| {
                let result = format!("The subagent ran, result withheld. {denial}").into();
                SubagentStop { result, is_error: true, ..Default::default() }
            });
            if !self.take_follow_up(&stop.follow_up, &mut follow_ups) {
                return Ok(stop);
            }
            prompt = stop.follow_up;
        }
    }

    pub(super) fn carry_out(
        &mut self,
        Fork { subagent, prompt }: Fork,
    ) -> Result<SubagentStop, Error> {
        let input = Map::from([("agent", &subagent.name), ("prompt", &prompt)]);
        self.delegate(&[subagent], &input)
    }

    /// The reply to a command that the user typed, and that a subagent carries out.
    pub(super) fn reply_by(&mut self, fork: Fork) -> Result<Map, Error> {
        let ended = self.carry_out(fork)?;
        if ended.is_error {
            return Err(Error::Invalid(ended.result.into()));
        }
        let message = Map::from([("role", "assistant")]).with("content", ended.result);
        let reply = self.run.emit(AfterMessage { message })?.message;
        if !self.run.snapshot.is_guarded::<AfterAgent>() {
            self.show(&super::text_of(&reply.clone().into()));
        }
        Ok(reply)
    }

    fn child_run(&self, name: &str) -> Run {
        let parent = self.run.context();
        let context = parent.clone().with_parent_run_id(parent.run_id()).with_run_id(new_id());
        let session = SessionState::of(&self.run.scope).map(SessionState::for_subagent);
        let scope = self.run.scope.clone().with_context(context.with_agent(name));
        let scope = scope.with_attachment(session.unwrap_or_default());
        Run { scope, invoked: self.run.invoked.for_subagent(), ..self.run.clone() }
    }

    fn run_subagent(
        &mut self,
        run: &Run,
        subagent: &Subagent,
        memory: &mut Memory,
        prompt: Text,
    ) -> Result<Text, Error> {
        let mut settings = self.config.settings;
        settings.max_steps = settings.max_steps.min(subagent.max_steps.unwrap_or(u32::MAX));
        let config = TurnConfig {
            settings,
            model: subagent.model.as_ref().unwrap_or(&self.config.model).clone(),
            instructions: subagent.instructions.clone(),
            tools: Some(self.toolbox.for_subagent(subagent)),
            ..self.config
        };
        let mut span = Span::of_run(run.context());
        let _entered = span.enter();
        let mut turn = Turn::new(run, config, memory);
        let answered = turn.answer(prompt, &List::new());
        self.usage.add(turn.usage);
        span.set_usage(&turn.usage.into());
        Ok(answered.inspect_err(|error| span.fail(error.kind()))?.text)
    }
}
