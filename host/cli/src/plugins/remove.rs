//! `plugins remove`.

use anyhow::Result;

use super::installing;
use crate::host::Pure;
use crate::output;

#[derive(clap::Args)]
pub struct Options {
    /// The name of a plugin, a package or a file
    name: String,
    /// Do not ask for confirmation
    #[arg(long, short)]
    force: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let manager = Pure::default().manager();
    let installer = installing::installer(&manager);
    let removal = installer.removal(&options.name)?;
    let path = removal.path();
    if !options.force && !installing::confirm(&format!("Remove plugin {}?", path.display()))? {
        return Ok(());
    }
    for file in installer.remove(&removal)? {
        let names = removal.names().join(", ");
        output::note(format_args!("Switched off in {}: {names}", file.display()));
    }
    output::line(format_args!("✓ Removed: {}", path.display()))
}
