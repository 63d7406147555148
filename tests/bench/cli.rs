//! Listing, loading and scanning, each as a whole process.

use std::ffi::OsStr;

use praisonai_tests::bundle_set::BundleSet;
use praisonai_tests::samples::install_copies;
use praisonai_tests::scratch::Scratch;
use serde_json::Value;

use crate::peers::Peers;
use crate::report::{Row, Unit};
use crate::timing::{self, Cost};

const MILLISECOND: f64 = 1e6;
const MEBIBYTE: f64 = 1024.0 * 1024.0;

pub fn rows(peers: &Peers) -> Vec<Row> {
    let praisonai = |pointer, unit| peers.hooks(pointer).map(|figure| figure * unit);
    let ([list, list_memory], load) = libraries(100);
    let mut rows = vec![
        list.against("PraisonAI", praisonai("/cli_list_100/wall_ms", MILLISECOND)).target(30.0),
        list_memory.against("PraisonAI", praisonai("/cli_list_100/peak_rss_mib", MEBIBYTE)),
        load.against("PraisonAI", praisonai("/discover_and_load_100/wall_ms", MILLISECOND))
            .target(4.0),
    ];

    let scratch = Scratch::new();
    let set = BundleSet::generate(&scratch.path("bundles"), 730);
    let [scan, scan_memory] = bundles(&scratch, &set);
    let folders = set.folders.iter().map(|folder| folder.as_os_str());
    let theirs = peers.run([OsStr::new("bundles")].into_iter().chain(folders));
    let openhands = |key, unit| theirs.as_ref().map(|it: &Value| it[key].as_f64().unwrap() * unit);
    rows.push(scan.against("OpenHands", openhands("load_ms", MILLISECOND)).target(20.0));
    rows.push(scan_memory.against("OpenHands", openhands("peak_rss_mib", MEBIBYTE)).target(5.0));

    for (listing, load) in [1, 1000].map(libraries) {
        rows.extend(listing.into_iter().chain([load]));
    }
    let scratch = Scratch::new();
    rows.extend(bundles(&scratch, &BundleSet::generate(&scratch.path("bundles"), 7000)));
    rows
}

/// The rows of listing `count` libraries, and that of loading them.
fn libraries(count: usize) -> ([Row; 2], Row) {
    let scratch = Scratch::new();
    install_copies(&scratch, "reader", count, "");
    let run = |arguments: &[&str]| {
        let mut command = scratch.command();
        timing::process(command.args(arguments).env("XDG_CACHE_HOME", scratch.path("cache")))
    };
    let list = run(&["plugins", "list", "--json"]);
    assert_eq!(entries(&list).iter().filter(|it| it["enabled"] == true).count(), count);
    let load = run(&["plugins", "emit", "before_tool"]);
    assert_eq!(load.stdout.matches("proceed").count(), count);
    (
        time_and_memory(format!("plugins list --json, {count} plugins"), &list),
        Row::time(format!("discover, check and load {count} libraries"), load.nanoseconds),
    )
}

fn bundles(scratch: &Scratch, set: &BundleSet) -> [Row; 2] {
    let scan = timing::process(scratch.command().args(["plugins", "scan", "--json", "../bundles"]));
    let skills = |entry: &Value| entry["skills"].as_array().unwrap().len();
    assert_eq!(entries(&scan).iter().map(skills).sum::<usize>(), set.skills);
    time_and_memory(format!("plugins scan --json, {} bundles", set.folders.len()), &scan)
}

fn entries(cost: &Cost) -> Vec<Value> {
    serde_json::from_str(&cost.stdout).unwrap()
}

fn time_and_memory(work: String, cost: &Cost) -> [Row; 2] {
    let memory = Row::new(format!("{work}: peak memory"), cost.bytes, Unit::Bytes);
    [Row::time(work, cost.nanoseconds), memory]
}
