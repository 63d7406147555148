//! The tool calls of the last minute in the host's store, as a list of each one's ticket and the
//! millisecond at which it leaves the window.

use std::time::{Duration, SystemTime};

use praisonai_plugin_api::prelude::*;
use praisonai_plugin_api::{HostError, tracing};

use crate::{Limit, Refusal, Ticket, WINDOW};

/// It starts with the version of the list's format.
const KEY: &str = "1:tool_calls";

/// Whether each event has a process of its own, so that memory would count nothing. That front
/// makes no model requests.
pub(crate) fn serves(context: &Context) -> bool {
    context.front() == "hook"
}

pub(crate) fn take(
    host: &Host,
    limit: Limit,
    ticket: Ticket,
) -> Result<Option<Refusal>, &'static str> {
    let mut refusal = None;
    let updated = update(host, |calls, now| {
        let blocking = calls.len().checked_sub(limit.calls as usize);
        refusal = blocking.map(|at| (limit, Duration::from_millis(expiry(&calls[at]) - now)));
        if refusal.is_none() {
            calls.push(
                json!({"ticket": ticket.to_string(), "expiry": now + WINDOW.as_millis() as u64}),
            );
        }
    });
    updated.map(|()| refusal).map_err(|_| "the store has failed")
}

pub(crate) fn give_back(host: &Host, ticket: Ticket) {
    let ticket = ticket.to_string();
    let _ = update(host, |calls, _| calls.retain(|call| call["ticket"] != *ticket));
}

/// Lends `change` the calls that are still in the window, and the time. A failure is logged.
fn update(host: &Host, mut change: impl FnMut(&mut Vec<Value>, u64)) -> Result<(), HostError> {
    let updated = host.store().expiring(WINDOW).update(KEY, |stored| {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        let all = stored.and_then(Value::as_array).into_iter().flatten();
        let mut calls = all.filter(|call| expiry(call) > now).cloned().collect();
        change(&mut calls, now);
        calls.into()
    });
    updated.map(drop).inspect_err(|error| tracing::warn!("Calls can't be counted, because {error}"))
}

fn expiry(call: &Value) -> u64 {
    call["expiry"].as_u64().unwrap_or_default()
}
