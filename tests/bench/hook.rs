//! `praisonai hook`, as a whole process.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::ptr;
use std::time::Instant;

use praisonai_tests::samples::install_copies;
use praisonai_tests::scratch::{Ran, Scratch};
use praisonai_tests::tools;
use serde_json::{Value, json};

use crate::peers::Peers;
use crate::report::Row;
use crate::timing::median;
use crate::workload;

const SAMPLES: usize = 101;

pub fn rows(peers: &Peers) -> Vec<Row> {
    with_rules(peers).into_iter().chain(with_libraries()).collect()
}

fn with_rules(peers: &Peers) -> Vec<Row> {
    let (usual, large) = (workload::user_with(200), workload::user_with(2_000));
    let shell = |command: String| ("Bash".to_owned(), json!({"command": command}));
    let script = |lines: usize| {
        let calls = (0..).map(|number| workload::allowed(&usual, number).1);
        let commands = calls.filter_map(|input| Some(input["command"].as_str()?.to_owned()));
        // A script with over 64 runners, such as `python3 -m`, is opaque.
        let commands = commands.filter(|it| !it.contains("python3") && !it.starts_with("cd "));
        shell(Vec::from_iter(commands.take(lines)).join("\n"))
    };
    let write = |bytes: usize| {
        let (path, content) = (usual.path("project/src/new.rs"), "a line\n".repeat(bytes / 7));
        ("Write".to_owned(), json!({"file_path": path, "content": content}))
    };
    let allowed = || shell("cargo test orders::totals 2>&1 | tail -20".into());
    let denied = shell("cd infra && terraform destroy -target=module.cache".into());

    let termaxa = peers.are_wanted().then(|| tools::cargo("termaxa", "0.21.7"));
    // It has its own 220 rules, and an empty `PATH` so that it starts no program for a preview.
    let mut termaxa = termaxa.map(|program| {
        let command = |name: &str| {
            let mut command = Command::new(&program);
            command.arg(name).current_dir(usual.path("project")).env_clear();
            command.env("HOME", usual.path("home")).env("PATH", "");
            command
        };
        Ran::of(&mut command("init")).success();
        command("hook")
    });
    let mut row = |work: &str, scratch: &Scratch, (name, input): (String, Value), code: i32| {
        // termaxa's own rules stop the long scripts, so its time would be for other work.
        let is_script = input["command"].as_str().is_some_and(|it| it.contains('\n'));
        let event = event(scratch, "event.json", &name, input);
        let mut ours = scratch.command();
        ours.args(["hook", "--agent", "claude-code"]);
        let mut theirs = termaxa.as_mut().filter(|_| ptr::eq(scratch, &usual) && !is_script);
        let time = |command: &mut Command| {
            let (nanoseconds, output) = timed(command, &event);
            assert_eq!(output.status.code(), Some(code), "{work}: {output:?}");
            nanoseconds
        };
        // In turns, so that a busy moment costs both alike.
        let turn = |_| (time(&mut ours), theirs.as_deref_mut().map(time));
        let (ours, theirs): (Vec<_>, Vec<_>) = (0..SAMPLES).map(turn).unzip();
        let theirs = theirs.into_iter().collect::<Option<Vec<_>>>();
        Row::time(format!("hook, {work}"), median(ours.into_iter()))
            .against("termaxa", theirs.map(|times| median(times.into_iter())))
    };
    vec![
        row("200 rules, an allowed command", &usual, allowed(), 0).target(2.0),
        row("200 rules, a denied command", &usual, denied, 2).target(2.0),
        row("200 rules, writing 100 KB", &usual, write(100_000), 0),
        row("200 rules, writing 1 MB", &usual, write(1_000_000), 0),
        row("200 rules, a script of 200 lines", &usual, script(200), 0),
        row("200 rules, a script of 2,000 lines", &usual, script(2_000), 0),
        row("2,000 rules, an allowed command", &large, allowed(), 0),
    ]
}

/// Writes the event that Claude Code sends before a call.
fn event(scratch: &Scratch, file: &str, tool: &str, input: Value) -> PathBuf {
    let event = json!({
        "hook_event_name": "PreToolUse",
        "session_id": "0587e2ae-dbed-4600-aeec-f014922cd25a",
        "cwd": scratch.path("project"),
        "tool_name": tool,
        "tool_input": input,
    });
    scratch.write(file, event.to_string())
}

fn with_libraries() -> Vec<Row> {
    let scratch = Scratch::new();
    install_copies(&scratch, "reader", 5, "");
    let event = |city: &str, bytes: usize| {
        let input = json!({"city": city, "content": "a line\n".repeat(bytes / 7)});
        event(&scratch, &format!("{city}-{bytes}.json"), "mcp__weather__report", input)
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
