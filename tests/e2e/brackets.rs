//! The brackets around a tool call and a model request.

use parking_lot::Mutex;
use praisonai_host::api::prelude::*;
use praisonai_host::dispatch::Answer;
use praisonai_host::{FunctionPlugin, Scope, ToolError, payload};
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::assert_mentions;

use crate::dispatch::manager;

/// Notes each of `hooks` with how it ended.
fn witness(hooks: &[&str], seen: &Recorder) -> FunctionPlugin {
    hooks.iter().fold(FunctionPlugin::new("witness"), |plugin, hook| {
        let seen = seen.clone();
        plugin.on(hook, move |event| match event.ending() {
            None => seen.note(event.hook()),
            Some(Ending::Denied { .. }) => seen.note(format!("{} denied", event.hook())),
            Some(ending) => seen.note(format!("{} {ending:?}", event.hook())),
        })
    })
}

fn toolbox(name: &str, seen: &Recorder) -> FunctionPlugin {
    let seen = seen.clone();
    FunctionPlugin::new(name).tool_with_schema(
        "work",
        "Works.",
        json!({ "maxProperties": 0 }),
        move |_, _| {
            seen.note("ran");
            Ok("done".into())
        },
    )
}

#[test]
fn whoever_saw_a_call_start_sees_it_end() {
    let (seen, scope) = (Recorder::default(), Scope::default());
    let manager = manager([witness(&["before_tool", "after_tool"], &seen), toolbox("box", &seen)]);
    manager.call_tool(&scope, "work", Map::new()).unwrap();
    assert_eq!(seen.take(), ["before_tool", "ran", "after_tool"]);

    manager.call_tool(&scope, "work", Map::from([("extra", 1)])).unwrap_err();
    assert_eq!(seen.take(), ["before_tool Failed", "after_tool Failed"]);

    let snapshot = manager.snapshot();
    drop(snapshot.admit_tool(&scope, snapshot.tool("work").unwrap(), "id".into(), Map::new()));
    assert_eq!(seen.take(), ["before_tool", "after_tool Cancelled"]);

    manager
        .register(FunctionPlugin::new("censor").hook(|_: &AfterTool| Verdict::deny("secret")))
        .unwrap();
    assert_mentions(
        manager.call_tool(&scope, "work", Map::new()).unwrap_err(),
        &["ran, result withheld"],
    );
    assert_eq!(seen.take(), ["before_tool", "ran", "after_tool denied"]);

    manager
        .register(FunctionPlugin::new("wall").hook(|_: &BeforeTool| Verdict::deny("no")))
        .unwrap();
    assert!(matches!(manager.call_tool(&scope, "work", Map::new()), Err(ToolError::Denied(_))));
    assert_eq!(seen.take(), ["before_tool denied", "after_tool denied"]);
}

#[test]
fn approval_is_explicit_and_a_denial_beats_it() {
    type Hook = fn(&OnPermissionAsk) -> Outcome;
    let (silent, approve, deny, ask): (Hook, Hook, Hook, Hook) = (
        |_| Outcome::proceed(),
        |_| Outcome::approve(),
        |_| Outcome::deny("no"),
        |_| Outcome::ask("sure?"),
    );
    for (hooks, user_agrees, runs) in [
        (vec![silent], false, false),
        (vec![silent], true, true),
        (vec![approve], false, true),
        (vec![approve, deny], true, false),
        (vec![approve, ask], false, false),
    ] {
        let seen = Recorder::default();
        let plugin =
            hooks.into_iter().fold(toolbox("box", &seen).needs_approval(), FunctionPlugin::hook);
        let scope =
            Scope::default().with_approver(move |question| question.call.is_some() && user_agrees);
        assert_eq!(manager([plugin]).call_tool(&scope, "work", Map::new()).is_ok(), runs);
        assert_eq!(seen.take().len(), usize::from(runs));
    }
}

#[test]
fn two_tools_with_one_name_are_a_conflict() {
    let seen = Recorder::default();
    let manager = manager([toolbox("one", &seen), toolbox("two", &seen)]);
    assert!(manager.get_all_tools().is_empty());
    assert_mentions(&manager.snapshot().inventory().problems[0], &["'one' and 'two'", "'work'"]);
    assert_mentions(
        manager.call_tool(&Scope::default(), "work", Map::new()).unwrap_err(),
        &["'one' and 'two'"],
    );
    manager.disable("two").unwrap();
    assert_eq!(manager.get_all_tools()[0].plugin(), "one");
}

/// Holds text back until a word is whole, and replaces one word.
fn redactor() -> FunctionPlugin {
    let held = Mutex::new(String::new());
    FunctionPlugin::new("redactor").hook(move |chunk: &LlmChunk| {
        let mut held = held.lock();
        held.push_str(chunk.text());
        let whole =
            if chunk.last() { held.len() } else { held.rfind(' ').map_or(0, |space| space + 1) };
        chunk.set_text(held.drain(..whole).as_str().replace("secret", "***"))
    })
}

/// What is shown after each piece and at the end, and whether the answer was edited.
fn stream(
    plugins: Vec<FunctionPlugin>,
    pieces: &[&str],
) -> Result<(Vec<String>, bool), praisonai_host::Denial> {
    let mut call = manager(plugins)
        .snapshot()
        .admit_model(&Scope::default(), payload::BeforeLlm::default())?;
    let mut shown = pieces
        .iter()
        .map(|piece| call.piece(*piece).map(String::from))
        .collect::<Result<Vec<_>, _>>()?;
    let answer = call.answer().cloned().unwrap_or_default();
    let finished = call.finish(answer)?;
    shown.push(finished.unsent.into());
    assert_eq!(finished.answer.response, shown.concat());
    Ok((shown, finished.edited))
}

#[test]
fn text_streams_through_chunk_hooks_and_waits_for_a_guard_of_the_whole() {
    let pieces = ["a sec", "ret b", "c"];
    assert_eq!(
        stream(vec![redactor()], &pieces).unwrap(),
        (["a ", "*** ", "", "bc"].map(String::from).into(), true)
    );
    assert!(!stream(vec![redactor()], &["a pl", "ain b"]).unwrap().1);
    let guard = FunctionPlugin::new("guard").hook(|_: &AfterLlm| Verdict::allow());
    assert_eq!(stream(vec![redactor(), guard], &pieces).unwrap().0, ["", "", "", "a *** bc"]);
}

#[test]
fn an_editors_answer_passes_the_same_hooks() {
    let cache = || FunctionPlugin::new("cache").hook(|_: &BeforeLlm| Outcome::answer("a secret"));
    assert_eq!(stream(vec![cache(), redactor()], &[]).unwrap().0, ["a ***"]);
    let before = FunctionPlugin::new("guard").hook(|_: &BeforeLlm| Verdict::deny("no"));
    let after = FunctionPlugin::new("guard").hook(|_: &AfterLlm| Verdict::deny("no"));
    assert!(
        stream(vec![cache(), before], &[]).is_err() && stream(vec![cache(), after], &[]).is_err()
    );
}

#[test]
fn whoever_saw_a_request_start_sees_it_end() {
    let seen = Recorder::default();
    let guard = |chunk: &LlmChunk| {
        if chunk.text() == "bad" { Verdict::deny("bad") } else { Verdict::allow() }
    };
    let snapshot = manager([witness(&["llm_chunk", "after_llm"], &seen).hook(guard)]).snapshot();
    let admit = || snapshot.admit_model(&Scope::default(), payload::BeforeLlm::default()).unwrap();

    admit().fail();
    assert_eq!(seen.take(), ["after_llm Failed"]);

    admit().piece("fine").unwrap();
    assert_eq!(seen.take(), ["llm_chunk", "after_llm Cancelled", "llm_chunk Cancelled"]);

    let mut call = admit();
    assert!(call.piece("bad").is_err() && call.piece("fine").is_err());
    assert!(call.finish(Answer::default()).is_err());
    assert_eq!(seen.take(), ["llm_chunk denied", "after_llm denied", "llm_chunk denied"]);
}

#[test]
fn a_guards_panic_does_not_quote_what_it_withholds() {
    fn choke(text: &str) -> Verdict {
        text.parse::<u8>().map_err(|_| text).unwrap();
        Verdict::allow()
    }
    let guard = FunctionPlugin::new("guard")
        .hook(|answer: &AfterLlm| choke(answer.response()))
        .hook(|call: &AfterTool| choke(&call.tool_output().to_json()));
    let traced = Recorder::default();
    let steps = traced.clone();
    let scope = Scope::default().with_tracer(move |step| steps.note(step));

    let tools = manager([guard.clone(), toolbox("box", &Recorder::default())]);
    let result = tools.call_tool(&scope, "work", Map::new()).unwrap_err().to_string();
    let answer = stream(vec![guard], &["done"]).unwrap_err().to_string();
    for shown in [result, answer, traced.take().concat()] {
        assert_mentions(&shown, &["guard", "panicked"]);
        assert!(!shown.contains("done"), "{shown}");
    }
}
