//! Replaces personal data and keys with labels such as `[EMAIL]`, in prompts, messages, tool
//! results and answers.
//!
//! Answers are edited in `llm_chunk` alone, so they still stream.

mod memo;
mod scan;
mod streams;
mod values;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use praisonai_plugin_api::prelude::*;
use serde::Deserialize;

use memo::Memo;
pub use scan::Kind;
use scan::Redactor;
use streams::Streams;

export_plugin!(name = "pii_guardrail");

/// The options of `pii_guardrail`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Options {
    /// Kinds of data that are left as they are.
    pub ignore: Vec<Kind>,
}

/// The plugin's state.
#[derive(Default)]
pub struct PiiGuardrail {
    options: Options,
    memo: Memo,
    streams: Streams,
    redactions: [AtomicU64; Kind::ALL.len()],
    scanned: AtomicU64,
}

// The hooks run late, to see what other editors add.
#[plugin]
impl PiiGuardrail {
    /// A guardrail with these options.
    pub fn new(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    /// `text` with labels in place of what was found.
    #[query]
    pub fn redact(&self, text: &str) -> String {
        self.scan(&Context::new(), text).map_or_else(|| text.into(), String::from)
    }

    /// How many replacements of each kind have been made.
    #[query]
    pub fn redactions(&self) -> BTreeMap<Kind, u64> {
        let counts = self.redactions.iter().map(|count| count.load(Ordering::Relaxed));
        Kind::ALL.into_iter().zip(counts).collect()
    }

    /// How many bytes have been scanned. Text that is remembered is not scanned again.
    #[query]
    pub fn scanned_bytes(&self) -> u64 {
        self.scanned.load(Ordering::Relaxed)
    }

    #[hook(priority = 1000)]
    fn user_prompt_submit(&self, event: &UserPromptSubmit) -> Outcome {
        self.edit(event, "text", values::data)
    }

    #[hook(priority = 1000)]
    fn before_agent(&self, event: &BeforeAgent) -> Outcome {
        self.edit(event, "prompt", values::data)
    }

    #[hook(priority = 1000)]
    fn before_message(&self, event: &BeforeMessage) -> Outcome {
        self.edit(event, "message", values::message)
    }

    #[hook(priority = 1000)]
    fn before_llm(&self, event: &BeforeLlm) -> Outcome {
        self.edit(event, "messages", values::messages).and(self.edit(
            event,
            "params",
            values::params,
        ))
    }

    #[hook(priority = 1000)]
    fn after_tool(&self, event: &AfterTool) -> Outcome {
        self.edit(event, "tool_output", values::data)
    }

    #[hook(priority = 1000)]
    fn llm_chunk(&self, chunk: &LlmChunk) -> Result<Outcome, &'static str> {
        let mut redactor = self.streams.take(chunk.stream_id(), chunk.last())?;
        let passed = self.feed(chunk.context(), &mut redactor, chunk.text(), chunk.last());
        if !chunk.last() {
            self.streams.put(chunk.stream_id(), redactor);
        }
        Ok(passed.map_or(Outcome::proceed(), |text| chunk.set_text(text)))
    }

    fn edit(&self, event: &Event, field: &str, walk: values::Walk) -> Outcome {
        let context = event.context();
        let redact =
            |text: &Text| self.memo.recall(context.tenant(), text, || self.scan(context, text));
        walk(event.get(field), &redact).map_or(Outcome::proceed(), |value| event.set(field, value))
    }

    fn scan(&self, context: &Context, text: &str) -> Option<Text> {
        self.feed(context, &mut Redactor::default(), text, true)
    }

    /// What may be passed on now, unless that is just `text`.
    fn feed(
        &self,
        context: &Context,
        redactor: &mut Redactor,
        text: &str,
        last: bool,
    ) -> Option<Text> {
        self.scanned.fetch_add(text.len() as u64, Ordering::Relaxed);
        let passed = redactor.feed(text, last, &mut |kind| {
            let wanted = !self.options.ignore.contains(&kind);
            let counted = wanted && !context.is_replay();
            self.redactions[kind as usize].fetch_add(counted.into(), Ordering::Relaxed);
            wanted
        });
        (!std::ptr::eq(&*passed, text) && passed != text).then(|| passed.into())
    }
}
