//! Calls from Python, with pluggy timed in the same interpreter.

use praisonai_tests::scratch::Ran;
use praisonai_tests::{built, python, tools};
use serde_json::Value;

use crate::dispatch;
use crate::peers::Peers;
use crate::report::Row;

pub fn rows(_: &Peers) -> Vec<Row> {
    let scratch = dispatch::ten_readers();
    let mut timer = python::command(&scratch, tools::python(&["pluggy==1.7.0"]).join("python"));
    let printed = Ran::of(timer.arg(built::root().join("tests/bench/python.py"))).success();
    let figures: Value = serde_json::from_str(&printed).unwrap();
    let time = |name: &str| figures[name].as_f64().unwrap();
    vec![
        Row::time("From Python: a whole guarded call through 10 libraries", time("guarded"))
            .against("pluggy firing a before and an after hook", time("pluggy"))
            .target(3.0),
        Row::time("From Python: a request with a 400 KB conversation", time("conversation"))
            .against("`json.dumps` of it", time("dumps")),
    ]
}
