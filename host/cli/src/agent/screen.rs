//! Shows a run as it happens: replies on stdout, and all else on stderr.

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use praisonai_host::api::Value;
use praisonai_host_agent::{CancellationToken, Event, Response, Task};

use super::terminal::Interrupt;
use crate::output;
use crate::progress::ProgressLines;

/// The most characters of a tool's arguments or error that are shown as it runs.
const PREVIEW: usize = 160;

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
pub fn streaming(task: Task, interrupt: &Interrupt) -> Result<()> {
    let screen = Arc::new(Mutex::new(Screen::default()));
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

#[derive(Default)]
struct Screen {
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
        self.end_line()?;
        match event {
            Event::ToolStarted { name, input } => {
                self.progress = ProgressLines::default();
                preview(&format!("{name} {}", Value::from(input)))
            }
            Event::ToolProgress { name, report } => {
                self.progress.next(&name, &report).iter().for_each(|line| preview(line))
            }
            Event::ToolEnded { name, error: Some(error) } => preview(&format!("{name}: {error}")),
            Event::Notice(notice) => output::note(notice),
            _ => {}
        }
        Ok(())
    }

    fn end_line(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_mid_line) { output::write("\n") } else { Ok(()) }
    }
}

fn preview(text: &str) {
    let shown: String = text.chars().take(PREVIEW).collect();
    let more = if shown.len() < text.len() { "…" } else { "" };
    output::note(format_args!("  · {}{more}", shown.replace('\n', " ")));
}
