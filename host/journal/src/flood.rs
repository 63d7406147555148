//! Keeps a flood of denials for one client from pushing other records out of the journal.
//!
//! Each kind of decision has an allowance for each client. Past it, decisions are counted in a
//! *tally*: one record, written a little later, that stands for them all.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

use praisonai_host_runtime::record::{Entry, RecordId};

use crate::record::Record;

/// How many records of one kind are written in a row. The allowance grows back by one a second.
const BURST: f64 = 10_000.0;
/// The most allowances. Past that, new clients share one for each kind.
const MAX_FLOWS: usize = 1024;

#[derive(Default)]
pub(crate) struct Floods {
    flows: HashMap<u64, Flow>,
    hasher: RandomState,
}

struct Flow {
    allowance: f64,
    updated: Instant,
    tally: Option<(RecordId, Box<Record>)>,
}

impl Floods {
    /// Counts `entry` if it is past its allowance, and then returns the id of its tally. `describe`
    /// makes a record of it.
    pub(crate) fn count(
        &mut self,
        entry: &Entry<'_>,
        describe: impl FnOnce() -> Record,
    ) -> Option<RecordId> {
        let (flow, context) = (self.flow(entry), entry.context);
        flow.allowance = BURST.min(flow.allowance + flow.updated.elapsed().as_secs_f64());
        flow.updated = Instant::now();
        let Some((id, tally)) = &mut flow.tally else {
            if flow.allowance >= 1.0 {
                flow.allowance -= 1.0;
                return None;
            }
            flow.tally = Some((entry.id, describe().into()));
            return Some(entry.id);
        };
        tally.count += 1;
        // A tally keeps a field only if all of its decisions have the same value for it.
        for (kept, new) in [
            (&mut tally.agent, context.agent()),
            (&mut tally.session_id, context.session_id()),
            (&mut tally.sender, context.sender()),
            (&mut tally.address, context.address()),
        ] {
            if kept != new {
                kept.clear();
            }
        }
        Some(*id)
    }

    pub(crate) fn take_tallies(&mut self) -> Vec<Record> {
        self.flows.values_mut().filter_map(|flow| Some(*flow.tally.take()?.1)).collect()
    }

    /// Clients are told apart by address, because a client can choose its name and credentials.
    fn flow(&mut self, entry: &Entry<'_>) -> &mut Flow {
        let kind = (entry.plugin, entry.hook, entry.decision, entry.enforced);
        let mut key = self.hasher.hash_one((kind, entry.rule.as_str(), entry.context.address()));
        if self.flows.len() >= MAX_FLOWS && !self.flows.contains_key(&key) {
            self.flows.retain(|_, flow| {
                flow.tally.is_some()
                    || flow.allowance + flow.updated.elapsed().as_secs_f64() < BURST
            });
            if self.flows.len() >= MAX_FLOWS {
                key = self.hasher.hash_one(kind);
            }
        }
        let new = || Flow { allowance: BURST, updated: Instant::now(), tally: None };
        self.flows.entry(key).or_insert_with(new)
    }
}
