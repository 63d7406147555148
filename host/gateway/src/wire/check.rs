//! Refuses a body in which a lenient upstream might find text that plugins would not.

use praisonai_plugin_api::{Map, Value};

use crate::json::items;

/// Checks a body of Chat Completions or Messages.
pub(super) fn messages_body(body: &Map, own_keys: &[&str]) -> Result<Map, String> {
    common(body, own_keys)?;
    let messages = body["messages"].as_array().ok_or("`messages` must be a list.")?;
    content(&body["system"]).map_err(|fault| format!("In `system`: {fault}"))?;
    each(messages, "messages", |message| {
        object(message, "A message", &["role", "content", "tool_calls"])?;
        content(&message["content"])
    })?;
    Ok(body.clone())
}

pub(super) fn common(body: &Map, own_keys: &[&str]) -> Result<(), String> {
    spelling(body, own_keys)?;
    if !matches!(body["stream"], Value::Null | Value::Bool(_)) {
        return Err("`stream` must be true or false.".into());
    }
    match ["tools", "functions"]
        .iter()
        .find(|it| !matches!(body[**it], Value::Null | Value::Array(_)))
    {
        Some(key) => Err(format!("`{key}` must be a list.")),
        None => Ok(()),
    }
}

/// Checks each item of the list under `key`, and says which one is faulty.
pub(super) fn each(
    list: &[Value],
    key: &str,
    check: impl Fn(&Value) -> Result<(), String>,
) -> Result<(), String> {
    list.iter().enumerate().try_for_each(|(index, item)| {
        check(item).map_err(|fault| format!("In `{key}[{index}]`: {fault}"))
    })
}

pub(super) fn content(parts: &Value) -> Result<(), String> {
    if !matches!(parts, Value::Null | Value::String(_) | Value::Array(_)) {
        return Err("Content must be a string or a list of parts.".into());
    }
    items(parts).iter().try_for_each(|part| {
        object(part, "A part", &["type", "text", "content"])?;
        match part["text"] {
            Value::Null | Value::String(_) if part["type"] == "tool_result" => {
                content(&part["content"])
            }
            Value::Null | Value::String(_) => Ok(()),
            _ => Err("A part's `text` must be a string.".into()),
        }
    })
}

pub(super) fn object<'a>(value: &'a Value, what: &str, keys: &[&str]) -> Result<&'a Map, String> {
    let object = value.as_object().ok_or_else(|| format!("{what} must be a JSON object."))?;
    spelling(object, keys).map(|()| object)
}

/// Servers that are written in Go read `Content` as `content`.
pub(super) fn spelling(object: &Map, keys: &[&str]) -> Result<(), String> {
    let is_usual = |key: &str| key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    let has_capitals = keys.iter().any(|key| key.bytes().any(|byte| byte.is_ascii_uppercase()));
    for key in object.keys().filter(|key| has_capitals || !is_usual(key)) {
        if keys.contains(&key.as_str()) {
            continue;
        }
        let folded = key.to_uppercase();
        if let Some(right) = keys.iter().find(|right| right.eq_ignore_ascii_case(&folded)) {
            return Err(format!("The key `{key}` must be written `{right}`."));
        }
    }
    Ok(())
}
