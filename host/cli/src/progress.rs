//! Shows a running tool's progress on stderr.

use std::time::Instant;

use praisonai_host::dispatch::ProgressReport;

/// This many reports are shown at any rate. After that, at most one a second is shown.
const BURST: u64 = 10;

/// The lines of one tool call.
#[derive(Default)]
pub struct ProgressLines {
    started: Option<Instant>,
    shown: u64,
}

impl ProgressLines {
    /// The line for a report, unless there have been too many.
    pub fn next(&mut self, tool: &str, report: &ProgressReport) -> Option<String> {
        if self.shown >= BURST + self.started.get_or_insert_with(Instant::now).elapsed().as_secs() {
            return None;
        }
        self.shown += 1;
        let total = report.total.map(|total| format!("/{total}")).unwrap_or_default();
        Some(format!("{tool} {}{total} {}", report.done, report.message).trim_end().into())
    }
}
