//! `budget`.

use praisonai_host::api::prelude::*;
use praisonai_host::dispatch::Answer;
use praisonai_host::testing::Harness;
use praisonai_host::{FunctionPlugin, PluginManager, Scope};
use praisonai_plugin_budget::plugin as budget;
use praisonai_tests::model_server::{INPUT_TOKENS, ModelServer, OUTPUT_TOKENS, Reply};
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};

use super::{answer, ask, both, request};
use crate::gateway::rig::{Rig, WAYS};

/// What the scripted model reports for each request.
const COST: u64 = INPUT_TOKENS + OUTPUT_TOKENS;

fn left(plugins: &PluginManager, sender: &str) -> u64 {
    let left = plugins.snapshot().query("budget", "tokens_left", Map::from([("sender", sender)]));
    left.unwrap().as_u64().unwrap()
}

#[test]
fn each_sender_has_a_budget_within_the_days() {
    for harness in both(budget(), json!({"max_tokens_per_day": 45, "max_tokens_per_sender": 20})) {
        let spend = |tenant, sender| {
            let context = Context::new().with_tenant(tenant).with_sender(sender);
            ask(&harness, &context, request("Hi"), answer("Ho")).err()
        };
        assert_eq!([spend("", "ann"), spend("", "ann")], [None, None]);
        let denial = spend("", "ann").unwrap();
        assert_mentions(&denial, &["20 tokens a day for each sender"]);
        assert!((1..=86_400).contains(&denial.retry_after.unwrap().as_secs()));
        assert_eq!([spend("other", "ann"), spend("", "bob")], [None, None]);
        assert_eq!(left(harness.load().unwrap(), "bob"), 5);
        assert_eq!(spend("", "bob"), None);
        assert_mentions(spend("", "eve").unwrap(), &["45 tokens a day is spent"]);
    }
    assert_mentions(Harness::linked(budget()).load().unwrap_err(), &["max_tokens_per_day"]);
}

#[test]
fn a_request_without_a_count_costs_an_estimate_unless_it_was_never_served() {
    let other = FunctionPlugin::new("other")
        .hook(
            |it: &BeforeLlm| {
                if it.model() == "cached" { Outcome::answer("Ho") } else { Outcome::proceed() }
            },
        )
        .hook(
            |it: &BeforeLlm| {
                if it.model() == "banned" { Verdict::deny("no") } else { Verdict::allow() }
            },
        )
        .priority(i32::MAX);
    let harness =
        Harness::linked(budget()).options(json!({"max_tokens_per_day": 1000})).beside(other);
    let (plugins, text) = (harness.load().unwrap(), "x".repeat(396));
    let admit = |model: &str, is_replay| {
        let request = praisonai_host::payload::BeforeLlm { model: model.into(), ..request(&text) };
        plugins.snapshot().admit_model(&Scope::new(Context::new().with_replay(is_replay)), request)
    };
    admit("m", false).unwrap().fail();
    admit("banned", false).unwrap_err();
    admit("cached", false).unwrap().finish(Answer::default()).unwrap();
    drop(admit("m", true).unwrap());
    assert_eq!(left(plugins, ""), 1000);

    let mut cut = admit("m", false).unwrap();
    assert_eq!(left(plugins, ""), 900);
    cut.piece("y".repeat(200)).unwrap();
    drop(cut);
    assert_eq!(left(plugins, ""), 850);
    let uncounted = Answer { text: "y".repeat(200).into(), ..Answer::default() };
    admit("m", false).unwrap().finish(uncounted).unwrap();
    assert_eq!(left(plugins, ""), 700);

    // Requests in flight see each other.
    let open: Vec<_> = (0..10).filter_map(|_| admit("m", false).ok()).collect();
    assert_eq!(open.len(), 7);
}

#[test]
fn the_gateway_counts_every_api_streamed_or_not() {
    let harness = Harness::linked(budget()).options(json!({"max_tokens_per_day": 8 * COST}));
    let model = ModelServer::answering(|_| Reply::pieces(["Hi ", "there"]));
    let rig = Rig::with(harness.load().unwrap().clone(), model, |_, _| ());
    for (remaining, way) in (0..8).rev().zip(WAYS) {
        assert_eq!(rig.ask(way, "Hello").text(), "Hi there");
        assert_eq!(left(&rig.manager, ""), remaining * COST, "{way:?}");
    }
    let refused = rig.ask(WAYS[1], "Hello");
    assert_eq!(refused.status, 429);
    assert!(refused.headers.contains_key("retry-after"));
}

#[test]
fn the_agents_runs_share_a_budget_and_a_users_own_plugin_keeps_the_name() {
    let (user, model) = (Scratch::new(), ModelServer::answering(|_| Reply::text("Hi")));
    user.configure(&format!("enabled: [budget]\nbudget: {{max_tokens_per_sender: {}}}", 2 * COST));
    let run = |flag| {
        Ran::of(
            user.command().envs(model.variables()).args(["run", "-m", "openai/m", flag, "Hello"]),
        )
    };
    run("--stream").success();
    run("--json").success();
    run("--json").exits(3, &["is spent"]);

    user.configure("enabled: [budget]");
    user.write(user.user_plugins().join("budget/commands/left.md"), "How much is left?");
    run("--json").exits(0, &["shadowed"]);
}

#[test]
fn a_users_plugin_does_not_stand_in_for_the_administrators_budget() {
    let (mut user, model) = (Scratch::new(), ModelServer::answering(|_| Reply::text("Hi")));
    user.manage("enabled: [budget]\nbudget: {max_tokens_per_day: 1}");
    user.write(user.user_plugins().join("budget/commands/left.md"), "How much is left?");
    let run =
        || Ran::of(user.command().envs(model.variables()).args(["run", "-m", "openai/m", "Hi"]));
    run().success();
    run().exits(3, &["is spent"]);
}
