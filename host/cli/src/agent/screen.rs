//! Shows a run as it happens: replies on stdout, and all else on stderr.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use praisonai_host::api::Value;
use praisonai_host_agent::{CancellationToken, Event, Response, Task};

use super::approvals::Approvals;
use super::terminal::Interrupt;
use crate::output;
use crate::progress::ProgressLines;

/// The most characters of a tool's arguments or error that are shown as it runs.
const PREVIEW: usize = 160;
/// The most lines that are shown of an edit that the user was not asked about.
const MAX_DIFF_LINES: usize = 200;

/// Runs a task, and shows only its notices.
pub fn quietly(task: Task, interrupt: &Interrupt) -> Result<Response> {
    let task = task.on_event(|event| {
        if let Event::Notice(notice) = event {
            output::note(notice);
        }
    });
    Ok(interrupt.during(|token| task.cancel_on(token).wait())?)
}

/// Runs a task, and shows its replies as they are written and its tools as they run.
pub fn streaming(task: Task, approvals: &Approvals, interrupt: &Interrupt) -> Result<()> {
    let screen = Arc::new(Mutex::new(Screen {
        approvals: approvals.clone(),
        is_mid_line: false,
        progress: ProgressLines::default(),
        failure: None,
    }));
    let answered = interrupt.during(|token| {
        let (screen, stop) = (screen.clone(), token.clone());
        let task = task.on_event(move |event| screen.lock().show(event, &stop));
        task.streamed(true).cancel_on(token).wait()
    });
    let mut screen = screen.lock();
    screen.failure.take().map_or_else(|| screen.end_line(), Err)?;
    answered?;
    Ok(())
}

struct Screen {
    approvals: Approvals,
    is_mid_line: bool,
    progress: ProgressLines,
    /// Why stdout can't be written, which ends the run.
    failure: Option<anyhow::Error>,
}

impl Screen {
    fn show(&mut self, event: Event, stop: &CancellationToken) {
        if let Err(failure) = self.try_to_show(event) {
            self.failure.get_or_insert(failure);
            stop.cancel();
        }
    }

    fn try_to_show(&mut self, event: Event) -> Result<()> {
        if let Event::Text(text) = event {
            self.is_mid_line = !text.ends_with('\n');
            return output::write(&output::plain(&text));
        }
        if let Event::Notice(notice) = event {
            // A reply may go on after a retry, so its line on stdout is not ended.
            let gap = if self.is_mid_line && io::stderr().is_terminal() { "\n" } else { "" };
            output::note(format_args!("{gap}{notice}"));
            return Ok(());
        }
        self.end_line()?;
        match event {
            Event::ToolStarted { name, input } => {
                self.progress = ProgressLines::default();
                let diff = self.approvals.unseen_diff(&name, &input);
                preview(&format!("{name} {}", Value::from(input)));
                diff.iter().for_each(|diff| show_diff(diff));
            }
            Event::ToolProgress { name, report } => {
                self.progress.next(&name, &report).iter().for_each(|line| preview(line))
            }
            Event::ToolEnded { name, error: Some(error) } => preview(&format!("{name}: {error}")),
            _ => {}
        }
        Ok(())
    }

    fn end_line(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_mid_line) { output::write("\n") } else { Ok(()) }
    }
}

fn show_diff(diff: &str) {
    let mut lines = diff.lines();
    lines.by_ref().take(MAX_DIFF_LINES).for_each(output::note);
    if let more @ 1.. = lines.count() {
        output::note(format_args!("[{more} more lines]"));
    }
}

fn preview(text: &str) {
    output::note(format_args!("  · {}", output::shortened(text, PREVIEW).replace('\n', " ")));
}
