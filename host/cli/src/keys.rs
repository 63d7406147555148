//! `praisonai keys`.

use std::path::PathBuf;

use anyhow::Result;
use praisonai_host_gateway::KeysFile;

use crate::output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create a token for a person, and print it. The file keeps only its hash
    Add(Person),
    /// Revoke a person's token
    Revoke(Person),
    /// List the people who have a token
    List(File),
}

#[derive(clap::Args)]
pub struct Person {
    /// The person's name, which plugins see as `sender`
    name: String,
    #[command(flatten)]
    file: File,
}

#[derive(clap::Args)]
pub struct File {
    /// The file that `serve --keys` reads
    #[arg(long, value_name = "FILE")]
    keys: PathBuf,
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Add(Person { name, file }) => {
                let token = KeysFile::new(file.keys).add(&name)?;
                output::note(format_args!("Give this token to {name}. It can't be shown again."));
                output::line(token)
            }
            Self::Revoke(Person { name, file }) => {
                KeysFile::new(file.keys).revoke(&name)?;
                output::line(format_args!("Revoked: {name}"))
            }
            Self::List(file) => KeysFile::new(file.keys).names()?.iter().try_for_each(output::line),
        }
    }
}
