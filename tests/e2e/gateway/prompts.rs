//! The hooks of a prompt and of its answer, and what the agents say of their folders.

use praisonai_host::FunctionPlugin;
use praisonai_host::api::prelude::*;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::assert_mentions;
use serde_json::{Value as Json, json};

use super::rig::{Api, Rig, WAYS, witness};
use super::talk::{Talk, read};
use crate::dispatch::manager;

#[test]
fn a_run_fires_its_hooks_once_however_many_requests_it_takes() {
    let hooks =
        ["user_prompt_submit", "before_agent", "before_message", "after_message", "after_agent"];
    for way in WAYS {
        let (seen, runs) = (Recorder::default(), Recorder::default());
        let [begun, ended] = [runs.clone(), runs.clone()];
        let editors = FunctionPlugin::new("editors")
            .hook(|typed: &UserPromptSubmit| typed.add_context("It is late."))
            .hook(move |run: &BeforeAgent| {
                begun.note(run.context().run_id());
                run.set_prompt(format!("Please {}", run.prompt()))
            })
            .hook(move |run: &AfterAgent| {
                ended.note(run.context().run_id());
                let (tools, tokens) = (json!(run.tools_used()), &run.usage()["total_tokens"]);
                run.set_response(format!("{}: {} {tools} {tokens}", run.prompt(), run.response()))
            });
        let model =
            ModelServer::start([Reply::text("So.").and_call("read", "{}"), Reply::text("Done.")]);
        let rig = Rig::with(manager([editors, witness(&hooks, &seen)]), model, |_, _| ());
        let mut talk = Talk::new(&rig, way);
        assert_eq!(talk.say("look").text(), "So.");
        assert_eq!(talk.answer("x").text(), r#"Please look: Done. ["read"] 30"#, "{way:?}");
        assert_eq!(seen.take(), [&hooks[..4], &hooks[2..]].concat());
        for request in rig.model.requests() {
            assert_eq!(read(&request)[0], "user: Please look\n\nIt is late.");
        }
        let runs = runs.take();
        assert_eq!(runs, [runs[0].as_str(); 2]);
    }
}

#[test]
fn a_follow_up_makes_the_model_go_on() {
    let checker = FunctionPlugin::new("checker").hook(|run: &AfterAgent| match run.follow_ups() {
        0 if run.prompt() == "Go." => run.set_follow_up("Check it."),
        _ => Outcome::proceed(),
    });
    for way in WAYS {
        let model = ModelServer::start(["Done.", "Checked.", "Bye."].map(Reply::text));
        let rig = Rig::with(manager([checker.clone()]), model, |_, _| ());
        let mut talk = Talk::new(&rig, way);
        assert_eq!(talk.say("Go.").text().replace("\n\n", ""), "Done.Checked.");
        talk.say("Thanks.");
        assert_eq!(
            read(&rig.model.requests()[2]),
            [
                "user: Go.",
                "assistant: Done.",
                "user: Check it.",
                "assistant: Checked.",
                "user: Thanks."
            ]
        );
    }
}

#[test]
fn a_request_that_an_agent_makes_for_itself_is_guarded_and_is_no_run() {
    let seen = Recorder::default();
    let checker =
        FunctionPlugin::new("checker").hook(|run: &AfterAgent| run.set_follow_up("More."));
    let [.., censor, _, _] = censors();
    let rig = Rig::new(
        [checker, censor, witness(&["before_agent", "after_agent"], &seen)],
        Reply::text("Title"),
    );
    let agent = rig.with_header("x-claude-code-session-id", "s");
    assert_eq!(agent.ask(WAYS[2], "Name this").text(), "Title");
    assert_eq!(agent.ask(WAYS[2], "Name this: forbidden").status, 403);
    assert_eq!((seen.take().len(), rig.model.requests().len()), (0, 1));
}

/// A guard of each hook that can refuse a prompt. Its reason quotes the word.
fn censors() -> [FunctionPlugin; 5] {
    let judge = |text: String| match text.contains("forbidden") {
        true => Verdict::deny("'forbidden' is not allowed"),
        false => Verdict::allow(),
    };
    let plugin = || FunctionPlugin::new("censor");
    [
        plugin().hook(move |it: &MessageReceived| judge(it.content().into())),
        plugin().hook(move |it: &UserPromptSubmit| judge(it.text().into())),
        plugin().hook(move |it: &BeforeAgent| judge(it.prompt().into())),
        plugin().hook(move |it: &BeforeMessage| judge(format!("{:?}", it.message()))),
        plugin().hook(move |it: &BeforeLlm| judge(format!("{:?}", it.messages()))),
    ]
}

const NOTICE: &str = "user: [A message is withheld here, as plugin 'censor' refused it.]";

#[test]
fn a_refused_prompt_is_shown_with_its_reason_and_then_left_behind() {
    for (way, censor) in WAYS.into_iter().flat_map(|way| censors().map(|it| (way, it))) {
        let rig = Rig::new([censor], Reply::text("Hi"));
        let mut talk = Talk::new(&rig, way);
        talk.say("Hello");
        for got in [talk.say("forbidden"), talk.send()] {
            assert_eq!((got.status, rig.model.requests().len()), (way.0.denied(), 1));
            assert_mentions(got.error().unwrap(), &["censor", "is not allowed"]);
        }
        assert_eq!([talk.say("Sorry").text(), talk.say("Bye").text()], ["Hi"; 2]);
        for request in &rig.model.requests()[1..] {
            assert_eq!(read(request)[..4], ["user: Hello", "assistant: Hi", NOTICE, "user: Sorry"]);
        }
    }
}

#[test]
fn a_refused_prompt_is_left_behind_even_if_the_next_joins_its_message() {
    for censor in censors() {
        let rig = Rig::new([censor], Reply::text("Hi"));
        assert_eq!(rig.ask(WAYS[2], "forbidden").status, 403);
        let both = ["forbidden\n", "Sorry"].map(|text| json!({"type": "text", "text": text}));
        rig.post(Api::Anthropic, json!({"messages": [{"role": "user", "content": both}]}));
        assert_eq!(read(&rig.model.requests()[0]), [NOTICE, "user: Sorry"]);
    }
}

#[test]
fn a_refusal_takes_no_prompt_from_another_conversation() {
    for censor in censors() {
        let rig = Rig::new([censor], Reply::text("Hi"));
        let [mut one, mut other] = [0; 2].map(|_| Talk::new(&rig, WAYS[0]));
        one.say("Fix it");
        other.history.push(Api::OpenAi.user("Fix it"));
        assert_eq!(other.say("forbidden").status, 403);
        one.say("More");
        assert_eq!(read(&rig.model.requests()[1]), ["user: Fix it", "assistant: Hi", "user: More"]);
    }
}

#[test]
fn a_run_whose_first_request_fails_is_seen_to_end() {
    let seen = Recorder::default();
    let rig = Rig::new([witness(&["before_agent", "after_agent"], &seen)], Reply::error(500, "No"));
    rig.ask(WAYS[0], "Go.");
    assert_eq!(seen.take(), ["before_agent", "after_agent Failed"]);
}

fn message(role: &str, texts: &[&str]) -> Json {
    let parts = Vec::from_iter(texts.iter().map(|text| json!({"type": "text", "text": text})));
    json!({"role": role, "content": parts})
}

#[test]
fn what_an_agent_injects_is_no_prompt() {
    let seen = Recorder::default();
    let note = seen.clone();
    let reader =
        FunctionPlugin::new("reader").hook(move |run: &BeforeAgent| note.note(run.prompt()));
    let rig = Rig::new([reader], Reply::text("Hi"));
    let reminder = "<system-reminder>\nBe brief.\n</system-reminder>";
    let result = json!({"role": "tool", "tool_call_id": "c", "content": "x"});
    for (messages, prompts) in [
        (vec![message("user", &[reminder, "Go.", reminder])], vec!["Go."]),
        (vec![message("user", &["<environment_context>"]), message("user", &["Go."])], vec!["Go."]),
        (vec![message("assistant", &["So."]), result, message("user", &[reminder])], vec![]),
        // A user can't get a prompt past the hook by dressing it up.
        (vec![message("user", &[reminder])], vec![reminder]),
    ] {
        rig.post(Api::OpenAi, json!({"messages": messages}));
        assert_eq!(seen.take(), prompts);
    }
}

#[test]
fn the_folders_are_those_that_the_agent_states() {
    let seen = Recorder::default();
    let note = seen.clone();
    let reader = FunctionPlugin::new("reader").hook(move |call: &BeforeTool| {
        let context = call.context();
        note.note(format!(
            "{} {} {:?}",
            context.project_dir(),
            context.working_dir(),
            call.reads().next()
        ));
    });
    let rig = Rig::new([reader], Reply::call("Bash", r#"{"command": "cat .env"}"#));
    let claude = "# Environment\nYou have been invoked in the following environment: \n - Primary working directory: /p\n - Platform: linux";
    let moved = "# Environment update\n - Primary working directory: /p/sub (was /p)";
    let codex = |folder: &str| {
        format!("<environment_context>\n  <cwd>{folder}</cwd>\n</environment_context>")
    };
    let opencode = "You are opencode.\n<env>\n  Working directory: /p/sub\n  Workspace root folder: /p\n</env>";
    let gemini = "<session_context>\nThis is the Gemini CLI.\n- **Workspace Directories:**\n  - /p\n  - /q\n";
    let reply = message("assistant", &["So."]);
    let result = |text: &str| json!({"role": "tool", "tool_call_id": "c", "content": text});
    let quoted = format!("<system-reminder>\nA file has changed:\n{moved}\n{}", codex("/q"));
    let (stays, goes) = (r#"/p /p Some("/p/.env")"#, r#"/p /p/sub Some("/p/sub/.env")"#);
    for (messages, expected) in [
        (vec![message("system", &[claude])], stays),
        (vec![message("system", &[claude]), reply.clone(), message("system", &[moved])], goes),
        (
            vec![
                message("user", &[&codex("/p")]),
                reply.clone(),
                message("user", &[&codex("/p/sub")]),
            ],
            goes,
        ),
        (vec![message("system", &[opencode])], goes),
        (vec![message("user", &[gemini, "Go."])], stays),
        (
            vec![message("system", &[claude]), reply.clone(), result(moved), result(&codex("/q"))],
            stays,
        ),
        (
            vec![
                message("system", &[claude]),
                reply,
                message("user", &[&quoted]),
                message("system", &[&quoted]),
            ],
            stays,
        ),
    ] {
        rig.post(Api::OpenAi, json!({"messages": messages}));
        assert_eq!(seen.take(), [expected]);
    }
}
