//! Changing the set of plugins from code.

use std::sync::{Arc, Barrier, OnceLock};
use std::thread;

use praisonai_host::api::prelude::*;
use praisonai_host::dispatch::DenialKind;
use praisonai_host::{Error, FunctionPlugin, PluginManager, Scope, payload};
use praisonai_tests::built;
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::{Scratch, assert_mentions};

use crate::dispatch::manager;
use crate::relations::living;

fn count(manager: &PluginManager) -> Option<u64> {
    manager.call_tool(&Scope::default(), "count", Map::new()).ok()?.tool_output.as_u64()
}

fn fire(manager: &PluginManager) -> Result<(), praisonai_host::Denial> {
    manager.emit(&Scope::default(), &mut payload::Notification::default()).map(drop)
}

#[test]
fn nothing_loads_until_the_first_use() {
    let seen = Recorder::default();
    let manager = manager([living("early", &seen)]);
    assert_eq!(manager.plugin_names(), ["early"]);
    assert!(
        manager.is_enabled("Early") && manager.loaded_names().is_empty() && seen.take().is_empty()
    );
    fire(&manager).unwrap();
    manager.register(living("late", &seen)).unwrap();
    assert_eq!(seen.take(), ["+early", "+late"]);
    assert_eq!(manager.loaded_names(), ["early", "late"]);
}

#[test]
fn a_refused_registration_changes_nothing() {
    let manager = manager([FunctionPlugin::new("my plugin")]);
    assert_mentions(
        manager.register(FunctionPlugin::new("My-Plugin")).unwrap_err(),
        &["already registered"],
    );
    manager.load().unwrap();
    let broken = FunctionPlugin::new("broken").hook(|_: &OnInit| Err::<(), _>("no database"));
    assert_mentions(manager.register(broken).unwrap_err(), &["'broken'", "on_init: no database"]);
    assert_eq!(manager.plugin_names(), ["my plugin"]);
    assert_mentions(manager.enable("my plugn").unwrap_err(), &["Did you mean 'my plugin'?"]);
}

#[test]
fn disabling_keeps_the_state_and_unloading_does_not() {
    let manager = manager([]);
    assert_eq!(manager.load_plugin(built::library("probe")).unwrap().manifest.version, "1.2.0");
    assert_eq!(count(&manager), Some(1));

    manager.disable("probe").unwrap();
    assert!(!manager.is_enabled("probe") && manager.get_all_tools().is_empty());
    assert!(!manager.snapshot().has_hooks::<payload::BeforeTool>());
    assert_eq!(manager.loaded_names(), ["probe"]);
    manager.enable("probe").unwrap();
    assert_eq!(count(&manager), Some(2));

    manager.unload_one("probe").unwrap();
    assert!(manager.loaded_names().is_empty());
    manager.load_one("probe").unwrap();
    assert_eq!(count(&manager), Some(1));
}

#[test]
fn a_reload_reaches_a_disabled_plugin_too() {
    let scratch = Scratch::new();
    scratch.install("probe");
    scratch.configure("enabled: [probe]");
    let manager = PluginManager::builder().environment(scratch.environment()).build();
    let count_after_a_reload = || {
        manager.disable("probe").unwrap();
        manager.reload().unwrap();
        manager.enable("probe").unwrap();
        count(&manager)
    };
    assert_eq!((count(&manager), count_after_a_reload()), (Some(1), Some(2)));
    scratch.configure("{enabled: [probe], probe: {panic_on_init: false}}");
    assert_eq!(count_after_a_reload(), Some(1));
}

#[test]
fn folders_load_on_request_and_only_once() {
    let scratch = Scratch::new();
    scratch.install("probe");
    let manager = PluginManager::builder().environment(scratch.environment()).build();
    assert_eq!(
        manager.get_default_plugin_dirs().unwrap(),
        [scratch.project_plugins(), scratch.user_plugins()]
    );
    assert_eq!(manager.ensure_plugin_dir().unwrap(), scratch.user_plugins());
    assert_eq!(count(&manager), None);
    for calls in 1..=2 {
        assert_eq!(manager.discover_and_load_plugins().unwrap(), ["probe"]);
        assert_eq!(count(&manager), Some(calls));
    }
    let refusal = manager.load_from_directory(built::examples()).unwrap_err();
    assert!(refusal.to_string().contains("'safety_guardrail' needs the conversation grant"));
    scratch.configure("safety_guardrail: {allow_conversation: true}");
    assert!(
        manager.load_from_directory(built::examples()).unwrap().contains(&"calculator".to_owned())
    );
    assert!(matches!(manager.load_plugin(built::examples()), Err(Error::NotOnePlugin { .. })));
    assert!(matches!(manager.load_plugin(built::library("probe")), Err(Error::Duplicate(_))));
}

#[test]
fn with_no_plugins_running_every_event_is_denied() {
    let scratch = Scratch::new();
    scratch.configure("enabled: [my_guard]");
    let refused = PluginManager::builder().environment(scratch.environment()).build();
    let denial = fire(&refused).unwrap_err();
    assert_eq!(denial.kind, DenialKind::NotRunning);
    assert_mentions(denial, &["'my_guard' is enabled, but was not found"]);
    refused.disable("my_guard").unwrap();
    fire(&refused).unwrap();

    refused.shutdown().unwrap();
    assert_mentions(fire(&refused).unwrap_err(), &["shut down"]);
}

#[test]
fn tidying_up_after_a_shutdown_starts_nothing() {
    let seen = Recorder::default();
    let manager = manager([living("kept", &seen), FunctionPlugin::new("other")]);
    manager.load().unwrap();
    manager.shutdown().unwrap();
    manager.unregister("other").unwrap();
    assert_mentions(fire(&manager).unwrap_err(), &["shut down"]);
    assert_eq!(seen.take(), ["+kept", "-kept"]);
    assert_eq!(manager.load().unwrap().loaded_names(), ["kept"]);
}

#[test]
fn hooks_may_call_back_into_the_manager() {
    let (slot, seen) = (Arc::new(OnceLock::<PluginManager>::new()), Recorder::default());
    let (at_init, in_hook, noted) = (slot.clone(), slot.clone(), seen.clone());
    let plugin = living("once", &seen)
        .hook(move |_: &OnInit| {
            let manager = at_init.get().unwrap();
            assert!(
                matches!(manager.unload_one("once"), Err(Error::Reentered))
                    && fire(manager).is_err()
            );
        })
        .hook(move |_: &Notification| {
            let manager = in_hook.get().unwrap();
            manager.unload_one("once").unwrap();
            noted.note(format!("nested: {:?}", fire(manager)));
        });
    fire(slot.get_or_init(|| manager([plugin]))).unwrap();
    assert_eq!(seen.take(), ["+once", "nested: Ok(())", "-once"]);
}

#[test]
fn a_call_in_flight_ends_before_its_plugin_shuts_down() {
    let (seen, barrier) = (Recorder::default(), Arc::new(Barrier::new(2)));
    let waiting = barrier.clone();
    let manager = manager([living("slow", &seen).hook(move |_: &Notification| {
        waiting.wait();
        waiting.wait();
    })]);
    thread::scope(|threads| {
        threads.spawn(|| fire(&manager));
        barrier.wait();
        manager.unload_one("slow").unwrap();
        seen.note("unloaded");
        barrier.wait();
    });
    assert_eq!(seen.take(), ["+slow", "unloaded", "-slow"]);
}
