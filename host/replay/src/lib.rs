//! Judges recorded events under today's plugins, and tells which would now be decided differently.
//!
//! One thread reads the recordings, and the caller's judges them in order. Where the plugins say
//! that order does not matter, all cores share the calls. No tool runs, no model is asked, and
//! nothing is written.

mod event;
mod find;
mod judge;
mod notes;
mod projects;
mod read;
mod report;
mod trial;
mod verdict;

use std::path::PathBuf;

use anyhow::Result;
use praisonai_host_core::Builder;
use praisonai_host_journal::Period;

use judge::Judge;
use projects::Projects;
use read::Reading;
pub use report::{Difference, Group, Progress, Totals, Update};
pub use verdict::Verdict;

/// What to replay, and how.
#[derive(Clone, Debug, Default)]
pub struct Replay {
    /// Files, folders, or `-` for stdin. With none, it reads all that the user's agents have kept.
    pub paths: Vec<PathBuf>,
    /// A config to judge by, in place of the user's and the projects'.
    pub config: Option<PathBuf>,
    /// The time that the events must lie in.
    pub period: Period,
    /// Whether bundles' hooks run. They are scripts, which may do anything.
    pub runs_scripts: bool,
}

impl Replay {
    /// Judges every event with the plugins that `plugins` finds. It stops if `listener` fails.
    pub fn run(
        &self,
        plugins: Builder,
        mut listener: impl FnMut(Update<'_>) -> Result<()>,
    ) -> Result<Totals> {
        let projects = Projects::new(plugins, self)?;
        let (sources, warnings) = find::sources(self, &projects.places())?;
        let mut totals = Totals { errors: warnings.len() as u64, ..Totals::default() };
        warnings.iter().try_for_each(|warning| listener(Update::Warning(warning)))?;

        let total_bytes = sources.iter().map(|source| source.bytes).sum();
        let (mut judge, reading) = (Judge::new(projects), Reading::start(sources, self.period)?);
        while let Some(batch) = reading.next_batch() {
            judge.judge(&batch.items, &mut totals, &mut listener)?;
            let (read_bytes, events) = (batch.read_bytes, totals.events());
            listener(Update::Progress(Progress { read_bytes, total_bytes, events }))?;
        }
        let read = reading.finish();
        (totals.files, totals.damaged_lines) = (read.files, read.damaged_lines);
        totals.decisions_without_events = read.decisions_without_events;
        totals.errors += read.errors;
        totals.groups.sort_by(|a, b| b.count.cmp(&a.count).then_with(|| a.rule.cmp(&b.rule)));
        Ok(totals)
    }
}
