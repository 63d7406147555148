//! Runs the plugins on a thread of their own, so that an answer comes in time whatever they do.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{process, thread};

use anyhow::{Result, anyhow};
use praisonai_host::Builder;
use praisonai_host::config::Environment;
use praisonai_host::journal::RecordId;
use praisonai_host_base::text::plain;

use crate::agent::Agent;
use crate::answer::{Answer, Judgement};
use crate::event::{self, Event};
use crate::session::Session;
use crate::{logs, refusal};

/// As much as a main thread usually has, which is what plugins are tried on.
const STACK_BYTES: usize = 8 << 20;

/// How to answer an event.
#[derive(Clone, Debug)]
pub struct Options {
    /// Whose event it is. `None` tells it from the event.
    pub agent: Option<Agent>,
    /// When to refuse instead of waiting.
    pub timeout: Duration,
    /// The gateway that the agent also uses.
    pub gateway: Option<String>,
}

/// Reads one event from `input`, and answers it in time. `plugins` is called for each project that
/// has a say. Meanwhile the process's stderr is held back.
pub fn answer(
    input: File,
    options: Options,
    plugins: impl Fn() -> Builder + Send + Sync + 'static,
) -> Answer {
    let (timeout, user_dir) = (options.timeout, Environment::from_process().user_dir());
    let (deadline, heard) = (Instant::now() + timeout, Arc::new(OnceLock::new()));
    let (sender, judged) = mpsc::channel();
    let (has_gateway, plugins) = (options.gateway.is_some(), Arc::new(plugins));
    let (shared, builder) = (Arc::clone(&heard), Arc::clone(&plugins));
    let work = move || {
        WORKING.with(|working| working.0.set(true));
        let consult = || consult(input, &options, &*builder, &shared, &sender);
        let done = panic::catch_unwind(AssertUnwindSafe(consult));
        if let Err(error) = done.unwrap_or_else(|_| Err(anyhow!("it panicked"))) {
            let _ = sender.send(Err(error));
        }
        WORKING.with(|working| working.0.set(false));
    };
    logs::hold();
    let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn(work);
    let next = || judged.recv_timeout(deadline.saturating_duration_since(Instant::now()));
    let judgement = next().unwrap_or_else(|error| match error {
        RecvTimeoutError::Disconnected => Err(anyhow!("it can't start a thread")),
        RecvTimeoutError::Timeout => Err(anyhow!(
            "there was no decision within {timeout:?}. \
             If a `.rs` plugin is yet to be compiled, run `praisonai plugins doctor` first. \
             If a plugin asks a slow model, raise `--timeout`"
        )),
    });
    // The plugins have the rest of the time to shut down.
    if matches!(next(), Err(RecvTimeoutError::Timeout)) {
        praisonai_host_bundle::kill_commands();
    }
    let record =
        |reason: &str| refusal::failed(&plugins().build(), heard.get(), has_gateway, reason);
    let answer = in_their_terms(heard.get(), judgement, record);
    let _ = match (logs::release(), &answer.block, user_dir) {
        (Some(mut held), None, _) => io::copy(&mut held, &mut io::stderr()).map(drop),
        (Some(held), Some(_), Some(dir)) => logs::keep(held, &dir),
        _ => Ok(()),
    };
    answer
}

fn consult(
    input: File,
    options: &Options,
    plugins: &dyn Fn() -> Builder,
    heard: &OnceLock<(Agent, Event)>,
    sender: &Sender<Result<Judgement>>,
) -> Result<()> {
    let fields = event::read_fields(input)?;
    let agent = Agent::of(&fields, options.agent);
    let event = agent.dialect().read(&fields)?;
    let (_, event) = heard.get_or_init(|| (agent, event));
    // An agent that borrows another's settings does not use that one's gateway.
    let gateway = options.gateway.as_deref().filter(|_| options.agent.is_none_or(|it| it == agent));
    let session = Session::enter(agent.dialect(), event, gateway, plugins)?;
    let _ = sender.send(session.judge());
    Ok(())
}

fn in_their_terms(
    heard: Option<&(Agent, Event)>,
    judgement: Result<Judgement>,
    record_failure: impl FnOnce(&str) -> Option<RecordId>,
) -> Answer {
    let judgement = judgement.unwrap_or_else(|error| {
        let reason = format!("praisonai hook failed: {error:#}");
        // To block a stop is to go on, so a failure that lasts must not do it twice.
        match heard.is_some_and(|(_, event)| event.is_repeated_stop()) {
            true => Judgement { notice: Some(reason), ..Judgement::default() },
            false => {
                let id = record_failure(&reason);
                Judgement::objecting(reason + &RecordId::mention(id))
            }
        }
    });
    let plain = |text: Option<String>| text.map(|text| plain(&text).into_owned());
    let judgement = Judgement {
        objection: plain(judgement.objection),
        question: plain(judgement.question),
        notice: plain(judgement.notice),
        ..judgement
    };
    match heard {
        Some((agent, event)) => agent.dialect().answer(event, &judgement),
        None => Answer::blocking(judgement.objection.unwrap_or_default()),
    }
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
            logs::release();
            let _ = writeln!(io::stderr(), "praisonai hook failed: a plugin ended the process");
            process::abort();
        }
    }
}
