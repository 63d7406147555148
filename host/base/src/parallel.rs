//! Spreads independent work over the cores.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

/// With fewer items than this, a thread costs more than it saves.
const ITEMS_PER_THREAD: usize = 8;

/// The results of `work` on each item, in the items' order.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let wanted = items.len() / ITEMS_PER_THREAD;
    if wanted < 2 {
        return items.iter().map(work).collect();
    }
    let threads = thread::available_parallelism().map_or(1, usize::from).min(wanted);
    let next = AtomicUsize::new(0);
    let drain = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indices.map_while(|index| Some((index, work(items.get(index)?)))).collect::<Vec<_>>()
    };
    let mut results = thread::scope(|scope| {
        // A thread that can't start leaves its share to the others.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, drain).ok();
        let others: Vec<_> = (1..threads).filter_map(spawn).collect();
        let mut results = drain();
        for other in others {
            results.extend(other.join().unwrap_or_else(|payload| panic::resume_unwind(payload)));
        }
        results
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
