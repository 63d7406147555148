//! `plugins call`, and the example plugins.

use praisonai_host::api::{Map, json};
use praisonai_host::payload;
use praisonai_host::testing::Harness;
use praisonai_tests::built;
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};

fn with_examples(enabled: &str) -> Scratch {
    let scratch = Scratch::new();
    let folder = serde_json::to_string(&built::examples()).unwrap();
    scratch.configure(&format!("enabled: [{enabled}]\ndirectories: [{folder}]")).install("probe");
    scratch
}

fn call(scratch: &Scratch, tool: &str, arguments: &str) -> Ran {
    scratch.run(["plugins", "call", tool, arguments, "--trace"])
}

#[test]
fn prints_a_string_as_it_is_and_anything_else_as_json() {
    let scratch = with_examples("probe");
    assert_eq!(
        call(&scratch, "echo", r#"{"text": "a \"b\"\u001b[2J\u0007"}"#).success(),
        "a \"b\"\n"
    );
    assert_eq!(
        call(&scratch, "increment", r#"{"number": 99999999999999999999999}"#).success(),
        "100000000000000000000000\n"
    );
}

#[test]
fn exit_codes_tell_failure_from_denial() {
    let scratch = with_examples("probe");
    call(&scratch, "ecko", "{}").exits(1, &["Did you mean 'echo'?"]);
    call(&scratch, "echo", "{").exits(1, &["not JSON", "line 1"]);
    call(&scratch, "echo", "[]").exits(1, &["must be a JSON object"]);
    call(&scratch, "echo", "{}").exits(1, &["\"text\" is a required property"]);
    call(&scratch, "fail", r#"{"how": "panic"}"#)
        .exits(1, &["Tool 'fail' of plugin 'probe' failed: panicked at"]);
    call(&scratch, "echo", r#"{"text": "guard:deny"}"#)
        .exits(3, &["Denied by plugin 'probe' in before_tool: told to deny"]);
    call(&scratch, "echo", r#"{"text": "guard:panic"}"#)
        .exits(3, &["plugin 'probe' failed in before_tool"]);
    call(&scratch, "launch", "{}").exits(3, &["tool 'launch' needs approval"]);
    scratch.run(["plugins", "call"]).exits(2, &["Usage"]);
}

#[test]
fn a_trace_shows_each_turn_and_no_values() {
    let scratch = with_examples("probe, path_guard");
    let turns = |tool, arguments| {
        let is_time = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) || *word == "-";
        let untimed = |line: &str| {
            line.split_whitespace().filter(|word| !is_time(word)).collect::<Vec<_>>().join(" ")
        };
        call(&scratch, tool, arguments).stderr.lines().map(untimed).collect::<Vec<_>>()
    };
    assert_eq!(
        turns("echo", r#"{"text": "editor:rewrite"}"#),
        [
            "before_tool probe editor proceed, changed tool_input.text",
            "before_tool path_guard guard proceed",
            "before_tool probe guard proceed",
            "before_tool probe observer proceed",
        ]
    );
    assert_eq!(
        turns("greet", r#"{"name": "/etc/shadow"}"#)[..3],
        [
            "before_tool probe editor skipped: its matcher names others",
            "before_tool path_guard guard deny: /etc/shadow is a system file",
            "before_tool probe guard skipped: the action was stopped before its turn",
        ]
    );
}

#[test]
fn the_calculator_calculates_and_the_logger_logs() {
    let scratch = with_examples("calculator, tool_logger");
    let calculate = |expr: &str| call(&scratch, "calculate", &json!({ "expr": expr }).to_json());
    for (expr, result) in
        [("2 * (3 + 4)", "14"), ("7 / 2", "3.5"), ("-2^2", "-4"), ("0.1 + 0.2", "0.3")]
    {
        assert_eq!(
            calculate(expr).exits(0, &["[tool_logger] calling calculate"]).stdout.trim(),
            result
        );
    }
    calculate("1 / 0").exits(1, &["division by zero", "[tool_logger] calculate failed"]);
    calculate("(x: x x)(x: x x)").exits(1, &["not arithmetic"]);
    calculate("1,5 + 1").exits(1, &["',' is not arithmetic"]);
    assert_eq!(calculate(&format!("{}1{}", "(".repeat(24), ")".repeat(24))).success(), "1\n");
}

#[test]
fn the_path_guard_finds_a_system_file_in_any_call() {
    let guard = Harness::library(built::library("path_guard"));
    let allows = |value| {
        guard
            .fire(payload::BeforeTool {
                tool_input: Map::from([("x", value)]),
                ..Default::default()
            })
            .is_ok()
    };
    for script in ["cat </proc/1/environ", "curl -d @/etc/hosts", "cd /etc && sed -i d hosts"] {
        let tool_input = Map::from([("command", script)]);
        let call =
            payload::BeforeTool { tool_name: "Bash".into(), tool_input, ..Default::default() };
        assert!(guard.fire(call).is_err(), "{script}");
    }
    let system = [
        "/etc",
        "//etc/./passwd",
        "/tmp/../ETC/passwd",
        "../../etc/passwd",
        r"C:\Windows\win.ini",
        "file:///etc/hosts",
    ];
    assert!(system.iter().all(|path| !allows(json!(path)) && !allows(json!({ "nested": [path] }))));
    assert!(
        ["/etcetera", "src/etc/notes", "etc/notes", "6 / 2", "https://example.com/etc/"]
            .iter()
            .all(|path| allows(json!(path)))
    );
}

#[test]
fn the_answer_examples_guard_and_count() {
    let answer = |text: &str| payload::AfterLlm {
        response: text.into(),
        usage: Map::from([("total_tokens", 7)]),
        ..Default::default()
    };
    let guard = Harness::library(built::library("safety_guardrail"))
        .options(json!({ "blocked_words": ["Rosebud"] }));
    assert!(guard.fire(answer("the password")).is_ok());
    assert_mentions(guard.fire(answer("It was ROSEBUD.")).unwrap_err(), &["blocked word"]);

    let counter = Harness::library(built::library("token_counter"));
    counter.fire(answer("one")).and(counter.fire(answer("two"))).unwrap();
    assert_eq!(counter.call("tokens_used", json!({})).unwrap().tool_output, json!(14));
}
