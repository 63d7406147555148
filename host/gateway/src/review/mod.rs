//! Passes an answer through the hooks, whichever API it came in and whether or not it streams.
//!
//! An answer has one or more choices. Each has its *text*, its *tool calls*, *asides* (other text,
//! such as reasoning or a refusal) and *attachments* (anything else that has text in it).

mod asides;
mod calls;

use std::sync::Arc;

use praisonai_host::dispatch::{Answer, ModelCall};
use praisonai_host::payload::{
    AfterLlm, BeforeLlm, BeforeTool, LlmChunk, MessageSending, MessageSent,
};
use praisonai_host::{Scope, Snapshot};
use praisonai_plugin_api::{List, Map, Text};

use crate::refusal::Refusal;
use asides::Aside;

/// OpenAI's own limit.
const MAX_CHOICES: usize = 128;

/// On whose behalf one request's events fire, and through which plugins.
#[derive(Clone)]
pub(crate) struct Caller {
    pub snapshot: Arc<Snapshot>,
    pub scope: Scope,
    pub platform: &'static str,
}

impl Caller {
    /// The scope of what editors and guards must judge, and nobody should count.
    pub fn replay(&self) -> Scope {
        self.scope.replay()
    }

    pub fn sender(&self) -> Text {
        self.scope.context().sender().into()
    }

    fn sending(&self, scope: &Scope, content: Text) -> Result<Text, Refusal> {
        if !self.snapshot.has_hooks::<MessageSending>() {
            return Ok(content);
        }
        let mut message =
            MessageSending { platform: self.platform.into(), sender: self.sender(), content };
        self.snapshot.emit(scope, &mut message)?;
        Ok(message.content)
    }
}

/// How much of an answer plugins can change or stop. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Guarded {
    Nothing,
    ToolCalls,
    /// Text, as it streams.
    Pieces,
    /// The whole answer, so nothing may be sent until it is complete.
    Whole,
}

/// What has passed of a choice and is yet to be sent.
pub(crate) struct Passed {
    pub text: Text,
    pub tool_calls: List,
    /// The reason to give in place of the upstream's, which no longer fits.
    pub finish_reason: Option<&'static str>,
    pub edited: bool,
}

pub(crate) struct Review {
    caller: Caller,
    request: BeforeLlm,
    guarded: Guarded,
    /// The choices that have not finished.
    open: Vec<(u64, ModelCall)>,
    asides: Vec<Aside>,
    /// The text of each choice that has passed.
    replies: Vec<Text>,
}

impl Review {
    pub fn new(caller: Caller, mut call: ModelCall) -> Self {
        let snapshot = &caller.snapshot;
        if snapshot.is_guarded::<MessageSending>() {
            call.hold();
        }
        let guarded = if call.is_holding() {
            Guarded::Whole
        } else if snapshot.is_guarded::<LlmChunk>() {
            Guarded::Pieces
        } else if snapshot.is_guarded::<BeforeTool>() {
            Guarded::ToolCalls
        } else {
            Guarded::Nothing
        };
        let request = call.request().clone();
        let (open, asides, replies) = (vec![(0, call)], Vec::new(), Vec::new());
        Self { caller, request, guarded, open, asides, replies }
    }

    pub fn guarded(&self) -> Guarded {
        self.guarded
    }

    /// Opens a choice, unless it is open. All must be opened before the first finishes.
    pub fn open(&mut self, choice: u64) -> Result<usize, Refusal> {
        if let Some(position) = self.open.iter().position(|(number, _)| *number == choice) {
            return Ok(position);
        }
        Refusal::check_room(self.open.len(), MAX_CHOICES, "choices")?;
        let (_, first) = self.open.first().ok_or_else(|| Refusal::bad_answer("has ended twice"))?;
        self.open.push((choice, first.choice(choice)));
        Ok(self.open.len() - 1)
    }

    /// Feeds a piece of a choice's text, and returns what may be sent now.
    pub fn piece(&mut self, choice: u64, text: &Text) -> Result<Text, Refusal> {
        let position = self.open(choice)?;
        Ok(if text.is_empty() { Text::new() } else { self.open[position].1.piece(text)? })
    }

    /// Ends a choice: `llm_chunk`, `after_llm`, `before_tool` for each call, and `message_sending`.
    pub fn finish(&mut self, choice: u64, mut answer: Answer) -> Result<Passed, Refusal> {
        if !self.replies.is_empty() {
            // The usage is the whole request's, and the first choice has reported it.
            answer.usage = Map::new();
        }
        let asked_for = answer.tool_calls.clone();
        let position = self.open(choice)?;
        let finished = self.open.remove(position).1.finish(answer)?;
        let AfterLlm { response, tool_calls, finish_reason, .. } = finished.answer;
        let tool_calls = calls::admit(&self.caller, &tool_calls, finish_reason == "length")?;
        let reply = self.caller.sending(&self.caller.scope, response.clone())?;
        let edited = finished.edited || reply != response || tool_calls != asked_for;
        let finish_reason = match (asked_for.is_empty(), tool_calls.is_empty(), &*finish_reason) {
            (true, false, "stop") => Some("tool_calls"),
            (false, true, "tool_calls") => Some("stop"),
            _ => None,
        };
        let text = if self.guarded == Guarded::Whole { reply.clone() } else { finished.unsent };
        self.replies.push(reply);
        Ok(Passed { text, tool_calls, finish_reason, edited })
    }

    /// Ends the review of an answer that is on its way to the client.
    pub fn sent(self) {
        let caller = &self.caller;
        if !caller.snapshot.has_hooks::<MessageSent>() {
            return;
        }
        for content in self.replies {
            let (platform, sender) = (caller.platform.into(), caller.sender());
            // Only observers take part, so there is nothing to heed.
            _ = caller.snapshot.emit(&caller.scope, &mut MessageSent { platform, sender, content });
        }
    }

    /// Ends the review of an answer that did not come, or not whole.
    pub fn fail(self) {
        self.open.into_iter().for_each(|(_, call)| call.fail());
    }
}
