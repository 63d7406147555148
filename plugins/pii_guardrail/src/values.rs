//! Finds the text in messages and tool results. Each function returns `None` if nothing changes,
//! and otherwise a copy that shares all that did not.

use praisonai_plugin_api::prelude::*;

use crate::redact::{Origin, Redactor};

pub(crate) fn messages(list: &Value, redactor: Redactor<'_>) -> Option<Value> {
    items(list, |it| message(it, redactor))
}

pub(crate) fn message(message: &Value, redactor: Redactor<'_>) -> Option<Value> {
    let origin = if message["role"] == "assistant" { Origin::Model } else { Origin::Client };
    let redactor = redactor.with_origin(origin);
    entries(message, |key, value| match key {
        "content" | "refusal" => content(value, redactor),
        "tool_calls" => {
            items(value, |it| call(it, it["id"].as_str().unwrap_or_default(), redactor))
        }
        "function_call" => call(value, "", redactor),
        _ => None,
    })
}

/// OpenAI's `prediction` is a draft of the answer.
pub(crate) fn params(params: &Value, redactor: Redactor<'_>) -> Option<Value> {
    entries(params, |key, value| (key == "prediction").then(|| content(value, redactor))?)
}

/// Media are left alone, and so is a model's thinking that its provider has signed.
fn content(part: &Value, redactor: Redactor<'_>) -> Option<Value> {
    match part {
        Value::String(text) => redactor.text(text).map(Value::from),
        Value::Array(_) => items(part, |it| content(it, redactor)),
        _ if part["signed"].as_bool() == Some(true) => None,
        _ => entries(part, |key, value| match key {
            "text" | "content" | "source" | "refusal" => content(value, redactor),
            "data" if part["type"] == "text" => content(value, redactor),
            _ => None,
        }),
    }
}

/// A call's arguments are JSON in a string, and must stay JSON. A client sends them back as it ran
/// them, with the values that we put in.
fn call(part: &Value, id: &str, redactor: Redactor<'_>) -> Option<Value> {
    entries(part, |key, value| match (key, value) {
        ("function", _) => call(value, id, redactor),
        ("arguments", Value::String(json)) => {
            let redact = |redactor: Redactor<'_>| match json.parse() {
                Ok(arguments) => data(&arguments, redactor).map(|it| it.to_json().into()),
                Err(_) => redactor.scan(json, None),
            };
            redactor.remembering(id, json, || redactor.within_call(id, redact)).map(Value::from)
        }
        _ => None,
    })
}

/// Any value: its strings, its keys, and its long integers.
pub(crate) fn data(value: &Value, redactor: Redactor<'_>) -> Option<Value> {
    named("", value, redactor)
}

fn named(name: &str, value: &Value, redactor: Redactor<'_>) -> Option<Value> {
    match value {
        Value::String(text) => redactor.field(name, text).map(Value::from),
        Value::Number(number) if number.as_str().len() >= 7 && value.as_u64().is_some() => {
            redactor.field(name, &number.as_str().into()).map(Value::from)
        }
        Value::Array(_) => items(value, |it| named(name, it, redactor)),
        Value::Object(map) => {
            let is_media = matches!(map["type"].as_str(), Some("image" | "audio" | "base64"));
            let edited = entries(value, |key, value| match (key, value) {
                ("data" | "base64", Value::String(text)) if is_media && is_base64(text) => None,
                _ => named(key, value, redactor),
            });
            keys(edited.as_ref().unwrap_or(value), |key| redactor.text(key)).or(edited)
        }
        _ => None,
    }
}

fn is_base64(text: &str) -> bool {
    text.bytes()
        .fold(true, |all, it| all & (it.is_ascii_alphanumeric() | b"+/=_-\r\n".contains(&it)))
}

pub(crate) fn keys(map: &Value, edit: impl FnMut(&Text) -> Option<Text>) -> Option<Value> {
    let map = map.as_object()?;
    let mut edits = map.keys().map(edit).enumerate();
    let (first, key) = edits.find(|(_, key)| key.is_some())?;
    let edits = std::iter::repeat_n(None, first).chain([key]).chain(edits.map(|(_, key)| key));
    let entries =
        map.iter().zip(edits).map(|((old, value), new)| (new.unwrap_or(old.clone()), value));
    Some(entries.collect::<Map>().into())
}

pub(crate) fn items(list: &Value, mut edit: impl FnMut(&Value) -> Option<Value>) -> Option<Value> {
    let (list, mut edited) = (list.as_array()?, None);
    for (index, item) in list.iter().enumerate() {
        if let Some(item) = edit(item) {
            edited.get_or_insert_with(|| list.clone()).as_mut_slice()[index] = item;
        }
    }
    edited.map(Value::from)
}

pub(crate) fn entries(
    map: &Value,
    mut edit: impl FnMut(&str, &Value) -> Option<Value>,
) -> Option<Value> {
    let map = map.as_object()?;
    let mut edits = map.iter().map(|(key, value)| edit(key, value)).enumerate();
    let (first, value) = edits.find(|(_, value)| value.is_some())?;
    let mut edited = map.clone();
    let edits = [value].into_iter().chain(edits.map(|(_, value)| value));
    for ((_, old), new) in edited.iter_mut().skip(first).zip(edits) {
        if let Some(new) = new {
            *old = new;
        }
    }
    Some(edited.into())
}
