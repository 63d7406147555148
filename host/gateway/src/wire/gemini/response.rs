//! An unstreamed response, or the parts that a stream has held back.

use axum::http::StatusCode;
use praisonai_host::dispatch::{Answer, new_id};
use praisonai_host::payload::BeforeLlm;
use praisonai_plugin_api::{List, Map, Text, Value};

use super::part::{self, SIGNATURE, is_call};
use crate::calls::{self, MADE_UP_ID};
use crate::json::{fields, has_more_than, items, object, text, without};
use crate::parts::{self, item_in, text_part};
use crate::refusal::Refusal;
use crate::review::{Guarded, Review};
use crate::wire::api;

/// The fields of a response that are judged by other means, or hold no model's text.
pub(super) const ENVELOPE: [&str; 5] =
    ["candidates", "usageMetadata", "modelVersion", "responseId", "createTime"];
/// The same for a candidate.
pub(super) const PLAIN: [&str; 5] =
    ["content", "index", "finishReason", "safetyRatings", "avgLogprobs"];
/// The field of a candidate that spells its text out again, and so can't outlive an edit.
pub(super) const ECHO: &str = "logprobsResult";
/// What lies between the texts of two rounds.
const GAP: &str = "\n\n";

pub fn review(review: &mut Review, response: &mut Map) -> Result<(), Refusal> {
    let usage = usage(&response["usageMetadata"]);
    let candidates = parts::of(&response["candidates"]);
    if candidates.is_empty() {
        if response["promptFeedback"].is_null() {
            return Err(Refusal::bad_answer("has no `candidates`"));
        }
        review.finish_without_reply(usage.clone())?;
    }
    (0..candidates.len() as u64).try_for_each(|number| review.open(number).map(drop))?;
    let mut passed = List::new();
    for (number, candidate) in (0..).zip(&candidates) {
        let (mut own, original) =
            (fields(candidate).clone(), items(&candidate["content"]["parts"]));
        review.note_extras(has_extras(&own));
        let reason = &candidate["finishReason"];
        let (parts, edited) = review_parts(review, number, original, reason, usage.clone(), &[])?;
        if parts != original {
            own.insert("content", content(parts));
        }
        if let Some(Value::Object(content)) = own.get_mut("content") {
            review.check_fields(number, content, &["parts"])?;
        }
        check_candidate(review, number, &mut own, edited)?;
        passed.push(own);
    }
    if passed != candidates {
        response.insert("candidates", passed);
    }
    review.check_fields(0, response, &ENVELOPE)
}

pub(super) fn has_extras(candidate: &Map) -> bool {
    let is_plain = |it: &Value| is_call(it) || !has_more_than(fields(it), &["text"]);
    has_more_than(candidate, &PLAIN) || !items(&candidate["content"]["parts"]).iter().all(is_plain)
}

/// Judges what a candidate holds beside its content.
pub(super) fn check_candidate(
    review: &mut Review,
    number: u64,
    candidate: &mut Map,
    edited: bool,
) -> Result<(), Refusal> {
    if edited {
        candidate.remove(ECHO);
    }
    review.check_fields(number, candidate, &[&PLAIN[..], &[ECHO]].concat())
}

/// Ends a candidate with these parts, after those that were `sent`. Returns them as they have
/// passed, and whether its text or its calls were edited.
pub(super) fn review_parts(
    review: &mut Review,
    number: u64,
    original: &[Value],
    reason: &Value,
    usage: Map,
    sent: &[Value],
) -> Result<(Vec<Value>, bool), Refusal> {
    let is_partial = |it: &Value| {
        it["functionCall"].get("partialArgs").is_some()
            || it["functionCall"]["willContinue"].as_bool() == Some(true)
    };
    if review.guarded() > Guarded::Nothing && original.iter().any(is_partial) {
        return Err(Refusal::bad_answer("has a call in pieces, which guards can't judge"));
    }
    let (others, tool_calls) = part::read(original, || format!("call_{}", new_id()).into());
    let finish_reason = match text(reason).as_str() {
        "STOP" | "" if tool_calls.is_empty() => "stop".into(),
        "STOP" | "" => "tool_calls".into(),
        "MAX_TOKENS" => "length".into(),
        other => other.to_lowercase().into(),
    };
    let answer = Answer { text: Text::new(), tool_calls: tool_calls.clone(), finish_reason, usage };
    let (edited, passed) = review.finish_parts(number, others.clone(), answer)?;
    let mut kept = Vec::new();
    for next in &edited {
        kept.extend(check_part(review, number, next)?);
    }
    if let Some(asked) = &passed.asked {
        let before = sent.iter().map(part::read_one);
        let content = kept.iter().cloned();
        let calls = asked.iter().map(|call| calls::moved(call, sent.len())).collect();
        review
            .keep_reply(vec![parts::reply(before.chain(content).collect::<List>(), calls).into()]);
    }
    if review.goes_on() && !passed.whole_text.is_empty() {
        kept.push(text_part(GAP));
    }
    let has_only_sound_calls = original
        .iter()
        .all(|it| !is_call(it) || !has_more_than(fields(it), &["functionCall", SIGNATURE]));
    if kept == others && passed.tool_calls == tool_calls && has_only_sound_calls {
        return Ok((original.to_vec(), passed.edited));
    }
    Ok((part::write(&kept, &for_client(&passed.tool_calls, &tool_calls)), passed.edited))
}

/// The calls that have passed, as the client needs them.
fn for_client(passed: &[Value], original: &[Value]) -> Vec<Value> {
    let signature = original.first().and_then(|first| first.get(SIGNATURE));
    let calls = passed.iter().enumerate().map(|(position, call)| {
        // An edited call keeps the id that plugins saw, by which they can find it in the history.
        let is_edited = !original.contains(call);
        let own = without(fields(call), if is_edited { &[MADE_UP_ID] } else { &[] });
        match signature.filter(|_| position == 0) {
            // Only the first call is signed, and the API refuses a history in which it is not.
            Some(signature) if own.get(SIGNATURE).is_none() => {
                own.with(SIGNATURE, signature).into()
            }
            _ => own.into(),
        }
    });
    calls.collect()
}

/// Judges what a part holds beside the answer's text, and returns what may be sent of it.
fn check_part(review: &mut Review, number: u64, part: &Value) -> Result<Option<Value>, Refusal> {
    if let Some(item) = item_in(part) {
        return Ok(review.keeps(number, "", std::slice::from_ref(item))?.then(|| part.clone()));
    }
    let mut own = fields(part).clone();
    if let Some(thinking) = part["thinking"].as_text().filter(|_| part["type"] == "thinking") {
        if let (thinking, true) = review.aside(number, "thought", thinking)? {
            own.insert("thinking", thinking);
        }
        review.check_fields(number, &mut own, &["thinking"])?;
    } else {
        review.check_fields(number, &mut own, &["text"])?;
    }
    Ok(Some(own.into()))
}

pub(super) fn content(parts: Vec<Value>) -> Map {
    object! { "role": "model", "parts": parts }
}

/// Thinking is output too, as the other APIs count it.
pub(super) fn usage(usage: &Value) -> Map {
    let sum = |kinds: [&str; 2]| {
        kinds.iter().filter_map(|kind| usage[*kind].as_u64()).reduce(u64::saturating_add)
    };
    let input = sum(["promptTokenCount", "toolUsePromptTokenCount"]);
    api::usage(input, sum(["candidatesTokenCount", "thoughtsTokenCount"]))
}

pub fn prepend(earlier: &Map, response: &mut Map) {
    let candidates = response.get_mut("candidates").and_then(Value::as_array_mut);
    if let Some(Value::Object(first)) = candidates.and_then(|it| it.as_mut_slice().first_mut()) {
        let parts = [&earlier["candidates"][0]["content"], &first["content"]];
        first.insert("content", content(parts.map(|content| items(&content["parts"])).concat()));
    }
}

pub fn of_answer(request: &BeforeLlm, answer: &Answer) -> Map {
    let parts = part::write(&[text_part(&answer.text)], &answer.tool_calls);
    let reason = if answer.finish_reason == "length" { "MAX_TOKENS" } else { "STOP" };
    object! {
        "candidates": vec![object! { "content": content(parts), "finishReason": reason, "index": 0 }],
        "usageMetadata": object! { "promptTokenCount": 0, "candidatesTokenCount": 0, "totalTokenCount": 0 },
        "modelVersion": &request.model,
        "responseId": &request.request_id,
    }
}

pub fn error(status: StatusCode, refusal: &Refusal) -> Map {
    let name = match status.as_u16() {
        401 => "UNAUTHENTICATED",
        403 => "PERMISSION_DENIED",
        404 => "NOT_FOUND",
        429 => "RESOURCE_EXHAUSTED",
        504 => "DEADLINE_EXCEEDED",
        500.. => "UNAVAILABLE",
        _ => "INVALID_ARGUMENT",
    };
    let code = u64::from(status.as_u16());
    let mut error = object! { "code": code, "message": &refusal.message, "status": name };
    if let Some(delay) = refusal.denial.as_ref().and_then(|denial| denial.retry_after) {
        let delay = format!("{}s", delay.as_secs_f64().ceil());
        let retry =
            object! { "@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay };
        error.insert("details", vec![retry]);
    }
    object! { "error": error }
}
