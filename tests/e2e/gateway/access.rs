//! Who may use the gateway, and where their credentials go.

use axum::http::Method;
use praisonai_host::FunctionPlugin;
use praisonai_host::api::prelude::*;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::recorder::Recorder;

use super::rig::{Rig, WAYS, question};
use crate::dispatch::manager;

const TOKEN: &str = "a-token-that-is-long-enough";

fn model() -> ModelServer {
    ModelServer::answering(|_| Reply::text("Hi"))
}

#[test]
fn a_web_page_can_not_use_it() {
    let rig = Rig::with(manager([]), model(), |settings, _| {
        settings.allowed_hosts.push("Gateway.test".into())
    });
    for (header, value, status) in [
        ("host", "LocalHost:1", 200),
        ("host", "[::1]:1", 200),
        ("host", "gateway.test", 200),
        ("host", "localhost.example.test", 403),
        ("origin", "https://example.test", 403),
        ("origin", "http://localhost:1", 403),
        ("origin", "null", 403),
        ("sec-fetch-site", "cross-site", 403),
    ] {
        let client = rig.with_header(header, value);
        assert_eq!(
            [client.ask(WAYS[0], "").status, client.get("/metrics").status],
            [status; 2],
            "{value}"
        );
    }
}

#[test]
fn the_token_is_needed_and_goes_no_further() {
    let seen = Recorder::default();
    let note = seen.clone();
    let reader = FunctionPlugin::new("reader")
        .hook(move |it: &BeforeLlm| note.note(format!("{:?}", it.context())));
    let rig = Rig::with(manager([reader]), model(), |_, secrets| {
        secrets.access_token = Some(TOKEN.into())
    });
    assert_eq!(rig.get("/healthz").status, 200);
    assert_eq!([rig.get("/metrics").status, rig.get("/v1/models").status], [401; 2]);
    assert_eq!(rig.with_header("x-api-key", &TOKEN[1..]).ask(WAYS[2], "").status, 401);
    let own_key = rig.with_header("x-praisonai-token", TOKEN).with_header("x-api-key", "sk-own");
    for client in [rig.with_header("authorization", format!("Bearer {TOKEN}")), own_key] {
        assert_eq!(client.ask(WAYS[0], "").text(), "Hi");
    }
    for header in ["x-goog-api-key", "api-key"] {
        assert_eq!(rig.with_header(header, TOKEN).ask(WAYS[6], "").text(), "Hi");
    }
    let path = format!("/v1beta/models/m:generateContent?key={TOKEN}");
    assert_eq!(rig.send(Method::POST, &path, r#"{"contents": []}"#).text(), "Hi");
    let (requests, contexts) = (rig.model.requests(), seen.take().concat());
    assert_eq!(requests[1].header("x-api-key"), "sk-own");
    assert!(!format!("{requests:?}{contexts}").contains(TOKEN) && !contexts.contains("sk-own"));
}

#[test]
fn the_gateways_own_key_replaces_the_clients() {
    let rig =
        Rig::with(manager([]), model(), |_, secrets| secrets.upstream_key = Some("sk-real".into()));
    let client = rig.with_header("authorization", "Bearer dummy");
    for (way, expected) in [
        (WAYS[0], ["Bearer sk-real", "", ""]),
        (WAYS[2], ["", "sk-real", ""]),
        (WAYS[4], ["Bearer sk-real", "", ""]),
        (WAYS[6], ["", "", "sk-real"]),
    ] {
        client.ask(way, "");
        let request = rig.model.requests().pop().unwrap();
        let names = ["authorization", "x-api-key", "x-goog-api-key"];
        assert_eq!(names.map(|name| request.header(name)), expected);
    }
}

#[test]
fn only_routes_that_are_guarded_or_hold_no_conversation_are_served() {
    let rig = Rig::new([], Reply::raw(200, r#"{"data":[]}"#));
    for path in [
        "/v1/responses/resp_1/cancel",
        "/v1beta/cachedContents",
        "/v1beta/models/m:batchGenerateContent",
        "/v1beta/models/..%2Fm:generateContent",
        "/openai/deployments/a%2F..%2Fb/chat/completions",
        "/v1/completions",
        "/v1/messages/batches",
        "/v1/models",
        "/mcp",
    ] {
        let got = rig.send(Method::POST, path, question("", false));
        assert!(got.status == 404 && got.error().unwrap().contains(path), "{got:?}");
    }
    for path in [
        "/v1/chat/completions",
        "/v1/responses/resp_1",
        "/v1/responses/resp_1/input_items",
        "/v1/conversations/conv_1/items",
        "/v1/models/..%2Fchat%2Fcompletions",
    ] {
        assert_eq!(rig.get(path).status, 404);
    }
    let served = ["/v1/models?limit=1", "/v1/models/org%2Fname"];
    served.iter().for_each(|path| assert_eq!(rig.get(path).body, r#"{"data":[]}"#));
    assert_eq!(Vec::from_iter(rig.model.requests().into_iter().map(|it| it.path)), served);
}

#[test]
fn the_upstream_is_a_base_url_as_clients_write_it() {
    for (base, paths) in [
        ("/v1/", ["/v1/chat/completions", "/v1/messages"]),
        ("/api/v1", ["/api/v1/chat/completions", "/api/v1/messages"]),
        ("/beta", ["/beta/chat/completions", "/beta/v1/messages"]),
    ] {
        let rig = Rig::with(manager([]), model(), |settings, _| settings.upstream += base);
        assert_eq!([WAYS[0], WAYS[2]].map(|way| rig.ask(way, "").status), [200; 2]);
        assert_eq!(Vec::from_iter(rig.model.requests().into_iter().map(|it| it.path)), paths);
    }
}

#[test]
fn gateway_start_may_change_the_settings() {
    let editor = FunctionPlugin::new("small")
        .hook(|start: &GatewayStart| start.set_setting("max_body_bytes", 100));
    let rig = Rig::new([editor], Reply::text(""));
    assert_eq!([10, 100].map(|size| rig.ask(WAYS[0], &"a".repeat(size)).status), [200, 413]);
}
