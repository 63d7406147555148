//! The bracket around a model request: admit, then the pieces of the answer, then finish.

use std::time::Instant;

use praisonai_plugin_api::events::Ending;
use praisonai_plugin_api::events::payload::{AfterLlm, BeforeLlm};
use praisonai_plugin_api::{List, Map, Text, Value};

use crate::denial::{Denial, DenialKind};
use crate::emit::lent;
use crate::id::new_id;
use crate::registry::Registry;
use crate::scope::Scope;
use crate::stream::TextStream;

/// What a model answered, or an editor in its place.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    /// The text that has not been fed to [`ModelCall::piece`]: all of it, if it did not stream.
    pub text: Text,
    /// The calls that it asks for, as a message's `tool_calls`.
    pub tool_calls: List,
    /// `stop`, `tool_calls`, `length`, or another word of the provider's.
    pub finish_reason: Text,
    /// `input_tokens`, `output_tokens` and `total_tokens`.
    pub usage: Map,
}

/// An answer that has passed its hooks.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Finished {
    /// The whole answer, as edited.
    pub answer: AfterLlm,
    /// The end of its text, which [`ModelCall::piece`] has not released.
    pub unsent: Text,
    /// Whether an editor changed it.
    pub edited: bool,
}

/// A model request that has been admitted. If it is dropped unfinished, the observers of
/// `after_llm` are told that it was cancelled.
#[derive(Debug)]
#[must_use = "finish it, or say that it failed"]
pub struct ModelCall {
    registry: Registry,
    scope: Scope,
    request: BeforeLlm,
    edited: bool,
    answer: Option<Answer>,
    choice: u64,
    stream: TextStream,
    /// All the text that has passed the `llm_chunk` hooks.
    passed: String,
    holding: bool,
    has_extras: bool,
    started: Instant,
    ended: bool,
}

impl Registry {
    /// The first half: passes a request through `before_llm`. It gets an id if it has none.
    pub fn admit_model(&self, scope: &Scope, mut request: BeforeLlm) -> Result<ModelCall, Denial> {
        if request.request_id.is_empty() {
            request.request_id = new_id();
        }
        let passed = self.emit(scope, &mut request);
        let mut call = ModelCall::new(self, scope, request);
        let judged = passed.and_then(|passed| {
            call.edited = passed.edited;
            let answer = passed.answer.map(|(plugin, answer)| read_answer(&plugin, &answer));
            let chain = self.chain::<BeforeLlm>();
            answer.transpose().map_err(|denial| self.record_unjudged(scope, chain, &[], denial))
        });
        call.answer = judged.inspect_err(|denial| call.conclude(denial.ending()))?;
        Ok(call)
    }
}

fn read_answer(plugin: &Text, answer: &Value) -> Result<Answer, Denial> {
    let tool_calls = answer["tool_calls"].as_array().cloned().unwrap_or_default();
    let text = answer.as_text().or(answer["response"].as_text());
    if text.is_none() && tool_calls.is_empty() {
        let cause = "its answer is neither text nor an object with `response` or `tool_calls`";
        return Err(Denial::new(DenialKind::Failed, plugin, "before_llm", cause));
    }
    let usual_reason = if tool_calls.is_empty() { "stop" } else { "tool_calls" };
    let finish_reason = answer["finish_reason"].as_str().unwrap_or(usual_reason).into();
    Ok(Answer {
        text: text.cloned().unwrap_or_default(),
        tool_calls,
        finish_reason,
        usage: Map::new(),
    })
}

impl ModelCall {
    fn new(registry: &Registry, scope: &Scope, request: BeforeLlm) -> Self {
        Self {
            registry: registry.clone(),
            scope: scope.clone(),
            request,
            edited: false,
            answer: None,
            choice: 0,
            stream: registry.text_stream(scope),
            passed: String::new(),
            holding: registry.is_guarded::<AfterLlm>(),
            has_extras: false,
            started: Instant::now(),
            ended: false,
        }
    }

    /// The request to send, as edited.
    pub fn request(&self) -> &BeforeLlm {
        &self.request
    }

    /// Whether an editor changed the request.
    pub fn was_edited(&self) -> bool {
        self.edited
    }

    /// What an editor answered. Then no request is made: pass this to [`finish`](Self::finish).
    pub fn answer(&self) -> Option<&Answer> {
        self.answer.as_ref()
    }

    /// Holds all text back until the end, as an editor or guard of `after_llm` does. Call it before
    /// the first piece if a later hook, such as `after_agent`, [guards](Registry::is_guarded) the text.
    pub fn hold(&mut self) {
        self.holding |= self.passed.is_empty();
    }

    /// Tells `after_llm` that the reply has more than its text and its calls.
    pub fn mark_extras(&mut self) {
        self.has_extras = true;
    }

    /// Whether text is held back until the end.
    pub fn is_holding(&self) -> bool {
        self.holding
    }

    /// The second half for another answer to the same request.
    pub fn choice(&self, choice: u64) -> Self {
        let mut other = Self::new(&self.registry, &self.scope, self.request.clone());
        (other.choice, other.holding, other.started) = (choice, self.holding, self.started);
        other
    }

    /// Feeds a piece of a streamed answer, and returns the text that may be shown now.
    pub fn piece(&mut self, text: impl Into<Text>) -> Result<Text, Denial> {
        let passed =
            self.stream.piece(text).inspect_err(|denial| self.conclude(denial.ending()))?;
        self.passed.push_str(&passed);
        Ok(if self.holding { Text::new() } else { passed })
    }

    /// The second half: passes the rest of the text through `llm_chunk`, and the whole answer
    /// through `after_llm`.
    pub fn finish(mut self, answer: Answer) -> Result<Finished, Denial> {
        let Answer { text, tool_calls, finish_reason, usage } = answer;
        let mut answer = AfterLlm { tool_calls, finish_reason, usage, ..self.record() };
        let last = self.stream.last(text);
        if std::mem::replace(&mut self.ended, true) {
            return Err(
                last.expect_err("only a denied piece ends a call early, and it stays denied")
            );
        }
        let last = last.inspect_err(|denial| {
            self.registry.conclude(&self.scope, &mut answer, denial.ending())
        })?;
        answer.response = match std::mem::take(&mut self.passed) {
            earlier if earlier.is_empty() => last.clone(),
            earlier => (earlier + &last).into(),
        };
        let mut edited = self.stream.was_edited();
        if self.registry.must_fire::<AfterLlm>(&self.scope) {
            let chain = self.registry.chain::<AfterLlm>();
            edited =
                lent(&mut answer, |fields| self.registry.run(chain, &self.scope, fields, edited))?
                    .edited;
        }
        let unsent = if self.holding { answer.response.clone() } else { last };
        Ok(Finished { answer, unsent, edited })
    }

    /// Ends the bracket for a request that failed.
    pub fn fail(mut self) {
        self.conclude(Ending::Failed);
    }

    fn record(&self) -> AfterLlm {
        let BeforeLlm { model, request_id, messages, params, tools } = self.request.clone();
        let (cached, choice) = (self.answer.is_some(), self.choice);
        let duration_ms = self.started.elapsed().as_secs_f64() * 1e3;
        AfterLlm {
            model,
            request_id,
            messages,
            params,
            tools,
            cached,
            choice,
            duration_ms,
            has_extras: self.has_extras,
            ..Default::default()
        }
    }

    fn conclude(&mut self, ending: Ending<'_>) {
        if !std::mem::replace(&mut self.ended, true) {
            self.registry.conclude(&self.scope, &mut self.record(), ending);
        }
    }
}

impl Drop for ModelCall {
    fn drop(&mut self) {
        self.conclude(Ending::Cancelled);
    }
}
