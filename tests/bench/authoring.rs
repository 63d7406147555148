//! How long an author waits for the compiler.

use std::time::Instant;

use praisonai_tests::scratch::{Ran, Scratch};

use crate::peers::Peers;
use crate::report::Row;
use crate::timing;

pub fn rows(_: &Peers) -> Vec<Row> {
    let scratch = Scratch::new();
    let template = scratch.run(["plugins", "template", "notes", "--with-hook"]).success();
    let mut edits = 0;
    let mut after_an_edit = |subcommand: &str| {
        edits += 1;
        scratch.write("project/notes.rs", format!("{template}const _: u32 = {edits};\n"));
        let mut command = scratch.command();
        command
            .args(["plugins", subcommand, "notes.rs"])
            .env("XDG_CACHE_HOME", scratch.path("cache"));
        let started = Instant::now();
        Ran::of(&mut command).exits(0, &["Compiling plugin 'notes'"]);
        started.elapsed().as_nanos() as f64
    };
    let first = after_an_edit("build");
    let [build, test] =
        ["build", "test"].map(|it| timing::median((0..5).map(|_| after_an_edit(it))));
    vec![
        Row::time("plugins build of the template, on an empty cache", first),
        Row::time("plugins build, after an edit", build).against("2 s", 2e9).target(1.0),
        Row::time("plugins test, after an edit", test),
    ]
}
