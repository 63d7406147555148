//! `plugins load`.

use std::path::PathBuf;
use std::slice;

use anyhow::{Result, ensure};
use praisonai_host::admit::ProblemKind;
use praisonai_host::{DryRun, Subject};

use super::ReportFlags;
use super::describe::{self, Details};
use crate::output;

#[derive(clap::Args)]
pub struct Options {
    /// A `.rs` file, a library, a package or a bundle
    path: PathBuf,
    /// Also show each tool's schema
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    report: ReportFlags,
}

pub fn run(options: &Options) -> Result<()> {
    let manager = options.report.pure.manager();
    let dry_run = manager.try_loading(Subject::At(&options.path))?;
    ensure!(
        dry_run.plugins().next().is_some(),
        "{} holds no plugin of ours. Name a .rs file, a library, a package or a bundle.",
        options.path.display()
    );
    require_all(&dry_run)?;
    let inventory = manager.scan(slice::from_ref(&options.path))?;
    if options.report.json {
        return output::json(&Details::all(&inventory, Some(&dry_run)));
    }
    for plugin in &inventory.plugins {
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

/// Fails unless every plugin of the dry run loaded, and warns of the problems of those that did.
pub fn require_all(dry_run: &DryRun) -> Result<()> {
    let failures: Vec<_> = dry_run.plugins().filter_map(|plugin| dry_run.failure(plugin)).collect();
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    let problems = dry_run.plugins().flat_map(|it| dry_run.inventory().problems_of(it.name()));
    // A plugin that is loaded by its path shadows its installed copy on purpose.
    let problems = problems.filter(|problem| problem.kind != ProblemKind::Shadowed);
    problems.for_each(|problem| tracing::warn!("{}", problem.message));
    Ok(())
}
