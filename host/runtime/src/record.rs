//! What the runtime tells recorders, such as the journal, of each decision.
//!
//! An action that is allowed and left as it is makes no entry, unless a recorder
//! [keeps its event](Recorder::keeps_event).

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZeroU64;
use std::time::Duration;

use praisonai_host_tools::{Folders, Translation};
use praisonai_plugin_api::events::HookSpec;
use praisonai_plugin_api::{Context, Effects, Map, Text, View};
use serde::{Deserialize, Serialize};

use crate::id::new_id;
use crate::registry::Registry;

/// The query of a plugin that puts private values into tool calls, and so knows how to hide them.
const MASK_QUERY: &str = "mask_for_journal";

/// Keeps or forwards decisions. It is called on the thread of the action, which waits for it.
pub trait Recorder: Send + Sync {
    /// Takes one entry. Returns the id under which a person can look it up, if there is one.
    fn record(&self, entry: &Entry<'_>) -> Option<RecordId>;

    /// Whether it wants each event of this hook in full, even one that is allowed.
    fn keeps_event(&self, hook: &HookSpec) -> bool {
        let _ = hook;
        false
    }
}

/// What was decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Decision {
    /// The action goes on.
    Allow,
    /// A plugin changed it.
    Edit,
    /// A plugin answered in its place.
    Answer,
    /// The user is asked.
    Ask,
    /// A plugin or the user approved it.
    Approve,
    /// It was denied.
    Deny,
    /// A hook failed, or the plugins could not be consulted.
    Fail,
}

/// One decision. Nothing in it is masked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry<'a> {
    /// Its id.
    pub id: RecordId,
    /// Where the action belongs.
    pub context: &'a Context,
    /// The hook in which it was made.
    pub hook: &'a str,
    /// The plugin that made it, or that asked; empty if none did.
    pub plugin: &'a str,
    /// What was decided.
    pub decision: Decision,
    /// Why.
    pub reason: &'a str,
    /// Whether the reason comes from a hook that reads a conversation or a result, and so may quote it.
    pub may_quote: bool,
    /// The plugin's name for the rule that it applied, if it gave one.
    pub rule: Text,
    /// Whether it had its effect. That of a plugin that only watches has none, and nor has a
    /// failure after which the action went on.
    pub enforced: bool,
    /// Whether it may have been recorded before, as by the gateway that a hook stands behind.
    pub may_repeat: bool,
    /// When to try again, if it is a temporary denial.
    pub retry_after: Option<Duration>,
    /// The fields that an edit changed, such as `tool_input.path`.
    pub changed: Vec<String>,
    /// The tool call that it is about.
    pub call: Option<Call>,
    /// The whole event, if a recorder keeps it. Only one entry about an event has it.
    pub event: Option<Event<'a>>,
    pub(crate) registry: &'a Registry,
}

/// A tool call in an [`Entry`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Call {
    /// Its id.
    pub id: Text,
    /// The call as its agent sent it.
    pub sent: View,
    /// Its arguments by now, if editors have changed them.
    pub edited: Option<Map>,
}

/// A whole event in an [`Entry`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event<'a> {
    /// Its hook.
    pub hook: &'a HookSpec,
    /// Its fields before any edit.
    pub fields: Map,
    /// What the plugins made of it: `Allow`, `Answer`, `Ask`, `Deny` or `Fail`.
    pub outcome: Decision,
}

/// Which decisions are recorded within a [`Scope`](crate::Scope). Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Recorded {
    /// None.
    Nothing,
    /// Failures and temporary denials that stop an action. These say nothing about its content, so
    /// they are news even when it has been judged before.
    Failures,
    /// All that stop an action. This is the default for a replay.
    Denials,
    /// All, but no whole events.
    Decisions,
    /// All. This is the default.
    Everything,
}

/// The id of a record: 12 lower-case letters and digits, of which the first is a letter.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RecordId(NonZeroU64);

impl RecordId {
    /// An id that no other record is likely to have.
    pub fn unique() -> Self {
        Self::of(new_id().as_str())
    }

    /// What a denial's message ends with, so that a person can look its record up.
    pub fn mention(id: Option<Self>) -> String {
        id.map(|id| format!(" (record {id})")).unwrap_or_default()
    }

    /// The same id for the same key, in every process of this program.
    pub(crate) fn of(key: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        Self(NonZeroU64::MIN | hasher.finish())
    }
}

impl fmt::Display for RecordId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // It is mostly letters, so that no guard takes it for a card's or a phone's number.
        const DIGITS: &[u8; 32] = b"abcdefghijkmnpqrstuvwxyz23456789";
        let digits = (0..12).rev().map(|place| (self.0.get() >> 5 >> (5 * place)) as usize & 31);
        digits.map(|digit| char::from(DIGITS[digit])).try_for_each(|digit| write!(f, "{digit}"))
    }
}

impl fmt::Debug for RecordId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Decision {
    /// The decision in one word, as the journal has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Edit => "edit",
            Self::Answer => "answer",
            Self::Ask => "ask",
            Self::Approve => "approve",
            Self::Deny => "deny",
            Self::Fail => "fail",
        }
    }
}

impl Entry<'_> {
    /// Whether the action was stopped by it.
    pub fn stops(&self) -> bool {
        self.enforced && matches!(self.decision, Decision::Deny | Decision::Fail)
    }

    /// The call as it was sent, in terms of our tools where it has such a form.
    pub fn views(&self) -> Vec<View> {
        let Some(Call { sent, .. }) = &self.call else { return Vec::new() };
        match self.registry.0.vocabulary.translate(sent) {
            Some(Translation::Same(ours)) => vec![ours],
            Some(Translation::Parts(parts)) => parts,
            None => vec![sent.clone()],
        }
    }

    /// What the call, as it was sent, would do.
    pub fn effects(&self) -> Effects {
        let contents = &self.registry.0;
        let folders = Folders { working: self.context.working_dir(), home: &contents.home };
        let effects = |call: &Call| contents.vocabulary.effects(&call.sent, &folders);
        self.call.as_ref().map(effects).unwrap_or_default()
    }

    /// `text`, which is from or about the call, without the private values that plugins know of.
    /// `None` if one of them failed to hide them.
    pub fn without_private_values(&self, text: &str) -> Option<Text> {
        let call_id = self.call.as_ref().map_or("", |call| call.id.as_str());
        let mut masks = self.registry.plugins().filter(|plugin| plugin.has_query(MASK_QUERY));
        masks.try_fold(Text::from(text), |text, plugin| {
            let arguments = Map::from([("tenant", self.context.tenant()), ("call_id", call_id)]);
            plugin.query(MASK_QUERY, arguments.with("text", text).into()).ok()?.as_text().cloned()
        })
    }
}
