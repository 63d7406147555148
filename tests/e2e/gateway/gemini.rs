//! What only Gemini has.

use axum::http::Method;
use praisonai_host::FunctionPlugin;
use praisonai_host::api::prelude::*;
use praisonai_tests::model_server::Reply;
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::assert_mentions;
use serde_json::json;

use super::denials::wall;
use super::rig::{Api, Rig, WAYS, idle_guards, redacting, stream};
use super::talk::{Talk, read};

#[test]
fn every_spelling_of_a_request_is_judged() {
    let (rig, text) = (redacting(Reply::text("Hi")), json!({"text": "ada@example.com"}));
    let result = json!({"function_response": {"name": "f", "response": {"out": text}}});
    for body in [
        json!({"system_instruction": {"parts": text}, "contents": {"parts": text}}),
        json!({"contents": [{"role": "function", "parts": result}]}),
    ] {
        assert_eq!(rig.post(Api::Gemini, body).status, 200);
        assert_mentions(rig.forwarded().to_string(), &["[EMAIL"]);
        assert!(!rig.forwarded().to_string().contains("ada@"));
    }
    for (body, fault) in [
        (json!({"contents": [], "systemInstruction": {}, "system_instruction": {}}), "twice"),
        (json!({"contents": [{"Parts": [text]}]}), "must be written `parts`"),
        (json!({"contents": [{"parts": [{"text": "a", "functionCall": {}}]}]}), "only one"),
        (json!({"contents": ["Hi"]}), "`contents[0]`: A content must be"),
    ] {
        assert_mentions(rig.post(Api::Gemini, body).error().unwrap(), &[fault]);
    }
    let got =
        rig.send(Method::POST, "/v1beta/models/m:streamGenerateContent", json!({"contents": []}));
    assert_mentions(got.error().unwrap(), &["alt=sse"]);
}

#[test]
fn results_without_ids_are_paired_by_name_and_order() {
    let seen = Recorder::default();
    let note = seen.clone();
    let reader = FunctionPlugin::new("reader").hook(move |ran: &AfterTool| {
        note.note(format!("{} {} {}", ran.tool_name(), ran.tool_input()["n"], ran.tool_output()));
    });
    let calls = [("a", 1), ("b", 2), ("a", 3)]
        .map(|(name, n)| json!({"functionCall": {"name": name, "args": {"n": n}}}));
    let results = [("b", "x"), ("a", "y"), ("a", "z")]
        .map(|(name, it)| json!({"functionResponse": {"name": name, "response": {"output": it}}}));
    let contents = json!([{"role": "model", "parts": calls}, {"role": "user", "parts": results}]);
    Rig::new([reader], Reply::text("")).post(Api::Gemini, json!({"contents": contents}));
    assert_eq!(seen.take(), [r#"b 2 "x""#, r#"a 1 "y""#, r#"a 3 "z""#]);
}

#[test]
fn a_client_may_give_calls_ids_of_its_own() {
    let rig = Rig::new([wall()], Reply::call("push", "{}").and_call("edit", "{}"));
    let mut talk = Talk::new(&rig, WAYS[7]);
    talk.say("Go.");
    talk.history[1]["parts"][0]["functionCall"]["id"] = json!("own");
    let result = json!({"id": "own", "name": "edit", "response": {"output": "ran"}});
    talk.history.push(json!({"role": "user", "parts": [{"functionResponse": result}]}));
    talk.send();
    assert_eq!(read(&rig.model.requests()[1]).len(), 5);
    let contents = &rig.forwarded()["contents"];
    assert_eq!(
        contents[1]["parts"][1],
        json!({"functionCall": {"id": "own", "name": "edit", "args": {}}})
    );
    assert_eq!(contents[2]["parts"][1]["functionResponse"], result);
}

#[test]
fn the_usual_parameters_go_where_gemini_has_them() {
    let tuner = FunctionPlugin::new("tuner").hook(|it: &BeforeLlm| it.set_param("max_tokens", 9));
    let rig = Rig::new([tuner], Reply::text(""));
    rig.post(Api::Gemini, json!({"contents": [], "generationConfig": {"topK": 1}}));
    assert_eq!(
        rig.forwarded(),
        json!({"contents": [], "generationConfig": {"topK": 1, "maxOutputTokens": 9}})
    );
}

#[test]
fn a_prompt_that_google_blocks_is_reported_as_it_is() {
    let blocked = json!({"promptFeedback": {"blockReason": "SAFETY"}});
    for guards in idle_guards() {
        for (way, reply) in
            [(WAYS[6], Reply::raw(200, blocked.to_string())), (WAYS[7], stream([blocked.clone()]))]
        {
            assert_eq!(
                Rig::new([guards.clone()], reply).ask(way, "").events(),
                std::slice::from_ref(&blocked)
            );
        }
    }
}
