//! Why an action may not go on.

use std::fmt;
use std::time::Duration;

use praisonai_plugin_api::Text;
use praisonai_plugin_api::events::Ending;

use crate::record::RecordId;

/// Why an action may not go on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Denial {
    /// How it came about.
    pub kind: DenialKind,
    /// The plugin that objected, failed or asked; empty if none did.
    pub plugin: Text,
    /// The hook in which it did.
    pub hook: Text,
    /// Its reason. That of a conversation hook may quote the conversation.
    pub reason: Text,
    /// When to try again, if the denial is temporary.
    pub retry_after: Option<Duration>,
    /// Whether the plugin wants the whole run to end, and not only this action.
    pub ends_run: bool,
    /// The id of its record in the journal, if it has one.
    pub record: Option<RecordId>,
}

/// How a [`Denial`] came about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DenialKind {
    /// A plugin said no.
    Denied,
    /// An editor or a guard panicked, erred, crashed or timed out.
    Failed,
    /// Approval was needed, and not given.
    Unapproved,
    /// The plugins are not running, so their guards could not be consulted.
    NotRunning,
}

impl Denial {
    pub(crate) fn new(
        kind: DenialKind,
        plugin: &Text,
        hook: &str,
        reason: impl Into<Text>,
    ) -> Self {
        Self {
            kind,
            plugin: plugin.clone(),
            hook: hook.into(),
            reason: reason.into(),
            retry_after: None,
            ends_run: false,
            record: None,
        }
    }

    /// This denial as observers are told of it.
    pub fn ending(&self) -> Ending<'_> {
        Ending::Denied { plugin: &self.plugin, reason: &self.reason }
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { plugin, hook, reason, .. } = self;
        match self.kind {
            DenialKind::Denied => write!(f, "Denied by plugin '{plugin}' in {hook}: {reason}"),
            DenialKind::Failed => {
                write!(f, "Denied, because plugin '{plugin}' failed in {hook}: {reason}")
            }
            DenialKind::Unapproved => write!(f, "Denied, because approval was not given: {reason}"),
            DenialKind::NotRunning => {
                write!(f, "Denied, because the plugins are not running: {reason}")
            }
        }?;
        f.write_str(&RecordId::mention(self.record))
    }
}

impl std::error::Error for Denial {}
