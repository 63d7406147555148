//! `plugins list`.

use anyhow::Result;

use super::ReportFlags;
use super::describe::{self, Entry, is_enabled};
use crate::output;

#[derive(clap::Args)]
pub struct Options {
    /// Show only enabled plugins
    #[arg(long)]
    enabled: bool,
    #[command(flatten)]
    report: ReportFlags,
}

pub fn run(options: &Options) -> Result<()> {
    let inventory = options.report.pure.manager().discover_plugins()?;
    describe::warn_of_problems(&inventory);
    let shown = inventory.plugins.iter().filter(|plugin| !options.enabled || is_enabled(plugin));
    if options.report.json {
        return output::json(&Vec::from_iter(shown.map(|plugin| Entry::new(&inventory, plugin))));
    }
    output::line(format_args!("Plugins ({} available)", shown.clone().count()))?;
    describe::table(shown)
}
