use std::sync::Arc;

use praisonai_plugin_pii_guardrail::{PiiGuardrail, plugin};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::*;

/// Keys are put together here, so that no secret scanner takes this file for a leak.
fn private() -> Vec<(String, &'static str)> {
    let written: [(&str, &[&str]); 5] = [
        (
            "[EMAIL]",
            &["ann@example.com", "o'neil+x@mail.example.co.uk", "josé@bücher.example", "a@163.com"],
        ),
        (
            "[PHONE]",
            &[
                "415-555-0132",
                "(415) 555-0132",
                "415.555.0132",
                "415 555 0132",
                "1-800-555-0199",
                "+1 (415) 555-0132",
                "+14155550132",
                "+44 (0)20 7946 0958",
                "020 7946 0958",
                "(02) 5550 1234",
                "06 39 98 12 34",
                "06.39.98.12.34",
                "+91-98765-43210",
            ],
        ),
        ("[SSN]", &["123-45-6789", "123 45 6789"]),
        (
            "[CARD]",
            &[
                "4111111111111111",
                "4111 1111 1111 1111",
                "5555-5555-5555-4444",
                "3782 822463 10005",
            ],
        ),
        ("[IBAN]", &["DE89370400440532013000", "GB82 WEST 1234 5698 7654 32", "NO9386011117947"]),
    ];
    let random = "aB3dE5fG7h".repeat(5);
    let pem = |edge| format!("-----{edge} RSA PRIVATE KEY-----");
    let keys = [
        format!("sk-proj-{random}"),
        format!("sk-{}", "0123456789abcdef".repeat(2)),
        format!("ghp_{random}"),
        format!("AKIA{}", "EXAMPLE7".repeat(2)),
        format!("eyJ{random}.eyJ{random}.{random}"),
        format!("{}\n{random}\nab==\n{}", pem("BEGIN"), pem("END")),
    ];
    let written = written
        .into_iter()
        .flat_map(|(label, all)| all.iter().map(move |it| (it.to_string(), label)));
    written.chain(keys.map(|key| (key, "[KEY]"))).collect()
}

#[rustfmt::skip]
const ORDINARY: &[&str] = &[
    "1.2.3", "10.15.7.2048", "192.168.100.200", "2027-01-02", "01-02-2027 08:15", "2027-01-02T08:04:10+01:00",
    "+2027-01-02 08:15", "1798876800", "1798876800123", "20270102080410", "4111111111111112",
    "0.4111111111111111", "1,234,567,890", "+12345678.90", "100 200 300 4000 500", "000-12-3456",
    "550e8400-e29b-41d4-a716-446655440000", "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b", "978-0-306-40615-7",
    "DE89370400440532013001", "serde@1.0.200", "pkg@1.2.3-rc.final", "@types/node", "logo@2x.png",
    "git@github.com:a/b.git", "task-management-for-everyone-2027", "sk-learn-is-a-library-for-python",
    "npm_config_fetch_retry_maxtimeout_in_milliseconds", "-----BEGIN CERTIFICATE-----", "请联系我们 🙂",
];

/// What each piece lets through, and then the end.
fn stream<'a>(harness: &Harness, pieces: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut stream = harness.load().unwrap().snapshot().text_stream(&Scope::new(Context::new()));
    let mut passed: Vec<_> =
        pieces.into_iter().map(|it| stream.piece(it).unwrap().into()).collect();
    passed.push(stream.last("").unwrap().into());
    passed
}

#[test]
fn it_replaces_private_data_whole_and_leaves_the_rest() {
    let guard = PiiGuardrail::default();
    for (before, after) in
        [("", ""), ("Use ", "."), ("(", ")"), ("1,", ",2"), (r"a\n", r"\n"), ("是", "。")]
    {
        for (text, label) in private() {
            assert_eq!(
                guard.redact(&format!("{before}{text}{after}")),
                format!("{before}{label}{after}"),
                "{text}"
            );
        }
        for text in ORDINARY.iter().map(|text| format!("{before}{text}{after}")) {
            assert_eq!(guard.redact(&text), text);
        }
    }
}

#[test]
fn the_result_is_the_same_wherever_a_stream_is_cut() {
    let glue = [
        "", " ", ".", "-", "@", "\n", "\\n", "\\", "(", "+", "1", "0", "x", "é", "sk-", "eyJ",
        "-----",
    ];
    let mut parts: Vec<_> = private().into_iter().map(|(text, _)| text).collect();
    parts.extend(ORDINARY.iter().map(|it| it.to_string()).chain(["a".repeat(70), "é".repeat(140)]));
    let part = (select(parts), prop_oneof![Just(usize::MAX), 0..40usize], select(glue.to_vec()));
    let cases = (prop::collection::vec(part, 1..7), prop::collection::vec(1..12usize, 1..9));
    let guard = PiiGuardrail::default();
    for harness in both(plugin(), json!({})) {
        let config = Config {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        };
        let checked = TestRunner::new(config).run(&cases, |(parts, sizes)| {
            let chars = parts
                .iter()
                .flat_map(|(part, kept, glue)| part.chars().take(*kept).chain(glue.chars()));
            let text: String = chars.collect();
            let mut rest = text.as_str();
            let pieces = sizes.iter().cycle().map_while(|&size| {
                let piece;
                (piece, rest) = rest.split_at(rest.ceil_char_boundary(size));
                Some(piece).filter(|piece| !piece.is_empty())
            });
            prop_assert_eq!(stream(&harness, pieces).concat(), guard.redact(&text));
            Ok(())
        });
        checked.unwrap();
    }
}

#[test]
fn an_answer_streams_and_little_is_held_back() {
    for harness in both(plugin(), json!({})) {
        assert!(!harness.load().unwrap().snapshot().is_guarded::<payload::AfterLlm>());
        let passed = stream(&harness, ["Write to an", "n@exam", "ple.com, ", "please!"]);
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
            assert_eq!(passed, format!("[EMAIL] is {index}; ").repeat(50));
        });
        assert_eq!(query(&harness, "pii_guardrail", "redactions")["email"], Value::from(400));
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
        let clean = conversation("[EMAIL]", r#"{"card":"[CARD]"}"#);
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
        assert_eq!(harness.fire(start).unwrap().prompt, "I am [SSN]");
        let reply = json!({"a@example.com": ["123-45-6789", 7], "b@example.com": 1});
        let result = harness.call("echo", json!({"reply": reply})).unwrap().tool_output;
        assert_eq!(result, json!({"[EMAIL] #1": ["[SSN]", 7], "[EMAIL] #2": 1}));
    }
}

#[test]
fn it_covers_a_predicted_answer() {
    let predicting = |text| Map::from([("prediction", json!({ "content": text }))]);
    let request =
        payload::BeforeLlm { params: predicting("To ada@example.com"), ..Default::default() };
    assert_eq!(Harness::linked(plugin()).fire(request).unwrap().params, predicting("To [EMAIL]"));
}

#[test]
fn a_history_that_is_sent_again_is_not_scanned_again() {
    let guard = Arc::new(PiiGuardrail::default());
    let harness = Harness::linked(plugin().with_state(guard.clone()));
    // They differ only where no sample of them is taken.
    let text = |index: usize, who: &str| {
        format!("{} {index:03} {who} {}", "x".repeat(100), "y".repeat(900))
    };
    let history = |turns, who| {
        (0..turns).map(|index| message::new("user", text(index, who))).collect::<List>()
    };
    for turns in 1..=50 {
        let request =
            payload::BeforeLlm { messages: history(turns, "a@example.com"), ..request("") };
        assert_eq!(harness.fire(request).unwrap().messages, history(turns, "[EMAIL]"));
    }
    assert_eq!(guard.scanned_bytes(), 50 * text(0, "a@example.com").len() as u64);
}
