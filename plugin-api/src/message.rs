//! Messages of a conversation.
//!
//! Whatever the provider, a message is an object in the shape of OpenAI's Chat Completions:
//!
//! | Key | Value |
//! |---|---|
//! | `role` | `system`, `user`, `assistant` or `tool` |
//! | `content` | A string, null, or a list of parts; a part with text has it under `text` |
//! | `tool_calls` | A list of `{id, type, function: {name, arguments}}`, the arguments as JSON text |
//! | `tool_call_id` | In a `tool` message, the call that it answers |
//!
//! The gateway shows text that lies elsewhere in a message, such as reasoning or a document's, as a
//! text part with a `lifted_from` key. An editor keeps that key, so that the text goes back there.
//!
//! Our agent keeps a reply's reasoning under `reasoning`, and sends it only to the model that wrote it.
//!
//! Other keys and other kinds of part pass through untouched.

use crate::{Map, Text, Value};

/// A message with plain text.
pub fn new(role: &str, content: impl Into<Text>) -> Value {
    Map::from([("role", Value::from(role)), ("content", content.into().into())]).into()
}

/// Each piece of text in a message's content.
pub fn texts(message: &Value) -> impl Iterator<Item = &Text> {
    let content = &message["content"];
    let parts = content.as_array().into_iter().flatten();
    content.as_text().into_iter().chain(parts.filter_map(|part| part["text"].as_text()))
}
