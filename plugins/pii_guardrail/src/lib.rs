//! Hides personal data and secrets from the model behind labels such as `[EMAIL_3kq7m2xw9fhd]`, and
//! puts the values back where the model uses a label in a tool call.
//!
//! Answers are edited in `llm_chunk` alone, so they still stream.

mod ids;
mod keys;
mod known;
mod mangled;
mod memo;
mod options;
mod place;
mod redact;
mod restore;
mod streams;
mod values;
mod vault;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering;

use praisonai_plugin_api::prelude::*;

pub use options::{LabelKey, Options, Patterns};
pub use praisonai_scanner::Kind;
use redact::{Origin, Redactor, Shared};
use streams::Streams;

export_plugin!(
    name = "pii_guardrail",
    additive_options = ["redact"],
    restrictive_options = ["redact unless redact: null"]
);

/// Claude Code looks for an edit's old text in the file before it calls a hook. Our mod runs earlier,
/// but Claude Code may have mods switched off.
const EDIT_ADVICE: &str = "Each label in brackets stands for a hidden value, and becomes that value \
    in what you write. If Edit does not find an old_string that holds a label, match only the \
    text before or after the label, or use Write.";

/// The plugin's state.
pub struct PiiGuardrail {
    shared: Shared,
    streams: Streams,
}

impl Default for PiiGuardrail {
    fn default() -> Self {
        Self::new(Options::default())
    }
}

// The hooks that redact run late, to see what other editors add.
#[plugin]
impl PiiGuardrail {
    /// A guardrail with these options.
    pub fn new(options: Options) -> Self {
        Self { shared: Shared::new(&options), streams: Streams::default() }
    }

    /// `text` with labels in place of what was found.
    #[query]
    pub fn redact(&self, text: &str) -> String {
        let redacted =
            self.shared.redact(&Context::new(), Origin::Client, |it| it.scan(text, None));
        redacted.map_or_else(|| text.into(), String::from)
    }

    /// The same for a text about a tool call, such as the reason for its denial, which may quote the
    /// values that were restored in it. `praisonai hook` and the MCP server ask for this.
    #[query]
    pub fn redact_for_model(&self, tenant: &str, call_id: &str, text: &str) -> String {
        let context = Context::new().with_tenant(tenant);
        let redacted = self.shared.redact(&context, Origin::Client, |redactor| {
            redactor.within_call(call_id, |it| it.scan(text, None))
        });
        redacted.map_or_else(|| text.into(), String::from)
    }

    /// The same with `[EMAIL]` and the like in place of labels. Nothing is stored or counted.
    #[query]
    pub fn mask_for_journal(&self, tenant: &str, call_id: &str, text: &str) -> String {
        self.shared.mask(tenant, call_id, text)
    }

    /// Where `text` has a value that would be replaced, and of which kind.
    pub fn find(&self, text: &str) -> Vec<(Range<usize>, Kind)> {
        let mut found = Vec::new();
        praisonai_scanner::replace(
            &self.shared.rules,
            text,
            |_, _| (),
            &mut |class, value, before| {
                found.extend(
                    class.kind().map(|kind| (before.len()..before.len() + value.len(), kind)),
                );
                before.push_str(value);
            },
        );
        found
    }

    /// How many replacements of each kind have been made.
    #[query]
    pub fn redactions(&self) -> BTreeMap<Kind, u64> {
        let counts = self.shared.redactions.iter().map(|count| count.load(Ordering::Relaxed));
        Kind::ALL.into_iter().zip(counts).collect()
    }

    /// How many bytes have been scanned. Text that is remembered is not scanned again.
    #[query]
    pub fn scanned_bytes(&self) -> u64 {
        self.shared.scanned.load(Ordering::Relaxed)
    }

    /// The hooks that decide by what it has stored, which `praisonai replay` can't repeat.
    #[query]
    pub fn stateful_hooks(&self) -> Vec<String> {
        vec!["before_tool".into()]
    }

    #[hook]
    fn on_init(&self, _: &OnInit, host: &Host) -> Result<(), &'static str> {
        self.shared.vault.attach(host.store())
    }

    #[hook(priority = 1000)]
    fn user_prompt_submit(&self, event: &UserPromptSubmit) -> Outcome {
        self.edit(event, "text", Origin::Client, values::data)
    }

    #[hook(priority = 1000)]
    fn before_agent(&self, event: &BeforeAgent) -> Outcome {
        self.edit(event, "prompt", Origin::Client, values::data)
    }

    /// A tool's message may hold a denial, which passed no `after_tool` and may quote the call.
    #[hook(priority = 1000)]
    fn before_message(&self, event: &BeforeMessage) -> Outcome {
        self.edit(event, "message", Origin::Client, |message, redactor| {
            match message["tool_call_id"].as_str() {
                Some(id) => redactor.within_call(id, |it| values::message(message, it)),
                None => values::message(message, redactor),
            }
        })
    }

    #[hook(priority = 1000)]
    fn before_llm(&self, event: &BeforeLlm) -> Outcome {
        let messages = self.edit(event, "messages", Origin::Client, values::messages);
        messages.and(self.edit(event, "params", Origin::Client, values::params))
    }

    /// Runs early, so that other editors get the real values, as guards do.
    #[hook(priority = -1000, once)]
    fn before_tool(&self, event: &BeforeTool) -> Outcome {
        restore::restore(&self.shared, event)
    }

    #[hook(priority = 1000, once)]
    fn after_tool(&self, event: &AfterTool) -> Outcome {
        let names: Vec<_> = event.views().map(|view| view.name).collect();
        let is_of_disk = names.iter().any(|name| name == "terminal" || name == "file_editor");
        // What our own MCP server returns may have passed a guardrail there.
        let is_raw = is_of_disk && !names[0].contains("praisonai");
        let origin = if is_raw { Origin::Disk } else { Origin::Tool };
        let outcome = self.edit(event, "tool_output", origin, |output, redactor| {
            redactor.within_call(event.call_id(), |it| values::data(output, it))
        });
        let context = event.context();
        let checks_edits_first = context.front() == "hook" && context.agent() == "claude-code";
        if checks_edits_first && names[0] == "Read" && outcome != Outcome::proceed() {
            return outcome.and(event.add_context(EDIT_ADVICE));
        }
        outcome
    }

    /// Signed thinking is left alone, since an edit would invalidate its signature. It holds only
    /// what the model was shown or made up.
    #[hook(priority = 1000)]
    fn llm_chunk(&self, chunk: &LlmChunk) -> Result<Outcome, &'static str> {
        if chunk.signed() {
            return Ok(Outcome::proceed());
        }
        let mut stream = self.streams.take(chunk.stream_id(), chunk.last())?;
        let passed = self.shared.redact(chunk.context(), Origin::Model, |redactor| {
            redactor.piece(&mut stream, chunk.text(), chunk.last())
        });
        if !chunk.last() {
            self.streams.put(chunk.stream_id(), stream);
        }
        Ok(if passed == chunk.text() { Outcome::proceed() } else { chunk.set_text(passed) })
    }

    fn edit(
        &self,
        event: &Event,
        field: &str,
        origin: Origin,
        walk: impl FnOnce(&Value, Redactor<'_>) -> Option<Value>,
    ) -> Outcome {
        let edited = self.shared.redact(event.context(), origin, |it| walk(event.get(field), it));
        edited.map_or(Outcome::proceed(), |value| event.set(field, value))
    }
}
