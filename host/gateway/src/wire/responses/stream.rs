//! A streamed response. Items flow until one comes that must be judged with the whole answer.
//! Since their order matters, that one and all after it wait for the end.

use std::collections::BTreeMap;

use praisonai_plugin_api::{List, Map, Text, Value};

use super::events::Writer;
use super::item::{is_call, is_interim, is_message};
use super::response::{
    ENVELOPE, check_item, has_extras, is_text, message, review_items, text_part, texts,
};
use crate::json::{fields, items, object, text, without};
use crate::refusal::Refusal;
use crate::review::{Guarded, Review};
use crate::wire::events::{Decoder, Events, Progress, parse_event};
use crate::wire::openai;

const MAX_ITEMS: usize = 4096;
/// How the kinds of event start that say nothing which their item does not say once it is done.
const REPEATED: [&str; 4] = ["output_text.", "content_part.", "refusal.", "reasoning_"];

#[derive(Default)]
pub struct Items {
    writer: Writer,
    /// The response as the first round's opening event has it.
    start: Option<Map>,
    round: Round,
}

#[derive(Default)]
struct Round {
    items: Vec<Item>,
    /// How many items, from the first, are sent without waiting for the end.
    flowing: usize,
    /// The response as the closing event has it.
    ending: Option<Map>,
    /// Events of kinds that we don't know, each with its item's place, if it has one.
    unknown_events: Vec<(Option<usize>, Map)>,
}

struct Item {
    /// Its index at the upstream.
    number: Option<u64>,
    /// As it began or, once `is_done`, as it ended.
    value: Value,
    is_done: bool,
    /// The text that the deltas of each part add up to.
    deltas: BTreeMap<u64, String>,
    state: State,
}

enum State {
    Held,
    /// Its own events go to the client, under this index.
    Passing(usize),
    /// A message that is left open for what editors still hold, with the text that has been sent.
    Open(usize, Option<String>),
    /// It is over, and had this index unless it was left out.
    Sent(Option<usize>),
}

impl Decoder for Items {
    fn accept(
        &mut self,
        data: &str,
        review: &mut Review,
        out: &mut Events,
    ) -> Result<Progress, Refusal> {
        if data.starts_with("[DONE]") {
            return Ok(Progress::More);
        }
        let event = parse_event(data)?;
        let kind = text(&event["type"]);
        match kind.strip_prefix("response.").unwrap_or(kind) {
            "created" | "queued" | "in_progress" => {
                self.begin(fields(&event["response"]), review, out)?;
            }
            kind @ ("output_item.added" | "output_item.done") => {
                let place = self.item_place(&event, review, out)?;
                if kind == "output_item.done" && !self.round.items[place].is_done {
                    self.end_item(place, &event["item"], review, out)?;
                }
            }
            status @ ("completed" | "incomplete") => {
                self.round.ending = Some(fields(&event["response"]).clone().with("status", status));
                return Ok(Progress::Done);
            }
            "failed" => {
                let response = self.without_answer(fields(&event["response"]), review)?;
                self.writer.end(&response.with("status", "failed"), out);
                return Ok(Progress::Failed);
            }
            kind if kind == "error" || kind.is_empty() && !event["error"].is_null() => {
                self.writer.send(event.with("type", "error"), out);
                return Ok(Progress::Failed);
            }
            kind => self.add(kind, &event, review, out)?,
        }
        Ok(Progress::More)
    }

    fn is_complete(&self) -> bool {
        false
    }

    fn finish(&mut self, review: &mut Review, out: &mut Events) -> Result<(), Refusal> {
        let mut response = self.round.ending.take().unwrap_or_default();
        self.end_items(items(&response["output"]), review, out)?;
        let Round { items, unknown_events, .. } = std::mem::take(&mut self.round);
        let open = items.iter().find_map(|item| match &item.state {
            State::Open(index, sent) => Some((*index, sent.as_deref())),
            _ => None,
        });
        let with_sent_text = |item: &Value| match open {
            Some((_, Some(sent))) => with_first_text(item, format!("{sent}{}", first_text(item))),
            _ => item.clone(),
        };
        let unjudged: Vec<_> = items.iter().filter_map(Item::unjudged).collect();
        let mut passed = review_items(review, &unjudged, &response, |mut rest| {
            if let Some(first) = rest.first_mut() {
                *first = with_sent_text(first);
            }
            let sent = items.iter().filter_map(|item| match item.state {
                State::Sent(index) => Some(self.writer.output[index?].clone()),
                _ => None,
            });
            sent.chain(rest).collect()
        })?
        .into_iter();
        response.remove("output_text");
        review.check_fields(0, &mut response, &ENVELOPE)?;
        let (places, events): (Vec<_>, Vec<Value>) =
            unknown_events.into_iter().map(|(place, event)| (place, event.into())).unzip();
        let keeps_events = review.keeps(0, "", &events)?;

        if !self.writer.has_begun() {
            self.writer.start(self.start.as_ref().unwrap_or(&response), out);
        }
        if let Some((index, sent)) = open {
            let item = with_sent_text(&passed.next().unwrap_or_default());
            self.writer.rest(index, &item, sent.map(str::len), out);
        }
        let first = self.writer.output.len().saturating_sub(items.len());
        passed.for_each(|item| self.writer.item(&item, out));
        for (place, event) in places.into_iter().zip(events).filter(|_| keeps_events) {
            let mut event = fields(&event).clone();
            if let Some(place) = place {
                let is_it = |sent: &Value| sent["id"] == items[place].value["id"];
                let Some(index) = self.writer.output[first..].iter().position(is_it) else {
                    continue;
                };
                event.insert("output_index", first + index);
            }
            self.writer.send(event, out);
        }
        if !review.goes_on() {
            self.writer.end(&response, out);
        }
        Ok(())
    }

    /// Codex shows the reason, and does not try again, only if the code is `invalid_prompt`. The
    /// SDKs raise any event that has an `error`.
    fn interrupt(&mut self, refusal: &Refusal, out: &mut Events) {
        let code = match refusal.status.as_u16() {
            _ if refusal.is_plugins() => "invalid_prompt",
            429 => "rate_limit_exceeded",
            _ => "server_error",
        };
        let response = self.start.clone().unwrap_or_default().with("status", "failed");
        let response =
            response.with("error", object! { "code": code, "message": &refusal.message });
        self.writer.event(
            "failed",
            object! { "response": response, "error": openai::error(refusal) },
            out,
        );
    }
}

impl Items {
    fn begin(
        &mut self,
        response: &Map,
        review: &mut Review,
        out: &mut Events,
    ) -> Result<(), Refusal> {
        if self.start.is_none() {
            let response = self.without_answer(response, review)?;
            if review.guarded() < Guarded::Whole {
                self.writer.start(&response, out);
            }
            self.start = Some(response);
        }
        Ok(())
    }

    fn without_answer(&self, response: &Map, review: &mut Review) -> Result<Map, Refusal> {
        let mut response = without(response, &["output_text"]).with("output", List::new());
        review.check_fields(0, &mut response, &ENVELOPE)?;
        Ok(response)
    }

    /// The place of the item that an event is about. Some servers leave out its index.
    fn place(&self, event: &Map) -> Option<usize> {
        let id = event["item"].get("id").or(event.get("item_id"));
        self.round.items.iter().rposition(|item| match (event["output_index"].as_u64(), id) {
            (Some(number), _) => item.number == Some(number),
            (None, Some(id)) => item.value["id"] == *id,
            (None, None) => !item.is_done,
        })
    }

    /// The same for an event that has an item, which begins now if it is new.
    fn item_place(
        &mut self,
        event: &Map,
        review: &mut Review,
        out: &mut Events,
    ) -> Result<usize, Refusal> {
        // Some servers give each item the index 0.
        let is_it = |item: &Item| !item.is_done || item.value == event["item"];
        match self.place(event).filter(|place| is_it(&self.round.items[*place])) {
            Some(place) => Ok(place),
            None => self.begin_item(event["output_index"].as_u64(), &event["item"], review, out),
        }
    }

    fn begin_item(
        &mut self,
        number: Option<u64>,
        value: &Value,
        review: &mut Review,
        out: &mut Events,
    ) -> Result<usize, Refusal> {
        let place = self.round.items.len();
        Refusal::check_room(place, MAX_ITEMS, "items")?;
        let state = match review.guarded() {
            _ if self.round.flowing < place || is_call(value) || is_interim(value) => State::Held,
            Guarded::Nothing | Guarded::ToolCalls => {
                self.round.flowing += 1;
                State::Passing(self.writer.add(value.clone(), out))
            }
            Guarded::Pieces if is_message(value) => {
                let mut start = without(fields(value), &["summary"]).with("content", List::new());
                review.check_fields(0, &mut start, &[])?;
                State::Open(self.writer.begin(&start.into(), out), None)
            }
            _ => State::Held,
        };
        let (value, deltas) = (value.clone(), BTreeMap::new());
        self.round.items.push(Item { number, value, is_done: false, deltas, state });
        Ok(place)
    }

    /// Takes any event but those that begin or end an item or the response.
    fn add(
        &mut self,
        kind: &str,
        event: &Map,
        review: &mut Review,
        out: &mut Events,
    ) -> Result<(), Refusal> {
        let is_piece = kind == "output_text.delta";
        let place = match self.place(event) {
            None if is_piece => {
                let mut start = fields(&message("")).clone().with("content", List::new());
                event.get("item_id").map(|id| start.insert("id", id));
                Some(self.begin_item(event["output_index"].as_u64(), &start.into(), review, out)?)
            }
            place => place.filter(|_| is_piece || has_item(event)),
        };
        let is_repeated = REPEATED.iter().any(|start| kind.starts_with(start));
        let Some(item) = place.map(|place| &mut self.round.items[place]) else {
            // One that has items in it might have a call among them.
            let event = without(event, &["response", "item"]);
            match review.guarded() {
                _ if has_item(&event) || is_repeated => {}
                Guarded::Nothing | Guarded::ToolCalls => self.writer.send(event, out),
                _ => self.round.unknown_events.push((None, event)),
            }
            return Ok(());
        };
        let (part, piece) = (event["content_index"].as_u64().unwrap_or(0), text(&event["delta"]));
        if is_piece && !item.is_done {
            item.deltas.entry(part).or_default().push_str(piece);
        }
        match &mut item.state {
            State::Passing(index) => {
                if is_piece {
                    review.piece(0, piece)?;
                }
                self.writer.send(event.clone().with("output_index", *index), out);
            }
            State::Open(index, sent) if is_piece && part == 0 && !item.is_done => {
                if sent.is_none() {
                    self.writer.begin_text(*index, out);
                }
                let passed = review.piece(0, piece)?;
                sent.get_or_insert_default().push_str(&passed);
                self.writer.text(*index, &passed, out);
            }
            _ if is_repeated || is_call(&item.value) => {}
            _ => self.round.unknown_events.push((place, event.clone())),
        }
        Ok(())
    }

    fn end_item(
        &mut self,
        place: usize,
        value: &Value,
        review: &mut Review,
        out: &mut Events,
    ) -> Result<(), Refusal> {
        let is_next = self.round.flowing == place;
        let item = &mut self.round.items[place];
        let is_same_kind =
            is_call(value) == is_call(&item.value) && is_message(value) == is_message(&item.value);
        if !is_same_kind {
            return Err(Refusal::bad_answer("has an item that changes its type"));
        }
        (item.value, item.is_done) = (value.clone(), true);
        match item.state {
            State::Passing(index) => {
                // Observers have yet to hear what no delta brought.
                let streamed: usize = item.deltas.values().map(String::len).sum();
                let whole: String = texts(value).map(|part| text(&part["text"]).as_str()).collect();
                review.piece(0, &whole.get(streamed..).unwrap_or_default().into())?;
                check_item(review, value)?;
                review.note_extras(has_extras(value));
                self.writer.done(index, value, out);
                item.state = State::Sent(Some(index));
            }
            State::Held
                if is_next
                    && review.guarded() == Guarded::Pieces
                    && !(is_call(value) || is_message(value) || is_interim(value)) =>
            {
                review.note_extras(true);
                let (index, kept) = (self.writer.output.len(), check_item(review, value)?);
                kept.iter().for_each(|kept| self.writer.item(kept, out));
                item.state = State::Sent(kept.map(|_| index));
                self.round.flowing += 1;
            }
            _ => {}
        }
        Ok(())
    }

    /// Ends each item that has not ended, as the closing response has it if it does.
    fn end_items(
        &mut self,
        output: &[Value],
        review: &mut Review,
        out: &mut Events,
    ) -> Result<(), Refusal> {
        for value in output.iter().skip(self.round.items.len()) {
            self.begin_item(None, value, review, out)?;
        }
        for place in 0..self.round.items.len() {
            let item = &self.round.items[place];
            let closing = output.get(place).filter(|it| it["type"] == item.value["type"]).cloned();
            match closing {
                _ if item.is_done => {}
                // Its arguments were cut off.
                None if is_call(&item.value) => self.round.items[place].state = State::Sent(None),
                closing => {
                    let value = closing.unwrap_or_else(|| item.assembled());
                    self.end_item(place, &value, review, out)?;
                }
            }
        }
        Ok(())
    }
}

impl Item {
    /// The item as its deltas make it.
    fn assembled(&self) -> Value {
        if self.deltas.is_empty() {
            return self.value.clone();
        }
        let parts: List = self.deltas.values().map(|text| text_part(text)).collect();
        fields(&self.value).clone().with("content", parts).into()
    }

    /// What is yet to be judged of it. Where its copies of a text differ, the deltas count.
    fn unjudged(&self) -> Option<Value> {
        match (&self.state, self.deltas.get(&0)) {
            (State::Passing(_) | State::Sent(_), _) => None,
            (State::Open(_, Some(_)), Some(fed)) => {
                let rest = first_text(&self.value).strip_prefix(fed.as_str()).unwrap_or_default();
                Some(with_first_text(&self.value, rest.into()))
            }
            _ => Some(self.value.clone()),
        }
    }
}

fn has_item(event: &Map) -> bool {
    event.get("output_index").is_some() || event.get("item_id").is_some()
}

fn first_text(message: &Value) -> &Text {
    text(&message["content"][0]["text"])
}

fn with_first_text(message: &Value, text: String) -> Value {
    let mut parts = items(&message["content"]).to_vec();
    match parts.first_mut().filter(|part| is_text(part)) {
        Some(first) => *first = fields(first).clone().with("text", text).into(),
        None => parts.insert(0, text_part(&text).into()),
    }
    fields(message).clone().with("content", parts).into()
}
