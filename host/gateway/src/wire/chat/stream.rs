//! A streamed completion. Text flows as it passes; calls, attachments and the finish reason wait
//! for the end, when the whole of each choice has been judged.

use std::collections::BTreeMap;

use praisonai_host::dispatch::Answer;
use praisonai_plugin_api::{List, Map, Text, Value};

use super::calls::{calls, set_calls};
use super::response::{ECHOES, ENVELOPE, GAP, PLAIN, check_parts, finish_reason, is_resent, usage};
use crate::json::{fields, has_more_than, items, merged, object, spelled, text, without};
use crate::parts::{self, text_part};
use crate::refusal::Refusal;
use crate::review::{Guarded, Review};
use crate::wire::events::{Decoder, Events, Progress, parse_event};
use crate::wire::openai;

const DONE: &str = "[DONE]";
const MAX_CALLS: usize = 1024;

#[derive(Default)]
pub struct Chunks {
    /// Whether the client asked for the usage.
    wants_usage: bool,
    /// Whether the gateway asked for it in the client's place, and so takes it out again.
    hides_usage: bool,
    /// The first round's id, once that round is over.
    id: Option<Value>,
    /// The last chunk that had choices, whose id and model the closing chunks repeat.
    last: Map,
    /// The last value of each of the chunks' own attachments.
    attachments: Map,
    usage: Value,
    /// The last chunk without choices that had the usage or came after an answer began.
    trailer: Option<Map>,
    choices: BTreeMap<u64, Choice>,
}

#[derive(Default)]
struct Choice {
    calls: Vec<Call>,
    legacy_call: Option<Call>,
    /// The fragments of each attachment, by whether it lay in the delta, and by its key.
    attachments: BTreeMap<(bool, Text), Vec<Value>>,
    /// The choice's own fields, as they were when it had its finish reason.
    ending: Option<Map>,
    /// Whether a delta has been sent. The first one must have the role.
    begun: bool,
    /// Where content is a list, the parts from the first that is no text, which wait in their order.
    held: Vec<Value>,
    /// The reasoning and the like that has been sent, in case the model is asked again.
    resent: BTreeMap<Text, Vec<Value>>,
}

#[derive(Default)]
struct Call {
    index: Option<u64>,
    /// Its id, its type, and whatever else is not its function.
    fields: Map,
    name: String,
    arguments: String,
}

impl Chunks {
    pub fn new(wants_usage: bool) -> Self {
        Self { wants_usage, ..Self::default() }
    }
}

impl Decoder for Chunks {
    fn accept(
        &mut self,
        data: &str,
        review: &mut Review,
        out: &mut Events,
    ) -> Result<Progress, Refusal> {
        if data.starts_with(DONE) {
            return Ok(Progress::Done);
        }
        let mut chunk = parse_event(data)?;
        if !chunk["error"].is_null() {
            out.data(&object! { "error": &chunk["error"] });
            return Ok(Progress::Failed);
        }
        if let Some(id) = &self.id {
            chunk.insert("id", id);
        }
        review.note_extras(!chunk["citations"].is_null());
        let detached = review.detach(&mut chunk, &ENVELOPE);
        if !detached.is_empty() {
            self.attachments = merged(&self.attachments, &detached);
        }
        let has_usage = !chunk["usage"].is_null();
        if has_usage {
            self.usage = chunk["usage"].clone();
        }
        self.hides_usage = !self.wants_usage && review.reads_usage();
        if self.hides_usage {
            chunk.remove("usage");
        }
        if items(&chunk["choices"]).is_empty() {
            if has_usage && self.hides_usage {
                return Ok(Progress::More);
            } else if has_usage || !self.choices.is_empty() {
                self.trailer = Some(merged(&self.trailer.take().unwrap_or_default(), &chunk));
            } else if review.guarded() < Guarded::Whole {
                out.data(&chunk);
            }
            return Ok(Progress::More);
        }
        let mut ready = List::new();
        for choice in items(&chunk["choices"]) {
            let number = choice["index"].as_u64().unwrap_or(0);
            review.open(number)?;
            ready.extend(self.choices.entry(number).or_default().accept(number, choice, review)?);
        }
        chunk.insert("choices", ready.clone());
        if !ready.is_empty() {
            out.data(&chunk);
        }
        self.last = chunk;
        Ok(Progress::More)
    }

    fn is_complete(&self) -> bool {
        !self.choices.is_empty() && self.choices.values().all(|choice| choice.ending.is_some())
    }

    fn finish(&mut self, review: &mut Review, out: &mut Events) -> Result<(), Refusal> {
        let mut closing = Vec::new();
        for (number, choice) in std::mem::take(&mut self.choices) {
            closing.extend(choice.finish(number, usage(&self.usage), review)?);
        }
        review.check_fields(0, &mut self.attachments, &[])?;
        // In a round that another follows, that one is not sent.
        let last = closing.pop();
        let envelope = without(&self.last, &["usage"]);
        for choice in closing {
            out.data(&envelope.clone().with("choices", vec![choice]));
        }
        if review.goes_on() {
            let choices = [(0, Choice { begun: true, ..Choice::default() })].into();
            *self =
                Self { id: envelope.get("id").cloned(), choices, ..Self::new(self.wants_usage) };
            return Ok(());
        }
        if let Some(choice) = last {
            out.data(&merged(&self.last, &self.attachments).with("choices", vec![choice]));
        }
        self.trailer.iter().for_each(|trailer| out.data(trailer));
        out.verbatim(None, DONE);
        Ok(())
    }

    fn interrupt(&mut self, refusal: &Refusal, out: &mut Events) {
        out.data(&object! { "error": openai::error(refusal) });
    }

    fn pass_on(&self, name: Option<&str>, data: &str, out: &mut Events) {
        let may_have_usage = self.hides_usage && data.contains(r#""usage""#);
        let mut chunk =
            may_have_usage.then(|| parse_event(data).ok()).flatten().unwrap_or_default();
        match chunk.remove("usage") {
            None => out.verbatim(name, data),
            Some(Value::Object(_)) if items(&chunk["choices"]).is_empty() => {}
            Some(_) => out.data(&chunk),
        }
    }
}

impl Choice {
    /// Returns what may be sent now, if there is anything.
    fn accept(
        &mut self,
        number: u64,
        choice: &Value,
        review: &mut Review,
    ) -> Result<Option<Map>, Refusal> {
        let mut delta = fields(&choice["delta"]).clone();
        for fragment in items(&delta.remove("tool_calls").unwrap_or_default()) {
            self.add_to_call(fields(fragment))?;
        }
        if let Some(function @ Value::Object(_)) = delta.remove("function_call") {
            self.legacy_call.get_or_insert_default().add(&function);
        }
        if self.begun {
            delta.remove("role");
        }
        review.note_extras(
            has_more_than(&delta, &PLAIN) || ECHOES.iter().any(|echo| !choice[*echo].is_null()),
        );
        let mut lanes = vec![];
        for (key, value) in delta.iter_mut() {
            match value {
                Value::String(_) | Value::Array(_) if key == "content" => {
                    *value = self.add_content(number, value, review)?;
                }
                Value::String(piece) if key != "role" && !piece.is_empty() => {
                    *piece = review.aside_piece(number, key, piece)?;
                }
                _ => continue,
            }
            lanes.push(key.clone());
        }
        let mut own = fields(choice).clone();
        if review.guarded() >= Guarded::Pieces {
            let echoes: Map =
                own.iter().filter(|(key, _)| ECHOES.contains(&key.as_str())).collect();
            ECHOES.iter().for_each(|echo| drop(own.get_mut(echo).map(std::mem::take)));
            self.keep(false, &echoes);
            self.keep(false, &review.detach(&mut own, &["delta"]));
            let lanes: Vec<_> = lanes.iter().map(Text::as_str).collect();
            let audio = delta.remove("audio");
            self.keep(true, &object! { "audio": audio });
            self.keep(true, &review.detach(&mut delta, &lanes));
        }
        if !text(&own["finish_reason"]).is_empty() {
            self.ending = Some(without(&own, &ECHOES));
            own.insert("finish_reason", Value::Null);
        }
        let has_news = delta.values().any(|value| !value.is_null() && *value != "")
            || ECHOES.iter().any(|echo| !own[*echo].is_null());
        if review.guarded() == Guarded::Whole || !has_news {
            return Ok(None);
        }
        if review.guarded() > Guarded::Nothing {
            self.note_sent(&delta);
        }
        Ok(Some(own.with("delta", self.with_role(delta))))
    }

    /// Returns what may be sent now of a delta's content.
    fn add_content(
        &mut self,
        number: u64,
        content: &Value,
        review: &mut Review,
    ) -> Result<Value, Refusal> {
        if let (Some(piece), true) = (content.as_text(), self.held.is_empty()) {
            return Ok(review.piece(number, piece)?.into());
        }
        let mut ready = Vec::new();
        for part in &parts::of(content) {
            review.note_extras(!parts::is_plain(part));
            let is_judged = parts::is_plain(part) || review.guarded() < Guarded::Pieces;
            if !is_judged || !self.held.is_empty() {
                if self.held.is_empty() {
                    // The place for what editors still hold of the text so far.
                    self.held.push(text_part(""));
                }
                self.held.push(part.clone());
            } else if let Some(piece) = part["text"].as_text() {
                ready.push(fields(part).clone().with("text", review.piece(number, piece)?).into());
            } else {
                ready.push(part.clone());
            }
        }
        ready.retain(|part| !parts::is_blank(part));
        Ok(if ready.is_empty() { Value::Null } else { ready.into() })
    }

    fn note_sent(&mut self, delta: &Map) {
        for (key, value) in delta.iter().filter(|(key, value)| is_resent(key, value)) {
            self.resent.entry(key.clone()).or_default().push(value.clone());
        }
    }

    /// The reply as a message, with all that was sent beside its text.
    fn reply(&self, text: Text, calls: List) -> Value {
        let beside = self.resent.iter().map(|(key, fragments)| {
            let texts: Option<Vec<_>> = fragments.iter().map(Value::as_str).collect();
            let list = || fragments.iter().flat_map(items).collect::<List>().into();
            (key, texts.map_or_else(list, |texts| Value::from(texts.concat())))
        });
        let content = (calls.is_empty() || !text.is_empty()).then_some(text);
        merged(&parts::reply(content, calls), &beside.collect()).into()
    }

    fn keep(&mut self, in_delta: bool, attachments: &Map) {
        for (key, fragment) in attachments.iter().filter(|(_, fragment)| !fragment.is_null()) {
            self.attachments.entry((in_delta, key.clone())).or_default().push(fragment.clone());
        }
    }

    /// Some servers leave out the index, or give all calls the same one, so a new id counts too.
    fn add_to_call(&mut self, fragment: &Map) -> Result<(), Refusal> {
        let (index, id) = (fragment["index"].as_u64(), text(&fragment["id"]));
        let continued = self.calls.iter().rposition(|call| {
            let known_id = text(&call.fields["id"]);
            call.index == index && (id.is_empty() || known_id.is_empty() || id == known_id)
        });
        if continued.is_none() {
            Refusal::check_room(self.calls.len(), MAX_CALLS, "tool calls")?;
            self.calls.push(Call { index, ..Call::default() });
        }
        let position = continued.unwrap_or(self.calls.len() - 1);
        let call = &mut self.calls[position];
        for (key, value) in fragment.iter().filter(|(_, value)| !value.is_null() && **value != "") {
            match key.as_str() {
                "index" => {}
                "function" | "custom" => call.add(value),
                _ => drop(call.fields.insert(key, value)),
            }
        }
        Ok(())
    }

    /// Returns the choice as each of its closing chunks has it.
    fn finish(mut self, number: u64, usage: Map, review: &mut Review) -> Result<Vec<Map>, Refusal> {
        let mut ending = self.ending.take().unwrap_or_else(|| choice_with(number, Map::new()));
        let assembled = object! {
            "tool_calls": self.calls.iter().map(Call::whole).collect::<List>(),
            "function_call": self.legacy_call.as_ref().map(Call::function),
        };
        let finish_reason = finish_reason(&ending["finish_reason"]);
        let answer =
            Answer { text: Text::new(), tool_calls: calls(&assembled), finish_reason, usage };
        let held = std::mem::take(&mut self.held);
        let is_list = !held.is_empty();
        let (content, passed) = review.finish_parts(number, held, answer)?;
        let (mut edited, mut deltas) = (passed.edited, Vec::new());
        for name in review.open_asides(number) {
            let (unsent, was_edited) = review.aside(number, &name, Text::empty())?;
            deltas.extend((!unsent.is_empty()).then(|| Map::from([(name, unsent)])));
            edited |= was_edited;
        }
        if is_list {
            let mut content = check_parts(review, number, &content)?;
            content.retain(|part| !parts::is_blank(part));
            deltas.extend((!content.is_empty()).then(|| object! { "content": content }));
        } else if !passed.text.is_empty() {
            deltas.push(object! { "content": passed.text });
        }
        if review.goes_on() && !passed.whole_text.is_empty() {
            deltas.push(object! { "content": GAP });
        }
        if !passed.tool_calls.is_empty() {
            let mut delta = Map::new();
            set_calls(&mut delta, &passed.tool_calls);
            deltas.push(with_call_indexes(delta));
        }
        if !self.begun {
            // OpenAI's SDK takes the first chunk's logprobs twice, so it gets none.
            deltas.insert(0, self.with_role(Map::new()));
        }
        let mut closing: Vec<_> = deltas.into_iter().map(|it| choice_with(number, it)).collect();
        for ((in_delta, key), fragments) in &self.attachments {
            let is_kept = match key.as_str() {
                echo if ECHOES.contains(&echo) => !edited,
                "audio" if edited => false,
                _ => review.keeps(number, key, fragments)?,
            };
            closing.extend(fragments.iter().filter(|_| is_kept).map(|fragment| match in_delta {
                true => choice_with(number, Map::from([(key, fragment)])),
                false => choice_with(number, Map::new()).with(key, fragment),
            }));
        }
        if let Some(asked) = passed.asked {
            closing.iter().for_each(|choice| self.note_sent(fields(&choice["delta"])));
            review.keep_reply(vec![self.reply(passed.whole_text, asked)]);
        }
        if let Some(reason) = passed.finish_reason {
            ending.insert("finish_reason", reason);
        }
        closing.push(ending.with("delta", Map::new()));
        Ok(closing)
    }

    fn with_role(&mut self, delta: Map) -> Map {
        let is_first = !std::mem::replace(&mut self.begun, true);
        if is_first { delta.with("role", "assistant") } else { delta }
    }
}

impl Call {
    fn add(&mut self, function: &Value) {
        // Most servers send the name once, and some with every fragment.
        if function["name"] != self.name.as_str() {
            self.name.push_str(text(&function["name"]));
        }
        self.arguments.push_str(&spelled(function.get("input").unwrap_or(&function["arguments"])));
    }

    fn function(&self) -> Map {
        object! { "name": &self.name, "arguments": &self.arguments }
    }

    fn whole(&self) -> Map {
        if self.fields["type"] == "custom" {
            let custom = object! { "name": &self.name, "input": &self.arguments };
            return self.fields.clone().with("custom", custom);
        }
        self.fields.clone().with("function", self.function())
    }
}

fn choice_with(number: u64, delta: Map) -> Map {
    object! { "index": number, "delta": delta, "finish_reason": Value::Null }
}

fn with_call_indexes(mut delta: Map) -> Map {
    if let Some(Value::Array(calls)) = delta.get_mut("tool_calls") {
        let indexed = calls.iter().enumerate();
        *calls = indexed.map(|(index, call)| fields(call).clone().with("index", index)).collect();
    }
    delta
}

pub fn write_whole(wants_usage: bool, completion: &Map, out: &mut Events) {
    let envelope = without(completion, &["usage"]).with("object", "chat.completion.chunk");
    for (number, choice) in (0..).zip(items(&completion["choices"])) {
        let delta = with_call_indexes(fields(&choice["message"]).clone());
        let ending =
            choice_with(number, Map::new()).with("finish_reason", &choice["finish_reason"]);
        for choice in [choice_with(number, delta), ending] {
            out.data(&envelope.clone().with("choices", vec![choice]));
        }
    }
    if wants_usage {
        out.data(&envelope.with("choices", List::new()).with("usage", &completion["usage"]));
    }
    out.verbatim(None, DONE);
}
