//! The cache key of a model request.

use std::fmt;

use praisonai_plugin_api::prelude::*;
use sha2::{Digest, Sha256};

/// Parameters that affect how an answer is sent, and not its content.
const TRANSPORT: [&str; 2] = ["stream", "stream_options"];

/// The SHA-256 of the tenant, the model, the parameters, the tools and every message.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Key([u8; 32]);

impl Key {
    /// The key of a `before_llm` or an `after_llm`, unless the cache can't serve such a request.
    pub fn of(event: &Event) -> Option<Self> {
        let params = event.get("params").as_object().unwrap_or(Map::empty());
        if wants_more_than_is_kept(params) {
            return None;
        }
        let mut params: Vec<_> =
            params.iter().filter(|(name, _)| !TRANSPORT.contains(&name.as_str())).collect();
        params.sort_by_key(|(name, _)| *name);

        let mut hash = Sha256::new();
        feed_text(&mut hash, b's', event.context().tenant());
        ["model", "tools", "messages"].iter().for_each(|name| feed(&mut hash, event.get(name)));
        feed_entries(&mut hash, params.into_iter());
        Some(Self(hash.finalize().into()))
    }
}

/// Whether a request needs more than the cache stores, which is the text and tool calls of one
/// answer. It does not store other choices, probabilities, audio or signed thinking. A request with
/// an `operation`, such as counting tokens, does not ask for an answer.
fn wants_more_than_is_kept(params: &Map) -> bool {
    params["n"].as_f64().is_some_and(|choices| choices != 1.0)
        || params["logprobs"].as_bool() == Some(true)
        || !params["audio"].is_null()
        || !params["operation"].is_null()
        || params["thinking"]["type"].as_str().is_some_and(|kind| kind != "disabled")
}

/// Each value starts with its kind and length, so no two feed the same bytes.
fn feed(hash: &mut Sha256, value: &Value) {
    match value {
        Value::Null => hash.update(b"n"),
        Value::Bool(flag) => hash.update(if *flag { b"t" } else { b"f" }),
        Value::Number(number) => feed_text(hash, b'd', number.as_str()),
        Value::String(text) => feed_text(hash, b's', text),
        Value::Array(items) => {
            feed_head(hash, b'a', items.len());
            items.iter().for_each(|item| feed(hash, item));
        }
        Value::Object(map) => feed_entries(hash, map.iter()),
    }
}

fn feed_entries<'a>(
    hash: &mut Sha256,
    entries: impl ExactSizeIterator<Item = (&'a Text, &'a Value)>,
) {
    feed_head(hash, b'o', entries.len());
    for (name, value) in entries {
        feed_text(hash, b's', name);
        feed(hash, value);
    }
}

fn feed_text(hash: &mut Sha256, kind: u8, text: &str) {
    feed_head(hash, kind, text.len());
    hash.update(text);
}

fn feed_head(hash: &mut Sha256, kind: u8, len: usize) {
    hash.update([kind]);
    hash.update((len as u64).to_le_bytes());
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
