//! Python plugins in our host, as far as they need no `praisonaiagents`.

mod commands;
mod gates;
mod interpreter;
mod running;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use praisonai_tests::scratch::{Ran, Scratch};
use praisonai_tests::{built, python};

/// Leaves the file `ran` in the working directory when it is imported.
const TELLTALE: &str = "open('ran', 'w').close()\n";

fn sentry() -> String {
    fs::read_to_string(built::root().join("tests/fixtures/python/sentry.py")).unwrap()
}

/// A user who has the plugin `sentry`, and a Python with our package.
fn user(config: &str) -> Scratch {
    let mut scratch = Scratch::new();
    scratch.variables.push(("PRAISONAI_PYTHON", python::interpreter().display().to_string()));
    scratch.variables.push(("PYTHONPATH", python::package().display().to_string()));
    scratch.write(scratch.user_plugins().join("sentry.py"), sentry());
    scratch.configure(config);
    scratch
}

/// Makes a virtual environment that has our package and the package `acme`, and returns its Python.
fn environment(scratch: &Scratch, entry_points: &str) -> PathBuf {
    let mut venv = Command::new(python::interpreter());
    Ran::of(venv.args(["-m", "venv", "--without-pip"]).arg(scratch.path("venv"))).success();
    let version = fs::read_dir(scratch.path("venv/lib")).unwrap().next().unwrap().unwrap();
    let packages = version.path().join("site-packages");
    scratch.write(packages.join("ours.pth"), python::package().display().to_string());
    scratch.write(packages.join("acme.py"), sentry());
    let listing =
        format!("[console_scripts]\nacme = acme:main\n\n[praisonai.plugins]\n{entry_points}");
    scratch.write(packages.join("acme_guards-2.1.dist-info/entry_points.txt"), listing);
    scratch.path("venv/bin/python")
}

fn script(scratch: &Scratch, path: &str, body: &str) -> PathBuf {
    let path = scratch.write(path, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    path
}

fn plugins(scratch: &Scratch, line: &str) -> Ran {
    scratch.run(["plugins"].into_iter().chain(line.split(' ')))
}

/// Puts a shell command to the guards.
fn judge(scratch: &Scratch, command: &str) -> Ran {
    scratch.run(crate::managed::emit(command))
}

#[track_caller]
fn assert_guarded(scratch: &Scratch) {
    let ran = judge(scratch, "refuse");
    assert!(ran.code != 0 && format!("{ran:?}").contains("it gave no reason"), "{ran:?}");
    judge(scratch, "ls").success();
}
