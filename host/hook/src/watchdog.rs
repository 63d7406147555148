//! Runs the plugins on a thread of their own, so that an answer comes in time whatever they do.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{env, process, thread};

use anyhow::{Context, Result, anyhow};
use praisonai_host::Builder;
use praisonai_host::config::Environment;

use super::answer::{self, Answer};
use super::event::{Agent, Event};
use super::judge::{self, Judgement};

/// As much as a main thread usually has, which is what plugins are tried on.
const STACK_BYTES: usize = 8 << 20;

/// Reads one event, and answers it within `timeout`.
pub fn answer(input: File, agent: Option<Agent>, plugins: Builder, timeout: Duration) -> Answer {
    let (deadline, event) = (Instant::now() + timeout, Arc::new(OnceLock::new()));
    let (sender, judged) = mpsc::channel();
    let shared = Arc::clone(&event);
    let work = move || {
        WORKING.with(|working| working.0.set(true));
        let done = panic::catch_unwind(AssertUnwindSafe(|| {
            let event = Event::read(input, agent)?;
            consult(shared.get_or_init(|| event), plugins, &sender)
        }));
        if let Err(error) = done.unwrap_or_else(|_| Err(anyhow!("it panicked"))) {
            let _ = sender.send(Err(error));
        }
        WORKING.with(|working| working.0.set(false));
    };
    let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn(work);
    let next = || judged.recv_timeout(deadline.saturating_duration_since(Instant::now()));
    let judgement = next().unwrap_or_else(|error| match error {
        RecvTimeoutError::Disconnected => Err(anyhow!("it can't start a thread")),
        RecvTimeoutError::Timeout => Err(anyhow!(
            "there was no decision within {timeout:?}. \
             If a `.rs` plugin is yet to be compiled, run `praisonai plugins doctor` first"
        )),
    });
    // The plugins have the rest of the time to shut down.
    if matches!(next(), Err(RecvTimeoutError::Timeout)) {
        praisonai_host_bundle::kill_scripts();
    }
    match (event.get(), judgement) {
        (Some(event), Ok(judgement)) => answer::to(event, judgement),
        (event, Err(error)) => answer::failure(event, &format!("praisonai hook failed: {error:#}")),
        (None, Ok(_)) => unreachable!("only an event is judged"),
    }
}

fn consult(event: &Event, plugins: Builder, sender: &Sender<Result<Judgement>>) -> Result<()> {
    if let Some(dir) = event.working_dir() {
        env::set_current_dir(dir)
            .with_context(|| format!("can't enter the event's folder {dir}"))?;
    }
    let manager = plugins.environment(Environment::from_process()).build();
    let _ = sender.send(judge::judge(event, &manager));
    Ok(())
}

thread_local! {
    static WORKING: ExitTrap = const { ExitTrap(Cell::new(false)) };
}

/// A plugin that calls `exit(0)` would let the action through. `exit` drops the calling thread's
/// locals, which is the moment to make a crash of it.
struct ExitTrap(Cell<bool>);

impl Drop for ExitTrap {
    fn drop(&mut self) {
        if self.0.get() {
            let _ = writeln!(io::stderr(), "praisonai hook failed: a plugin ended the process");
            process::abort();
        }
    }
}
