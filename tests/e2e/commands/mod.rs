//! The `plugins` commands, through the real binary.

mod faults;
mod inspecting;
mod switching;
#[cfg(unix)]
mod transcripts;

use std::path::{Path, PathBuf};

use praisonai_tests::built;
use praisonai_tests::scratch::{Ran, Scratch};
use serde_json::Value;

/// Runs `praisonai plugins` with the words of `line`.
fn plugins(scratch: &Scratch, line: &str) -> Ran {
    with_vars(scratch, &[], line)
}

fn with_vars(scratch: &Scratch, variables: &[(&str, &str)], line: &str) -> Ran {
    Ran::of(scratch.command().arg("plugins").args(line.split(' ')).envs(variables.iter().copied()))
}

fn json(ran: Ran) -> Value {
    serde_json::from_str(&ran.success()).unwrap()
}

/// The first entry of `plugins list` with this name.
fn listed(scratch: &Scratch, name: &str) -> Value {
    let entries = json(plugins(scratch, "list --json"));
    entries.as_array().unwrap().iter().find(|entry| entry["name"] == name).unwrap().clone()
}

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(path).unwrap()
}

fn bundle_cases() -> PathBuf {
    built::root().join("tests/fixtures/bundle-cases")
}

/// Configures `probe` to create the returned file when it starts, with more YAML under `plugins`.
fn watch_probe(scratch: &Scratch, more: &str) -> PathBuf {
    let journal = scratch.path("journal");
    scratch.configure(&format!("probe: {{journal: {}}}\n{more}", serde_json::json!(journal)));
    journal
}
