//! `praisonai mcp`, a line at a time.

use praisonai_host_mcp::MAX_MESSAGE;
use praisonai_tests::scratch::{Scratch, assert_mentions};
use praisonai_tests::server::eventually;

use crate::reload::{furnished, host, journal};

#[test]
fn tools_are_listed_with_their_schemas_and_called_through_the_hooks() {
    let mut host = host(&furnished(&["probe"]), &[]);
    let listed = host.request("tools/list", "{}");
    let tools = listed["result"]["tools"].as_array().unwrap();
    let greet = tools.iter().find(|tool| tool["name"] == "greet").unwrap();
    assert_eq!(greet["description"], "Greet someone.");
    assert_eq!(greet["inputSchema"]["properties"]["name"]["description"], "Whom to greet.");
    assert!(tools.iter().all(|tool| tool["inputSchema"]["type"] == "object"));

    assert_eq!(host.call("echo", r#"{"text": "editor:rewrite"}"#).unwrap(), "rewritten");
    for (tool, arguments, said) in [
        ("echo", r#"{"text": "guard:deny"}"#, "Denied by plugin 'probe'"),
        ("echo", r#"{"text": "guard:panic"}"#, "failed in before_tool"),
        ("echo", r#"{"text": 5}"#, "don't fit"),
        ("fail", r#"{"how": "panic"}"#, "told to panic"),
        ("launch", "{}", "approval was not given"),
    ] {
        let id = host.send_call(tool, arguments);
        let result = &host.response(id)["result"];
        assert_eq!(result["isError"].as_bool(), Some(true));
        assert_mentions(&result["content"], &[said]);
    }
    let unknown = host.request("tools/call", r#"{"name": "gret"}"#);
    assert_eq!(unknown["error"]["code"].as_i64(), Some(-32602));
    assert_mentions(&unknown["error"], &["Did you mean 'greet'?"]);
}

#[test]
fn large_numbers_keep_every_digit() {
    let mut host = host(&furnished(&["probe"]), &[]);
    let result = host.call("increment", &format!(r#"{{"number": {}}}"#, u128::MAX - 1));
    assert_eq!(result.unwrap(), u128::MAX.to_string());
    assert_mentions(host.call("echo", r#"{"text": 1e400}"#).unwrap_err(), &["don't fit"]);
}

#[test]
fn a_tool_that_a_hook_hides_can_not_be_called() {
    let scratch = furnished(&["probe", "desk"]);
    let mut host = host(scratch.configure("enabled: true\ndesk: {hidden: count}"), &[]);
    assert!(!host.offers("count") && host.offers("echo"));
    assert_mentions(host.call("count", "{}").unwrap_err(), &["No tool named 'count'"]);
}

#[test]
fn a_plugin_can_neither_write_to_the_protocol_nor_read_it() {
    let mut host = host(&furnished(&["desk"]), &[]);
    assert_eq!(host.call("chatter", "{}").unwrap(), "");
    assert_eq!(host.log(), "the desk is open\nchatter\n");
}

#[test]
fn slow_calls_hold_up_no_other_and_end_before_the_exit() {
    let scratch = furnished(&["desk"]);
    let mut host = host(&scratch, &[]);
    let until = format!(r#"{{"until": {:?}}}"#, scratch.path("go"));
    let slow = [(); 8].map(|()| host.send_call("wait", &until));
    eventually("all wait", || journal(&scratch).len() == 1 + slow.len());
    assert_eq!(host.call("which", "{}").unwrap(), "edition-1");
    host.hang_up();
    scratch.write("go", "");
    assert!(slow.into_iter().all(|id| host.outcome(id).is_ok()));
    assert_eq!(host.exit_code(), Some(0));
    assert_eq!(journal(&scratch).last().unwrap(), "shutdown edition-1");
}

#[cfg(unix)]
#[test]
fn a_signal_shuts_the_plugins_down() {
    use rustix::process::{Pid, Signal, kill_process};

    for signal in [Signal::TERM, Signal::INT] {
        let scratch = furnished(&["desk"]);
        let mut host = host(&scratch, &[]);
        kill_process(Pid::from_raw(host.pid().cast_signed()).unwrap(), signal).unwrap();
        assert_eq!(host.exit_code(), Some(0));
        assert_eq!(journal(&scratch), ["init edition-1", "shutdown edition-1"]);
    }
}

#[test]
fn a_bad_line_gets_an_error_and_the_next_is_served() {
    let mut host = host(&furnished(&["probe"]), &[]);
    for (line, said) in [("{oops".into(), "can't be read"), ("x".repeat(MAX_MESSAGE + 9), "longer")]
    {
        host.write(&line);
        assert_mentions(host.line(), &["\"error\"", said]);
    }
    for (depth, said) in [(110, "nested deeper"), (100_000, "recursion limit")] {
        let nested = format!(r#"{{"text": {}{}}}"#, "[".repeat(depth), "]".repeat(depth));
        assert_mentions(host.call("echo", &nested).unwrap_err(), &[said]);
    }
    host.write("\r\n\u{feff}{\"jsonrpc\":\"2.0\",\"id\":99,\"method\":\"tools/call\",\"params\":{\"name\":\"count\"}}\r");
    assert_eq!(host.outcome(99).unwrap(), "1");
    assert!(host.unclaimed.is_empty(), "{:?}", host.unclaimed);
}

#[test]
fn it_does_not_start_without_a_guard_that_is_enabled() {
    let scratch = Scratch::new();
    let ran = scratch.configure("enabled: [my_guard]").run(["mcp"]);
    assert_eq!(ran.exits(1, &["'my_guard' is enabled, but was not found"]).stdout, "");
    assert_eq!(scratch.run(["mcp", "--pure"]).success(), "");
}

#[cfg(unix)]
#[test]
fn the_manual_is_true() {
    praisonai_tests::transcript::check(&Scratch::new(), "docs/mcp.md");
}

#[test]
fn commands_are_prompts_and_follow_their_files() {
    let scratch = furnished(&[]);
    let command = |name: &str, text: &str| {
        scratch.write(scratch.user_plugins().join(format!("kit/commands/{name}.md")), text)
    };
    command("review", "---\ndescription: Review a file\nargument-hint: FILE\n---\nReview $1.");
    command("inner", "---\nuser-invocable: false\n---\nNot for users.");
    command("shell", &format!("Today is !`touch {}`", scratch.path("ran").display()));
    let mut host = host(&scratch, &["--watch"]);
    let listed = &host.request("prompts/list", "{}")["result"]["prompts"];
    let names: Vec<_> = listed.as_array().unwrap().iter().map(|it| &it["name"]).collect();
    assert_eq!(names, ["kit:review", "kit:shell"]);
    assert_mentions(&listed[0], &["Review a file", "FILE"]);

    let asked = r#"{"name": "kit:review", "arguments": {"arguments": "'a b.rs'"}}"#;
    let given = host.request("prompts/get", asked);
    assert_eq!(given["result"]["messages"][0]["content"]["text"], "Review a b.rs.");
    for (asked, said) in [
        (r#"{"name": "kit:inner"}"#, "no enabled bundle"),
        (r#"{"name": "kit:review", "arguments": {"file": "a"}}"#, "only the text `arguments`"),
        (r#"{"name": "kit:shell"}"#, "approval"),
    ] {
        assert_mentions(&host.request("prompts/get", asked)["error"], &[said]);
    }
    assert!(!scratch.path("ran").exists());

    command("git/tidy", "Tidy up.");
    host.await_message(|message| message["method"] == "notifications/prompts/list_changed");
    assert_mentions(host.request("prompts/list", "{}"), &["kit:git:tidy"]);
}
