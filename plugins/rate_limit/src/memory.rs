//! The calls of the last minute, in this process.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use crate::{Counter, Limit, Refusal, Ticket, WINDOW};

/// Holds only calls that were let through within the window, so a sender who has gone quiet takes
/// no room.
#[derive(Default)]
pub(crate) struct Memory {
    /// When each counter's calls leave the window, soonest first, with their tickets.
    expiries: HashMap<Counter, VecDeque<(Instant, Ticket)>>,
    /// The same for all counters together.
    order: VecDeque<(Instant, Counter)>,
}

impl Memory {
    /// Counts a call against all of `limits`, or against none.
    pub fn take(&mut self, limits: &[Limit], ticket: Ticket, now: Instant) -> Option<Refusal> {
        self.expire(now);
        let refusals = limits.iter().filter_map(|&limit| {
            let expiries = self.expiries.get(&limit.counter)?;
            let blocking = expiries.len().checked_sub(limit.calls as usize)?;
            // `retry_after` counts whole milliseconds, and must not fall short.
            Some((limit, expiries[blocking].0 - now + Duration::from_nanos(999_999)))
        });
        let refusal = refusals.max_by_key(|(_, wait)| *wait);
        if refusal.is_none() {
            for limit in limits {
                self.expiries.entry(limit.counter).or_default().push_back((now + WINDOW, ticket));
                self.order.push_back((now + WINDOW, limit.counter));
            }
        }
        refusal
    }

    pub fn give_back(&mut self, limits: &[Limit], ticket: Ticket) {
        for limit in limits {
            if let Some(expiries) = self.expiries.get_mut(&limit.counter)
                && let Some(position) = expiries.iter().rposition(|(_, it)| *it == ticket)
            {
                expiries.remove(position);
            }
        }
    }

    fn expire(&mut self, now: Instant) {
        while let Some((_, counter)) = self.order.pop_front_if(|(expiry, _)| *expiry <= now) {
            if let Entry::Occupied(mut expiries) = self.expiries.entry(counter) {
                expiries.get_mut().pop_front_if(|(expiry, _)| *expiry <= now);
                if expiries.get().is_empty() {
                    expiries.remove();
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_slides_and_forgets_quiet_senders() {
        let (mut memory, start) = (Memory::default(), Instant::now());
        let mut wait_at = |second: u64, sender| {
            let limit = Limit { counter: Counter::Sender(sender), calls: 2 };
            let refusal =
                memory.take(&[limit], Ticket(second.into()), start + Duration::from_secs(second));
            refusal.map(|(_, wait)| wait.as_secs())
        };
        let waits = [0, 50, 59, 60, 61, 110].map(|second| wait_at(second, 1));
        assert_eq!(waits, [None, None, Some(1), None, Some(49), None]);

        assert_eq!(wait_at(170, 2), None);
        assert_eq!((memory.expiries.len(), memory.order.len()), (1, 1));
    }
}
