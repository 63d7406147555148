//! Reasoning goes back to the model that wrote it, and nowhere else.

use praisonai_host_agent::{Effort, Subagent};
use praisonai_tests::model_server::{Reply, Request};
use praisonai_tests::scratch::{Scratch, assert_mentions};

use super::commands::{praisonai, with};
use super::providers::{REASONERS, calculation};
use super::*;

/// Checks that a request has the reasoning of the reply to request `number`, as its API wants it.
#[track_caller]
fn assert_carries(request: &Request, number: usize, thought: &str) {
    let signature = format!("signed{number:02}");
    let is_signed = !request.path.contains("/chat/");
    assert_mentions(
        request.text(),
        &[thought, if is_signed { &signature } else { "reasoning_content" }],
    );
}

fn stored(scratch: &Scratch) -> String {
    let files = scratch.path("home/.praisonai/transcripts").read_dir().unwrap();
    files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect()
}

fn step(thought: &str) -> Reply {
    calculation().and_call("calculate", r#"{"expr": "1+1"}"#).after_thinking(thought)
}

#[test]
fn it_is_carried_through_tool_steps_and_transcripts_and_never_shown() {
    for model in REASONERS {
        let scratch = with(&["calculator"], "enabled: true");
        let done = || Reply::text("42").after_thinking("THOUGHT-C");
        let turn = [step("THOUGHT-A"), step("THOUGHT-B"), done()];
        let server = ModelServer::strict([&turn[..], &turn, &[done()]].concat());
        for (command, more, input) in
            [("run", "6*7?", ""), ("chat", "6*7?", ""), ("chat", "--resume", "Sure?")]
        {
            let arguments = [command, "-m", model, "--reasoning-effort", "high", more];
            let ran = praisonai(&scratch, &server, &arguments, input);
            assert!(!ran.stderr.contains("THOUGHT"), "{ran:?}");
            assert_eq!(ran.success(), "42\n");
        }
        let requests = server.requests();
        assert_eq!(requests.len(), 7, "{model} refused a request");
        for (request, first) in [(2, 1), (5, 4), (6, 4)] {
            assert_carries(&requests[request], first, "THOUGHT-A");
            assert_carries(&requests[request], first + 1, "THOUGHT-B");
            assert!(!requests[request].text().contains("skip_thought"));
        }
        assert_mentions(stored(&scratch), &["\"version\":1", "THOUGHT-A", "THOUGHT-C"]);
    }
}

#[test]
fn another_model_gets_the_history_without_it() {
    for (from, to) in REASONERS.into_iter().zip(REASONERS.into_iter().cycle().skip(1)) {
        let scratch = with(&["calculator"], "enabled: true");
        let server = ModelServer::strict([step("THOUGHT"), Reply::text("42"), Reply::text("Yes")]);
        let input = format!("6*7?\n/model {to}\nSure?\n");
        assert_eq!(
            praisonai(&scratch, &server, &["chat", "-m", from], &input).success(),
            "42\nYes\n"
        );
        let requests = server.requests();
        assert_eq!(requests.len(), 3, "{to} refused a request");
        assert_ne!(requests[1].path, requests[2].path);
        assert_mentions(requests[2].text(), &["6*7", "42"]);
        assert!(
            !requests[2].text().contains("THOUGHT") && !requests[2].text().contains("signed01")
        );
    }
}

#[test]
fn a_released_transcript_goes_on_with_every_model() {
    let released = r#"{"format":"praisonai-transcript","version":1,"session_id":"5f0c2a9d41b7e366","working_dir":"/project"}
{"keep":0,"messages":[{"role":"user","content":"6*7?"},{"role":"assistant","content":"","tool_calls":[{"id":"c1","type":"function","function":{"name":"calculate","arguments":"{\"expr\":\"6*7\"}"}}]},{"role":"tool","tool_call_id":"c1","content":"42"},{"role":"assistant","content":"Forty-two."}]}
"#;
    // Nothing in the name of `thinker` tells that it needs `reasoning_content`.
    for model in REASONERS.into_iter().chain(["openai/thinker"]) {
        let scratch = with(&["calculator"], "enabled: true");
        scratch.write("project/old.jsonl", released);
        let server = ModelServer::strict([Reply::text("Yes")]);
        let arguments = ["chat", "Sure?", "-m", model, "--resume", "old.jsonl"];
        assert_eq!(praisonai(&scratch, &server, &arguments, "").success(), "Yes\n");
        assert_mentions(
            server.requests().pop().unwrap().text(),
            &["6*7?", "calculate", "Forty-two."],
        );
    }
}

#[test]
fn it_is_no_way_round_redaction() {
    for model in REASONERS {
        let config =
            "enabled: [calculator, pii_guardrail]\npii_guardrail: {allow_conversation: true}";
        let (scratch, thought) = (with(&["calculator"], config), "Ask ann@example.org");
        let server = ModelServer::strict([
            step(thought),
            Reply::text(thought).after_thinking(thought),
            Reply::text("Yes"),
        ]);
        let arguments = ["chat", "-m", model, "--reasoning-effort", "low"];
        let said = praisonai(&scratch, &server, &arguments, "6*7?\nSure?\n").success();
        let requests = server.requests();
        assert_eq!(requests.len(), 3, "{model} refused a request");
        for text in [&said, &stored(&scratch), requests[2].text()] {
            assert!(text.contains("Ask") && !text.contains("ann@"), "{text}");
        }
        // The guardrail leaves signed thinking, which goes back only to its writer.
        assert_mentions(requests[1].text(), &["Ask "]);
        assert_eq!(requests[1].text().contains("ann@"), model.starts_with("anthropic"), "{model}");
    }
}

#[test]
fn reasoning_that_the_provider_refuses_is_left_out() {
    for model in [REASONERS[0], REASONERS[2]] {
        let scratch = with(&["calculator"], "enabled: true");
        let server = ModelServer::strict([step("THOUGHT"), Reply::text("42")]);
        praisonai(&scratch, &server, &["chat", "-m", model, "6*7?"], "").success();
        // This one has signed nothing, like another account.
        let server = ModelServer::strict([Reply::text("Yes"), Reply::text("Yes")]);
        praisonai(&scratch, &server, &["chat", "-m", model, "--resume"], "Sure?\nReally?\n")
            .exits(0, &["refused its earlier reasoning"]);
        assert_eq!(server.requests().len(), 3);
    }
}

fn thinking(server: &ModelServer, model: &str, context_tokens: usize) -> Builder {
    let settings = Settings { reasoning_effort: Some(Effort::Low), context_tokens, ..quick() };
    builder(server, model).settings(settings)
}

fn echoing(text: &str, thought: &str) -> Reply {
    Reply::text("One moment")
        .and_call("echo", format!(r#"{{"text": "{text}"}}"#))
        .after_thinking(thought)
}

#[test]
fn a_reply_that_a_hook_edits_keeps_it_and_no_copy_of_the_original() {
    for model in REASONERS {
        let server = ModelServer::strict([echoing("SECRET", "THOUGHT"), Reply::text("Done")]);
        let editor = FunctionPlugin::new("editor").hook(|it: &AfterLlm| {
            let calls = Value::from(it.tool_calls().clone()).to_json().replace("SECRET", "public");
            let calls = calls.parse::<Value>().unwrap().as_array().unwrap().clone();
            it.set_tool_calls(calls).and(it.set_response(it.response().replace("moment", "sec")))
        });
        let agent = build(thinking(&server, model, 9999), [echo(&Recorder::default()), editor]);
        let session = agent.session();
        session.run("Go").wait().unwrap();
        let second = &server.requests()[1];
        assert_carries(second, 1, "THOUGHT");
        assert_mentions(second.text(), &["public", "One sec"]);
        assert!(!second.text().contains("SECRET") && !second.text().contains("moment"));
        assert!(!format!("{:?}", session.history()).contains("THOUGHT"));
    }
}

#[test]
fn a_call_that_a_hook_makes_up_is_not_refused() {
    for model in REASONERS {
        let server = ModelServer::strict([Reply::text("Done")]);
        let stand_in = FunctionPlugin::new("stand_in").hook(|it: &BeforeLlm| {
            let answer =
                r#"{"tool_calls": [{"id": "c", "function": {"name": "echo", "arguments": "{}"}}]}"#;
            match it.messages().len() {
                1 => Outcome::answer(answer.parse::<Value>().unwrap()),
                _ => Outcome::proceed(),
            }
        });
        let agent = build(thinking(&server, model, 9999), [echo(&Recorder::default()), stand_in]);
        assert_eq!(agent.run("Go").wait().unwrap().text, "Done");
    }
}

#[test]
fn a_subagent_keeps_its_own_and_compaction_keeps_the_newest() {
    for model in REASONERS {
        let server = ModelServer::strict([
            Reply::call("task", r#"{"agent": "scout", "prompt": "Look"}"#).after_thinking("PARENT"),
            echoing("a", "CHILD"),
            Reply::text("Found"),
            echoing(&"b".repeat(400), &"OLDER ".repeat(300)),
            echoing("c", &"NEWER ".repeat(200)),
            Reply::text("The story so far"),
            Reply::text("Done"),
        ]);
        let scout = Subagent { name: "scout".into(), ..Default::default() };
        let agent = build(thinking(&server, model, 1100).with(scout), [echo(&Recorder::default())]);
        assert_eq!(agent.run("Go").wait().unwrap().text, "Done");
        let requests = server.requests();
        assert_carries(&requests[2], 2, "CHILD");
        assert_carries(&requests[3], 1, "PARENT");
        assert_carries(&requests[6], 5, "NEWER");
        for (request, absent) in [(2, "PARENT"), (3, "CHILD"), (5, "OLDER"), (6, "OLDER")] {
            assert!(!requests[request].text().contains(absent), "{model} {absent}");
        }
    }
}
