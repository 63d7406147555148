//! One plugin crate behaves the same wherever it is placed.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use praisonai_host::api::prelude::*;
use praisonai_host::api::{Protocol, events};
use praisonai_host::config::Isolation;
use praisonai_host::dispatch::DenialKind;
use praisonai_host::testing::Harness;
use praisonai_host::{FunctionPlugin, Plugin, Scope, ToolError, payload};
use praisonai_tests::built;
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::{Scratch, assert_mentions};

fn placements() -> Vec<Harness> {
    let mut placements = unconfined_placements();
    if cfg!(target_os = "linux") {
        placements.push(placed(Isolation::Sandbox));
    }
    placements
}

fn unconfined_placements() -> Vec<Harness> {
    let mut placements = vec![Harness::linked(probe::plugin()), placed(Isolation::None)];
    if cfg!(unix) {
        placements.push(placed(Isolation::Process));
    }
    placements
}

/// The probe's library.
pub fn placed(isolation: Isolation) -> Harness {
    let probe = Harness::library(built::library("probe")).worker_program(built::binary());
    probe.settings(|settings| settings.isolation = isolation)
}

#[track_caller]
pub fn output(probe: &Harness, tool: &str, arguments: Value) -> Value {
    probe.call(tool, arguments).unwrap().tool_output
}

fn echo(probe: &Harness, text: &str) -> Result<Value, ToolError> {
    probe.call("echo", json!({ "text": text })).map(|ran| ran.tool_output)
}

#[test]
fn there_are_33_hooks_and_a_matcher_reads_the_first_field() {
    assert_eq!(events::HOOKS.len(), 33);
    let mut matched = events::HOOKS.iter().filter(|hook| hook.subject.is_some());
    assert!(matched.all(|hook| ["tool_name", "phase"].contains(&hook.fields[0].name)));
}

#[test]
fn a_signature_is_the_schema() {
    for probe in placements() {
        let snapshot = probe.load().unwrap().snapshot();
        let greet = snapshot.tool("greet").unwrap();
        let (schema, properties) = (greet.parameters(), &greet.parameters()["properties"]);
        assert_eq!(greet.description(), "Greet someone.");
        assert_eq!(schema["required"], json!(["name"]));
        assert_eq!(
            Vec::from_iter(properties.as_object().unwrap().keys()),
            ["name", "times", "ending", "title"]
        );
        assert_eq!(properties["name"]["description"], "Whom to greet.");
        assert_eq!(
            (&properties["times"]["type"], &properties["times"]["default"]),
            (&json!("integer"), &json!(1))
        );
        let manifest = &snapshot.inventory().get("probe").unwrap().manifest;
        assert_eq!(manifest.protocols(), [Protocol::Base, Protocol::Tool, Protocol::Hook]);
    }
}

#[test]
fn tools_take_defaults_state_large_numbers_and_the_context() {
    for probe in placements() {
        assert_eq!(output(&probe, "greet", json!({ "name": "Ada" })), "Hello Ada!");
        let all = json!({ "name": "Ada", "times": 2, "ending": ".", "title": "Dr " });
        assert_eq!(output(&probe, "greet", all), "Hello Dr Ada.Hello Dr Ada.");
        assert_eq!([(); 2].map(|()| output(&probe, "count", json!({}))), [json!(1), json!(2)]);
        let large = Map::from([("number", u128::MAX - 1)]).into();
        assert_eq!(output(&probe, "increment", large), Value::from(u128::MAX));
        assert_eq!(output(&probe, "session", json!({})), "test");
    }
}

#[test]
fn arguments_that_do_not_fit_are_named() {
    for probe in placements() {
        let error = |arguments| probe.call("greet", arguments).unwrap_err();
        assert_mentions(error(json!({})), &["tool 'greet'", "\"name\" is a required"]);
        assert_mentions(error(json!({ "name": 5 })), &["`name` is not of type \"string\""]);
        assert_mentions(error(json!({ "name": "Ada", "tims": 2 })), &["tims"]);
        // The schema is checked after the editors, on what the tool would get.
        assert!(matches!(echo(&probe, "editor:break"), Err(ToolError::Arguments { .. })));
    }
}

#[test]
fn a_tool_that_fails_or_panics_gives_an_error_result() {
    for probe in placements() {
        for (how, words) in
            [("error", "told to fail"), ("panic", "told to panic"), ("bomb", "panicked")]
        {
            let ran = probe.call("fail", json!({ "how": how })).unwrap();
            assert!(ran.is_error);
            assert_mentions(ran.tool_output, &["Tool 'fail' of plugin 'probe' failed", words]);
        }
    }
}

#[test]
fn a_return_type_is_a_role() {
    for probe in placements() {
        assert_eq!(echo(&probe, "editor:rewrite").unwrap(), "rewritten");
        assert_eq!(echo(&probe, "editor:answer").unwrap(), "answered");
        let kind = |text| echo(&probe, text).unwrap_err().denial().unwrap().kind;
        assert_eq!([kind("guard:deny"), kind("editor:provoke")], [DenialKind::Denied; 2]);
        assert_eq!(kind("guard:ask"), DenialKind::Unapproved);
        for failure in [
            "editor:panic",
            "editor:error",
            "editor:rename",
            "guard:panic",
            "guard:error",
            "guard:bomb",
        ] {
            assert_eq!(kind(failure), DenialKind::Failed, "{failure}");
        }
        let logs = Recorder::default();
        assert_eq!(logs.logging(|| echo(&probe, "observer:panic")).unwrap(), "observer:panic");
        assert_mentions(logs.take().concat(), &["'probe' failed in before_tool", "told to panic"]);
    }
}

#[test]
fn options_are_checked_against_the_plugins_type() {
    let cases = [
        (json!({ "greting": "Hi" }), "unknown option `greting`. Did you mean 'greeting'?"),
        (json!({ "alow_conversation": true }), "Did you mean 'allow_conversation'?"),
        (json!({ "xyz": 1 }), "It takes greeting, journal"),
        (json!({ "limits": { "call": 1 } }), "unknown option `limits.call`"),
        (json!({ "limits": { "calls": "many" } }), "option `limits.calls`: invalid type"),
        (json!({ "panic_on_init": true }), "on_init: panicked"),
    ];
    for (options, words) in cases {
        for probe in placements() {
            assert_mentions(
                probe.options(options.clone()).load().unwrap_err(),
                &["Plugin 'probe'", words],
            );
        }
    }
    for probe in placements() {
        let probe = probe.options(json!({ "greeting": "Hi" }));
        assert_eq!(output(&probe, "greet", json!({ "name": "Ada" })), "Hi Ada!");
    }
}

#[test]
fn lifecycle_hooks_run_once() {
    for probe in placements() {
        let scratch = Scratch::new();
        let journal = scratch.path("journal");
        let probe = probe.settings(|settings| settings.sandbox.write = vec![scratch.path("")]);
        probe.options(json!({ "journal": journal })).load().unwrap();
        assert_eq!(std::fs::read_to_string(journal).unwrap(), "on_init\non_shutdown\n");
    }
}

#[test]
fn logs_reach_the_host_with_the_plugins_name() {
    for probe in placements() {
        let logs = Recorder::default();
        logs.logging(|| output(&probe, "session", json!({})));
        assert_mentions(logs.take().concat(), &["WARN", "probe", "asked for the session length=4"]);
    }
}

#[test]
fn a_tool_calls_back_through_the_hooks_and_a_loop_ends() {
    for probe in unconfined_placements() {
        let relay = |tool| output(&probe, "relay", json!({ "tool": tool }));
        assert_eq!(relay("count"), json!(1));
        assert_eq!([relay("count from threads"), relay("count")], [json!(40), json!(42)]);
        assert_mentions(relay("launch"), &["approval was not given"]);
        assert_mentions(relay("relay"), &["is there a loop?"]);
    }
}

#[test]
fn a_plugin_queries_only_what_it_requires() {
    mod asker {
        use praisonai_host::api::HostError;
        use praisonai_host::api::prelude::*;

        export_plugin!(name = "asker", requires = ["probe >=1.2"]);

        /// Ask a plugin how often it was called.
        #[tool]
        fn ask(host: &Host, plugin: &str) -> Result<Value, HostError> {
            host.query(plugin, "calls", Map::new())
        }
    }

    for probe in placements() {
        let manager = probe.load().unwrap();
        manager.register(asker::plugin()).unwrap();
        manager.register(FunctionPlugin::new("other").query("calls", |_| Ok(0.into()))).unwrap();
        output(&probe, "count", json!({}));
        assert_eq!(output(&probe, "ask", json!({ "plugin": "probe" })), json!(1));
        assert_mentions(
            output(&probe, "ask", json!({ "plugin": "other" })),
            &["Add it to `requires`"],
        );
    }
}

#[test]
fn a_registered_value_shares_its_state() {
    #[derive(Default)]
    struct Tally(AtomicU64);

    #[plugin]
    impl Tally {
        #[hook(phase = "compose|store")]
        fn before_phase(&self, _: &BeforePhase) {
            self.0.fetch_add(1, Ordering::Relaxed);
        }
    }

    let tally = Arc::new(Tally::default());
    let harness = Harness::linked(Plugin::from_value("tally", tally.clone()));
    for phase in ["prepare", "compose", "store"] {
        harness.fire(payload::BeforePhase { phase: phase.into() }).unwrap();
    }
    assert_eq!(tally.0.load(Ordering::Relaxed), 2);
}

#[test]
fn a_dispatch_allocates_nothing() {
    for reader in [Harness::linked(reader::plugin()), Harness::library(built::library("reader"))] {
        let (manager, scope) = (reader.load().unwrap(), Scope::default());
        let mut call = praisonai_tests::samples::tool_call("Paris");
        let mut request = praisonai_tests::samples::model_request(400_000);
        let mut fire = || {
            manager
                .emit(&scope, &mut call)
                .and(manager.emit(&scope, &mut request))
                .map(drop)
                .unwrap()
        };
        // A thread's first dispatch sets up its slot in `arc-swap`.
        fire();
        assert_eq!(allocation_counter::measure(fire).count_total, 0);
    }
}
