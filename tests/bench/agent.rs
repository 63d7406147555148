//! A whole turn: a prompt, a request, a tool call, another request and the answer.

use std::cell::Cell;

use futures::StreamExt;
use futures::stream::{self, BoxStream};
use praisonai_host::api::{List, Map, json, message};
use praisonai_host::config::Config;
use praisonai_host::{FunctionPlugin, PluginManager};
use praisonai_host_agent::model::{Answer, ModelError, Part, Request};
use praisonai_host_agent::{Agent, Client, Model, Provider, Settings};
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::scratch::Scratch;

use crate::peers::Peers;
use crate::report::Row;
use crate::timing::per_call;

const BUILT_INS: &str = "\
enabled: [caching, logging, loop_detection, metrics, pii_guardrail, rate_limit, tool_policy, workspace]
rate_limit: {max_calls_per_minute: 100000000}
tool_policy: {deny: [terminal]}";

pub fn rows(_: &Peers) -> Vec<Row> {
    let mut rows = Vec::new();
    for (name, config) in [("no plugins", "enabled: []"), ("all built-ins", BUILT_INS)] {
        let [small, large, huge] =
            [1_000, 400_000, 4_000_000].map(|it| turn(Instant, config, 1, it));
        rows.extend([
            Row::time(format!("A turn, {name}, 1 KB"), small),
            Row::time(format!("A turn, {name}, 400 KB"), large),
            Row::time(format!("A turn, {name}, 4 MB"), huge)
                .against("10 times 400 KB", 10.0 * large),
            Row::time(format!("A turn, {name}, 500 tools"), turn(Instant, config, 500, 1_000)),
        ]);
    }
    for (size, bytes) in [("1 KB", 1_000), ("400 KB", 400_000)] {
        let mut requests = 0;
        let server = ModelServer::answering(move |_| {
            requests += 1;
            if requests % 2 == 0 { Reply::text("Done") } else { Reply::call("tool_0", "{}") }
        });
        let url = |name: &str| name.ends_with("URL").then(|| server.openai_url());
        let time =
            turn(Provider::with_variables("openai/m", url).unwrap(), "enabled: []", 1, bytes);
        rows.push(Row::time(format!("A turn over HTTP, with the server's share, {size}"), time));
    }
    rows
}

/// A model that takes no time, so that what is timed is ours.
struct Instant;

impl Model for Instant {
    fn name(&self) -> &str {
        "bench/instant"
    }

    fn respond(&self, request: Request) -> BoxStream<'static, Result<Part, ModelError>> {
        let answer = if request.messages.last().unwrap()["role"] == "tool" {
            Answer { text: "Done".into(), finish_reason: "stop".into(), ..Default::default() }
        } else {
            let function = Map::from([("name", "tool_0"), ("arguments", r#"{"city": "Oslo"}"#)]);
            let tool_calls = [Map::from([("id", "1")]).with("function", function)].into();
            Answer { tool_calls, finish_reason: "tool_calls".into(), ..Default::default() }
        };
        stream::iter([Ok(Part::End(answer))]).boxed()
    }
}

/// Each turn goes on from the same history with a new prompt, so that none is a cache hit.
fn turn(model: impl Into<Client>, config: &str, tools: usize, bytes: usize) -> f64 {
    let settings = Settings { context_tokens: usize::MAX, ..Settings::default() };
    let agent = Agent::builder(model).plugins(plugins(config, tools)).settings(settings).build();
    let text = "Release 1.2.3 went out on 2024-05-01, and 48 of the builds passed. ".repeat(15);
    let entry = |at| message::new(["user", "assistant"][at % 2], format!("{at} {text}"));
    let (history, count) =
        (List::from_iter((0..bytes.div_ceil(text.len())).map(entry)), Cell::new(0));
    per_call(|| {
        let prompt = format!("Question {}", count.replace(count.get() + 1));
        let response = agent.resume(history.clone()).run(prompt).wait().unwrap();
        assert_eq!((&*response.text, response.tools_used.len()), ("Done", 1));
    })
}

fn plugins(config: &str, tools: usize) -> PluginManager {
    let config = Config::load(&Scratch::new().configure(config).environment()).unwrap();
    let plugins = PluginManager::builder()
        .config(config)
        .builtin(praisonai_plugin_caching::plugin())
        .builtin(praisonai_plugin_logging::plugin())
        .builtin(praisonai_plugin_loop_detection::plugin())
        .builtin(praisonai_plugin_metrics::plugin())
        .builtin(praisonai_plugin_pii_guardrail::plugin())
        .builtin(praisonai_plugin_rate_limit::plugin())
        .builtin(praisonai_plugin_tool_policy::plugin())
        .builtin(praisonai_plugin_workspace::plugin())
        .build();
    let schema = json!({"type": "object", "properties": {"city": {"type": "string"}}});
    let add = |plugin: FunctionPlugin, index| {
        let name = format!("tool_{index}");
        plugin
            .tool_with_schema(&name, "Tells the weather", schema.clone(), |_, _| Ok("Sunny".into()))
    };
    plugins.register((0..tools).fold(FunctionPlugin::new("tools"), add)).unwrap();
    plugins
}
