//! Finds the text in messages and tool results. Each function returns `None` if nothing changes,
//! and otherwise a copy that shares all that did not.

use praisonai_plugin_api::prelude::*;

pub(crate) type Redact<'a> = &'a dyn Fn(&Text) -> Option<Text>;
pub(crate) type Walk = fn(&Value, Redact<'_>) -> Option<Value>;

pub(crate) fn messages(list: &Value, redact: Redact<'_>) -> Option<Value> {
    items(list, redact, message)
}

pub(crate) fn message(message: &Value, redact: Redact<'_>) -> Option<Value> {
    entries(message, |key, value| match key {
        "content" | "refusal" => content(value, redact),
        "tool_calls" => items(value, redact, call),
        "function_call" => call(value, redact),
        _ => None,
    })
}

/// OpenAI's `prediction` is a draft of the answer.
pub(crate) fn params(params: &Value, redact: Redact<'_>) -> Option<Value> {
    entries(params, |key, value| (key == "prediction").then(|| content(value, redact))?)
}

/// Media are left alone, and so is a model's thinking, which its provider has signed.
fn content(part: &Value, redact: Redact<'_>) -> Option<Value> {
    match part {
        Value::String(text) => redact(text).map(Value::from),
        Value::Array(_) => items(part, redact, content),
        _ => entries(part, |key, value| match key {
            "text" | "content" | "source" | "refusal" => content(value, redact),
            "data" if part["type"] == "text" => content(value, redact),
            _ => None,
        }),
    }
}

/// A call's arguments are JSON in a string, and must stay JSON.
fn call(part: &Value, redact: Redact<'_>) -> Option<Value> {
    entries(part, |key, value| match (key, value) {
        ("function", _) => call(value, redact),
        ("arguments", Value::String(json)) => {
            let as_text = redact(json)?;
            match json.parse() {
                Ok(arguments) => data(&arguments, redact).map(|it| it.to_json().into()),
                Err(_) => Some(as_text.into()),
            }
        }
        _ => None,
    })
}

/// Any value: its strings, its keys, and numbers that are long enough to be a card's.
pub(crate) fn data(value: &Value, redact: Redact<'_>) -> Option<Value> {
    match value {
        Value::String(text) => redact(text).map(Value::from),
        Value::Number(number) if number.as_str().len() >= 14 && value.as_u64().is_some() => {
            redact(&number.as_str().into()).map(Value::from)
        }
        Value::Array(_) => items(value, redact, data),
        Value::Object(map) => {
            let is_media = matches!(map["type"].as_str(), Some("image" | "audio" | "base64"));
            let edited = entries(value, |key, value| match (key, value) {
                ("data", Value::String(_)) if is_media => None,
                _ => data(value, redact),
            });
            keys(edited.as_ref().unwrap_or(value).as_object()?, redact).or(edited)
        }
        _ => None,
    }
}

/// A redacted key gets its position, so that two don't become one.
fn keys(map: &Map, redact: Redact<'_>) -> Option<Value> {
    let mut redacted = map.keys().map(redact).enumerate();
    let (first, key) = redacted.find(|(_, key)| key.is_some())?;
    let redacted =
        std::iter::repeat_n(None, first).chain([key]).chain(redacted.map(|(_, key)| key));
    let entries = map.iter().zip(redacted).zip(1..).map(|(((key, value), redacted), position)| {
        (redacted.map_or(key.clone(), |key| format!("{key} #{position}").into()), value)
    });
    Some(entries.collect::<Map>().into())
}

fn items(list: &Value, redact: Redact<'_>, walk: Walk) -> Option<Value> {
    let (list, mut edited) = (list.as_array()?, None);
    for (index, item) in list.iter().enumerate() {
        if let Some(item) = walk(item, redact) {
            edited.get_or_insert_with(|| list.clone()).as_mut_slice()[index] = item;
        }
    }
    edited.map(Value::from)
}

fn entries(map: &Value, edit: impl Fn(&str, &Value) -> Option<Value>) -> Option<Value> {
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
