//! `plugins load`.

use std::path::PathBuf;
use std::slice;

use anyhow::{Result, ensure};
use praisonai_host::admit::ProblemKind;
use praisonai_host::{DryRun, Subject};

use super::describe::{self, Details};
use crate::host::Pure;
use crate::output;

#[derive(clap::Args)]
pub struct Options {
    /// A `.rs` file, a library, a package or a bundle
    path: PathBuf,
    /// Also show each tool's schema
    #[arg(long, short)]
    verbose: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pure: Pure,
}

pub fn run(options: &Options) -> Result<()> {
    let manager = options.pure.manager();
    let dry_run = manager.try_loading(Subject::At(&options.path))?;
    ensure!(
        dry_run.plugins().next().is_some(),
        "{} holds no plugin of ours. Name a .rs file, a library, a package or a bundle.",
        options.path.display()
    );
    require_all(&dry_run)?;
    let inventory = manager.scan(slice::from_ref(&options.path))?;
    let plugins = inventory.plugins.iter();
    if options.json {
        return output::json(&Vec::from_iter(
            plugins.map(|it| Details::new(&inventory, it, Some(&dry_run))),
        ));
    }
    for plugin in plugins {
        let details = describe::details(&inventory, plugin, Some(&dry_run));
        output::line(format_args!("Loaded plugin: {details}"))?;
        for tool in dry_run.tools(plugin).filter(|_| options.verbose) {
            output::line(format_args!(
                "Schema of {}: {}",
                tool.name(),
                tool.parameters().to_json()
            ))?;
        }
    }
    Ok(())
}

/// Fails unless every plugin of the dry run loaded, and warns of what is amiss with those that did.
pub fn require_all(dry_run: &DryRun) -> Result<()> {
    let failures: Vec<_> = dry_run.plugins().filter_map(|plugin| dry_run.failure(plugin)).collect();
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    let problems = dry_run.plugins().flat_map(|it| dry_run.inventory().problems_of(it.name()));
    // A file that is named takes the place of its installed copy, which is no fault.
    let problems = problems.filter(|problem| problem.kind != ProblemKind::Shadowed);
    problems.for_each(|problem| tracing::warn!("{}", problem.message));
    Ok(())
}
