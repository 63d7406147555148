//! The `async` handlers of one bundle that are still running.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

/// How many may run at once. The next one waits for a slot.
const MOST_AT_ONCE: usize = 64;

/// How long they get to finish when the bundle is unloaded, as at the end of a short run.
const GRACE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Background(Arc<Count>);

#[derive(Default)]
struct Count {
    running: Mutex<usize>,
    changed: Condvar,
}

/// One slot among the running, given up on drop.
struct Slot(Arc<Count>);

impl Background {
    pub(super) fn spawn(&self, work: impl FnOnce() + Send + 'static) {
        let mut running = self.0.running.lock();
        self.0.changed.wait_while(&mut running, |running| *running >= MOST_AT_ONCE);
        *running += 1;
        drop(running);
        let slot = Slot(Arc::clone(&self.0));
        thread::spawn(move || {
            work();
            drop(slot);
        });
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        *self.0.running.lock() -= 1;
        self.0.changed.notify_all();
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.0.changed.wait_while_for(&mut self.0.running.lock(), |running| *running > 0, GRACE);
    }
}
