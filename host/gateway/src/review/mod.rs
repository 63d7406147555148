//! Passes an answer through the hooks, whichever API it came in and whether or not it streams.
//!
//! An answer has one or more choices. Each has its *text*, its *tool calls*, *asides* (other text,
//! such as reasoning or a refusal) and *attachments* (anything else that has text in it).
//!
//! If the client is left with nothing to do, because no call passed or a plugin has a follow-up,
//! the review [goes on](Review::goes_on): the model is asked again, in another *round*.

mod asides;
mod calls;

use std::sync::Arc;

use praisonai_host::Scope;
use praisonai_host::dispatch::{Answer, ModelCall, TextStream, ToolCall};
use praisonai_host::payload::{
    AfterAgent, AfterLlm, BeforeLlm, LlmChunk, MessageSending, MessageSent,
};
use praisonai_host_bundle::SessionState;
use praisonai_host_telemetry::Span;
use praisonai_plugin_api::{Context, List, Map, Text, Value};

use crate::caller::Caller;
use crate::json::spelled;
use crate::parts;
use crate::refusal::Refusal;
use crate::run::Run;
use crate::turn::Call;
pub(crate) use calls::Offer;

/// OpenAI's own limit.
const MAX_CHOICES: usize = 128;
/// The most times that the model is asked again within one request.
const MAX_FURTHER_ROUNDS: u64 = 8;

/// The finish reason of an answer after which the client goes on with the run, though it has no call.
pub(crate) const PAUSED: &str = "pause_turn";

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

/// Where in a request, and in its run, an answer stands.
#[derive(Clone, Default)]
pub(crate) struct Round {
    /// How many rounds came before it in this request.
    pub number: u64,
    /// How many of those ended in a follow-up.
    pub follow_ups: u64,
    pub run: Option<Arc<Run>>,
    pub tools_used: List,
    pub offer: Offer,
}

/// What has passed of a choice.
pub(crate) struct Passed {
    /// The text that is yet to be sent.
    pub text: Text,
    /// All of its text.
    pub whole_text: Text,
    /// The calls that the client may run.
    pub tool_calls: List,
    /// All its calls, if the model's own version of this reply must be [kept](Review::keep_reply).
    pub asked: Option<List>,
    /// The reason to give in place of the upstream's, which no longer fits.
    pub finish_reason: Option<&'static str>,
    pub edited: bool,
}

/// A choice that has passed.
#[derive(Default)]
pub(crate) struct Reply {
    pub text: Text,
    pub calls: Vec<Call>,
    /// The model's own version, as messages, if it differs from the client's.
    pub messages: Vec<Value>,
    pub follow_up: Text,
}

/// An aside that is streaming.
struct Aside {
    choice: u64,
    name: Text,
    stream: TextStream,
    /// What has passed `llm_chunk` and waits for the hooks of the whole answer.
    held: String,
}

pub(crate) struct Review {
    caller: Caller,
    request: BeforeLlm,
    round: Round,
    guarded: Guarded,
    /// The choices that have not finished.
    open: Vec<(u64, ModelCall)>,
    asides: Vec<Aside>,
    replies: Vec<Reply>,
    admitted: Vec<ToolCall>,
    goes_on: bool,
    has_extras: bool,
    /// The id under which the upstream stores this answer, if a later request may refer to it.
    pub stored_as: Option<Text>,
    /// The span of the request to the upstream, once that is sent.
    pub span: Span,
}

impl Review {
    pub fn new(caller: Caller, mut call: ModelCall, round: Round) -> Self {
        let snapshot = &caller.snapshot;
        if caller.guards_replies() || snapshot.is_guarded::<MessageSending>() {
            call.hold();
        }
        let guarded = if call.is_holding() {
            Guarded::Whole
        } else if snapshot.is_guarded::<LlmChunk>() {
            Guarded::Pieces
        } else if calls::are_guarded(snapshot) {
            Guarded::ToolCalls
        } else {
            Guarded::Nothing
        };
        Self {
            caller,
            request: call.request().clone(),
            round,
            guarded,
            open: vec![(0, call)],
            asides: Vec::new(),
            replies: Vec::new(),
            admitted: Vec::new(),
            goes_on: false,
            has_extras: false,
            stored_as: None,
            span: Span::default(),
        }
    }

    pub fn guarded(&self) -> Guarded {
        self.guarded
    }

    pub fn context(&self) -> &Context {
        self.caller.scope.context()
    }

    /// Whether a plugin or a trace would hear how many tokens the answer took.
    pub fn reads_usage(&self) -> bool {
        self.caller.snapshot.has_hooks::<AfterLlm>()
            || self.round.run.is_some()
            || praisonai_host_telemetry::is_tracing()
    }

    /// Notes whether the answer has anything that its text and its calls would not reproduce.
    pub fn note_extras(&mut self, has_extras: bool) {
        self.has_extras |= has_extras;
    }

    /// The request, as it was sent.
    pub fn request(&self) -> &BeforeLlm {
        &self.request
    }

    /// Whether an editor's answer could lead to another round.
    pub fn may_go_on(&self) -> bool {
        let has_calls =
            |(_, call): &(_, ModelCall)| call.answer().is_some_and(|it| !it.tool_calls.is_empty());
        let snapshot = &self.caller.snapshot;
        snapshot.is_guarded::<AfterAgent>()
            || calls::are_guarded(snapshot) && self.open.iter().any(has_calls)
    }

    /// Whether the answer has finished and another round follows, so that its stream stays open.
    pub fn goes_on(&self) -> bool {
        self.goes_on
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

    /// Ends a choice: `llm_chunk`, `after_llm`, `after_message`, `before_tool` for each call,
    /// `after_agent` if the client gets no call, and `message_sending`.
    pub fn finish(&mut self, choice: u64, mut answer: Answer) -> Result<Passed, Refusal> {
        if !self.replies.is_empty() {
            // The usage is the whole request's, and the first choice has reported it.
            answer.usage = Map::new();
        } else {
            self.span.set_finish_reason(&answer.finish_reason);
        }
        self.span.set_usage(&answer.usage);
        self.round.run.iter().for_each(|run| run.add(&answer.usage));
        let (position, original_calls) = (self.open(choice)?, answer.tool_calls.clone());
        let may_go_on = self.open.len() == 1
            && self.replies.is_empty()
            && self.round.number < MAX_FURTHER_ROUNDS;
        let (_, mut call) = self.open.remove(position);
        if self.has_extras {
            call.mark_extras();
        }
        let finished = call.finish(answer)?;
        let AfterLlm { response, tool_calls, finish_reason, .. } = finished.answer;
        let (text, asked) = self.caller.after_message(response.clone(), tool_calls)?;

        let cut_short = finish_reason == "length";
        let judged = calls::judge(&self.caller, &self.round.offer, &asked, cut_short)?;
        self.admitted.extend(judged.admitted);
        let tool_calls: List = judged.calls.iter().filter_map(Call::sent).collect();
        let mut reply = Reply { text, calls: judged.calls, ..Reply::default() };
        let mut unsent = finished.unsent;
        let is_paused = finish_reason == PAUSED;
        let may_go_on = may_go_on && !judged.ends_run && !is_paused;
        if tool_calls.is_empty() && !reply.calls.is_empty() {
            self.goes_on = may_go_on;
            if !may_go_on {
                let notice = notice(&reply);
                unsent = format!("{unsent}{notice}").into();
                reply.text = format!("{}{notice}", reply.text).into();
            }
        }
        if tool_calls.is_empty() && !self.goes_on && !is_paused {
            self.after_agent(&mut reply)?;
            self.goes_on = may_go_on && !reply.follow_up.is_empty();
        }
        reply.text = self.sending(&self.caller.scope, reply.text)?;

        let is_touched = !reply.calls.iter().all(Call::is_untouched);
        let must_keep = self.goes_on || self.round.number > 0 || is_touched;
        let passed = Passed {
            text: if self.guarded == Guarded::Whole { reply.text.clone() } else { unsent },
            whole_text: reply.text.clone(),
            asked: must_keep.then(|| reply.calls.iter().map(|call| &call.asked).collect()),
            finish_reason: match (original_calls.is_empty(), tool_calls.is_empty()) {
                (true, false) if finish_reason == "stop" => Some("tool_calls"),
                (false, true) if finish_reason == "tool_calls" => Some("stop"),
                _ => None,
            },
            edited: finished.edited || reply.text != response || tool_calls != original_calls,
            tool_calls,
        };
        self.replies.push(reply);
        Ok(passed)
    }

    /// [Finishes](Self::finish) a choice whose remaining text lies in `parts`, and returns those
    /// with the text that has passed. Whatever else they hold is yet to be judged.
    pub fn finish_parts(
        &mut self,
        choice: u64,
        parts: Vec<Value>,
        answer: Answer,
    ) -> Result<(List, Passed), Refusal> {
        let parts = Value::from(parts);
        let text = parts::join(&parts, "");
        let passed = self.finish(choice, Answer { text: text.clone(), ..answer })?;
        let parts =
            if passed.text == text { parts } else { parts::split(&parts, "", &passed.text) };
        Ok((parts::of(&parts), passed))
    }

    /// Takes the model's own version of the choice that has just finished.
    pub fn keep_reply(&mut self, messages: Vec<Value>) {
        if let Some(reply) = self.replies.last_mut() {
            reply.messages = messages;
        }
    }

    /// Ends an answer that is no reply, such as an embedding. Only `after_llm` hears of it.
    pub fn finish_without_reply(&mut self, usage: Map) -> Result<(), Refusal> {
        let position = self.open(0)?;
        self.span.set_usage(&usage);
        let answer = Answer { finish_reason: "stop".into(), usage, ..Answer::default() };
        Ok(self.open.remove(position).1.finish(answer).map(drop)?)
    }

    /// Ends the review of an answer that is on its way to the client.
    pub fn sent(self) -> Vec<Reply> {
        let Self { caller, admitted, replies, .. } = self;
        admitted.into_iter().for_each(|call| drop(call.hand_over()));
        for reply in replies.iter().filter(|_| caller.snapshot.has_hooks::<MessageSent>()) {
            let (platform, sender) = (caller.platform.into(), caller.sender());
            let mut message = MessageSent { platform, sender, content: reply.text.clone() };
            // Only observers take part, so there is nothing to heed.
            _ = caller.snapshot.emit(&caller.scope, &mut message);
        }
        replies
    }

    /// Ends the review of an answer that did not come, or not whole.
    pub fn fail(self) {
        self.open.into_iter().for_each(|(_, call)| call.fail());
    }

    fn after_agent(&self, reply: &mut Reply) -> Result<(), Refusal> {
        let Round { run: Some(run), tools_used, follow_ups, .. } = &self.round else {
            return Ok(());
        };
        let (messages, caller) = (self.request.messages.clone(), self.caller.clone());
        let scope = SessionState::with_conversation(caller.scope, move || messages.clone());
        let caller = Caller { scope, ..caller };
        let answer = run.answer(&caller, tools_used.clone(), reply.text.clone(), *follow_ups)?;
        reply.text = answer.response;
        if !self.caller.is_errand {
            reply.follow_up = answer.follow_up;
        }
        Ok(())
    }

    fn sending(&self, scope: &Scope, content: Text) -> Result<Text, Refusal> {
        let Caller { snapshot, platform, .. } = &self.caller;
        if !snapshot.has_hooks::<MessageSending>() {
            return Ok(content);
        }
        let (platform, sender) = ((*platform).into(), self.caller.sender());
        let mut message = MessageSending { platform, sender, content };
        snapshot.emit(scope, &mut message)?;
        Ok(message.content)
    }
}

/// What the user reads when no call has passed and the model is not asked again.
fn notice(reply: &Reply) -> String {
    let lines = reply.calls.iter().filter_map(|call| {
        let (tool, result) = (crate::calls::name(&call.asked), &call.result()?["content"]);
        Some(format!("The model called '{tool}', which did not run. {}", spelled(result)))
    });
    let gap = (!reply.text.is_empty()).then(String::new);
    gap.into_iter().chain(lines).collect::<Vec<_>>().join("\n\n")
}
