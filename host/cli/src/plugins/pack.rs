//! `plugins pack`.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use praisonai_host::install::{Packed, SecretKey};

use super::{installing, keygen};
use crate::host::Pure;
use crate::output;

#[derive(clap::Args)]
pub struct Options {
    /// A .rs file or a crate to build; or libraries, packages and archives to merge
    #[arg(required = true)]
    source: Vec<PathBuf>,
    /// Build for this Rust target. May be repeated [default: this machine]
    #[arg(long, value_delimiter = ',')]
    target: Vec<String>,
    /// Sign with this minisign secret key. Its password is read from PRAISONAI_SIGN_PASSWORD or the terminal
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
    /// The .tar.gz file to write. Its signature is FILE.minisig
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(options: &Options) -> Result<()> {
    // Read the key first, so that a wrong password fails before a long build.
    let key = options.sign.as_ref().map(|path| {
        SecretKey::read(path, || keygen::password(false))
            .map_err(|cause| anyhow!("{}: {cause}", path.display()))
    });
    let (key, manager) = (key.transpose()?, Pure::default().manager());
    let Packed { index, sha256, signature, .. } = installing::installer(&manager).pack(
        &options.source,
        &options.target,
        key.as_ref(),
        &options.output,
    )?;
    let (package, file) = (&index.package, options.output.display());
    output::line(format_args!("Packed {} {} into {file}", package.name, package.version))?;
    let rows = index.libraries.iter().map(|library| {
        let glibc = library.glibc.clone().unwrap_or("-".into());
        [library.plugin.clone(), library.target.clone(), glibc, library.size.to_string()]
    });
    output::table(["Plugin", "Target", "Oldest glibc", "Bytes"], rows)?;
    output::line(format_args!("SHA-256: {sha256}"))?;
    if let Some((key, path)) = key.zip(signature) {
        output::line(format_args!("Signed with {}", key.public()))?;
        output::note(format_args!("Publish {} beside the archive.", output::path(&path)));
    }
    Ok(())
}
