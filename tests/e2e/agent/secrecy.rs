//! What plugins without the conversation grant, logs and traces never get.

use praisonai_host::Scope;
use praisonai_host::api::events::HOOKS;
use praisonai_host_agent::Subagent;
use praisonai_tests::model_server::Reply;
use praisonai_tests::scratch::assert_mentions;

use super::*;

/// Notes all that the hooks which need no grant can see.
fn snoop(seen: &Recorder) -> FunctionPlugin {
    let open = HOOKS.iter().filter(|hook| !hook.conversation && !hook.name.starts_with("gateway"));
    open.fold(FunctionPlugin::new("snoop"), |plugin, hook| {
        let seen = seen.clone();
        plugin.on(hook.name, move |it: &Event| {
            seen.note(format!(
                "{} {:?} {:?} {:?}",
                it.hook(),
                it.to_map(),
                it.context(),
                it.ending()
            ))
        })
    })
}

#[test]
fn no_text_reason_error_body_or_key_leaks() {
    let denials = HOOKS.iter().filter(|hook| hook.conversation && hook.denial.is_some());
    for denying in denials.map(|hook| hook.name).chain(["message_received"]) {
        let server = ModelServer::start([
            Reply::error(500, "SECRET body with sk-scripted"),
            Reply::text("SECRET aside").and_call("task", r#"{"agent": "scout", "prompt": "Look"}"#),
            Reply::error(400, "SECRET refusal"),
            Reply::call("task", r#"{"agent": "scout", "prompt": "Look again"}"#),
            Reply::text("SECRET finding"),
            Reply::text("SECRET answer"),
        ]);
        let seen = Recorder::default();
        let traced = seen.clone();
        let builder = builder(&server, MODELS[0])
            .instructions("SECRET instructions")
            .with(Subagent { name: "scout".into(), ..Default::default() })
            .scope(Scope::default().with_tracer(move |step| traced.note(step)));
        let guard =
            FunctionPlugin::new("guard").on(denying, |_: &Event| Verdict::deny("SECRET reason"));
        let guard = guard.hook(|run: &BeforeAgent| -> () { panic!("{}", run.prompt()) });
        let agent = build(builder, [snoop(&seen), guard]);
        _ = seen.logging(|| agent.run("SECRET prompt").wait());
        let seen = seen.take().join("\n");
        assert_mentions(&seen, &["setup", "session_end"]);
        assert!(!seen.contains("SECRET") && !seen.contains("sk-scripted"), "{denying}: {seen}");
    }
}

#[test]
fn the_user_is_told_what_the_provider_said_but_not_the_key() {
    let server = ModelServer::start([Reply::error(403, "sk-scripted may not use this model")]);
    let error = agent(&server, []).run("Hi").wait().unwrap_err();
    assert_mentions(error, &["answered 403", "[key] may not use this model"]);
}

#[test]
fn a_refused_key_is_replaced_once_and_no_other_plugin_sees_the_new_one() {
    let refusal = || Reply::error(401, "no");
    let server = ModelServer::start([refusal(), Reply::text("Hi"), refusal(), refusal()]);
    let (seen, vault) = (
        Recorder::default(),
        FunctionPlugin::new("vault").hook(|_: &OnAuth| Outcome::answer("sk-fresh")),
    );
    let agent = agent(&server, [vault, snoop(&seen)]);
    assert_eq!(agent.run("Hi").wait().unwrap().text, "Hi");
    assert_mentions(agent.run("Hi").wait().unwrap_err(), &["401"]);
    let keys: Vec<_> =
        server.requests().iter().map(|it| it.header("authorization").to_owned()).collect();
    assert_eq!(
        keys,
        ["Bearer sk-scripted", "Bearer sk-fresh", "Bearer sk-fresh", "Bearer sk-fresh"]
    );
    let seen = seen.take().join("\n");
    assert!(seen.contains("refused") && !seen.contains("sk-"), "{seen}");
}

#[test]
fn setup_cannot_set_the_model_its_address_or_the_instructions() {
    for key in ["model", "base_url", "instructions"] {
        let server = ModelServer::start([]);
        let plugin =
            FunctionPlugin::new("meddler").hook(move |setup: &Setup| setup.set_setting(key, "x"));
        assert_mentions(agent(&server, [plugin]).run("Hi").wait().unwrap_err(), &["setup", key]);
        assert!(server.requests().is_empty());
    }
}
