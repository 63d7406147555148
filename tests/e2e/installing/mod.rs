//! `add`, `install`, `remove`, `marketplace` and `search`, with real git repositories.

mod archives;
mod atomicity;
mod downloads;
mod gate;
mod git;
mod marketplaces;
mod native;
mod removing;
mod shipping;
mod signatures;
mod sources;
mod syncing;
mod upgrades;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use praisonai_host::install::LockFile;
use praisonai_tests::scratch::{Ran, Scratch};
use praisonai_tests::transcript;
use serde_json::{Value, json};

const LOCK: &str = "home/.praisonai/plugins.lock";

/// A user for whom `github.com` is the folder `hub`, and who can reach nothing else.
fn user() -> Scratch {
    let scratch = Scratch::new();
    let hub = scratch.path("hub");
    let config = format!(
        "[url \"file://{0}/\"]\ninsteadOf = https://github.com/\ninsteadOf = git@github.com:\n\
         insteadOf = https://me:secret@github.com/\n\
         [protocol]\nallow = never\n[protocol \"file\"]\nallow = always\n",
        hub.display()
    );
    scratch.write("home/.gitconfig", config);
    scratch
}

/// Runs `praisonai plugins` with the rest of a shell line.
fn plugins(scratch: &Scratch, line: &str) -> Ran {
    Ran::of(&mut transcript::shell(scratch, &format!("praisonai plugins {line}")))
}

/// Writes a bundle with one command, whose text is `text`.
fn bundle(scratch: &Scratch, dir: &str, name: &str, text: &str) {
    scratch.write(format!("{dir}/.claude-plugin/plugin.json"), json!({"name": name}).to_string());
    scratch.write(format!("{dir}/commands/say.md"), text);
}

/// The text of that command in an installed bundle.
fn said(scratch: &Scratch, name: &str) -> String {
    fs::read_to_string(scratch.user_plugins().join(name).join("commands/say.md")).unwrap()
}

fn git(scratch: &Scratch, dir: &str, arguments: &[&str]) -> String {
    let mut git = Command::new("git");
    git.args(arguments).current_dir(scratch.path(dir)).env("GIT_CONFIG_GLOBAL", "/dev/null");
    for role in ["AUTHOR", "COMMITTER"] {
        for (field, value) in [("NAME", "t"), ("EMAIL", "t@t"), ("DATE", "2020-01-01T00:00:00Z")] {
            git.env(format!("GIT_{role}_{field}"), value);
        }
    }
    Ran::of(&mut git).success().trim().into()
}

/// Commits all of `dir`, and returns the commit, which depends on the files alone.
fn commit(scratch: &Scratch, dir: &str) -> String {
    git(scratch, dir, &["init", "--initial-branch=main"]);
    git(scratch, dir, &["add", "--all"]);
    git(scratch, dir, &["commit", "--message=change"]);
    git(scratch, dir, &["rev-parse", "HEAD"])
}

fn lock(scratch: &Scratch) -> Value {
    serde_json::from_slice(&fs::read(scratch.path(LOCK)).unwrap()).unwrap()
}

fn lock_file(scratch: &Scratch) -> LockFile {
    LockFile::read(&scratch.environment()).unwrap()
}

fn names_in(dir: &Path) -> Vec<String> {
    let entries = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = entries.map(|name| name.into_string().unwrap()).collect();
    names.sort();
    names
}

/// Every file below the user's folder with its bytes, but for the empty ones that are locked.
fn state(scratch: &Scratch) -> BTreeMap<PathBuf, Vec<u8>> {
    fn walk(dir: &Path, files: &mut BTreeMap<PathBuf, Vec<u8>>) {
        for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                walk(&path, files);
            } else if !path.ends_with(".install.lock") && !path.ends_with(".config.lock") {
                files.insert(path.clone(), fs::read(path).unwrap());
            }
        }
    }
    let mut files = BTreeMap::new();
    walk(&scratch.path("home/.praisonai"), &mut files);
    files
}

/// Asserts that the command fails with each of `phrases`, and changes nothing.
#[track_caller]
fn refuses(scratch: &Scratch, line: &str, phrases: &[&str]) {
    let before = state(scratch);
    plugins(scratch, line).exits(1, phrases);
    assert!(state(scratch) == before, "`{line}` changed the user's folder");
}

#[test]
fn the_manuals_examples_run() {
    let scratch = user();
    let review = "hub/acme/tools.git/plugins/review";
    bundle(&scratch, review, "review", "Review $ARGUMENTS");
    let hook = json!({"type": "command", "command": "${CLAUDE_PLUGIN_ROOT}/check.sh"});
    let hooks = json!({"hooks": {"PreToolUse": [{"hooks": [hook]}]}});
    scratch.write(format!("{review}/hooks/hooks.json"), hooks.to_string());
    let script = scratch.write(format!("{review}/check.sh"), "#!/bin/sh\n");
    fs::set_permissions(script, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    bundle(&scratch, "hub/acme/tools.git/plugins/changelog", "changelog", "Write it");
    let entry = |name: &str, about: &str| json!({"name": name, "version": "1.0.0", "description": about, "source": format!("./plugins/{name}")});
    let entries = [entry("review", "Reviews a diff"), entry("changelog", "Writes release notes")];
    let catalogue = json!({"name": "acme", "plugins": entries});
    scratch.write("hub/acme/tools.git/.claude-plugin/marketplace.json", catalogue.to_string());
    commit(&scratch, "hub/acme/tools.git");
    transcript::check(&scratch, "docs/installing.md");
}

#[test]
fn each_flag_prints_what_the_snapshot_shows() {
    let scratch = user();
    for library in ["calculator", "safety_guardrail", "probe"] {
        scratch.install_into(&scratch.path("project"), library);
    }
    scratch.write("project/notes.rs", include_str!("../../fixtures/single-files/notes.rs"));
    transcript::check(&scratch, "tests/e2e/installing/snapshot.md");
}
