//! All or nothing: under a kill, a failing write, and several installs at once.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::Instant;

use super::*;

fn start(scratch: &Scratch, arguments: &[&str]) -> std::process::Child {
    let mut command = scratch.command();
    command.arg("plugins").args(arguments).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().unwrap()
}

/// `kit` installed as `one`, with `two` waiting in its source.
fn with_upgrade() -> Scratch {
    let scratch = user();
    bundle(&scratch, "project/kit", "kit", "one");
    plugins(&scratch, "add kit").success();
    bundle(&scratch, "project/kit", "kit", "two");
    scratch
}

#[test]
fn installs_at_once_lose_nothing() {
    let scratch = user();
    let names: Vec<_> = (0..12).map(|index| format!("kit{index}")).collect();
    for (index, name) in names.iter().enumerate() {
        bundle(&scratch, &format!("project/{name}"), &format!("kit{}", index.min(8)), name);
    }
    let children: Vec<_> = names.iter().map(|name| start(&scratch, &["add", name])).collect();
    let added =
        children.into_iter().filter_map(|mut it| it.wait().unwrap().success().then_some(()));
    assert_eq!(added.count(), 9);
    let lock_file = lock_file(&scratch);
    assert_eq!((lock_file.plugins().len(), lock_file.changed()), (9, vec![]));
}

#[test]
fn a_kill_at_any_moment_leaves_one_whole_version() {
    let scratch = with_upgrade();
    let started = Instant::now();
    assert!(start(&scratch, &["add", "-U", "kit"]).wait().unwrap().success());
    let whole = started.elapsed();
    let temp = scratch.path("temp");
    fs::create_dir(&temp).unwrap();
    for step in 0..40 {
        bundle(&scratch, "project/kit", "kit", &step.to_string());
        let mut command = scratch.command();
        command.args(["plugins", "add", "-U", "kit"]).env("TMPDIR", &temp);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole * step / 40);
        child.kill().unwrap();
        child.wait().unwrap();
        let lock_file = lock_file(&scratch);
        assert_eq!((lock_file.plugins().len(), lock_file.changed()), (1, vec![]));
    }
    bundle(&scratch, "project/kit", "kit", "last");
    let before = said(&scratch, "kit");
    Ran::of(scratch.command().args(["plugins", "add", "-U", "kit"]).env("TMPDIR", &temp)).success();
    assert_eq!(names_in(&scratch.user_plugins()), [".previous", "kit"]);
    assert_eq!(names_in(&scratch.user_plugins().join(".previous/kit")).len(), 1);
    assert_eq!(names_in(&temp), [""; 0]);
    plugins(&scratch, "rollback kit").success();
    assert_eq!(said(&scratch, "kit"), before);
}

#[test]
fn the_next_install_clears_up_after_one_that_died_in_the_middle_of_a_file() {
    let mut scratch = with_upgrade();
    for name in ["a", "b", "c", "d", "e", "f"] {
        bundle(&scratch, &format!("project/{name}"), name, "");
        plugins(&scratch, &format!("add {name}")).success();
    }
    let (user_dir, temp) = (scratch.path("home/.praisonai"), scratch.path("temp"));
    scratch.variables.push(("TMPDIR", temp.display().to_string()));
    let before = names_in(&user_dir);
    // The signal comes as the lock file outgrows one block.
    let line = "ulimit -c 0; ulimit -f 1; praisonai plugins add -U kit";
    assert_ne!(Ran::of(&mut transcript::shell(&scratch, line)).code, 0);
    assert!(names_in(&user_dir) != before && !names_in(&temp).is_empty());
    plugins(&scratch, "add -U kit").success();
    assert_eq!((names_in(&user_dir), names_in(&temp)), (before, vec![]));
    assert!(!scratch.user_plugins().join(".staging").exists());
}

#[test]
fn a_pending_change_counts_only_if_the_disk_shows_it() {
    let scratch = with_upgrade();
    let mut interrupted = lock(&scratch);
    plugins(&scratch, "add -U kit").success();
    let record = &lock(&scratch)["plugins"]["kit"];
    interrupted["pending"] = json!({"folder": "plugins", "file": "kit", "record": record});
    scratch.write(LOCK, interrupted.to_string());
    for (text, changes) in [("two", 0), ("one", 0), ("neither", 1)] {
        scratch.write("home/.praisonai/plugins/kit/commands/say.md", text);
        assert_eq!(lock_file(&scratch).changed().len(), changes, "{text}");
    }
}

#[test]
fn a_plugin_that_was_left_parked_is_put_back() {
    let scratch = with_upgrade();
    let parking = scratch.user_plugins().join(".staging/.parked");
    fs::create_dir_all(&parking).unwrap();
    fs::rename(scratch.user_plugins().join("kit"), parking.join("kit")).unwrap();
    plugins(&scratch, "add kit").exits(1, &["installed already"]);
    assert_eq!(said(&scratch, "kit"), "one");
}

#[test]
fn a_write_that_fails_changes_nothing() {
    let scratch = with_upgrade();
    for name in ["a", "b", "c", "d", "e", "f"] {
        bundle(&scratch, &format!("project/{name}"), name, "");
        plugins(&scratch, &format!("add {name}")).success();
    }
    scratch.configure("enabled: [kit]");
    let before = state(&scratch);
    // No file fits into no block, and all but the lock file into one.
    for (blocks, command) in [(0, "add -U kit"), (1, "add -U kit"), (1, "remove kit -f")] {
        let line = format!("trap '' XFSZ; ulimit -f {blocks}; praisonai plugins {command}");
        Ran::of(&mut transcript::shell(&scratch, &line)).exits(1, &["File too large"]);
        assert!(state(&scratch) == before, "{line}");
    }
    fs::set_permissions(scratch.path(LOCK), fs::Permissions::from_mode(0o444)).unwrap();
    refuses(&scratch, "add -U kit", &["plugins.lock", "read-only"]);
}

#[test]
fn a_lock_file_that_cannot_be_read_is_never_overwritten() {
    let scratch = with_upgrade();
    let clean = fs::read_to_string(scratch.path(LOCK)).unwrap();
    for (text, cause) in [("{", "Repair it"), ("{\"version\": 3}", "Update the host")] {
        scratch.write(LOCK, text);
        refuses(&scratch, "add -U ./kit", &["plugins.lock", cause]);
    }
    scratch.write(LOCK, format!("\u{feff}{}", clean.replace('\n', "\r\n")));
    plugins(&scratch, "add -U").success();
    assert_eq!(said(&scratch, "kit"), "two");
}
