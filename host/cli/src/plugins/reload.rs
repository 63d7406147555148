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
    // First, since what fails here may be fine in a host that runs in another project.
    if !manager.request_reload()? {
        output::note("Running hosts were not told: pure mode is on, or your folder is missing.");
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
