//! An unstreamed message, or the blocks that a stream has held back.

use std::collections::HashSet;

use praisonai_host::dispatch::Answer;
use praisonai_host::payload::BeforeLlm;
use praisonai_plugin_api::{List, Map, Text, Value};

use super::blocks::{UNSIGNED, put_calls, take_calls};
use crate::json::{fields, has_more_than, object, text};
use crate::parts::{self, is_blank, text_part};
use crate::refusal::Refusal;
use crate::review::Review;
use crate::wire::api;

/// The fields of a message that are judged by other means, or hold no model's text.
pub(super) const ENVELOPE: [&str; 5] =
    ["content", "usage", "model", "stop_reason", "stop_sequence"];
/// Each stop reason with the word that plugins know it by.
const REASONS: [(&str, &str); 5] = [
    ("end_turn", "stop"),
    ("stop_sequence", "stop"),
    ("tool_use", "tool_calls"),
    ("max_tokens", "length"),
    ("model_context_window_exceeded", "length"),
];

pub fn review(review: &mut Review, message: &mut Map) -> Result<(), Refusal> {
    let original = message["content"].as_array();
    let original = original.ok_or_else(|| Refusal::bad_answer("has no `content`"))?.clone();
    let mut content = review_blocks(review, &original, message, |blocks| blocks)?;
    if content != *original {
        content.retain(|block| !is_blank(block));
        message.insert("content", content);
    }
    review.check_fields(0, message, &ENVELOPE)
}

/// Ends the answer with these blocks, and returns them as they have passed. `message` has the usage
/// and the stop reason, which is changed if it no longer fits. `with_sent` puts the blocks that have
/// been sent already before those that it is given.
pub(super) fn review_blocks(
    review: &mut Review,
    blocks: &[Value],
    message: &mut Map,
    with_sent: impl FnOnce(Vec<Value>) -> Vec<Value>,
) -> Result<Vec<Value>, Refusal> {
    let (others, tool_calls) = take_calls(blocks);
    let reason = text(&message["stop_reason"]);
    let known_reason = REASONS.iter().find(|(theirs, _)| reason == theirs);
    let answer = Answer {
        text: Text::new(),
        tool_calls: tool_calls.clone(),
        finish_reason: known_reason.map_or_else(|| reason.clone(), |(_, ours)| (*ours).into()),
        usage: usage(&message["usage"]),
    };
    review.note_extras(*reason == "stop_sequence" || others.iter().any(has_extras));
    review.note_extras(has_later_text(blocks));
    let (edited, passed) = review.finish_parts(0, others.clone(), answer)?;
    if let Some(reason) = passed.finish_reason {
        message.insert("stop_reason", stop_reason(reason));
    }
    let (mut kept, mut lost_calls) = (Vec::new(), HashSet::new());
    for block in &edited {
        match review_block(review, block)? {
            Some(block) => kept.push(block),
            None => lost_calls.extend(server_call(block)),
        }
    }
    // The API refuses a history that has only one of a server tool's call and its result.
    kept.retain(|block| server_call(block).is_none_or(|id| !lost_calls.contains(id)));
    if let Some(asked) = &passed.asked {
        let (content, calls) = take_calls(&with_sent(put_calls(kept.clone(), asked)));
        review.keep_reply(vec![parts::reply(content, calls).into()]);
    }
    if kept == others && passed.tool_calls == tool_calls {
        return Ok(blocks.to_vec());
    }
    Ok(put_calls(kept, &passed.tool_calls))
}

/// Whether text follows another block. An editor's answer has one text, before its calls.
fn has_later_text(blocks: &[Value]) -> bool {
    blocks.iter().skip(1).any(|block| block["type"] == "text")
}

/// Whether a block is anything but plain text.
pub(super) fn has_extras(block: &Value) -> bool {
    block["type"] != "text" || has_more_than(fields(block), &["type", "text"])
}

fn server_call(block: &Value) -> Option<&Text> {
    block["tool_use_id"].as_text().or(block["id"].as_text())
}

/// Judges what a block holds beside the answer's text.
fn review_block(review: &mut Review, block: &Value) -> Result<Option<Value>, Refusal> {
    let mut own = fields(block).clone();
    match (block["type"].as_str(), &block["text"]) {
        (Some("text"), Value::String(_)) => review.check_fields(0, &mut own, &["text"])?,
        (Some("thinking"), _) => {
            if !text(&block["signature"]).is_empty() {
                review.open_signed(0, "thinking")?;
            }
            if let (thinking, true) = review.aside(0, "thinking", text(&block["thinking"]))? {
                own = own.with("thinking", thinking).with("signature", UNSIGNED);
            }
            review.check_fields(0, &mut own, &["thinking"])?;
        }
        _ if review.keeps(0, "", std::slice::from_ref(block))? => {}
        _ => return Ok(None),
    }
    Ok(Some(own.into()))
}

/// Tokens that were read from or written to the prompt cache are input too, as OpenAI counts them.
fn usage(usage: &Value) -> Map {
    let kinds = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    let input = kinds.iter().filter_map(|kind| usage[*kind].as_u64()).reduce(u64::saturating_add);
    api::usage(input, usage["output_tokens"].as_u64())
}

fn stop_reason(reason: &str) -> &str {
    REASONS.iter().find(|(_, ours)| *ours == reason).map_or(reason, |(theirs, _)| theirs)
}

pub fn of_answer(request: &BeforeLlm, answer: &Answer) -> Map {
    let text = (!answer.text.is_empty()).then(|| text_part(&answer.text));
    object! {
        "id": format!("msg_{}", request.request_id),
        "type": "message",
        "role": "assistant",
        "model": &request.model,
        "content": List::from(put_calls(text, &answer.tool_calls)),
        "stop_reason": stop_reason(&answer.finish_reason),
        "stop_sequence": Value::Null,
        "usage": object! { "input_tokens": 0, "output_tokens": 0 },
    }
}

pub fn error(refusal: &Refusal) -> Map {
    let kind = match refusal.status.as_u16() {
        401 => "authentication_error",
        403 => "permission_error",
        404 => "not_found_error",
        413 => "request_too_large",
        429 => "rate_limit_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    let mut error = object! { "type": kind, "message": &refusal.message };
    if refusal.is_plugins() {
        // Without this code, Claude Code tries the request again with each of its older models.
        error.insert("code", "policy_blocked");
    }
    object! { "type": "error", "error": error }
}
