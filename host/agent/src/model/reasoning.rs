//! A reply's reasoning, which its provider wants back with the tool results.
//!
//! An assistant message has it under [`KEY`]: the model that wrote it, and the reply's blocks in
//! order. Blocks for the reply's text and calls hold only a place and the provider's signature, so
//! a hook that edits the message leaves no copy of the original.

use praisonai_host::Denial;
use praisonai_plugin_api::{Map, Value};
use rig_core::completion::CompletionResponse;
use rig_core::message::{AssistantContent, AssistantMessage, Origin, Reasoning, ToolCall};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::api::Api;
use super::target::Target;
use crate::Run;

/// The key of a message.
pub(crate) const KEY: &str = "reasoning";

/// The keys of a text or a call that a provider wants back. Each but the first two is a reason to
/// keep the blocks of a reply that has no reasoning.
const MARKS: [&str; 6] =
    ["id", "type", "phase", "thoughtSignature", "extra_content", "provider_specific_fields"];
/// Stands in for reasoning that a server demands and we don't have. DeepSeek refuses an empty one.
const MISSING: &str = "(not recorded)";

type Marks = serde_json::Map<String, serde_json::Value>;

#[derive(Serialize, Deserialize)]
struct Kept {
    model: String,
    api: String,
    origin: Origin,
    blocks: Vec<Block>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Block {
    Reasoning(Reasoning),
    Text { bytes: usize, marks: Marks },
    Call { id: String, marks: Marks },
}

/// What is to be kept of a reply beside its text and its calls, if anything.
pub(super) fn of(response: &CompletionResponse, target: &Target) -> Option<Map> {
    let blocks = response.choice.iter().filter_map(|block| {
        let item = block.native_item().and_then(|item| item.as_object()).into_iter().flatten();
        let marks = item.filter(|(key, value)| MARKS.contains(&key.as_str()) && !value.is_null());
        let marks = marks.map(|(key, value)| (key.clone(), value.clone())).collect();
        match block {
            AssistantContent::Reasoning(reasoning) => Some(Block::Reasoning(reasoning.clone())),
            AssistantContent::Text(text) => Some(Block::Text { bytes: text.text.len(), marks }),
            AssistantContent::ToolCall(call) => {
                Some(Block::Call { id: call.id.wire().into(), marks })
            }
            _ => None,
        }
    });
    let blocks: Vec<_> = blocks.collect();
    blocks.iter().find(|block| match block {
        Block::Reasoning(_) => true,
        Block::Text { marks, .. } | Block::Call { marks, .. } => {
            MARKS[2..].iter().any(|key| marks.contains_key(*key))
        }
    })?;
    let origin = Origin { response_id: None, response_model: None, ..response.origin.clone() };
    let kept = Kept { model: target.name.clone(), api: target.api.name().into(), origin, blocks };
    Value::encode(&kept).ok()?.as_object().cloned()
}

/// Passes each text of the reasoning through `llm_chunk`, as a stream of its own. An edited block
/// loses the provider's copy of it, which holds the original.
pub(super) fn review(reasoning: &mut Map, run: &Run) -> Result<(), Denial> {
    let blocks = reasoning.get_mut("blocks").and_then(Value::as_array_mut);
    for block in blocks.into_iter().flat_map(|blocks| blocks.as_mut_slice()) {
        let Some(text) = block["text"].as_text().filter(|text| !text.is_empty()).cloned() else {
            continue;
        };
        let mut stream = run.snapshot.text_stream(&run.scope);
        if !block["native"]["item"]["signature"].is_null() {
            stream.mark_signed();
        }
        let passed = stream.last(text.clone())?;
        if passed != text {
            *block = edited(block, &passed).into();
        }
    }
    Ok(())
}

/// The client library rebuilds a block whose fingerprint no longer fits its text. For that it needs
/// only the item's id and, in Chat Completions, the name of its field.
fn edited(block: &Value, text: &str) -> Map {
    let item = block["native"]["item"].as_object().into_iter().flat_map(Map::iter);
    let item = item.filter_map(|(key, value)| match key.as_str() {
        "type" | "id" | "encrypted_content" => Some((key, value.clone())),
        "reasoning_content" | "reasoning" => Some((key, "".into())),
        _ => None,
    });
    let native = Map::from([("item", item.collect::<Map>())]);
    let native = native.with("fingerprint", &block["native"]["fingerprint"]);
    Map::from([("type", "reasoning"), ("text", text)]).with("native", native)
}

/// The bytes of reasoning in a message, which take up context too.
pub(crate) fn size(message: &Value) -> usize {
    let blocks = message[KEY]["blocks"].as_array().into_iter().flatten();
    blocks.filter_map(|block| block["text"].as_str()).map(str::len).sum()
}

/// An assistant turn with this text and these calls, and the reasoning of `message` if `target`
/// wrote it. No other model is sent that reasoning.
pub(super) fn turn(
    message: &Value,
    text: &str,
    mut calls: Vec<ToolCall>,
    target: &Target,
) -> AssistantMessage {
    let kept = target.own_reasoning(message).and_then(|kept| kept.decode::<Kept>().ok());
    let (mut origin, blocks) =
        kept.map(|kept| (Some(kept.origin), kept.blocks)).unwrap_or_default();
    let lengths =
        blocks.iter().map(|it| if let Block::Text { bytes, .. } = it { *bytes } else { 0 });
    // An edited text can't be divided as it was, so its first block gets all of it.
    let is_divisible = lengths.fold(0, usize::saturating_add) == text.len();
    let (mut content, mut rest, mut is_first_call) = (Vec::new(), text, true);
    for block in blocks {
        match block {
            // Anthropic takes no thinking without its signature, and it is no part of the answer.
            Block::Reasoning(it) if target.api == Api::Anthropic && !is_unchanged(&it) => {}
            Block::Reasoning(reasoning) => content.push(AssistantContent::Reasoning(reasoning)),
            Block::Text { bytes, marks } => {
                let divided = rest.split_at_checked(bytes).filter(|_| is_divisible);
                let (own, later) = divided.unwrap_or((rest, ""));
                rest = later;
                if !own.is_empty() || bytes == 0 && marks.contains_key("thoughtSignature") {
                    content.push(marked_text(own, marks, target.api));
                }
            }
            Block::Call { id, marks } => {
                if let Some(position) = calls.iter().position(|call| call.id.wire() == id) {
                    let is_first = std::mem::take(&mut is_first_call);
                    content.push(marked_call(calls.remove(position), marks, is_first, target.api));
                }
            }
        }
    }
    if !rest.is_empty() {
        let first_call = content.iter().position(|it| matches!(it, AssistantContent::ToolCall(_)));
        content.insert(first_call.unwrap_or(content.len()), AssistantContent::text(rest));
    }
    content.extend(calls.into_iter().map(AssistantContent::ToolCall));
    if target.needs_reasoning_content() && !has_reasoning(&content) {
        let missing = AssistantContent::Reasoning(Reasoning::new(MISSING));
        content.insert(0, missing.with_native(json!({"reasoning_content": MISSING})));
        origin = Some(Origin::new("openai.chat", "openai", target.model()));
    }
    AssistantMessage::new(content).with_origin(origin)
}

pub(super) fn has_reasoning(content: &[AssistantContent]) -> bool {
    content.iter().any(|block| matches!(block, AssistantContent::Reasoning(_)))
}

fn is_unchanged(reasoning: &Reasoning) -> bool {
    AssistantContent::Reasoning(reasoning.clone()).native_item().is_some()
}

fn marked_text(text: &str, marks: Marks, api: Api) -> AssistantContent {
    let block = AssistantContent::text(text);
    let own = match api {
        Api::Responses if marks.contains_key("id") => json!({
            "type": "message", "role": "assistant", "status": "completed",
            "content": [{"type": "output_text", "text": text, "annotations": []}],
        }),
        Api::Gemini => json!({"text": text}),
        _ => return block,
    };
    block.with_native(with_marks(own, marks))
}

fn marked_call(call: ToolCall, marks: Marks, is_first: bool, api: Api) -> AssistantContent {
    let (name, arguments) = (call.function.name.as_str(), call.function.arguments_value());
    let own = match api {
        Api::Responses => Some(json!({
            "type": "function_call", "call_id": call.id.wire(),
            "name": name, "arguments": arguments.to_string(),
        })),
        // Gemini signs a reply's first call. If a hook removed that one, the client library gives
        // the next the placeholder that Google documents.
        Api::Gemini if is_first && !marks.contains_key("thoughtSignature") => None,
        Api::Gemini => Some(json!({"functionCall": {"name": name, "args": arguments}})),
        Api::Chat | Api::Ollama => Some(json!({"type": "function"})),
        Api::Anthropic => None,
    };
    let block = AssistantContent::ToolCall(call);
    match own {
        Some(own) => block.with_native(with_marks(own, marks)),
        None => block,
    }
}

fn with_marks(mut item: serde_json::Value, marks: Marks) -> serde_json::Value {
    marks.into_iter().for_each(|(key, value)| item[key] = value);
    item
}
