//! One stream of text through the `llm_chunk` hooks.

use praisonai_plugin_api::Text;
use praisonai_plugin_api::events::payload::LlmChunk;
use praisonai_plugin_api::events::{Ending, Payload};

use crate::action::Action;
use crate::denial::Denial;
use crate::dispatch::Dispatch;
use crate::id::new_id;
use crate::registry::Registry;
use crate::scope::Scope;

/// Passes the pieces of one text through the `llm_chunk` hooks. A [`ModelCall`](crate::ModelCall)
/// has one for its answer; other text from a model, such as its reasoning, gets one of its own.
///
/// Once it is denied, it stays denied. If it is dropped before its last piece, editors get an
/// empty one, so that they can let go of what they hold.
#[derive(Debug)]
pub struct TextStream {
    registry: Registry,
    scope: Scope,
    id: Text,
    signed: bool,
    denial: Option<Denial>,
    /// Whether a hook may be waiting for the last piece.
    open: bool,
    difference: Difference,
}

/// How the text that has come out of a stream differs from what was fed.
#[derive(Debug, Default)]
pub(crate) struct Difference {
    /// What has been fed, and is yet to come out.
    held: String,
    diverged: bool,
}

impl Difference {
    pub(crate) fn add(&mut self, fed: &str, passed: &str) {
        if !self.diverged {
            self.held.push_str(fed);
            self.diverged = !self.held.starts_with(passed);
            self.held.drain(..if self.diverged { self.held.len() } else { passed.len() });
        }
    }

    /// Whether they differ in a way that no later piece can make up for.
    pub(crate) fn has_diverged(&self) -> bool {
        self.diverged
    }

    pub(crate) fn exists(&self) -> bool {
        self.diverged || !self.held.is_empty()
    }
}

impl Registry {
    /// Starts a stream of text.
    pub fn text_stream(&self, scope: &Scope) -> TextStream {
        let id = if self.must_fire::<LlmChunk>(scope) { new_id() } else { Text::new() };
        let (registry, scope) = (self.clone(), scope.clone());
        TextStream {
            registry,
            scope,
            id,
            signed: false,
            denial: None,
            open: false,
            difference: Difference::default(),
        }
    }
}

impl TextStream {
    /// Tells the hooks that this text is thinking which its provider signs.
    pub fn mark_signed(&mut self) {
        self.signed = true;
    }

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
        self.difference.exists()
    }

    fn chunk(&self, text: Text, last: bool) -> LlmChunk {
        LlmChunk { stream_id: self.id.clone(), text, last, signed: self.signed }
    }

    fn feed(&mut self, text: Text, last: bool) -> Result<Text, Denial> {
        if let Some(denial) = &self.denial {
            return Err(denial.clone());
        }
        self.open = true;
        let mut chunk = self.chunk(text.clone(), last);
        let passed = self.registry.emit(&self.scope, &mut chunk);
        let passed = passed.inspect_err(|denial| self.denial = Some(denial.clone()))?;
        self.open = !last;
        if passed.edited || self.difference.exists() {
            self.difference.add(&text, &chunk.text);
        }
        Ok(chunk.text)
    }
}

impl Drop for TextStream {
    fn drop(&mut self) {
        if self.open && self.registry.has_hooks::<LlmChunk>() {
            let mut fields = self.chunk(Text::new(), true).lend();
            let chain = self.registry.chain::<LlmChunk>();
            let action = Action::new(&self.registry, &self.scope, None);
            let hooks = Dispatch::new(&action, chain, &mut fields);
            let ending = self.denial.as_ref().map_or(Ending::Cancelled, Denial::ending);
            action.enter(|| {
                hooks.notify(&chain.editors, None);
                hooks.notify(&chain.guards, None);
                hooks.run_observers(Some(ending));
            });
        }
    }
}
