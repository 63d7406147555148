//! Reads and writes a request's JSON at the cost of what is new in it.
//!
//! A client sends its whole conversation each time. Each tool and each [`Segment`] of a large body
//! is kept with its bytes, as a *piece*. When those bytes come again they are compared, not parsed.
//! A piece that no plugin changed is written by copying them.

mod reader;
mod writer;

use std::sync::Arc;

use axum::body::Bytes;
use praisonai_plugin_api::{JsonError, Map, Text, Value};

use crate::cache::Cache;
use crate::json::{may_repeat_keys, weight};
use crate::wire::{Listed, Segment};
use reader::Reader;
use writer::Writer;

/// A smaller body is quicker to parse than to look up.
const LARGE_BYTES: usize = 8 << 10;
/// A piece is found by so many of its first bytes.
const PROBE_BYTES: usize = 128;

pub(crate) type Pieces = Cache<Key, Arc<Piece>>;

/// What a piece is found by. It is used only if all its bytes match too.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Key {
    tenant: Text,
    place: Place,
    probe: [u8; PROBE_BYTES],
}

/// Where a segment stands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    api: &'static str,
    /// A hash of the item before it, which tells apart the many segments that start alike.
    last_item: u64,
    made_up_ids: usize,
}

/// One value, or some that follow each other in a list.
pub(crate) struct Piece {
    json: Box<[u8]>,
    pub values: Vec<Value>,
    weight: usize,
    /// If it is a segment: that, and a hash of its last item.
    segment: Option<(Arc<Segment>, u64)>,
}

pub(crate) struct Document {
    /// The body, without the items of `segments`.
    pub value: Value,
    pub segments: Vec<Arc<Segment>>,
    /// About how many bytes the values of both take.
    pub weight: usize,
    /// The bytes that came, unless another reader could take them for another value.
    json: Option<Bytes>,
    pieces: Vec<Arc<Piece>>,
}

impl Document {
    pub fn read(
        json: Bytes,
        listed: Option<Listed>,
        tenant: &Text,
        known: &Pieces,
    ) -> Result<Self, JsonError> {
        let json = json.slice_ref(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&json));
        let (pieces, segments) = Default::default();
        let mut reader = Reader { rest: &json, tenant, known, pieces, segments, weight: 0 };
        if let Some(body) = (json.len() >= LARGE_BYTES).then(|| reader.body(listed)).flatten() {
            let Reader { pieces, segments, weight, .. } = reader;
            return Ok(Self { value: body.into(), segments, weight, pieces, json: Some(json) });
        }
        drop(reader);
        let value = Value::from_slice(&json)?;
        let json = (!may_repeat_keys(&json, &value)).then_some(json);
        Ok(Self { weight: weight(&value), value, segments: Vec::new(), json, pieces: Vec::new() })
    }

    /// The JSON of `body`, which plugins have made of this document. Only the first call can give
    /// the bytes that came, since they are not kept while the answer streams.
    pub fn write(&mut self, body: &Map, is_edited: bool) -> Bytes {
        let length = match self.json.take() {
            Some(json) if !is_edited => return json,
            json => json.map_or(0, |json| json.len()),
        };
        let edits = Vec::from_iter(self.segments.iter().filter_map(|segment| segment.edited()));
        let pieces = self.pieces.iter().chain(&edits).map(|piece| &**piece);
        let mut writer = Writer::new(length + length / 16, pieces);
        writer.body(body);
        writer.out.into()
    }
}

impl Piece {
    pub fn of(values: &[Value]) -> Self {
        let mut writer = Writer::new(0, std::iter::empty());
        writer.items(values);
        Self { json: writer.out.into(), values: values.to_vec(), weight: 0, segment: None }
    }
}

impl Key {
    /// An object or a string marks its own end, so one that starts with another is the other.
    fn of(tenant: &Text, place: Place, json: &[u8]) -> Option<Self> {
        let probe = *json.first_chunk().filter(|probe| matches!(probe[0], b'{' | b'"'))?;
        Some(Self { tenant: tenant.clone(), place, probe })
    }
}

impl Place {
    /// That of a piece which is no segment.
    const ANY: Self = Self::new("");

    const fn new(api: &'static str) -> Self {
        Self { api, last_item: 0, made_up_ids: 0 }
    }

    fn after(self, last_item: u64, segment: &Segment) -> Self {
        Self { last_item, made_up_ids: self.made_up_ids + segment.made_up_ids, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::fields;

    fn body(last: &str) -> String {
        let padding = "é\\n".repeat(3000);
        format!(
            r#" {{"n": 1.10, "m": [ {{"a": "{padding}"}} , {{"a": "{padding}{last}"}}, 7], "s": "{padding}"}} "#
        )
    }

    #[test]
    fn a_known_piece_reads_and_writes_as_the_parser_would() {
        let (known, tenant) = (Pieces::new(1 << 20), Text::new());
        for json in ["", "", "more", r#"", "a": "twice"#].map(body) {
            let mut document = Document::read(json.clone().into(), None, &tenant, &known).unwrap();
            assert_eq!(document.value, json.parse::<Value>().unwrap());
            assert_eq!(document.json.is_some(), !json.contains("twice"));
            let edited = fields(&document.value).clone().with("n", 2);
            let written = document.write(&edited, true);
            assert_eq!(Value::from_slice(&written).unwrap(), Value::from(edited));
        }
    }

    #[test]
    fn a_piece_that_comes_again_is_not_parsed_again() {
        let known = Pieces::new(1 << 20);
        let place = |tenant: &str| {
            let document = Document::read(body("").into(), None, &tenant.into(), &known).unwrap();
            (document.value["s"].as_str().unwrap().as_ptr(), document)
        };
        let [one, again, other] = ["one", "one", "other"].map(place);
        assert!(one.0 == again.0 && one.0 != other.0);
    }

    #[test]
    fn faulty_json_is_refused_whatever_its_size() {
        let deep = format!(r#"", "b": {}{}, "c": ""#, "[".repeat(98), "]".repeat(98));
        for json in [body("") + "x", body("").replace("7]", "7,]"), body("\n"), body(&deep)] {
            assert!(
                Document::read(json.into(), None, Text::empty(), &Pieces::new(1 << 20)).is_err()
            );
        }
    }
}
