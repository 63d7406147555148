//! Ids.

use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use praisonai_plugin_api::Text;

/// How many ids a thread takes at a time, so that threads seldom share a counter.
const BATCH: u64 = 1 << 10;

static BATCHES: LazyLock<AtomicU64> = LazyLock::new(|| random().into());
thread_local!(static NEXT: Cell<u64> = const { Cell::new(0) });

/// A forked process has its parent's random keys, so its own number counts too.
fn random() -> u64 {
    RandomState::new().hash_one(std::process::id())
}

/// Keeps a forked process from repeating its parent's ids. Call it there, on the thread that forked.
pub fn renew_ids() {
    BATCHES.store(random(), Ordering::Relaxed);
    NEXT.set(0);
}

/// An id for a session, a run, a request or a call. No other in this process has it, and one in
/// another process hardly can.
pub fn new_id() -> Text {
    let id = match NEXT.get() {
        next if next % BATCH == 0 => BATCHES.fetch_add(1, Ordering::Relaxed).wrapping_mul(BATCH),
        next => next,
    };
    NEXT.set(id.wrapping_add(1));
    let digits: [u8; 16] =
        std::array::from_fn(|at| b"0123456789abcdef"[(id >> (60 - 4 * at)) as usize & 15]);
    str::from_utf8(&digits).expect("digits are ASCII").into()
}
