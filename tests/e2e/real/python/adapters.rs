//! Each adapter in its real framework, offline. The scenarios are in `tests/tools/adapters`, and
//! run in one process for each framework, since those are slow to start.

use std::process::Command;

use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::{python, tools};

use crate::real::agents::frameworks::{PRAISONAI_PACKAGES, QUIET, TOGETHER};
use crate::real::agents::offline;

/// Installs `packages`, and then runs `body` offline with a Python that has them.
fn with_python(test: &str, packages: &[&str], body: impl FnOnce(&mut Command)) {
    let interpreter = tools::python(packages).join("python");
    python::package();
    offline::run(&format!("{}::{test}", module_path!()), || {
        let scratch = Scratch::new();
        body(python::command(&scratch, interpreter).envs(QUIET));
    });
}

fn run_scenarios(framework: &str, packages: &[&str]) {
    with_python(framework, packages, |python| {
        // With `-B`, nothing is written beside the sources.
        python.args(["-B", "-m", "unittest", "discover", "-s"]).arg(tools::script("adapters"));
        Ran::of(python.args(["-p", &format!("test_{framework}.py")])).exits(0, &["\nOK"]);
    });
}

#[test]
#[ignore = "installs a framework"]
fn langchain() {
    run_scenarios("langchain", TOGETHER);
}

#[test]
#[ignore = "installs a framework"]
fn openai_agents() {
    run_scenarios("openai_agents", TOGETHER);
}

#[test]
#[ignore = "installs a framework"]
fn praisonai() {
    run_scenarios("praisonai", PRAISONAI_PACKAGES);
}

#[test]
#[ignore = "installs and runs a real model"]
fn a_real_model_is_denied_and_goes_on() {
    // It can't be installed once we are offline.
    tools::install_local_model();
    with_python("a_real_model_is_denied_and_goes_on", TOGETHER, |python| {
        let model = tools::local_model();
        python.arg(tools::script("adapters/local_model.py")).arg(model.url("/v1"));
        let printed = Ran::of(python.env("OPENAI_API_KEY", "dummy")).success();
        assert_mentions(printed, &["Denied by plugin 'offline'"]);
    });
}
