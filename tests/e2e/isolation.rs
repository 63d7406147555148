//! A plugin in a worker can't take the host down.
#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fs, thread};

use praisonai_host::api::prelude::*;
use praisonai_host::config::Isolation;
use praisonai_host::dispatch::DenialKind;
use praisonai_host::testing::Harness;
use praisonai_host::{PluginManager, Scope, payload};
use praisonai_tests::built;
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::server::eventually;
use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use crate::sdk::output;

/// Long enough for a hook that does nothing, on a busy machine.
const SHORT: Duration = Duration::from_secs(1);

pub fn hazard(isolation: Isolation) -> Harness {
    let hazard = Harness::library(built::library("hazard")).worker_program(built::binary());
    hazard.settings(|settings| settings.isolation = isolation)
}

/// A user who has the fixture enabled, with these YAML settings.
pub fn user_of_hazard(settings: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.install("hazard");
    scratch.configure(&format!("hazard: {{enabled: true, {settings}}}"));
    scratch
}

fn isolations() -> Vec<(Isolation, &'static str)> {
    let sandbox = cfg!(target_os = "linux").then_some((Isolation::Sandbox, "sandbox"));
    [(Isolation::Process, "process")].into_iter().chain(sandbox).collect()
}

#[track_caller]
fn worker_of(hazard: &Harness) -> Pid {
    pid(&output(hazard, "act", json!({})))
}

#[track_caller]
fn pid(id: &Value) -> Pid {
    Pid::from_raw(id.decode().unwrap_or_else(|_| panic!("{id}"))).unwrap()
}

/// An orphan that nobody has waited for is dead too.
fn is_alive(process: Pid) -> bool {
    let status = fs::read_to_string(format!("/proc/{}/status", process.as_raw_pid()));
    test_kill_process(process).is_ok() && !status.is_ok_and(|status| status.contains("(zombie)"))
}

/// Has the mishap in each role, and checks that it costs that call and no other.
fn costs_one_call(hazard: &Harness, mishap: &str, words: &str) {
    for role in ["editor", "guard", "observer", "tool"] {
        let (worker, logs) = (worker_of(hazard), Recorder::default());
        let ran = logs.logging(|| hazard.call("act", json!({ "role": role, "mishap": mishap })));
        let told = match (role, ran) {
            ("editor" | "guard", Err(error)) => {
                assert_eq!(error.denial().unwrap().kind, DenialKind::Failed);
                error.to_string()
            }
            ("observer", Ok(ran)) if !ran.is_error => logs.take().concat(),
            ("tool", Ok(ran)) if ran.is_error => ran.tool_output.to_string(),
            (_, ran) => panic!("{mishap} in the {role} gave {ran:?}"),
        };
        assert_mentions(told, &["'hazard'", words]);
        assert!(!is_alive(worker), "{mishap} in the {role}");
    }
    worker_of(hazard);
}

#[test]
fn a_crash_costs_one_call_judged_by_its_role() {
    for (isolation, _) in isolations() {
        let hazard = hazard(isolation);
        costs_one_call(&hazard, "segfault", "SIGSEGV");
        costs_one_call(&hazard, "abort", "SIGABRT");
        costs_one_call(&hazard, "exit", "exit status: 0");
        costs_one_call(&hazard, "overflow", "its worker died");
    }
}

#[test]
fn so_does_a_hang() {
    thread::scope(|threads| {
        for (isolation, _) in isolations() {
            threads.spawn(move || {
                let hazard = hazard(isolation)
                    .settings(|it| (it.hook_timeout, it.tool_timeout) = (SHORT, SHORT));
                costs_one_call(&hazard, "hang", "timed out after 1 s");
            });
        }
    });
}

#[test]
fn a_crash_at_the_start_fails_the_load() {
    let hazard = hazard(Isolation::Process).options(json!({ "on_init": "segfault" }));
    assert_mentions(hazard.load().unwrap_err(), &["'hazard'", "failed to load", "SIGSEGV"]);
}

#[test]
fn a_worker_that_dies_between_calls_costs_none() {
    let hazard = hazard(Isolation::Process);
    let worker = worker_of(&hazard);
    kill_process(worker, Signal::KILL).unwrap();
    eventually("the worker is reaped", || test_kill_process(worker).is_err());
    let next = worker_of(&hazard);
    assert_ne!(next, worker);
    if cfg!(target_os = "linux") {
        // The host has yet to learn of this death.
        kill_process(next, Signal::KILL).unwrap();
        assert_ne!(worker_of(&hazard), next);
    }
}

#[test]
fn restarts_back_off_while_the_guards_deny() {
    let scratch = Scratch::new();
    let hazard = hazard(Isolation::Process).options(json!({ "fuse": scratch.path("fuse") }));
    worker_of(&hazard);
    let fuse = scratch.write("fuse", "");
    output(&hazard, "act", json!({ "role": "tool", "mishap": "abort" }));

    let (started, mut restarts) = (Instant::now(), 0);
    eventually("four restarts have failed", || {
        let denial = hazard.fire(payload::BeforeTool::default()).unwrap_err();
        assert_mentions(&denial, &["the fuse has blown"]);
        restarts += u32::from(!denial.reason.contains("it is down for another"));
        restarts == 4
    });
    assert!(started.elapsed() >= Duration::from_millis(100 + 200 + 400));
    fs::remove_file(fuse).unwrap();
    eventually("it is back", || hazard.fire(payload::BeforeTool::default()).is_ok());
}

#[test]
fn a_restart_runs_the_bytes_that_were_admitted() {
    let scratch = user_of_hazard("isolation: process, generation: 7");
    let manager = PluginManager::builder().environment(scratch.environment()).build();
    let call = |tool, arguments| manager.call_tool(&Scope::default(), tool, arguments).unwrap();
    manager.load().unwrap();
    let library = scratch.user_plugins().join(built::library_file("hazard"));
    fs::copy(built::library("probe"), library).unwrap();
    scratch.configure("hazard: {enabled: true, generation: 8}");
    assert!(call("act", Map::from([("role", "tool"), ("mishap", "abort")])).is_error);
    assert_eq!(call("generation", Map::new()).tool_output, json!(7));
}

#[test]
fn slow_tools_hold_up_no_other_call_and_outlast_a_hung_hook() {
    let scratch = Scratch::new();
    let hazard = hazard(Isolation::Process).settings(|it| it.hook_timeout = SHORT);
    let (old, hazard) = (worker_of(&hazard), &hazard);
    let files = Vec::from_iter((0..40).map(|index| scratch.path(format!("held-{index}"))));
    thread::scope(|threads| {
        let hold = |file| threads.spawn(move || output(hazard, "hold", json!({ "file": file })));
        let held = Vec::from_iter(files.iter().map(hold));
        eventually("all tools run at once", || files.iter().all(|file| file.exists()));
        let beside = worker_of(hazard);
        let hung = hazard.call("act", json!({ "role": "guard", "mishap": "hang" }));
        let new = worker_of(hazard);
        files.iter().for_each(|file| fs::remove_file(file).unwrap());

        assert_mentions(hung.unwrap_err(), &["`hook_timeout`"]);
        assert!(beside == old && new != old);
        held.into_iter().for_each(|tool| assert_eq!(pid(&tool.join().unwrap()), old));
    });
    assert!(!is_alive(old));
}

#[test]
fn printing_goes_to_stderr() {
    for (isolation, name) in isolations() {
        let scratch = user_of_hazard(&format!("isolation: {name}"));
        let ran = scratch.run(["plugins", "call", "act", r#"{"role": "tool", "mishap": "print"}"#]);
        let colour = if isolation == Isolation::Sandbox { "[31m" } else { "\x1b[31m" };
        ran.exits(0, &[&format!("printed {colour}out\nprinted err\n")]);
        ran.stdout.trim().parse::<u32>().unwrap();
    }
}

#[test]
fn workers_and_their_programs_die_with_a_host_that_is_killed() {
    let sandboxes = [("sandbox", 1), ("sandbox, sandbox: {processes: true, env: PATH}", 2)];
    let sandboxes = sandboxes.into_iter().filter(|_| cfg!(target_os = "linux"));
    for (isolation, count) in sandboxes.chain([("process", 2)]) {
        let scratch = user_of_hazard(&format!("isolation: {isolation}"));
        let mut host = scratch.command();
        host.args(["plugins", "call", "act", r#"{"role": "tool", "mishap": "linger"}"#]);
        let mut host = host.stderr(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(host.stderr.take().unwrap()).lines().next().unwrap().unwrap();
        let ids: Value = line.parse().expect(&line);
        let processes = Vec::from_iter(ids.as_array().unwrap().iter().map(pid));
        let alive = || processes.iter().filter(|process| is_alive(**process)).count();
        let before = alive();
        host.kill().and_then(|()| host.wait()).unwrap();
        assert_eq!(before, count, "{isolation}");
        eventually("they have died", || alive() == 0);
    }
}

#[test]
fn a_worker_outlives_the_thread_that_loaded_it_and_ends_with_its_plugin() {
    for (isolation, _) in isolations() {
        let scratch = Scratch::new();
        let hazard = hazard(isolation).options(json!({ "will": scratch.path("will") }));
        let hazard = hazard.settings(|it| it.sandbox.write = vec![scratch.path("")]);
        let worker = thread::scope(|threads| threads.spawn(|| worker_of(&hazard)).join().unwrap());
        assert_eq!(worker_of(&hazard), worker);
        drop(hazard);
        assert!(!is_alive(worker));
        assert_eq!(fs::read_to_string(scratch.path("will")).unwrap(), "dropped");
    }
}

#[test]
fn a_message_over_the_limit_fails_its_call_and_spares_the_worker() {
    let hazard = hazard(Isolation::Process);
    let worker = worker_of(&hazard);
    let produce = |bytes: usize| output(&hazard, "produce", json!({ "bytes": bytes }));
    assert_eq!(produce(20 << 20).as_str().unwrap().len(), 20 << 20);
    assert_mentions(produce(65 << 20), &["the reply is larger than 64 MiB"]);
    let large = Map::from([("mishap", "x".repeat(65 << 20))]);
    assert_mentions(hazard.call("act", large.into()).unwrap_err(), &["larger than 64 MiB"]);
    assert_eq!(worker_of(&hazard), worker);
}

#[test]
fn a_worker_sees_no_key_unless_it_is_granted() {
    for (_, isolation) in isolations() {
        let variables = |grants: &str| {
            let scratch = user_of_hazard(&format!("isolation: {isolation}, sandbox: {{{grants}}}"));
            let mut host = scratch.command();
            host.args(["plugins", "call", "reach", r#"{"how": "variables", "target": ""}"#]);
            host.envs([("OPENAI_API_KEY", "first"), ("ODDLY_NAMED", "second")]);
            praisonai_tests::scratch::Ran::of(&mut host).success()
        };
        let ungranted = variables("");
        assert!(!ungranted.contains("=first") && !ungranted.contains("=second"), "{ungranted}");
        assert_eq!(ungranted.contains('='), isolation == "process", "{ungranted}");
        let granted = variables("env: [ODDLY_NAMED]");
        assert!(granted.contains("ODDLY_NAMED=second") && !granted.contains("=first"), "{granted}");
    }
}

#[test]
fn a_worker_of_another_version_does_not_run_its_main() {
    Scratch::new().run(["--praisonai-worker-0"]).exits(2, &["another version than its host"]);
}

#[test]
fn what_cannot_be_isolated_is_refused() {
    let refusal = |harness: Harness| {
        harness.settings(|it| it.isolation = Isolation::Process).load().unwrap_err()
    };
    let library = || Harness::library(built::library("hazard"));
    assert_mentions(refusal(library()), &["'hazard'", "`praisonai_host::serve_if_worker();`"]);
    let nowhere = Path::new("/nowhere/praisonai");
    assert_mentions(refusal(library().worker_program(nowhere)), &["/nowhere/praisonai"]);
    assert_mentions(refusal(Harness::linked(probe::plugin())), &["linked", "remove `isolation`"]);
    let bundle = built::root().join("tests/fixtures/bundle-cases/02-no-manifest");
    assert_mentions(refusal(Harness::library(bundle)), &["bundle", "remove `isolation`"]);
}

/// Adds the fixture for a user with these settings for it, and tells if it was installed.
pub fn add(settings: &str) -> (Ran, bool) {
    let (scratch, file) = (Scratch::new(), built::library_file("hazard"));
    scratch.configure(&format!("hazard: {{{settings}}}"));
    let ran = Ran::of(scratch.command().args(["plugins", "add"]).arg(built::library("hazard")));
    (ran, scratch.user_plugins().join(file).exists())
}

#[test]
fn a_new_plugin_is_tried_in_a_worker_and_refused_if_that_is_lost() {
    assert!(add("").1);
    for (settings, cause) in [
        ("on_init: abort", "SIGABRT"),
        ("on_init: exit", "exit status: 0"),
        ("on_init: hang", "timed out"),
    ] {
        let (ran, is_installed) = add(settings);
        ran.exits(1, &["'hazard' does not register", cause]);
        assert!(!is_installed, "{cause}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_new_plugin_is_tried_in_the_sandbox_if_it_will_run_there() {
    let outside = Scratch::new();
    for (isolation, may_write) in [("none", true), ("sandbox", false)] {
        let will = outside.path(isolation);
        add(&format!("isolation: {isolation}, will: {}", json!(will))).0.success();
        assert_eq!(will.exists(), may_write, "{isolation}");
    }
}
