//! `plugins scan` and `plugins discover`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use praisonai_host::admit::{ProblemKind, Status};
use praisonai_host::{DryRun, Inventory, Subject};
use praisonai_host_base::PROGRAM;

use super::describe::{self, Details, Entry};
use crate::host::Pure;
use crate::output;

#[derive(clap::Args)]
pub struct Options {
    /// Plugins, or folders of plugins [default: the plugin folders]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A folder to scan. The same as giving it as a PATH
    #[arg(long, short)]
    dir: Vec<PathBuf>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct DiscoverOptions {
    /// A comma-separated list of folders [default: the plugin folders]
    #[arg(long, short, value_delimiter = ',')]
    dirs: Vec<PathBuf>,
    /// Load each plugin that is permitted and not disabled
    #[arg(long, short)]
    load: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    pure: Pure,
}

#[derive(clap::Args)]
struct Format {
    /// Show each plugin's details
    #[arg(long, short)]
    verbose: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let paths = [&*options.paths, &options.dir].concat();
    let inventory = Pure::default().manager().scan(&paths)?;
    describe::warn_of_problems(&inventory);
    if options.format.json && !options.format.verbose {
        let entries = inventory.plugins.iter().map(|plugin| Entry::new(&inventory, plugin));
        output::json(&Vec::from_iter(entries))?;
    } else {
        options.format.show(&inventory, None)?;
    }
    require_present(&paths)
}

pub fn discover(options: &DiscoverOptions) -> Result<()> {
    require_present(&options.dirs)?;
    let manager = options.pure.manager();
    let subject = Subject::Folders(&options.dirs);
    let dry_run = options.load.then(|| manager.try_loading(subject)).transpose()?;
    let mut inventory = manager.scan(&options.dirs)?;
    // After a dry run, its own more detailed problems are shown below.
    inventory.problems.retain(|_| dry_run.is_none());
    describe::warn_of_problems(&inventory);
    options.format.show(&inventory, dry_run.as_ref())?;
    let Some(dry_run) = dry_run else { return Ok(()) };

    dry_run.plugins().filter_map(|it| dry_run.failure(it)).for_each(|why| tracing::warn!("{why}"));
    let problems = dry_run.inventory().problems.iter();
    for problem in problems.filter(|problem| problem.kind == ProblemKind::MissingGrant) {
        tracing::warn!("{}", problem.message);
    }
    let count = |status| dry_run.plugins().filter(|plugin| plugin.status == status).count();
    if !options.format.json {
        output::line(format_args!("Loaded {} plugin(s)", count(Status::Loaded)))?;
    }
    let failed = count(Status::Failed);
    ensure!(failed == 0, "{failed} plugin(s) failed to load");
    Ok(())
}

/// A missing path is an error. An unreadable plugin is not: it is listed with its cause.
fn require_present(paths: &[PathBuf]) -> Result<()> {
    let check = |path: &PathBuf| path.metadata().with_context(|| path.display().to_string());
    paths.iter().try_for_each(|path| check(path).map(drop))
}

impl Format {
    fn show(&self, inventory: &Inventory, dry_run: Option<&DryRun>) -> Result<()> {
        let mut plugins = inventory.plugins.iter();
        if self.json {
            return output::json(&Details::all(inventory, dry_run));
        }
        if inventory.plugins.is_empty() {
            output::line("No plugins found")?;
            output::note(format!("Create one with `{PROGRAM} plugins create my_plugin`."));
            return Ok(());
        }
        output::line(format_args!("Found {} plugin(s)", plugins.len()))?;
        if !self.verbose {
            return describe::table(plugins);
        }
        plugins.try_for_each(|plugin| {
            output::line(format_args!("\n{}", describe::details(inventory, plugin, dry_run)))
        })
    }
}
