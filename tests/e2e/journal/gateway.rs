//! The gateway's resent history, its further rounds, and floods.

use praisonai_host::api::prelude::*;
use praisonai_host::payload;
use praisonai_tests::model_server::{ModelServer, Reply};
use serde_json::json;

use super::{
    FunctionPlugin, Scope, Scratch, assert_has, decisions, feed, guarded, host, id_in, records,
    shell, stored,
};
use crate::gateway::rig::{Api, Rig, WAYS};
use crate::gateway::talk::Talk;

fn censor() -> FunctionPlugin {
    let judge =
        |text: &str| if text.contains("poison") { Verdict::deny("bad") } else { Verdict::allow() };
    FunctionPlugin::new("censor")
        .hook(move |ran: &AfterTool| judge(&ran.tool_output().to_json()))
        .hook(move |prompt: &UserPromptSubmit| judge(prompt.text()))
}

#[test]
fn a_withheld_result_keeps_its_id_and_its_one_record_across_a_restart() {
    for way in WAYS {
        let scratch = Scratch::new();
        let start = |replies: Vec<Reply>| {
            Rig::with(host(&scratch, [censor()]), ModelServer::start(replies), |_, _| ())
        };
        let first =
            start(vec![Reply::call("look", "{}"), Reply::text("Oh."), Reply::text("Well.")]);
        let mut talk = Talk::new(&first, way);
        talk.say("Look.");
        talk.answer("poison").text();
        let id = id_in(first.forwarded());
        talk.say("And?").text();
        let forwarded = first.forwarded();
        assert_eq!((id_in(&forwarded), stored(&scratch).lines().count()), (id.clone(), 1));

        let second = start(vec![Reply::text("Well.")]);
        let mut again = Talk::new(&second, way);
        again.history = talk.history[..talk.history.len() - 2].to_vec();
        again.say("And?").text();
        assert_eq!(second.forwarded(), forwarded, "{way:?}");
        assert_eq!(decisions(&scratch), ["censor deny in after_tool"], "{way:?}");
        assert_eq!(records(&scratch, &[&id]).len(), 1);
    }
}

#[test]
fn a_denied_call_and_a_refused_prompt_are_not_recorded_again_as_history() {
    let scratch = guarded("");
    let push = Reply::call("Bash", r#"{"command": "git push"}"#);
    let replies = [push, Reply::text("I can't."), Reply::text("Fine.")];
    let rig = Rig::with(host(&scratch, [censor()]), ModelServer::start(replies), |_, _| ());
    let mut talk = Talk::new(&rig, (Api::Anthropic, true));
    talk.say("Push.").text();
    let id = id_in(rig.forwarded());
    let refusal = talk.say("poison").error().unwrap();
    talk.say("Never mind.").text();
    assert_eq!(id_in(rig.forwarded()), id, "the model reads its denied call as it did before");

    let restarted =
        Rig::with(host(&scratch, [censor()]), ModelServer::start([Reply::text("Hi.")]), |_, _| ());
    let mut again = Talk::new(&restarted, (Api::Anthropic, true));
    again.history = talk.history;
    again.say("Hello?").text();
    let ids = Vec::from_iter(
        stored(&scratch).lines().map(|it| it.parse::<super::Json>().unwrap()["id"].take()),
    );
    assert_eq!(ids, [id, id_in(refusal)]);
}

#[test]
fn a_call_that_the_gateway_and_the_hook_both_watch_is_shown_once() {
    let scratch = guarded("  watch_only: true");
    let model = ModelServer::start([Reply::call("Bash", r#"{"command": "git push"}"#)]);
    let rig = Rig::with(host(&scratch, []), model, |_, _| ());
    let call_id = rig.ask((Api::Anthropic, false), "Push.").blocks().pop().unwrap()["id"].take();
    for id in [call_id, "one that passed no gateway".into()] {
        let mut event = shell("git push");
        event["tool_use_id"] = id;
        feed(
            scratch
                .command()
                .args(["hook", "--gateway", "http://127.0.0.1:1"])
                .env("ANTHROPIC_BASE_URL", "http://127.0.0.1:1"),
            &event,
        )
        .success();
    }
    let fronts = Vec::from_iter(records(&scratch, &[]).iter().map(|it| it["front"].clone()));
    assert_eq!(fronts, ["gateway", "hook"]);
}

#[test]
fn a_rate_limit_is_counted_by_its_rule_though_its_reason_is_not_kept() {
    let scratch = Scratch::new();
    scratch.configure("enabled: [rate_limit]\nrate_limit: {max_calls_per_minute: 1}");
    let model = ModelServer::start([Reply::text("Hi.")]);
    let gateway = praisonai_tests::serve::serve(&scratch, &model.url(), |_| {});
    let client = crate::gateway::Client::new(gateway.port);
    let statuses = [(); 3].map(|()| client.ask((Api::OpenAi, false), "Hello.").status);
    assert_eq!(statuses, [200, 429, 429]);
    let expected =
        json!({"plugin": "rate_limit", "rule": "1 model requests per minute", "count": 2});
    assert_has(&records(&scratch, &["--summary"])[0], expected);
}

#[test]
fn a_flood_is_counted_and_costs_no_other_client_a_record() {
    let scratch = Scratch::new();
    let host =
        host(&scratch, [FunctionPlugin::new("wall").hook(|_: &BeforeLlm| Verdict::deny("no"))]);
    let deny = |address: &str| {
        let scope = Scope::new(Context::new().with_front("gateway").with_address(address));
        id_in(host.emit(&scope, &mut payload::BeforeLlm::default()).unwrap_err())
    };
    let last = (0..15_000).map(|_| deny("10.0.0.1")).fold(String::new(), |_, id| id);
    let other = deny("10.0.0.2");
    drop(host);

    assert!((10_000..11_000).contains(&stored(&scratch).lines().count()));
    assert_has(&records(&scratch, &[&other])[0], json!({"address": "10.0.0.2", "count": null}));
    assert_has(&records(&scratch, &[&last])[0], json!({"address": "10.0.0.1", "plugin": "wall"}));
    let counts = records(&scratch, &["--summary"]);
    assert_eq!(counts.iter().map(|it| it["count"].as_u64().unwrap()).sum::<u64>(), 15_001);
}
