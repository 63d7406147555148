//! A streamed response, each of whose events is a response with only the new parts. Text flows as
//! it passes; calls, attachments and the finish reason wait for the end.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use praisonai_plugin_api::{List, Map, Text, Value};

use super::part::{is_call, is_thought};
use super::response::{
    ENVELOPE, PLAIN, check_candidate, content, error, has_extras, review_parts, usage,
};
use crate::json::{fields, has_more_than, items, merged, object, text, without};
use crate::refusal::Refusal;
use crate::review::{Guarded, Review};
use crate::wire::events::{Decoder, Events, Progress, parse_event};

/// The name of the aside that a candidate's thoughts stream in.
const THOUGHT: &str = "thought";

#[derive(Default)]
pub struct Chunks {
    /// The last value of each of the chunks' own fields.
    envelope: Map,
    candidates: BTreeMap<u64, Candidate>,
}

#[derive(Default)]
struct Candidate {
    /// The parts that have been sent, in case the model is asked again.
    sent: Vec<Value>,
    held: Vec<Value>,
    /// Whether a part that is no call is held, so that all after it must be too.
    is_waiting: bool,
    is_thinking: bool,
    /// The fields, such as citations, that wait to be judged.
    attachments: Vec<Map>,
    /// Its own fields, as they were when it had its finish reason.
    ending: Option<Map>,
}

impl Decoder for Chunks {
    fn accept(
        &mut self,
        data: &str,
        review: &mut Review,
        out: &mut Events,
    ) -> Result<Progress, Refusal> {
        let mut chunk = parse_event(data)?;
        if !chunk["error"].is_null() {
            out.data(&object! { "error": &chunk["error"] });
            return Ok(Progress::Failed);
        }
        self.envelope = merged(&self.envelope, &without(&chunk, &["candidates"]));
        review.detach(&mut chunk, &ENVELOPE);
        let mut ready = List::new();
        for candidate in items(&chunk["candidates"]) {
            let number = candidate["index"].as_u64().unwrap_or(0);
            review.open(number)?;
            let own = self.candidates.entry(number).or_default();
            ready.extend(own.accept(number, fields(candidate), review)?);
        }
        if !ready.is_empty() {
            out.data(&chunk.with("candidates", ready));
        }
        Ok(Progress::More)
    }

    fn is_complete(&self) -> bool {
        match self.candidates.is_empty() {
            true => !self.envelope["promptFeedback"]["blockReason"].is_null(),
            false => self.candidates.values().all(|candidate| candidate.ending.is_some()),
        }
    }

    fn finish(&mut self, review: &mut Review, out: &mut Events) -> Result<(), Refusal> {
        let Self { mut envelope, candidates } = std::mem::take(self);
        let (usage, mut closing) = (usage(&envelope["usageMetadata"]), Vec::new());
        if candidates.is_empty() {
            review.finish_without_reply(usage.clone())?;
        }
        for (number, candidate) in candidates {
            closing.extend(candidate.finish(number, usage.clone(), review)?);
        }
        review.check_fields(0, &mut envelope, &ENVELOPE)?;
        if closing.is_empty() && !review.goes_on() {
            out.data(&envelope);
        }
        for candidate in closing {
            out.data(&merged(&object! { "candidates": vec![candidate] }, &envelope));
        }
        Ok(())
    }

    /// The Python SDK raises an event whose first key is `error`. The JavaScript one takes no
    /// notice of it, so a denial is also a candidate that ends with its reason.
    fn interrupt(&mut self, refusal: &Refusal, out: &mut Events) {
        if !refusal.is_plugins() {
            return out.data(&error(refusal.status, refusal));
        }
        let reason = object! { "text": format!("\n\n{}", refusal.message) };
        let candidate =
            object! { "content": content(vec![reason.into()]), "finishReason": "OTHER" };
        out.data(&error(StatusCode::BAD_REQUEST, refusal).with("candidates", vec![candidate]));
    }

    /// Google's SDKs can't read a comment.
    fn heartbeat(&self, out: &mut Events) {
        out.blank_line();
    }
}

impl Candidate {
    /// Returns what may be sent now, if there is anything.
    fn accept(
        &mut self,
        number: u64,
        candidate: &Map,
        review: &mut Review,
    ) -> Result<Option<Map>, Refusal> {
        review.note_extras(has_extras(candidate));
        let mut ready = Vec::new();
        for part in items(&candidate["content"]["parts"]) {
            let flows = match review.guarded() {
                _ if is_call(part) => false,
                Guarded::Nothing | Guarded::ToolCalls => true,
                Guarded::Pieces => !self.is_waiting && part["text"].as_text().is_some(),
                Guarded::Whole => false,
            };
            if flows {
                self.flow(number, part, review, &mut ready)?;
                continue;
            }
            if !is_call(part) && !std::mem::replace(&mut self.is_waiting, true) {
                // The place for what editors still hold of the text so far.
                self.held.insert(0, object! { "text": "" }.into());
            }
            self.held.push(part.clone());
        }
        let mut own = without(candidate, &["content"]);
        let attachments = review.detach(&mut own, &PLAIN);
        self.attachments.extend((!attachments.is_empty()).then_some(attachments));
        if !text(&own["finishReason"]).is_empty() {
            self.ending = Some(std::mem::take(&mut own));
            own = candidate.iter().filter(|(key, _)| *key == "index").collect();
        }
        if review.guarded() > Guarded::Nothing {
            self.sent.extend_from_slice(&ready);
        }
        let has_news = !ready.is_empty() || has_more_than(&own, &PLAIN);
        let may_send = has_news && review.guarded() < Guarded::Whole;
        Ok(may_send.then(|| merged(&object! { "content": content(ready) }, &own)))
    }

    fn flow(
        &mut self,
        number: u64,
        part: &Value,
        review: &mut Review,
        ready: &mut Vec<Value>,
    ) -> Result<(), Refusal> {
        let mut own = fields(part).clone();
        if let Some(piece) = part["text"].as_text() {
            let passed = if is_thought(part) {
                self.is_thinking = true;
                review.aside_piece(number, THOUGHT, piece)?
            } else {
                ready.extend(self.end_thought(number, review)?);
                review.piece(number, piece)?
            };
            own.insert("text", passed);
            review.check_fields(number, &mut own, &["text"])?;
        }
        if has_more_than(&own, &["thought"]) {
            ready.push(own.into());
        }
        Ok(())
    }

    /// Returns what editors still hold of the thoughts so far, if anything.
    fn end_thought(&mut self, number: u64, review: &mut Review) -> Result<Option<Value>, Refusal> {
        if !std::mem::take(&mut self.is_thinking) {
            return Ok(None);
        }
        let (unsent, _) = review.aside(number, THOUGHT, Text::empty())?;
        Ok((!unsent.is_empty()).then(|| object! { "text": unsent, "thought": true }.into()))
    }

    /// Returns the candidate as each of its closing chunks has it.
    fn finish(mut self, number: u64, usage: Map, review: &mut Review) -> Result<Vec<Map>, Refusal> {
        let mut ending = self.ending.take().unwrap_or_default();
        let thought = self.end_thought(number, review)?;
        self.sent.extend(thought.clone());
        let (held, sent, reason) =
            (joined(&self.held), joined(&self.sent), &ending["finishReason"]);
        let (passed, edited) = review_parts(review, number, &held, reason, usage, &sent)?;
        let has_news = |part: &Value| has_more_than(fields(part), &["thought"]);
        let parts: Vec<_> = thought.into_iter().chain(passed).filter(has_news).collect();

        let (index, mut closing) = (object! { "index": number }, Vec::new());
        let last = self.attachments.pop().unwrap_or_default();
        for mut attachments in self.attachments {
            check_candidate(review, number, &mut attachments, edited)?;
            closing.extend((!attachments.is_empty()).then(|| merged(&index, &attachments)));
        }
        ending = if review.goes_on() { merged(&index, &last) } else { merged(&ending, &last) };
        check_candidate(review, number, &mut ending, edited)?;
        if !parts.is_empty() || !review.goes_on() {
            // Gemini CLI takes content with no parts for a broken stream.
            let content = (!parts.is_empty()).then(|| ("content", content(parts)));
            closing.push(merged(&content.into_iter().collect(), &ending));
        }
        Ok(closing)
    }
}

/// Parts in which the pieces of each text are one.
fn joined(parts: &[Value]) -> Vec<Value> {
    let is_piece = |part: &Value| part["text"].as_text().is_some() && !is_call(part);
    let goes_on = |a: &Value, b: &Value| {
        is_piece(a)
            && is_piece(b)
            && is_thought(a) == is_thought(b)
            && !has_more_than(fields(a), &["text", "thought"])
    };
    let whole = |pieces: &[Value]| match pieces {
        [.., _, last] => {
            let text: String = pieces.iter().map(|piece| text(&piece["text"]).as_str()).collect();
            fields(last).clone().with("text", text).into()
        }
        _ => pieces[0].clone(),
    };
    parts.chunk_by(goes_on).map(whole).collect()
}
