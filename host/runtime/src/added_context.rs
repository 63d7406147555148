//! How the model gets the context that editors add to a prompt or a result.

use praisonai_host_base::text::clip;
use praisonai_plugin_api::{Text, Value};

/// The most bytes of `added_context` that the model gets from one event.
const MAX_ADDED_CONTEXT: usize = 64 << 10;

/// A text, followed by what editors added for the model to read with it, a paragraph for each.
pub fn with_added_context(text: Text, added: &[Value]) -> Text {
    let added = added.iter().filter(|it| !it.is_null()).map(Value::to_text);
    let added = Vec::from_iter(added.filter(|it| !it.is_empty())).join("\n\n");
    match clip(&added, MAX_ADDED_CONTEXT) {
        added if added.is_empty() => text,
        added if text.is_empty() => added.into(),
        added => format!("{text}\n\n{added}").into(),
    }
}
