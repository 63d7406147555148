//! An unstreamed completion.

use std::time::SystemTime;

use praisonai_host::dispatch::Answer;
use praisonai_host::payload::BeforeLlm;
use praisonai_plugin_api::{Map, Text, Value};

use super::{calls, set_calls};
use crate::json::{fields, items, object, text, without};
use crate::refusal::Refusal;
use crate::review::Review;

/// The fields of a completion or a chunk that are judged by other means, or hold no model's text.
pub(super) const ENVELOPE: [&str; 7] =
    ["choices", "usage", "object", "model", "system_fingerprint", "service_tier", "obfuscation"];
/// The fields of a choice that spell its text out again, and so can't outlive an edit.
pub(super) const ECHOES: [&str; 2] = ["logprobs", "token_ids"];

pub fn review(review: &mut Review, completion: &mut Map) -> Result<(), Refusal> {
    let usage = usage(&completion["usage"]);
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
    review.sift(0, completion, &ENVELOPE).map(drop)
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
    let (content, tool_calls) = (text(&original["content"]), calls(original));
    let answer = Answer {
        text: content.clone(),
        tool_calls: tool_calls.clone(),
        finish_reason: finish_reason(&choice["finish_reason"]),
        usage: usage.clone(),
    };
    let passed = review.finish(number, answer)?;
    let mut edited = passed.edited;
    for (key, value) in original.iter() {
        match (key.as_str(), value) {
            ("role" | "tool_calls" | "function_call", _) | ("content", Value::String(_)) => {}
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
    if passed.text != *content {
        message.insert("content", passed.text);
    }
    if passed.tool_calls != tool_calls {
        set_calls(&mut message, &passed.tool_calls);
    }
    if let Some(reason) = passed.finish_reason {
        choice.insert("finish_reason", reason);
    }
    review.sift(number, &mut choice, &["message", ECHOES[0], ECHOES[1]])?;
    if edited {
        // Speech can't be edited to match.
        choice.insert("message", without(&message, &["audio"]));
        ECHOES.iter().for_each(|echo| drop(choice.get_mut(echo).map(std::mem::take)));
    }
    Ok(choice.into())
}

pub(super) fn finish_reason(reason: &Value) -> Text {
    if *reason == "function_call" { "tool_calls".into() } else { text(reason).clone() }
}

pub(super) fn usage(usage: &Value) -> Map {
    crate::wire::usage(usage["prompt_tokens"].as_u64(), usage["completion_tokens"].as_u64())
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
        "created": SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
        "model": &request.model,
        "choices": vec![choice],
        "usage": object! { "prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0 },
    }
}
