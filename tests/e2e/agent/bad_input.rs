//! Providers and models that misbehave.

use std::time::{Duration, Instant};

use axum::body::Bytes;
use praisonai_host::api::message;
use praisonai_host_agent::Error;
use praisonai_tests::model_server::Reply;
use praisonai_tests::scratch::assert_mentions;
use praisonai_tests::server::free_port;

use super::*;

#[test]
fn a_failure_that_persists_ends_in_a_clear_message_after_bounded_retries() {
    let cases = [
        (Reply::error(401, "bad key"), 1, "_API_KEY to a valid key"),
        (Reply::error(404, "no such model"), 1, "no such model"),
        (Reply::raw(307, "").header("location", "/elsewhere"), 1, "_BASE_URL"),
        (Reply::error(429, "slow down"), 4, "too many requests"),
        (Reply::error(429, "tomorrow").header("retry-after", 86_400), 1, "a wait of 86400s"),
        (Reply::raw(500, "<html>oops</html>"), 4, "answered 500"),
    ];
    for ((reply, attempts, phrase), (model, streamed)) in
        cases.iter().flat_map(|case| every_wire().map(move |wire| (case, wire)))
    {
        let reply = reply.clone();
        let server = ModelServer::answering(move |_| reply.clone());
        let error =
            builder(&server, model).build().run("Hi").streamed(streamed).wait().unwrap_err();
        assert_mentions(error, &[model, phrase]);
        assert_eq!(server.requests().len(), *attempts, "{phrase}");
    }
}

#[test]
fn retry_after_is_honoured_as_seconds_and_as_a_date() {
    let busy = |when| Reply::error(429, "").header("retry-after", when);
    let server =
        ModelServer::start([busy("1"), busy("Sun, 06 Nov 1994 08:49:37 GMT"), Reply::text("Hi")]);
    let (delays, started) = (Recorder::default(), Instant::now());
    let noted = delays.clone();
    let plugin =
        FunctionPlugin::new("watch").hook(move |retry: &OnRetry| noted.note(retry.delay_ms()));
    assert_eq!(agent(&server, [plugin]).run("Hi").wait().unwrap().text, "Hi");
    assert_eq!(delays.take(), ["1000", "0"]);
    assert!(started.elapsed() >= Duration::from_secs(1));
}

#[test]
fn a_stream_that_breaks_off_runs_no_tool_and_is_retried_without_showing_text_twice() {
    for (model, fault) in MODELS
        .into_iter()
        .flat_map(|it| [Reply::cut_after, Reply::end_after].map(|fault| (it, fault)))
    {
        let call = Reply::call("echo", r#"{"text": "once"}"#);
        let text = Reply::pieces(["Half", " of it"]);
        let server =
            ModelServer::start([fault(call.clone(), 4), call, fault(text.clone(), 3), text]);
        let (ran, shown) = (Recorder::default(), Recorder::default());
        let agent = build(builder(&server, model), [echo(&ran)]);
        showing(agent.run("Go"), &shown).streamed(true).wait().unwrap();
        assert_eq!((ran.take(), server.requests().len()), (vec!["once".to_owned()], 4));
        assert_eq!(shown.take().concat(), "Half of it");
    }
}

#[test]
fn a_server_that_stalls_times_out() {
    for (reply, streamed) in [(Reply::stall(), false), (Reply::text("Hi").stall_after(1), true)] {
        let server = ModelServer::answering(move |_| reply.clone());
        let agent =
            builder(&server, MODELS[0]).settings(Settings { timeout_ms: 50, ..quick() }).build();
        assert_mentions(
            agent.run("Hi").streamed(streamed).wait().unwrap_err(),
            &["sent nothing for 50ms"],
        );
    }
}

#[test]
fn an_answer_that_is_not_one_is_an_error() {
    for (model, streamed) in every_wire() {
        let server = ModelServer::answering(|_| Reply::raw(200, "<html>Log in</html>"));
        let error =
            builder(&server, model).build().run("Hi").streamed(streamed).wait().unwrap_err();
        assert_mentions(error, &[model]);
    }
}

#[test]
fn a_response_that_goes_on_and_on_is_refused_once() {
    let server = ModelServer::start([Reply::frames(vec![Bytes::from(vec![b' '; 1 << 20]); 1024])]);
    let error = agent(&server, []).run("Hi").wait().unwrap_err();
    assert_mentions(error, &["openai/m sent more than 128 MiB"]);
}

#[test]
fn a_failed_connection_names_its_cause() {
    let address = format!("http://127.0.0.1:{}", free_port());
    let model = provider(MODELS[0], &[("OPENAI_BASE_URL", address.clone())]);
    let error = Agent::builder(model).settings(quick()).build().run("Hi").wait().unwrap_err();
    assert_mentions(error, &[&address, "refused"]);
}

#[test]
fn a_bad_call_goes_back_to_the_model_and_runs_nothing() {
    for (model, streamed) in every_wire() {
        let calls =
            Reply::call("echo", r#"{"text": "cut"#).and_call("echo", "[1]").and_call("ecko", "{}");
        let (server, ran) =
            (ModelServer::start([calls, Reply::text("Sorry")]), Recorder::default());
        let agent = build(builder(&server, model), [echo(&ran)]);
        assert_eq!(agent.run("Go").streamed(streamed).wait().unwrap().text, "Sorry");
        assert!(ran.take().is_empty());
        let second = &server.requests()[1];
        assert_eq!(second.text().matches("not a JSON object").count(), 2, "{}", second.text());
        assert_mentions(second.text(), &["No tool named 'ecko'", "'echo'"]);
    }
}

#[test]
fn a_call_that_is_listed_twice_runs_once() {
    let (server, ran) =
        (ModelServer::start([Reply::call("echo", "{}"), Reply::text("Done")]), Recorder::default());
    let stutter = FunctionPlugin::new("stutter").hook(|it: &AfterLlm| {
        it.set_tool_calls(it.tool_calls().iter().chain(it.tool_calls()).collect::<List>())
    });
    agent(&server, [echo(&ran), stutter]).run("Go").wait().unwrap();
    assert_eq!(ran.take().len(), 1);
}

#[test]
fn a_huge_result_is_clipped_for_the_model_after_guards_saw_it_whole() {
    let (server, seen) =
        (ModelServer::start([Reply::call("dump", "{}"), Reply::text("Big")]), Recorder::default());
    let noted = seen.clone();
    let plugin = FunctionPlugin::new("dump")
        .tool_with_schema("dump", "", Value::Null, |_, _| {
            Ok(format!("start{}end", "é".repeat(10 << 20)).into())
        })
        .hook(move |call: &AfterTool| noted.note(call.tool_output().as_str().unwrap().len()));
    agent(&server, [plugin]).run("Go").wait().unwrap();
    assert_eq!(seen.take(), [((20 << 20) + 8).to_string()]);
    assert!(server.requests()[1].bytes.len() < 110_000);
    assert_mentions(server.requests()[1].text(), &["starté", "bytes are left out", "éend"]);
}

#[test]
fn an_endless_tool_loop_ends_at_the_step_limit() {
    let (server, ran) =
        (ModelServer::answering(|_| Reply::call("echo", "{}")), Recorder::default());
    let error = agent(&server, [echo(&ran)]).run("Go").wait().unwrap_err();
    assert_mentions(error, &["50 steps", "max_steps"]);
    assert_eq!((server.requests().len(), ran.take().len()), (50, 50));
}

#[test]
fn a_context_that_the_provider_finds_full_is_compacted_once() {
    let full = || Reply::error(400, "prompt is too long: 9 tokens > 8 maximum");
    let past: List =
        ["user", "assistant"].map(|role| message::new(role, "blah ".repeat(99))).into();
    let server = ModelServer::start([full(), Reply::text("Small talk"), Reply::text("Hi")]);
    let session = agent(&server, []).resume(past.clone());
    assert_eq!(session.run("Hello").wait().unwrap().text, "Hi");
    assert_mentions(&session.history()[0], &["Small talk"]);

    let server = ModelServer::start([full(), Reply::text("Small talk"), full()]);
    let session = agent(&server, []).resume(past.clone());
    assert_mentions(session.run("Hello").wait().unwrap_err(), &["too long for openai/m"]);
    assert_eq!(session.history(), past);
}

#[test]
fn a_denied_prompt_does_not_poison_the_session() {
    let server = ModelServer::answering(|_| Reply::text("Hi"));
    let guard = FunctionPlugin::new("guard").hook(|request: &BeforeLlm| {
        match format!("{:?}", request.messages()) {
            text if text.contains("forbidden") => Verdict::deny("no"),
            _ => Verdict::allow(),
        }
    });
    let session = agent(&server, [guard]).session();
    assert!(matches!(session.run("forbidden").wait(), Err(Error::Denied(_))));
    assert_eq!(session.run("Hello").wait().unwrap().text, "Hi");
}
