//! Runs hooks, which may block for any time, on an async runtime.
//!
//! Most hooks take nanoseconds, and handing each to another thread would cost more than the rest of
//! the request. So they run in place, under three rules:
//!
//! 1. One worker is always kept out of them. A call that would take it hands its worker off first.
//! 2. While any runs in place, a watchdog keeps waking an idle worker, which takes over the sockets
//!    and the queued tasks of one that is stuck.
//! 3. After a slow call, the next few hand their workers off.

use std::io;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Weak};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;

/// A call that takes longer was worth a hand-off.
const SLOW: Duration = Duration::from_millis(1);
/// How many calls hand off after a slow one.
const WARY_CALLS: usize = 8;
/// The longest that other clients wait when a hook first blocks.
const TICK: Duration = Duration::from_millis(5);

pub(crate) struct Blocking {
    load: Arc<Load>,
    most_in_place: usize,
    watchdog: Thread,
}

#[derive(Default)]
struct Load {
    in_place: AtomicUsize,
    wary: AtomicUsize,
    /// Whether a call has begun since the watchdog last looked.
    active: AtomicBool,
}

impl Blocking {
    pub fn new(runtime: Handle) -> io::Result<Self> {
        let most_in_place = runtime.metrics().num_workers() - 1;
        let load = Arc::new(Load::default());
        let watched = Arc::downgrade(&load);
        let watchdog = thread::Builder::new().name("gateway-watchdog".into());
        let watchdog = watchdog.spawn(move || watch(&watched, &runtime))?.thread().clone();
        Ok(Self { load, most_in_place, watchdog })
    }

    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        let timed = || {
            let started = Instant::now();
            let result = work();
            if started.elapsed() > SLOW {
                self.load.wary.store(WARY_CALLS, Relaxed);
            }
            result
        };
        match self.take_seat() {
            Some(_seat) => timed(),
            None => tokio::task::block_in_place(timed),
        }
    }

    fn take_seat(&self) -> Option<Seat<'_>> {
        let Load { in_place, wary, active } = &*self.load;
        if wary.fetch_update(Relaxed, Relaxed, |calls| calls.checked_sub(1)).is_ok() {
            return None;
        }
        let one_more = |taken| (taken < self.most_in_place).then_some(taken + 1);
        in_place.fetch_update(SeqCst, SeqCst, one_more).ok()?;
        if !active.load(SeqCst) {
            active.store(true, SeqCst);
            self.watchdog.unpark();
        }
        Some(Seat(in_place))
    }
}

impl Drop for Blocking {
    fn drop(&mut self) {
        // The watchdog wakes to find nothing left to watch.
        self.load = Arc::default();
        self.watchdog.unpark();
    }
}

struct Seat<'a>(&'a AtomicUsize);

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

fn watch(load: &Weak<Load>, runtime: &Handle) {
    while let Some(load) = load.upgrade() {
        let was_active = load.active.swap(false, SeqCst);
        let is_busy = load.in_place.load(SeqCst) > 0;
        drop(load);
        if is_busy {
            runtime.spawn(async {});
        }
        if was_active || is_busy { thread::sleep(TICK) } else { thread::park() }
    }
}

/// Spawns a task that another worker can always take over. One that had used up its turn would
/// wait in a list that only its own worker reads.
pub(crate) fn spawn(task: impl Future<Output: Send + 'static> + Send + 'static) {
    tokio::spawn(tokio::task::coop::unconstrained(task));
}
