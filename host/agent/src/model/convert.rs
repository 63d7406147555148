//! Between the messages that plugins see and those of the client library.

use std::collections::HashMap;

use praisonai_host_base::surrogates::replace_lone_surrogates;
use praisonai_plugin_api::{Map, Value, message};
use rig_core::completion::{CompletionRequest, CompletionResponse, FinishReason, ToolDefinition};
use rig_core::message::{
    AssistantContent, CallId, DocumentSourceKind, Image, ImageMediaType, Message, MimeType,
    ToolCall, ToolFunction, ToolName, ToolResultContent, UserContent,
};

use super::{Answer, ErrorKind, ModelError, Request, result};
use crate::Usage;

/// The most base64 in a request. Gemini takes 20 MB in all, and Anthropic 32 MB.
const MAX_IMAGE_BYTES: usize = 16 << 20;

/// `takes_json` says whether the API has a place for a tool's result that is not text.
pub(super) fn request(
    request: &Request,
    takes_json: bool,
) -> Result<CompletionRequest, ModelError> {
    let mut wire = CompletionRequest::from(messages(&request.messages, takes_json)?);
    wire.tools = request.tools.iter().map(definition).collect::<Result<_, _>>()?;
    wire.accept_unknown_finish_reasons = true;
    let mut params = request.params.clone();
    wire.temperature = params.remove("temperature").and_then(|it| it.as_f64());
    wire.max_tokens = params.remove("max_tokens").and_then(|it| it.as_u64());
    if !params.is_empty() {
        wire.additional_params = Some(plain(&params.into())?);
    }
    Ok(wire)
}

fn messages(messages: &[Value], takes_json: bool) -> Result<Vec<Message>, ModelError> {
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
                let mut content =
                    Vec::from_iter((!text.is_empty()).then(|| AssistantContent::text(text)));
                for call in entry["tool_calls"].as_array().into_iter().flatten() {
                    let (id, name) =
                        (call["id"].as_str().unwrap_or_default(), name(&call["function"])?);
                    calls.insert(id, name.clone());
                    let arguments = call["function"]["arguments"].to_text();
                    let arguments = replace_lone_surrogates(arguments.as_bytes());
                    let function = ToolFunction::parse(name, &String::from_utf8_lossy(&arguments));
                    content.push(AssistantContent::ToolCall(ToolCall::from_wire(id, function)));
                }
                if !content.is_empty() {
                    converted.push(content.into());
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

fn definition(tool: &Value) -> Result<ToolDefinition, ModelError> {
    let parameters = match &tool["parameters"] {
        Value::Null => serde_json::json!({"type": "object", "properties": {}}),
        schema => plain(schema)?,
    };
    let description = tool["description"].as_str().unwrap_or_default();
    Ok(ToolDefinition::new(name(tool)?, description, parameters))
}

fn name(tool: &Value) -> Result<ToolName, ModelError> {
    ToolName::new(tool["name"].as_str().unwrap_or_default())
        .map_err(|_| malformed("a tool with no name"))
}

fn plain(value: &Value) -> Result<serde_json::Value, ModelError> {
    serde_json::to_value(value).map_err(|_| malformed("a number that is out of range"))
}

fn malformed(what: &str) -> ModelError {
    let message =
        format!("The request holds {what}. Run with --trace to see which plugin edits it.");
    ModelError::new(ErrorKind::Invalid, message)
}

/// Without `with_text`, the text has been passed on already. The error is the provider's words.
pub(super) fn answer(response: &CompletionResponse, with_text: bool) -> Result<Answer, String> {
    if let Some(cause) = response.error.as_ref().or(response.aborted.as_ref()) {
        return Err(cause.clone());
    }
    let tool_calls = response.tool_calls().map(|ToolCall { id, function, .. }| {
        let arguments = function.invalid_arguments.clone();
        let arguments = arguments.unwrap_or_else(|| function.arguments_value().to_string());
        let function = Map::from([("name", function.name.as_str()), ("arguments", &arguments)]);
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
    Ok(Answer { text, tool_calls: tool_calls.collect(), finish_reason, usage: usage.into() })
}
