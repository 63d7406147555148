//! How soon a running host follows, and what a reload leaves behind.

use std::fs;
use std::time::{Duration, Instant};

use praisonai_tests::bundle_set::BundleSet;
use praisonai_tests::mcp_client::McpClient;
use praisonai_tests::scratch::Scratch;

use crate::peers::Peers;
use crate::report::{Row, Unit};
use crate::timing::median;

const RELOADS: usize = 30;
const SECOND: f64 = 1e9;

pub fn rows(_: &Peers) -> Vec<Row> {
    let scratch = Scratch::new();
    let size = scratch.install("probe").metadata().unwrap().len() as f64;
    let promised = |work: &str, time| Row::time(work, time).against("a second", SECOND).target(1.0);
    let configure = |round| {
        scratch.configure(&format!("enabled: [probe]\nprobe: {{greeting: v{round}}}"));
    };
    let start = |flags: &[&str]| McpClient::start(scratch.command().arg("mcp").args(flags));
    configure(0);

    let mut host = start(&[]);
    let mut rows = vec![promised(
        "Reload: from `plugins reload` to the client's notice",
        delay(&mut host, 9, |round| {
            configure(round);
            scratch.run(["plugins", "reload"]).success();
        }),
    )];

    host = start(&["--watch"]);
    let before = cfg!(target_os = "linux").then(|| memory(&host));
    rows.push(promised("Reload: from an edit to the notice", delay(&mut host, RELOADS, configure)));
    for (kind, before) in ["resident", "private"].into_iter().zip(before.into_iter().flatten()) {
        let kept = (memory(&host)[usize::from(kind == "private")] - before) / RELOADS as f64;
        let work = format!("Reload: {kind} memory kept by restarting an in-process plugin");
        rows.push(Row::new(work, kept, Unit::Bytes).against("its file", size));
    }

    drop(host);
    // They are watched because of where they lie, whether they are enabled or not.
    BundleSet::generate(&scratch.user_plugins(), 730);
    host = start(&["--watch"]);
    rows.push(promised(
        "Reload: the same edit, watching 730 bundles",
        delay(&mut host, 5, configure),
    ));
    rows
}

/// Each round makes a change, after a pause that lands it elsewhere between two of the host's looks.
fn delay(host: &mut McpClient, rounds: usize, change: impl Fn(usize)) -> f64 {
    median((1..=rounds).map(|round| {
        std::thread::sleep(Duration::from_millis(round as u64 * 37 % 100));
        let started = Instant::now();
        change(round);
        host.await_reload();
        let elapsed = started.elapsed();
        assert_eq!(host.call("greet", r#"{"name": "x"}"#).unwrap(), format!("v{round} x!"));
        elapsed.as_nanos() as f64
    }))
}

/// Resident bytes, and those of them that no file backs.
fn memory(host: &McpClient) -> [f64; 2] {
    let status = fs::read_to_string(format!("/proc/{}/status", host.pid())).unwrap();
    ["VmRSS:", "RssAnon:"].map(|field| {
        let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() * 1024.0
    })
}
