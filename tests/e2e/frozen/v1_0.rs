//! A plugin that was built against ABI 1.0 works in this host. Its sources never change.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use praisonai_host::api::events::{FieldKind, HookSpec};
use praisonai_host::api::prelude::*;
use praisonai_host::config::{Config, Isolation, PluginSettings};
use praisonai_host::dispatch::DenialKind;
use praisonai_host::{Error, FunctionPlugin, PluginManager, Scope, ToolError, payload};
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::{Scratch, assert_mentions};

static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| super::build("1.0"));

fn load(isolation: Isolation, options: Map) -> Result<PluginManager, Error> {
    let mut config = Config::default();
    config.set_settings(
        "frozen",
        PluginSettings { allow_conversation: true, isolation, options, ..Default::default() },
    );
    let manager = PluginManager::builder()
        .environment(Scratch::new().environment())
        .config(config)
        .event("deploy")
        .build();
    manager
        .register(FunctionPlugin::new("base").query("echo", |arguments| Ok(arguments.clone())))?;
    manager.load_plugin(&*LIBRARY).map(|_| manager)
}

fn placements() -> impl Iterator<Item = PluginManager> {
    let isolations = [Isolation::None].into_iter().chain(cfg!(unix).then_some(Isolation::Process));
    isolations.map(|isolation| load(isolation, Map::from([("colour", "red")])).unwrap())
}

fn call(manager: &PluginManager, tool: &str, arguments: Value) -> Result<Value, ToolError> {
    let ran = manager.call_tool(&Scope::default(), tool, arguments.as_object().unwrap().clone())?;
    assert!(!ran.is_error, "{ran:?}");
    Ok(ran.tool_output)
}

/// What the plugin's observer of `hook` saw last, read without firing another event.
fn seen(manager: &PluginManager, hook: &str) -> Value {
    let replay = Scope::new(Context::new().with_replay(true));
    manager.call_tool(&replay, "seen", Map::new()).unwrap().tool_output[hook].clone()
}

fn sample(kind: FieldKind, field: &str, position: usize) -> Value {
    match kind {
        FieldKind::Boolean => true.into(),
        FieldKind::Count | FieldKind::Number => position.into(),
        FieldKind::Array => json!([field]),
        FieldKind::Object => json!({ field: null }),
        _ => field.into(),
    }
}

#[test]
fn every_field_keeps_its_position_and_its_type() {
    let records = include_str!("../../fixtures/frozen/1.0/src/manifest.jsonl").lines();
    let hooks: Vec<Value> = records
        .map(|line| line.parse().unwrap())
        .filter(|it: &Value| it["role"] == "observer")
        .collect();
    assert_eq!(hooks.len(), 33);
    for manager in placements() {
        assert_eq!(manager.snapshot().inventory().problems, []);
        for record in &hooks {
            let spec = HookSpec::named(record["name"].as_str().unwrap()).unwrap();
            let fields = record["fields"].as_object().unwrap().iter().enumerate().map(
                |(position, (name, frozen))| {
                    let field = spec.fields[position];
                    let kind = frozen.as_str().unwrap().trim_end_matches(" editable");
                    assert_eq!(kind, field.kind.name(), "{name} of {}", spec.name);
                    assert_eq!(name, field.name);
                    (name, sample(field.kind, name, position))
                },
            );
            let fields: Map = fields.collect();
            if !spec.lifecycle {
                manager
                    .snapshot()
                    .emit_named(&Scope::default(), spec.name, &mut fields.clone())
                    .unwrap()
                    .unwrap();
                assert_eq!(
                    seen(&manager, spec.name)["fields"],
                    Value::from(fields),
                    "{}",
                    spec.name
                );
            }
        }
    }
}

#[test]
fn every_hook_and_field_keeps_its_flags() {
    let hooks = Vec::from_iter(include_str!("../../fixtures/frozen/1.0/hooks.jsonl").lines());
    assert_eq!(hooks.len(), 33);
    for frozen in hooks.into_iter().map(|line| line.parse::<Value>().unwrap()) {
        let spec = HookSpec::named(frozen["hook"].as_str().unwrap()).unwrap();
        let fields = spec.fields.iter().take(frozen["fields"].as_array().unwrap().len());
        let fields =
            fields.map(|it| json!({ "name": it.name, "editable": it.editable, "label": it.label }));
        let today = json!({
            "hook": spec.name,
            "conversation": spec.conversation,
            "lifecycle": spec.lifecycle,
            "answerable": spec.answerable,
            "approvable": spec.approvable,
            "deniable": spec.denial.is_some(),
            "subject": spec.subject.map(|subject| format!("{subject:?}")),
            "fields": fields.collect::<List>(),
        });
        assert_eq!(today, frozen);
    }
}

#[test]
fn every_status_and_operation_keeps_its_meaning() {
    for manager in placements() {
        let echo = |order| call(&manager, "echo", json!({ "do": order, "list": [0] }));
        let edited =
            r#"{"list":["a text too long to be kept inline",12345678901234567890123456.50]}"#;
        assert_eq!(echo("edit").unwrap().to_json(), edited);
        assert_eq!(seen(&manager, "before_tool")["facts"], json!({ "edited": true }));
        assert_eq!(echo("answer").unwrap(), json!([null, true]));
        assert_eq!(call(&manager, "launch", json!({})).unwrap(), json!({}));

        let denial = |order| echo(order).unwrap_err().denial().unwrap().clone();
        let kinds = ["fail", "panic", "ask"].map(|order| denial(order).kind);
        assert_eq!(kinds, [DenialKind::Failed, DenialKind::Failed, DenialKind::Unapproved]);
        assert_eq!(denial("deny").retry_after, Some(Duration::from_millis(1500)));
        assert_eq!(
            seen(&manager, "after_tool")["facts"].to_json(),
            r#"{"ending":"denied","plugin":"frozen","reason":"denied"}"#
        );

        let request = payload::BeforeLlm { model: "cached".into(), ..Default::default() };
        assert_eq!(
            manager
                .snapshot()
                .admit_model(&Scope::default(), request)
                .unwrap()
                .answer()
                .unwrap()
                .text,
            "from 1.0"
        );
    }
}

#[test]
fn the_context_keeps_its_keys() {
    let frozen: Value = include_str!("../../fixtures/frozen/1.0/context.json").parse().unwrap();
    let context = Context::new()
        .with_session_id("session_id")
        .with_run_id("run_id")
        .with_parent_run_id("parent_run_id")
        .with_agent("agent")
        .with_sender("sender")
        .with_address("address")
        .with_tenant("tenant")
        .with_working_dir("working_dir")
        .with_replay(false);
    for manager in placements() {
        manager.emit(&Scope::new(context.clone()), &mut payload::GatewayStop::default()).unwrap();
        let seen = seen(&manager, "gateway_stop");
        for (key, value) in frozen.as_object().unwrap().iter() {
            assert_eq!(&seen["context"][key.as_str()], value, "{key}");
        }
    }
}

#[test]
fn options_queries_and_the_hosts_services_keep_working() {
    assert_mentions(
        load(Isolation::None, Map::from([("color", "red")])).unwrap_err(),
        &["Did you mean 'colour'?"],
    );
    for manager in placements() {
        let service = |name, fields: Value| {
            call(&manager, "service", json!({ "name": name, "fields": fields })).unwrap()
        };
        assert_eq!(
            manager.snapshot().query("frozen", "options", Map::new()).unwrap(),
            json!({ "colour": "red" })
        );
        assert_eq!(service("query", json!(["base", "echo", { "a": 1 }])), json!({ "a": 1 }));
        assert_eq!(service("call_tool", json!(["echo", { "b": 2 }])), json!({ "b": 2 }));
        assert_eq!(service("emit", json!(["deploy", {}])), json!({ "signed": true }));
        let logs = Recorder::default();
        logs.logging(|| {
            assert_eq!(service("log_level", json!([])), json!(3));
            service("log", json!([2, "from 1.0"]));
        });
        assert_mentions(logs.take().concat(), &["WARN", "frozen", "from 1.0"]);
    }
}

#[test]
fn it_counts_a_tool_call_under_the_name_that_each_front_has_always_shown_it() {
    let manager = load(Isolation::None, Map::new()).unwrap();
    for (front, name) in [("gateway", "Bash"), ("hook", "terminal")] {
        let scope = Scope::new(Context::new().with_front(front));
        let (tool_name, tool_input) = ("Bash".into(), Map::from([("command", "ls")]));
        let mut call = payload::BeforeTool { tool_name, tool_input, ..Default::default() };
        manager.emit(&scope, &mut call).unwrap();
        assert_eq!(seen(&manager, "before_tool")["fields"]["tool_name"], name);
    }
}
