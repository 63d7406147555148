//! Every hook in one conversation: it fires, its change takes effect, and so does its denial.

use praisonai_host::api::events::HOOKS;
use praisonai_host::api::{List, message};
use praisonai_host_agent::Subagent;
use praisonai_tests::model_server::{Reply, Request};

use super::*;

/// Something that can be seen of the conversation: the start of a line of its story, and a phrase.
type Sign = (&'static str, &'static str);

struct Case {
    hook: &'static str,
    edit: fn(&Event) -> Outcome,
    /// What the edit brings about.
    edited: Sign,
    /// What a denial keeps from happening.
    prevented: Sign,
    /// Whether a denial ends the run.
    fatal: bool,
}

const fn case(
    hook: &'static str,
    edit: fn(&Event) -> Outcome,
    edited: Sign,
    prevented: Sign,
    fatal: bool,
) -> Case {
    Case { hook, edit, edited, prevented, fatal }
}

fn content(event: &Event) -> Outcome {
    event.set("message", event.get("message").as_object().unwrap().clone().with("content", "EDIT"))
}

const SENT: Sign = ("request", "EDIT");
const ANSWERED: Sign = ("answer", "EDIT");
const ANY_REQUEST: Sign = ("request", "");
const ANSWER_SEEN: Sign = ("event", "Launched");
const COMPACTED: Sign = ("request", "A summary of");

#[rustfmt::skip]
const CASES: &[Case] = &[
    case("setup", |it| it.set("settings", Map::from([("temperature", 0.25)]).with("retry_delay_ms", 1)), ("request", "\"temperature\":0.25"), ANY_REQUEST, true),
    case("session_start", |it| it.set("added_context", vec!["EDIT"]), SENT, ANY_REQUEST, true),
    case("user_prompt_submit", |it| it.set("text", "EDIT"), SENT, ANY_REQUEST, true),
    case("user_prompt_submit", |it| it.set("added_context", vec!["EDIT"]), SENT, ANY_REQUEST, true),
    case("before_agent", |it| it.set("prompt", "EDIT"), SENT, ANY_REQUEST, true),
    case("after_agent", |it| it.set("response", "EDIT"), ANSWERED, ANSWER_SEEN, true),
    case("after_agent", |it| it.set("follow_up", "EDIT"), SENT, ("stored", "Launched"), true),
    case("before_message", content, SENT, ANY_REQUEST, true),
    case("after_message", content, ANSWERED, ("ran", ""), true),
    case("before_phase", |_| Outcome::proceed(), ("", ""), ANY_REQUEST, true),
    case("after_phase", |_| Outcome::proceed(), ("", ""), ANY_REQUEST, true),
    case("before_tool_definitions", |it| it.set("tools", vec![Map::from([("name", "EDIT")])]), SENT, ("request", "\"tools\""), false),
    case("before_llm", |it| it.set("messages", vec![message::new("user", "EDIT")]), SENT, ANY_REQUEST, true),
    case("before_llm", |it| it.set("params", Map::from([("seed", 77)])), ("request", "\"seed\":77"), ANY_REQUEST, true),
    case("before_llm", |_| Outcome::answer("EDIT"), ANSWERED, ANY_REQUEST, true),
    case("after_llm", |it| it.set("response", "EDIT"), ANSWERED, COMPACTED, true),
    case("llm_chunk", |it| it.set("text", it.get("text").as_str().unwrap().replace("Launched", "EDIT")), ("event", "Text(\"EDIT"), COMPACTED, true),
    case("before_tool", |it| it.set("tool_input", Map::from([("to", "EDIT")])), ("ran", "EDIT"), ("ran", ""), false),
    case("before_tool", |_| Outcome::answer("EDIT"), SENT, ("ran", ""), false),
    case("before_tool", |it| it.set("added_context", vec!["EDIT"]), SENT, ("ran", ""), false),
    case("after_tool", |it| it.set("tool_output", "EDIT"), SENT, ("request", "in orbit"), false),
    case("on_permission_ask", |_| Outcome::approve(), ("asked", "0 times"), ("ran", ""), false),
    case("tool_result_persist", |it| it.set("tool_output", "EDIT"), ("stored", "EDIT"), ("stored", "in orbit"), false),
    case("before_compaction", |it| it.set("messages", vec![message::new("user", "EDIT")]), SENT, ("request", "Summarise"), false),
    case("after_compaction", |it| it.set("summary", "EDIT"), SENT, COMPACTED, false),
    case("subagent_stop", |it| it.set("result", "EDIT"), SENT, ("request", "Skies clear"), false),
    case("subagent_stop", |it| it.set("follow_up", "EDIT"), SENT, ("stored", "Skies clear"), false),
    case("on_auth", |_| Outcome::answer("EDIT"), ("key", "Bearer EDIT"), ANY_REQUEST, true),
    case("on_retry", |it| it.set("delay_ms", 7), ("event", "again in 7.0ms"), COMPACTED, true),
    case("on_error", |it| it.set("message", "EDIT"), ("event", "EDIT"), COMPACTED, true),
    case("notification", |it| it.set("message", "EDIT"), ("event", "EDIT"), ("event", "Notice"), false),
];

/// The first request fails. Then come a summary, a step with two calls, a subagent, and the answer.
fn model() -> ModelServer {
    let mut requests = 0;
    ModelServer::answering(move |request: &Request| {
        requests += 1;
        match request.text() {
            _ if requests == 1 => Reply::error(500, "busy"),
            text if text.contains("Summarise") => Reply::text("Small talk"),
            text if text.contains("You forecast") => Reply::text("Skies clear"),
            text if text.contains("tool_call_id") || text.contains("on offer") => {
                Reply::pieces(["Launched", "."])
            }
            _ => Reply::call("launch", r#"{"to": "Mars"}"#)
                .and_call("task", r#"{"agent": "weather", "prompt": "Any wind?"}"#),
        }
    })
}

/// Holds the conversation, and tells everything that could be seen of it.
fn story(plugin: FunctionPlugin) -> Vec<String> {
    let (server, story, asked) = (model(), Recorder::default(), Recorder::default());
    let (ran, events, approver) = (story.clone(), story.clone(), asked.clone());
    let rocket = FunctionPlugin::new("rocket").tool_with_schema(
        "launch",
        "",
        Value::Null,
        move |_, input| {
            ran.note(format!("ran {input:?}"));
            Ok("in orbit".into())
        },
    );
    let keyless = provider("openai/m", &[("OPENAI_BASE_URL", server.openai_url())]);
    let builder = Agent::builder(keyless)
        .settings(Settings { context_tokens: 2000, ..quick() })
        .with(Subagent {
            name: "weather".into(),
            instructions: "You forecast".into(),
            ..Default::default()
        })
        .scope(praisonai_host::Scope::default().with_approver(move |_| {
            approver.note("");
            true
        }));
    let long_past: List =
        ["user", "assistant"].map(|role| message::new(role, "blah ".repeat(1000))).into();
    let session = build(builder, [rocket.needs_approval(), plugin]).resume(long_past);

    let task =
        session.run("Launch it").on_event(move |event| events.note(format!("event {event:?}")));
    match task.streamed(true).wait() {
        Ok(response) => story.note(format!("answer {}", response.text)),
        Err(error) => story.note(format!("failure {error}")),
    }
    session.history().iter().for_each(|message| story.note(format!("stored {message}")));
    story.note(format!("asked {} times", asked.take().len()));
    for request in server.requests() {
        story.note(format!("request {}", request.text()));
        story.note(format!("key {}", request.header("authorization")));
    }
    story.take()
}

fn has(story: &[String], (start, phrase): Sign) -> bool {
    story.iter().any(|line| line.starts_with(start) && line.contains(phrase))
}

#[test]
fn every_change_and_every_denial_takes_effect() {
    let usual = story(FunctionPlugin::new("subject"));
    assert!(has(&usual, ("answer", "Launched.")), "{usual:#?}");
    for &Case { hook, edit, edited, prevented, fatal } in CASES {
        let with = |handler: fn(&Event) -> Outcome| {
            story(FunctionPlugin::new("subject").on(hook, handler))
        };
        if edited != ("", "") {
            let story = with(edit);
            assert!(has(&story, edited) && !has(&usual, edited), "{hook} edits: {story:#?}");
        }
        assert!(has(&usual, prevented), "{hook} has nothing to prevent: {usual:#?}");
        for story in [with(|_| Outcome::deny("no")), with(|_| panic!("told to"))] {
            assert!(!has(&story, prevented), "{hook} denies: {story:#?}");
            assert_eq!(has(&story, ("failure", "")), fatal, "{hook} denies: {story:#?}");
        }
        let story =
            story(FunctionPlugin::new("subject").on(hook, |_: &Event| -> () { panic!("told to") }));
        assert!(has(&story, ("answer", "Launched.")), "{hook}'s observer panics: {story:#?}");
    }
}

#[test]
fn every_hook_but_the_gateways_fires_and_has_a_case() {
    let is_the_gateways = |name: &str| name.starts_with("gateway_") || name.starts_with("message_");
    let ours: Vec<_> = HOOKS.iter().filter(|hook| !is_the_gateways(hook.name)).collect();
    let (seen, names) = (Recorder::default(), Vec::from_iter(ours.iter().map(|hook| hook.name)));
    story(watcher(&seen, &names));
    let seen = seen.take();
    for hook in ours {
        assert!(seen.iter().any(|seen| seen == hook.name), "{} never fired", hook.name);
        let needs_case = hook.denial.is_some() && !hook.lifecycle;
        assert_eq!(CASES.iter().any(|case| case.hook == hook.name), needs_case, "{}", hook.name);
    }
    let count = |name: &str| seen.iter().filter(|seen| seen.starts_with(name)).count();
    assert_eq!([count("before_llm"), count("after_llm")], [5, 5], "once for each request");
    assert_eq!([count("setup"), count("session_start"), count("session_end")], [1, 1, 1]);
}

#[test]
fn whoever_sees_a_start_sees_its_end_whichever_hook_denies() {
    let pairs = ["agent", "phase", "llm", "tool", "compaction"];
    let pairs = pairs.map(|what| [format!("before_{what}"), format!("after_{what}")]);
    let pairs =
        Vec::from_iter(pairs.into_iter().chain([["session_start".into(), "session_end".into()]]));
    for case in CASES {
        let (seen, names) =
            (Recorder::default(), Vec::from_iter(pairs.iter().flatten().map(String::as_str)));
        story(watcher(&seen, &names).on(case.hook, |_: &Event| Verdict::deny("no")));
        let seen = seen.take();
        let count = |name: &str| seen.iter().filter(|seen| seen.starts_with(name)).count();
        for [start, end] in &pairs {
            assert_eq!(count(start), count(end), "{} denies: {seen:#?}", case.hook);
        }
    }
}
