//! Builds, demonstrates, tests and times the workspace.

mod bench;
mod cargo;
mod demo;
mod dist;
mod plugins;
mod test;
mod wheel;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

use cargo::Profile;

#[derive(Parser)]
#[command(name = "cargo xtask", bin_name = "cargo xtask")]
enum Task {
    /// Build every crate in plugins/ as a loadable library, and package the examples
    BuildPlugins {
        /// Optimise them
        #[arg(long)]
        release: bool,
        /// Where to put them [default: target/plugins/debug or release]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Load the examples from a scratch folder, and call a tool through them
    Demo,
    /// Build what the tests need, and run them
    Test(test::Options),
    /// Time the product
    Bench(bench::Options),
    /// Build the command's release archive
    Dist(dist::Options),
    /// Build the Python package, with the command in it
    Wheel(wheel::Options),
    /// Build the binary, the plugins and the fixtures that the tests use
    #[command(hide = true)]
    Prepare,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::BuildPlugins { release, out } => {
            let profile = if release { Profile::Release } else { Profile::Debug };
            let out = out.unwrap_or_else(|| profile.plugins_dir());
            plugins::build(profile, &out)?;
            eprintln!(
                "To use the examples, copy {} into a plugin folder.",
                out.join("examples").display()
            );
            Ok(())
        }
        Task::Demo => demo::run(),
        Task::Test(options) => test::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Dist(options) => dist::run(&options),
        Task::Wheel(options) => wheel::run(&options),
        Task::Prepare => test::prepare(Profile::Debug),
    }
}
