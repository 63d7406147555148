//! Firing events through loaded libraries.

use std::hint::black_box;
use std::process::Command;
use std::time::Instant;
use std::{fs, thread};

use praisonai_host::api::events::{BeforeTool, Event, Hook, Payload};
use praisonai_host::api::{Host, Map, Verdict};
use praisonai_host::{PluginManager, Scope, payload};
use praisonai_plugin_abi::{Call, Handler};
use praisonai_tests::built;
use praisonai_tests::samples::{install_copies, install_each, model_request, tool_call};
use praisonai_tests::scratch::{Ran, Scratch};

use crate::peers::Peers;
use crate::report::{Row, Unit};
use crate::timing::{median, per_call};

pub fn rows(peers: &Peers) -> Vec<Row> {
    let pluggy = |case: &str| peers.hooks(&format!("/pluggy/{case}/wall_ns"));
    let (ten, scope) = (ten_readers(), Scope::default());
    assert!(ten.emit(&scope, &mut tool_call("Atlantis")).is_err(), "the guards are not wired");

    let tool = firing(&ten, tool_call("Paris"));
    let plain = plain_loop();
    let [small, large, huge] =
        [1_000, 400_000, 4_000_000].map(|bytes| firing(&ten, model_request(bytes)));
    let unwanted = per_call(|| {
        let built = black_box(&ten).emit_with(&scope, || -> payload::AfterTool { unreachable!() });
        assert!(matches!(built, Ok(None)));
    });
    let (one_thread, two_threads) = rates(&ten);
    let mut rows = vec![
        Row::time("before_tool, 10 libraries", tool).against("a plain loop", plain).target(0.5),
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
        Row::new("two threads dispatching", two_threads, Unit::PerSecond)
            .against("one thread", one_thread)
            .target(1.7),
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

fn ten_readers() -> PluginManager {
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
    install_each(&scratch, (0..10).map(build), "");
    load(&scratch, 10)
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

/// The same function, linked in and called ten times through a pointer, on a ready event.
fn plain_loop() -> f64 {
    let guards: [fn(&BeforeTool) -> Verdict; 10] = [reader::before_tool; 10];
    let fields = tool_call("Paris").lend();
    let call = Call::new("before_tool", Map::empty(), &fields);
    Event::with(&call, &Host::new(Handler::new(|_| None)), |event| {
        per_call(|| {
            let event = BeforeTool::view(black_box(event));
            assert!(black_box(&guards).iter().all(|guard| guard(event) == Verdict::allow()));
        })
    })
}

fn rewriting() -> f64 {
    let (manager, scope, mut call) = (loaded("rewriter", 1), Scope::default(), tool_call("Paris"));
    per_call(|| {
        call.tool_input.insert("city", "Paris");
        manager.emit(&scope, &mut call).unwrap();
        assert_eq!(call.tool_input["city"], "Rome");
    })
}

/// Dispatches a second, on one thread and on two.
fn rates(manager: &PluginManager) -> (f64, f64) {
    const CALLS: u32 = 2_000_000;
    let rate = |threads: u32| {
        let started = Instant::now();
        thread::scope(|spawner| {
            for _ in 0..threads {
                spawner.spawn(|| {
                    let (scope, mut call) = (Scope::default(), tool_call("Paris"));
                    (0..CALLS).for_each(|_| assert!(manager.emit(&scope, &mut call).is_ok()));
                });
            }
        });
        f64::from(threads * CALLS) / started.elapsed().as_secs_f64()
    };
    let pairs: Vec<_> = (0..9).map(|_| (rate(1), rate(2))).collect();
    (median(pairs.iter().map(|pair| pair.0)), median(pairs.iter().map(|pair| pair.1)))
}
