//! The `invoke_loop` phase: the model replies and tools run, until a reply calls none.

use praisonai_host::payload::{
    AfterAgent, AfterLlm, AfterMessage, BeforeToolDefinitions, LlmChunk, ToolResultPersist,
};
use praisonai_plugin_api::{List, Map, Value, message};

use super::history::Entry;
use super::{Turn, text_of, tools};
use crate::model::{Delivery, ErrorKind, ModelError, Reply, ending, reasoning};
use crate::{Error, Event};

impl Turn<'_> {
    /// Returns the last reply, which is not in the history yet.
    pub(super) fn invoke_loop(&mut self) -> Result<Map, Error> {
        let snapshot = &self.run.snapshot;
        // A guard of `after_agent` sees only the answer, so nobody else gets the replies before it.
        let answer_only = snapshot.is_guarded::<AfterAgent>();
        let held = answer_only || snapshot.is_guarded::<AfterMessage>();
        let delivery =
            Delivery { streamed: self.config.streamed, shown: !held && !self.is_subagent() };
        loop {
            self.count_step()?;
            let Reply { answer, reasoning, is_empty, .. } = self.request(delivery)?;
            self.draft.mark_passed();
            let mut reply = Map::from([("role", "assistant")]).with("content", &answer.response);
            if !answer.tool_calls.is_empty() {
                reply.insert("tool_calls", answer.tool_calls);
            }
            if let Some(reasoning) = reasoning {
                reply.insert(reasoning::KEY, reasoning);
            }
            let mut reply = self.run.emit(AfterMessage { message: reply })?.message;
            if delivery.shown && !answer.response.is_empty() {
                self.run.tell(Event::ReplyEnded);
            } else if !answer_only {
                self.show(&text_of(&reply.clone().into()));
            }
            self.note_early_end(&answer.finish_reason);

            let calls = tools::distinct_calls(&reply.remove("tool_calls").unwrap_or_default());
            if calls.is_empty() {
                if is_empty && text_of(&reply.clone().into()).trim().is_empty() {
                    self.note_silence()?;
                }
                return Ok(reply);
            }
            let live = reply.with("tool_calls", calls.clone());
            let stored = if answer_only { live.clone().with("content", "") } else { live.clone() };
            let mut step = vec![Entry { live: live.into(), stored: self.storable(stored).into() }];
            for (index, call) in calls.iter().enumerate() {
                self.share_messages(&step);
                step.push(self.call_tool(index, call, &answer.tools)?);
            }
            self.draft.entries.extend(step);
            self.halt.take().map_or(Ok(()), Err)?;
            self.run.check()?;
        }
    }

    fn count_step(&mut self) -> Result<(), Error> {
        let limit = self.config.settings.max_steps;
        if self.steps < limit {
            self.steps += 1;
            return Ok(());
        }
        let mut message =
            format!("There is no answer after {limit} steps. Raise max_steps, or ask for less.");
        self.run.report("run", "step_limit", &mut message);
        Err(Error::StepLimit(message))
    }

    fn request(&mut self, delivery: Delivery) -> Result<Reply, Error> {
        if let Some(model) = self.run.invoked.take_model() {
            self.config.model = model;
        }
        self.compact_if_full()?;
        let (model, tools) = (self.config.model.name().into(), self.toolbox.definitions.clone());
        let offered = self.run.emit(BeforeToolDefinitions { model, tools });
        let tools = offered.map(|offered| offered.tools).unwrap_or_default();
        match self.ask(self.messages(), tools.clone(), delivery) {
            Err(Error::Model(error)) if error.kind == ErrorKind::ContextFull => {
                if !self.compact_after_refusal()? {
                    return Err(error.into());
                }
                self.ask(self.messages(), tools, delivery)
            }
            answered => answered,
        }
    }

    pub(super) fn ask(
        &mut self,
        messages: List,
        tools: List,
        delivery: Delivery,
    ) -> Result<Reply, Error> {
        let (model, settings) = (&self.config.model, &self.config.settings);
        let reply = model.request(self.run, settings, messages, tools, delivery)?;
        self.usage.add(reply.usage);
        Ok(reply)
    }

    fn messages(&self) -> List {
        let system = (!self.system.is_empty()).then(|| message::new("system", &self.system));
        let history = self.draft.entries.iter().map(|entry| &entry.live).map(Value::clone);
        system.into_iter().chain(history).collect()
    }

    /// Reasoning may repeat what a plugin takes out of a reply or a stored result. So while any
    /// plugin could do that, reasoning lasts only for its own run.
    pub(super) fn storable(&self, mut reply: Map) -> Map {
        let snapshot = &self.run.snapshot;
        if snapshot.is_guarded::<LlmChunk>()
            || snapshot.is_guarded::<AfterLlm>()
            || snapshot.is_guarded::<AfterMessage>()
            || snapshot.is_guarded::<AfterAgent>()
            || snapshot.is_guarded::<ToolResultPersist>()
        {
            reply.remove(reasoning::KEY);
        }
        reply
    }

    fn note_early_end(&self, finish_reason: &str) {
        if let Some(cause) = ending::cause(finish_reason) {
            self.run.notify("cut_short", format!("The reply was cut short by {cause}."));
        }
    }

    /// A model may have nothing to add to its work, but an empty first reply is a failure.
    fn note_silence(&self) -> Result<(), Error> {
        let mut message = format!("{} ended its turn with no answer.", self.config.model.name());
        if self.steps > 1 {
            self.run.notify("no_answer", message);
            return Ok(());
        }
        self.run.report("model", ErrorKind::Invalid.name(), &mut message);
        Err(ModelError::new(ErrorKind::Invalid, message).into())
    }
}
