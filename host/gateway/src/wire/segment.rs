//! A conversation in segments, each of which is translated on its own.
//!
//! A segment is a reply of the model's, and all that follows it up to the next. A client resends
//! all its segments each time, so one that is kept costs nothing more to read, or to write.

use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_plugin_api::{List, Map, Value};

use super::api::Format;
use super::request::MAX_LIFTED;
use crate::calls::MADE_UP_ID;
use crate::document::Piece;
use crate::history::is_reply;
use crate::json::{address, items, weight};
use crate::parts;

/// An API's list of messages.
#[derive(Clone, Copy)]
pub(crate) struct Listed {
    pub api: &'static str,
    pub(super) format: &'static dyn Format,
    /// Its key in a body.
    pub key: &'static str,
}

pub(crate) struct Segment {
    /// Its items, as the API has them.
    pub items: Vec<Value>,
    /// As plugins see it.
    pub(super) messages: Vec<Value>,
    /// How much of [`MAX_LIFTED`] it takes.
    pub(super) lifted: usize,
    pub(super) must_rewrite: bool,
    /// How many of its calls came without an id.
    pub made_up_ids: usize,
    pub starts_with_reply: bool,
    pub ends_with_reply: bool,
    /// What plugins last made of its messages, and how that is sent.
    edit: Mutex<Option<(Vec<Value>, Arc<Piece>)>>,
}

impl Listed {
    /// Translates some items, which follow `made_up_ids` calls without an id. Gives nothing if they
    /// are faulty.
    pub fn read(self, own: &[Value], made_up_ids: usize) -> Option<Segment> {
        let (body, mut room) = (self.format.check(&self.body(own)).ok()?, MAX_LIFTED);
        let messages = self.format.later_messages(&body, made_up_ids);
        let messages: Vec<_> =
            messages.iter().map(|it| parts::lift(it, &mut room)).collect::<Option<_>>()?;
        let calls = messages.iter().flat_map(|message| items(&message["tool_calls"]));
        Some(Segment {
            items: items(&body[self.key]).to_vec(),
            lifted: MAX_LIFTED - room,
            must_rewrite: self.format.must_rewrite(&body),
            made_up_ids: calls.filter(|call| call.get(MADE_UP_ID).is_some()).count(),
            starts_with_reply: is_reply(messages.first()?),
            ends_with_reply: is_reply(messages.last()?),
            messages,
            edit: Mutex::default(),
        })
    }

    /// Sets the messages of `body`, whose list holds only what precedes `segments`. A segment that
    /// plugins left alone stays as the client wrote it. Gives nothing if the messages can only be
    /// written as a whole.
    pub(super) fn write(
        self,
        mut body: Map,
        segments: &[Arc<Segment>],
        edited: &[Value],
        unedited_opening: &[Value],
    ) -> Option<Map> {
        let starts = starts(segments, edited);
        let (first_message, first_segment) = starts[0];
        let opening = &edited[..first_message];
        if first_segment > 0 || opening != unedited_opening || self.format.must_rewrite(&body) {
            let own = items(&body[self.key]).iter().chain(items_of(&segments[..first_segment]));
            body.insert(self.key, own.collect::<List>());
            self.set_messages(&mut body, opening)?;
        }
        let mut written = Vec::with_capacity(edited.len());
        written.extend_from_slice(items(&body[self.key]));
        for [(message, segment), (next_message, next_segment)] in starts.array_windows().copied() {
            let messages = &edited[message..next_message];
            self.write_some(&segments[segment..next_segment], messages, &mut written)?;
        }
        Some(body.with(self.key, written))
    }

    /// Appends the items for `messages`, which stand in place of `segments`.
    fn write_some(
        self,
        segments: &[Arc<Segment>],
        messages: &[Value],
        written: &mut Vec<Value>,
    ) -> Option<()> {
        let only = segments.first().filter(|_| segments.len() == 1);
        if let Some(only) = only {
            if only.messages == messages && !only.must_rewrite {
                written.extend_from_slice(&only.items);
                return Some(());
            }
            if let Some((_, piece)) = only.edit.lock().as_ref().filter(|(it, _)| it == messages) {
                written.extend_from_slice(&piece.values);
                return Some(());
            }
        }
        let mut body = self.body(items_of(segments));
        self.set_messages(&mut body, messages)?;
        // A system prompt would have gone under another key.
        let own = (body.len() == 1).then(|| items(&body[self.key]))?;
        written.extend_from_slice(own);
        if let Some(only) = only.filter(|only| weight_of(messages) <= only.room_for_edit()) {
            *only.edit.lock() = Some((messages.to_vec(), Piece::of(own).into()));
        }
        Some(())
    }

    fn set_messages(self, body: &mut Map, messages: &[Value]) -> Option<()> {
        self.format.set_messages(body, &Vec::from_iter(messages.iter().map(parts::lower))).ok()
    }

    fn body<'a>(self, own: impl IntoIterator<Item = &'a Value>) -> Map {
        Map::from([(self.key, own.into_iter().collect::<List>())])
    }
}

impl Segment {
    /// How its last edit is sent.
    pub fn edited(&self) -> Option<Arc<Piece>> {
        self.edit.lock().as_ref().map(|(_, piece)| piece.clone())
    }

    /// About how many bytes its values take. Its messages share their texts with its items.
    pub fn weight(&self) -> usize {
        weight_of(&self.items)
    }

    /// An edit that takes more is not kept.
    fn room_for_edit(&self) -> usize {
        2 * self.weight()
    }
}

/// The position of each message of `edited` that still starts a segment, with that segment's.
/// The last pair is their ends.
fn starts(segments: &[Arc<Segment>], edited: &[Value]) -> Vec<(usize, usize)> {
    let firsts = segments.iter().map(|segment| address(&segment.messages[0]));
    let firsts: foldhash::HashMap<_, _> = firsts.zip(0..).collect();
    let mut starts = Vec::<(usize, usize)>::with_capacity(segments.len() + 1);
    for (position, message) in edited.iter().enumerate().skip(1) {
        if let Some(&segment) = firsts.get(&address(message))
            && starts.last().is_none_or(|(_, last)| *last < segment)
            && !is_reply(&edited[position - 1])
        {
            starts.push((position, segment));
        }
    }
    starts.push((edited.len(), segments.len()));
    starts
}

pub(super) fn items_of(segments: &[Arc<Segment>]) -> impl Iterator<Item = &Value> {
    segments.iter().flat_map(|segment| &segment.items)
}

fn weight_of(values: &[Value]) -> usize {
    values.iter().map(weight).sum()
}
