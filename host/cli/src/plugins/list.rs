//! `plugins list`.

use anyhow::Result;

use super::describe::{self, Entry, is_enabled};
use crate::host::Pure;
use crate::output;

#[derive(clap::Args)]
pub struct Options {
    /// Show only enabled plugins
    #[arg(long)]
    enabled: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pure: Pure,
}

pub fn run(options: &Options) -> Result<()> {
    let inventory = options.pure.manager().discover_plugins()?;
    describe::warn_of_problems(&inventory);
    let shown = inventory.plugins.iter().filter(|plugin| !options.enabled || is_enabled(plugin));
    if options.json {
        return output::json(&Vec::from_iter(shown.map(|plugin| Entry::new(&inventory, plugin))));
    }
    output::line(format_args!("Plugins ({} available)", shown.clone().count()))?;
    describe::table(shown)
}
