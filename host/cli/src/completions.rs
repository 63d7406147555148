//! `praisonai completions`.

use anyhow::Result;
use clap_complete::Shell;
use praisonai_host_base::PROGRAM;

use crate::output;

#[derive(clap::Args)]
pub struct Options {
    /// The shell to print the script for
    shell: Shell,
}

pub fn run(options: &Options, mut command: clap::Command) -> Result<()> {
    // The generator panics if a write fails, as it does into a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(options.shell, &mut command, PROGRAM.name(), &mut script);
    output::write(&String::from_utf8(script)?)
}
