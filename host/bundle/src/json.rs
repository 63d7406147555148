//! Takes values out of JSON that people wrote by hand.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::path::Path;

use praisonai_host_base::surrogates::replace_lone_surrogates;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::error::Warning;

pub type Object = serde_json::Map<String, Value>;

/// The object that is the whole of `file`.
pub fn parse(file: &Path, text: &str) -> Result<Object, Warning> {
    match parse_value(file, text)? {
        Value::Object(object) => Ok(object),
        _ => Err(Warning::new(file, "it must hold a JSON object")),
    }
}

/// The value that is the whole of `file`.
pub fn parse_value(file: &Path, text: &str) -> Result<Value, Warning> {
    serde_json::from_slice(&replace_lone_surrogates(text.as_bytes()))
        .map_err(|error| Warning::new(file, format!("it is not valid JSON: {error}")))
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

/// The object under `key`, which must hold only text.
pub fn text_map(object: &Object, key: &str) -> Result<BTreeMap<String, String>, String> {
    let pair = |(name, value): (&String, _)| Some((name.clone(), scalar(value)?));
    let map = match object.get(key) {
        Some(Value::Object(map)) => {
            map.iter().filter(|(_, value)| !value.is_null()).map(pair).collect()
        }
        other => items(other).is_empty().then(BTreeMap::new),
    };
    map.ok_or_else(|| format!("`{key}` must be an object of strings"))
}

/// Whether `key` is `true`. In frontmatter, that is text.
pub fn is_set(object: &Object, key: &str) -> bool {
    object.get(key).is_some_and(|value| *value == true || *value == "true")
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
