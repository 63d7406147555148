//! Calls and replies as bytes. The reader takes nothing on trust.
//!
//! A frame is a length and a body. Lengths and counts are little-endian `u32`s, and a value is a
//! tag followed by its contents.

use praisonai_plugin_abi::{
    Call, Edit, List, MAX_DEPTH, Map, Operation, Reply, Status, Text, Value,
};

/// The bytes of a frame's length.
pub(super) const HEADER: usize = size_of::<u32>();
pub(super) const MAX_FRAME: usize = 64 << 20;
/// A value can take one byte in a frame and dozens in memory, so their number has its own limit.
pub(super) const MAX_VALUES: usize = 2_000_000;
/// Room for the deepest JSON inside the lists and maps of an event.
pub(super) const MAX_NESTING: usize = MAX_DEPTH + 28;
const MAX_EDITS: usize = 50_000;

mod kind {
    pub const CALL: u8 = 0;
    pub const PROCEED: u8 = 1;
    pub const REPLY: u8 = 2;
}

mod tag {
    pub const NULL: u8 = 0;
    pub const FALSE: u8 = 1;
    pub const TRUE: u8 = 2;
    pub const NUMBER: u8 = 3;
    pub const STRING: u8 = 4;
    pub const ARRAY: u8 = 5;
    pub const OBJECT: u8 = 6;
}

/// Why a message can't be written or read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Refusal {
    #[error("is larger than {} MiB", MAX_FRAME >> 20)]
    TooLarge,
    #[error("holds more than {MAX_VALUES} values or {MAX_EDITS} edits")]
    TooMany,
    #[error("is nested deeper than {MAX_NESTING} levels")]
    TooDeep,
    #[error("is garbage")]
    Garbage,
}

/// What travels with a call from the host to a worker.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Envelope {
    /// The position of the export that is called.
    pub(super) export: u32,
    /// The host's log level, which saves the plugin asking for it at every `tracing` event.
    pub(super) log_level: u8,
}

#[derive(Debug, PartialEq)]
pub(super) enum Message {
    Call(Request),
    Reply(Option<Reply>),
}

/// A call that owns its parts.
#[derive(Debug, PartialEq)]
pub(super) struct Request {
    pub(super) envelope: Envelope,
    name: Text,
    context: Map,
    facts: Map,
    fields: Vec<Value>,
}

impl Request {
    pub(super) fn call(&self) -> Call<'_> {
        Call::new(&self.name, &self.context, &self.fields).with_facts(&self.facts)
    }
}

/// Replaces the contents of `frame` with a call.
pub(super) fn write_call(
    frame: &mut Vec<u8>,
    envelope: Envelope,
    call: &Call<'_>,
) -> Result<(), Refusal> {
    Writer::frame(frame, |writer| {
        writer.bytes.extend([kind::CALL, envelope.log_level]);
        writer.word(envelope.export);
        writer.text(call.name())?;
        writer.map(call.context(), 0)?;
        writer.map(call.facts(), 0)?;
        writer.list(call.fields(), 0)
    })
}

/// Replaces the contents of `frame` with a reply.
pub(super) fn write_reply(frame: &mut Vec<u8>, reply: Option<&Reply>) -> Result<(), Refusal> {
    Writer::frame(frame, |writer| {
        let Some(reply) = reply else {
            writer.bytes.push(kind::PROCEED);
            return Ok(());
        };
        writer.bytes.extend([kind::REPLY, reply.status.0]);
        writer.text(&reply.message)?;
        writer.value(&reply.value, 0)?;
        writer.count(few_edits(reply.edits.len())?, 0)?;
        reply.edits.iter().try_for_each(|edit| {
            writer.word(edit.field);
            writer.bytes.push(edit.operation.0);
            writer.list(&edit.path, 0)?;
            writer.value(&edit.value, edit.path.len())
        })
    })
}

/// Reads the body of a frame.
pub(super) fn read(body: &[u8]) -> Result<Message, Refusal> {
    let mut reader = Reader { rest: body, budget: Budget::FULL };
    let message = match reader.byte()? {
        kind::CALL => Message::Call(Request {
            envelope: Envelope { log_level: reader.byte()?, export: reader.word()? },
            name: reader.text()?.into(),
            context: reader.map(0)?,
            facts: reader.map(0)?,
            fields: reader.list(0)?,
        }),
        kind::PROCEED => Message::Reply(None),
        kind::REPLY => Message::Reply(Some(Reply {
            status: Status(reader.byte()?),
            message: reader.text()?.into(),
            value: reader.value(0)?,
            edits: (0..few_edits(reader.count(0)?)?)
                .map(|_| reader.edit())
                .collect::<Result<_, _>>()?,
        })),
        _ => return Err(Refusal::Garbage),
    };
    if reader.rest.is_empty() { Ok(message) } else { Err(Refusal::Garbage) }
}

fn few_edits(count: usize) -> Result<usize, Refusal> {
    if count <= MAX_EDITS { Ok(count) } else { Err(Refusal::TooMany) }
}

/// How many more values a message may hold. The writer keeps to the reader's limits, so that an
/// honest side learns that its message is too much before it has sent any of it.
struct Budget(usize);

impl Budget {
    const FULL: Self = Self(MAX_VALUES);

    fn spend(&mut self, count: usize, depth: usize) -> Result<(), Refusal> {
        self.0 = self.0.checked_sub(count).ok_or(Refusal::TooMany)?;
        if depth < MAX_NESTING { Ok(()) } else { Err(Refusal::TooDeep) }
    }
}

struct Writer<'a> {
    bytes: &'a mut Vec<u8>,
    budget: Budget,
}

impl<'a> Writer<'a> {
    fn frame(
        bytes: &'a mut Vec<u8>,
        body: impl FnOnce(&mut Self) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        bytes.clear();
        bytes.extend([0; HEADER]);
        let mut writer = Self { bytes, budget: Budget::FULL };
        body(&mut writer)?;
        let len = writer.len_with(0)?;
        writer.bytes[..HEADER].copy_from_slice(&len.to_le_bytes());
        Ok(())
    }

    fn len_with(&self, more: usize) -> Result<u32, Refusal> {
        let len = self.bytes.len() - HEADER + more;
        if len <= MAX_FRAME { Ok(len as u32) } else { Err(Refusal::TooLarge) }
    }

    fn word(&mut self, word: u32) {
        self.bytes.extend(word.to_le_bytes());
    }

    fn count(&mut self, count: usize, depth: usize) -> Result<(), Refusal> {
        self.budget.spend(count, depth).map(|()| self.word(count as u32))
    }

    fn text(&mut self, text: &str) -> Result<(), Refusal> {
        self.len_with(text.len())?;
        self.word(text.len() as u32);
        self.bytes.extend_from_slice(text.as_bytes());
        Ok(())
    }

    fn list(&mut self, items: &[Value], depth: usize) -> Result<(), Refusal> {
        self.count(items.len(), depth)?;
        items.iter().try_for_each(|item| self.value(item, depth + 1))
    }

    fn map(&mut self, map: &Map, depth: usize) -> Result<(), Refusal> {
        self.count(map.len(), depth)?;
        map.iter().try_for_each(|(key, value)| {
            self.text(key)?;
            self.value(value, depth + 1)
        })
    }

    fn value(&mut self, value: &Value, depth: usize) -> Result<(), Refusal> {
        self.bytes.push(match value {
            Value::Null => tag::NULL,
            Value::Bool(false) => tag::FALSE,
            Value::Bool(true) => tag::TRUE,
            Value::Number(_) => tag::NUMBER,
            Value::String(_) => tag::STRING,
            Value::Array(_) => tag::ARRAY,
            Value::Object(_) => tag::OBJECT,
        });
        match value {
            Value::Null | Value::Bool(_) => Ok(()),
            Value::Number(number) => self.text(number.as_str()),
            Value::String(text) => self.text(text),
            Value::Array(items) => self.list(items, depth),
            Value::Object(map) => self.map(map, depth),
        }
    }
}

struct Reader<'a> {
    rest: &'a [u8],
    budget: Budget,
}

impl<'a> Reader<'a> {
    fn byte(&mut self) -> Result<u8, Refusal> {
        self.rest.split_off_first().copied().ok_or(Refusal::Garbage)
    }

    fn word(&mut self) -> Result<u32, Refusal> {
        let (word, rest) = self.rest.split_first_chunk().ok_or(Refusal::Garbage)?;
        self.rest = rest;
        Ok(u32::from_le_bytes(*word))
    }

    fn count(&mut self, depth: usize) -> Result<usize, Refusal> {
        let count = self.word()? as usize;
        self.budget.spend(count, depth)?;
        if count <= self.rest.len() { Ok(count) } else { Err(Refusal::Garbage) }
    }

    fn text(&mut self) -> Result<&'a str, Refusal> {
        let len = self.word()? as usize;
        let bytes = self.rest.split_off(..len).ok_or(Refusal::Garbage)?;
        simdutf8::basic::from_utf8(bytes).map_err(|_| Refusal::Garbage)
    }

    /// A count, and that many items.
    fn items<T>(
        &mut self,
        depth: usize,
        item: impl Fn(&mut Self) -> Result<T, Refusal>,
    ) -> Result<Vec<T>, Refusal> {
        let count = self.count(depth)?;
        let mut items = Vec::with_capacity(count);
        for _ in 0..count {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn list(&mut self, depth: usize) -> Result<Vec<Value>, Refusal> {
        self.items(depth, |reader| reader.value(depth + 1))
    }

    fn map(&mut self, depth: usize) -> Result<Map, Refusal> {
        let entries = self.items(depth, |reader| Ok((reader.text()?, reader.value(depth + 1)?)))?;
        Ok(entries.into_iter().collect())
    }

    fn value(&mut self, depth: usize) -> Result<Value, Refusal> {
        Ok(match self.byte()? {
            tag::NULL => Value::Null,
            tag::FALSE => false.into(),
            tag::TRUE => true.into(),
            tag::NUMBER => Value::Number(self.number()?),
            tag::STRING => self.text()?.into(),
            tag::ARRAY => List::from(self.list(depth)?).into(),
            tag::OBJECT => self.map(depth)?.into(),
            _ => return Err(Refusal::Garbage),
        })
    }

    /// The first byte is checked apart, lest a whole document be parsed only to be refused.
    fn number(&mut self) -> Result<praisonai_plugin_abi::Number, Refusal> {
        let text =
            Some(self.text()?).filter(|text| matches!(text.as_bytes(), [b'-' | b'0'..=b'9', ..]));
        text.and_then(|text| text.parse().ok()).ok_or(Refusal::Garbage)
    }

    /// The value counts as lying at the end of its path. Otherwise each edit could hang a deep
    /// value below the last, until walking the field overflowed the host's stack.
    fn edit(&mut self) -> Result<Edit, Refusal> {
        let (field, operation, path) = (self.word()?, Operation(self.byte()?), self.list(0)?);
        Ok(Edit { field, operation, value: self.value(path.len())?, path: path.into() })
    }
}
