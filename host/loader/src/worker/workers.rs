//! Starts a plugin's workers, and replaces the main one when it is lost.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, ReentrantMutex};
use praisonai_plugin_abi::{Call, Map, Reply, Status, Value};

use super::Guest;
use super::launch::{Launch, NO_WHEEL, PING, START, STOP};
use super::nested::NestedCalls;
use super::process::{Failure, Limit, Process};

/// The least time that a worker has to start, however short `hook_timeout` is.
const START_TIMEOUT: Duration = Duration::from_secs(5);
/// The same for Python, whose larger packages take seconds to import.
const PYTHON_START_TIMEOUT: Duration = Duration::from_secs(30);
/// After a start that failed, the waits before the next double from the first to the longest.
const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// How long no spare is started once one has failed to.
const SPARE_PAUSE: Duration = Duration::from_secs(30);

pub(super) struct Workers {
    pub(super) launch: Launch,
    /// What the first worker exported. Every later one must export the same.
    records: Value,
    /// Held through a restart, so that other calls wait for it. It is re-entrant so that a call
    /// which comes from the new worker's `on_init` gets an error instead of a deadlock.
    ///
    /// Each call in flight shares its worker. So one that has been replaced, as after a hang,
    /// finishes its other calls, and is killed when the last of them ends.
    main: ReentrantMutex<RefCell<Result<Arc<Process>, Down>>>,
    /// Set once a spare has started while the main worker ran.
    can_run_twice: AtomicBool,
    failed_spare: Mutex<Option<Instant>>,
}

struct Down {
    cause: String,
    /// Only a failed start makes the plugin wait. If a crash did, one client could keep it down.
    failed_starts: u32,
    until: Instant,
}

impl Workers {
    /// Starts the main worker, and returns what its plugin says of itself.
    pub(super) fn start(launch: Launch) -> Result<(Self, Value), Reply> {
        let (worker, started) = start_plugin(&launch)?;
        let main = RefCell::new(Ok(worker)).into();
        let (records, (can_run_twice, failed_spare)) =
            (started["records"].clone(), Default::default());
        Ok((Self { launch, records, main, can_run_twice, failed_spare }, started))
    }

    /// Starts a worker beside the main one, unless the plugin can't run twice.
    pub(super) fn start_spare(&self) -> Option<Arc<Process>> {
        if self.can_run_twice.load(Ordering::Relaxed) {
            return self.try_spare();
        }
        // A spare must not take a port or a lock while the main worker is away. So the first one
        // starts with restarts held off, and counts only if the main worker has outlived its start.
        let _no_restart = self.main.try_lock_for(self.patience())?;
        for _ in 0..2 {
            let (main, ping) = (self.main().ok()?, Call::new("ping", Map::empty(), &[]));
            let spare = self.try_spare()?;
            if main
                .call(PING, &ping, start_limit(&self.launch), &mut NestedCalls::unrecorded())
                .is_ok()
            {
                self.can_run_twice.store(true, Ordering::Relaxed);
                return Some(spare);
            }
        }
        None
    }

    fn try_spare(&self) -> Option<Arc<Process>> {
        if self.failed_spare.lock().is_some_and(|when| when.elapsed() < SPARE_PAUSE) {
            return None;
        }
        let started = self.start_another().inspect_err(|cause| {
            tracing::warn!("Plugin '{}' gets no spare worker: {cause}", self.launch.name);
            *self.failed_spare.lock() = Some(Instant::now());
        });
        started.ok()
    }

    /// How long a call waits for others to start the main worker and the first spare.
    fn patience(&self) -> Duration {
        start_limit(&self.launch).0.saturating_mul(4)
    }

    fn start_another(&self) -> Result<Arc<Process>, String> {
        let (worker, started) = start_plugin(&self.launch).map_err(|failure| failure.message)?;
        let is_same = started["records"] == self.records;
        is_same.then_some(worker).ok_or_else(|| "it came back with other hooks or tools".into())
    }

    /// Runs `work` with the main worker. If that loses the worker, it gets no more calls.
    pub(super) fn with_main<T>(
        &self,
        work: impl FnOnce(&Arc<Process>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let worker = self.main().map_err(Failure::new)?;
        work(&worker).inspect_err(|failure| {
            // If a restart holds the state, the worker has been replaced already.
            if failure.is_worker_lost
                && let Ok(mut main) = self.main.lock().try_borrow_mut()
                && main.as_ref().is_ok_and(|current| Arc::ptr_eq(current, &worker))
            {
                *main = Err(Down::new(failure.cause.clone(), 0));
            }
        })
    }

    /// The running worker, or a new one if the wait is over.
    fn main(&self) -> Result<Arc<Process>, String> {
        const RESTARTING: &str = "its worker is restarting";
        let lock = self.main.try_lock_for(self.patience()).ok_or(RESTARTING)?;
        let mut main = lock.try_borrow_mut().map_err(|_| RESTARTING)?;
        let down = loop {
            match &*main {
                Ok(worker) if !worker.has_ended() => return Ok(worker.clone()),
                Ok(worker) => *main = Err(Down::new(worker.end(), 0)),
                Err(down) => break down,
            }
        };
        let wait = down.until.saturating_duration_since(Instant::now());
        if !wait.is_zero() {
            let seconds = wait.as_secs_f64().max(0.1);
            return Err(format!("it is down for another {seconds:.1} s, since {}", down.cause));
        }
        tracing::warn!("Plugin '{}' is restarting, since {}.", self.launch.name, down.cause);
        let failed_starts = down.failed_starts.saturating_add(1);
        let started =
            self.start_another().map_err(|cause| format!("it failed to restart: {cause}"));
        *main = started.clone().map_err(|cause| Down::new(cause, failed_starts));
        started
    }

    pub(super) fn is_up(&self) -> bool {
        let main = self.main.lock();
        main.try_borrow().is_ok_and(|main| main.as_ref().is_ok_and(|it| !it.has_ended()))
    }
}

impl Drop for Workers {
    /// Lets the plugin's destructors run, as they would in the host.
    fn drop(&mut self) {
        if let Ok(worker) = self.main.get_mut().get_mut() {
            let limit = Limit(self.launch.settings.hook_timeout, "hook_timeout");
            let stop = Call::new("stop", Map::empty(), &[]);
            let _ = worker.call(STOP, &stop, limit, &mut NestedCalls::unrecorded());
        }
    }
}

impl Down {
    fn new(cause: String, failed_starts: u32) -> Self {
        let wait = failed_starts.checked_sub(1).map_or(Duration::ZERO, |doublings| {
            FIRST_WAIT.saturating_mul(2_u32.saturating_pow(doublings)).min(LONGEST_WAIT)
        });
        Self { cause, failed_starts, until: Instant::now() + wait }
    }
}

fn start_limit(launch: &Launch) -> Limit {
    let least = match launch.guest {
        Guest::Library(_) => START_TIMEOUT,
        Guest::Python(..) => PYTHON_START_TIMEOUT,
    };
    Limit(launch.settings.hook_timeout.max(least), "hook_timeout")
}

fn start_plugin(launch: &Launch) -> Result<(Arc<Process>, Value), Reply> {
    let unstarted = |error: &dyn std::fmt::Display| {
        Reply::failed(format!("its worker ({}) can't start: {error}", launch.program.display()))
    };
    let setup = Value::encode(&launch.setup()).map_err(|error| unstarted(&error))?;
    let fields = [setup, launch.settings.options.clone().into()];
    let worker = Process::spawn(launch).map_err(|error| unstarted(&error))?;
    let start = Call::new("start", Map::empty(), &fields);
    match worker.call(START, &start, start_limit(launch), &mut NestedCalls::unrecorded()) {
        Ok(Some(reply)) if reply.status == Status::ANSWER => Ok((worker.into(), reply.value)),
        Ok(failure) => Err(failure.unwrap_or_else(|| unstarted(&"it gave no answer"))),
        Err(_)
            if matches!(launch.guest, Guest::Python(..))
                && worker.exit_code() == Some(NO_WHEEL) =>
        {
            let python = launch.program.display();
            // The wheel is not published, so its name on an index could be anybody's package.
            let cause = format!(
                "{python} does not have `praisonai-native`. Build that wheel with `cargo xtask \
                 wheel`, and run `{python} -m pip install WHEEL praisonaiagents`. Or name another \
                 Python in `python_interpreter`"
            );
            Err(Reply::new(Status::DENY, cause))
        }
        Err(failure) => Err(Reply::failed(failure.cause)),
    }
}
