//! Text that an answer carries beside its own passes the editors and guards too.

use praisonai_host::FunctionPlugin;
use praisonai_host::api::prelude::*;
use praisonai_tests::model_server::Reply;
use praisonai_tests::scratch::assert_mentions;
use serde_json::{Value as Json, json};

use super::answers::{MAIL, block_events, chunk, erasing, message};
use super::rig::{Api, Rig, WAYS, idle_guards, redacting, stream};

/// Answers that have `secret` in one place each, other than their text.
fn hiding_places(secret: &str) -> Vec<((Api, bool), Reply)> {
    let (start, end) = secret.split_at(5);
    let mut places = Vec::new();
    let fields = |text: &str| {
        [
            json!({"refusal": text}),
            json!({"reasoning_content": text}),
            json!({"reasoning_details": [{"type": "reasoning.text", "text": text}]}),
            json!({"audio": {"id": "a", "data": "AAAA", "transcript": text}}),
            json!({"annotations": [{"url_citation": {"title": text}}]}),
            json!({"content": [{"type": "text", "text": text}]}),
        ]
    };
    for ((whole, start), end) in fields(secret).into_iter().zip(fields(start)).zip(fields(end)) {
        let choices = json!([{"message": {"content": "Hi"}}, {"index": 1, "message": whole}]);
        places.push((WAYS[0], Reply::raw(200, json!({"choices": choices}).to_string())));
        let deltas = [json!({"delta": start}), json!({"delta": end, "finish_reason": "stop"})];
        places.push((WAYS[1], stream(deltas.map(chunk))));
    }
    let mut verbose = chunk(json!({"delta": {}, "message": {}, "finish_reason": "stop"}));
    verbose["debug"] = json!({"prompt": secret});
    places.extend([(WAYS[0], Reply::raw(200, verbose.to_string())), (WAYS[1], stream([verbose]))]);

    let citation = json!({"type": "char_location", "cited_text": secret});
    let text = json!({"type": "text", "text": ""});
    for (whole, block, deltas) in [
        (
            json!({"type": "thinking", "thinking": secret, "signature": "sealed"}),
            json!({"type": "thinking", "thinking": "", "signature": ""}),
            vec![
                json!({"type": "thinking_delta", "thinking": start}),
                json!({"type": "thinking_delta", "thinking": end}),
                json!({"type": "signature_delta", "signature": "sealed"}),
            ],
        ),
        (
            json!({"type": "text", "text": "So.", "citations": [citation]}),
            text.clone(),
            vec![json!({"type": "citations_delta", "citation": citation})],
        ),
        (
            json!({"type": "novel", "body": secret}),
            json!({"type": "novel", "body": secret}),
            vec![],
        ),
        (
            json!({"type": "text", "text": "So.", "note": secret}),
            text,
            vec![json!({"type": "novel_delta", "note": secret})],
        ),
    ] {
        places.push((WAYS[2], Reply::raw(200, json!({"content": [whole]}).to_string())));
        places.push((WAYS[3], message(block_events(0, block, deltas))));
    }
    places.push((WAYS[3], message([start, end].map(|it| json!({"type": "novel", "note": it})))));

    let said = |part: Json| json!({"type": "message", "role": "assistant", "content": [part]});
    for item in [
        json!({"type": "reasoning", "summary": [{"type": "summary_text", "text": secret}]}),
        json!({"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": secret}]}),
        said(json!({"type": "refusal", "refusal": secret})),
        said(json!({"type": "output_text", "text": "So.", "annotations": [{"title": secret}]})),
        json!({"type": "web_search_call", "action": {"query": secret}}),
        json!({"type": "novel", "body": secret}),
    ] {
        let response = json!({"status": "completed", "output": [item]});
        let event = |kind: &str| json!({"type": kind, "output_index": 0, "item": item});
        let completed = json!({"type": "response.completed", "response": response});
        let events = [
            event("response.output_item.added"),
            event("response.output_item.done"),
            completed.clone(),
        ];
        places.push((WAYS[4], Reply::raw(200, response.to_string())));
        places.extend([(WAYS[5], stream(events)), (WAYS[5], stream([completed]))]);
    }
    let novel = [start, end].map(|it| json!({"type": "response.novel", "note": it}));
    let completed = json!({"type": "response.completed", "response": {"output": []}});
    places.push((WAYS[5], stream(novel.into_iter().chain([completed]))));

    let response = |candidate: Json| json!({"candidates": [candidate]});
    let part = |part: Json| response(json!({"content": {"parts": [part]}}));
    let stop = response(json!({"finishReason": "STOP"}));
    for whole in [
        part(json!({"text": secret, "thought": true})),
        part(json!({"codeExecutionResult": {"output": secret}})),
        part(json!({"text": "So.", "note": secret})),
        response(
            json!({"groundingMetadata": {"groundingSupports": [{"segment": {"text": secret}}]}}),
        ),
        json!({"candidates": [{}], "debug": secret}),
    ] {
        places.push((WAYS[6], Reply::raw(200, whole.to_string())));
        places.push((WAYS[7], stream([whole, stop.clone()])));
    }
    let thoughts = [start, end].map(|it| part(json!({"text": it, "thought": true})));
    places.push((WAYS[7], stream(thoughts.into_iter().chain([stop]))));
    places
}

#[test]
fn nothing_carries_text_round_an_editor_or_a_guard() {
    let guard = FunctionPlugin::new("wall").hook(|answer: &AfterLlm| {
        match answer.response().contains(MAIL) {
            true => Verdict::deny("no"),
            false => Verdict::allow(),
        }
    });
    for (way, reply) in hiding_places(MAIL) {
        // `pii_guardrail` leaves signed thinking alone.
        let is_signed = format!("{reply:?}").contains("sealed");
        let rig = if is_signed { erasing(reply.clone()) } else { redacting(reply.clone()) };
        let got = rig.ask(way, "Who?");
        assert_eq!((got.status, got.error()), (200, None));
        assert!(
            ["ada@", "ample.com", "sealed"].iter().all(|it| !got.body.contains(it)),
            "{}",
            got.body
        );
        assert_eq!(
            Rig::new([guard.clone()], reply.clone()).ask(way, "Who?").status,
            way.0.denied(),
            "{reply:?}"
        );
    }
}

#[test]
fn no_text_rides_on_a_call() {
    let call = json!({"type": "tool_use", "id": "c", "name": "read", "input": {}});
    let reply = message(block_events(0, call, vec![json!({"type": "text_delta", "text": MAIL})]));
    let got = redacting(reply).ask(WAYS[3], "");
    assert_eq!((got.calls(), got.body.contains(MAIL)), (json!([["read", {}]]), false));
}

#[test]
fn what_guards_pass_arrives_whole() {
    for guards in idle_guards() {
        for (way, reply) in hiding_places("alphaomega") {
            let got = Rig::new([guards.clone()], reply.clone()).ask(way, "Who?");
            assert_mentions(&got.body, &["alpha", "omega"]);
            assert_eq!(got.body.contains("sealed"), format!("{reply:?}").contains("sealed"));
        }
    }
}

#[test]
fn keys_and_numbers_of_a_call_or_a_result_are_text_too() {
    let rig = redacting(Reply::text("Hi"));
    for data in [
        json!({MAIL: "owner"}),
        json!({"password": "swordfish"}),
        json!({"name": MAIL, "id": MAIL, "roles": {MAIL: 1}}),
        json!({"card": 4111111111111111_u64}),
    ] {
        let said = |part: Json| json!({"model": "m", "messages": [{"role": "assistant", "content": [part]}]});
        let call = |kind: &str| json!({"type": kind, "id": "c", "name": "f", "input": data});
        let gemini = |part: Json| json!({"contents": [{"parts": [part]}]});
        for (api, body) in [
            (Api::Anthropic, said(call("mcp_tool_use"))),
            (Api::Anthropic, said(call("server_tool_use"))),
            (Api::Gemini, gemini(json!({"functionResponse": {"name": "f", "response": data}}))),
            (Api::Gemini, gemini(json!({"toolCall": {"toolType": "f", "args": data}}))),
        ] {
            assert_eq!(rig.post(api, &body).status, 200);
            let sent = rig.forwarded().to_string();
            assert!(["ada@", "swordfish", "41111"].iter().all(|it| !sent.contains(it)), "{sent}");
        }
    }
    let call =
        |key: &str| json!({"type": "mcp_tool_use", "id": "c", "name": "f", "input": {key: 1.5}});
    rig.post(
        Api::Anthropic,
        json!({"model": "m", "messages": [{"role": "assistant", "content": [call(MAIL)]}]}),
    );
    assert_eq!(rig.forwarded_without_ids()["messages"][0]["content"][0], call("[EMAIL]"));
}
