//! Values to and from JSON text and serde.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use hifijson::num::LexWrite as _;
use hifijson::str::LexAlloc as _;
use hifijson::token::Lex as _;
use hifijson::{Expect, SliceLexer};
use serde::de::{self, DeserializeOwned, MapAccess, SeqAccess};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::map::Builder;
use super::{List, Map, Number, Text, Value, replace_lone_surrogates};

/// The deepest nesting of arrays and objects that is read.
pub const MAX_DEPTH: usize = 100;

/// Text that is not JSON, or a value that does not fit a type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JsonError(String);

impl fmt::Display for JsonError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for JsonError {}

impl From<serde_json::Error> for JsonError {
    /// Drops the position, which is in text that the user never saw.
    fn from(error: serde_json::Error) -> Self {
        let position = format!(" at line {} column {}", error.line(), error.column());
        Self(error.to_string().trim_end_matches(&position).to_owned())
    }
}

impl Value {
    /// Reads JSON. `serde_json` would round large numbers, so this has a lexer of its own.
    /// Half a surrogate pair reads as the replacement character.
    pub fn from_slice(json: &[u8]) -> Result<Self, JsonError> {
        let mut lexer = SliceLexer::new(json);
        let parsed = lexer.exactly_one(SliceLexer::ws_peek, |next, lexer| parse(next, lexer, 0));
        if matches!(&parsed, Err(hifijson::Error::Str(error)) if error.is_unicode_error()) {
            if let Cow::Owned(replaced) = replace_lone_surrogates(json) {
                return Self::from_slice(&replaced);
            }
        }
        parsed.map_err(|error| {
            let read = &json[..json.len() - lexer.as_slice().len()];
            let lines = read.split(|&byte| byte == b'\n');
            let (line, column) = lines.fold((0, 0), |(line, _), text| (line + 1, text.len() + 1));
            let cause = match error {
                hifijson::Error::Depth => format!("nested deeper than {MAX_DEPTH} levels"),
                other => other.to_string(),
            };
            JsonError(format!("{cause} at line {line} column {column}"))
        })
    }

    /// The value of anything that serde can write.
    pub fn encode(source: &(impl Serialize + ?Sized)) -> Result<Self, JsonError> {
        Self::from_slice(&serde_json::to_vec(source)?)
    }

    /// This value as any type that serde can read.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, JsonError> {
        // These need not go through text. Other numbers would lose digits on this way.
        let scalar = match self {
            Self::String(text) => Some(text.as_str().into()),
            Self::Bool(flag) => Some((*flag).into()),
            _ => self.as_u64().map(serde_json::Value::from),
        };
        Ok(scalar.map_or_else(|| serde_json::from_str(&self.to_json()), serde_json::from_value)?)
    }

    /// This value as compact JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every value is JSON")
    }
}

fn parse(next: u8, lexer: &mut SliceLexer<'_>, depth: usize) -> Result<Value, hifijson::Error> {
    Ok(match next {
        b'"' => string(lexer)?.into(),
        b'-' | b'0'..=b'9' => Number(lexer.num_string().validated()?.0.into()).into(),
        b'[' | b'{' if depth == MAX_DEPTH => return Err(hifijson::Error::Depth),
        b'[' => {
            let mut items = Vec::new();
            lexer.discarded().seq(b']', SliceLexer::ws_peek, |next, lexer| {
                parse(next, lexer, depth + 1).map(|item| items.push(item))
            })?;
            items.into()
        }
        b'{' => {
            let mut entries = Builder::with_capacity(0);
            lexer.discarded().seq(b'}', SliceLexer::ws_peek, |next, lexer| {
                let key = if next == b'"' { string(lexer)? } else { Err(Expect::String)? };
                lexer.expect(SliceLexer::ws_peek, b':').ok_or(Expect::Colon)?;
                let next = lexer.ws_peek().ok_or(Expect::Value)?;
                parse(next, lexer, depth + 1).map(|value| entries.push(key, value))
            })?;
            Value::Object(entries.finish())
        }
        _ => lexer.null_or_bool().ok_or(Expect::Value)?.into(),
    })
}

/// `serde_json` scans a string several times faster. The lexer is left to say what is wrong with one.
fn string(lexer: &mut SliceLexer<'_>) -> Result<Text, hifijson::Error> {
    let rest = lexer.as_slice();
    if let Some(word) = short_word(&rest[1..]) {
        *lexer = SliceLexer::new(&rest[word.len() + 2..]);
        return Ok(word.into());
    }
    let mut strings = serde_json::Deserializer::from_slice(rest).into_iter();
    let Some(Ok(text)) = strings.next() else { return Ok(lexer.discarded().str_string()?.into()) };
    *lexer = SliceLexer::new(&rest[strings.byte_offset()..]);
    Ok(text)
}

/// The text before a closing quote, if it is short and has no escapes, as most keys and names do.
#[inline]
fn short_word(json: &[u8]) -> Option<&str> {
    let end = json.iter().take(24).position(|byte| matches!(byte, b'"' | b'\\' | ..b' '))?;
    (json[end] == b'"').then(|| std::str::from_utf8(&json[..end]).ok())?
}

impl FromStr for Value {
    type Err = JsonError;

    fn from_str(json: &str) -> Result<Self, JsonError> {
        Self::from_slice(json.as_bytes())
    }
}

impl FromStr for Number {
    type Err = JsonError;

    fn from_str(json: &str) -> Result<Self, JsonError> {
        match json.parse()? {
            Value::Number(number) => Ok(number),
            other => Err(JsonError(format!("expected a number, found {}", other.type_name()))),
        }
    }
}

/// Compact JSON, or indented with `{:#}`.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.alternate() {
            f.write_str(&serde_json::to_string_pretty(self).map_err(|_| fmt::Error)?)
        } else {
            f.write_str(&self.to_json())
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(flag) => flag.serialize(serializer),
            Self::Number(number) => number.serialize(serializer),
            Self::String(text) => text.serialize(serializer),
            Self::Array(list) => list.serialize(serializer),
            Self::Object(map) => map.serialize(serializer),
        }
    }
}

impl Serialize for Number {
    /// As a primitive where that writes the same digits, and otherwise as raw JSON.
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let digits = self.as_str();
        if let Ok(integer) = digits.parse() {
            serializer.serialize_u64(integer)
        } else if let Ok(integer @ ..0) = digits.parse() {
            serializer.serialize_i64(integer)
        } else if let Some(float) =
            digits.parse().ok().filter(|it| Self::from_f64(*it).as_ref() == Some(self))
        {
            serializer.serialize_f64(float)
        } else {
            let raw: &RawValue = serde_json::from_str(digits).map_err(S::Error::custom)?;
            raw.serialize(serializer)
        }
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl Serialize for List {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self)
    }
}

impl Serialize for Map {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

/// Numbers are only as exact as the deserializer makes them; [`Value::from_slice`] loses nothing.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(AnyText)
    }
}

impl<'de> Deserialize<'de> for List {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::<Value>::deserialize(deserializer).map(Self::from)
    }
}

impl<'de> Deserialize<'de> for Map {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Object(map) => Ok(map),
            other => {
                Err(de::Error::invalid_type(de::Unexpected::Other(other.type_name()), &"a map"))
            }
        }
    }
}

struct AnyText;
struct AnyValue;

macro_rules! visit {
    ($($method:ident($source:ty)),*) => {$(
        fn $method<E>(self, source: $source) -> Result<Self::Value, E> {
            Ok(source.into())
        }
    )*};
}

impl de::Visitor<'_> for AnyText {
    type Value = Text;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    visit!(visit_str(&str), visit_string(String));
}

impl<'de> de::Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    visit!(visit_bool(bool), visit_f64(f64), visit_str(&str), visit_string(String));
    visit!(visit_i64(i64), visit_u64(u64), visit_i128(i128), visit_u128(u128));

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        Value::deserialize(deserializer)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let items = std::iter::from_fn(|| items.next_element::<Value>().transpose());
        items.collect::<Result<_, _>>().map(Value::Array)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let entries = std::iter::from_fn(|| entries.next_entry::<Text, Value>().transpose());
        entries.collect::<Result<_, _>>().map(Value::Object)
    }
}
