//! Adds up the time in which some kind of work is going on.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Runs while any thread is within [`time`](Self::time).
#[derive(Default)]
pub(super) struct Stopwatch(Mutex<State>);

#[derive(Default)]
struct State {
    working: usize,
    since: Option<Instant>,
    earlier: Duration,
}

impl Stopwatch {
    pub(super) fn time<T>(&self, work: impl FnOnce() -> T) -> T {
        let mut state = self.0.lock();
        state.working += 1;
        state.since.get_or_insert_with(Instant::now);
        drop(state);
        let result = work();
        let state = &mut *self.0.lock();
        state.working -= 1;
        if let Some(since) = state.since.take_if(|_| state.working == 0) {
            state.earlier += since.elapsed();
        }
        result
    }

    pub(super) fn elapsed(&self) -> Duration {
        let state = self.0.lock();
        state.earlier + state.since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}
