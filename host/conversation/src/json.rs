//! Small ways of reading and building JSON values.

use praisonai_plugin_api::{Map, Text, Value};

/// A [`Map`] with these entries, in this order.
#[doc(hidden)]
#[macro_export]
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        praisonai_plugin_api::Map::from([$(($key, praisonai_plugin_api::Value::from($value))),*])
    };
}
#[doc(inline)]
pub use object;

/// The entries of an object; of anything else, none.
pub fn fields(value: &Value) -> &Map {
    value.as_object().unwrap_or(Map::empty())
}

/// The items of an array; of anything else, none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], |list| list)
}

/// A string; of anything else, the empty one.
pub fn text(value: &Value) -> &Text {
    value.as_text().unwrap_or(Text::empty())
}

/// A string as it is, null as nothing, and anything else as JSON.
pub fn spelled(value: &Value) -> Text {
    if value.is_null() { Text::new() } else { value.to_text() }
}

/// `map` without these keys.
pub fn without(map: &Map, keys: &[&str]) -> Map {
    map.iter().filter(|(key, _)| !keys.contains(&key.as_str())).collect()
}

/// `map` with the key `from` called `to`.
pub fn renamed(map: &Map, from: &str, to: &str) -> Map {
    map.iter().map(|(key, value)| (if key == from { to } else { key.as_str() }, value)).collect()
}

/// The entries of both. Of a key that both have, the second value counts.
pub fn merged(first: &Map, second: &Map) -> Map {
    first.iter().chain(second.iter()).collect()
}

/// Whether a value says nothing: null, or an empty string, array or object.
pub fn is_vacant(value: &Value) -> bool {
    match value {
        Value::String(text) => text.is_empty(),
        Value::Array(list) => list.is_empty(),
        Value::Object(map) => map.is_empty(),
        other => other.is_null(),
    }
}

/// Whether any field but the `known` ones says something.
pub fn has_more_than(map: &Map, known: &[&str]) -> bool {
    map.iter().any(|(key, value)| !known.contains(&key.as_str()) && !is_vacant(value))
}

/// About how many bytes of memory each value takes, with its key but without its text.
pub const VALUE_BYTES: usize = 2 * size_of::<Value>();
/// How many more an array or an object takes: two allocations, with room to grow.
pub const CONTAINER_BYTES: usize = 160;

/// About how many bytes of memory a value takes.
pub fn weight(value: &Value) -> usize {
    let of_entry = |(key, value): (&Text, &Value)| key.len() + weight(value);
    VALUE_BYTES
        + match value {
            Value::String(text) => text.len(),
            Value::Array(list) => CONTAINER_BYTES + list.iter().map(weight).sum::<usize>(),
            Value::Object(map) => CONTAINER_BYTES + map.iter().map(of_entry).sum::<usize>(),
            _ => 0,
        }
}

/// Where an object's entries or a string's bytes are in memory, which its clones have in common.
/// It is a quick way to find a value that may be the same.
pub fn address(value: &Value) -> usize {
    match value {
        Value::Object(map) => map.keys().next().map_or(0, |key| std::ptr::from_ref(key).addr()),
        other => text(other).as_ptr().addr(),
    }
}

/// Whether `json`, which was read as `value`, may repeat a key. Plugins saw the last value of such
/// a key and another reader might take the first, so that text must not be passed on as it is.
///
/// Each entry has a colon, so one that was dropped leaves the value with fewer than its text.
pub fn may_repeat_keys(json: &[u8], value: &Value) -> bool {
    fn in_bytes(bytes: &[u8]) -> usize {
        memchr::memchr_iter(b':', bytes).count()
    }
    fn in_value(value: &Value) -> usize {
        match value {
            Value::String(text) => in_bytes(text.as_bytes()),
            Value::Array(list) => list.iter().map(in_value).sum(),
            Value::Object(map) => {
                let in_key = |key: &Text| key.bytes().filter(|byte| *byte == b':').count();
                map.iter().map(|(key, value)| 1 + in_key(key) + in_value(value)).sum()
            }
            _ => 0,
        }
    }
    let escapes = memchr::memmem::find_iter(json, br"\u003");
    let escaped = escapes.filter(|at| matches!(json.get(at + 5), Some(b'a' | b'A'))).count();
    in_bytes(json) + escaped != in_value(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_key_is_noticed() {
        for (json, repeats) in [
            (r#"{"a:": "b:c", "d": [{"e": "\u003a\u003c"}]}"#, false),
            (r#"{"a": 1, "a": 2}"#, true),
            (r#"[{"a": 1, "\u0061": "\u003A"}]"#, true),
        ] {
            assert_eq!(may_repeat_keys(json.as_bytes(), &json.parse().unwrap()), repeats, "{json}");
        }
    }
}
