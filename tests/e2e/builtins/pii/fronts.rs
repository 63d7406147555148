//! A file is read and written again through each front of the real binary.

use std::fs;

use praisonai_tests::mcp_client::McpClient;
use praisonai_tests::model_server::{ModelServer, Reply, Request};
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::serve::serve;

use super::*;
use crate::gateway::rig::{Api, Client};

const FILE: &str =
    "OWNER = \"o'neil@example.com\"\nDB_PASSWORD=swordfish\n# As in [EMAIL_3kq7m2xw9fhd]\n";
const PRIVATE: [&str; 2] = ["neil@", "swordfish"];

pub fn user(config: &str) -> Scratch {
    let scratch = Scratch::new();
    let tools = "enabled: [pii_guardrail, workspace, tool_policy]\ntool_policy: {default: allow}";
    scratch.configure(&format!("{tools}\n{config}")).write("project/old", FILE);
    scratch
}

#[track_caller]
fn assert_hidden(text: &str) {
    assert!(PRIVATE.iter().all(|it| !text.contains(it)), "{text}");
}

fn create(text: &str) -> String {
    json!({"command": "create", "path": "new", "file_text": text}).to_json()
}

#[track_caller]
fn assert_copied(user: &Scratch) {
    assert_eq!(fs::read_to_string(user.path("project/new")).unwrap(), FILE);
}

/// The text of the first tool result in a request, and how many there are.
fn results(request: &Request) -> (String, usize) {
    let mut results =
        request.body["messages"].as_array().unwrap().iter().filter(|it| it["role"] == "tool");
    let count = results.clone().count();
    (results.next().map_or("", |it| it["content"].as_str().unwrap()).into(), count)
}

#[test]
fn the_manual_is_right() {
    praisonai_tests::transcript::check(&Scratch::new(), "docs/private-data.md");
}

#[test]
fn in_our_agent() {
    let model = ModelServer::answering(|request| match results(request) {
        (_, 0) => Reply::call("terminal", r#"{"command": "cat old"}"#),
        (shown, 1) => Reply::call("file_editor", create(&shown)),
        _ => Reply::text("Done"),
    });
    let user = user("");
    Ran::of(user.command().envs(model.variables()).args(["run", "--model", "openai/m", "Copy it"]))
        .success();
    assert_copied(&user);
    model.requests().iter().for_each(|request| assert_hidden(request.text()));
}

#[test]
fn over_mcp_and_after_a_restart() {
    let user = user("");
    let start = || McpClient::start(user.command().arg("mcp"));
    let shown = start().call("terminal", r#"{"command": "cat old"}"#).unwrap();
    assert_hidden(&shown);
    start().call("file_editor", &create(&shown)).unwrap();
    assert_copied(&user);
    for file in ["store.db", "store.db-wal"] {
        assert_hidden(&String::from_utf8_lossy(
            &fs::read(user.path("home/.praisonai").join(file)).unwrap(),
        ));
    }
}

/// What Claude Code's hook answers to an event about a call.
fn hook(user: &Scratch, flags: &[&str], event: &str, tool: &str, input: Value) -> Ran {
    let event = json!({
        "hook_event_name": event, "tool_name": tool, "tool_use_id": "1", "tool_input": input,
        "tool_response": {"stdout": FILE, "stderr": ""},
    });
    let event = fs::File::open(user.write("event.json", event.to_json())).unwrap();
    let base_url = flags.strip_prefix(&["--gateway"]).map(|url| ("ANTHROPIC_BASE_URL", url[0]));
    Ran::of(
        user.command()
            .envs(base_url)
            .args(["hook", "--agent", "claude-code"])
            .args(flags)
            .stdin(event),
    )
}

fn read_by_hook(user: &Scratch, flags: &[&str]) -> String {
    let answer: Value = hook(user, flags, "PostToolUse", "Bash", json!({"command": "cat old"}))
        .success()
        .parse()
        .unwrap();
    let shown = answer["hookSpecificOutput"]["updatedToolOutput"]["stdout"].as_str().unwrap();
    assert_hidden(shown);
    shown.into()
}

fn write_by_hook(user: &Scratch, flags: &[&str], text: &str) -> Ran {
    hook(user, flags, "PreToolUse", "Write", json!({"file_path": "new", "content": text}))
}

#[track_caller]
fn assert_restored(write: Ran) {
    let answer: Value = write.success().parse().unwrap();
    assert_eq!(answer["hookSpecificOutput"]["updatedInput"]["content"], FILE);
}

#[test]
fn under_the_hook_with_a_process_for_each_event() {
    let user = user("");
    let shown = read_by_hook(&user, &[]);
    assert_eq!(read_by_hook(&user, &[]), shown);
    assert_restored(write_by_hook(&user, &[], &shown));
    write_by_hook(&self::user(""), &[], &shown).exits(2, &["no known value"]);
}

#[test]
fn a_denial_quotes_no_value_that_was_restored() {
    let user = Scratch::new();
    user.configure(
        "enabled: [pii_guardrail, workspace, tool_policy]\ntool_policy: {default: allow, deny: [{write: 'mail/'}]}",
    );
    user.write("project/old", FILE);
    let label = labels::first("EMAIL", read_by_hook(&user, &[]));
    let path = format!("mail/{label}");
    let by_hook =
        hook(&user, &[], "PreToolUse", "Write", json!({"file_path": path, "content": ""}));
    let call = json!({"command": "create", "path": path, "file_text": ""}).to_json();
    let by_mcp = McpClient::start(user.command().arg("mcp")).call("file_editor", &call);
    for reason in [by_hook.exits(2, &[]).stderr.clone(), by_mcp.unwrap_err()] {
        assert_hidden(&reason);
        assert_mentions(reason, &["tool_policy", &path]);
    }
}

#[test]
fn another_process_knows_a_secret_without_its_name() {
    let user = user("");
    read_by_hook(&user, &[]);
    let call = r#"{"command": "sed -n s/^DB_PASSWORD=//p old"}"#;
    let shown = user.run(["plugins", "call", "terminal", call]).success();
    assert_eq!(without_ids(shown.trim()), "[SECRET]");
}

#[test]
fn claude_codes_mod_gets_the_old_text_and_a_redacted_error() {
    let user = user("");
    let shown = read_by_hook(&user, &[]);
    let ask = |name: &str| {
        let input = json!({"file_path": "old", "old_string": shown, "new_string": ""});
        let event = json!({
            "hook_event_name": name, "from_mod": true, "tool_name": "Edit", "tool_input": input, "error": FILE,
        });
        let event = fs::File::open(user.write("event.json", event.to_json())).unwrap();
        Ran::of(user.command().arg("hook").stdin(event)).success().parse::<Value>().unwrap()
    };
    assert_eq!(ask("PreToolUse")["input"]["old_string"], FILE);
    assert_eq!(ask("PostToolUseFailure")["output"], *shown);

    let settings: Value = user.run(["hook", "--print-config"]).success().parse().unwrap();
    assert_eq!(settings["env"]["CLAUDE_CODE_PLUGIN_DIRS"], "~/.praisonai/claude-code");
    assert!(user.path("home/.praisonai/claude-code/hooks/register.ts").exists());
}

#[test]
fn with_no_store_to_write_to_values_stay_hidden_and_labels_are_refused() {
    let (pure, broken) = (user(""), user(""));
    fs::create_dir(broken.path("home/.praisonai/store.db")).unwrap();
    for (user, flags) in [(&pure, &["--pure"][..]), (&broken, &[])] {
        write_by_hook(user, flags, &read_by_hook(user, flags)).exits(2, &["no known value"]);
    }
    assert!(!pure.path("home/.praisonai/store.db").exists());
}

/// A model that writes its first tool result to a file, and then the secret in it to another.
fn copying_model() -> ModelServer {
    ModelServer::answering(|request| match results(request) {
        (shown, 1) => Reply::call("Write", json!({"file_path": "new", "content": shown})).and_call(
            "Write",
            json!({"file_path": "bare", "content": labels::first("SECRET", &shown)}),
        ),
        _ => Reply::text("Done"),
    })
}

/// A conversation in which `cat` has given `output`.
fn after_reading(output: &str) -> Vec<Value> {
    let call = json!({"id": "cat", "type": "function", "function": {"name": "Bash", "arguments": r#"{"command":"cat old"}"#}});
    vec![
        message::new("user", "Copy it"),
        json!({"role": "assistant", "tool_calls": [call]}),
        json!({"role": "tool", "tool_call_id": "cat", "content": output}),
    ]
}

/// The message that the gateway on `port` answers with.
fn reply(port: u16, key: &str, messages: &[Value]) -> Value {
    let tools =
        ["Bash", "Write"].map(|name| json!({"type": "function", "function": {"name": name}}));
    let body = json!({"model": "m", "messages": messages, "tools": tools});
    let got = Client::new(port).with_header("authorization", key).post(Api::OpenAi, body.to_json());
    assert_eq!(got.status, 200, "{}", got.body);
    got.body.parse::<Value>().unwrap()["choices"].as_array().unwrap()[0]["message"].clone()
}

/// The id of each call in a reply, and the text that it writes.
fn writes(reply: &Value) -> Vec<(Value, String)> {
    let calls = reply["tool_calls"].as_array().into_iter().flatten();
    let text = |call: &Value| {
        call["function"]["arguments"].to_text().parse::<Value>().unwrap()["content"].to_text()
    };
    calls.map(|call| (call["id"].clone(), text(call).into())).collect()
}

/// One replica restores the calls, and the other gets them back as history.
pub fn check_replicas(one: &Scratch, other: &Scratch) {
    let model = copying_model();
    let gateways = [one, other].map(|user| serve(user, &model.openai_url(), |_| ()));
    let mut messages = after_reading(FILE);
    let calls = reply(gateways[0].port, "Bearer ann", &messages);
    let written = writes(&calls);
    assert_eq!([&*written[0].1, &*written[1].1], [FILE, "swordfish"]);

    messages.push(calls);
    messages.extend(
        written
            .iter()
            .map(|(id, text)| json!({"role": "tool", "tool_call_id": id, "content": text})),
    );
    assert_eq!(reply(gateways[1].port, "Bearer ann", &messages)["content"], "Done");
    let requests = model.requests();
    requests.iter().for_each(|request| assert_hidden(request.text()));
    assert_eq!(results(&requests[0]).0, results(&requests[1]).0);

    // Another tenant has come by the labels, and gets back what it sent.
    let stolen = results(&requests[0]).0 + "\nPASSWORD=own-one";
    let calls = reply(gateways[1].port, "Bearer bob", &after_reading(&stolen));
    assert_eq!(writes(&calls)[0].1, stolen);
}

#[test]
fn through_two_gateways_that_share_a_store() {
    let user = user("");
    check_replicas(&user, &user);
}

#[test]
fn through_the_hook_and_a_gateway_with_another_key() {
    let (local, remote, model) = (user(""), user(""), copying_model());
    let gateway = serve(&remote, &model.openai_url(), |_| ());
    let shown = read_by_hook(&local, &[]);
    let calls = reply(gateway.port, "Bearer ann", &after_reading(&shown));
    assert_eq!(results(&model.requests()[0]).0, shown, "it was redacted twice");
    assert_restored(write_by_hook(&local, &[], &writes(&calls)[0].1));

    // A hook that knows of the gateway leaves results to it, and takes the calls that it has passed.
    let url = format!("http://127.0.0.1:{}", gateway.port);
    let calls = reply(gateway.port, "Bearer ann", &after_reading(FILE));
    assert_eq!(write_by_hook(&local, &["--gateway", &url], &writes(&calls)[0].1).success(), "");

    // Otherwise it does not know the gateway's labels.
    let theirs = labels::first("EMAIL", model.requests()[1].text());
    assert_mentions(write_by_hook(&local, &[], &theirs).stderr, &["no known value"]);
}
