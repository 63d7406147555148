//! Follows a tool call under `hook`, where the agent asks its user and does not say what they chose.
//!
//! A call stops counting when the user is asked, and counts again if its result comes. Not every
//! event has the call's id, so a call is known by its session, its tool and its arguments.

use std::time::Duration;

use praisonai_plugin_api::prelude::*;

use crate::stored::FORMAT;
use crate::{Ticket, WINDOW, hash};

/// What the store holds in place of a ticket while the user decides.
const ASKED: &str = "asked";
/// How long they may take.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(86_400);

pub(crate) struct Call<'a> {
    host: &'a Host,
    key: String,
}

impl<'a> Call<'a> {
    pub fn of(host: &'a Host, event: &Event) -> Self {
        let call = format!("{} {}", event.get("tool_name"), event.get("tool_input"));
        Self { host, key: format!("{FORMAT}:call:{:x}", hash(event.context().session_id(), &call)) }
    }

    pub fn note_counted(&self, ticket: Ticket) -> Result<(), HostError> {
        self.host.store().expiring(WINDOW).set(&self.key, ticket.to_string())
    }

    /// Returns the call's ticket, if it was counted until now.
    pub fn note_asked(&self) -> Result<Option<Ticket>, HostError> {
        let store = self.host.store().expiring(ANSWER_TIMEOUT);
        let noted = store.get(&self.key)?;
        let ticket = noted.and_then(|it| u128::from_str_radix(it.as_str()?, 16).ok()).map(Ticket);
        if ticket.is_some() {
            store.set(&self.key, ASKED)?;
        }
        Ok(ticket)
    }

    /// Returns whether the user was asked, so that the call has to be counted again.
    pub fn note_result(&self) -> Result<bool, HostError> {
        let store = self.host.store();
        let was_asked = store.get(&self.key)?.is_some_and(|noted| noted == ASKED);
        if was_asked {
            store.remove(&self.key)?;
        }
        Ok(was_asked)
    }
}
