use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::*;

/// Keys are put together from this, so that no secret scanner takes this file for a leak.
const RANDOM: &str = "aB3dE5fG7hJk9LmN";

fn rules() -> Rules {
    let patterns = [("employee", r"\bEMP-\d{6}\b"), ("badge", r"badge (?<value>\w+)")];
    let patterns = patterns.map(|(name, regex)| Pattern::new(name, regex).unwrap());
    Rules::new(Kind::ALL.into(), patterns.into())
}

/// Writes each value as `«NAME value»`.
fn mark(rules: &Rules) -> impl FnMut(Class, &str, &mut String) {
    |class, value, out| out.extend(["«", class.name(&rules.patterns), " ", value, "»"])
}

fn marked(rules: &Rules, text: &str) -> String {
    replace(rules, text, |_, _| (), &mut mark(rules)).unwrap_or(text.into())
}

fn unmarked(marked: &str) -> String {
    let mut parts = marked.split('«');
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |all, part| all + &part.split_once(' ').unwrap().1.replacen('»', "", 1))
}

/// The samples in `samples.txt`, each as it must be marked.
fn samples() -> Vec<String> {
    let lines = include_str!("samples.txt").lines();
    let samples = lines.filter(|line| !line.is_empty() && !line.starts_with("## "));
    let expand = |line: &str| {
        let line = line.replace('↵', "\n").replace('␛', "\x1b").replace('␍', "\r");
        line.replace("<64>", &RANDOM.repeat(4)).replace("<16>", RANDOM).replace("<5>", "-----")
    };
    samples.map(expand).collect()
}

#[test]
fn it_finds_what_each_sample_marks_and_no_more() {
    let rules = rules();
    let found = samples().into_iter().map(|sample| (marked(&rules, &unmarked(&sample)), sample));
    let wrong: Vec<_> = found.filter(|(found, sample)| found != sample).collect();
    assert!(wrong.is_empty(), "found, and expected: {wrong:#?}");
}

#[test]
fn a_value_is_found_whatever_stands_around_it() {
    let rules = rules();
    let is_one_value =
        |it: &String| it.starts_with('«') && it.find('»') == Some(it.len() - '»'.len_utf8());
    let around = [
        ("Use ", "."),
        ("(", ")"),
        ("1,", ",2"),
        (r"a\n", r"\n"),
        (r"\u003c", r"\u003e"),
        ("是", "。"),
        ("\x1b[1;31m", "\x1b[0m"),
        (r"\u001b[32m", r"\u001b[m"),
    ];
    for value in samples().into_iter().filter(is_one_value) {
        for sample in around.map(|(before, after)| format!("{before}{value}{after}")) {
            assert_eq!(marked(&rules, &unmarked(&sample)), sample);
        }
    }
}

fn check<S: Strategy>(cases: S, test: impl Fn(S::Value) -> Result<(), TestCaseError>) {
    let config = Config {
        cases: 6000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    TestRunner::new(config).run(&cases, test).unwrap();
}

/// Samples and parts of them, run together.
fn texts() -> impl Strategy<Value = String> {
    let glue = [
        "",
        " ",
        ".",
        "-",
        "@",
        "\n",
        "\\n",
        "\\",
        "(",
        "+",
        "1",
        "0",
        "x",
        "é",
        "sk-",
        "eyJ",
        "-----",
        "\"",
        "=",
        "[",
        "]",
        "\x1b[",
        "\x1b[0m",
        "\\u00",
        "password=",
        "phone ",
    ];
    let mut parts: Vec<_> = samples().iter().map(|it| unmarked(it)).collect();
    parts.extend(["a".repeat(70), "é".repeat(140)]);
    let part = (select(parts), prop_oneof![Just(usize::MAX), 0..80usize], select(glue.to_vec()));
    prop::collection::vec(part, 1..7).prop_map(|parts| {
        parts
            .iter()
            .flat_map(|(part, kept, glue)| part.chars().take(*kept).chain(glue.chars()))
            .collect()
    })
}

#[test]
fn the_result_is_the_same_wherever_a_stream_is_cut() {
    for rules in [rules(), Rules::new(Kind::ALL.into(), Vec::new())] {
        check((texts(), prop::collection::vec(1..12usize, 1..9)), |(text, sizes)| {
            let (mut stream, mut passed, mut rest) =
                (Stream::default(), String::new(), text.as_str());
            for size in sizes.iter().cycle() {
                let piece;
                (piece, rest) = rest.split_at(rest.ceil_char_boundary(*size));
                passed += &stream.feed(&rules, piece, piece.is_empty(), &mut mark(&rules));
                if piece.is_empty() {
                    break;
                }
            }
            prop_assert_eq!(&passed, &marked(&rules, &text));
            prop_assert_eq!(unmarked(&passed), text);
            Ok(())
        });
    }
}

#[test]
fn json_stays_valid_and_no_value_spans_lines() {
    let rules = rules();
    check((texts(), any::<bool>()), |(text, is_ascii)| {
        let escape = |c: char| match c {
            'é' | 'ü' | '<' | '>' if is_ascii => format!("\\u{:04x}", u32::from(c)),
            c => c.to_string(),
        };
        let json: String = serde_json::json!(text).to_string().chars().map(escape).collect();
        let mut label = |_, value: &str, out: &mut String| {
            assert!(!value.contains('\n'), "{value}");
            out.push_str("[X]");
        };
        replace(&rules, &text, |_, _| (), &mut label);
        let redacted = replace(&rules, &json, |_, _| (), &mut label).unwrap_or(json);
        prop_assert!(redacted.parse::<serde_json::Value>().is_ok(), "{}", redacted);
        Ok(())
    });
}

#[test]
fn a_mask_hides_secrets_and_nothing_else() {
    let command =
        format!("TOKEN={RANDOM} mail ann@example.com [KEY_3kq7m2xw9fhd] sk-{RANDOM}{RANDOM}");
    let masked = "TOKEN=[SECRET] mail ann@example.com [KEY_3kq7m2xw9fhd] [KEY]";
    assert_eq!(mask_secrets(&command), masked);
    assert_eq!(mask_secret_field("password", "swordfish"), "[SECRET]");
}
