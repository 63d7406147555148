//! One stream of text through the `llm_chunk` hooks.

use std::sync::Arc;

use praisonai_plugin_api::Text;
use praisonai_plugin_api::events::payload::LlmChunk;
use praisonai_plugin_api::events::{Ending, Payload};

use super::pass::Pass;
use super::{Denial, Scope, new_id};
use crate::Snapshot;

/// Passes the pieces of one text through the `llm_chunk` hooks. A [`ModelCall`](super::ModelCall)
/// has one for its answer; other text from a model, such as its reasoning, gets one of its own.
///
/// Once it is denied, it stays denied. If it is dropped before its last piece, editors get an
/// empty one, so that they can let go of what they hold.
#[derive(Debug)]
pub struct TextStream {
    snapshot: Arc<Snapshot>,
    scope: Scope,
    id: Text,
    denial: Option<Denial>,
    /// Whether a hook may be waiting for the last piece.
    open: bool,
    /// What was fed and what came out differ if this is not empty, or if `diverged` is set.
    held: String,
    diverged: bool,
}

impl Snapshot {
    /// Starts a stream of text.
    pub fn text_stream(self: &Arc<Self>, scope: &Scope) -> TextStream {
        let id = if self.must_fire::<LlmChunk>(scope) { new_id() } else { Text::new() };
        let (snapshot, scope) = (self.clone(), scope.clone());
        TextStream {
            snapshot,
            scope,
            id,
            denial: None,
            open: false,
            held: String::new(),
            diverged: false,
        }
    }
}

impl TextStream {
    /// Feeds a piece, and returns the text that has passed, which may be less or more.
    pub fn piece(&mut self, text: impl Into<Text>) -> Result<Text, Denial> {
        self.feed(text.into(), false)
    }

    /// Feeds the last piece, which may be empty, and returns all that is left.
    pub fn last(&mut self, text: impl Into<Text>) -> Result<Text, Denial> {
        self.feed(text.into(), true)
    }

    /// Whether what has come out differs from what was fed. Holding text back is no change.
    pub fn was_edited(&self) -> bool {
        self.diverged || !self.held.is_empty()
    }

    fn feed(&mut self, text: Text, last: bool) -> Result<Text, Denial> {
        if let Some(denial) = &self.denial {
            return Err(denial.clone());
        }
        self.open = true;
        let mut chunk = LlmChunk { stream_id: self.id.clone(), text: text.clone(), last };
        let passed = self.snapshot.emit(&self.scope, &mut chunk);
        let passed = passed.inspect_err(|denial| self.denial = Some(denial.clone()))?;
        self.open = !last;
        if !self.diverged && (passed.edited || !self.held.is_empty()) {
            self.held.push_str(&text);
            self.diverged = !self.held.starts_with(&*chunk.text);
            self.held.drain(..if self.diverged { self.held.len() } else { chunk.text.len() });
        }
        Ok(chunk.text)
    }
}

impl Drop for TextStream {
    fn drop(&mut self) {
        if self.open && self.snapshot.has_hooks::<LlmChunk>() {
            let mut fields =
                LlmChunk { stream_id: self.id.clone(), text: Text::new(), last: true }.lend();
            let chain = &self.snapshot.chains[LlmChunk::INDEX];
            let mut pass = Pass::new(chain, &self.scope, &mut fields);
            pass.tell(&chain.editors, None);
            pass.tell(&chain.guards, None);
            pass.observe(Some(self.denial.as_ref().map_or(Ending::Cancelled, Denial::ending)));
        }
    }
}
