//! `praisonai plugins`.

mod call;
mod list;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List every plugin, without running any
    List(list::Options),
    /// Run a tool through all the hooks, and print its result
    Call(call::Options),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::List(options) => list::run(&options),
            Self::Call(options) => call::run(&options),
        }
    }
}
