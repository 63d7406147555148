//! `plugins reload`.

use anyhow::Result;
use praisonai_host::discover::Source;
use praisonai_host_base::PROGRAM;

use crate::host::Pure;
use crate::{live, output};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    pure: Pure,
}

pub fn run(options: &Options) -> Result<()> {
    let manager = options.pure.manager();
    // Tell the hosts before loading here: a plugin that fails here may load in another project.
    if !manager.request_reload()? {
        output::note(
            "Running hosts were not told to reload: pure mode is on, or ~/.praisonai is missing.",
        );
    }
    let snapshot = manager.load()?;
    output::line(live::summary(&snapshot))?;
    if live::count(&snapshot, |source| *source == Source::SingleFile) == 0 {
        output::note(format!(
            "No single-file plugins were loaded. Enable one with `{PROGRAM} plugins enable NAME`, \
             or set PRAISONAI_ALLOW_PLUGIN_DISCOVERY=true (and PRAISONAI_ALLOW_PROJECT_PLUGINS=true \
             for the project's)."
        ));
    }
    Ok(())
}
