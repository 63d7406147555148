//! `plugins info`.

use anyhow::Result;
use praisonai_host::Subject;

use super::describe::{self, Details};
use super::{ReportFlags, load};
use crate::output;

#[derive(clap::Args)]
pub struct Options {
    /// The plugin's name
    name: String,
    /// Load the plugin, and also show its options and its tools' parameters
    #[arg(long, short)]
    load: bool,
    #[command(flatten)]
    report: ReportFlags,
}

pub fn run(options: &Options) -> Result<()> {
    let manager = options.report.pure.manager();
    let subject = Subject::Named(&options.name);
    let dry_run = options.load.then(|| manager.try_loading(subject)).transpose()?;
    let inventory = manager.discover_plugins()?;
    let plugin = inventory.find(&options.name)?;
    if options.report.json {
        output::json(&Details::new(&inventory, plugin, dry_run.as_ref()))?;
    } else {
        output::line(describe::details(&inventory, plugin, dry_run.as_ref()))?;
    }
    describe::warn_of_faults(plugin, Vec::new(), &manager.environment());
    if let Some(dry_run) = &dry_run {
        return load::require_all(dry_run);
    }
    inventory.problems_of(plugin.name()).for_each(|it| tracing::warn!("{}", it.message));
    Ok(())
}
