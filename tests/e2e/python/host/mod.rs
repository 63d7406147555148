//! The host in Python. Each test runs the `unittest` module of its name, which lies beside this file.

use praisonai_tests::scratch::{Ran, Scratch};
use praisonai_tests::{built, python};

fn run(module: &str) {
    let scratch = Scratch::new();
    let mut python = python::command(&scratch, python::interpreter());
    python.env("LIBRARIES", built::library("hazard").parent().unwrap());
    python.env("PYTHONDONTWRITEBYTECODE", "1");
    python.arg(built::root().join("tests/e2e/python/host").join(module));
    let ran = Ran::of(&mut python);
    assert!(ran.code == 0 && !ran.stderr.contains("Ran 0 tests"), "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn a_guarded_function_passes_the_hooks() {
    run("guarded.py");
}

#[test]
fn any_object_is_shown_to_guards_and_comes_back_whole() {
    run("objects.py");
}

#[test]
fn functions_are_hooks_and_tools() {
    run("functions.py");
}

#[test]
fn each_message_of_a_conversation_is_judged_once() {
    run("conversations.py");
}

#[test]
fn the_users_config_and_plugins_apply() {
    run("config.py");
}

#[test]
fn threads_loops_forks_and_the_end_of_the_process_are_safe() {
    run("processes.py");
}
