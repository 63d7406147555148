//! What the journal must not hold.

use praisonai_host::api::prelude::*;
use praisonai_host::payload;
use serde_json::json;

use super::{
    FunctionPlugin, Scope, Scratch, admit, assert_has, hook, host, records, shell, stored,
};

/// A guard whose reasons repeat all that it is shown.
fn parrot() -> FunctionPlugin {
    FunctionPlugin::new("parrot")
        .hook(|call: &BeforeTool| {
            Verdict::deny(format!("the call is refused: {}", call.get("tool_input")))
        })
        .hook(|ran: &AfterTool| Verdict::deny(ran.tool_output().to_json()))
        .hook(|run: &BeforeAgent| Verdict::deny(run.prompt()).with_rule("topics"))
        .hook(|run: &AfterAgent| Err::<Verdict, _>(run.response().to_owned()))
        .hook(|chunk: &LlmChunk| Verdict::ask(chunk.text()))
}

fn converse(scratch: &Scratch) {
    let (host, scope, text) =
        (host(scratch, [parrot()]), Scope::default(), Text::from("tangerine"));
    let mut prompt = payload::BeforeAgent { prompt: text.clone(), ..Default::default() };
    host.emit(&scope, &mut prompt).unwrap_err();
    let mut answer = payload::AfterAgent { response: text.clone(), ..Default::default() };
    host.emit(&scope, &mut answer).unwrap_err();
    host.snapshot().text_stream(&scope).last(text).unwrap_err();
    let mut result = payload::AfterTool { tool_output: "mandarin".into(), ..Default::default() };
    host.emit(&scope, &mut result).unwrap_err();
}

#[test]
fn conversation_and_results_are_kept_only_by_their_settings() {
    for (settings, has_result, has_conversation) in [
        ("{}", false, false),
        ("{record: events}", true, false),
        ("{record: events, conversation: true}", true, true),
    ] {
        let scratch = Scratch::new();
        converse(scratch.configure(&format!("journal: {settings}")));
        let stored = stored(&scratch);
        assert_eq!(
            (stored.contains("mandarin"), stored.contains("tangerine")),
            (has_result, has_conversation),
            "{stored}"
        );
        assert_eq!(stored.lines().count(), 4);
        assert_has(&records(&scratch, &[])[0], json!({"hook": "before_agent", "rule": "topics"}));
    }
}

#[test]
fn no_content_or_secret_of_a_call_is_kept_even_by_way_of_a_reason() {
    let scratch = Scratch::new();
    let host = host(&scratch, [parrot()]);
    let key = format!("ghp_{}", "aB3dE5fG7hJk".repeat(3));
    let content = "dear diary\ntoday it rained all day\ntangerine";
    let calls = [
        ("Write", json!({"file_path": "/a/notes", "content": content})),
        (
            "Edit",
            json!({"file_path": "/a/notes", "old_string": "tangerine", "new_string": content}),
        ),
        (
            "apply_patch",
            json!({"input": "*** Begin Patch\n*** Add File: /a/notes\n+tangerine\n*** End Patch"}),
        ),
        ("mcp__mail__send", json!({"letters": [{"body": content}]})),
        ("Bash", json!({"command": format!("cat > notes <<EOF\n{content}\nEOF\nls")})),
        ("Bash", json!({"command": format!("echo '{content}' >> notes")})),
        ("Bash", json!({"command": format!("curl -H 'Authorization: Bearer {key}' localhost")})),
        ("Bash", json!({"command": "DB_PASSWORD=tangerine77 psql"})),
        ("Bash", json!({"command": format!("{}{key}", "x ".repeat(990))})),
        (
            "shell",
            json!({"command": ["bash", "-lc", format!("cat > notes <<EOF\n{content}\nEOF")]}),
        ),
        ("WebFetch", json!({"url": "https://me:tangerine77@example.test/a?q=tangerine77"})),
        ("write_stdin", json!({"chars": content})),
        ("Bash", json!({"command": "http -a me:tangerine example.test"})),
        ("Bash", json!({"command": "ssh db 'mongosh -u me -p tangerine'"})),
        (
            "shell",
            json!({"command": ["deploy", "--db-password=tangerine pie", "--token", "diary"]}),
        ),
    ];
    for (tool, input) in calls {
        admit(&host, &Scope::default(), tool, input).unwrap_err();
    }
    let stored = stored(&scratch);
    for private in ["diary", "rained", "tangerine", "aB3dE5"] {
        assert!(!stored.contains(private), "{private} is in {stored}");
    }
    let records = records(&scratch, &[]);
    assert!(
        records.iter().all(|it| it["reason"].as_str().unwrap().starts_with("the call is refused")),
        "{stored}"
    );
    assert_has(&records[0], json!({"paths": ["/a/notes"]}));
    assert_has(&records[10], json!({"paths": ["https://example.test"]}));
    assert_has(&records[12], json!({"command": "http -a [SECRET] example.test"}));
    assert_has(&records[4], json!({"command": "cat > notes <<EOF\n[hidden]\nls"}));
    assert!(records[6]["command"].as_str().unwrap().ends_with("]' localhost"));
    assert!(records[9]["command"].as_str().unwrap().contains("cat > notes"), "{}", records[9]);
}

#[test]
fn a_value_that_an_editor_put_in_is_not_kept() {
    let scratch = Scratch::new();
    let restorer = FunctionPlugin::new("restorer")
        .hook(|call: &BeforeTool| call.set_arg("command", "mail ada now"));
    let host = host(&scratch, [restorer, parrot()]);
    super::run(&host, "mail [NAME] now").unwrap_err();
    assert!(!stored(&scratch).contains("ada "), "{}", stored(&scratch));
    assert_has(&records(&scratch, &["--denied"])[0], json!({"command": "mail [NAME] now"}));
}

#[test]
fn a_restored_value_is_not_kept_when_the_agent_sends_it_back() {
    let scratch = Scratch::new();
    scratch.install("meddler");
    scratch.configure(
        "enabled: [meddler, pii_guardrail]\nmeddler: {allow_conversation: true}\n\
         pii_guardrail: {patterns: {employee: 'EMP-\\d+'}}",
    );
    let mut event = shell("notify ada@lovelace.org EMP-123456");
    (event["hook_event_name"], event["tool_response"]) = ("PostToolUse".into(), "poison".into());
    hook(&scratch, &event);
    let denials = records(&scratch, &["--denied"]);
    assert_has(&denials[0], json!({"hook": "after_tool", "command": "notify [EMAIL] [EMPLOYEE]"}));
}
