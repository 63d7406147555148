//! `praisonai hook`, as a whole process.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Output};
use std::time::Instant;

use praisonai_tests::samples::install_copies;
use praisonai_tests::scratch::{Ran, Scratch};
use serde_json::json;

use crate::peers::Peers;
use crate::report::Row;
use crate::timing::median;

const SAMPLES: usize = 101;

pub fn rows(_: &Peers) -> Vec<Row> {
    let scratch = Scratch::new();
    install_copies(&scratch, "reader", 5, "");
    let event = |city: &str, bytes: usize| {
        let input = json!({"city": city, "content": "a line\n".repeat(bytes / 7)});
        let event = json!({
            "hook_event_name": "PreToolUse",
            "cwd": scratch.path("project"),
            "tool_name": "mcp__weather__report",
            "tool_input": input,
        });
        scratch.write(format!("{city}-{bytes}.json"), event.to_string())
    };
    let mut ours = scratch.command();
    ours.arg("hook");
    assert_eq!(
        timed(&mut ours, &event("Atlantis", 0)).1.status.code(),
        Some(2),
        "no guard is wired"
    );

    // `python3` may be a version manager's shim, which is slower than the interpreter.
    let found = Ran::of(Command::new("python3").args(["-c", "import sys; print(sys.executable)"]));
    let mut python = Command::new(found.success().trim());
    python.args(["-c", "pass"]).env_clear();

    let (small, large) = (event("Paris", 0), event("Paris", 1_000_000));
    let time = |command: &mut Command, stdin: &Path| {
        let (nanoseconds, output) = timed(command, stdin);
        assert!(output.status.success(), "{output:?}");
        nanoseconds
    };
    // In turns, so that a busy moment costs all alike.
    let turn = |_| [time(&mut ours, &small), time(&mut ours, &large), time(&mut python, &small)];
    let turns: Vec<_> = (0..SAMPLES).map(turn).collect();
    let [small, large, python] = [0, 1, 2].map(|at| median(turns.iter().map(|turn| turn[at])));
    vec![
        Row::time("hook, 5 libraries", small).against("python3 -c pass", python).target(2.0),
        Row::time("hook, 5 libraries, 1 MB event", large).against("python3 -c pass", python),
    ]
}

fn timed(command: &mut Command, stdin: &Path) -> (f64, Output) {
    command.stdin(File::open(stdin).unwrap());
    let started = Instant::now();
    let output = command.output().unwrap();
    (started.elapsed().as_nanos() as f64, output)
}
