//! Reads and writes a request's JSON at the cost of what is new in it.
//!
//! A client sends its whole conversation each time. Each message and tool of a large body is kept
//! with its bytes, and when those bytes come again they are compared, not parsed. One that no
//! plugin changed is written by copying them.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use axum::body::Bytes;
use foldhash::HashMap;
use praisonai_plugin_api::{JsonError, Map, Text, Value};
use serde::de::IgnoredAny;

use crate::cache::Cache;
use crate::json::{may_repeat_keys, weight};

/// A smaller body is quicker to parse than to look up.
const LARGE_BYTES: usize = 8 << 10;
/// A piece is found by its first bytes, so a shorter one is not kept.
const PROBE_BYTES: usize = 128;
/// The parser's limit, less the body and the list that a piece lies in.
const MAX_PIECE_DEPTH: usize = 98;

/// By tenant and first bytes.
pub(crate) type Pieces = Cache<(Text, [u8; PROBE_BYTES]), Arc<Piece>>;

pub(crate) struct Piece {
    json: Box<[u8]>,
    value: Value,
    outline: u64,
}

pub(crate) struct Document {
    pub value: Value,
    /// The bytes that came, unless another reader could take them for another value.
    json: Option<Bytes>,
    pieces: Vec<Arc<Piece>>,
}

impl Document {
    pub fn read(json: Bytes, tenant: &Text, known: &Pieces) -> Result<Self, JsonError> {
        let json = json.slice_ref(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&json));
        let mut reader = Reader { rest: &json, tenant, known, pieces: Vec::new() };
        if let Some(body) = (json.len() >= LARGE_BYTES).then(|| reader.body()).flatten() {
            return Ok(Self { value: body.into(), pieces: reader.pieces, json: Some(json) });
        }
        let value = Value::from_slice(&json)?;
        let json = (!may_repeat_keys(&json, &value)).then_some(json);
        Ok(Self { value, json, pieces: Vec::new() })
    }

    /// The JSON of `edited` or, without that, of the document. Only the first call can give the
    /// bytes that came, since they are not kept while the answer streams.
    pub fn write(&mut self, edited: Option<&Map>, known: &Pieces) -> Bytes {
        let (json, body) = match (self.json.take(), edited.or(self.value.as_object())) {
            (Some(json), _) if edited.is_none() => return json,
            (json, body) => (json, body.unwrap_or(Map::empty())),
        };
        if self.pieces.is_empty() {
            return Value::from(body.clone()).to_json().into();
        }
        let out = Vec::with_capacity(json.map_or(0, |json| json.len() + json.len() / 16));
        let pieces = self.pieces.iter().map(|piece| (piece.outline, &**piece)).collect();
        let mut writer = Writer { out, pieces, known };
        writer.body(body);
        writer.out.into()
    }
}

/// Gives up on anything unusual, which the parser then reads or explains.
struct Reader<'a> {
    rest: &'a [u8],
    tenant: &'a Text,
    known: &'a Pieces,
    pieces: Vec<Arc<Piece>>,
}

impl<'a> Reader<'a> {
    fn body(&mut self) -> Option<Map> {
        let entries = self.sequence(*b"{}", |reader| {
            let key = Value::from_slice(reader.next_value()?).ok()?.as_text()?.clone();
            reader.skip(b':')?;
            let list = reader.rest.strip_prefix(b"[");
            let value = match list.and_then(|list| list.trim_ascii_start().first()) {
                Some(b'{') => reader.sequence(*b"[]", Self::piece)?.into(),
                _ => reader.piece()?,
            };
            Some((key, value))
        })?;
        let count = entries.len();
        let body: Map = entries.into_iter().collect();
        (self.rest.is_empty() && body.len() == count).then_some(body)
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

    fn piece(&mut self) -> Option<Value> {
        // An object or a string marks its own end, so one that starts with another is the other.
        let probe = self.rest.first_chunk().filter(|probe| matches!(probe[0], b'{' | b'"'));
        let key = probe.map(|probe| (self.tenant.clone(), *probe));
        if let Some(piece) = key.as_ref().and_then(|key| self.known.get(key))
            && let Some(rest) = self.rest.strip_prefix(&*piece.json)
        {
            self.rest = rest;
            return Some(self.keep(piece));
        }
        let json = self.next_value()?;
        let value = Value::from_slice(json).ok()?;
        if may_repeat_keys(json, &value) || depth(&value) > MAX_PIECE_DEPTH {
            return None;
        }
        let bytes = json.len() + weight(&value);
        let Some(key) = key.filter(|_| json.len() >= PROBE_BYTES && self.known.takes(bytes)) else {
            return Some(value);
        };
        let outline = self.known.hash(Outline(&value));
        let piece = Arc::new(Piece { json: json.into(), value, outline });
        self.known.put(key, piece.clone(), bytes);
        Some(self.keep(piece))
    }

    fn keep(&mut self, piece: Arc<Piece>) -> Value {
        let value = piece.value.clone();
        self.pieces.push(piece);
        value
    }

    fn next_value(&mut self) -> Option<&'a [u8]> {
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

struct Writer<'a> {
    out: Vec<u8>,
    pieces: HashMap<u64, &'a Piece>,
    known: &'a Pieces,
}

impl Writer<'_> {
    fn body(&mut self, body: &Map) {
        self.sequence(*b"{}", body.iter(), |writer, (key, value)| {
            writer.piece(&key.into());
            writer.out.push(b':');
            match value {
                Value::Array(list) => writer.sequence(*b"[]", list.iter(), Self::piece),
                value => writer.piece(value),
            }
        });
    }

    fn sequence<T>(
        &mut self,
        [open, close]: [u8; 2],
        items: impl Iterator<Item = T>,
        mut item: impl FnMut(&mut Self, T),
    ) {
        self.out.push(open);
        for (position, next) in items.enumerate() {
            self.out.extend((position > 0).then_some(b','));
            item(self, next);
        }
        self.out.push(close);
    }

    fn piece(&mut self, value: &Value) {
        match self.pieces.get(&self.known.hash(Outline(value))) {
            Some(piece) if piece.value == *value => self.out.extend_from_slice(&piece.json),
            _ => serde_json::to_writer(&mut self.out, value).expect("every value is JSON"),
        }
    }
}

/// Hashes a value without reading its long strings to their ends.
struct Outline<'a>(&'a Value);

impl Hash for Outline<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.0 {
            Value::String(text) => (text.len(), &text.as_bytes()[..text.len().min(64)]).hash(state),
            Value::Array(list) => list.iter().for_each(|item| Outline(item).hash(state)),
            Value::Object(map) => map.values().for_each(|value| Outline(value).hash(state)),
            other => other.hash(state),
        }
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(list) => 1 + list.iter().map(depth).max().unwrap_or(0),
        Value::Object(map) => 1 + map.values().map(depth).max().unwrap_or(0),
        _ => 0,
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
            let mut document = Document::read(json.clone().into(), &tenant, &known).unwrap();
            assert_eq!(document.value, json.parse::<Value>().unwrap());
            assert_eq!(document.json.is_some(), !json.contains("twice"));
            let edited = fields(&document.value).clone().with("n", 2);
            let written = document.write(Some(&edited), &known);
            assert_eq!(Value::from_slice(&written).unwrap(), Value::from(edited));
        }
    }

    #[test]
    fn a_piece_that_comes_again_is_not_parsed_again() {
        let known = Pieces::new(1 << 20);
        let place = |tenant: &str| {
            let document = Document::read(body("").into(), &tenant.into(), &known).unwrap();
            (document.value["s"].as_str().unwrap().as_ptr(), document)
        };
        let [one, again, other] = ["one", "one", "other"].map(place);
        assert!(one.0 == again.0 && one.0 != other.0);
    }

    #[test]
    fn faulty_json_is_refused_whatever_its_size() {
        let deep = format!(r#"", "b": {}{}, "c": ""#, "[".repeat(98), "]".repeat(98));
        for json in [body("") + "x", body("").replace("7]", "7,]"), body("\n"), body(&deep)] {
            assert!(Document::read(json.into(), Text::empty(), &Pieces::new(1 << 20)).is_err());
        }
    }
}
