//! Arguments and results that were built in memory, and so passed no parser.

use praisonai_host::FunctionPlugin;
use praisonai_host::api::prelude::*;
use praisonai_host::testing::Harness;
use praisonai_tests::scratch::assert_mentions;

fn nested(levels: usize) -> Value {
    (0..levels).fold(Value::Null, |inner, _| Map::from([("a", inner)]).into())
}

/// Clones share their text, so this takes one MiB.
fn mebibytes(count: usize) -> Value {
    Map::from([("a", Value::from(vec![Value::from("x".repeat(1 << 20)); count]))]).into()
}

fn returning(result: Value) -> Harness {
    let tool = move |_: &Context, _: &Map| Ok(result.clone());
    Harness::linked(FunctionPlugin::new("p").tool_with_schema("t", "", Value::Null, tool))
}

#[test]
fn arguments_and_results_pass_up_to_the_limit_and_no_further() {
    for (most, too_much, cause) in [
        (nested(100), nested(101), "deeper than 100 levels"),
        (mebibytes(255), mebibytes(256), "larger than 256 MiB"),
    ] {
        let passing = returning(most.clone());
        assert!(!passing.call("t", most).unwrap().is_error);
        assert_mentions(passing.call("t", too_much.clone()).err().unwrap(), &["tool 't'", cause]);

        let ran = returning(too_much).call("t", json!({})).unwrap();
        assert!(ran.is_error);
        assert_mentions(ran.tool_output, &["'t' ran", cause]);
    }
}
