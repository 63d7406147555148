//! What the hooks made of each message, so that none is judged twice.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, Weak};

use praisonai_host::Snapshot;
use praisonai_plugin_api::{Text, Value};

use super::hooks::Said;
use super::notes::{Place, UNIQUE_ID_BYTES};
use crate::cache::Cache;
use crate::json::{text, weight};
use crate::run::Run;

/// The outcome of each message that is remembered.
pub type Outcomes = Cache<Key, Outcome>;

/// A message in full, so that no other can pass for it.
#[derive(PartialEq, Eq)]
pub struct Key {
    pub(super) owner: Text,
    pub(super) plugins: Plugins,
    pub(super) said: Vec<Said>,
    pub(super) role: Role,
    /// How many earlier messages had the same words or the same id. Each has its own outcome.
    pub(super) repeats: usize,
}

#[derive(PartialEq, Eq)]
pub(super) enum Role {
    User,
    Tool { id: Value, function: Value, is_error: bool },
}

/// A set of plugins, by identity. It keeps none of them loaded.
pub(super) struct Plugins(pub Weak<Snapshot>);

/// What the hooks made of one message.
#[derive(Clone, Default)]
pub struct Outcome {
    pub(super) change: Change,
    /// The run that it started, if it is a prompt.
    pub(super) run: Option<Arc<Run>>,
    /// For a result whose id is not unique, the end of the request in which it was new.
    pub(super) new_at: Option<Place>,
}

#[derive(Clone, Default)]
pub(super) enum Change {
    #[default]
    None,
    /// A new text for each of its texts.
    Texts(Arc<[Text]>),
    /// A text in place of all its content.
    Notice(Text),
}

impl Key {
    pub(super) fn weight(&self, outcome: &Outcome) -> usize {
        let said: usize = self.said.iter().map(|it| size_of::<Said>() + it.text.len()).sum();
        let call = match &self.role {
            Role::User => size_of::<Run>(),
            Role::Tool { id, function, .. } => weight(id) + weight(function),
        };
        let change = match &outcome.change {
            Change::None => 0,
            Change::Texts(texts) => texts.iter().map(|text| size_of::<Text>() + text.len()).sum(),
            Change::Notice(notice) => notice.len(),
        };
        self.owner.len() + said + call + change
    }
}

/// The hash only finds an outcome, which applies only if the whole key is equal. So a result whose
/// id tells it from the others is not read to its end at each request.
impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.owner, &self.plugins, self.repeats).hash(state);
        match &self.role {
            Role::Tool { id, .. } if text(id).len() >= UNIQUE_ID_BYTES => {
                id.hash(state);
                self.said.iter().for_each(|it| it.text.len().hash(state));
            }
            Role::Tool { id, function, .. } => (id, function, &self.said).hash(state),
            Role::User => self.said.hash(state),
        }
    }
}

impl PartialEq for Plugins {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

impl Eq for Plugins {}

impl Hash for Plugins {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.as_ptr().hash(state);
    }
}
