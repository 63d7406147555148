//! Runs the examples of a Markdown page as a user would type them.
//!
//! In a `console` block, each line after `$ ` runs in a shell, and must print the lines below it:
//! stdout and stderr together, and then `[exit N]` unless it succeeded. A block with
//! `title="PATH"` is written to that file. `BLESS=1` rewrites the page with what was printed.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use regex::{Captures, Regex};

use crate::built;
use crate::scratch::{Ran, Scratch};

/// Runs `page`, a path in the workspace. The home is shown as `~`, and the project as `/project`.
pub fn check(scratch: &Scratch, page: &str) {
    let path = built::root().join(page);
    let written = fs::read_to_string(&path).unwrap();
    let blocks = Regex::new(r#"(?ms)^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$"#).unwrap();
    let mut mismatches = Vec::new();
    let ran = blocks.replace_all(&written, |block: &Captures<'_>| {
        if let Some(file) = block.get(2).map(|title| title.as_str()) {
            let below = file.strip_prefix("~/").map_or(("project", file), |file| ("home", file));
            scratch.write(Path::new(below.0).join(below.1), &block[3]);
        }
        if &block[1] != "console" {
            return block[0].to_owned();
        }
        let examples = format!("\n{}", &block[3]);
        let examples = examples.split("\n$ ").skip(1).map(|example| {
            let (line, expected) = example.split_once('\n').unwrap_or((example, ""));
            let printed = run(scratch, line);
            if essence(&printed) != essence(expected) {
                mismatches
                    .push(format!("$ {line}\n--- expected\n{expected}\n--- printed\n{printed}"));
            }
            format!("$ {line}\n{printed}")
        });
        format!("```console\n{}```", examples.collect::<String>())
    });
    assert!(ran.contains("```console\n$ "), "{page} has no example");
    if mismatches.is_empty() {
        return;
    }
    assert!(env::var_os("BLESS").is_some(), "{page} is out of date:\n{}", mismatches.join("\n"));
    fs::write(path, ran.as_bytes()).unwrap();
}

/// A shell that runs `line` where [`Scratch::command`] runs, with the binary on its `PATH`.
pub fn shell(scratch: &Scratch, line: &str) -> Command {
    let binary = scratch.command();
    let folders = built::binary().parent().map(Path::to_owned).into_iter();
    let path = binary.get_envs().find(|(name, _)| *name == "PATH").and_then(|(_, path)| path);
    let path = path.unwrap_or_default();
    let mut shell = Command::new("sh");
    shell.args(["-c", line]).current_dir(scratch.path("project")).env_clear();
    shell.envs(binary.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.env("PATH", env::join_paths(folders.chain(env::split_paths(path))).unwrap());
    shell
}

fn run(scratch: &Scratch, line: &str) -> String {
    // Whether a build is needed depends on what earlier runs left in the cache.
    // The pages also leave out the lines that name the guards which a front never calls.
    let progress = Regex::new(
        r"(?m)^(Compiling plugin|Waiting for another plugin build|warning: .* never fires\.).*\n",
    )
    .unwrap();
    let ran = Ran::of(&mut shell(scratch, &format!("exec 2>&1; {line}")));
    let [home, project] = ["home", "project"].map(|it| scratch.path(it).display().to_string());
    let printed =
        progress.replace_all(&ran.stdout, "").replace(&home, "~").replace(&project, "/project");
    if ran.code == 0 { printed } else { format!("{printed}[exit {}]\n", ran.code) }
}

/// Without what varies between machines: times, ids, the kind of library, and the widths of columns.
fn essence(text: &str) -> String {
    static VARYING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#" +\d+\.\d(ns|µs|ms|s) +|"elapsed_ns": \d+|_[2-5][a-z0-9]{11}\]|\.(so|dylib)\b|[─═]+|\b +| +│"#)
            .unwrap()
    });
    // A page may leave out the id that a denial's message ends with.
    static RECORDS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r" \(record \w{12}\)|(?m:^)\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d  \w{12})?").unwrap()
    });
    VARYING.replace_all(&RECORDS.replace_all(text.trim_end(), ""), " ").into_owned()
}
