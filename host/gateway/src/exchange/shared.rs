//! What all requests share.

use std::net::IpAddr;
use std::sync::Arc;

use praisonai_host::{PluginManager, Scope};
use praisonai_plugin_api::{Context, Text};

use crate::blocking::Blocking;
use crate::document::Pieces;
use crate::history::notes::NoteCache;
use crate::history::outcomes::Outcomes;
use crate::intake::Intake;
use crate::metrics::Metrics;
use crate::parsers::Parsers;
use crate::upstream::Upstreams;

pub(crate) struct Shared {
    pub manager: PluginManager,
    pub upstreams: Upstreams,
    pub blocking: Blocking,
    pub metrics: Arc<Metrics>,
    /// The scope that each request's own starts from.
    pub scope: Scope,
    pub intake: Intake,
    pub parsers: Parsers,
    pub memory: Memory,
}

/// What is remembered of conversations. Each kind has its own share, so that none crowds out another.
pub(crate) struct Memory {
    pub pieces: Pieces,
    pub outcomes: Outcomes,
    pub notes: Arc<NoteCache>,
}

/// Who is on the other end, as the access check found.
pub(crate) struct Client {
    pub address: IpAddr,
    pub tenant: Text,
    /// Whose token it has, if there is a keys file.
    pub person: Option<Text>,
}

impl Client {
    /// Says in `context` who is calling. The client's own word counts only without a keys file.
    pub fn identify(&self, context: Context, claimed: Option<&str>) -> Context {
        let address = self.address.to_canonical().to_string();
        let sender = self.person.as_deref().or(claimed).unwrap_or(&address);
        context.with_sender(sender).with_address(&address)
    }
}

impl Memory {
    pub fn new(max_bytes: usize) -> Self {
        Self {
            pieces: Pieces::new(max_bytes / 2),
            outcomes: Outcomes::new(max_bytes / 8 * 3),
            notes: NoteCache::new(max_bytes / 8).into(),
        }
    }
}
