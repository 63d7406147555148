//! A request's instructions, prompt variables and input, as messages.

use praisonai_plugin_api::{List, Map, Value};

use super::item::{self, IN_PLACE};
use crate::json::{fields, items};
use crate::parts;
use crate::wire::check;

/// Marks the message that holds the variables of a stored prompt. In a part, the variable's name.
const VARIABLE: &str = "prompt_variable";

pub fn check(body: &Map) -> Result<(), String> {
    if !matches!(body["instructions"], Value::Null | Value::String(_)) {
        return Err("`instructions` must be a string.".into());
    }
    if !matches!(body["input"], Value::Null | Value::String(_) | Value::Array(_)) {
        return Err("The input must be a string or a list of items.".into());
    }
    check::each(items(&body["input"]), "input", |next| {
        check::object(next, "An item", &["type", "role", "content", "output", "arguments"])?;
        if item::is_message(next) {
            check::content(&next["content"])?;
        }
        let is_result = next.get("call_id").is_some() && next["output"].as_array().is_some();
        if is_result { check::content(&next["output"]) } else { Ok(()) }
    })
}

pub fn messages(body: &Map) -> Vec<Value> {
    let mut messages: Vec<Value> = Vec::new();
    if !body["instructions"].is_null() {
        messages.push(parts::message("system", &body["instructions"]).into());
    }
    let variables = fields(&body["prompt"]["variables"]).iter().filter_map(|(name, value)| {
        let text = parts::text_part(value.as_text().or(value["text"].as_text())?);
        Some(fields(&text).clone().with(VARIABLE, name))
    });
    let variables: List = variables.collect();
    if !variables.is_empty() {
        messages.push(parts::message("user", variables).with(VARIABLE, true).into());
    }
    match &body["input"] {
        Value::String(prompt) => messages.push(parts::message("user", prompt).into()),
        input => messages.extend(item::to_messages(items(input))),
    }
    messages
}

pub fn set_messages(body: &mut Map, messages: &[Value]) {
    let is_instruction = |it: &&Value| it["role"] == "system" && it.get(IN_PLACE).is_none();
    let instructions = messages.iter().filter(is_instruction);
    let instructions: Vec<_> = instructions.map(|it| parts::join(&it["content"], "\n")).collect();
    if !instructions.is_empty() {
        body.insert("instructions", instructions.join("\n\n"));
    } else if !body["instructions"].is_null() {
        body.remove("instructions");
    }
    set_variables(body, messages.iter().find(|message| message.get(VARIABLE).is_some()));

    let rest = messages.iter().filter(|it| !is_instruction(it) && it.get(VARIABLE).is_none());
    let input = item::from_messages(rest);
    let input = match (&body["input"], &input[..]) {
        (Value::Null, []) => return,
        (Value::String(_), [only])
            if only["role"] == "user" && only["content"].as_str().is_some() =>
        {
            only["content"].clone()
        }
        _ => input.into(),
    };
    body.insert("input", input);
}

/// A variable whose text an editor removed is sent empty, or with what stands in for them all.
fn set_variables(body: &mut Map, message: Option<&Value>) {
    let Some(Value::Object(prompt)) = body.get_mut("prompt") else { return };
    let Some(Value::Object(variables)) = prompt.get_mut("variables") else { return };
    let content = message.map_or(Value::null(), |message| &message["content"]);
    let edited: foldhash::HashMap<_, _> =
        items(content).iter().map(|part| (part[VARIABLE].as_str(), &part["text"])).collect();
    for (name, value) in variables.iter_mut() {
        let text = crate::json::text(edited.get(&Some(name.as_str())).unwrap_or(&content));
        match value {
            Value::String(own) => *own = text.clone(),
            Value::Object(part) if part.get("text").is_some() => drop(part.insert("text", text)),
            _ => {}
        }
    }
}
