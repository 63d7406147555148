//! Takes values out of JSON that people wrote by hand.

use std::collections::HashSet;
use std::fmt;
use std::path::Path;

use praisonai_host_base::surrogates::replace_lone_surrogates;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::error::Warning;

pub type Object = serde_json::Map<String, Value>;

/// The object that is the whole of `file`.
pub fn parse(file: &Path, text: &str) -> Result<Object, Warning> {
    match serde_json::from_slice(&replace_lone_surrogates(text.as_bytes())) {
        Ok(Value::Object(object)) => Ok(object),
        Ok(_) => Err(Warning::new(file, "it must hold a JSON object")),
        Err(error) => Err(Warning::new(file, format!("it is not valid JSON: {error}"))),
    }
}

/// As [`parse`], but a repeated key, whose earlier list or object would be lost, is a fault.
pub fn parse_losslessly(file: &Path, text: &str) -> Result<Object, Warning> {
    let object = parse(file, text)?;
    serde_json::from_slice::<IsCollection>(&replace_lone_surrogates(text.as_bytes()))
        .map_err(|error| Warning::new(file, error))?;
    Ok(object)
}

/// Any value in which no collection's key is repeated. Notes under a key such as `//` may be.
struct IsCollection(bool);

impl<'de> Deserialize<'de> for IsCollection {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(false))
    }
}

macro_rules! accept {
    ($($method:ident($($kind:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $kind)?) -> Result<Self, E> {
            Ok(self)
        })*
    };
}

impl<'de> Visitor<'de> for IsCollection {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    accept!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(Self(true))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self, A::Error> {
        let mut collections = HashSet::new();
        while let Some(key) = fields.next_key::<String>()? {
            if collections.contains(&key) {
                return Err(de::Error::custom(format!("`{key}` is given twice; merge the two")));
            }
            collections.extend(fields.next_value::<Self>()?.0.then_some(key));
        }
        Ok(Self(true))
    }
}

/// A string, number or boolean as text.
pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// The text under `key`, unless it is blank.
pub fn text(object: &Object, key: &str) -> Option<String> {
    object.get(key).and_then(scalar).filter(|text| !text.trim().is_empty())
}

/// The items of a list; anything else is a list of one, and `null` of none.
pub fn items(value: Option<&Value>) -> &[Value] {
    match value {
        None | Some(Value::Null) => &[],
        Some(Value::Array(items)) => items,
        Some(one) => std::slice::from_ref(one),
    }
}

/// The list under `key`, which must hold only text.
pub fn texts(object: &Object, key: &str) -> Result<Vec<String>, String> {
    let texts: Option<_> = items(object.get(key)).iter().map(scalar).collect();
    texts.ok_or_else(|| format!("`{key}` must be a list of strings"))
}

/// Whether `key` is `true`.
pub fn is_set(object: &Object, key: &str) -> bool {
    object.get(key) == Some(&Value::Bool(true))
}

/// The fields of `object` other than the `known` ones.
pub fn others(object: &Object, known: &[&str]) -> Object {
    let others = object.iter().filter(|(key, _)| !known.contains(&key.as_str()));
    others.map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// Whether two keys are one but for case, `-` and `_`, as `allowed-tools` and `allowedTools`.
pub fn same_key(one: &str, other: &str) -> bool {
    fn letters(key: &str) -> impl Iterator<Item = u8> {
        key.bytes()
            .filter(|byte| !matches!(byte, b'-' | b'_'))
            .map(|byte| byte.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}
