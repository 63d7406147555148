//! `Host::store`. Each check takes the lines of config that choose the store, so that the tests on a
//! real Redis run them too.

use std::fs;

use praisonai_host::api::prelude::*;
use praisonai_host::testing::Harness;
use praisonai_tests::built;
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::server::eventually;

use crate::builtins::at_once;

const FILE: &str = "home/.praisonai/store.db";

fn user(config: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.install("ledger");
    scratch.configure(&format!("enabled: [ledger]\n{config}"));
    scratch
}

/// Each call is a process of its own.
fn call(user: &Scratch, tool: &str, arguments: Value) -> Ran {
    let input =
        user.write(format!("arguments-{:?}", std::thread::current().id()), arguments.to_json());
    Ran::of(
        user.command().args(["plugins", "call", tool, "-"]).stdin(fs::File::open(input).unwrap()),
    )
}

fn get(user: &Scratch, key: &str) -> Value {
    call(user, "get", json!({"key": key})).success().parse().unwrap()
}

fn add(user: &Scratch, key: &str, amount: i64) -> Ran {
    call(user, "add", json!({"key": key, "amount": amount}))
}

fn set(user: &Scratch, entries: Value) -> Ran {
    call(user, "set", json!({"entries": entries}))
}

#[track_caller]
fn assert_fails(ran: Ran, phrase: &str) {
    assert_ne!(ran.code, 0, "{ran:?}");
    assert_mentions(ran.stdout + &ran.stderr, &[phrase]);
}

pub fn check_values(config: &str) {
    let user = user(config);
    assert_eq!(get(&user, "a"), json!([]));
    set(&user, json!({"a": {"é": [1.5, "x\u{0}"]}, "b": null, "": "text"})).success();
    assert_eq!(
        [get(&user, "a"), get(&user, "b")],
        [json!([{"é": [1.5, "x\u{0}"]}]), json!([null])]
    );
    call(&user, "remove", json!({"key": "a"})).success();
    assert_eq!(get(&user, "a"), json!([]));

    assert_eq!(add(&user, "n", -3).success().trim(), "-3");
    assert_eq!(add(&user, "n", i64::MAX).success().trim(), (i64::MAX - 3).to_string());
    assert_fails(add(&user, "n", 4), "64 bits");
    assert_fails(add(&user, "", 1), "no integer");
    assert_eq!(get(&user, "n"), json!([i64::MAX - 3]));

    assert_ne!(call(&user, "set_and_abort", json!({"key": "last"})).code, 0);
    assert_eq!(get(&user, "last"), json!([true]));
}

pub fn check_concurrent_writers(config: &str) {
    let user = user(config);
    let mut sums = at_once(100, |_| add(&user, "n", 1).success().trim().parse::<i64>().unwrap());
    sums.sort_unstable();
    assert_eq!(sums, Vec::from_iter(1..=100));
    at_once(20, |_| call(&user, "append", json!({"key": "text"})).success());
    assert_eq!(get(&user, "text"), json!(["x".repeat(20)]));
}

pub fn check_expiry_and_quota(config: &str) {
    let user = user(&config.replace("store: {", "store: {max_mb: 1, "));
    let half = "x".repeat(600_000);
    call(&user, "set", json!({"entries": {"brief": half}, "seconds": 0.05})).success();
    eventually("it expires", || get(&user, "brief") == json!([]));
    set(&user, json!({"one": half})).success();
    assert_fails(set(&user, json!({"small": 1, "two": half})), "quota of 1 MiB");
    assert_eq!(get(&user, "small"), json!([]));
    set(&user, json!({"one": 1, "two": half})).success();

    assert_fails(set(&user, json!({"huge": "x".repeat(1 << 20)})), "1 MiB as JSON");
    assert_fails(add(&user, &"k".repeat(1025), 1), "1024 bytes");

    // A counter keeps the expiry that it began with.
    let count = |seconds| {
        call(&user, "add", json!({"key": "n", "amount": 1, "seconds": seconds})).success()
    };
    assert_eq!([count(3600.0), count(0.001), count(0.001)], ["1\n", "2\n", "3\n"]);
}

#[test]
fn values_outlast_their_process() {
    check_values("");
}

#[test]
fn no_write_is_lost_among_a_hundred_processes() {
    check_concurrent_writers("");
}

#[test]
fn keys_expire_and_a_plugin_has_a_quota() {
    check_expiry_and_quota("store: {}");
}

#[test]
#[cfg(target_os = "linux")]
fn an_isolated_plugin_has_the_same_keys() {
    let user = user("");
    for (isolation, sum) in [("none", "1\n"), ("process", "2\n"), ("sandbox", "3\n")] {
        user.configure(&format!("enabled: [ledger]\nledger: {{isolation: {isolation}}}"));
        assert_eq!(add(&user, "n", 1).success(), sum);
    }
}

#[test]
fn a_plugin_sees_only_its_own_keys() {
    let user = user("");
    user.configure("enabled: [ledger, pii_guardrail]");
    set(&user, json!({"note": "ann@example.com"})).success();
    assert_mentions(get(&user, "note"), &["[EMAIL_"]);
    assert_eq!(get(&user, "1:key"), json!([]));
}

#[test]
#[cfg(unix)]
fn the_file_is_private_and_made_by_the_first_write() {
    use std::os::unix::fs::PermissionsExt;

    let user = user("");
    get(&user, "a");
    assert!(!user.path(FILE).exists());
    add(&user, "n", 1).success();
    for file in [FILE.into(), format!("{FILE}-wal")] {
        assert_eq!(fs::metadata(user.path(file)).unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_damaged_or_newer_file_is_named_and_left_alone() {
    let user = user("");
    let text = "This is no database. ".repeat(20);
    user.write(FILE, &text);
    assert_fails(add(&user, "n", 1), "store.db");
    assert_fails(add(&user, "n", 1), "Restore it from a backup");
    assert_eq!(fs::read_to_string(user.path(FILE)).unwrap(), text);

    // The header of an empty database with pages of 4,096 bytes, and 2 as its `user_version`.
    let mut newer = vec![0; 4096];
    newer[..24].copy_from_slice(b"SQLite format 3\0\x10\0\x01\x01\0\x40\x20\x20");
    (newer[63], newer[100], newer[105]) = (2, 13, 0x10);
    user.write(FILE, &newer);
    assert_fails(add(&user, "n", 1), "Update the host");
    assert_eq!(fs::read(user.path(FILE)).unwrap(), newer);
}

#[test]
fn a_harness_keeps_keys_in_memory() {
    for _ in 0..2 {
        let harness = Harness::library(built::library("ledger"));
        let add = || harness.call("add", json!({"key": "n", "amount": 2})).unwrap().tool_output;
        assert_eq!([add(), add()], [2, 4].map(Value::from));
    }
}

#[test]
fn a_wrong_setting_is_named() {
    for (config, phrase) in [
        ("store: {max_mb: 0}", "store.max_mb"),
        ("store: {redis: x}", "redis_url"),
        ("store: {redis_url: 'http://u:hunter2@h'}", "redis://"),
    ] {
        let ran = add(&user(config), "n", 1);
        assert!(!ran.stderr.contains("hunter2"), "{ran:?}");
        assert_fails(ran, phrase);
    }
}
