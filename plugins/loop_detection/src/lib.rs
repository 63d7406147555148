//! Warns an agent that repeats tool calls without progress, and then stops it.

mod fingerprint;
mod history;

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering};

use lru::LruCache;
use parking_lot::Mutex;
use praisonai_plugin_api::prelude::*;
use serde::Deserialize;

use history::{Call, History, PAUSE};

export_plugin!(name = "loop_detection");

/// Past this many runs and sessions, the one that has been quiet for longest is forgotten.
const MAX_HISTORIES: usize = 4096;
const MAX_HISTORY_SIZE: usize = 1000;
/// The version of the keys in the store, and of what they hold.
const FORMAT: u32 = 1;

/// The options of `loop_detection`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Options {
    /// How many of the latest calls are compared.
    pub history_size: usize,
    /// From this many calls in a loop, the model is warned.
    pub warn_threshold: usize,
    /// From this many, the call is denied.
    pub critical_threshold: usize,
    /// A tool whose name holds one of these polls, so even a new duration in its result is progress.
    pub polling_tools: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        let polling_tools = ["status", "poll", "check", "wait", "ping", "health"];
        Self {
            history_size: 30,
            warn_threshold: 10,
            critical_threshold: 20,
            polling_tools: polling_tools.map(String::from).into(),
        }
    }
}

/// The plugin's state.
pub struct LoopDetection {
    options: Options,
    histories: Mutex<LruCache<u64, History>>,
    hasher: RandomState,
    warned: AtomicU64,
    denied: AtomicU64,
}

#[plugin]
impl LoopDetection {
    /// A detector. The error names the option that is wrong.
    pub fn new(mut options: Options) -> Result<Self, String> {
        let Options { history_size, warn_threshold, critical_threshold, .. } = options;
        if history_size > MAX_HISTORY_SIZE {
            return Err(format!("option `history_size`: the most is {MAX_HISTORY_SIZE}"));
        }
        if warn_threshold < 2 || !(2..=history_size).contains(&critical_threshold) {
            return Err(format!(
                "`warn_threshold` and `critical_threshold` must be at least 2, and \
                 `critical_threshold` at most `history_size` ({history_size})"
            ));
        }
        options.polling_tools.iter_mut().for_each(|word| word.make_ascii_lowercase());
        Ok(Self {
            options,
            histories: Mutex::new(LruCache::unbounded()),
            hasher: RandomState::new(),
            warned: AtomicU64::new(0),
            denied: AtomicU64::new(0),
        })
    }

    /// How many calls have gone ahead with a warning.
    #[query]
    pub fn warned_count(&self) -> u64 {
        self.warned.load(Ordering::Relaxed)
    }

    /// How many calls have been denied.
    #[query]
    pub fn denied_count(&self) -> u64 {
        self.denied.load(Ordering::Relaxed)
    }

    /// The hooks that decide by what it has counted, which `praisonai replay` can't repeat.
    #[query]
    pub fn stateful_hooks(&self) -> Vec<String> {
        vec!["before_tool".into()]
    }

    /// Starts the run's history at its first request. In a gateway each request is a run, so
    /// earlier calls are known only from its messages.
    #[hook]
    fn before_llm(&self, request: &BeforeLlm) {
        let run = self.run_key(request.context());
        if !request.tools().is_empty() && self.histories.lock().get(&run).is_none() {
            let history =
                History::from_messages(request.messages(), self.options.history_size, |tool| {
                    self.polls(tool)
                });
            let mut histories = self.histories.lock();
            histories.put(run, history);
            trim(&mut histories);
        }
    }

    /// Runs first, to compare calls as the model wrote them. A gateway's history has them so too.
    #[hook(priority = -2147483648, once)]
    fn before_tool(&self, event: &BeforeTool, host: &Host) -> Result<Outcome, HostError> {
        let Some(sent) = event.views().next().filter(|_| !event.context().is_replay()) else {
            return Ok(Outcome::proceed());
        };
        let (call, options) = (Call::new(event.call_id(), &sent.name, &sent.input), &self.options);
        let found = self.with_history(host, event.context(), |history| {
            let found = history.longest_loop(&call);
            if found.calls < options.critical_threshold {
                history.push(call, options.history_size);
            }
            found
        })?;
        Ok(if found.calls >= options.critical_threshold {
            self.denied.fetch_add(1, Ordering::Relaxed);
            Outcome::deny(found.advice(&sent.name)).with_rule("critical_threshold")
        } else if found.calls >= options.warn_threshold {
            self.warned.fetch_add(1, Ordering::Relaxed);
            event.add_context(format!("{}{}", fingerprint::WARNING, found.advice(&sent.name)))
        } else {
            Outcome::proceed()
        })
    }

    #[hook]
    fn after_tool(&self, event: &AfterTool, host: &Host) -> Result<(), HostError> {
        // A gateway's results come with the next request, whose messages have them too.
        if event.context().front() == "gateway" {
            return Ok(());
        }
        let result = fingerprint::of_result(event.tool_output(), self.polls(event.tool_name()));
        self.with_history(host, event.context(), |history| history.finish(event.call_id(), result))
    }

    fn polls(&self, tool: &str) -> bool {
        let name = tool.to_ascii_lowercase();
        self.options.polling_tools.iter().any(|word| name.contains(word))
    }

    /// The history of the run or, where no model request has started one, of the session.
    fn with_history<T>(
        &self,
        host: &Host,
        context: &Context,
        mut work: impl FnMut(&mut History) -> T,
    ) -> Result<T, HostError> {
        // Under `praisonai hook` each event has its own process, so the history is kept in the
        // store.
        if context.front() == "hook" {
            let key = format!(
                "{FORMAT}:{:x}",
                fingerprint::hash((context.session_id(), context.run_id()))
            );
            let mut result = None;
            host.store().expiring(PAUSE).update(&key, |stored| {
                let mut history = stored.map(History::from_value).unwrap_or_default();
                result = Some(work(&mut history));
                history.to_value()
            })?;
            return Ok(result.expect("an update calls its function"));
        }
        let run = self.run_key(context);
        let session = || (context.tenant(), context.sender(), context.session_id());
        let mut histories = self.histories.lock();
        let key = if histories.contains(&run) { run } else { self.hasher.hash_one(session()) };
        let result = work(histories.get_or_insert_mut(key, History::default));
        trim(&mut histories);
        Ok(result)
    }

    fn run_key(&self, context: &Context) -> u64 {
        let (tenant, sender) = (context.tenant(), context.sender());
        self.hasher.hash_one((tenant, sender, context.session_id(), context.run_id()))
    }
}

fn trim(histories: &mut LruCache<u64, History>) {
    if histories.len() > MAX_HISTORIES {
        histories.pop_lru();
    }
}
