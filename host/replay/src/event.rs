//! A recorded event, in no recording's terms.

use std::sync::Arc;

use jiff::Timestamp;
use praisonai_plugin_api::{Map, Text, View};

use crate::verdict::Verdict;

pub(crate) struct Event {
    pub action: Action,
    /// What the plugins decided at the time.
    pub was: Verdict,
    /// Whether something other than a plugin stopped it, such as the agent's own rules or its user.
    pub was_refused: bool,
    pub session: Arc<Session>,
    pub time: Option<Timestamp>,
    pub file: Arc<str>,
    pub line: u64,
}

pub(crate) enum Action {
    Call(Call),
    /// What the user typed. It is still JSON, as are results: most configs never look at either.
    Prompt(Box<str>),
    /// Any other event of the journal.
    Other {
        hook: String,
        fields: Map,
    },
}

pub(crate) struct Call {
    pub id: Text,
    pub sent: View,
    /// Its result and whether that is an error, if it ran and the recording has one.
    pub result: Option<(Box<str>, bool)>,
    pub origin: Origin,
}

/// How much a recording knows of a call.
pub(crate) enum Origin {
    /// A conversation has the call as the model made it.
    Conversation,
    /// The journal also has its arguments after the editors, if they changed them.
    Journal { edited: Option<Map> },
}

/// Where events took place. Those in a row that have the same share one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Session {
    pub front: Text,
    pub agent: Text,
    pub id: Text,
    pub sender: Text,
    /// The folder that the session started in. Its project's config holds.
    pub start_dir: Text,
    /// The folder that the agent is in by now.
    pub working_dir: Text,
    /// The project, if the recording names it.
    pub project_dir: Text,
}
