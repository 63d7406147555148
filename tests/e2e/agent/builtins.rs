//! The built-in plugins in a real run.

use std::time::Duration;

use praisonai_host::PluginManager;
use praisonai_host::config::Config;
use praisonai_tests::labels::without_ids;
use praisonai_tests::model_server::{INPUT_TOKENS, OUTPUT_TOKENS, Reply};
use praisonai_tests::scratch::{Scratch, assert_mentions};
use proptest::prelude::*;

use super::commands::praisonai;
use super::*;

fn configured(yaml: &str) -> PluginManager {
    let scratch = Scratch::new();
    let config = Config::load(&scratch.configure(yaml).environment()).unwrap();
    let builder = PluginManager::builder().config(config);
    let builder = builder.builtin(praisonai_plugin_caching::plugin());
    let builder = builder.builtin(praisonai_plugin_logging::plugin());
    let builder = builder.builtin(praisonai_plugin_metrics::plugin());
    let builder = builder.builtin(praisonai_plugin_pii_guardrail::plugin());
    builder.builtin(praisonai_plugin_rate_limit::plugin()).build()
}

fn echoing() -> ModelServer {
    ModelServer::answering(|request| match request.text().contains("tool_call_id") {
        true => Reply::text("Done"),
        false => Reply::call("echo", r#"{"text": "ann@example.com"}"#),
    })
}

#[test]
fn logging_and_metrics_leave_a_call_alone_and_count_it() {
    let (server, ran) = (echoing(), Recorder::default());
    let same = FunctionPlugin::new("same")
        .hook(|it: &BeforeTool| it.set_tool_input(it.tool_input().clone()));
    let plugins = configured("enabled: [logging, metrics]");
    let agent = build(builder(&server, MODELS[0]).plugins(plugins), [echo(&ran), same]);
    agent.run("Go").streamed(true).wait().unwrap();
    assert_eq!(ran.take(), ["ann@example.com"]);

    let last = agent.plugins().snapshot().query("metrics", "last", Map::new()).unwrap();
    let tokens = [("input", 2 * INPUT_TOKENS), ("output", 2 * OUTPUT_TOKENS)];
    let [input, output] = tokens.map(|(kind, count)| format!("\"{kind}_tokens\":{count}"));
    assert_mentions(last, &[&input, &output, "\"tool_call_count\":1", "invoke_loop", "store"]);
}

#[test]
fn a_cache_hit_makes_no_request_until_anything_changes_or_it_expires() {
    let server = ModelServer::answering(|_| Reply::text("Hi"));
    let requests_after = |builder: Builder, plugins: &PluginManager| {
        let shown = Recorder::default();
        showing(builder.plugins(plugins.clone()).build().run("Hello"), &shown).wait().unwrap();
        assert_eq!(shown.take(), ["Hi"]);
        server.requests().len()
    };
    let (usual, plugins) = (|| builder(&server, MODELS[0]), configured("enabled: [caching]"));
    assert_eq!([requests_after(usual(), &plugins), requests_after(usual(), &plugins)], [1, 1]);
    assert_eq!(requests_after(usual().instructions("Be brief"), &plugins), 2);
    assert_eq!(requests_after(builder(&server, "openai/other"), &plugins), 3);
    plugins.register(echo(&Recorder::default())).unwrap();
    assert_eq!(requests_after(usual(), &plugins), 4);
    plugins.disable("caching").unwrap();
    assert_eq!(requests_after(usual(), &plugins), 5, "a removed built-in fires no more");

    let plugins = configured("enabled: [caching]\ncaching: {ttl_seconds: 1}");
    assert_eq!(requests_after(usual(), &plugins), 6);
    std::thread::sleep(Duration::from_millis(1100));
    assert_eq!(requests_after(usual(), &plugins), 7);
}

#[test]
fn the_rate_limit_limits() {
    let server = ModelServer::answering(|_| Reply::text("Hi"));
    let plugins = configured("enabled: [rate_limit]\nrate_limit: {max_calls_per_minute: 1}");
    let agent = builder(&server, MODELS[0]).plugins(plugins).build();
    agent.run("Hello").wait().unwrap();
    assert_mentions(agent.run("Hello").wait().unwrap_err(), &["rate_limit"]);
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_run_that_meets_the_rate_limit_remembers_the_tool_that_it_ran() {
    let (server, ran) = (echoing(), Recorder::default());
    let plugins = configured("enabled: [rate_limit]\nrate_limit: {max_calls_per_minute: 1}");
    let session = build(builder(&server, MODELS[0]).plugins(plugins), [echo(&ran)]).session();
    assert_mentions(session.run("Go").wait().unwrap_err(), &["rate_limit"]);
    let history = session.history();
    let roles = Vec::from_iter(history.iter().filter_map(|it| it["role"].as_str()));
    assert_eq!((ran.take().len(), roles), (1, vec!["user", "assistant", "tool"]));
}

#[test]
fn pii_reaches_neither_the_model_nor_the_history() {
    let (server, plugins) = (echoing(), configured("enabled: [pii_guardrail]"));
    let session =
        build(builder(&server, MODELS[0]).plugins(plugins), [echo(&Recorder::default())]).session();
    session.run("I am bob@example.com").wait().unwrap();
    let messages = &server.requests()[1].body["messages"];
    for text in [
        messages[0].to_string(),
        messages[2].to_string(),
        session.history()[0].to_json(),
        session.history()[2].to_json(),
    ] {
        assert!(text.contains("[EMAIL_") && !text.contains('@'), "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_redacted_answer_streams_and_is_the_same_wherever_it_is_cut(
        cuts in prop::collection::btree_set(0..ANSWER.len(), 0..30),
        model in prop::sample::select(&MODELS[..]),
    ) {
        let cuts = Vec::from_iter([0, 12].into_iter().chain(cuts.into_iter().filter(|cut| *cut > 12)).chain([ANSWER.len()]));
        let server = ModelServer::start([Reply::pieces(cuts.windows(2).map(|at| &ANSWER[at[0]..at[1]]))]);
        let agent = builder(&server, model).plugins(configured("enabled: [pii_guardrail]")).build();
        let shown = Recorder::default();
        let response = showing(agent.run("Who?"), &shown).streamed(true).wait().unwrap();
        let shown = shown.take();
        prop_assert!(shown.len() > 1, "it was held whole");
        prop_assert_eq!(without_ids(shown.concat()), "Here it is: mail [EMAIL], pay [CARD] for v1.2.3.");
        prop_assert_eq!(response.text, shown.concat());
    }
}

const ANSWER: &str = "Here it is: mail ann@example.com, pay 4111 1111 1111 1111 for v1.2.3.";

#[cfg(unix)]
#[test]
fn code_has_the_workspace_even_when_pure_and_runs_it_only_once_approved() {
    let server = ModelServer::answering(|request| match request.text().contains("tool_call_id") {
        true => Reply::text("Done"),
        false => Reply::call("terminal", r#"{"command": "touch made"}"#),
    });
    let scratch = Scratch::new();
    praisonai(&scratch, &server, &["code", "--pure"], "Make it\n")
        .exits(0, &["approval was not given"]);
    assert_mentions(server.requests()[0].text(), &["\"terminal\"", "\"file_editor\""]);
    assert!(!scratch.path("project/made").exists());

    scratch.configure("enabled: [tool_policy]\ntool_policy: {allow: [terminal]}");
    assert_eq!(praisonai(&scratch, &server, &["code"], "Make it\n").success(), "Done\n");
    assert!(scratch.path("project/made").exists());
}
