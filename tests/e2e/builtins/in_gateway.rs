//! What the built-ins do with the parts of an answer that only the gateway sees.

use praisonai_tests::model_server::Reply;
use praisonai_tests::scratch::assert_mentions;
use serde_json::json;

use crate::gateway::rig::{Api, Rig, question, redacting};

#[test]
fn signed_thinking_is_left_as_it_is_both_ways() {
    let thinking =
        json!({"type": "thinking", "thinking": "Use bob@example.com.", "signature": "sealed"});
    let text = json!({"type": "text", "text": "Use bob@example.com."});
    let rig = redacting(Reply::raw(200, json!({"content": [thinking, text]}).to_string()));
    let blocks = rig.ask((Api::Anthropic, false), "Who?").blocks();
    assert_eq!(blocks[0], thinking);
    assert_mentions(&blocks[1], &["[EMAIL_"]);

    let history = [
        Api::Anthropic.user("Who?"),
        json!({"role": "assistant", "content": blocks}),
        Api::Anthropic.user("So?"),
    ];
    rig.post(Api::Anthropic, json!({"model": "m", "messages": history}));
    assert_eq!(rig.forwarded()["messages"][1]["content"], json!(blocks));
}

#[test]
fn the_cache_keeps_no_answer_that_a_hit_would_change() {
    let chat = |key: &str, more| {
        let message = json!({"role": "assistant", "content": "Hi", key: more});
        (
            Api::OpenAi,
            json!({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}),
        )
    };
    let messages = |block, reason: &str| {
        let content = json!([{"type": "text", "text": "Hi", "citations": block}]);
        (Api::Anthropic, json!({"content": content, "stop_reason": reason}))
    };
    for ((api, answer), requests) in [
        (chat("refusal", json!(null)), 1),
        (chat("annotations", json!([])), 1),
        (chat("images", json!([{"image_url": {"url": "data:image/png;base64,AAAA"}}])), 2),
        (chat("annotations", json!([{"type": "url_citation", "url_citation": {"url": "u"}}])), 2),
        (chat("reasoning_content", json!("Hm.")), 2),
        (messages(json!(null), "end_turn"), 1),
        (messages(json!([{"type": "char_location", "cited_text": "Hi"}]), "end_turn"), 2),
        (messages(json!(null), "stop_sequence"), 2),
        (messages(json!(null), "pause_turn"), 2),
    ] {
        let rig = Rig::new([], Reply::raw(200, answer.to_string()));
        rig.manager.register(praisonai_plugin_caching::plugin()).unwrap();
        assert_eq!([(); 2].map(|()| rig.ask((api, false), "Hi").text()), ["Hi", "Hi"]);
        assert_eq!(rig.model.requests().len(), requests, "{answer}");
    }
}

#[test]
fn a_looping_model_is_warned_and_then_stopped() {
    let rig = Rig::new([], Reply::call("Bash", r#"{"command":"make"}"#));
    rig.manager.register(praisonai_plugin_loop_detection::plugin()).unwrap();
    let mut request = question("Build it", false);
    request["tools"] = json!([{"type": "function", "function": {"name": "Bash"}}]);
    let (mut delivered, mut warned_after) = (0, None);
    while delivered < 30 {
        let reply = rig.post(Api::OpenAi, &request).messages().pop().unwrap_or_default();
        let is_warned = rig.forwarded().to_string().contains("Warning from loop_detection");
        warned_after = warned_after.or(is_warned.then_some(delivered));
        let Some(id) = reply.pointer("/tool_calls/0/id") else { break };
        let result = json!({"role": "tool", "tool_call_id": id, "content": "It failed."});
        request["messages"].as_array_mut().unwrap().extend([reply.clone(), result]);
        delivered += 1;
    }
    assert_eq!((warned_after, delivered), (Some(10), 19));
}
