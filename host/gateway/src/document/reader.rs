//! Reads a large body piece by piece.

use std::sync::Arc;

use praisonai_plugin_api::{Map, Text, Value};
use serde::de::IgnoredAny;

use super::{Key, Piece, Pieces, Place};
use crate::json::{may_repeat_keys, weight};
use crate::wire::{Listed, Segment};

/// The parser's limit, less the body and the list that a piece lies in.
const MAX_PIECE_DEPTH: usize = 98;

/// Gives up on anything unusual, which the parser then reads or explains.
pub(super) struct Reader<'a> {
    pub rest: &'a [u8],
    pub tenant: &'a Text,
    pub known: &'a Pieces,
    pub pieces: Vec<Arc<Piece>>,
    pub segments: Vec<Arc<Segment>>,
    /// About how many bytes the values take.
    pub weight: usize,
}

/// A segment that is being read.
struct Open<'a> {
    /// The body from its start on.
    from: &'a [u8],
    place: Place,
    items: Vec<Value>,
}

impl<'a> Reader<'a> {
    /// The body, whose list of messages ends before the first segment.
    pub fn body(&mut self, listed: Option<Listed>) -> Option<Map> {
        let entries = self.sequence(*b"{}", |reader| {
            let key = Value::from_slice(reader.next_json()?).ok()?.as_text()?.clone();
            reader.skip(b':')?;
            let list = reader.rest.strip_prefix(b"[");
            let has_objects = list.is_some_and(|list| list.trim_ascii_start().starts_with(b"{"));
            let value = match listed.filter(|listed| key == listed.key) {
                _ if !has_objects => reader.piece()?,
                Some(listed) => reader.conversation(listed)?.into(),
                None => reader.sequence(*b"[]", Self::piece)?.into(),
            };
            Some((key, value))
        })?;
        let count = entries.len();
        let body: Map = entries.into_iter().collect();
        (self.rest.is_empty() && body.len() == count).then_some(body)
    }

    /// Reads a list of messages into segments, and returns the items before the first.
    fn conversation(&mut self, listed: Listed) -> Option<Vec<Value>> {
        let (mut opening, mut open) = (Vec::new(), None::<Open<'a>>);
        // The last segment, if it was known. More items may belong to it.
        let mut recalled = None;
        let (mut place, mut end, mut follows_reply) = (Place::new(listed.api), self.rest, false);
        self.sequence(*b"[]", |reader| {
            let from = reader.rest;
            if let Some(piece) = (!follows_reply).then(|| reader.recall(place)).flatten() {
                reader.close(open.take(), end, place, listed)?;
                let (segment, last_item) = piece.segment.clone()?;
                (recalled, follows_reply) = (Some((from, place)), segment.ends_with_reply);
                place = place.after(last_item, &segment);
                reader.segments.push(segment);
                reader.keep(piece);
            } else {
                let is_opening = open.is_none() && recalled.is_none();
                let item = if is_opening { reader.piece()? } else { reader.next_value()? };
                let alone = listed.read(std::slice::from_ref(&item), 0)?;
                if alone.starts_with_reply && !follows_reply {
                    reader.close(
                        open.replace(Open { from, place, items: vec![] }),
                        end,
                        place,
                        listed,
                    )?;
                } else if let (None, Some((from, place))) = (&open, recalled) {
                    let items = reader.segments.pop()?.items.clone();
                    reader.weight -= reader.pieces.pop()?.weight;
                    open = Some(Open { from, place, items });
                }
                open.as_mut().map_or(&mut opening, |open| &mut open.items).push(item);
                follows_reply = alone.ends_with_reply;
                place = place.after(reader.known.hash(before(from, reader.rest)), &alone);
            }
            end = reader.rest;
            Some(())
        })?;
        self.close(open, end, place, listed).map(|()| opening)
    }

    /// Ends a segment where `rest` starts, which is at the place `next`.
    fn close(
        &mut self,
        open: Option<Open<'_>>,
        rest: &[u8],
        next: Place,
        listed: Listed,
    ) -> Option<()> {
        let Some(Open { from, place, items }) = open else { return Some(()) };
        let segment = Arc::new(listed.read(&items, place.made_up_ids)?);
        let (values, weight) = (segment.items.clone(), segment.weight());
        self.segments.push(segment.clone());
        let segment = Some((segment, next.last_item));
        self.remember(from, rest, place, Piece { json: [].into(), values, weight, segment });
        Some(())
    }

    fn sequence<T>(
        &mut self,
        [open, close]: [u8; 2],
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        self.skip(open)?;
        let mut items = vec![item(self)?];
        while self.skip(b',').is_some() {
            items.push(item(self)?);
        }
        self.skip(close).map(|()| items)
    }

    /// One value, which is remembered wherever it stands.
    fn piece(&mut self) -> Option<Value> {
        if let Some(piece) = self.recall(Place::ANY) {
            let value = piece.values[0].clone();
            self.keep(piece);
            return Some(value);
        }
        let (from, value) = (self.rest, self.next_value()?);
        let (values, weight) = (vec![value.clone()], weight(&value));
        self.remember(
            from,
            self.rest,
            Place::ANY,
            Piece { json: [].into(), values, weight, segment: None },
        );
        Some(value)
    }

    /// Skips the piece that comes next, if it is known.
    fn recall(&mut self, place: Place) -> Option<Arc<Piece>> {
        let piece = self.known.get(&Key::of(self.tenant, place, self.rest)?)?;
        self.rest = self.rest.strip_prefix(&*piece.json)?;
        Some(piece)
    }

    /// Gives `piece` its JSON, which lies between `from` and `rest`, unless it can't be remembered.
    fn remember(&mut self, from: &[u8], rest: &[u8], place: Place, piece: Piece) {
        let json = before(from, rest);
        // A segment has its values in two shapes, which share their texts. A short one is found
        // together with what follows it.
        let (bytes, probed) = match piece.segment {
            Some(_) => (piece.weight + piece.weight.max(json.len()), from),
            None => (piece.weight + json.len(), json),
        };
        let Some(key) = Key::of(self.tenant, place, probed).filter(|_| self.known.takes(bytes))
        else {
            self.weight += piece.weight;
            return;
        };
        let piece = Arc::new(Piece { json: json.into(), ..piece });
        self.known.put(key, piece.clone(), bytes);
        self.keep(piece);
    }

    fn keep(&mut self, piece: Arc<Piece>) {
        self.weight += piece.weight;
        self.pieces.push(piece);
    }

    fn next_value(&mut self) -> Option<Value> {
        let json = self.next_json()?;
        let value = Value::from_slice(json).ok()?;
        (!may_repeat_keys(json, &value) && depth(&value) <= MAX_PIECE_DEPTH).then_some(value)
    }

    fn next_json(&mut self) -> Option<&'a [u8]> {
        let mut values = serde_json::Deserializer::from_slice(self.rest).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        self.rest.split_off(..values.byte_offset())
    }

    /// Skips `byte`, and the white space around it.
    fn skip(&mut self, byte: u8) -> Option<()> {
        fn trim(bytes: &[u8]) -> &[u8] {
            &bytes[bytes.iter().take_while(|byte| b" \t\r\n".contains(byte)).count()..]
        }
        self.rest = trim(trim(self.rest).strip_prefix(&[byte])?);
        Some(())
    }
}

/// What `from` has before `rest`, which is an end of it.
fn before<'a>(from: &'a [u8], rest: &[u8]) -> &'a [u8] {
    &from[..from.len() - rest.len()]
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(list) => 1 + list.iter().map(depth).max().unwrap_or(0),
        Value::Object(map) => 1 + map.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
