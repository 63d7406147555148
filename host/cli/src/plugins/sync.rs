//! `plugins sync`.

use std::path::PathBuf;

use anyhow::Result;

use super::installation::{Consent, Installation};
use super::installing;
use crate::host::Pure;
use crate::output;

#[derive(clap::Args)]
pub struct Options {
    /// The team's plugins.lock [default: the project's .praisonai/plugins.lock]
    file: Option<PathBuf>,
    #[command(flatten)]
    consent: Consent,
}

pub fn run(options: &Options) -> Result<()> {
    let manager = &Pure::default().manager();
    let installer = &installing::installer(manager);
    let pins = installer.read_pins(options.file.as_deref())?;
    let installation =
        Installation { manager, installer, replace: true, consent: options.consent, global: false };
    let synced = installing::try_each(pins.plugins(), "installed as pinned", |pin| {
        let Some(fetched) = installer.fetch_pinned(&pins, pin)? else {
            return output::line(format_args!("Already up to date: {}", pin.names.join(", ")));
        };
        installation.run(fetched, &pin.source.to_string())
    });
    match installer.add_pinned_marketplaces(&pins) {
        Ok(added) => {
            added.iter().for_each(|it| output::note(format_args!("Marketplace added: {it}")))
        }
        Err(error) => return synced.and(Err(error.into())),
    }
    let others = installer.unpinned(&pins)?;
    if !others.is_empty() {
        output::note(format_args!("Not in the lock file, and left alone: {}", others.join(", ")));
    }
    synced?;
    let (count, file) = (pins.plugins().count(), output::path(pins.path()));
    output::line(format_args!("{count} plugin(s) match {file}"))
}
