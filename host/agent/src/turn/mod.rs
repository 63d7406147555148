//! One run, from its prompt to its stored answer, in six phases.

mod compaction;
mod history;
mod invoke;
mod roster;
mod subagent;
mod toolbox;
mod tools;

use std::time::Instant;

use history::Draft;
pub(crate) use history::Memory;
use praisonai_host::Denial;
use praisonai_host::payload::{AfterAgent, AfterPhase, BeforeAgent, BeforeMessage, BeforePhase};
use praisonai_plugin_api::{List, Map, Text, Value, message};
use toolbox::Toolbox;

use crate::agent::AgentConfig;
use crate::clip::{paragraphs, with_context};
use crate::{Client, Error, Event, Response, Run, Settings, Usage};

/// The most times in a row that hooks can make an agent go on after it has answered.
const MAX_FOLLOW_UPS: u64 = 8;

/// Who runs, and how: the agent itself, or one of its subagents.
pub(crate) struct TurnConfig<'a> {
    pub(crate) agent: &'a AgentConfig,
    pub(crate) model: Client,
    pub(crate) settings: Settings,
    pub(crate) instructions: Text,
    pub(crate) streamed: bool,
    /// A subagent is handed its tools. The agent gathers its own.
    pub(crate) tools: Option<Toolbox>,
}

pub(crate) struct Turn<'a> {
    run: &'a Run,
    config: TurnConfig<'a>,
    memory: &'a mut Memory,
    draft: Draft,
    toolbox: Toolbox,
    system: Text,
    tools_used: Vec<Text>,
    usage: Usage,
    steps: u32,
    may_compact: bool,
    started: Instant,
    /// Whether `before_agent` has fired, and its observers are yet to see the end.
    open: bool,
    /// The denial of a tool call that is to end the run.
    halt: Option<Denial>,
}

impl<'a> Turn<'a> {
    pub(crate) fn new(run: &'a Run, config: TurnConfig<'a>, memory: &'a mut Memory) -> Self {
        Self {
            run,
            config,
            draft: Draft::of(memory),
            memory,
            toolbox: Toolbox::default(),
            system: Text::new(),
            tools_used: Vec::new(),
            usage: Usage::default(),
            steps: 0,
            may_compact: true,
            started: Instant::now(),
            open: false,
            halt: None,
        }
    }

    /// The tokens so far, which are spent even if the run fails.
    pub(crate) fn usage(&self) -> Usage {
        self.usage
    }

    pub(crate) fn answer(&mut self, prompt: Text, added_context: &List) -> Result<Response, Error> {
        let text = self.work(prompt, added_context).inspect_err(|error| self.abandon(error))?;
        self.phase("store", |turn| turn.draft.store(turn.memory))?;
        let context = self.run.context();
        Ok(Response {
            text,
            tools_used: std::mem::take(&mut self.tools_used),
            usage: self.usage,
            session_id: context.session_id().into(),
            run_id: context.run_id().into(),
        })
    }

    fn work(&mut self, prompt: Text, added_context: &List) -> Result<Text, Error> {
        self.phase("prepare", Self::prepare)?;
        let prompt = self.phase("guard_input", |turn| turn.guard_input(prompt))?;
        self.phase("compose", |turn| turn.compose(&prompt, added_context))?;
        let mut follow_ups = 0;
        loop {
            let reply = self.phase("invoke_loop", |turn| match turn.run.invoked.take_fork() {
                Some(fork) => turn.reply_by(fork),
                None => turn.invoke_loop(),
            })?;
            let judged =
                self.phase("guard_output", |turn| turn.guard_output(&prompt, reply, follow_ups))?;
            if self.run.snapshot.is_guarded::<AfterAgent>() {
                self.show(&judged.response);
            }
            if !self.take_follow_up(&judged.follow_up, &mut follow_ups) {
                return Ok(judged.response);
            }
            self.open = true;
            self.add_prompt(judged.follow_up)?;
        }
    }

    fn phase<T>(
        &mut self,
        name: &str,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (run, started) = (self.run, Instant::now());
        let passed = run.emit(BeforePhase { phase: name.into() }).map_err(Error::from);
        let result = passed.and_then(|_| run.check()).and_then(|()| work(self));
        let ended = AfterPhase { phase: name.into(), duration_ms: milliseconds(started) };
        match &result {
            Ok(_) => _ = run.emit(ended)?,
            Err(error) => run.conclude(ended, error),
        }
        result
    }

    fn prepare(&mut self) -> Result<(), Error> {
        self.toolbox = match &self.config.tools {
            Some(tools) => tools.clone(),
            None => Toolbox::gather(self.run, self.config.agent)?,
        };
        Ok(())
    }

    fn guard_input(&mut self, prompt: Text) -> Result<Text, Error> {
        self.open = true;
        Ok(self.run.emit(BeforeAgent { prompt, tools: self.toolbox.names().collect() })?.prompt)
    }

    fn compose(&mut self, prompt: &Text, added_context: &List) -> Result<(), Error> {
        let mut texts = vec![self.config.instructions.clone()];
        let history = self.draft.entries.iter().map(|entry| entry.live.clone()).collect();
        let mut added_context = added_context.clone();
        for extension in &self.config.agent.extensions {
            texts.push(extension.instructions(self.run, prompt)?);
            added_context.extend(extension.added_context(self.run, prompt, &history)?.iter());
        }
        self.system = paragraphs(texts);
        self.add_prompt(with_context(prompt.clone(), &added_context))
    }

    fn guard_output(
        &mut self,
        prompt: &Text,
        reply: Map,
        follow_ups: u64,
    ) -> Result<AfterAgent, Error> {
        let response = text_of(&reply.clone().into());
        self.share_messages(&[]);
        self.open = false;
        let prompt = prompt.clone();
        let judged = self.run.emit(AfterAgent { prompt, response, follow_ups, ..self.record() })?;
        self.draft.push(self.storable(reply).with("content", &judged.response).into());
        Ok(judged)
    }

    /// Whether a hook's follow-up is taken. If so, it is counted.
    fn take_follow_up(&self, follow_up: &str, taken: &mut u64) -> bool {
        if !follow_up.is_empty() && *taken == MAX_FOLLOW_UPS {
            let notice = format!("Stopped after {MAX_FOLLOW_UPS} follow-ups from plugins.");
            self.run.notify("follow_up_limit", notice);
        }
        *taken += 1;
        !follow_up.is_empty() && *taken <= MAX_FOLLOW_UPS
    }

    /// Tells observers of the end, and keeps the record of the tools that ran.
    fn abandon(&mut self, error: &Error) {
        if self.open {
            self.run.conclude(self.record(), error);
        }
        // A denial that will pass, such as a rate limit's, is no objection to the messages.
        let is_objection = matches!(error, Error::Denied(Denial { retry_after: None, .. }));
        if self.draft.keep_tool_calls(is_objection)
            && let Err(error) = self.draft.store(self.memory)
        {
            self.run.notify("transcript", error.to_string());
        }
    }

    fn record(&self) -> AfterAgent {
        AfterAgent {
            tools_used: self.tools_used.iter().collect(),
            usage: self.usage.into(),
            duration_ms: milliseconds(self.started),
            ..Default::default()
        }
    }

    fn add_prompt(&mut self, text: Text) -> Result<(), Error> {
        let message =
            self.emit_before_message(Map::from([("role", "user")]).with("content", text))?;
        self.draft.push(message.into());
        Ok(())
    }

    /// Bundles' hooks get the messages as they are stored. `step` is those not yet in the history.
    fn share_messages(&self, step: &[history::Entry]) {
        self.run
            .share_messages(self.draft.entries.iter().chain(step).map(|it| &it.stored).collect());
    }

    fn emit_before_message(&self, message: Map) -> Result<Map, Error> {
        Ok(self.run.emit(BeforeMessage { message })?.message)
    }

    /// Shows a reply that was held back.
    fn show(&self, text: &Text) {
        if !self.is_subagent() && !text.is_empty() {
            self.run.tell(Event::Text(text.clone()));
            self.run.tell(Event::ReplyEnded);
        }
    }

    fn is_subagent(&self) -> bool {
        self.config.tools.is_some()
    }
}

fn text_of(entry: &Value) -> Text {
    let plain = entry["content"].as_text().cloned();
    plain.unwrap_or_else(|| paragraphs(message::texts(entry).cloned()))
}

fn milliseconds(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1e3
}
