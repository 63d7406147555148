//! Between the messages that plugins see and those of the client library.

use std::collections::HashMap;

use praisonai_host_base::surrogates::replace_lone_surrogates;
use praisonai_plugin_api::{Map, Value, message};
use rig_core::completion::{CompletionRequest, CompletionResponse, FinishReason, Reasoning};
use rig_core::message::{
    CallId, DocumentSourceKind, Image, ImageMediaType, Message, MimeType, ToolCall,
    ToolResultContent, UserContent,
};

use super::api::Api;
use super::offer::Offer;
use super::target::Target;
use super::{Answer, Effort, ErrorKind, ModelError, Request, reasoning, result};
use crate::Usage;

/// The most base64 in a request. Gemini takes 20 MB in all, and Anthropic 32 MB.
const MAX_IMAGE_BYTES: usize = 16 << 20;

pub(super) fn request(
    request: &Request,
    target: &Target,
) -> Result<(CompletionRequest, Offer), ModelError> {
    let (offer, tools) = Offer::of(&request.tools, target)?;
    let mut wire = CompletionRequest::from(messages(&request.messages, &offer, target)?);
    wire.tools = tools;
    wire.accept_unknown_finish_reasons = true;
    let mut params = request.params.clone();
    wire.temperature = params.remove("temperature").and_then(|it| it.as_f64());
    let max_tokens = params.remove("max_tokens").and_then(|it| it.as_u64());
    wire.max_tokens = max_tokens.or_else(|| target.default_max_tokens());
    // A word that we don't know goes to the provider as it is.
    if let Some(Ok(effort)) = params["reasoning_effort"].as_str().map(str::parse::<Effort>) {
        params.remove("reasoning_effort");
        wire.options.reasoning = effort.for_model(target, wire.max_tokens).filter(|reasoning| {
            let is_budget = matches!(reasoning, Reasoning::Budget { .. });
            !(is_budget && target.api == Api::Anthropic && began_unreasoned(&wire.chat_history))
        });
    }
    // OpenAI then keeps nothing, and returns the reasoning encrypted for us to keep.
    if target.api == Api::Responses && params["store"].is_null() {
        params.insert("store", false);
    }
    if !params.is_empty() {
        wire.additional_params = Some(plain(&params.into())?);
    }
    Ok((wire, offer))
}

/// Whether the tool steps since the last prompt begin with a reply that has no reasoning, as one
/// from a hook has none. Anthropic refuses a thinking budget for the rest of such a turn.
fn began_unreasoned(history: &[Message]) -> bool {
    let is_step = |message: &&Message| match message {
        Message::User { content } => matches!(content[..], [UserContent::ToolResult(_), ..]),
        _ => true,
    };
    let first = history.iter().rev().take_while(is_step).last();
    matches!(first, Some(Message::Assistant(turn)) if !reasoning::has_reasoning(&turn.content))
}

fn messages(
    messages: &[Value],
    offer: &Offer,
    target: &Target,
) -> Result<Vec<Message>, ModelError> {
    // Only Gemini has a place for a tool's result that is not text.
    let takes_json = target.api == Api::Gemini;
    let mut converted = Vec::with_capacity(messages.len());
    let mut calls = HashMap::new();
    let mut image_bytes =
        messages.iter().flat_map(result::images).map(|(_, data)| data.len()).sum();
    for entry in messages {
        let text = message::texts(entry).map(|text| text.as_str()).collect::<Vec<_>>().join("\n");
        match entry["role"].as_str().unwrap_or_default() {
            "system" | "developer" => converted.push(Message::system(text)),
            "user" => converted.push(Message::user(text)),
            "assistant" => {
                let mut own_calls = Vec::new();
                for call in entry["tool_calls"].as_array().into_iter().flatten() {
                    let (id, function) =
                        (call["id"].as_str().unwrap_or_default(), &call["function"]);
                    let arguments = function["arguments"].to_text();
                    let arguments = replace_lone_surrogates(arguments.as_bytes());
                    let name = function["name"].as_str().unwrap_or_default();
                    let function = offer.sent_call(name, &String::from_utf8_lossy(&arguments))?;
                    calls.insert(id, function.name.clone());
                    own_calls.push(ToolCall::from_wire(id, function));
                }
                if !text.is_empty() || !own_calls.is_empty() {
                    let turn = reasoning::turn(entry, &text, own_calls, target);
                    converted.push(Message::Assistant(turn));
                }
            }
            "tool" => {
                let id = entry["tool_call_id"].as_str().unwrap_or_default();
                let name = calls.get(id).ok_or_else(|| malformed("a result of no call"))?.clone();
                let content = result_content(entry, text, takes_json, &mut image_bytes);
                let result = UserContent::tool_result(CallId::from_wire(id), name, content);
                // The results of one reply go back as one message.
                match converted.last_mut() {
                    Some(Message::User { content })
                        if matches!(content[..], [UserContent::ToolResult(_), ..]) =>
                    {
                        content.push(result)
                    }
                    _ => converted.push(result.into()),
                }
            }
            _ => return Err(malformed("a message with no known role")),
        }
    }
    Ok(converted)
}

/// Where a model takes no image in a result, the client library moves it to a user message.
/// `image_bytes` counts the images from here on, of which only the newest that fit are sent.
fn result_content(
    message: &Value,
    text: String,
    takes_json: bool,
    image_bytes: &mut usize,
) -> Vec<ToolResultContent> {
    let is_json = takes_json && message[result::STRUCTURED].as_bool() == Some(true);
    let json = is_json.then(|| serde_json::from_str(&text).ok()).flatten();
    let text = json
        .map_or_else(|| ToolResultContent::text(text), |value| ToolResultContent::Json { value });
    let images = result::images(message).map(|(mime_type, base64)| {
        let fits = *image_bytes <= MAX_IMAGE_BYTES;
        *image_bytes -= base64.len();
        if !fits {
            return ToolResultContent::text("[An older image is left out, to make room.]");
        }
        ToolResultContent::Image(Image {
            data: DocumentSourceKind::Base64(base64.into()),
            media_type: ImageMediaType::from_mime_type(mime_type),
            ..Image::default()
        })
    });
    [text].into_iter().chain(images).collect()
}

pub(super) fn plain(value: &Value) -> Result<serde_json::Value, ModelError> {
    serde_json::to_value(value).map_err(|_| malformed("a number that is out of range"))
}

pub(super) fn malformed(what: &str) -> ModelError {
    let message =
        format!("The request holds {what}. Run with --trace to see which plugin edits it.");
    ModelError::new(ErrorKind::Invalid, message)
}

/// Without `with_text`, the text has been passed on already.
pub(super) fn answer(response: &CompletionResponse, offer: &Offer, with_text: bool) -> Answer {
    let tool_calls = response.tool_calls().map(|ToolCall { id, function, .. }| {
        let (name, arguments) = offer.own_call(function);
        let function = Map::from([("name", name), ("arguments", &arguments)]);
        Map::from([("id", &*id.wire()), ("type", "function")]).with("function", function)
    });
    let finish_reason = match response.finish_reason() {
        None | Some(FinishReason::Stop) => "stop".into(),
        Some(FinishReason::ToolCalls) => "tool_calls".into(),
        Some(FinishReason::Length) => "length".into(),
        Some(FinishReason::ContentFilter) => "content_filter".into(),
        Some(FinishReason::Other(reason)) => reason.into(),
        Some(_) => "other".into(),
    };
    let usage = Usage {
        input_tokens: response.usage.input_tokens.unwrap_or_default(),
        output_tokens: response.usage.output_tokens.unwrap_or_default(),
    };
    let text = if with_text { response.text().into() } else { Default::default() };
    Answer { text, tool_calls: tool_calls.collect(), finish_reason, usage: usage.into() }
}
