//! `pii_guardrail`. What it finds is tested in `praisonai-scanner`.

#[cfg(unix)]
pub mod fronts;
mod restoring;

use std::sync::Arc;

use praisonai_plugin_pii_guardrail::{PiiGuardrail, plugin};
use praisonai_tests::labels::{self, without_ids};

use super::*;

/// What each piece lets through, and then the end.
fn stream<'a>(harness: &Harness, pieces: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut stream = harness.load().unwrap().snapshot().text_stream(&Scope::new(Context::new()));
    let mut passed: Vec<_> =
        pieces.into_iter().map(|it| stream.piece(it).unwrap().into()).collect();
    passed.push(stream.last("").unwrap().into());
    passed
}

fn redact(harness: &Harness, text: &str) -> String {
    let arguments = Map::from([("text", text)]);
    let redacted = harness.load().unwrap().snapshot().query("pii_guardrail", "redact", arguments);
    redacted.unwrap().to_text().into()
}

#[test]
fn a_label_is_the_same_for_one_value_and_key_and_for_nothing_else() {
    let keyed = |key: &str| both(plugin(), json!({"label_key": key.repeat(32)}));
    let ([one, same], [other, _]) = (keyed("a"), keyed("b"));
    let [random, another] = both(plugin(), json!({}));
    let label = redact(&one, "ann@example.com");
    assert_eq!(
        (without_ids(&label), redact(&same, "ann@example.com")),
        ("[EMAIL]".into(), label.clone())
    );
    assert_eq!(redact(&one, &label), label);
    assert_ne!(redact(&one, "ann@example.org"), label);
    let labels = [&one, &other, &random, &another].map(|it| redact(it, "ann@example.com"));
    assert_eq!(std::collections::HashSet::from(labels).len(), 4);
}

#[test]
fn the_options_choose_kinds_and_add_patterns() {
    let text = "ann@example.com 415-555-0132 DB_PASSWORD=hunter2 EMP-123456 pin 1234";
    for (options, redacted) in [
        (json!({}), "[EMAIL] [PHONE] DB_PASSWORD=[SECRET] EMP-123456 pin 1234"),
        (
            json!({"redact": ["email", "phone"], "ignore": ["phone"]}),
            "[EMAIL] 415-555-0132 DB_PASSWORD=hunter2 EMP-123456 pin 1234",
        ),
        (
            json!({"redact": [], "patterns": {"employee-id": r"EMP-\d{6}"}, "secret_patterns": {"pin": r"pin (?<value>\d+)"}}),
            "ann@example.com 415-555-0132 DB_PASSWORD=hunter2 [EMPLOYEE_ID] pin [PIN]",
        ),
    ] {
        for harness in both(plugin(), options) {
            assert_eq!(without_ids(redact(&harness, text)), redacted);
        }
    }
}

#[test]
fn an_answer_streams_and_little_is_held_back() {
    for harness in both(plugin(), json!({})) {
        assert!(!harness.load().unwrap().snapshot().is_guarded::<payload::AfterLlm>());
        let passed = stream(&harness, ["Write to an", "n@exam", "ple.com, ", "please!"]);
        let passed: Vec<_> = passed.iter().map(without_ids).collect();
        assert_eq!(passed, ["Write to ", "", "[EMAIL], ", "please!", ""]);

        let pem = "-----BEGIN PRIVATE KEY-----";
        for (start, unit) in
            [("", "a"), ("a@", "b."), ("", "1 "), ("+", "1"), ("eyJ", "a"), (pem, " ")]
        {
            let piece = unit.repeat(100);
            let passed = stream(&harness, [start].into_iter().chain([piece.as_str(); 500]));
            assert!(passed.last().unwrap().len() < 400, "{start}{unit}");
        }
    }
}

#[test]
fn concurrent_streams_do_not_mix() {
    for harness in both(plugin(), json!({})) {
        harness.load().unwrap();
        at_once(8, |index| {
            let text = format!("user{index}@example.com is {index}; ").repeat(50);
            let passed = stream(&harness, text.split_inclusive(|_| true)).concat();
            let label = redact(&harness, &format!("user{index}@example.com"));
            assert_eq!(passed, format!("{label} is {index}; ").repeat(50));
        });
        assert_eq!(query(&harness, "pii_guardrail", "redactions")["email"], Value::from(408));
    }
}

#[test]
fn it_covers_prompts_every_role_and_tool_results() {
    let conversation = |email: &str, arguments: &str| -> List {
        let image =
            json!({"type": "image_url", "image_url": {"url": "https://x.example/a@b.example"}});
        let call = json!({"id": "1", "function": {"name": "echo", "arguments": arguments}});
        List::from([
            message::new("system", email),
            json!({"role": "user", "content": [{"type": "text", "text": email}, image]}),
            json!({"role": "assistant", "content": null, "tool_calls": [call]}),
            message::new("tool", format!("{email} or 415-555-0132")),
        ])
    };
    for harness in both(plugin(), json!({"ignore": ["phone"]})) {
        let messages = conversation("ann@example.com", r#"{"card": 4111111111111111}"#);
        let [email, card] = ["ann@example.com", "4111111111111111"].map(|it| redact(&harness, it));
        let clean = conversation(&email, &json!({"card": card}).to_json());
        let message = messages[1].as_object().unwrap().clone();
        assert_eq!(
            Value::from(harness.fire(payload::BeforeMessage { message }).unwrap().message),
            clean[1]
        );
        assert_eq!(
            harness.fire(payload::BeforeLlm { messages, ..request("") }).unwrap().messages,
            clean
        );

        let start =
            payload::BeforeAgent { prompt: "I am 123-45-6789".into(), ..Default::default() };
        assert_eq!(without_ids(harness.fire(start).unwrap().prompt), "I am [SSN]");
        let reply = json!({"a@example.com": ["123-45-6789", 7], "password": "sword\"fish", "ssn": 123456789});
        let result = harness.call("echo", json!({"reply": reply})).unwrap().tool_output;
        assert_eq!(
            without_ids(result),
            r#"{"[EMAIL]":["[SSN]",7],"password":"[SECRET]","ssn":"[SSN]"}"#
        );
    }
}

#[test]
fn it_covers_a_predicted_answer() {
    let predicting = |text| Map::from([("prediction", json!({ "content": text }))]);
    let request =
        payload::BeforeLlm { params: predicting("To ada@example.com"), ..Default::default() };
    let params = Harness::linked(plugin()).fire(request).unwrap().params;
    assert_eq!(without_ids(&params["prediction"]), r#"{"content":"To [EMAIL]"}"#);
}

#[test]
fn a_history_that_is_sent_again_is_not_scanned_again() {
    let guard = Arc::new(PiiGuardrail::default());
    let harness = Harness::linked(plugin().with_state(guard.clone()));
    // They differ only where no sample of them is taken.
    let text = |index: usize, who: &str| {
        format!("{} {index:03} {who} {}", "x".repeat(100), "y".repeat(900))
    };
    let history = |turns, who: &str| {
        (0..turns).map(|index| message::new("user", text(index, who))).collect::<List>()
    };
    let label = redact(&harness, "a@example.com");
    let scanned = guard.scanned_bytes();
    for turns in 1..=50 {
        let request =
            payload::BeforeLlm { messages: history(turns, "a@example.com"), ..request("") };
        assert_eq!(harness.fire(request).unwrap().messages, history(turns, &label));
    }
    assert_eq!(guard.scanned_bytes() - scanned, 50 * text(0, "a@example.com").len() as u64);
}
