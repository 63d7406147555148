//! The stable value loses nothing of JSON.

use praisonai_host::api::{Map, Value, json};
use praisonai_tests::scratch::assert_mentions;
use proptest::prelude::*;

#[test]
fn keeps_key_order_and_every_digit() {
    let json = r#"{"z":-0,"y":[1.10,1E400,1e-7,0.1,-12,340282366920938463463374607431768211457],"a":"é\n\"😀"}"#;
    assert_eq!(json.parse::<Value>().unwrap().to_json(), json);
}

#[test]
fn a_repeated_key_has_one_value_at_any_size() {
    for size in [2, 16, 17, 100_000] {
        let pairs =
            (0..size).chain(0..size).enumerate().map(|(value, key)| format!("\"k{key}\":{value}"));
        let value: Value = format!("{{{}}}", pairs.collect::<Vec<_>>().join(",")).parse().unwrap();
        let values: Vec<_> =
            value.as_object().unwrap().values().map(|it| it.as_u64().unwrap()).collect();
        assert_eq!(values, (size..2 * size).collect::<Vec<_>>());
    }
}

#[test]
fn errors_name_the_cause_and_the_place() {
    assert_mentions("{\n  \"a\": tru }".parse::<Value>().unwrap_err(), &["value", "line 2"]);
    assert_mentions("[".repeat(1_000_000).parse::<Value>().unwrap_err(), &["deeper than 100"]);
}

#[test]
fn a_change_does_not_reach_a_clone() {
    let original = Map::from([("list", json!([1, 2]))]);
    let mut changed = original.clone();
    changed.get_mut("list").unwrap().as_array_mut().unwrap().push(3);
    assert_eq!((&original["list"], &changed["list"]), (&json!([1, 2]), &json!([1, 2, 3])));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn reads_what_serde_json_reads(json in r#"(\[|\]|\{|\}|,|:| |"[a\\"né]{0,3}"|"\\u00e9"|-|0|12|\.5|e2|true|null){1,9}"#) {
        let (ours, theirs) = (json.parse::<Value>(), serde_json::from_str::<serde_json::Value>(&json));
        let out_of_range = theirs.as_ref().is_err_and(|error| error.to_string().contains("out of range"));
        let ours = ours.ok().filter(|_| !out_of_range).map(|it| serde_json::from_str(&it.to_json()).unwrap());
        prop_assert_eq!(ours, theirs.ok());
    }
}
