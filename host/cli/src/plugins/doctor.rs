//! `plugins doctor`.

use anyhow::{Result, ensure};
use praisonai_host::{Checkup, Diagnosis};

use super::ReportFlags;
use crate::failure::Reported;
use crate::output;

const PURE: &str = "External plugins are suppressed for this run (--pure / PRAISONAI_NO_PLUGINS).";
const TIP: &str = "Tip: run any command with --pure / --no-plugins (or PRAISONAI_NO_PLUGINS=1) \
                   for a clean, plugin-free baseline.";

#[derive(clap::Args)]
pub struct Options {
    /// Load the enabled plugins, to also check their code, their ABI and their options
    #[arg(long, short)]
    load: bool,
    #[command(flatten)]
    report: ReportFlags,
}

pub fn run(options: &Options) -> Result<()> {
    let diagnosis = options.report.pure.manager().diagnose(options.load)?;
    let shown = if options.report.json { output::json(&diagnosis) } else { show(&diagnosis) };
    output::ignore_closed(shown)?;
    ensure!(diagnosis.issue_count() == 0, Reported);
    Ok(())
}

fn show(diagnosis: &Diagnosis) -> Result<()> {
    if !diagnosis.plugins.is_empty() {
        output::line("Plugin Health Check")?;
        output::table(["Plugin", "Status", "Issues"], diagnosis.plugins.iter().map(row))?;
    }
    diagnosis.issues.iter().try_for_each(|issue| output::line(format_args!("✗ {issue}")))?;
    diagnosis.notes.iter().try_for_each(|note| output::line(format_args!("note: {note}")))?;
    output::line(match (diagnosis.issue_count(), diagnosis.plugins.len()) {
        (0, 0) => "No plugins enabled".to_owned(),
        (0, plugins) => format!("All {plugins} plugins healthy"),
        (issues, _) => format!("Found {issues} issue(s)"),
    })?;
    if diagnosis.pure {
        return output::line(PURE);
    }
    output::note(TIP);
    Ok(())
}

fn row(checkup: &Checkup) -> [String; 3] {
    let notes = checkup.notes.iter().map(|note| format!("note: {note}"));
    let lines: Vec<_> = checkup.issues.iter().cloned().chain(notes).collect();
    let status = if checkup.issues.is_empty() { "✓ OK" } else { "✗ Issues" };
    [
        checkup.name.clone(),
        status.into(),
        if lines.is_empty() { "-".into() } else { lines.join("\n") },
    ]
}
