//! An unstreamed completion.

use praisonai_host::dispatch::Answer;
use praisonai_host::payload::BeforeLlm;
use praisonai_plugin_api::{Map, Text, Value};

use super::calls::{calls, set_calls};
use crate::json::{fields, has_more_than, items, merged, object, text, without};
use crate::parts::{self, text_part};
use crate::refusal::Refusal;
use crate::review::Review;
use crate::wire::{api, openai};

/// What lies between the texts of two rounds.
pub(super) const GAP: &str = "\n\n";
/// The fields of a message that an editor's answer can have too.
pub(super) const PLAIN: [&str; 4] = ["role", "content", "tool_calls", "function_call"];
/// The fields of a completion or a chunk that are judged by other means, or hold no model's text.
pub(super) const ENVELOPE: [&str; 7] =
    ["choices", "usage", "object", "model", "system_fingerprint", "service_tier", "obfuscation"];
/// The fields of a choice that spell its text out again, and so can't outlive an edit.
pub(super) const ECHOES: [&str; 2] = ["logprobs", "token_ids"];

pub fn review(review: &mut Review, completion: &mut Map) -> Result<(), Refusal> {
    let usage = usage(&completion["usage"]);
    review.note_extras(!completion["citations"].is_null());
    let choices = completion["choices"].as_array();
    let mut choices = choices.ok_or_else(|| Refusal::bad_answer("has no `choices`"))?.clone();
    (0..choices.len() as u64).try_for_each(|number| review.open(number).map(drop))?;
    for (number, choice) in choices.clone().iter().enumerate() {
        let passed = review_choice(review, number as u64, choice, &usage)?;
        if passed != *choice {
            choices.as_mut_slice()[number] = passed;
            completion.insert("choices", choices.clone());
        }
    }
    review.check_fields(0, completion, &ENVELOPE)
}

fn review_choice(
    review: &mut Review,
    number: u64,
    choice: &Value,
    usage: &Map,
) -> Result<Value, Refusal> {
    let original = choice["message"].as_object();
    let original = original.ok_or_else(|| Refusal::bad_answer("has a choice with no message"))?;
    let (mut choice, mut message) = (fields(choice).clone(), original.clone());
    let (content, tool_calls) = (parts::of(&original["content"]), calls(original));
    let answer = Answer {
        text: Text::new(),
        tool_calls: tool_calls.clone(),
        finish_reason: finish_reason(&choice["finish_reason"]),
        usage: usage.clone(),
    };
    review.note_extras(
        has_more_than(original, &PLAIN)
            || ECHOES.iter().any(|echo| !choice[*echo].is_null())
            || !content.iter().all(parts::is_plain),
    );
    let (edited_content, passed) = review.finish_parts(number, content.to_vec(), answer)?;
    let mut edited = passed.edited;
    if original["content"].as_array().is_some() {
        message.insert("content", check_parts(review, number, &edited_content)?);
    } else if passed.text != *text(&original["content"]) {
        message.insert("content", &passed.text);
    }
    for (key, value) in original.iter() {
        match (key.as_str(), value) {
            ("role" | "tool_calls" | "function_call", _)
            | ("content", Value::String(_) | Value::Array(_)) => {}
            (_, Value::String(aside)) if !aside.is_empty() => {
                if let (aside, true) = review.aside(number, key, aside)? {
                    message.insert(key, aside);
                    edited = true;
                }
            }
            _ if review.keeps(number, key, std::slice::from_ref(value))? => {}
            _ => edited |= message.remove(key).is_some(),
        }
    }
    if let Some(asked) = passed.asked {
        let beside = message.iter().filter(|(key, value)| is_resent(key, value));
        let reply = parts::reply(&message["content"], asked);
        review.keep_reply(vec![merged(&reply, &beside.collect()).into()]);
    }
    if passed.tool_calls != tool_calls {
        set_calls(&mut message, &passed.tool_calls);
    }
    if let Some(reason) = passed.finish_reason {
        choice.insert("finish_reason", reason);
    }
    review.check_fields(number, &mut choice, &["message", ECHOES[0], ECHOES[1]])?;
    if edited {
        // Speech can't be edited to match.
        choice.insert("message", without(&message, &["audio"]));
        ECHOES.iter().for_each(|echo| drop(choice.get_mut(echo).map(std::mem::take)));
    }
    Ok(choice.into())
}

/// Whether a field lies beside a reply's content, and goes back to the model with it.
pub(super) fn is_resent(key: &str, value: &Value) -> bool {
    parts::MESSAGE_TEXTS.contains(&key) && !value.is_null()
}

/// Judges what a list of parts holds beside its text, and returns what may be sent. The parts of a
/// stream may be pieces of one text, so those that are no text pass or fail together.
pub(super) fn check_parts(
    review: &mut Review,
    number: u64,
    parts: &[Value],
) -> Result<Vec<Value>, Refusal> {
    let is_text = |part: &Value| part["text"].as_text().is_some();
    let others: Vec<_> = parts.iter().filter(|part| !is_text(part)).cloned().collect();
    let keeps_others = review.keeps(number, "", &others)?;
    let mut kept = Vec::new();
    for part in parts.iter().filter(|part| keeps_others || is_text(part)) {
        let mut part = part.clone();
        if let (true, Some(fields)) = (is_text(&part), part.as_object_mut()) {
            review.check_fields(number, fields, &["text"])?;
        }
        kept.push(part);
    }
    Ok(kept)
}

pub fn prepend(earlier: &Map, completion: &mut Map) {
    let before = parts::join(&earlier["choices"][0]["message"]["content"], "");
    let choices = completion.get_mut("choices").and_then(Value::as_array_mut);
    let choice = choices.and_then(|it| it.as_mut_slice().first_mut()?.as_object_mut());
    let Some(Value::Object(message)) = choice.and_then(|it| it.get_mut("message")) else { return };
    let content = match &message["content"] {
        _ if before.is_empty() => return,
        Value::Array(parts) => [&[text_part(before)], &parts[..]].concat().into(),
        own if text(own).is_empty() => Value::from(before),
        own => format!("{before}{GAP}{}", text(own)).into(),
    };
    message.insert("content", content);
}

pub(super) fn finish_reason(reason: &Value) -> Text {
    if *reason == "function_call" { "tool_calls".into() } else { text(reason).clone() }
}

pub(super) fn usage(usage: &Value) -> Map {
    api::usage(usage["prompt_tokens"].as_u64(), usage["completion_tokens"].as_u64())
}

pub fn of_answer(request: &BeforeLlm, answer: &Answer) -> Map {
    let content = (answer.tool_calls.is_empty() || !answer.text.is_empty()).then_some(&answer.text);
    let mut message = object! { "role": "assistant", "content": content };
    set_calls(&mut message, &answer.tool_calls);
    let is_legacy = items(&message["tool_calls"]).len() < answer.tool_calls.len();
    let reason = if is_legacy { "function_call" } else { &answer.finish_reason };
    let choice = object! { "index": 0, "message": message, "logprobs": Value::Null, "finish_reason": reason };
    object! {
        "id": format!("chatcmpl-{}", request.request_id),
        "object": "chat.completion",
        "created": openai::now(),
        "model": &request.model,
        "choices": vec![choice],
        "usage": object! { "prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0 },
    }
}
