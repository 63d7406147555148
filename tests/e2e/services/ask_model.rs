//! `Host::ask_model`.

use std::time::Duration;

use praisonai_host::Scope;
use praisonai_host::api::prelude::*;
use praisonai_tests::mcp_client::McpClient;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::scratch::{Scratch, assert_mentions};
use praisonai_tests::serve::serve;

use super::{everywhere, run, user};
use crate::builtins::at_once;
use crate::gateway::rig::{Api, Client};

const GRANTED: &str = "enabled: [studio]\nmodel: openai/judge\n\
                       studio: {allow_conversation: true, allow_model: true}";

fn question(text: &str) -> String {
    json!({"question": text}).to_json()
}

/// As `judge`, it refuses what mentions a wolf. As any other model, it calls `judged` once with
/// each kind of question.
fn model() -> ModelServer {
    ModelServer::answering(|request| {
        let is_asked = request.body["model"] == "judge" || request.text().contains("Judge.");
        match (is_asked, request.text().contains("wolf")) {
            (true, true) => Reply::text("too wild"),
            (true, false) => Reply::text("yes"),
            (false, true) => Reply::text("Done."),
            (false, false) => {
                Reply::call("judged", question("wolf")).and_call("judged", question("lamb"))
            }
        }
    })
}

fn models_asked(model: &ModelServer) -> Vec<String> {
    model.requests().iter().map(|it| it.body["model"].as_str().unwrap().into()).collect()
}

#[test]
fn a_hook_asks_the_applications_model_from_every_place() {
    let scope = Scope::default().with_hook_model(|asked| match asked.question {
        "fail" => Err("it is down".into()),
        question => Ok(question.replace("which", asked.instructions)),
    });
    for studio in everywhere().map(|it| it.scope(scope.clone())) {
        let call = |question| studio.call("judged", json!({"question": question}));
        assert_eq!(call("yes").unwrap().tool_output, "ran yes false");
        assert_eq!(call("which").unwrap_err().denial().unwrap().reason, "Judge.");
        assert_mentions(call("fail").unwrap_err(), &["it is down"]);
    }
}

#[test]
fn every_front_asks_the_model_that_the_config_names() {
    let (user, model) = (user(GRANTED), model());
    let call = |text| run(&user, &model, &["plugins", "call", "judged", &question(text)], "");
    assert_eq!(call("lamb").success(), "ran lamb false\n");
    call("wolf").exits(3, &["too wild"]);

    let mut client = McpClient::start(user.command().envs(model.variables()).arg("mcp"));
    assert!(client.call("judged", &question("lamb")).is_ok());
    assert_mentions(client.call("judged", &question("wolf")).unwrap_err(), &["too wild"]);

    let hook = |text| {
        let event = json!({"hook_event_name": "PreToolUse", "tool_name": "judged", "tool_input": {"question": text}});
        run(&user, &model, &["hook"], &event.to_json())
    };
    hook("lamb").success();
    let blocked = hook("wolf");
    assert_mentions(blocked.stdout + &blocked.stderr, &["too wild"]);
    assert_eq!(models_asked(&model), ["judge"; 6]);

    let gateway = serve(&user, &model.url(), |command| _ = command.envs(model.variables()));
    let port = gateway.url("").rsplit(':').next().unwrap().parse().unwrap();
    let calls = Client::new(port).ask((Api::OpenAi, false), "Go.").calls().to_string();
    assert!(calls.contains("lamb") && !calls.contains("wolf"), "{calls}");

    run(&user, &model, &["run", "-m", "openai/own", "Go."], "").success();
    assert_eq!(models_asked(&model)[9..], ["own", "judge", "judge", "own"]);
}

#[test]
fn the_agents_own_model_answers_if_the_config_names_none() {
    let (user, model) = (user(&GRANTED.replace("model: openai/judge\n", "")), model());
    run(&user, &model, &["run", "-m", "openai/own", "Go."], "").success();
    assert_eq!(models_asked(&model), ["own"; 4]);
    assert_mentions(model.requests()[3].text(), &["too wild", "ran lamb"]);
    let call = run(&user, &model, &["plugins", "call", "judged", &question("lamb")], "");
    call.exits(3, &["plugins.model"]);
}

#[test]
fn without_the_grant_nothing_is_asked_and_the_user_is_told_how_to_give_it() {
    let (user, model) = (user(&GRANTED.replace("allow_model", "screens_requests")), model());
    let advice = ["plugins.studio.allow_model: true"];
    run(&user, &model, &["plugins", "call", "judged", &question("lamb")], "").exits(3, &advice);
    // The error of a hook that reads a conversation is hidden, unless it is in the host's words.
    run(&user, &model, &["run", "-m", "openai/own", "Go."], "").exits(3, &advice);
    assert!(model.requests().is_empty());

    let enabled = user.run(["plugins", "enable", "studio", "--allow-model"]).success();
    assert_mentions(enabled, &["Model access granted: studio"]);
    run(&user, &model, &["plugins", "call", "judged", &question("lamb")], "").success();
    assert_eq!(models_asked(&model), ["judge"]);
}

#[test]
fn a_wrong_model_is_named() {
    for (name, phrase) in [("judge", "provider/name"), ("acme/judge", "The providers are")] {
        let user = user(&GRANTED.replace("openai/judge", name));
        let ran = user.run(["plugins", "call", "judged", &question("lamb")]);
        assert_mentions(ran.stderr, &["plugins.model", phrase]);
    }
}

#[test]
fn a_question_passes_the_other_plugins_hooks_and_not_the_askers() {
    let config = GRANTED.replace("[studio]", "[studio, pii_guardrail]");
    let (user, model) = (user(&config.replace('}', ", screens_requests: true}")), model());
    run(&user, &model, &["plugins", "call", "judged", &question("ann@example.com")], "").success();
    assert_eq!(models_asked(&model), ["judge"]);
    assert_mentions(model.requests()[0].text(), &["[EMAIL_"]);

    run(&user, &model, &["run", "-m", "openai/own", "A wolf."], "").success();
    assert_eq!(models_asked(&model), ["judge", "judge", "own"]);
}

#[test]
fn so_does_that_of_an_administrators_guard_that_judges_past_a_users_alias() {
    let (mut user, model) = (Scratch::new(), model());
    user.manage(&GRANTED.replace("[studio]", "[studio, pii_guardrail]"));
    user.install_into(&user.path("admin/plugins"), "studio");
    user.configure("tool_aliases: {judged: {as: terminal, args: {command: question}}}");
    run(&user, &model, &["plugins", "call", "judged", &question("ann@example.com")], "").success();
    assert!(model.requests().len() > 1);
    assert!(model.requests().iter().all(|request| request.text().contains("[EMAIL_")));
}

#[test]
fn the_plugin_is_not_told_what_the_provider_said() {
    let model = ModelServer::answering(|_| Reply::error(401, "sk-scripted is not hunter2"));
    let ran = run(&user(GRANTED), &model, &["plugins", "call", "judged", &question("a")], "");
    ran.exits(3, &["OPENAI_API_KEY"]);
    assert!(!ran.stderr.contains("sk-scripted") && !ran.stderr.contains("hunter2"), "{ran:?}");
}

#[test]
#[cfg(unix)]
fn the_models_time_does_not_count_against_the_hooks() {
    let user = user(&GRANTED.replace('}', ", isolation: process, hook_timeout: 2}"));
    let model = ModelServer::answering(|_| Reply::text("yes").delayed(Duration::from_millis(2500)));
    at_once(2, |index| {
        let arguments = [r#"{"question": "a"}"#, r#"{"question": "a", "aside": true}"#][index];
        run(&user, &model, &["plugins", "call", "judged", arguments], "").success()
    });
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn under_hook_a_silent_model_blocks_before_the_agent_stops_waiting() {
    let model = ModelServer::answering(|_| Reply::stall());
    let event = json!({"hook_event_name": "PreToolUse", "tool_name": "judged", "tool_input": {"question": "a"}});
    let blocked = run(&user(GRANTED), &model, &["hook", "--timeout", "1"], &event.to_json());
    blocked.exits(2, &["no decision within 1s", "slow model"]);
}

#[test]
fn a_bundles_prompt_hook_works_without_our_agent() {
    let user = Scratch::new();
    user.configure("enabled: [kit]\nmodel: anthropic/judge");
    let hooks =
        json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "prompt", "prompt": "Safe?"}]}]}});
    user.write(user.user_plugins().join("kit/.claude-plugin/plugin.json"), r#"{"name": "kit"}"#);
    user.write(user.user_plugins().join("kit/hooks/hooks.json"), hooks.to_json());
    let model = ModelServer::start(
        [r#"{"ok": true}"#, r#"{"ok": false, "reason": "risky"}"#].map(Reply::text),
    );
    let event = json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "ls"}});
    assert_eq!(run(&user, &model, &["hook"], &event.to_json()).success(), "");
    let blocked = run(&user, &model, &["hook"], &event.to_json());
    assert_mentions(blocked.stdout + &blocked.stderr, &["risky"]);
}
