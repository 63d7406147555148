//! An unstreamed response, or the items that a stream has held back.

use foldhash::HashSet;
use praisonai_host::dispatch::{Answer, new_id};
use praisonai_host::payload::BeforeLlm;
use praisonai_plugin_api::{List, Map, Text, Value};

use super::item::{self, is_message};
use crate::calls;
use crate::json::{fields, has_more_than, items, object, text};
use crate::refusal::Refusal;
use crate::review::{Guarded, PAUSED, Review};
use crate::wire::{api, openai};

/// The fields of a response that are judged by other means, or only repeat the request.
pub(super) const ENVELOPE: [&str; 20] = [
    "output",
    "usage",
    "object",
    "model",
    "instructions",
    "tools",
    "tool_choice",
    "text",
    "reasoning",
    "metadata",
    "prompt",
    "prompt_cache_key",
    "prompt_cache_retention",
    "user",
    "safety_identifier",
    "truncation",
    "service_tier",
    "include",
    "error",
    "incomplete_details",
];

pub fn review(review: &mut Review, response: &mut Map) -> Result<(), Refusal> {
    let original = response["output"].as_array();
    let original = original.ok_or_else(|| Refusal::bad_answer("has no `output`"))?.clone();
    if response["status"] == "failed" && original.is_empty() {
        return Err(Refusal::bad_answer("has failed"));
    }
    let output = review_items(review, &original, response, |items| items)?;
    if output != *original {
        response.insert("output", output);
        // Some servers add this copy of the text.
        response.remove("output_text");
    }
    review.check_fields(0, response, &ENVELOPE)
}

/// Ends the answer with these items, and returns them as they have passed. `with_sent` puts the
/// items that have been sent already before those that it is given.
pub(super) fn review_items(
    review: &mut Review,
    output: &[Value],
    response: &Map,
    with_sent: impl FnOnce(Vec<Value>) -> Vec<Value>,
) -> Result<Vec<Value>, Refusal> {
    // A shell call that comes with its result has run on the upstream's own machine.
    let results = output.iter().filter(|item| item["type"] == "shell_call_output");
    let have_run: HashSet<_> = results.map(|result| &result["call_id"]).collect();
    let has_run =
        |item: &Value| item["type"] == "shell_call" && have_run.contains(&item["call_id"]);
    let (others, tool_calls) = calls::take(output, |it| item::as_call(it).filter(|_| !has_run(it)));

    let params = review.request().params.clone();
    let is_stored = params["store"].as_bool() != Some(false);
    review.stored_as = is_stored.then(|| text(&response["id"]).clone());
    review.note_extras(!params["conversation"].is_null() || others.iter().any(has_extras));
    review.note_extras(others.len() > 1);
    let texts: Vec<_> = others.iter().flat_map(texts).cloned().collect();
    let answer = Answer {
        text: Text::new(),
        finish_reason: finish_reason(response, &others, &tool_calls),
        tool_calls: tool_calls.clone(),
        usage: usage(response),
    };
    let (texts, passed) = review.finish_parts(0, texts, answer)?;

    let (mut texts, mut kept) = (texts.iter(), Vec::new());
    for next in &others {
        kept.extend(check_item(review, &with_texts(next, &mut texts, passed.edited))?);
    }
    kept.extend(texts.map(|added| message(text(&added["text"]))));
    if let Some(asked) = &passed.asked {
        let mut reply = with_sent(calls::put(kept.clone(), asked, item::of_call));
        // Of reasoning that is neither stored nor encrypted, the upstream knows nothing.
        let is_lost = |it: &Value| it["encrypted_content"].is_null() && it["content"][0].is_null();
        reply.retain(|it| is_stored || it["type"] != "reasoning" || !is_lost(it));
        review.keep_reply(item::to_messages(&reply));
    }
    if kept == others && passed.tool_calls == tool_calls {
        return Ok(output.to_vec());
    }
    Ok(calls::put(kept, &passed.tool_calls, call_item))
}

pub(super) fn is_text(part: &Value) -> bool {
    part["type"] == "output_text" && part["text"].as_text().is_some()
}

/// The parts of an item that are the answer's text.
pub(super) fn texts(item: &Value) -> impl Iterator<Item = &Value> {
    items(&item["content"]).iter().filter(|part| is_message(item) && is_text(part))
}

/// Whether an item is anything but a message of plain text, with no phase.
pub(super) fn has_extras(item: &Value) -> bool {
    let is_plain = |part: &Value| is_text(part) && !has_more_than(fields(part), &["type", "text"]);
    !is_message(item) || !item["phase"].is_null() || !items(&item["content"]).iter().all(is_plain)
}

fn with_texts<'a>(
    item: &Value,
    texts: &mut impl Iterator<Item = &'a Value>,
    edited: bool,
) -> Value {
    let Some(parts) = item["content"].as_array().filter(|_| is_message(item)) else {
        return item.clone();
    };
    let parts = parts.iter().map(|part| match is_text(part).then(|| texts.next()).flatten() {
        // They spell the text out again.
        Some(passed) if edited && passed.get("logprobs").is_some() => {
            fields(passed).clone().with("logprobs", List::new()).into()
        }
        Some(passed) => passed.clone(),
        None => part.clone(),
    });
    fields(item).clone().with("content", parts.collect::<List>()).into()
}

/// Judges what an item holds beside the answer's text, and returns what may be sent of it.
pub(super) fn check_item(review: &mut Review, item: &Value) -> Result<Option<Value>, Refusal> {
    let is_reasoning = item["type"] == "reasoning";
    if !is_reasoning && !is_message(item) {
        return Ok(review.keeps(0, "", std::slice::from_ref(item))?.then(|| item.clone()));
    }
    let (mut own, mut known) = (fields(item).clone(), Vec::new());
    for key in ["summary", "content"] {
        let Some(parts) = item[key].as_array() else { continue };
        let mut kept = Vec::new();
        for part in parts {
            kept.extend(check_part(review, part, !is_reasoning && key == "content")?);
        }
        own.insert(key, kept);
        known.push(key);
    }
    review.check_fields(0, &mut own, &known)?;
    Ok(Some(own.into()))
}

fn check_part(review: &mut Review, part: &Value, in_message: bool) -> Result<Option<Map>, Refusal> {
    let mut own = fields(part).clone();
    if in_message && is_text(part) {
        review.check_fields(0, &mut own, &["text", "logprobs"])?;
        let has_lost_them = part.get("annotations").is_some() && own.get("annotations").is_none();
        return Ok(Some(if has_lost_them { own.with("annotations", List::new()) } else { own }));
    }
    let Some(key) = ["text", "refusal"].into_iter().find(|key| part[*key].as_text().is_some())
    else {
        return Ok(review.keeps(0, "", std::slice::from_ref(part))?.then_some(own));
    };
    if let (aside, true) = review.aside(0, key, text(&part[key]))? {
        own.insert(key, aside);
    }
    review.check_fields(0, &mut own, &[key])?;
    Ok(Some(own))
}

/// A compaction's output has the user's messages as they were sent. Anything else in it may come
/// from what the upstream stored, which is the reply before any edit.
pub fn review_compaction(review: &mut Review, json: &[u8]) -> Result<Option<Map>, Refusal> {
    let response = Value::from_slice(json);
    review.finish_without_reply(usage(fields(response.as_ref().unwrap_or(&Value::Null))))?;
    if review.guarded() < Guarded::Pieces {
        return Ok(None);
    }
    let response = response.map_err(|fault| Refusal::unreadable_answer(&fault))?;
    let output = response["output"].as_array();
    let mut kept = List::new();
    for next in output.ok_or_else(|| Refusal::bad_answer("has no `output`"))? {
        let is_theirs = is_message(next) && next["role"] != "assistant";
        if is_theirs || review.keeps(0, "", std::slice::from_ref(next))? {
            kept.push(next);
        }
    }
    let mut response = fields(&response).clone().with("output", kept);
    review.check_fields(0, &mut response, &ENVELOPE)?;
    Ok(Some(response))
}

fn finish_reason(response: &Map, others: &[Value], calls: &[Value]) -> Text {
    match (response["status"].as_str(), text(&response["incomplete_details"]["reason"])) {
        (_, reason) if reason == "max_output_tokens" => "length".into(),
        (Some("incomplete"), reason) if !reason.is_empty() => reason.clone(),
        (Some(status @ ("incomplete" | "failed" | "cancelled")), _) => status.into(),
        _ if others.last().is_some_and(item::is_interim) => PAUSED.into(),
        _ if !calls.is_empty() => "tool_calls".into(),
        _ => "stop".into(),
    }
}

fn usage(response: &Map) -> Map {
    let usage = &response["usage"];
    api::usage(usage["input_tokens"].as_u64(), usage["output_tokens"].as_u64())
}

pub(super) fn text_part(text: &str) -> Map {
    object! { "type": "output_text", "text": text, "annotations": List::new() }
}

pub(super) fn message(text: &str) -> Value {
    object! {
        "type": "message",
        "id": format!("msg_{}", new_id()),
        "role": "assistant",
        "status": "completed",
        "content": vec![text_part(text)],
    }
    .into()
}

/// A call for the client. One that an editor made has no item's id, which the events of a stream need.
fn call_item(call: &Value) -> Map {
    match item::of_call(call) {
        item if item.get("id").is_some() => item,
        item => item.with("id", format!("fc_{}", new_id())).with("status", "completed"),
    }
}

pub fn of_answer(request: &BeforeLlm, answer: &Answer) -> Map {
    let text = (!answer.text.is_empty()).then(|| message(&answer.text));
    let cut_short = answer.finish_reason == "length";
    let usage = object! {
        "input_tokens": 0,
        "input_tokens_details": object! { "cached_tokens": 0 },
        "output_tokens": 0,
        "output_tokens_details": object! { "reasoning_tokens": 0 },
        "total_tokens": 0,
    };
    object! {
        "id": format!("resp_{}", request.request_id),
        "object": "response",
        "created_at": openai::now(),
        "model": &request.model,
        "status": if cut_short { "incomplete" } else { "completed" },
        "incomplete_details": cut_short.then(|| object! { "reason": "max_output_tokens" }),
        "output": calls::put(text, &answer.tool_calls, call_item),
        "parallel_tool_calls": true,
        "tool_choice": "auto",
        "tools": List::new(),
        "usage": usage,
    }
}
