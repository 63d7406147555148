//! Keeps what others write from filling the model's context.

use std::borrow::Cow;

use praisonai_plugin_api::{List, Text, Value};

/// The most bytes of `added_context` that the model gets from one event.
const MAX_ADDED_CONTEXT: usize = 64 << 10;

/// At most about `limit` bytes of a text: its start and its end, and a line that says so.
pub(crate) fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let head = &text[..text.floor_char_boundary(limit / 2)];
    let tail = &text[text.ceil_char_boundary(text.len() - limit / 2)..];
    let cut = text.len() - head.len() - tail.len();
    format!("{head}\n[{cut} bytes are left out here]\n{tail}").into()
}

/// A text, followed by what editors added for the model to read with it.
pub(crate) fn with_context(text: Text, added: &List) -> Text {
    if added.is_empty() {
        return text;
    }
    let added = paragraphs(added.iter().map(Value::to_text));
    paragraphs([text, clip(&added, MAX_ADDED_CONTEXT).into()])
}

/// The texts that are not empty, with blank lines between them.
pub(crate) fn paragraphs(texts: impl IntoIterator<Item = Text>) -> Text {
    let texts: Vec<_> = texts.into_iter().filter(|text| !text.is_empty()).collect();
    texts.join("\n\n").into()
}
