//! Answers a repeated model request from a cache, so that no request is made.
//!
//! A hit passes the `llm_chunk` and `after_llm` hooks as any answer does. So the cache holds only
//! what a model wrote and those hooks left alone: an edited answer would be edited twice. An answer
//! that a later hook denies is removed, so that the model is asked again.

mod key;
mod memory;
mod shared;

use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use lru::LruCache;
use parking_lot::Mutex;
use praisonai_plugin_api::prelude::*;
use serde::Deserialize;

use key::Key;

export_plugin!(name = "caching");

/// A longer answer is not kept.
const MAX_ANSWER_BYTES: usize = 1 << 20;
/// For how many runs the latest request is remembered.
const MAX_RUNS: usize = 16_384;

/// The options of `caching`.
#[derive(Clone, Deserialize)]
#[serde(default)]
pub struct Options {
    /// How many answers are kept. The one that was used longest ago goes first.
    pub max_size: NonZeroUsize,
    /// How long an answer is kept; 0 for no limit.
    pub ttl_seconds: f64,
    /// A Redis or Valkey server to keep the answers in, instead of memory.
    pub redis_url: Option<String>,
    /// What the keys on that server start with.
    pub redis_prefix: String,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            max_size: const { NonZeroUsize::new(256).unwrap() },
            ttl_seconds: 0.0,
            redis_url: None,
            redis_prefix: "praisonai".into(),
        }
    }
}

/// Where answers are kept, as JSON. If the store fails, a lookup is a miss and a write is skipped.
trait Store: Send + Sync {
    fn get(&self, key: &Key) -> Option<Text>;
    fn put(&self, key: &Key, answer: Text);
    fn remove(&self, key: &Key);
    fn size(&self) -> Result<usize, String>;
    fn clear(&self) -> Result<(), String>;
}

/// The plugin's state.
pub struct Caching {
    store: Box<dyn Store>,
    /// The key of each run's latest request, by a hash of the run.
    latest: Mutex<LruCache<u64, Key>>,
    hasher: RandomState,
    hits: AtomicU64,
    misses: AtomicU64,
}

impl Default for Caching {
    fn default() -> Self {
        Self::new(Options::default()).expect("the defaults are valid")
    }
}

#[plugin]
impl Caching {
    /// An empty cache, or one on a server. The error names the option that is wrong.
    pub fn new(options: Options) -> Result<Self, String> {
        let ttl = Duration::try_from_secs_f64(options.ttl_seconds)
            .map_err(|_| "option `ttl_seconds`: give a number of seconds, or 0 for no limit")?;
        let ttl = Some(ttl).filter(|ttl| !ttl.is_zero());
        let max_size = options.max_size.get();
        let store: Box<dyn Store> = match &options.redis_url {
            Some(url) => Box::new(shared::Shared::new(url, &options.redis_prefix, max_size, ttl)?),
            None => Box::new(memory::Memory::new(max_size, ttl)),
        };
        let (hasher, hits, misses) = Default::default();
        Ok(Self { store, latest: Mutex::new(LruCache::unbounded()), hasher, hits, misses })
    }

    /// How many requests this host has found an answer for.
    #[query]
    pub fn hit_count(&self) -> u64 {
        self.hits.load(Ordering::Relaxed)
    }

    /// How many requests this host has found no answer for.
    #[query]
    pub fn miss_count(&self) -> u64 {
        self.misses.load(Ordering::Relaxed)
    }

    /// How many answers are kept. It fails only if Redis does.
    #[query]
    pub fn size(&self) -> Result<usize, String> {
        self.store.size()
    }

    /// Forgets all answers and both counts. It fails only if Redis does.
    #[query]
    pub fn clear(&self) -> Result<(), String> {
        self.hits.store(0, Ordering::Relaxed);
        self.misses.store(0, Ordering::Relaxed);
        self.store.clear()
    }

    /// Runs last, to see the request as it would be sent.
    #[hook(priority = 2147483647)]
    fn look_up(&self, request: &BeforeLlm) -> Outcome {
        let key = Key::of(request);
        self.note_latest(request.context(), key);
        let Some(key) = key else { return Outcome::proceed() };
        let answer = self.store.get(&key).and_then(|json| json.parse::<Value>().ok());
        let answer = answer.filter(|answer| answer["response"].as_str().is_some());
        let count = if answer.is_some() { &self.hits } else { &self.misses };
        count.fetch_add(1, Ordering::Relaxed);
        answer.map_or(Outcome::proceed(), Outcome::answer)
    }

    #[hook]
    fn keep(&self, answer: &AfterLlm) {
        self.forget_if_denied(answer);
        let is_the_models = !answer.cached() && !answer.was_edited() && answer.choice() == 0;
        if !is_the_models || !is_whole(answer) {
            return;
        }
        // Calls keep their ids: providers want their own back, and the request that carries the
        // results can then be a hit too.
        let kept = ["response", "tool_calls", "finish_reason"].map(|name| (name, answer.get(name)));
        let json = Value::from(Map::from(kept)).to_json();
        if json.len() <= MAX_ANSWER_BYTES
            && let Some(key) = Key::of(answer)
        {
            self.store.put(&key, json.into());
        }
    }

    /// A call whose arguments don't fit its tool fails here, and would again.
    #[hook]
    fn before_tool(&self, call: &BeforeTool) {
        if call.ending().is_some() {
            self.forget(call.context());
        }
    }

    #[hook]
    fn after_message(&self, reply: &AfterMessage) {
        self.forget_if_denied(reply);
    }

    #[hook]
    fn after_agent(&self, answer: &AfterAgent) {
        self.forget_if_denied(answer);
    }

    #[hook]
    fn message_sending(&self, reply: &MessageSending) {
        self.forget_if_denied(reply);
    }

    /// A request that the rate limit refuses ends in `after_llm` too, and says nothing of the answer.
    #[hook]
    fn before_llm(&self, request: &BeforeLlm) {
        if request.ending().is_some() {
            self.note_latest(request.context(), None);
        }
    }

    fn note_latest(&self, context: &Context, key: Option<Key>) {
        let (run, mut latest) = (self.run(context), self.latest.lock());
        match key {
            Some(key) => latest.put(run, key),
            None => latest.pop(&run),
        };
        if latest.len() > MAX_RUNS {
            latest.pop_lru();
        }
    }

    fn forget_if_denied(&self, event: &Event) {
        if matches!(event.ending(), Some(Ending::Denied { .. })) {
            self.forget(event.context());
        }
    }

    /// Removes the answer to the run's latest request.
    fn forget(&self, context: &Context) {
        let key = self.latest.lock().pop(&self.run(context));
        key.inspect(|key| self.store.remove(key));
    }

    fn run(&self, context: &Context) -> u64 {
        self.hasher.hash_one((context.tenant(), context.session_id(), context.run_id()))
    }
}

/// Whether an answer can be cached: it finished normally, is not empty, and has only what the cache
/// stores.
fn is_whole(answer: &AfterLlm) -> bool {
    let is_callable = |call: &Value| {
        let arguments = call["function"]["arguments"].as_str().unwrap_or_default();
        arguments.is_empty() || arguments.parse::<Value>().is_ok()
    };
    answer.ending().is_none()
        && !answer.has_extras()
        && matches!(answer.finish_reason(), "stop" | "tool_calls")
        && !(answer.response().is_empty() && answer.tool_calls().is_empty())
        && answer.tool_calls().iter().all(is_callable)
}
