//! Large requests, which the gateway reads in segments and with their long lists of numbers cut out.

use axum::http::Method;
use praisonai_host::FunctionPlugin;
use praisonai_host::api::prelude::*;
use praisonai_tests::labels::without_ids;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::assert_mentions;
use serde_json::{Value as Json, json};

use super::rig::{Api, Rig, WAYS, redacting};
use super::talk::{Talk, read};
use crate::dispatch::manager;

/// Enough to make a request large.
const PADDING: usize = 9000;

/// What plugins see of each request in a run, and what the model reads. Only the first prompt's
/// length depends on `padding`.
fn run(way: (Api, bool), padding: usize, edit: fn(&mut Vec<Value>)) -> Vec<Vec<String>> {
    let (seen, mut replies) = (Recorder::default(), 0);
    let note = seen.clone();
    let editor = FunctionPlugin::new("editor").hook(move |request: &BeforeLlm| {
        let mut messages = request.messages().to_vec();
        note.note(Value::from(messages.clone()));
        edit(&mut messages);
        request.set("messages", messages)
    });
    let guard = FunctionPlugin::new("guard").hook(|call: &BeforeTool| match call.tool_name() {
        "erase" => Verdict::deny("no"),
        _ => Verdict::allow(),
    });
    let model = ModelServer::answering(move |_| {
        replies += 1;
        match replies % 5 {
            0 => Reply::text("Done."),
            2 => Reply::call("erase", "{}"),
            3 => Reply::call("look", json!({"at": replies})).and_call("erase", "{}"),
            _ => Reply::text("So.").and_call("look", json!({"at": replies})).after_thinking("Hm."),
        }
    });
    let rig = Rig::with(manager([editor, guard]), model, |_, _| ());
    rig.manager.register(praisonai_plugin_pii_guardrail::plugin()).unwrap();
    let (mut talk, pad) = (Talk::new(&rig, way), "~".repeat(padding));
    for prompt in [format!("Begin.{pad}"), "Mail bob@example.com.".into()] {
        talk.say(&prompt).text();
        for output in ["It is empty.", "It has ann@example.com.", "It is long. "] {
            talk.answer(&output.repeat(20)).text();
        }
    }
    // A prompt that follows a result belongs to a segment that is known without it.
    talk.say("Look again.").text();
    talk.answer(&"Nothing. ".repeat(20)).text();
    talk.history.truncate(
        talk.history.iter().rposition(|it| it.to_string().contains("Nothing")).unwrap() + 1,
    );
    talk.say("And cat@example.com?").text();

    // The ids of a denial's record, and of a denied Gemini call, differ from run to run.
    let record = regex::Regex::new(r"\(record \w+\)|call_[0-9a-f]{16}").unwrap();
    let tidy = |line: &String| record.replace_all(&without_ids(line.replace('~', "")), "").into();
    let all = rig.model.requests().iter().map(read).chain([seen.take()]).collect::<Vec<_>>();
    all.iter().map(|lines| lines.iter().map(tidy).collect()).collect()
}

#[test]
fn a_large_conversation_is_seen_and_sent_as_a_small_one_is() {
    fn system() -> Value {
        Map::from([("role", "system"), ("content", "Be brief.")]).into()
    }
    let edits: [fn(&mut Vec<Value>); 5] = [
        |_| (),
        |messages| messages.insert(0, system()),
        |messages| messages.push(system()),
        |messages| {
            let is_prompt = |it: &Value| it["role"] == "user";
            messages.drain(..messages.iter().rposition(is_prompt).unwrap());
        },
        |messages| {
            let said =
                messages.iter_mut().filter(|it| it["role"] == "assistant").skip(1).step_by(2);
            said.for_each(|it| drop(it.as_object_mut().unwrap().insert("content", "Edited.")));
        },
    ];
    for (way, edit) in WAYS.into_iter().step_by(2).flat_map(|way| edits.map(|edit| (way, edit))) {
        let large = run(way, PADDING, edit);
        assert_eq!(large, run(way, 0, edit), "{way:?}");
        let (_, sent) = large.split_last().unwrap();
        assert!(!sent.concat().concat().contains("@example.com"));
    }
}

#[test]
fn a_known_conversation_is_still_checked() {
    let rig = redacting(Reply::text("Hi"));
    let body = |more: &str| {
        let (pad, turn) = ("~".repeat(PADDING), r#"{"role":"assistant","content":"Yes."}"#);
        let asked = format!(r#"{{"role":"user","content":"{pad}"{more}}}"#);
        format!(r#"{{"messages":[{{"role":"user","content":"Hi"}},{turn},{asked}]}}"#)
    };
    assert_eq!(rig.post(Api::OpenAi, body("")).text(), "Hi");
    assert_eq!(rig.model.requests()[0].text(), body(""));
    let misspelt = rig.post(Api::OpenAi, body(r#","Content":"ann@example.com""#));
    assert_mentions(misspelt.error().unwrap(), &["messages[2]", "`Content`"]);
    rig.post(Api::OpenAi, body(r#","content":"ann@example.com""#)).text();
    assert_eq!(rig.forwarded_without_ids()["messages"][2]["content"], "[EMAIL]");
}

/// Just enough numbers to be cut out, and a last one.
fn numbers(last: &str) -> String {
    format!("[[{}1.50],[{last}]]", "-2.5, ".repeat(210_000))
}

/// A request of each API with a call, a tool and an unknown key, and `LIST` in one of the three.
fn with_list(api: Api, place: usize) -> String {
    let [asked, schema, other] =
        [0, 1, 2].map(|it| json!({"v": if it == place { "LIST" } else { "" }}));
    let (prompt, text) = (api.user("PROMPT"), asked.to_string());
    let body = match api {
        Api::OpenAi => json!({"other": other, "messages": [prompt,
            {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": {"name": "f", "arguments": text}}]},
            {"role": "tool", "tool_call_id": "1", "content": "PROMPT"}],
            "tools": [{"type": "function", "function": {"name": "f", "parameters": schema}}]}),
        Api::Anthropic => json!({"other": other, "messages": [prompt,
            {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "f", "input": asked}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "PROMPT"}]}],
            "tools": [{"name": "f", "input_schema": schema}]}),
        Api::Responses => json!({"other": other, "input": [prompt,
            {"type": "function_call", "call_id": "1", "name": "f", "arguments": text},
            {"type": "function_call_output", "call_id": "1", "output": "PROMPT"}],
            "tools": [{"type": "function", "name": "f", "parameters": schema}]}),
        Api::Gemini => json!({"other": other, "contents": [prompt,
            {"role": "model", "parts": [{"functionCall": {"name": "f", "args": asked}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "f", "response": {"output": "PROMPT"}}}]}],
            "tools": [{"functionDeclarations": [{"name": "f", "parameters": schema}]}]}),
    };
    body.to_string().replace(r#"\"LIST\""#, "LIST").replace(r#""LIST""#, "LIST")
}

#[test]
fn long_lists_of_numbers_are_shown_as_text_and_sent_as_lists() {
    let seen = Recorder::default();
    let note = seen.clone();
    let reader = FunctionPlugin::new("reader").hook(move |request: &BeforeLlm| {
        note.note(["messages", "tools", "params"].map(|it| request.get(it).to_json()).concat());
        let messages = request.get("messages");
        match messages.to_json().contains("Old") {
            true => request.set(
                "messages",
                messages.to_json().replace("Old", "New").parse::<Value>().unwrap(),
            ),
            false => Outcome::proceed(),
        }
    });
    let (rig, list) = (Rig::new([reader], Reply::text("Hi")), numbers("7"));
    for (api, place) in Api::ALL.into_iter().flat_map(|api| [(api, 0), (api, 1), (api, 2)]) {
        let body = |prompt| with_list(api, place).replace("PROMPT", prompt).replace("LIST", &list);
        assert_eq!(rig.post(api, body("Same")).text(), "Hi");
        assert!(rig.model.requests().pop().unwrap().text() == body("Same"), "{api:?} {place}");
        assert!(seen.take()[0].contains(&format!("numbers: {}", &list[1..list.len() - 1])));

        assert_eq!(rig.post(api, body("Old")).text(), "Hi");
        assert!(rig.forwarded() == body("New").parse::<Json>().unwrap(), "{api:?} {place}");
    }
}

#[test]
fn a_long_list_hides_no_number_from_a_guard() {
    let rig = redacting(Reply::text("Hi"));
    let body = with_list(Api::Anthropic, 0).replace("LIST", &numbers("4111111111111111"));
    assert_eq!(rig.post(Api::Anthropic, body).text(), "Hi");
    let sent = rig.model.requests().pop().unwrap();
    assert!(sent.text().contains("[CARD_") && !sent.text().contains("4111111111111111"));

    let tokens = format!(r#"{{"model":"m","input":{}}}"#, numbers("7"));
    let refused = rig.send(Method::POST, "/v1/embeddings", tokens);
    assert_mentions(refused.error().unwrap(), &["token numbers"]);
    let faulty = rig.post(Api::OpenAi, with_list(Api::OpenAi, 2).replace("LIST", &numbers("7,")));
    assert_mentions(faulty.error().unwrap(), &["not JSON"]);
}

#[test]
fn a_body_whose_values_would_pass_the_limit_on_memory_is_refused() {
    let model = ModelServer::answering(|_| Reply::text("Hi"));
    let rig = Rig::with(manager([]), model, |settings, _| {
        (settings.max_body_bytes, settings.max_total_bytes) = (2 << 20, 8 << 20);
    });
    let body = |place, list: &str| with_list(Api::OpenAi, place).replace("LIST", list);
    let objects = |count| format!("[{}0]", "{},".repeat(count));
    for (place, count) in [(0, 400_000), (2, 400_000), (2, 100_000)] {
        let refused = rig.post(Api::OpenAi, body(place, &objects(count)));
        assert_eq!(refused.status, 413);
        assert_mentions(refused.error().unwrap(), &["so many values", "--max-total-bytes"]);
    }
    assert_eq!(rig.post(Api::OpenAi, body(2, &numbers("7"))).text(), "Hi");
}
