//! Limits model requests and tool calls per minute.
//!
//! A limit is exact: no 60 seconds, wherever they start, hold more calls than it. A call that is
//! refused counts against no limit.

mod memory;
mod shared;

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use praisonai_plugin_api::prelude::*;
use serde::Deserialize;
use sha2::{Digest, Sha256};

export_plugin!(name = "rate_limit");

const WINDOW: Duration = Duration::from_secs(60);
const DEFAULT_LIMIT: Option<NonZeroU32> = NonZeroU32::new(60);
const RETRY_WHEN_DOWN: Duration = Duration::from_secs(1);

/// The options of `rate_limit`. With no limit set, `max_calls_per_minute` is 60.
#[derive(Clone, Deserialize)]
#[serde(default)]
pub struct Options {
    /// The most model requests in a minute.
    pub max_calls_per_minute: Option<NonZeroU32>,
    /// The most model requests in a minute from one sender of one tenant.
    pub max_calls_per_sender: Option<NonZeroU32>,
    /// The most model requests in a minute from one IP address, whoever they claim to be from.
    pub max_calls_per_address: Option<NonZeroU32>,
    /// The most tool calls in a minute.
    pub max_tool_calls_per_minute: Option<NonZeroU32>,
    /// A Redis or Valkey server to count on, so that several hosts share the limits.
    pub redis_url: Option<String>,
    /// What the keys on that server start with.
    pub redis_prefix: String,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            max_calls_per_minute: None,
            max_calls_per_sender: None,
            max_calls_per_address: None,
            max_tool_calls_per_minute: None,
            redis_url: None,
            redis_prefix: "praisonai".into(),
        }
    }
}

/// What a limit counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Counter {
    Requests,
    /// A hash of the tenant and the sender, whose names may be long or private.
    Sender(u128),
    /// A hash of the address.
    Address(u128),
    ToolCalls,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Limit {
    counter: Counter,
    calls: u32,
}

/// The limit that a call has to wait longest for, and how long.
type Refusal = (Limit, Duration);

enum Ledger {
    Memory(Mutex<memory::Memory>),
    Shared(Box<shared::Shared>),
}

/// The plugin's state.
pub struct RateLimit {
    options: Options,
    ledger: Ledger,
    allowed: AtomicU64,
    denied: AtomicU64,
}

#[plugin]
impl RateLimit {
    /// A limiter. The error names the option that is wrong.
    pub fn new(mut options: Options) -> Result<Self, String> {
        let own = options.max_calls_per_sender.or(options.max_calls_per_address);
        if own.or(options.max_tool_calls_per_minute).is_none() {
            options.max_calls_per_minute = options.max_calls_per_minute.or(DEFAULT_LIMIT);
        }
        let ledger = match &options.redis_url {
            Some(url) => Ledger::Shared(shared::Shared::new(url, &options.redis_prefix)?.into()),
            None => Ledger::Memory(Mutex::default()),
        };
        Ok(Self { options, ledger, allowed: AtomicU64::new(0), denied: AtomicU64::new(0) })
    }

    /// How many limited calls this host has let through.
    #[query]
    pub fn allowed_count(&self) -> u64 {
        self.allowed.load(Ordering::Relaxed)
    }

    /// How many it has refused.
    #[query]
    pub fn denied_count(&self) -> u64 {
        self.denied.load(Ordering::Relaxed)
    }

    /// Runs last, so that what another guard denies uses nothing up.
    #[hook(priority = 2147483647)]
    fn before_llm(&self, request: &BeforeLlm) -> Verdict {
        let context = request.context();
        let overall = self.options.max_calls_per_minute.map(|calls| (Counter::Requests, calls));
        let sender = || Counter::Sender(hash(context.tenant(), context.sender()));
        let address = || Counter::Address(hash("", context.address()));
        let of_sender = self.options.max_calls_per_sender.map(|calls| (sender(), calls));
        let of_address = self.options.max_calls_per_address.map(|calls| (address(), calls));
        self.judge(context, overall.into_iter().chain(of_sender).chain(of_address))
    }

    #[hook(priority = 2147483647)]
    fn before_tool(&self, call: &BeforeTool) -> Verdict {
        let limit = self.options.max_tool_calls_per_minute.map(|calls| (Counter::ToolCalls, calls));
        self.judge(call.context(), limit.into_iter())
    }

    fn judge(
        &self,
        context: &Context,
        limits: impl Iterator<Item = (Counter, NonZeroU32)>,
    ) -> Verdict {
        let limits: Vec<_> =
            limits.map(|(counter, calls)| Limit { counter, calls: calls.get() }).collect();
        if limits.is_empty() || context.is_replay() {
            return Verdict::allow();
        }
        let refusal = match &self.ledger {
            Ledger::Memory(memory) => Ok(memory.lock().take(&limits, Instant::now())),
            Ledger::Shared(shared) => shared.take(&limits),
        };
        let count = if refusal == Ok(None) { &self.allowed } else { &self.denied };
        count.fetch_add(1, Ordering::Relaxed);
        match refusal {
            Ok(None) => Verdict::allow(),
            Ok(Some((limit, wait))) => Verdict::deny(explain(limit, wait)).retry_after(wait),
            // The cause is in the log. This reason goes to clients.
            Err(_) => Verdict::deny("the rate limit can't be checked, because Redis has failed")
                .retry_after(RETRY_WHEN_DOWN),
        }
    }
}

fn hash(tenant: &str, name: &str) -> u128 {
    let hash = Sha256::new_with_prefix((tenant.len() as u64).to_le_bytes())
        .chain_update(tenant)
        .chain_update(name)
        .finalize();
    u128::from_be_bytes(std::array::from_fn(|at| hash[at]))
}

fn explain(Limit { counter, calls }: Limit, wait: Duration) -> String {
    let what = match counter {
        Counter::Requests => "model requests per minute",
        Counter::Sender(_) => "model requests per minute and sender",
        Counter::Address(_) => "model requests per minute and address",
        Counter::ToolCalls => "tool calls per minute",
    };
    format!("the limit of {calls} {what} is reached; try again in {} s", wait.as_secs_f64().ceil())
}
