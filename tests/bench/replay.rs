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

const CALLS: usize = 100_000;
const RULES: usize = 200;
/// One call in so many breaks a rule.
const DENIED_EVERY: usize = 100;
const SAMPLES: usize = 3;

pub fn rows(_: &Peers) -> Vec<Row> {
    let scratch = Scratch::new();
    let rules = (0..RULES).map(|number| match number % 4 {
        0 => json!({"write": format!("generated{number}/")}),
        1 => json!({"read": format!("*.key{number}")}),
        2 => json!({"run": format!("git sub{number} --force")}),
        _ => json!({"run": format!("tool{number} *")}),
    });
    let policy = json!({"deny": Vec::from_iter(rules)});
    scratch.configure(&format!("enabled: [tool_policy]\ntool_policy: {policy}"));
    write_session(&scratch);

    let mut ours = scratch.command();
    ours.args(["replay", "session.jsonl"]);
    let printed = Ran::of(&mut ours).success();
    let totals = format!("{CALLS} tool calls from 1 file. {} would", CALLS / DENIED_EVERY);
    assert!(printed.contains(&totals), "{:?}", printed.lines().last());
    let mut jq = tools::program("jq", "jq");
    jq.args(["-c", "."]).arg(scratch.path("project/session.jsonl"));

    // In turns, so that a busy moment costs both alike.
    let turns: Vec<_> = (0..SAMPLES).map(|_| [timed(&mut ours), timed(&mut jq)]).collect();
    let [ours, jq] = [0, 1].map(|at| median(turns.iter().map(|turn| turn[at])));
    vec![Row::time("replay, 100,000 calls, 200 rules", ours).against("jq -c .", jq).target(2.0)]
}

fn timed(command: &mut Command) -> f64 {
    let started = Instant::now();
    assert!(command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success());
    started.elapsed().as_nanos() as f64
}

/// A session of Claude Code's, with short results and none of the rows that lie between its calls.
/// A real one has far more bytes for each call, which cost `jq` more than they cost us.
fn write_session(scratch: &Scratch) {
    let project = scratch.path("project");
    let mut file = BufWriter::new(File::create(project.join("session.jsonl")).unwrap());
    for number in 0..CALLS {
        let (id, path) = (format!("toolu_{number:020}"), project.join(format!("src/m{number}.rs")));
        let shell = |command: String| ("Bash", json!({"command": command}));
        let (name, input) = match number % 5 {
            _ if number % DENIED_EVERY == 0 => shell(format!("tool3 --run {number}")),
            0 => shell(format!("cargo test case_{number} 2>&1 | tail -20")),
            1 => shell(format!("git add src/m{number}.rs && git commit -m 'Fix {number}'")),
            2 => shell(format!("grep -n 'fn f{number}' src/lib.rs")),
            3 => ("Read", json!({"file_path": path})),
            _ => ("Edit", json!({"file_path": path, "old_string": "a + b", "new_string": "a - b"})),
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
