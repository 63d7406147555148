//! `requires`, `conflicts` and `modifies`.

use praisonai_host::api::prelude::*;
use praisonai_host::{Error, FunctionPlugin};
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::assert_mentions;

use crate::dispatch::manager;

pub fn living(name: &str, seen: &Recorder) -> FunctionPlugin {
    let (at_start, at_end) = (seen.clone(), seen.clone());
    FunctionPlugin::new(name)
        .hook(move |event: &OnInit| at_start.note(format!("+{}", event.plugin_name())))
        .hook(move |event: &OnShutdown| at_end.note(format!("-{}", event.plugin_name())))
}

fn guard(name: &str) -> FunctionPlugin {
    FunctionPlugin::new(name).hook(|_: &BeforeTool| Verdict::allow())
}

#[test]
fn plugins_load_in_dependency_order_and_unload_in_reverse() {
    let seen = Recorder::default();
    let manager =
        manager([living("a", &seen).requires("C-C ^1"), living("c_c", &seen), living("b", &seen)]);
    assert_eq!(manager.load().unwrap().loaded_names(), ["b", "c_c", "a"]);
    for refused in [manager.unload_one("c_c"), manager.disable("c_c"), manager.unregister("c_c")] {
        assert_mentions(refused.unwrap_err(), &["Plugin 'a' requires 'C-C ^1'"]);
    }
    manager.shutdown().unwrap();
    assert_eq!(seen.take(), ["+b", "+c_c", "+a", "-a", "-c_c", "-b"]);
}

#[test]
fn errors_name_the_missing_plugin_the_conflict_or_the_whole_cycle() {
    let cases = [
        (
            vec![guard("a").requires("metrcs"), guard("metrics")],
            "'metrcs', which was not found. Did you mean 'metrics'?",
        ),
        (
            vec![guard("a").requires("b >=2"), guard("b")],
            "requires 'b >=2', but version 1.0.0 is installed",
        ),
        (vec![guard("a").requires("b =>2"), guard("b")], "that range does not parse"),
        (vec![guard("a"), guard("b").conflicts("a")], "Plugin 'a' conflicts with 'b'"),
        (
            vec![guard("a").requires("b"), guard("b").requires("c"), guard("c").requires("a")],
            "a -> b -> c -> a",
        ),
        (vec![guard("a"), guard("b").conflicts("a 1.0")], "Plugin 'a' conflicts with 'b'"),
        (vec![guard("a").requires("a")], "a -> a"),
        (
            vec![guard("a").core(">=2")],
            "Plugin 'a' disabled: requires core >=2, installed 1.1.0. Update the plugin or the host.",
        ),
        (vec![guard("a").core("=>9")], "core range `=>9` does not parse"),
    ];
    for (plugins, words) in cases {
        assert_mentions(manager(plugins).load().unwrap_err(), &[words]);
    }
}

#[test]
fn a_plugin_that_guards_nothing_is_skipped_with_those_that_require_it() {
    let plugins = [
        FunctionPlugin::new("a").requires("gone"),
        FunctionPlugin::new("b").requires("a"),
        guard("c"),
    ];
    let snapshot = manager(plugins).load().unwrap();
    assert_eq!(snapshot.loaded_names(), ["c"]);
    assert_eq!(snapshot.inventory().problems.len(), 2);
}

#[test]
fn a_plugin_does_not_load_while_its_requirement_is_disabled() {
    let manager = manager([guard("a").requires("b"), guard("b")]);
    manager.disable("b").unwrap();
    assert_mentions(manager.load().unwrap_err(), &["requires 'b', which is disabled"]);
}

#[test]
fn overlapping_modifies_only_warns() {
    let snapshot =
        manager([guard("a").modifies("compose"), guard("b").modifies("compose")]).load().unwrap();
    assert_eq!(snapshot.loaded_names().len(), 2);
    assert_mentions(&snapshot.inventory().problems[0], &["'a' and 'b' each modify 'compose'"]);
}

#[test]
fn a_failed_load_leaves_nothing_behind() {
    let seen = Recorder::default();
    let manager =
        manager([living("a", &seen), guard("b").hook(|_: &OnInit| Verdict::deny("no licence"))]);
    assert!(matches!(manager.load(), Err(Error::Refused(_))));
    assert_eq!(seen.take(), ["+a", "-a"]);
    assert!(manager.loaded_names().is_empty());
}
