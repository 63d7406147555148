//! Runs: their phases, streams, tools, subagents and cancellation.

use std::sync::{Barrier, mpsc};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use praisonai_host::Tool;
use praisonai_host_agent::{
    AgentTool, CancellationToken, Error, Event as RunEvent, Extension, Run, Subagent,
};
use praisonai_tests::model_server::{INPUT_TOKENS, Reply};
use praisonai_tests::scratch::assert_mentions;

use super::*;

#[test]
fn several_calls_in_a_reply_run_in_order_on_every_wire() {
    for (model, streamed) in every_wire() {
        let calls =
            Reply::call("echo", r#"{"text": "one"}"#).and_call("echo", r#"{"text": "two"}"#);
        let (server, ran) =
            (ModelServer::start([calls, Reply::pieces(["Do", "ne"])]), Recorder::default());
        let seen = Recorder::default();
        let plugins = [echo(&ran), watcher(&seen, &["before_llm", "after_llm"])];
        let agent = build(builder(&server, model).instructions("Be brief"), plugins);
        let response = agent.run("Go").streamed(streamed).wait().unwrap();

        assert_eq!((&*response.text, response.usage.input_tokens), ("Done", 2 * INPUT_TOKENS));
        assert_eq!(ran.take(), ["one", "two"]);
        assert_eq!(seen.take(), ["before_llm", "after_llm", "before_llm", "after_llm"]);
        let second = &server.requests()[1];
        assert_eq!(second.body["stream"] == true, streamed);
        assert_mentions(second.text(), &["Be brief", "call_1_1", "call_1_2", "\"one\"", "\"two\""]);
    }
}

#[test]
fn gemini_and_ollama_are_asked_in_their_own_ways() {
    let gemini = r#"{"candidates": [{"content": {"role": "model", "parts": [{"text": "Hi"}]}, "finishReason": "STOP"}]}"#;
    let server = ModelServer::start([Reply::raw(200, gemini), Reply::text("Hi")]);
    let variables = [
        ("GEMINI_API_KEY", "k".into()),
        ("GEMINI_BASE_URL", server.url()),
        ("OLLAMA_BASE_URL", server.url()),
    ];
    for model in ["gemini/m", "ollama/m"] {
        let agent = Agent::builder(provider(model, &variables)).build();
        assert_eq!(agent.run("Hello").wait().unwrap().text, "Hi");
    }
    assert_mentions(&server.requests()[0].path, &["/v1beta/models/m:generateContent"]);
    assert_eq!(server.requests()[1].path, "/v1/chat/completions");
}

#[test]
fn phases_fire_in_order_and_can_be_matched_by_name() {
    let (server, seen) = (ModelServer::start([Reply::text("Hi")]), Recorder::default());
    let (all, one) = (seen.clone(), seen.clone());
    let plugin = FunctionPlugin::new("phases")
        .hook(move |phase: &BeforePhase| all.note(phase.phase()))
        .matching("*")
        .hook(move |phase: &AfterPhase| one.note(format!("after {}", phase.phase())))
        .matching("store");
    agent(&server, [plugin]).run("Hello").wait().unwrap();
    let phases = ["prepare", "guard_input", "compose", "invoke_loop", "guard_output", "store"];
    assert_eq!(seen.take(), [&phases[..], &["after store"]].concat());
}

#[test]
fn a_denied_or_crashed_phase_makes_no_request() {
    let guards: [fn(&BeforePhase) -> Verdict; 2] =
        [|_| Verdict::deny("limit"), |_| panic!("limit")];
    for guard in guards {
        let server = ModelServer::start([Reply::text("Hi")]);
        let plugin = FunctionPlugin::new("limiter").hook(guard).matching("invoke_loop");
        let error = agent(&server, [plugin]).run("Hello").wait().unwrap_err();
        assert_mentions(error, &["limiter", "limit"]);
        assert!(server.requests().is_empty());
    }
}

#[test]
fn text_streams_unless_a_guard_of_the_whole_must_see_it_first() {
    for (hook, expected) in [
        ("llm_chunk", &["Let me ", "look", "It is ", "so"][..]),
        ("after_llm", &["Let me look", "It is so"]),
        ("after_message", &["Let me look", "It is so"]),
        ("after_agent", &["It is so"]),
    ] {
        let first = Reply::pieces(["Let me ", "look"]).and_call("echo", "{}");
        let (server, shown) =
            (ModelServer::start([first, Reply::pieces(["It is ", "so"])]), Recorder::default());
        let guard = FunctionPlugin::new("guard").on(hook, |_: &Event| Verdict::allow());
        let session = agent(&server, [guard, echo(&Recorder::default())]).session();
        showing(session.run("Is it?"), &shown).streamed(true).wait().unwrap();
        assert_eq!(shown.take(), expected, "{hook}");
        assert_eq!(session.history()[1]["content"] == "Let me look", hook != "after_agent");
    }
}

#[test]
fn a_tool_that_was_not_offered_does_not_run() {
    let hidden = FunctionPlugin::new("hider")
        .hook(|offer: &BeforeToolDefinitions| offer.set_tools(List::new()));
    let none: [&str; 0] = [];
    for limits_by_name in [true, false] {
        let (server, ran) = (
            ModelServer::start([Reply::call("echo", "{}"), Reply::text("Oh")]),
            Recorder::default(),
        );
        let agent = match builder(&server, MODELS[0]) {
            builder if limits_by_name => build(builder.tools(none), [echo(&ran)]),
            builder => build(builder, [echo(&ran), hidden.clone()]),
        };
        agent.run("Go").wait().unwrap();
        assert!(ran.take().is_empty());
        assert_mentions(server.requests()[1].text(), &["No tool named 'echo' is on offer"]);
    }
}

#[test]
fn a_subagent_has_its_own_prompt_tools_and_context_under_the_same_guards() {
    let server = ModelServer::start([
        Reply::call("task", r#"{"agent": "scout", "prompt": "Look"}"#),
        Reply::call("echo", r#"{"text": "bad"}"#).and_call("other", "{}").and_call("task", "{}"),
        Reply::text("Nothing"),
        Reply::text("Done"),
    ]);
    let (ran, contexts) = (Recorder::default(), Recorder::default());
    let noted = contexts.clone();
    let guard = FunctionPlugin::new("guard")
        .hook(|_: &BeforeTool| Verdict::deny("not that"))
        .matching("echo")
        .hook(move |run: &BeforeAgent| {
            let it = run.context();
            assert!(!it.working_dir().is_empty());
            noted.note([it.agent(), it.session_id(), it.parent_run_id(), it.run_id()].join(" "));
        });
    let scout = Subagent {
        name: "scout".into(),
        instructions: "Scout".into(),
        tools: Some(vec!["echo".into()]),
        ..Default::default()
    };
    let other =
        AgentTool::new(Tool::new("other", "", Value::Null), |_, _| async { Ok(Value::Null) });
    let agent = build(
        builder(&server, MODELS[0]).name("lead").with(scout).with(other),
        [echo(&ran), guard],
    );
    let response = agent.run("Private").wait().unwrap();

    assert!(ran.take().is_empty());
    assert_eq!(response.usage.input_tokens, 4 * INPUT_TOKENS);
    let requests = server.requests();
    assert!(!requests[1].text().contains("Private"));
    assert_mentions(
        requests[2].text(),
        &["Scout", "not that", "No tool named 'other'", "No tool named 'task'"],
    );
    assert_mentions(requests[3].text(), &["Nothing"]);
    let (contexts, session, run) = (contexts.take(), response.session_id, response.run_id);
    assert_eq!(contexts[0], format!("lead {session}  {run}"));
    assert!(
        contexts[1].starts_with(&format!("scout {session} {run} "))
            && !contexts[1].ends_with(&*run)
    );
}

#[test]
fn an_extension_expands_commands_and_its_tools_pass_the_hooks() {
    struct Greeter;
    impl Extension for Greeter {
        fn expand(&self, _: &Run, text: &str) -> Result<Option<Text>, Error> {
            Ok(text.strip_prefix("/greet ").map(|name| format!("Greet {name}").into()))
        }
        fn instructions(&self, _: &Run, prompt: &str) -> Result<Text, Error> {
            Ok(format!("About: {prompt}").into())
        }
    }
    let wave = AgentTool::new(Tool::new("wave", "", Value::Null), |_, input| async move {
        tokio::time::sleep(Duration::from_millis(1)).await;
        Ok(format!("waved {}", input["times"]).into())
    });
    let editor = FunctionPlugin::new("editor")
        .hook(|typed: &UserPromptSubmit| {
            typed.set_text(typed.text().replace("/greet Bob", "/greet Ann"))
        })
        .hook(|call: &BeforeTool| call.set_arg("times", 2));
    let server = ModelServer::start([Reply::call("wave", "{}"), Reply::text("Done")]);
    build(builder(&server, MODELS[0]).with(Greeter).with(wave), [editor])
        .run("/greet Bob")
        .wait()
        .unwrap();
    assert_mentions(server.requests()[1].text(), &["About: Greet Ann", "waved 2"]);
}

#[test]
fn follow_ups_and_added_context_are_bounded() {
    let server = ModelServer::answering(|_| Reply::text("Done"));
    let nag = FunctionPlugin::new("nag")
        .hook(|typed: &UserPromptSubmit| typed.add_context("x".repeat(1 << 20)))
        .hook(|run: &AfterAgent| run.set_follow_up("More"));
    agent(&server, [nag]).run("Go").wait().unwrap();
    assert_eq!(server.requests().len(), 9);
    assert!(server.requests()[0].bytes.len() < 70_000);
}

#[test]
fn a_run_keeps_the_plugins_that_it_began_with() {
    let server = ModelServer::answering(|request| match request.text().contains("tool_call_id") {
        true => Reply::text("Done"),
        false => Reply::call("echo", "{}"),
    });
    let (ran, guard) = (
        Recorder::default(),
        FunctionPlugin::new("guard").hook(|_: &BeforeTool| Verdict::deny("no")),
    );
    let agent = agent(&server, [echo(&ran), guard]);
    let plugins = agent.plugins().clone();
    let remover =
        FunctionPlugin::new("remover").hook(move |_: &BeforeAgent| _ = plugins.unregister("guard"));
    agent.plugins().register(remover).unwrap();
    agent.run("Go").wait().unwrap();
    assert!(ran.take().is_empty());
    agent.run("Go").wait().unwrap();
    assert_eq!(ran.take().len(), 1, "a removed plugin fires no more");
    agent.plugins().unregister("remover").unwrap();
}

#[tokio::test]
async fn a_stream_loads_plugins_and_so_does_a_late_addition() {
    let server = ModelServer::answering(|_| Reply::pieces(["a", "b"]));
    let shout =
        FunctionPlugin::new("shout").hook(|it: &LlmChunk| it.set_text(it.text().to_uppercase()));
    let agent = agent(&server, [shout]);
    assert!(agent.plugins().loaded_names().is_empty());
    let events: Vec<_> = agent.run("Go").stream().try_collect().await.unwrap();
    assert_eq!(
        events[..3],
        [RunEvent::Text("A".into()), RunEvent::Text("B".into()), RunEvent::ReplyEnded]
    );
    assert!(matches!(&events[3..], [RunEvent::Done(response)] if response.text == "AB"));

    agent
        .plugins()
        .register(FunctionPlugin::new("late").hook(|_: &BeforeLlm| Verdict::deny("no")))
        .unwrap();
    let events: Vec<_> = agent.run("Go").stream().collect().await;
    assert!(matches!(events[..], [Err(Error::Denied(_))]), "{events:?}");
    assert_eq!(agent.plugins().loaded_names().len(), 2);
}

#[test]
fn a_failed_load_leaves_no_hook_behind_and_makes_no_request() {
    let (server, seen) = (ModelServer::answering(|_| Reply::text("Hi")), Recorder::default());
    let broken =
        FunctionPlugin::new("zz").requires("watcher").hook(|_: &OnInit| Verdict::deny("broken"));
    let broken = broken.hook(|_: &BeforeLlm| Verdict::allow());
    let agent = agent(&server, [watcher(&seen, &["before_agent"]), broken]);
    for _ in 0..2 {
        assert_mentions(agent.run("Go").wait().unwrap_err(), &["zz", "broken"]);
        assert!(agent.plugins().loaded_names().is_empty() && server.requests().is_empty());
    }
    agent.plugins().unregister("zz").unwrap();
    agent.run("Go").wait().unwrap();
    assert_eq!(seen.take(), ["before_agent"]);
}

/// On one thread, the two runs and the test itself meet inside a hook and inside a tool.
#[tokio::test]
async fn busy_plugins_stall_neither_the_runtime_nor_each_other_and_lose_no_edit() {
    let server = ModelServer::answering(|request| match request.text().contains("tool_call_id") {
        true => Reply::text("Done"),
        false => Reply::call("meet", r#"{"kept": 0}"#),
    });
    let ((arrived, mut arrivals), ran) =
        (tokio::sync::mpsc::unbounded_channel(), Recorder::default());
    let barrier = std::sync::Arc::new(Barrier::new(3));
    let (waiting, noted) = (barrier.clone(), ran.clone());
    let meet = move || _ = (arrived.send(()), waiting.wait());
    let meet_again = meet.clone();
    let slow = FunctionPlugin::new("slow")
        .hook(move |call: &BeforeTool| {
            meet();
            call.set_arg("first", 1)
        })
        .tool_with_schema("meet", "", Value::Null, move |_, input| {
            meet_again();
            noted.note(Value::from(input.clone()));
            Ok(Value::Null)
        });
    let second = FunctionPlugin::new("then").hook(|call: &BeforeTool| call.set_arg("second", 2));
    let agent = agent(&server, [slow, second]);
    let host = async {
        for _ in 0..2 {
            _ = (arrivals.recv().await, arrivals.recv().await, barrier.wait());
        }
    };
    let (one, two, ()) =
        tokio::join!(agent.run("One").into_future(), agent.run("Two").into_future(), host);
    assert_eq!([one.unwrap().text, two.unwrap().text], ["Done", "Done"]);
    assert_eq!(ran.take(), [r#"{"kept":0,"first":1,"second":2}"#; 2]);
}

#[test]
fn cancelling_abandons_a_tool_and_keeps_the_record_of_what_ran() {
    let calls = Reply::call("echo", r#"{"text": "first"}"#)
        .and_call("hang", "{}")
        .and_call("echo", r#"{"text": "never"}"#);
    let (server, ran, seen) =
        (ModelServer::start([calls]), Recorder::default(), Recorder::default());
    let (token, (_release, held)) = (CancellationToken::new(), mpsc::channel::<()>());
    let (cancel, held) = (token.clone(), Mutex::new(held));
    let hang =
        FunctionPlugin::new("hang").tool_with_schema("hang", "", Value::Null, move |_, _| {
            cancel.cancel();
            held.lock().recv().map(|()| Value::Null).map_err(|error| error.to_string())
        });
    let session =
        agent(&server, [echo(&ran), hang, watcher(&seen, &["after_tool", "after_agent"])])
            .session();
    assert!(matches!(session.run("Go").cancel_on(&token).wait(), Err(Error::Cancelled)));
    assert_eq!(ran.take(), ["first"]);
    assert_eq!(seen.take(), ["after_tool", "after_tool Cancelled", "after_agent Cancelled"]);
    assert_mentions(
        Value::from(session.history()),
        &["first", "cancelled during", "cancelled before"],
    );
}

#[tokio::test]
async fn dropping_a_stream_cancels_its_run() {
    let (server, seen) =
        (ModelServer::start([Reply::text("Hi").stall_after(2)]), Recorder::default());
    let session =
        agent(&server, [watcher(&seen, &["llm_chunk", "after_llm", "after_agent"])]).session();
    assert_eq!(
        session.run("Go").stream().next().await.unwrap().unwrap(),
        RunEvent::Text("Hi".into())
    );
    // This waits for the run to end.
    session.start().unwrap();
    assert_eq!(
        seen.take(),
        ["llm_chunk", "after_llm Cancelled", "llm_chunk Cancelled", "after_agent Cancelled"]
    );
    assert!(session.history().is_empty());
}
