//! Guards hold, and nothing leaks, however often workers are reloaded and killed.
#![cfg(target_os = "linux")]

use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, fs, thread};

use parking_lot::Mutex;
use praisonai_host::api::Map;
use praisonai_host::dispatch::DenialKind;
use praisonai_host::{PluginManager, Scope, payload};
use praisonai_tests::scratch::{Ran, Scratch};
use praisonai_tests::server::eventually;

use crate::isolation::user_of_hazard;

/// A host whose only guard is isolated.
pub struct Host {
    pub manager: PluginManager,
    scratch: Scratch,
    pub generation: Mutex<u64>,
}

impl Host {
    pub fn start() -> Self {
        let scratch = user_of_hazard("isolation: process");
        let manager = PluginManager::builder().environment(scratch.environment()).build();
        manager.load().unwrap();
        Self { manager, scratch, generation: Mutex::new(0) }
    }

    /// Changes an option, reloads, and sees that the new plugin answers.
    pub fn reload(&self) {
        let mut generation = self.generation.lock();
        *generation += 1;
        let isolation = ["process", "sandbox"][*generation as usize % 2];
        let settings = format!("enabled: true, isolation: {isolation}, generation: {generation}");
        self.scratch.configure(&format!("hazard: {{{settings}}}"));
        self.manager.reload().unwrap();
        eventually("the new plugin answers", || {
            let ran = self.manager.call_tool(&Scope::default(), "generation", Map::new());
            ran.is_ok_and(|ran| ran.tool_output.as_u64() == Some(*generation))
        });
    }

    /// The worker sends itself SIGKILL, since by now its number might be another process's.
    pub fn kill_worker(&self) {
        eventually("the worker is killed", || {
            let arguments = Map::from([("role", "tool"), ("mishap", "kill")]);
            let ran = self.manager.call_tool(&Scope::default(), "act", arguments);
            ran.is_ok_and(|ran| ran.tool_output.to_string().contains("SIGKILL"))
        });
    }
}

/// SplitMix64.
pub fn scramble(number: u64) -> u64 {
    let number = number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let number = (number ^ (number >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let number = (number ^ (number >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    number ^ (number >> 31)
}

/// Whether something that happens `times` in all the `steps`, at random, happens before this one.
pub fn is_due(seed: u64, step: u64, steps: u64, times: u64) -> bool {
    let stretch = steps / times;
    step % stretch == scramble(seed ^ times ^ ((step / stretch) << 16)) % stretch
}

/// Eight threads share the calls. The seed says which are forbidden, and before which the thread
/// reloads the plugin or kills its worker.
pub fn stress(seed: u64, calls: u64, reloads: u64, kills: u64) {
    let (host, next) = (Host::start(), AtomicU64::new(0));
    let [allowed, denied, failed] = [0; 3].map(AtomicU64::new);
    let run = || {
        while let Some(call) = Some(next.fetch_add(1, Ordering::Relaxed)).filter(|it| *it < calls) {
            is_due(seed, call, calls, reloads).then(|| host.reload());
            is_due(seed, call, calls, kills).then(|| host.kill_worker());
            let tool = ["forbidden", "harmless"][scramble(seed + call) as usize % 2];
            let mut event = payload::BeforeTool { tool_name: tool.into(), ..Default::default() };
            let verdict = host.manager.emit(&Scope::default(), &mut event);
            let tally = match (tool, verdict.map_err(|denial| denial.kind)) {
                ("harmless", Ok(_)) => &allowed,
                ("forbidden", Err(DenialKind::Denied)) => &denied,
                (_, Err(DenialKind::Failed)) => &failed,
                (_, verdict) => {
                    panic!("call {call} of seed {seed} was {tool}, and got {verdict:?}")
                }
            };
            tally.fetch_add(1, Ordering::Relaxed);
        }
    };
    thread::scope(|threads| (0..8).for_each(|_| drop(threads.spawn(run))));
    let [allowed, denied, failed] = [allowed, denied, failed].map(AtomicU64::into_inner);
    println!("{allowed} allowed, {denied} denied, {failed} lost to a kill");
    assert_eq!(*host.generation.lock(), reloads);
    assert!(allowed.min(denied) > calls / 10, "the guard was hardly ever up");
}

#[test]
fn no_forbidden_call_gets_through_reloads_and_kills() {
    stress(1, 20_000, 20, 10);
}

#[test]
fn a_thousand_reloads_leave_memory_and_descriptors_flat() {
    // Other tests would move the counts, so this one runs again in a process of its own.
    if env::var_os("TEST_IS_ALONE").is_none() {
        let mut alone = Command::new(env::current_exe().unwrap());
        alone.args(["--exact", "--nocapture", thread::current().name().unwrap()]);
        let printed =
            Ran::of(alone.envs([("TEST_IS_ALONE", "1"), ("XTASK_PREPARED", "1")])).success();
        println!("{printed}");
        return assert!(printed.contains("1 passed"));
    }
    let host = Host::start();
    let after = |reloads| {
        (0..reloads).for_each(|_| host.reload());
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let memory = status.split("RssAnon:").nth(1).unwrap().split_whitespace().next().unwrap();
        let descriptors = fs::read_dir("/proc/self/fd").unwrap().count();
        (memory.parse::<u64>().unwrap(), descriptors)
    };
    let (before, after) = (after(20), after(1000));
    println!("KiB and descriptors: {before:?}, then {after:?}");
    assert_eq!(after.1, before.1);
    assert!(after.0 < before.0 + 512, "{before:?}, then {after:?}");
}
