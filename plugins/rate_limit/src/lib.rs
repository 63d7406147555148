//! Limits model requests and tool calls per minute.
//!
//! A limit is exact: no 60 seconds, wherever they start, hold more calls than it. A call that is
//! refused, here or by anyone after, counts against no limit.

mod asked;
mod memory;
mod shared;
mod stored;

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use lru::LruCache;
use parking_lot::Mutex;
use praisonai_plugin_api::prelude::*;
use serde::Deserialize;
use sha2::{Digest, Sha256};

export_plugin!(name = "rate_limit");

const WINDOW: Duration = Duration::from_secs(60);
const DEFAULT_LIMIT: Option<NonZeroU32> = NonZeroU32::new(60);
const RETRY_WHEN_DOWN: Duration = Duration::from_secs(1);
/// The most calls that are tracked for a refund. Past this, the oldest stays counted even if it is
/// stopped.
const MAX_PENDING: usize = 4096;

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

/// How its key ends, in Redis and in the store.
impl fmt::Display for Counter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Requests => f.write_str("requests"),
            Self::Sender(hash) => write!(f, "sender:{hash:x}"),
            Self::Address(hash) => write!(f, "address:{hash:x}"),
            Self::ToolCalls => f.write_str("tool_calls"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Limit {
    counter: Counter,
    calls: u32,
}

/// The limit that a call has to wait longest for, and how long.
type Refusal = (Limit, Duration);

/// The id of one counted call, unique across hosts.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Ticket(u128);

impl fmt::Display for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}", self.0)
    }
}

/// Every tool call, with no limit.
const TOOL_CALLS: [Limit; 1] = [Limit { counter: Counter::ToolCalls, calls: u32::MAX }];

/// A call that is counted, and may yet be stopped.
struct Pending {
    ticket: Ticket,
    limits: Vec<Limit>,
    /// Whether it has passed its hooks, and waits for the rest of a gateway's reply to pass.
    is_admitted: bool,
}

enum Backend {
    Memory(Mutex<memory::Memory>),
    Shared(Box<shared::Shared>),
}

/// The plugin's state.
pub struct RateLimit {
    options: Options,
    backend: Backend,
    /// By a hash of the call's run and id.
    pending: Mutex<LruCache<u64, Pending>>,
    hasher: RandomState,
    tickets: AtomicU64,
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
        let backend = match &options.redis_url {
            Some(url) => Backend::Shared(shared::Shared::new(url, &options.redis_prefix)?.into()),
            None => Backend::Memory(Mutex::default()),
        };
        let pending = Mutex::new(LruCache::unbounded());
        let (hasher, tickets, allowed, denied) = Default::default();
        Ok(Self { options, backend, pending, hasher, tickets, allowed, denied })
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

    /// The hooks that decide by what it has counted, which `praisonai replay` can't repeat.
    #[query]
    pub fn stateful_hooks(&self) -> Vec<String> {
        vec!["before_llm".into(), "before_tool".into()]
    }

    /// Runs last, so that what another guard denies uses nothing up.
    #[hook(priority = 2147483647)]
    fn before_llm(&self, request: &BeforeLlm, host: &Host) -> Verdict {
        let context = request.context();
        let overall = self.options.max_calls_per_minute.map(|calls| (Counter::Requests, calls));
        let sender = || Counter::Sender(hash(context.tenant(), context.sender()));
        let address = || Counter::Address(hash("", context.address()));
        let of_sender = self.options.max_calls_per_sender.map(|calls| (sender(), calls));
        let of_address = self.options.max_calls_per_address.map(|calls| (address(), calls));
        let limits = overall.into_iter().chain(of_sender).chain(of_address);
        self.judge(host, request, request.request_id(), limits)
    }

    #[hook(priority = 2147483647, once)]
    fn before_tool(&self, call: &BeforeTool, host: &Host) -> Verdict {
        let limit = self.options.max_tool_calls_per_minute.map(|calls| (Counter::ToolCalls, calls));
        self.judge(host, call, call.call_id(), limit.into_iter())
    }

    /// The user may have been asked after the guards, and refused.
    #[hook]
    fn settle_request(&self, request: &BeforeLlm, host: &Host) {
        let pending = self.pending.lock().pop(&self.key(request.context(), request.request_id()));
        self.give_back(host, request, pending);
    }

    #[hook]
    fn settle_call(&self, call: &BeforeTool, host: &Host) {
        if self.options.max_tool_calls_per_minute.is_none() {
            return;
        }
        let (key, mut all) = (self.key(call.context(), call.call_id()), self.pending.lock());
        // A model may give two calls one id.
        let Some(pending) = all.get_mut(&key).filter(|it| !it.is_admitted) else { return };
        pending.is_admitted = true;
        if call.ending().is_some() || call.context().front() != "gateway" {
            let pending = all.pop(&key);
            drop(all);
            self.give_back(host, call, pending);
        }
    }

    #[hook]
    fn on_permission_ask(&self, call: &OnPermissionAsk, host: &Host) -> Result<(), HostError> {
        if let Some(followed) = self.follow(host, call)
            && let Some(ticket) = followed.note_asked()?
        {
            self.uncount(host, call.context(), &TOOL_CALLS, ticket);
        }
        Ok(())
    }

    #[hook]
    fn after_tool(&self, call: &AfterTool, host: &Host) -> Result<(), String> {
        // A gateway cancels the calls of a reply that it does not send.
        if call.ending() == Some(Ending::Cancelled) {
            let pending = self.pending.lock().pop(&self.key(call.context(), call.call_id()));
            self.give_back(host, call, pending);
        }
        if let Some(followed) = self.follow(host, call)
            && followed.note_result().map_err(|error| error.to_string())?
        {
            self.count(host, call.context(), &TOOL_CALLS, self.ticket())?;
        }
        Ok(())
    }

    /// The tool call that `event` is about, if another agent asks its user about it.
    fn follow<'a>(&self, host: &'a Host, event: &Event) -> Option<asked::Call<'a>> {
        let is_followed = self.options.max_tool_calls_per_minute.is_some()
            && stored::serves(event.context())
            && !event.get("tool_input").is_null();
        is_followed.then(|| asked::Call::of(host, event))
    }

    fn judge(
        &self,
        host: &Host,
        event: &Event,
        id: &str,
        limits: impl Iterator<Item = (Counter, NonZeroU32)>,
    ) -> Verdict {
        let context = event.context();
        let limits: Vec<_> =
            limits.map(|(counter, calls)| Limit { counter, calls: calls.get() }).collect();
        if limits.is_empty() || context.is_replay() {
            return Verdict::allow();
        }
        let ticket = self.ticket();
        let refusal = self.count(host, context, &limits, ticket);
        let count = if refusal == Ok(None) { &self.allowed } else { &self.denied };
        count.fetch_add(1, Ordering::Relaxed);
        match refusal {
            Ok(None) => {
                // If this fails, the call stays counted whatever the user says.
                let _ = self.follow(host, event).map(|call| call.note_counted(ticket));
                let mut pending = self.pending.lock();
                pending.put(self.key(context, id), Pending { ticket, limits, is_admitted: false });
                if pending.len() > MAX_PENDING {
                    pending.pop_lru();
                }
                Verdict::allow()
            }
            Ok(Some((limit, wait))) => over_limit(limit, wait),
            Err(cause) => {
                Verdict::deny(format!("the rate limit can't be checked, because {cause}"))
                    .retry_after(RETRY_WHEN_DOWN)
                    .with_rule("the limit can't be checked")
            }
        }
    }

    /// Stops counting a call, if `event` says that it was stopped. If that fails, it stays counted.
    fn give_back(&self, host: &Host, event: &Event, pending: Option<Pending>) {
        let Some(Pending { ticket, limits, .. }) = pending.filter(|_| event.ending().is_some())
        else {
            return;
        };
        self.allowed.fetch_sub(1, Ordering::Relaxed);
        self.uncount(host, event.context(), &limits, ticket);
    }

    fn ticket(&self) -> Ticket {
        let serial = self.tickets.fetch_add(1, Ordering::Relaxed);
        Ticket(u128::from(self.hasher.hash_one(())) << 64 | u128::from(serial))
    }

    /// Counts a call against `limits`. The error is shown to clients, so its details go only to the
    /// log.
    fn count(
        &self,
        host: &Host,
        context: &Context,
        limits: &[Limit],
        ticket: Ticket,
    ) -> Result<Option<Refusal>, &'static str> {
        match &self.backend {
            Backend::Shared(shared) => shared.take(limits, ticket).map_err(|_| "Redis has failed"),
            _ if stored::serves(context) => stored::take(host, limits, ticket),
            Backend::Memory(memory) => Ok(memory.lock().take(limits, ticket, Instant::now())),
        }
    }

    fn uncount(&self, host: &Host, context: &Context, limits: &[Limit], ticket: Ticket) {
        match &self.backend {
            Backend::Shared(shared) => drop(shared.give_back(limits, ticket)),
            _ if stored::serves(context) => stored::give_back(host, limits, ticket),
            Backend::Memory(memory) => memory.lock().give_back(limits, ticket),
        }
    }

    fn key(&self, context: &Context, id: &str) -> u64 {
        self.hasher.hash_one((context.tenant(), context.run_id(), id))
    }
}

fn hash(tenant: &str, name: &str) -> u128 {
    let hash = Sha256::new_with_prefix((tenant.len() as u64).to_le_bytes())
        .chain_update(tenant)
        .chain_update(name)
        .finalize();
    u128::from_be_bytes(std::array::from_fn(|at| hash[at]))
}

fn over_limit(Limit { counter, calls }: Limit, wait: Duration) -> Verdict {
    let what = match counter {
        Counter::Requests => "model requests per minute",
        Counter::Sender(_) => "model requests per minute and sender",
        Counter::Address(_) => "model requests per minute and address",
        Counter::ToolCalls => "tool calls per minute",
    };
    let (rule, seconds) = (format!("{calls} {what}"), wait.as_secs_f64().ceil());
    let reason = format!("the limit of {rule} is reached; try again in {seconds} s");
    Verdict::deny(reason).retry_after(wait).with_rule(rule)
}
