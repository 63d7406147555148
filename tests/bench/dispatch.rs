//! Firing events through loaded libraries.

use std::hint::black_box;
use std::process::Command;
use std::time::Instant;
use std::{fs, thread};

use praisonai_host::api::Map;
use praisonai_host::api::events::Payload;
use praisonai_host::{PluginManager, Scope, payload};
use praisonai_tests::built;
use praisonai_tests::samples::{install_copies, install_each, model_request, tool_call};
use praisonai_tests::scratch::{Ran, Scratch};

use crate::peers::Peers;
use crate::report::{Row, Unit};
use crate::timing::{median, per_call};

pub fn rows(peers: &Peers) -> Vec<Row> {
    let pluggy = |case: &str| peers.hooks(&format!("/pluggy/{case}/wall_ns"));
    let (ten, scope) = (load(&ten_readers(), 11), Scope::default());
    assert!(ten.emit(&scope, &mut tool_call("Atlantis")).is_err(), "the guards are not wired");

    let tool = firing(&ten, tool_call("Paris"));
    let [small, large, huge] =
        [1_000, 400_000, 4_000_000].map(|bytes| firing(&ten, model_request(bytes)));
    let unwanted = per_call(|| {
        let built = black_box(&ten).emit_with(&scope, || -> payload::AfterAgent { unreachable!() });
        assert!(matches!(built, Ok(None)));
    });
    assert!(ten.call_tool(&scope, "weather", Map::from([("city", 1)])).is_err(), "no schema");
    assert!(ten.call_tool(&scope, "weather", tool_call("Lemuria").tool_input).is_err());
    let (one_thread, two_threads) = rates(&ten);
    let mut rows = vec![
        Row::time("a whole call_tool, 10 libraries", per_call(calling(&ten, "Paris")))
            .against("pluggy, before and after", pluggy("tool_call_10"))
            .target(20.0),
        Row::new("the same on two threads", two_threads, Unit::PerSecond)
            .against("one thread", one_thread)
            .target(1.8),
        Row::time("the same, 400 KB each way", per_call(calling(&ten, &"x".repeat(400_000)))),
        Row::time("before_tool, 10 libraries", tool)
            .against("pluggy", pluggy("before_tool_10"))
            .target(20.0),
        Row::time("before_llm, 400 KB, 10 libraries", large)
            .against("pluggy", pluggy("before_llm_400kb_10"))
            .target(20.0),
        Row::time("before_llm, 4 MB, 10 libraries", huge).against("1 KB", small),
        Row::time("one hook rewrites an argument", rewriting())
            .against("pluggy", pluggy("before_tool_rewrite"))
            .target(8.0),
        Row::time("a hook with no subscriber", unwanted)
            .against("PraisonAI", peers.hooks("/praisonai/agent_path_sync/before_tool_0/wall_ns"))
            .target(100.0),
    ];
    rows.extend([1, 100, 1000].map(|count| {
        Row::time(
            format!("before_tool, {count} × one library"),
            firing(&loaded("reader", count), tool_call("Paris")),
        )
    }));
    rows
}

fn loaded(library: &str, count: usize) -> PluginManager {
    let scratch = Scratch::new();
    install_copies(&scratch, library, count, "");
    load(&scratch, count)
}

/// A home with ten guards of `before_tool`, `after_tool` and `before_llm`, and the tool `weather`.
pub fn ten_readers() -> Scratch {
    let build = |variant: u8| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--profile", "plugin-release", "--package", "reader"]);
        cargo
            .args(["--features", "praisonai-plugin-api/export", "--target-dir"])
            .arg(built::target_dir());
        Ran::of(cargo.current_dir(built::root()).env("READER_VARIANT", variant.to_string()))
            .success();
        fs::read(built::target_dir().join("plugin-release").join(built::library_file("reader")))
            .unwrap()
    };
    let scratch = Scratch::new();
    let tool = fs::read(built::library("forecast")).unwrap();
    install_each(&scratch, (0..10).map(build).chain([tool]), "");
    scratch
}

fn load(scratch: &Scratch, count: usize) -> PluginManager {
    let manager = PluginManager::builder().environment(scratch.environment()).build();
    assert_eq!(manager.load().unwrap().loaded_names().len(), count);
    manager
}

fn firing(manager: &PluginManager, mut payload: impl Payload) -> f64 {
    let scope = Scope::default();
    per_call(|| assert!(manager.emit(&scope, black_box(&mut payload)).is_ok()))
}

fn calling(manager: &PluginManager, city: &str) -> impl FnMut() {
    let (scope, arguments) = (Scope::default(), tool_call(city).tool_input);
    move || {
        let called = manager.call_tool(&scope, "weather", black_box(&arguments).clone());
        assert!(called.is_ok_and(|called| !called.is_error));
    }
}

fn rewriting() -> f64 {
    let (manager, scope, mut call) = (loaded("rewriter", 1), Scope::default(), tool_call("Paris"));
    per_call(|| {
        call.tool_input.insert("city", "Paris");
        manager.emit(&scope, &mut call).unwrap();
        assert_eq!(call.tool_input["city"], "Rome");
    })
}

/// Tool calls a second, on one thread and on two.
fn rates(manager: &PluginManager) -> (f64, f64) {
    const CALLS: u32 = 500_000;
    let rate = |threads: u32| {
        let started = Instant::now();
        thread::scope(|spawner| {
            for _ in 0..threads {
                spawner.spawn(|| {
                    let mut call = calling(manager, "Paris");
                    (0..CALLS).for_each(|_| call());
                });
            }
        });
        f64::from(threads * CALLS) / started.elapsed().as_secs_f64()
    };
    let pairs: Vec<_> = (0..9).map(|_| (rate(1), rate(2))).collect();
    (median(pairs.iter().map(|pair| pair.0)), median(pairs.iter().map(|pair| pair.1)))
}
