//! Limits the tokens that are spent in a day, overall and for each sender.
//!
//! A request is charged an estimate when it starts, and its real cost when the provider reports
//! that. So concurrent requests count against the limit, and a stream that is cut short still costs
//! tokens.

mod account;
mod estimate;

use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroU64;

use lru::LruCache;
use parking_lot::Mutex;
use praisonai_plugin_api::prelude::*;
use serde::Deserialize;

use account::{Account, Day};

export_plugin!(name = "budget");

/// Past this many runs with a request in flight, the oldest keeps its estimate.
const MAX_RUNS: usize = 1 << 16;

/// The options of `budget`. At least one must be set.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Options {
    /// The most tokens in a day.
    pub max_tokens_per_day: Option<NonZeroU64>,
    /// The most tokens in a day for one sender of one tenant.
    pub max_tokens_per_sender: Option<NonZeroU64>,
}

/// A request that has been charged its estimate.
struct Charge {
    request_id: Text,
    accounts: Vec<Account>,
    estimate: i64,
    /// How many bytes of the answer have been seen.
    streamed: usize,
}

/// The plugin's state.
pub struct Budget {
    options: Options,
    /// The requests in flight, by a hash of their run.
    charges: Mutex<LruCache<u64, Vec<Charge>>>,
    hasher: RandomState,
}

#[plugin]
impl Budget {
    /// A budget. The error names the options that are missing.
    pub fn new(options: Options) -> Result<Self, &'static str> {
        if options.max_tokens_per_day.or(options.max_tokens_per_sender).is_none() {
            return Err("set `max_tokens_per_day`, `max_tokens_per_sender` or both");
        }
        Ok(Self { options, charges: LruCache::unbounded().into(), hasher: RandomState::new() })
    }

    /// How many tokens a sender has left today, under the tighter limit.
    #[query]
    pub fn tokens_left(
        &self,
        host: &Host,
        #[default] tenant: &str,
        #[default] sender: &str,
    ) -> Result<i64, HostError> {
        let mut accounts = self.accounts(Day::today(), tenant, sender);
        accounts.try_fold(i64::MAX, |least, account| Ok(least.min(account.left(host)?)))
    }

    /// The hooks that decide by what it has counted, which `praisonai replay` can't repeat.
    #[query]
    pub fn stateful_hooks(&self) -> Vec<String> {
        vec!["before_llm".into()]
    }

    /// Runs late, so that what another guard denies is not charged.
    #[hook(priority = 2147483646)]
    fn before_llm(&self, request: &BeforeLlm, host: &Host) -> Result<Verdict, HostError> {
        let (context, day) = (request.context(), Day::today());
        if context.is_replay() {
            return Ok(Verdict::allow());
        }
        let (request_id, estimate) = (request.request_id().into(), estimate::of_request(request));
        let mut charge = Charge { request_id, accounts: Vec::new(), estimate, streamed: 0 };
        for account in self.accounts(day, context.tenant(), context.sender()) {
            let refusal = match account.charge(host, estimate) {
                Ok(true) => {
                    charge.accounts.push(account);
                    continue;
                }
                Ok(false) => {
                    let reason = account.explain();
                    Ok(Verdict::deny(reason.clone()).retry_after(day.left).with_rule(reason))
                }
                Err(error) => Err(error),
            };
            return charge.settle(host, 0).and(refusal);
        }
        let mut charges = self.charges.lock();
        charges.get_or_insert_mut(self.run_key(context), Vec::new).push(charge);
        if charges.len() > MAX_RUNS {
            charges.pop_lru();
        }
        Ok(Verdict::allow())
    }

    /// A request that a later guard or the user stops costs nothing.
    #[hook]
    fn refund(&self, request: &BeforeLlm, host: &Host) -> Result<(), HostError> {
        let charge =
            request.ending().and_then(|_| self.take(request.context(), request.request_id()));
        charge.map_or(Ok(()), |charge| charge.settle(host, 0))
    }

    #[hook]
    fn llm_chunk(&self, chunk: &LlmChunk) {
        let mut charges = self.charges.lock();
        let run = charges.get_mut(&self.run_key(chunk.context()));
        if let Some(latest) = run.and_then(|run| run.last_mut()) {
            latest.streamed += chunk.text().len();
        }
    }

    #[hook]
    fn after_llm(&self, answer: &AfterLlm, host: &Host) -> Result<(), HostError> {
        let Some(charge) = self.take(answer.context(), answer.request_id()) else { return Ok(()) };
        let usage = ["input_tokens", "output_tokens"].map(|key| answer.usage()[key].as_i64());
        let reported = usage.into_iter().flatten().fold(0, i64::saturating_add);
        let cost = match answer.ending() {
            _ if answer.cached() => 0,
            _ if reported > 0 => reported,
            Some(Ending::Failed) if charge.streamed == 0 => 0,
            _ => charge.estimate + estimate::of_answer(charge.streamed, answer),
        };
        charge.settle(host, cost)
    }

    /// The accounts to charge. The sender's comes first, so that a sender over their limit never
    /// changes the overall count.
    fn accounts(&self, day: Day, tenant: &str, sender: &str) -> impl Iterator<Item = Account> {
        let Options { max_tokens_per_day, max_tokens_per_sender } = self.options;
        let own = max_tokens_per_sender.map(|limit| Account::of_sender(day, tenant, sender, limit));
        own.into_iter().chain(max_tokens_per_day.map(|limit| Account::overall(day, limit)))
    }

    fn take(&self, context: &Context, request_id: &str) -> Option<Charge> {
        let (key, mut charges) = (self.run_key(context), self.charges.lock());
        let run = charges.peek_mut(&key)?;
        let charge = run.remove(run.iter().position(|it| it.request_id == request_id)?);
        if run.is_empty() {
            charges.pop(&key);
        }
        Some(charge)
    }

    fn run_key(&self, context: &Context) -> u64 {
        self.hasher.hash_one((context.tenant(), context.run_id()))
    }
}

impl Charge {
    /// Replaces the estimate with what the request cost.
    fn settle(self, host: &Host, cost: i64) -> Result<(), HostError> {
        self.accounts.iter().try_for_each(|it| it.add(host, cost - self.estimate).map(drop))
    }
}
