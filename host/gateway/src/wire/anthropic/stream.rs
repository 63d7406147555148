//! A streamed message. Blocks flow until one comes that must be judged whole. Since their order
//! matters, that one and all after it wait for the end.

use std::collections::HashMap;

use praisonai_plugin_api::{List, Map, Text, Value};

use super::blocks::UNSIGNED;
use super::events::{
    UNKNOWN_DELTAS, write_block_start, write_blocks, write_delta, write_end, write_piece,
    write_rest,
};
use super::response::{ENVELOPE, error, has_extras, review_blocks};
use crate::json::{fields, items, merged, object, text, without};
use crate::refusal::Refusal;
use crate::review::{Guarded, Review};
use crate::wire::events::{Decoder, Events, Progress, parse_event};

const MAX_BLOCKS: usize = 4096;

#[derive(Default)]
pub struct Blocks {
    /// The message as `message_start` has it.
    start: Option<Map>,
    /// What the `message_delta` events add up to.
    ending: Map,
    blocks: Vec<Block>,
    /// The place in `blocks` of each of the upstream's indexes.
    places: HashMap<u64, usize>,
    /// How many blocks, from the first, are sent as they come.
    flowing: usize,
    /// The flowing text block that is left open for what editors still hold.
    open_text: Option<usize>,
    unknown_events: Vec<Value>,
    /// How many blocks the earlier rounds have sent, if there were any rounds.
    earlier: Option<usize>,
}

/// A block, with what has not been sent of it.
#[derive(Default)]
struct Block {
    fields: Map,
    /// Its text, its thinking, or its input as JSON.
    text: String,
    citations: Vec<Value>,
    unknown_deltas: Vec<Value>,
    stopped: bool,
    /// The text and the signature that have been sent, in case the model is asked again.
    sent: String,
    sent_signature: Option<Value>,
}

impl Decoder for Blocks {
    fn accept(
        &mut self,
        data: &str,
        review: &mut Review,
        out: &mut Events,
    ) -> Result<Progress, Refusal> {
        let event = parse_event(data)?;
        match text(&event["type"]).as_str() {
            "message_start" => self.begin(fields(&event["message"]), review, out)?,
            "content_block_start" => {
                self.places.extend(event["index"].as_u64().map(|index| (index, self.blocks.len())));
                self.start_block(fields(&event["content_block"]), review, out)?;
            }
            "content_block_delta" => self.add(self.place(&event)?, &event["delta"], review, out)?,
            "content_block_stop" => self.stop_block(self.place(&event)?, review, out)?,
            "message_delta" => {
                let delta = merged(fields(&self.ending["delta"]), fields(&event["delta"]));
                self.ending = merged(&self.ending, &event).with("delta", delta);
            }
            "message_stop" => return Ok(Progress::Done),
            "error" => {
                out.typed(&event);
                return Ok(Progress::Failed);
            }
            "ping" if review.guarded() == Guarded::Whole => {}
            "ping" => out.typed(&object! { "type": "ping" }),
            _ if review.guarded() < Guarded::Pieces => out.typed(&event),
            _ => self.unknown_events.push(event.into()),
        }
        Ok(Progress::More)
    }

    fn is_complete(&self) -> bool {
        !self.ending["delta"]["stop_reason"].is_null()
    }

    fn finish(&mut self, review: &mut Review, out: &mut Events) -> Result<(), Refusal> {
        let start = self.start.take().ok_or_else(|| Refusal::bad_answer("has no message_start"))?;
        (0..self.flowing).try_for_each(|place| self.stop_block(place, review, out))?;
        // Calls that flowed are unguarded, and observers have yet to hear of them.
        let is_unjudged = |place: usize, block: &Block| {
            place >= self.flowing || self.open_text == Some(place) || block.is("tool_use")
        };
        let blocks = self.blocks.iter().enumerate().filter(|(place, it)| is_unjudged(*place, it));
        let blocks: Vec<_> = blocks.map(|(_, block)| block.whole().into()).collect();
        let reported = fields(&self.ending["usage"]).iter().filter(|(_, count)| !count.is_null());
        let usage = merged(fields(&start["usage"]), &reported.collect());
        let mut delta = fields(&self.ending["delta"]).clone().with("usage", usage);
        let flowed = &self.blocks[..self.flowing];
        let is_extra = |block: &Block| !block.is("tool_use") && has_extras(&block.whole().into());
        review.note_extras(flowed.iter().any(is_extra));
        review.note_extras(self.blocks.iter().skip(1).any(|block| block.is("text")));
        let mut passed = review_blocks(review, &blocks, &mut delta, |mut rest| {
            // The open text is the last block to flow, and the first to be judged.
            let unsent = self.open_text.map(|_| rest.remove(0));
            let (last, others) = flowed.split_last().filter(|_| unsent.is_some()).unzip();
            let last = last.zip(unsent).map(|(block, unsent)| {
                let text = format!("{}{}", block.sent, text(&unsent["text"]));
                fields(&unsent).clone().with("text", text).into()
            });
            let sent = others.unwrap_or(flowed).iter().map(Block::as_sent);
            let known = |block: Value| without(fields(&block), &[UNKNOWN_DELTAS]).into();
            sent.chain(last).chain(rest).map(known).collect()
        })?
        .into_iter();
        review.check_fields(0, &mut delta, &ENVELOPE)?;
        review.check_fields(0, &mut self.ending, &["delta", "usage"])?;
        if !review.keeps(0, "", &self.unknown_events)? {
            self.unknown_events.clear();
        }

        if review.guarded() == Guarded::Whole && self.earlier.is_none() {
            write_start(start, review, out)?;
        }
        if let Some(place) = self.open_text {
            write_rest(self.index(place), fields(&passed.next().unwrap_or_default()), out);
        }
        let sent = write_blocks(self.index(self.flowing), passed, out);
        self.unknown_events.iter().for_each(|event| out.typed(fields(event)));
        if review.goes_on() {
            *self = Self { earlier: Some(sent), ..Self::default() };
        } else {
            write_end(self.ending.clone().with("delta", without(&delta, &["usage"])), out);
        }
        Ok(())
    }

    fn interrupt(&mut self, refusal: &Refusal, out: &mut Events) {
        out.typed(&error(refusal));
    }
}

impl Blocks {
    /// The index under which the client gets a block.
    fn index(&self, place: usize) -> usize {
        self.earlier.unwrap_or(0) + place
    }

    fn begin(
        &mut self,
        message: &Map,
        review: &mut Review,
        out: &mut Events,
    ) -> Result<(), Refusal> {
        if review.guarded() < Guarded::Whole && self.earlier.is_none() {
            write_start(message.clone(), review, out)?;
        }
        self.start = Some(message.clone());
        if !message["stop_reason"].is_null() {
            self.ending.insert("delta", object! { "stop_reason": &message["stop_reason"] });
            self.ending.insert("usage", &message["usage"]);
        }
        for (index, block) in (0..).zip(items(&message["content"])) {
            self.places.insert(index, self.blocks.len());
            self.start_block(fields(block), review, out)?;
        }
        Ok(())
    }

    fn place(&self, event: &Map) -> Result<usize, Refusal> {
        let place = event["index"].as_u64().and_then(|index| self.places.get(&index));
        place.copied().ok_or_else(|| Refusal::bad_answer("goes on with a block that never began"))
    }

    fn start_block(
        &mut self,
        start: &Map,
        review: &mut Review,
        out: &mut Events,
    ) -> Result<(), Refusal> {
        let place = self.blocks.len();
        Refusal::check_room(place, MAX_BLOCKS, "blocks")?;
        let mut block = Block { fields: start.clone(), ..Block::default() };
        let key = block.text_key();
        let first_piece = key.and_then(|key| block.fields.insert(key, "")).unwrap_or_default();
        let can_flow = match review.guarded() {
            Guarded::Nothing => true,
            Guarded::ToolCalls => !block.is("tool_use"),
            Guarded::Pieces => key.is_some() && self.open_text.is_none(),
            Guarded::Whole => false,
        };
        if can_flow && self.flowing == place {
            self.flowing += 1;
            let index = self.index(place);
            if block.is("thinking") {
                review.open_signed(0, &place.to_string())?;
            }
            if review.guarded() == Guarded::Pieces {
                self.open_text = block.is("text").then_some(place);
                review.check_fields(0, &mut block.fields, &[])?;
                // The signature waits until the thinking has passed.
                let blank = block.fields.get("signature").map(|_| ("signature", ""));
                write_block_start(index, merged(&block.fields, &blank.into_iter().collect()), out);
                block.fields.remove("citations");
            } else {
                write_block_start(index, block.fields.clone(), out);
            }
        }
        self.blocks.push(block);
        match key {
            Some(key) => self.add_piece(place, key, text(&first_piece), review, out),
            None => Ok(()),
        }
    }

    fn add(
        &mut self,
        place: usize,
        delta: &Value,
        review: &mut Review,
        out: &mut Events,
    ) -> Result<(), Refusal> {
        let (index, block) = (self.index(place), &mut self.blocks[place]);
        let kind = text(&delta["type"]).as_str();
        if let Some(key) = block.text_key().filter(|key| kind.strip_suffix("_delta") == Some(key)) {
            return self.add_piece(place, key, text(&delta[key]), review, out);
        }
        let flows = place < self.flowing && review.guarded() < Guarded::Pieces;
        match kind {
            "input_json_delta" if block.text_key().is_none() => {
                block.text.push_str(text(&delta["partial_json"]));
            }
            "signature_delta" if flows => block.sent_signature = Some(delta["signature"].clone()),
            "citations_delta" if flows => review.note_extras(true),
            _ if flows => {}
            // Only a call's input is judged, so nothing else may ride on it.
            _ if block.is("tool_use") => {}
            "signature_delta" => drop(block.fields.insert("signature", &delta["signature"])),
            "citations_delta" => block.citations.push(delta["citation"].clone()),
            _ => block.unknown_deltas.push(delta.clone()),
        }
        if flows {
            write_delta(index, delta, out);
        }
        Ok(())
    }

    fn add_piece(
        &mut self,
        place: usize,
        key: &str,
        piece: &Text,
        review: &mut Review,
        out: &mut Events,
    ) -> Result<(), Refusal> {
        let (index, block) = (self.index(place), &mut self.blocks[place]);
        if place >= self.flowing {
            block.text.push_str(piece);
        } else if !piece.is_empty() {
            let passed = match key {
                "text" => review.piece(0, piece)?,
                _ => review.aside_piece(0, &place.to_string(), piece)?,
            };
            if review.guarded() > Guarded::Nothing {
                block.sent.push_str(&passed);
            }
            write_piece(index, key, &passed, out);
        }
        Ok(())
    }

    fn stop_block(
        &mut self,
        place: usize,
        review: &mut Review,
        out: &mut Events,
    ) -> Result<(), Refusal> {
        let (index, block) = (self.index(place), &mut self.blocks[place]);
        let is_due = place < self.flowing && self.open_text != Some(place);
        if !is_due || std::mem::replace(&mut block.stopped, true) {
            return Ok(());
        }
        let mut rest = Map::new();
        if block.is("thinking") {
            let (unsent, edited) = review.aside(0, &place.to_string(), Text::empty())?;
            rest = block.whole();
            review.check_fields(0, &mut rest, &[])?;
            block.sent.push_str(&unsent);
            rest.insert("thinking", unsent);
            if edited {
                rest.insert("signature", UNSIGNED);
            }
            block.sent_signature.get_or_insert_with(|| rest["signature"].clone());
        }
        write_rest(index, &rest, out);
        Ok(())
    }
}

impl Block {
    fn is(&self, kind: &str) -> bool {
        self.fields["type"] == kind
    }

    /// Where it has text that streams.
    fn text_key(&self) -> Option<&'static str> {
        ["text", "thinking"].into_iter().find(|kind| self.is(kind))
    }

    /// A block that has flowed to its end.
    fn as_sent(&self) -> Value {
        let text = self.text_key().map(|key| (key, Value::from(&self.sent)));
        let signature = self.sent_signature.clone().map(|signature| ("signature", signature));
        merged(&self.whole(), &text.into_iter().chain(signature).collect()).into()
    }

    fn whole(&self) -> Map {
        let mut whole = self.fields.clone();
        if let Some(key) = self.text_key() {
            whole.insert(key, &self.text);
        } else if !self.text.is_empty() {
            let input = self.text.parse().ok().filter(|input: &Value| input.as_object().is_some());
            whole.insert("input", input.unwrap_or_else(|| self.text.as_str().into()));
        }
        if !self.citations.is_empty() {
            let citations: List =
                items(&whole["citations"]).iter().chain(&self.citations).collect();
            whole.insert("citations", citations);
        }
        if !self.unknown_deltas.is_empty() {
            whole.insert(UNKNOWN_DELTAS, self.unknown_deltas.clone());
        }
        whole
    }
}

fn write_start(mut message: Map, review: &mut Review, out: &mut Events) -> Result<(), Refusal> {
    review.check_fields(0, &mut message, &ENVELOPE)?;
    out.typed(
        &object! { "type": "message_start", "message": message.with("content", List::new()) },
    );
    Ok(())
}
