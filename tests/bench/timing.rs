//! Times an operation the way the peers' scripts do: the median of batches.

use std::process::Command;
use std::time::{Duration, Instant};

use praisonai_tests::scratch::Ran;
use praisonai_tests::tools;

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

/// What a whole process costs.
pub struct Cost {
    /// From its start to its end, with its output read through a pipe.
    pub nanoseconds: f64,
    /// Its peak resident memory.
    pub bytes: f64,
    /// What it printed, for checking that it did the work.
    pub stdout: String,
}

/// Runs a command that must succeed, and whose environment has been cleared, several times.
pub fn process(command: &mut Command) -> Cost {
    let stdout = Ran::of(command).success();
    let nanoseconds = median((0..SAMPLES).map(|_| {
        let started = Instant::now();
        assert!(command.output().unwrap().status.success());
        started.elapsed().as_nanos() as f64
    }));
    Cost { nanoseconds, bytes: peak_memory(command), stdout }
}

/// A child's peak includes that of the process that started it, so a small one starts it: GNU time.
fn peak_memory(command: &Command) -> f64 {
    let mut time = tools::program("time", "time");
    time.args(["--format=%M", "--"]).arg(command.get_program()).args(command.get_args());
    time.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let ran = Ran::of(time.current_dir(command.get_current_dir().unwrap_or(".".as_ref())));
    let kibibytes = ran.exits(0, &[]).stderr.lines().last().unwrap().parse::<f64>().unwrap();
    kibibytes * 1024.0
}

pub fn median(samples: impl Iterator<Item = f64>) -> f64 {
    let mut samples: Vec<_> = samples.collect();
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
