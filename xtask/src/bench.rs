//! `cargo xtask bench`.

use anyhow::Result;

use crate::cargo::{self, Profile};
use crate::test;

#[derive(clap::Args)]
pub struct Options {
    /// Also install and time the systems that we are compared with
    #[arg(long)]
    peers: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Run only these groups, such as `dispatch`
    groups: Vec<String>,
}

pub fn run(options: &Options) -> Result<()> {
    test::prepare(Profile::Release)?;
    cargo::run(
        cargo::cargo("bench")
            .args(["--workspace", "--bench", "speed", "--profile", "release", "--"])
            .args(options.peers.then_some("--peers"))
            .args(options.json.then_some("--json"))
            .args(&options.groups)
            .env("XTASK_PREPARED", "1")
            .env_remove("RUST_BACKTRACE"),
    )
}
