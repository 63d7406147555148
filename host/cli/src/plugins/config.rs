//! `plugins config`.

use anyhow::Result;
use praisonai_host::config::Setting;

use super::describe;
use crate::host::Pure;
use crate::output::{self, one_line};

#[derive(clap::Args)]
pub struct Options {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let manager = Pure::default().manager();
    let settings = manager.merged_config()?;
    describe::warn_of_problems(&manager.discover_plugins()?);
    match settings.is_empty() {
        _ if options.json => output::json(&settings),
        true => output::line("Nothing is configured."),
        false => output::table(["Key", "Value", "Source"], settings.iter().map(row)),
    }
}

fn row(setting: &Setting) -> [String; 3] {
    let source = output::path(setting.source.as_ref());
    let source = if setting.managed { format!("{source} (managed)") } else { source };
    [&setting.key, &*setting.value.to_text(), &source].map(one_line)
}
