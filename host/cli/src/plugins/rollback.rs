//! `plugins rollback`.

use anyhow::Result;

use super::installation::{Consent, Installation};
use super::installing;
use crate::host::Pure;

#[derive(clap::Args)]
pub struct Options {
    /// The name of a plugin or a package
    name: String,
    #[command(flatten)]
    consent: Consent,
}

pub fn run(options: &Options) -> Result<()> {
    let manager = &Pure::default().manager();
    let installer = &installing::installer(manager);
    let installation =
        Installation { manager, installer, replace: true, consent: options.consent, global: false };
    let label = format!("the previous version of {}", options.name);
    installation.run(installer.fetch_previous(&options.name)?, &label)
}
