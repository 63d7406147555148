//! `logging`, `metrics`, and the example that reads `metrics`.

use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_plugin_logging::{Logging, Options};
use praisonai_plugin_metrics::{Metrics, Status, plugin as metrics};
use praisonai_tests::scratch::assert_mentions;

use super::*;

/// The events of one run of 60 ms, in the agent's order.
fn run(harness: &Harness, id: &str) {
    let context = Context::new().with_run_id(id);
    let (manager, scope) = (harness.load().unwrap(), Scope::new(context.clone()));
    let phase = |name: &str, work: &dyn Fn()| {
        manager.emit(&scope, &mut payload::BeforePhase { phase: name.into() }).unwrap();
        work();
        manager
            .emit(&scope, &mut payload::AfterPhase { phase: name.into(), duration_ms: 15.0 })
            .unwrap();
    };
    phase("prepare", &|| {
        let mut start = payload::BeforeAgent { prompt: "secret".into(), ..Default::default() };
        manager.emit(&scope, &mut start).unwrap();
    });
    phase("invoke_loop", &|| {
        ask(harness, &context, request("secret"), answer("secret")).unwrap();
        for tool in ["echo", "echo", "broken", "shell"] {
            let _ = call_in(harness, &context, tool, json!({"reply": "secret\nforged"}));
        }
    });
    phase("guard_output", &|| {
        let mut end = payload::AfterAgent { response: "secret".into(), ..Default::default() };
        manager.emit(&scope, &mut end).unwrap();
    });
    phase("store", &|| {});
}

fn logged(verbose: bool) -> Vec<String> {
    let lines = Arc::new(Mutex::new(Vec::new()));
    let sink = lines.clone();
    let logging = Logging::new(Options { verbose, ..Options::default() })
        .with_sink(move |line| sink.lock().push(line.to_owned()));
    let plugin = praisonai_plugin_logging::plugin().with_state(Arc::new(logging));
    run(&Harness::linked(plugin).beside(tools()), "r1");
    lines.lock().clone()
}

#[test]
fn logging_shows_text_only_if_verbose_and_then_on_one_line() {
    let (quiet, verbose) = (logged(false).join("\n"), logged(true));
    assert!(!quiet.contains("secret"), "{quiet}");
    assert_mentions(
        quiet,
        &["before_phase phase=prepare run=r1", "input_tokens=7", "ending=denied"],
    );
    assert_mentions(verbose.join("\n"), &["prompt=secret", r#"tool_output="secret\nforged""#]);
    assert!(verbose.iter().all(|line| !line.contains('\n')));
}

#[test]
fn logging_leaves_out_what_is_switched_off() {
    for harness in both(praisonai_plugin_logging::plugin(), json!({"log_phases": false})) {
        run(&harness, "r1");
        assert_eq!(query(&harness, "logging", "line_count"), Value::from(12));
    }
}

#[test]
fn metrics_keeps_concurrent_runs_apart() {
    for harness in both(metrics(), json!({"max_history": 30})) {
        harness.load().unwrap();
        at_once(8, |thread| (0..5).for_each(|round| run(&harness, &format!("{thread}-{round}"))));
        let history = query(&harness, "metrics", "history");
        assert_eq!(history.as_array().unwrap().len(), 30);
        for run in history.as_array().unwrap() {
            let figures = ["tool_call_count", "error_count", "input_tokens", "total_duration_ms"];
            assert_eq!(figures.map(|it| run[it].as_f64().unwrap()), [4.0, 1.0, 7.0, 60.0]);
        }
        assert_eq!(query(&harness, "metrics", "last"), history[29]);
        assert_eq!(query(&harness, "metrics", "average_duration_ms").as_f64(), Some(60.0));
        assert_mentions(
            query(&harness, "metrics", "prometheus").as_str().unwrap(),
            &[
                "praisonai_tool_calls_total{tool=\"echo\"} 80\n",
                "praisonai_tool_errors_total{tool=\"broken\"} 40\n",
                "praisonai_tool_denials_total{tool=\"shell\"} 40\n",
                "praisonai_model_output_tokens_total{model=\"m\"} 120\n",
                "praisonai_phase_duration_seconds_bucket{phase=\"store\",le=\"0.01\"} 0\n",
                "praisonai_phase_duration_seconds_bucket{phase=\"store\",le=\"0.1\"} 40\n",
                "praisonai_run_duration_seconds_count{status=\"completed\"} 40\n",
            ],
        );
    }
}

#[test]
fn metrics_records_a_run_that_is_cut_short_and_has_no_phases() {
    let state = Arc::new(Metrics::default());
    let harness = Harness::linked(metrics().with_state(state.clone()));
    harness.fire(payload::BeforeAgent::default()).unwrap();
    assert_eq!(state.last(), None);
    let scope = Scope::new(Context::new().with_run_id("test"));
    let mut end = payload::AfterAgent { duration_ms: 9.0, ..Default::default() };
    harness.load().unwrap().snapshot().conclude(&scope, &mut end, Ending::Cancelled);
    let last = state.last().unwrap();
    assert_eq!((last.status, last.total_duration_ms), (Status::Cancelled, 9.0));
}

#[test]
fn metrics_counts_without_runs_and_bounds_the_names_that_clients_choose() {
    for harness in both(metrics(), json!({})) {
        for model in (0..1000).map(|index| format!("a\"\n{index}")) {
            let request = payload::BeforeLlm { model: model.into(), ..request("hi") };
            ask(&harness, &Context::new(), request, answer("ok")).unwrap();
        }
        let models = query(&harness, "metrics", "models");
        assert_eq!(models["(other)"]["request_count"], Value::from(744));
        assert!(query(&harness, "metrics", "last").is_null());
        let text = query(&harness, "metrics", "prometheus");
        assert_mentions(text.as_str().unwrap(), &[r#"requests_total{model="a\"\n0"} 1"#]);
    }
}

#[test]
fn analytics_requires_and_reads_metrics() {
    let forms =
        || [Harness::linked(analytics::plugin()), Harness::library(built::library("analytics"))];
    for harness in forms() {
        assert_mentions(harness.load().err().unwrap(), &["metrics"]);
    }
    for harness in forms().map(|it| it.beside(metrics()).beside(tools())) {
        run(&harness, "r1");
        let report = harness.call("usage_report", json!({})).unwrap().tool_output;
        assert_eq!(report["runs"].as_u64(), Some(1));
        assert_eq!(report["average_duration_ms"].as_f64(), Some(60.0));
        assert_eq!(report["most_used_tool"], "echo");
    }
}
