//! Stands in for an isolated plugin, and replaces its worker when that fails.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::ReentrantMutex;
use praisonai_host_runtime::host_failure;
use praisonai_plugin_abi::{Call, Export, Handler, Instance, Map, Reply, Status, Value};

use super::lane::Fault;
use super::launch::{Launch, START, STOP};
use super::process::Process;

/// The least time that a worker has to start, however short `hook_timeout` is.
const START_TIMEOUT: Duration = Duration::from_secs(5);
/// The waits before a restart double from the first to the longest.
const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// How long a call may take, and the setting that says so.
#[derive(Clone, Copy)]
struct Limit(Duration, &'static str);

struct Supervisor {
    launch: Launch,
    /// What the first worker exported. Every later one must export the same.
    records: Value,
    /// Held through a restart, so that other calls wait for it. It is re-entrant so that a call
    /// which comes from the new worker's `on_init` gets an error instead of a deadlock.
    state: ReentrantMutex<RefCell<State>>,
}

struct State {
    worker: Result<Arc<Worker>, Down>,
    /// How many workers have failed since one last answered a call.
    failures: u32,
}

struct Down {
    cause: String,
    until: Instant,
}

/// Each call in flight shares its worker. So one that has been replaced, as after a hang, finishes
/// its other calls, and is killed when the last of them ends.
struct Worker {
    process: Process,
    has_answered: AtomicBool,
}

pub(super) fn instantiate(launch: Launch) -> Result<Instance, Reply> {
    let (worker, started) = Worker::start(&launch)?;
    let state = RefCell::new(State { worker: Ok(worker), failures: 0 }).into();
    let supervisor = Arc::new(Supervisor { launch, records: started["records"].clone(), state });
    let records = supervisor.records.as_array().into_iter().flatten();
    let exports = (0..).zip(records).map(|(export, record)| {
        let (supervisor, settings) = (supervisor.clone(), &supervisor.launch.settings);
        let limit = match record["kind"].as_str() {
            Some("tool") => Limit(settings.tool_timeout, "tool_timeout"),
            _ => Limit(settings.hook_timeout, "hook_timeout"),
        };
        let is_farewell = record["kind"] == "hook" && record["name"] == "on_shutdown";
        let handler = Handler::new(move |call| {
            // No worker is started only to be shut down.
            if is_farewell && !supervisor.is_up() {
                return None;
            }
            supervisor.call(export, call, limit).unwrap_or_else(|cause| Some(host_failure(cause)))
        });
        Export { record: record.as_object().cloned().unwrap_or_default(), handler }
    });
    let about = started["about"].as_object().cloned().unwrap_or_default();
    Ok(Instance { exports: exports.collect(), about })
}

impl Supervisor {
    fn call(&self, export: u32, call: &Call<'_>, limit: Limit) -> Result<Option<Reply>, String> {
        let mut may_retry = true;
        loop {
            let worker = self.worker(limit)?;
            let called = worker.process.call(export, call, limit.0);
            let fault =
                match called.map_err(|error| format!("its worker can't take the call: {error}"))? {
                    Ok(reply) => {
                        worker.has_answered.store(true, Ordering::Relaxed);
                        return Ok(reply);
                    }
                    Err(fault) => fault,
                };
            let cause = explain(&fault, &worker.process, limit);
            if !matches!(fault, Fault::Unsendable(_)) {
                self.retire(&worker, &cause);
            }
            // A call that never arrived has had no effect, so the next worker can have it.
            if fault != Fault::Undelivered || !std::mem::take(&mut may_retry) {
                return Err(cause);
            }
        }
    }

    /// The running worker, or a new one if the wait is over.
    fn worker(&self, limit: Limit) -> Result<Arc<Worker>, String> {
        const RESTARTING: &str = "its worker is restarting";
        let lock = self.state.try_lock_for(limit.0).ok_or(RESTARTING)?;
        let mut state = lock.try_borrow_mut().map_err(|_| RESTARTING)?;
        let down = loop {
            match &state.worker {
                Ok(worker) if !worker.process.has_ended() => return Ok(worker.clone()),
                Ok(worker) => {
                    let cause = worker.process.end();
                    state.fail(cause);
                }
                Err(down) => break down,
            }
        };
        let wait = down.until.saturating_duration_since(Instant::now());
        if !wait.is_zero() {
            let seconds = wait.as_secs_f64().max(0.1);
            return Err(format!("it is down for another {seconds:.1} s, since {}", down.cause));
        }
        tracing::warn!("Plugin '{}' is restarting, since {}.", self.launch.name, down.cause);
        let restarted = self.restart().map_err(|cause| format!("it failed to restart: {cause}"));
        match &restarted {
            Ok(worker) => state.worker = Ok(worker.clone()),
            Err(cause) => state.fail(cause.clone()),
        }
        restarted
    }

    fn restart(&self) -> Result<Arc<Worker>, String> {
        let (worker, started) = Worker::start(&self.launch).map_err(|failure| failure.message)?;
        let is_same = started["records"] == self.records;
        is_same.then_some(worker).ok_or_else(|| "it came back with other hooks or tools".into())
    }

    /// Gives `worker` no more calls. If a restart holds the state, that has happened already.
    fn retire(&self, worker: &Arc<Worker>, cause: &str) {
        if let Ok(mut state) = self.state.lock().try_borrow_mut()
            && state.worker.as_ref().is_ok_and(|current| Arc::ptr_eq(current, worker))
        {
            state.fail(cause.into());
        }
    }

    fn is_up(&self) -> bool {
        let is_up = |state: &State| state.worker.as_ref().is_ok_and(|it| !it.process.has_ended());
        self.state.lock().try_borrow().is_ok_and(|state| is_up(&state))
    }
}

impl Drop for Supervisor {
    /// Lets the plugin's destructors run, as they would in the host.
    fn drop(&mut self) {
        if let Ok(worker) = &self.state.get_mut().get_mut().worker {
            let stop = Call::new("stop", Map::empty(), &[]);
            let _ = worker.process.call(STOP, &stop, self.launch.settings.hook_timeout);
        }
    }
}

impl State {
    /// One failure costs one call. Only failures in a row make the plugin wait.
    fn fail(&mut self, cause: String) {
        let has_answered =
            self.worker.as_ref().is_ok_and(|worker| worker.has_answered.load(Ordering::Relaxed));
        self.failures = if has_answered { 1 } else { self.failures.saturating_add(1) };
        let wait = self.failures.checked_sub(2).map_or(Duration::ZERO, |doublings| {
            FIRST_WAIT.saturating_mul(2_u32.saturating_pow(doublings)).min(LONGEST_WAIT)
        });
        self.worker = Err(Down { cause, until: Instant::now() + wait });
    }
}

impl Worker {
    /// A worker whose plugin has started, and what that says of itself.
    fn start(launch: &Launch) -> Result<(Arc<Self>, Value), Reply> {
        let unstarted = |error: &dyn std::fmt::Display| {
            Reply::failed(format!("its worker ({}) can't start: {error}", launch.program.display()))
        };
        let orders = Value::encode(&launch.orders()).map_err(|error| unstarted(&error))?;
        let fields = [orders, launch.settings.options.clone().into()];
        let limit = Limit(launch.settings.hook_timeout.max(START_TIMEOUT), "hook_timeout");
        let process = Process::spawn(launch).map_err(|error| unstarted(&error))?;
        let called = process.call(START, &Call::new("start", Map::empty(), &fields), limit.0);
        match called.map_err(|error| unstarted(&error))? {
            Ok(Some(reply)) if reply.status == Status::ANSWER => {
                Ok((Arc::new(Self { process, has_answered: false.into() }), reply.value))
            }
            Ok(failure) => Err(failure.unwrap_or_else(|| unstarted(&"it gave no answer"))),
            Err(fault) => Err(Reply::failed(explain(&fault, &process, limit))),
        }
    }
}

fn explain(fault: &Fault, process: &Process, Limit(timeout, setting): Limit) -> String {
    match fault {
        Fault::Unsendable(refusal) => format!("the call can't go to its worker: it {refusal}"),
        Fault::Undelivered | Fault::Closed => process.end(),
        Fault::TimedOut => format!("it timed out after {} s (`{setting}`)", timeout.as_secs_f64()),
        Fault::Refused(refusal) => format!("its worker sent a message that {refusal}"),
    }
}
