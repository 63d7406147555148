//! Times an operation the way the peers' scripts do: the median of batches.

use std::time::{Duration, Instant};

const SAMPLES: usize = 15;
const BATCH: Duration = Duration::from_millis(20);

/// Nanoseconds for one call of `operation`.
pub fn per_call(mut operation: impl FnMut()) -> f64 {
    let mut batch = |calls: u32| {
        let started = Instant::now();
        (0..calls).for_each(|_| operation());
        started.elapsed()
    };
    let calls = (0..31).map(|power| 1 << power).find(|&calls| batch(calls) >= BATCH);
    let calls = calls.expect("the operation was optimised away");
    median((0..SAMPLES).map(|_| batch(calls).as_nanos() as f64 / f64::from(calls)))
}

pub fn median(samples: impl Iterator<Item = f64>) -> f64 {
    let mut samples: Vec<_> = samples.collect();
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
