//! `cargo xtask test`.

use std::{env, thread};

use anyhow::Result;

use crate::cargo::{self, Profile};
use crate::plugins;

#[derive(clap::Args)]
pub struct Options {
    /// Run the tests against real models, MCP peers and toolchains, which are installed first
    #[arg(long)]
    real: bool,
    /// Run the tests that install the product and use it with the checkout gone
    #[arg(long, conflicts_with = "real")]
    install: bool,
    /// Run only the end-to-end tests whose names contain this
    filter: Option<String>,
}

pub fn run(options: &Options) -> Result<()> {
    prepare(Profile::Debug)?;
    let mut test = cargo::cargo("test");
    test.args(["--workspace", "--no-fail-fast"]).env("XTASK_PREPARED", "1");
    // Many tests wait for a process or a timeout, so one thread for each core would leave some idle.
    if env::var_os("RUST_TEST_THREADS").is_none() {
        test.env("RUST_TEST_THREADS", (2 * thread::available_parallelism()?.get()).to_string());
    }
    // The slow suites are ignored tests in modules of their own, and take one core each.
    let suite = [(options.real, "real::"), (options.install, "install::")];
    let suite = suite.into_iter().find_map(|(wanted, module)| wanted.then_some(module));
    match (suite, options.filter.as_deref()) {
        (Some(module), filter) => {
            let filter = format!("{module}{}", filter.unwrap_or_default());
            test.args(["--test", "e2e", "--", "--ignored", "--test-threads=1", &filter])
        }
        (None, Some(filter)) => test.args(["--test", "e2e", "--", filter]),
        (None, None) => &mut test,
    };
    cargo::run(&mut test)
}

/// Builds the binary, the plugins and the fixtures.
pub fn prepare(profile: Profile) -> Result<()> {
    plugins::build(profile, &profile.plugins_dir())?;
    plugins::build_fixtures(profile, &profile.plugins_dir())?;
    build_binary(profile)
}

/// The command and the Python module. With `--workspace`, features resolve as they do for the tests, so nothing is compiled twice.
pub fn build_binary(profile: Profile) -> Result<()> {
    cargo::run(cargo::cargo("build").args([
        "--workspace",
        "--lib",
        "--bin",
        "praisonai",
        "--profile",
        profile.name(),
    ]))
}
