//! The built-in plugins, each both linked and as its library.

mod budget;
mod caching;
mod in_gateway;
pub mod limits;
mod observers;
pub mod pii;
mod tool_policy;
#[cfg(unix)]
mod workspace;

use praisonai_host::api::Plugin;
use praisonai_host::api::prelude::*;
use praisonai_host::dispatch::{Answer, Finished};
use praisonai_host::testing::Harness;
use praisonai_host::{Denial, FunctionPlugin, Scope, ToolError, payload};
use praisonai_tests::built;

/// A built-in with these options, linked and as its library, beside the tools of [`tools`].
pub fn both(plugin: Plugin, options: Value) -> [Harness; 2] {
    let library = built::library(&format!("praisonai_plugin_{}", plugin.manifest().name));
    [Harness::linked(plugin), Harness::library(library)]
        .map(|harness| harness.options(options.clone()).beside(tools()))
}

/// `echo`, `job_status` and `shell`, which needs approval, return their `reply`; `broken` fails.
fn tools() -> FunctionPlugin {
    let schema = || json!({"type": "object"});
    let echo = |_: &Context, arguments: &Map| Ok(arguments["reply"].clone());
    FunctionPlugin::new("tools")
        .tool_with_schema("echo", "Echoes.", schema(), echo)
        .tool_with_schema("job_status", "Echoes.", schema(), echo)
        .tool_with_schema("broken", "Fails.", schema(), |_, _| Err("it broke".into()))
        .tool_with_schema("shell", "Echoes.", schema(), echo)
        .needs_approval()
}

pub fn query(harness: &Harness, plugin: &str, query: &str) -> Value {
    harness.load().unwrap().snapshot().query(plugin, query, Map::new()).unwrap()
}

pub fn request(prompt: &str) -> payload::BeforeLlm {
    let messages = [message::new("user", prompt)].into();
    payload::BeforeLlm { model: "m".into(), messages, ..Default::default() }
}

pub fn answer(text: &str) -> Answer {
    let usage = Map::from([("input_tokens", 7), ("output_tokens", 3)]);
    Answer { text: text.into(), finish_reason: "stop".into(), usage, ..Default::default() }
}

/// A whole model request, which the model answers with `fresh` unless a plugin does.
pub fn ask(
    harness: &Harness,
    context: &Context,
    request: payload::BeforeLlm,
    fresh: Answer,
) -> Result<Finished, Denial> {
    let snapshot = harness.load().unwrap().snapshot();
    let call = snapshot.admit_model(&Scope::new(context.clone()), request)?;
    let answer = call.answer().cloned().unwrap_or(fresh);
    call.finish(answer)
}

fn call_in(
    harness: &Harness,
    context: &Context,
    tool: &str,
    arguments: Value,
) -> Result<payload::AfterTool, ToolError> {
    let arguments = arguments.as_object().unwrap().clone();
    harness.load().unwrap().call_tool(&Scope::new(context.clone()), tool, arguments)
}

/// Runs `work` on `threads` threads at once.
pub fn at_once<T: Send>(threads: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = (0..threads).map(|index| scope.spawn(move || work(index))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
#[cfg(unix)]
fn the_manual_is_right() {
    praisonai_tests::transcript::check(
        &praisonai_tests::scratch::Scratch::new(),
        "docs/builtins.md",
    );
}

#[test]
fn a_wrong_option_is_named() {
    let cases = [
        (praisonai_plugin_caching::plugin(), json!({"ttl_seconds": -1}), "ttl_seconds"),
        (praisonai_plugin_caching::plugin(), json!({"max_size": 0}), "max_size"),
        (
            praisonai_plugin_caching::plugin(),
            json!({"redis_url": "http://u:hunter2@h"}),
            "redis_url",
        ),
        (praisonai_plugin_rate_limit::plugin(), json!({"max_calls_per_minute": 0}), "max_calls"),
        (praisonai_plugin_loop_detection::plugin(), json!({"history_size": 5}), "history_size"),
        (praisonai_plugin_pii_guardrail::plugin(), json!({"ignore": ["mail"]}), "`email`"),
        (praisonai_plugin_pii_guardrail::plugin(), json!({"label_key": "hunter2"}), "at least 32"),
        (
            praisonai_plugin_pii_guardrail::plugin(),
            json!({"patterns": {"id": "("}}),
            "pattern 'id'",
        ),
        (praisonai_plugin_pii_guardrail::plugin(), json!({"patterns": {"id": "a*"}}), "empty text"),
        (praisonai_plugin_pii_guardrail::plugin(), json!({"patterns": {"key": "a"}}), "built-in"),
        (
            praisonai_plugin_tool_policy::plugin(),
            json!({"deny": [{"tool": "a", "arg": 1}]}),
            "`arg`",
        ),
        (praisonai_plugin_tool_policy::plugin(), json!({"deny": ["shell(rm *)"]}), "names no tool"),
        (
            praisonai_plugin_tool_policy::plugin(),
            json!({"deny": [{"tool": "a", "run": "b"}]}),
            "no `tool`",
        ),
        (praisonai_plugin_tool_policy::plugin(), json!({"presets": ["secret"]}), "`secrets`"),
    ];
    for (plugin, options, phrase) in cases {
        let error = Harness::linked(plugin).options(options).load().err().unwrap().to_string();
        assert!(error.contains(phrase) && !error.contains("hunter2"), "{error}");
    }
}
