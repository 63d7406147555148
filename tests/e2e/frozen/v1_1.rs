//! A plugin that uses what core 1.1 added.

use std::path::PathBuf;
use std::sync::LazyLock;

use praisonai_host::api::prelude::*;
use praisonai_host::config::Isolation;
use praisonai_host::testing::Harness;
use praisonai_host::{Scope, payload};
use praisonai_tests::built;
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};

static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| super::build("1.1"));

fn placements() -> impl Iterator<Item = Harness> {
    let isolations = [Isolation::None].into_iter().chain(cfg!(unix).then_some(Isolation::Process));
    isolations.map(|isolation| {
        let harness = Harness::library(&*LIBRARY).worker_program(built::binary());
        harness.settings(|settings| settings.isolation = isolation)
    })
}

/// Asserts that all of `frozen` is in `today`, whose objects and lists may have grown.
fn assert_kept(frozen: &Value, today: &Value, path: &str) {
    match (frozen, today) {
        (Value::Object(members), Value::Object(_)) => {
            members.iter().for_each(|(key, it)| {
                assert_kept(it, &today[key.as_str()], &format!("{path}.{key}"))
            });
        }
        (Value::Array(frozen), Value::Array(today)) if frozen.len() <= today.len() => {
            frozen.iter().zip(today).for_each(|(frozen, today)| assert_kept(frozen, today, path));
        }
        _ => assert_eq!(frozen, today, "{path}"),
    }
}

#[test]
fn each_service_keeps_its_fields_and_its_answer() {
    for frozen in placements() {
        let reports = Recorder::default();
        let noting = reports.clone();
        let frozen = frozen.scope(
            Scope::default()
                .with_hook_model(|asked| Ok(format!("{} {}", asked.instructions, asked.question)))
                .with_progress(move |it| {
                    noting.note(format!("{} {:?} {}", it.done, it.total, it.message))
                })
                .with_cancellation(|| true),
        );
        for line in include_str!("../../fixtures/frozen/1.1/services.jsonl").lines() {
            let exchange: Value = line.parse().unwrap();
            let answer = frozen.call("service", exchange.clone()).unwrap().tool_output;
            assert_kept(&exchange["answer"], &answer, line);
        }
        assert_eq!(reports.take(), ["1 Some(2) half", "2 None "]);
    }
}

#[test]
fn a_calls_effects_views_and_context_keep_their_keys() {
    let expected: Value = include_str!("../../fixtures/frozen/1.1/call.json").parse().unwrap();
    let context = Context::new()
        .with_working_dir("/project")
        .with_project_dir("project_dir")
        .with_front("front")
        .with_parent_call_id("parent_call_id")
        .with_gateway_passed(true);
    for frozen in placements().map(|it| it.scope(Scope::new(context.clone()))) {
        let tool_input = Map::from([("command", &expected["command"])]);
        let call =
            payload::BeforeTool { tool_name: "Bash".into(), tool_input, ..Default::default() };
        let read: Value = frozen.fire(call).unwrap_err().reason.parse().unwrap();
        for part in ["context", "facts", "effects"] {
            assert_kept(&expected[part], &read[part], part);
        }
    }
}

#[test]
fn new_fields_results_and_records_keep_their_meaning() {
    for frozen in placements() {
        let answer = payload::AfterLlm { has_extras: true, ..Default::default() };
        assert_eq!(frozen.fire(answer).unwrap_err().reason, "true");
        let chunk = payload::LlmChunk { signed: true, ..Default::default() };
        assert_eq!(frozen.fire(chunk).unwrap_err().reason, "true");

        let result = |tool| frozen.call(tool, json!({})).unwrap().tool_output;
        assert_eq!(Image::from_value(&result("picture")).unwrap().mime_type(), "image/gif");
        let snapshot = frozen.load().unwrap().snapshot();
        assert!(snapshot.tool("pair").unwrap().is_structured(&result("pair")));

        let manifest = &snapshot.inventory().get("frozen").unwrap().manifest;
        assert_eq!(manifest.additive_options, ["words"]);
        assert_eq!(manifest.restrictive_options, ["words"]);
        assert!(manifest.hooks.iter().any(|hook| hook.once));
        assert_mentions(&snapshot.inventory().problems[0], &["It has no words."]);
    }
}

#[test]
fn the_journal_keeps_a_denials_rule() {
    let user = Scratch::new();
    user.write(
        user.user_plugins().join(LIBRARY.file_name().unwrap()),
        std::fs::read(&*LIBRARY).unwrap(),
    );
    user.configure("enabled: [frozen]\nfrozen: {allow_conversation: true}");
    let event = json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "ls"}});
    let event = std::fs::File::open(user.write("event.json", event.to_json())).unwrap();
    Ran::of(user.command().arg("hook").stdin(event));
    assert_mentions(user.run(["log", "--json"]).success(), &[r#""rule":"tell""#]);
}
