//! Who is calling: `serve --keys`, `praisonai keys`, and the system's user on the other fronts.

use std::fs;

use axum::http::Method;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::serve::serve;
use praisonai_tests::server::{Server, eventually};
use serde_json::json;

use super::rig::{Client, WAYS, question};

const FILE: &str = "project/keys.json";

fn keys(scratch: &Scratch, words: &[&str]) -> Ran {
    scratch.run(["keys"].iter().chain(words).chain(&["--keys", "keys.json"]))
}

fn add(scratch: &Scratch, name: &str) -> String {
    keys(scratch, &["add", name]).success().trim().to_owned()
}

fn start(scratch: &Scratch) -> (ModelServer, Server, Client) {
    let model = ModelServer::answering(|_| Reply::text("Hi"));
    let gateway = serve(scratch, &model.url(), |command| {
        command.args(["--mcp", "--keys", "keys.json"]).env("PRAISONAI_LOG", "trace");
    });
    let client = Client::new(gateway.port);
    (model, gateway, client)
}

/// A user whose plugin denies the command `whoami` with the sender's name.
fn with_meddler() -> Scratch {
    let scratch = Scratch::new();
    ["meddler", "stand_in"].iter().for_each(|library| _ = scratch.install(library));
    scratch.configure("enabled: [meddler, stand_in]\nmeddler: {allow_conversation: true}");
    scratch
}

#[test]
fn a_token_works_in_each_apis_place_and_goes_no_further() {
    let scratch = Scratch::new();
    let (ann, old) = (add(&scratch, "ann"), add(&scratch, "old"));
    keys(&scratch, &["revoke", "OLD"]).success();
    let (model, gateway, client) = start(&scratch);
    let (bearer, own_key) = (format!("Bearer {ann}"), client.with_header("x-api-key", "sk-own"));
    for (client, way) in [
        (client.with_header("authorization", &bearer), WAYS[0]),
        (client.with_header("api-key", &ann), WAYS[1]),
        (client.with_header("x-api-key", &ann).with_header("authorization", &bearer), WAYS[2]),
        (client.with_header("authorization", &bearer).with_header("x-api-key", &old), WAYS[4]),
        (client.with_header("x-goog-api-key", &ann), WAYS[6]),
        (own_key.with_header("x-praisonai-token", &ann), WAYS[2]),
    ] {
        assert_eq!(client.ask(way, "").text(), "Hi");
    }
    assert_eq!(model.requests().pop().unwrap().header("x-api-key"), "sk-own");
    let path = format!("/v1beta/models/m:generateContent?key={ann}");
    assert_eq!(client.send(Method::POST, &path, r#"{"contents": []}"#).text(), "Hi");

    let file = fs::read_to_string(scratch.path(FILE)).unwrap();
    let hash = file.parse::<serde_json::Value>().unwrap()["keys"][0]["sha256"].clone();
    for wrong in [old.as_str(), &ann[..ann.len() - 1], hash.as_str().unwrap(), "ann", ""] {
        let client = client.with_header("x-api-key", wrong);
        assert_eq!([client.ask(WAYS[2], "").status, client.get("/metrics").status], [401; 2]);
    }
    let everything = format!("{:?}{}{file}", model.requests(), gateway.output());
    assert!(!everything.contains("praisonai_gw_"), "{everything}");
}

#[test]
fn a_limit_binds_a_person_whatever_their_client_says() {
    let scratch = Scratch::new();
    scratch.configure("enabled: [rate_limit]\nrate_limit: {max_calls_per_sender: 2}");
    let (ann, bob) = (add(&scratch, "ann"), add(&scratch, "bob"));
    let (_model, _gateway, client) = start(&scratch);
    let ask = |token: &str, claimed: &str| {
        let mut body = question("", false);
        body["user"] = claimed.into();
        let client =
            client.with_header("x-praisonai-token", token).with_header("x-api-key", claimed);
        client.post(WAYS[0].0, body).status
    };
    let statuses =
        [ask(&ann, "a"), ask(&ann, "bob"), ask(&ann, "c"), ask(&bob, "ann"), ask(&bob, "ann")];
    assert_eq!(statuses, [200, 200, 429, 200, 200]);
}

#[test]
fn a_running_gateway_follows_the_file_and_keeps_the_last_good_one() {
    let scratch = Scratch::new();
    let ann = add(&scratch, "ann");
    let (_model, mut gateway, client) = start(&scratch);
    let admits = |token: &str| client.with_header("x-api-key", token).get("/metrics").status == 200;
    let bob = add(&scratch, "bob");
    eventually("bob is admitted", || admits(&bob));
    keys(&scratch, &["revoke", "ann"]).success();
    eventually("ann is refused", || !admits(&ann));

    scratch.write(FILE, format!(r#"{{"version": 1, "keys": "{ann}"}}"#));
    gateway.await_output("the last good ones hold");
    assert!(admits(&bob) && !admits(&ann) && !gateway.output().contains(&ann));
    fs::remove_file(scratch.path(FILE)).unwrap();
    gateway.await_output("there is no such file");
    assert!(admits(&bob) && !admits(""));
}

#[test]
fn over_mcp_the_sender_is_the_tokens_owner_in_each_request() {
    let scratch = with_meddler();
    let (ann, bob) = (add(&scratch, "ann"), add(&scratch, "bob"));
    let (_model, _gateway, client) = start(&scratch);
    let mcp = client.with_header("content-type", "application/json");
    let mcp = mcp.with_header("accept", "application/json, text/event-stream");
    let send = |client: &Client, token: &str, message| {
        client.with_header("authorization", format!("Bearer {token}")).send(
            Method::POST,
            "/mcp",
            message,
        )
    };
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params":
        {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}});
    assert_eq!(send(&mcp, "wrong", hello.clone()).status, 401);
    let opened = send(&mcp, &ann, hello);
    let mcp = mcp.with_header("mcp-session-id", opened.headers["mcp-session-id"].to_str().unwrap());
    send(&mcp, &ann, json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    for (id, token, phrase) in [(2, &ann, "you are <ann>"), (3, &bob, "you are <bob>")] {
        let params = json!({"name": "terminal", "arguments": {"command": "whoami"}});
        let call = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
        assert_mentions(send(&mcp, token, call).body, &[phrase]);
    }
}

#[cfg(unix)]
#[test]
fn elsewhere_the_sender_is_the_systems_user() {
    let mut scratch = with_meddler();
    scratch.variables.extend([("USER", "mallory".into()), ("LOGNAME", "mallory".into())]);
    let id = Ran::of(std::process::Command::new("id").arg("-un"));
    let phrase = format!("you are <{}>", if id.code == 0 { id.stdout.trim() } else { "" });
    let whoami = r#"{"command": "whoami"}"#;
    scratch.run(["plugins", "call", "terminal", whoami]).exits(3, &[&phrase]);

    let event = format!(
        r#"{{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {whoami}}}"#
    );
    let event = fs::File::open(scratch.write("event", event)).unwrap();
    let ran = Ran::of(scratch.command().arg("hook").stdin(event));
    assert_mentions(ran.stdout + &ran.stderr, &[&phrase]);

    let model =
        ModelServer::start([Reply::call("terminal", whoami), Reply::text("a"), Reply::text("b")]);
    Ran::of(scratch.command().envs(model.variables()).args([
        "run",
        "--model",
        "anthropic/m",
        "Go.",
    ]))
    .success();
    assert_mentions(model.requests()[1].text(), &[&phrase]);
}

#[test]
fn a_bad_file_or_name_is_refused_and_nothing_is_lost() {
    let scratch = Scratch::new();
    let serve =
        || scratch.run(["serve", "--upstream", "http://127.0.0.1:1", "--keys", "keys.json"]);
    serve().exits(1, &["keys.json: there is no such file"]);
    let token = add(&scratch, "ann");
    keys(&scratch, &["add", "Ann"]).exits(1, &["has a token already"]);
    keys(&scratch, &["add", "a\nb"]).exits(1, &["no control codes"]);
    assert!(
        !keys(&scratch, &["add", &token]).exits(1, &["in place of a name"]).stderr.contains(&token)
    );
    keys(&scratch, &["revoke", "anne"]).exits(1, &["Did you mean 'ann'?"]);
    let mut both = scratch.command();
    both.args(["serve", "--upstream", "http://127.0.0.1:1", "--keys", "keys.json"]);
    Ran::of(both.env("PRAISONAI_GATEWAY_TOKEN", &token)).exits(1, &["Use only one"]);

    std::thread::scope(|threads| {
        for number in 0..8 {
            let scratch = &scratch;
            threads.spawn(move || add(scratch, &format!("person {number}")));
        }
    });
    assert_eq!(keys(&scratch, &["list"]).success().lines().count(), 9);

    let key = |name: &str, digit: &str| json!({"name": name, "sha256": digit.repeat(64)});
    for (contents, phrase) in [
        (json!({"version": 2, "people": []}), "it has version 2"),
        (json!({"version": 1, "keys": [key("a", "0"), key("A", "1")]}), "'A' is in it twice"),
        (json!({"version": 1, "keys": [key("a", "f"), key("b", "F")]}), "have the same token"),
        (json!({"version": 1, "keys": [{"name": "a", "sha256": token}]}), "not 64 hexadecimal"),
        (
            json!({"version": 1, "keys": [{"name": "a", "sha256": "", "disabled": true}]}),
            "not a keys file",
        ),
    ] {
        scratch.write(FILE, contents.to_string());
        assert!(!serve().exits(1, &[phrase]).stderr.contains(&token));
        keys(&scratch, &["add", "new"]).exits(1, &[phrase]);
        assert_eq!(fs::read_to_string(scratch.path(FILE)).unwrap(), contents.to_string());
    }
}
