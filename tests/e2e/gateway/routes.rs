//! Counting, compaction, embeddings, Azure's paths and compressed bodies.

use std::io::Write;

use axum::http::Method;
use flate2::Compression;
use flate2::write::GzEncoder;
use praisonai_host::FunctionPlugin;
use praisonai_host::api::prelude::*;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::{Scratch, assert_mentions};
use praisonai_tests::serve::serve;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value as Json, json};

use super::rig::{Api, Client, Rig, WAYS, question, redacting, witness};
use crate::dispatch::manager;

const MAIL: &str = "ada@example.com";
const ANSWER: &str = r#"{ "output": [], "data": [1.10], "usage": {"prompt_tokens": 3} }"#;

/// The requests that are for no reply. A model works only for the last five.
fn requests(text: &str) -> [(&'static str, Json); 11] {
    let (message, content) = (Api::OpenAi.user(text), Api::Gemini.user(text));
    [
        ("/v1/messages/count_tokens?beta=true", json!({"messages": [message]})),
        ("/v1/responses/input_tokens", json!({"input": text})),
        ("/v1beta/models/m:countTokens", json!({"contents": [content]})),
        (
            "/v1beta/models/m:countTokens",
            json!({"generateContentRequest": {"contents": [content]}}),
        ),
        ("/v1/conversations", json!({"items": [message]})),
        ("/v1/conversations/conv_1/items", json!({"items": [message]})),
        ("/v1/responses/compact", json!({"input": [message]})),
        ("/v1/embeddings", json!({"input": text})),
        ("/openai/deployments/e/embeddings?api-version=1", json!({"input": ["other", text]})),
        ("/v1beta/models/m:embedContent", json!({"content": content, "title": text})),
        ("/v1beta/models/m:batchEmbedContents", json!({"requests": [{"content": content}]})),
    ]
}

#[test]
fn they_pass_the_requests_editors_and_guards() {
    let editor = FunctionPlugin::new("editor")
        .hook(|it: &MessageReceived| it.set_content(it.content().replace("Ada", "X")))
        .hook(|it: &BeforeLlm| it.set_param("max_tokens", 9))
        .hook(|it: &BeforeLlm| match format!("{:?}", it.messages()).contains("forbidden") {
            true => Verdict::deny("no"),
            false => Verdict::allow(),
        });
    let (rig, redacting) =
        (Rig::new([editor], Reply::raw(200, ANSWER)), redacting(Reply::raw(200, ANSWER)));
    for (at, (path, body)) in requests("Ada").into_iter().enumerate() {
        assert_eq!(rig.send(Method::POST, path, body).body, ANSWER, "{path}");
        let sent = rig.model.requests().pop().unwrap();
        assert_eq!((sent.path.as_str(), &sent.body), (path, &requests("X")[at].1));
        let got = rig.send(Method::POST, path, &requests("forbidden")[at].1);
        assert_mentions(got.error().unwrap(), &["Denied by plugin 'editor'"]);
        redacting.send(Method::POST, path, &requests(MAIL)[at].1);
        assert!(!redacting.forwarded().to_string().contains(MAIL), "{path}");
    }
    let got = rig.send(Method::POST, "/v1/embeddings", json!({"input": [[1, 2]]}));
    assert_mentions(got.error().unwrap(), &["token numbers"]);
}

#[test]
fn counting_uses_no_rate_limit_and_a_result_is_still_seen_once() {
    let (scratch, model) = (Scratch::new(), ModelServer::answering(|_| Reply::raw(200, ANSWER)));
    scratch.configure("enabled: [rate_limit, caching]\nrate_limit: {max_calls_per_minute: 4}");
    let gateway = serve(&scratch, &model.url(), |_| ());
    let statuses = requests("Hi")
        .map(|(path, body)| Client::new(gateway.port).send(Method::POST, path, body).status);
    assert_eq!(statuses[..], [&[200; 10][..], &[429]].concat());

    let seen = Recorder::default();
    let rig = Rig::new([witness(&["after_tool", "before_llm"], &seen)], Reply::text("Hi"));
    let result = json!({"type": "tool_result", "tool_use_id": "c", "content": "x"});
    let body = json!({"messages": [{"role": "user", "content": [result]}]});
    for (path, hooks) in
        [("/v1/messages/count_tokens", &["after_tool"][..]), ("/v1/messages", &["before_llm"])]
    {
        rig.send(Method::POST, path, &body);
        assert_eq!(seen.take(), hooks);
    }
}

#[test]
fn azures_paths_are_served_with_its_key() {
    let seen = Recorder::default();
    let note = seen.clone();
    let reader = FunctionPlugin::new("reader").hook(move |it: &BeforeLlm| note.note(it.model()));
    for base in ["", "/openai", "/openai/v1/"] {
        let model = ModelServer::answering(|_| Reply::text("Hi"));
        let rig = Rig::with(manager([reader.clone()]), model, |settings, secrets| {
            settings.upstream += base;
            secrets.upstream_key = Some("real".into());
        });
        for path in [
            "/openai/deployments/gpt-4.1/chat/completions?api-version=1",
            "/openai/v1/responses",
            "/openai/responses",
        ] {
            assert_eq!(
                rig.send(Method::POST, path, json!({"model": "m", "messages": []})).text(),
                "Hi"
            );
            let request = rig.model.requests().pop().unwrap();
            assert_eq!([&request.path, request.header("api-key")], [path, "real"]);
        }
        assert_eq!(seen.take(), ["gpt-4.1", "m", "m"]);
    }
}

fn compressed(encoding: &str, text: &str) -> Vec<u8> {
    let halves = [&text[..text.len() / 2], &text[text.len() / 2..]];
    let members = halves.map(|half| match encoding {
        "zstd" => compress_to_vec(half.as_bytes(), CompressionLevel::Fastest),
        _ => {
            let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
            gzip.write_all(half.as_bytes()).and_then(|()| gzip.finish()).unwrap()
        }
    });
    members.concat()
}

#[test]
fn a_compressed_body_is_judged_within_the_size_limit() {
    let model = ModelServer::answering(|_| Reply::text("Hi"));
    let rig = Rig::with(manager([]), model, |settings, _| settings.max_body_bytes = 100_000);
    rig.manager.register(praisonai_plugin_pii_guardrail::plugin()).unwrap();
    for encoding in ["gzip", "zstd"] {
        let client = rig.with_header("content-encoding", encoding);
        let send = |body| client.send_bytes(Method::POST, WAYS[0].0.path(), body);
        let body = |text: &str| compressed(encoding, &question(text, false).to_string());
        assert_eq!(send(body(MAIL)).text(), "Hi");
        let request = rig.model.requests().pop().unwrap();
        assert!(request.text().contains("[EMAIL") && request.header("content-encoding").is_empty());
        assert_eq!(send(body(&" ".repeat(200_000))).status, 413);
        for faulty in [body(MAIL)[..20].to_vec(), b"{}".to_vec()] {
            assert_mentions(send(faulty).error().unwrap(), &["Content-Encoding"]);
        }
    }
    assert_eq!(rig.with_header("content-encoding", "br").ask(WAYS[0], "").status, 415);
}
