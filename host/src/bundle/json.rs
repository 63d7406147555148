//! Takes values out of JSON that people wrote by hand.

use std::path::Path;

use serde_json::Value;

use super::error::Warning;

pub type Object = serde_json::Map<String, Value>;

/// The object that is the whole of `file`.
pub fn parse(file: &Path, text: &str) -> Result<Object, Warning> {
    match serde_json::from_str(text) {
        Ok(Value::Object(object)) => Ok(object),
        Ok(_) => Err(Warning::new(file, "it must hold a JSON object")),
        Err(error) => Err(Warning::new(file, format!("it is not valid JSON: {error}"))),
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
