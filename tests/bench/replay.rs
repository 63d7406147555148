//! `praisonai replay`, as a whole process.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use praisonai_tests::scratch::{Ran, Scratch};
use praisonai_tests::tools;
use serde_json::{Value, json};

use crate::peers::Peers;
use crate::report::Row;
use crate::timing::median;
use crate::workload;

const CALLS: usize = 100_000;
/// One call in so many breaks a rule.
const DENIED_EVERY: usize = 100;
const SAMPLES: usize = 3;

pub fn rows(_: &Peers) -> Vec<Row> {
    vec![
        row("replay, 10,000 calls, 200 rules", CALLS / 10, 200),
        row("replay, 100,000 calls, 200 rules", CALLS, 200).target(2.0),
        row("replay, 100,000 calls, 2,000 rules", CALLS, 2_000),
    ]
}

fn row(work: &str, calls: usize, rules: usize) -> Row {
    let scratch = workload::user_with(rules);
    write_session(&scratch, calls);
    let mut ours = scratch.command();
    ours.args(["replay", "../session.jsonl"]);
    let printed = Ran::of(&mut ours).success();
    let totals = format!("{calls} tool calls from 1 file. {} would", calls / DENIED_EVERY);
    assert!(printed.contains(&totals), "{:?}", printed.lines().last());
    let mut jq = tools::program("jq", "jq");
    jq.args(["-c", "."]).arg(scratch.path("session.jsonl"));

    // In turns, so that a busy moment costs both alike.
    let turns: Vec<_> = (0..SAMPLES).map(|_| [timed(&mut ours), timed(&mut jq)]).collect();
    let [ours, jq] = [0, 1].map(|at| median(turns.iter().map(|turn| turn[at])));
    Row::time(work, ours).against("jq -c .", jq)
}

fn timed(command: &mut Command) -> f64 {
    let started = Instant::now();
    assert!(command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success());
    started.elapsed().as_nanos() as f64
}

/// A session of Claude Code's, with short results and none of the rows that lie between its calls.
/// A real one has far more bytes for each call, which cost `jq` more than they cost us.
fn write_session(scratch: &Scratch, calls: usize) {
    let project = scratch.path("project");
    let mut file = BufWriter::new(File::create(scratch.path("session.jsonl")).unwrap());
    for number in 0..calls {
        let id = format!("toolu_{number:020}");
        let (name, input) = match number % DENIED_EVERY {
            0 => workload::denied(scratch, number / DENIED_EVERY),
            _ => workload::allowed(scratch, number),
        };
        let call = json!({"type": "tool_use", "id": id, "name": name, "input": input});
        let result =
            json!({"type": "tool_result", "tool_use_id": id, "content": "ok\n".repeat(20)});
        for (kind, block) in [("assistant", call), ("user", result)] {
            let row: Value = json!({
                "type": kind,
                "message": {"role": kind, "content": [block]},
                "uuid": format!("{kind}-{number:026}"),
                "timestamp": "2026-11-03T16:54:21.899Z",
                "cwd": project,
                "sessionId": "0587e2ae-dbed-4600-aeec-f014922cd25a",
                "isSidechain": false,
                "version": "2.1.358",
            });
            writeln!(file, "{row}").unwrap();
        }
    }
}
