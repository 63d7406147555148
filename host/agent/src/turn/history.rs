//! The messages of a conversation, between runs and during one.

use praisonai_plugin_api::{List, Value};

use crate::{Error, Transcript};

/// What a conversation remembers between runs.
#[derive(Default)]
pub(crate) struct Memory {
    pub(crate) messages: List,
    pub(crate) transcript: Option<Transcript>,
}

/// A message as the model reads it in this run, and as it is stored.
pub(super) struct Entry {
    pub(super) live: Value,
    pub(super) stored: Value,
}

impl From<Value> for Entry {
    fn from(message: Value) -> Self {
        Self { live: message.clone(), stored: message }
    }
}

/// The history during a run. Nothing is remembered until it is stored.
pub(super) struct Draft {
    pub(super) entries: Vec<Entry>,
    /// How many entries at the start are stored already.
    kept: usize,
    /// How many have been in a request that passed its hooks.
    passed: usize,
}

impl Draft {
    pub(super) fn of(memory: &Memory) -> Self {
        let entries: Vec<_> = memory.messages.iter().cloned().map(Entry::from).collect();
        Self { kept: entries.len(), passed: 0, entries }
    }

    pub(super) fn push(&mut self, message: Value) {
        self.entries.push(message.into());
    }

    pub(super) fn mark_passed(&mut self) {
        self.passed = self.entries.len();
    }

    /// Replaces the first `count` entries.
    pub(super) fn summarise(&mut self, count: usize, summary: Value) {
        self.entries.splice(..count, [summary.into()]);
        (self.kept, self.passed) = (0, self.passed.saturating_sub(count) + 1);
    }

    /// After a failure, returns whether there are tool calls to remember. What may have caused a
    /// denial is dropped, or it would have every later run denied too.
    pub(super) fn keep_tool_calls(&mut self, denied: bool) -> bool {
        if denied {
            self.entries.truncate(self.passed);
        }
        self.entries.len() > self.kept
            && self.entries.last().is_some_and(|last| last.stored["role"] == "tool")
    }

    pub(super) fn store(&self, memory: &mut Memory) -> Result<(), Error> {
        let from = |start| self.entries[start..].iter().map(|entry| &entry.stored).collect();
        if let Some(transcript) = &mut memory.transcript {
            transcript.append(self.kept, from(self.kept))?;
        }
        memory.messages = from(0);
        Ok(())
    }
}
