//! The calls of the last minute in the host's store. Each counter is a list of its calls' tickets,
//! and of the milliseconds at which they leave the window.

use std::time::{Duration, SystemTime};

use praisonai_plugin_api::prelude::*;
use praisonai_plugin_api::tracing;

use crate::{Limit, Refusal, Ticket, WINDOW};

/// The version of the keys, and of what they hold.
pub(crate) const FORMAT: u32 = 1;

/// Whether counts must be kept in the store, because each event has its own process.
pub(crate) fn serves(context: &Context) -> bool {
    context.front() == "hook"
}

/// Counts a call against all of `limits`, or against none.
pub(crate) fn take(
    host: &Host,
    limits: &[Limit],
    ticket: Ticket,
) -> Result<Option<Refusal>, &'static str> {
    for (taken, limit) in limits.iter().enumerate() {
        let refusal = take_one(host, *limit, ticket);
        if refusal != Ok(None) {
            give_back(host, &limits[..taken], ticket);
            return refusal;
        }
    }
    Ok(None)
}

fn take_one(host: &Host, limit: Limit, ticket: Ticket) -> Result<Option<Refusal>, &'static str> {
    let mut refusal = None;
    let updated = update(host, limit, |calls, now| {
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

pub(crate) fn give_back(host: &Host, limits: &[Limit], ticket: Ticket) {
    let ticket = ticket.to_string();
    for limit in limits {
        let _ = update(host, *limit, |calls, _| calls.retain(|call| call["ticket"] != *ticket));
    }
}

/// Calls `change` with the calls that are still in the window and the current time. A failure is
/// logged.
fn update(
    host: &Host,
    limit: Limit,
    mut change: impl FnMut(&mut Vec<Value>, u64),
) -> Result<(), HostError> {
    let key = format!("{FORMAT}:{}", limit.counter);
    let updated = host.store().expiring(WINDOW).update(&key, |stored| {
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
