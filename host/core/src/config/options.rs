//! Merges a plugin's own options across config files.

use std::collections::{HashMap, HashSet};

use praisonai_plugin_api::{List, Map, Text, Value};

use super::secrets::is_reference;

/// The options of all `files`, which go from the weakest to the strongest. Maps merge, lists at or
/// below the `additive` paths add up, and any other value replaces the weaker one.
pub(super) fn merge(files: &[Map], additive: &[String]) -> Map {
    let paths: Vec<Vec<_>> = additive.iter().map(|path| path.split('.').collect()).collect();
    let paths: Vec<_> = paths.iter().map(Vec::as_slice).collect();
    files.iter().fold(Map::new(), |weak, strong| merge_maps(&weak, strong, &paths))
}

/// `additive` holds the remaining steps of each additive path. An empty path means that this option
/// is additive.
fn merge_maps(weak: &Map, strong: &Map, additive: &[&[&str]]) -> Map {
    let below: HashMap<_, _> = weak.iter().collect();
    let above = strong.iter().map(|(key, strong)| match below.get(key) {
        Some(weak) => (key, merge_values(weak, strong, &step(additive, key))),
        None => (key, strong.clone()),
    });
    weak.iter().map(|(key, value)| (key, value.clone())).chain(above).collect()
}

fn step<'a>(paths: &[&'a [&'a str]], key: &Text) -> Vec<&'a [&'a str]> {
    let rest = |path: &&'a [&'a str]| match path.split_first() {
        Some((first, rest)) => (key == *first).then_some(rest),
        None => Some(*path),
    };
    paths.iter().filter_map(rest).collect()
}

fn merge_values(weak: &Value, strong: &Value, additive: &[&[&str]]) -> Value {
    let adds_up = additive.iter().any(|path| path.is_empty());
    match (weak, strong) {
        (Value::Object(below), Value::Object(above))
            if !is_reference(weak) && !is_reference(strong) =>
        {
            merge_maps(below, above, additive).into()
        }
        // A key with nothing after it must not erase the rules of a weaker file.
        (_, Value::Null) if !additive.is_empty() => weak.clone(),
        (Value::Array(_), _) | (_, Value::Array(_)) if adds_up => {
            let known: HashSet<_> = items(weak).iter().map(Value::to_json).collect();
            let new = items(strong).iter().filter(|item| !known.contains(&item.to_json()));
            items(weak).iter().chain(new).cloned().collect::<List>().into()
        }
        _ => strong.clone(),
    }
}

/// Whether the `merged` value contains everything in one file's `given` value.
pub(super) fn includes(merged: &Value, given: &Value) -> bool {
    match (merged, given) {
        (Value::Object(merged), Value::Object(given)) => {
            given.iter().all(|(key, given)| includes(&merged[key.as_str()], given))
        }
        // An empty list is meant to empty it.
        (Value::Array(merged), _) if !items(given).is_empty() => {
            let merged: HashSet<_> = merged.iter().map(Value::to_json).collect();
            items(given).iter().all(|item| merged.contains(&item.to_json()))
        }
        _ => items(merged) == items(given),
    }
}

/// A single value counts as a list of one.
pub(super) fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        single => std::slice::from_ref(single),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_additive_lists_add_up() {
        for (weak, strong, expected) in [
            (r#"{"deny":[1,2]}"#, r#"{"deny":[2,3]}"#, r#"{"deny":[1,2,3]}"#),
            (r#"{"deny":[1]}"#, r#"{"deny":[]}"#, r#"{"deny":[1]}"#),
            (r#"{"deny":[1]}"#, r#"{"deny":null}"#, r#"{"deny":[1]}"#),
            (r#"{"deny":null}"#, r#"{"deny":[1]}"#, r#"{"deny":[1]}"#),
            (r#"{"deny":[1]}"#, r#"{"deny":2}"#, r#"{"deny":[1,2]}"#),
            (
                r#"{"deny":{"a":[1],"n":1}}"#,
                r#"{"deny":{"a":[2],"n":2}}"#,
                r#"{"deny":{"a":[1,2],"n":2}}"#,
            ),
            (
                r#"{"in":{"a":[1],"b":[1]}}"#,
                r#"{"in":{"a":[2],"b":[2]}}"#,
                r#"{"in":{"a":[1,2],"b":[2]}}"#,
            ),
            (r#"{"in":{"a":[1]}}"#, r#"{"in":null}"#, r#"{"in":{"a":[1]}}"#),
            (r#"{"other":[1],"x":[1]}"#, r#"{"other":[2],"x":null}"#, r#"{"other":[2],"x":null}"#),
        ] {
            let files = [weak, strong].map(|text| serde_json::from_str::<Map>(text).unwrap());
            let merged = merge(&files, &["deny".into(), "in.a".into()]);
            assert_eq!(Value::from(merged).to_json(), expected, "{weak} {strong}");
        }
    }
}
