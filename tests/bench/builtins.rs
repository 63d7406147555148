//! How fast `pii_guardrail` scans, and what each built-in adds to a model request.

use std::hint::black_box;

use praisonai_host::api::{Context, Value, json};
use praisonai_host::dispatch::Answer;
use praisonai_host::testing::Harness;
use praisonai_host::{Scope, payload};
use praisonai_plugin_pii_guardrail::PiiGuardrail;
use praisonai_tests::samples;

use crate::peers::Peers;
use crate::report::{Row, Unit};
use crate::timing::per_call;

const TEXT_BYTES: usize = 1 << 20;
const WANTED_BYTES_PER_SECOND: f64 = 200e6;
const PROSE: &str = include_str!("../../LICENSE-APACHE");
const CODE: &str = include_str!("../../host/runtime/src/dispatch.rs");

pub fn rows(_: &Peers) -> Vec<Row> {
    scanning().into_iter().chain([streaming()]).chain(requests()).collect()
}

/// About [`TEXT_BYTES`] of lines, each made from a number that looks random.
fn text(line: impl Fn(u64) -> String) -> String {
    let (mut text, mut state) = (String::new(), 1_u64);
    while text.len() < TEXT_BYTES {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        text += &line(state >> 11);
    }
    text
}

fn scanning() -> Vec<Row> {
    let log = |n: u64| {
        let (day, second) = (n % 28 + 1, n % 60);
        format!(
            "2027-01-{day:02} 08:04:{second:02},{},0.{n},10.0.{}.1,{n:x}\n",
            n % 99_991,
            n % 251
        )
    };
    let usual = [
        ("prose", text(|_| PROSE.into())),
        ("code", text(|_| CODE.into())),
        ("a log of dates, decimals and ids", text(log)),
        ("a table of numbers", text(|n| format!("{} ", n % 10_u64.pow((n >> 40) as u32 % 7 + 1)))),
    ];
    let near_misses =
        ["a@", "eyJ-", "sk-a-", "+1 ", "4111 ", "DE89 ", "-----BEGIN PRIVATE KEY-----", "token=a,"];
    let guard = PiiGuardrail::default();
    let speed =
        |text: &str| text.len() as f64 * 1e9 / per_call(|| drop(black_box(guard.redact(text))));
    let row = |name: &str, speed| {
        Row::new(format!("pii_guardrail, bytes of {name}"), speed, Unit::PerSecond)
    };
    let usual = usual.map(|(name, text)| {
        row(name, speed(&text)).against("200 MB/s", WANTED_BYTES_PER_SECOND).target(1.0)
    });
    let worst =
        near_misses.map(|unit| speed(&text(|_| unit.into()))).into_iter().fold(f64::MAX, f64::min);
    let addresses = speed(&text(|n| format!("{n},Ann Lee,user{n:x}@example.com,active\n")));
    let others = [
        row("nothing but near misses, the worst of 8", worst),
        row("rows with an address each", addresses),
    ];
    usual.into_iter().chain(others).collect()
}

fn streaming() -> Row {
    let harness = Harness::linked(praisonai_plugin_pii_guardrail::plugin());
    let mut stream = harness.load().unwrap().snapshot().text_stream(&Scope::new(Context::new()));
    let mut words = PROSE.split_inclusive(' ').filter(|word| *word != " ").cycle();
    let time = per_call(|| drop(black_box(stream.piece(words.next().unwrap()))));
    Row::time("pii_guardrail, one word of a stream", time)
}

fn requests() -> Vec<Row> {
    let plugins: [(_, Value); 5] = [
        (praisonai_plugin_metrics::plugin(), json!({})),
        (praisonai_plugin_rate_limit::plugin(), json!({"max_calls_per_minute": u32::MAX})),
        (praisonai_plugin_loop_detection::plugin(), json!({})),
        (praisonai_plugin_caching::plugin(), json!({})),
        (praisonai_plugin_pii_guardrail::plugin(), json!({})),
    ];
    let scope = Scope::new(Context::new());
    let answer = Answer { text: "Yes.".into(), finish_reason: "stop".into(), ..Default::default() };
    let mut rows = Vec::new();
    for (plugin, options) in plugins {
        let name = plugin.manifest().name.clone();
        let harness = Harness::linked(plugin).options(options);
        let snapshot = harness.load().unwrap().snapshot();
        for (size, bytes) in [("1 KB", 1000), ("400 KB", 400_000)] {
            let request =
                payload::BeforeLlm { tools: [json!({})].into(), ..samples::model_request(bytes) };
            let time = per_call(|| {
                let call = snapshot.admit_model(&scope, request.clone()).unwrap();
                black_box(call.finish(answer.clone()).unwrap());
            });
            rows.push(Row::time(format!("A repeated request of {size} through {name}"), time));
        }
    }
    rows
}
