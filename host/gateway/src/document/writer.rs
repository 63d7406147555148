//! Writes a body, and copies the pieces in it whose JSON is known.

use foldhash::HashMap;
use praisonai_plugin_api::{Map, Value};

use super::Piece;
use crate::json::address;

pub(super) struct Writer<'a> {
    pub out: Vec<u8>,
    /// By the address of the first value of each.
    pieces: HashMap<usize, &'a Piece>,
}

impl<'a> Writer<'a> {
    pub fn new(capacity: usize, pieces: impl Iterator<Item = &'a Piece>) -> Self {
        let pieces = pieces.map(|piece| (piece.values.first().map_or(0, address), piece));
        Self { out: Vec::with_capacity(capacity), pieces: pieces.collect() }
    }

    pub fn body(&mut self, body: &Map) {
        self.out.push(b'{');
        for (position, (key, value)) in body.iter().enumerate() {
            self.out.extend((position > 0).then_some(b','));
            self.items(&[key.into()]);
            self.out.push(b':');
            if let Value::Array(list) = value {
                self.out.push(b'[');
                self.items(list);
                self.out.push(b']');
            } else {
                self.items(std::slice::from_ref(value));
            }
        }
        self.out.push(b'}');
    }

    /// Writes values with commas between them.
    pub fn items(&mut self, mut rest: &[Value]) {
        while let Some(first) = rest.first() {
            let is_next = |it: &&&Piece| !it.values.is_empty() && rest.starts_with(&it.values);
            let count = match self.pieces.get(&address(first)).filter(is_next) {
                Some(piece) => {
                    self.out.extend_from_slice(&piece.json);
                    piece.values.len()
                }
                None => {
                    serde_json::to_writer(&mut self.out, first).expect("every value is JSON");
                    1
                }
            };
            rest = &rest[count..];
            self.out.extend((!rest.is_empty()).then_some(b','));
        }
    }
}
