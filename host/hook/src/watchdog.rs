//! Runs the plugins while a second thread keeps the time, so that an answer comes whatever they do.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{process, thread};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use praisonai_host::Builder;
use praisonai_host::config::Environment;
use praisonai_host::journal::RecordId;
use praisonai_host_base::PROGRAM;
use praisonai_host_base::text::plain;

use crate::agent::Agent;
use crate::answer::{Answer, Judgement};
use crate::event::{self, Event};
use crate::session::Session;
use crate::{logs, refusal};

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

/// Reads one event from `input`, answers it in time, and ends the process with the code that
/// `deliver` returns. `plugins` is called for each project that has a say. Meanwhile the process's
/// stderr is held back.
pub fn answer(
    input: File,
    options: Options,
    plugins: impl Fn() -> Builder + Send + Sync + 'static,
    deliver: impl Fn(Answer) -> u8 + Send + Sync + 'static,
) -> ! {
    let case = Arc::new(Case {
        options,
        plugins: Box::new(plugins),
        deliver: Box::new(deliver),
        user_dir: Environment::from_process().user_dir(),
        heard: OnceLock::new(),
        judgement: Mutex::new(None),
    });
    logs::hold();
    // The plugins run on this thread. To hand them to another and wait would take longer than
    // most events do.
    let timed = Arc::clone(&case);
    let keep_time = move || {
        thread::sleep(timed.options.timeout);
        timed.conclude(true)
    };
    let done = match thread::Builder::new().spawn::<_, ()>(keep_time) {
        Ok(_) => {
            WORKING.with(|working| working.0.set(true));
            let done = panic::catch_unwind(AssertUnwindSafe(|| case.consult(input)));
            WORKING.with(|working| working.0.set(false));
            done.unwrap_or_else(|_| Err(anyhow!("it panicked")))
        }
        Err(_) => Err(anyhow!("it can't start a thread")),
    };
    if let Err(error) = done {
        case.judgement.lock().get_or_insert(Err(error));
    }
    case.conclude(false)
}

/// One event, as both threads see it.
struct Case {
    options: Options,
    plugins: Box<dyn Fn() -> Builder + Send + Sync>,
    deliver: Box<dyn Fn(Answer) -> u8 + Send + Sync>,
    user_dir: Option<PathBuf>,
    heard: OnceLock<(Agent, Event)>,
    /// The thread that answers holds the lock until the process ends, so there is one answer.
    judgement: Mutex<Option<Result<Judgement>>>,
}

impl Case {
    fn consult(&self, input: File) -> Result<()> {
        let (fields, Options { agent: named, gateway, .. }) =
            (event::read_fields(input)?, &self.options);
        let agent = Agent::of(&fields, *named);
        let event = agent.dialect().read(&fields)?;
        let (_, event) = self.heard.get_or_init(|| (agent, event));
        // An agent that borrows another's settings does not use that one's gateway.
        let gateway = gateway.as_deref().filter(|_| named.is_none_or(|it| it == agent));
        let session = Session::enter(agent.dialect(), event, gateway, &self.plugins)?;
        let judgement = session.judge();
        // It counts even if the plugins then take the rest of the time to shut down.
        *self.judgement.lock() = Some(judgement);
        Ok(())
    }

    fn conclude(&self, is_late: bool) -> ! {
        let (mut judged, Options { timeout, gateway, .. }) = (self.judgement.lock(), &self.options);
        let judgement = judged.take().unwrap_or_else(|| {
            Err(anyhow!(
                "there was no decision within {timeout:?}. \
                 If a `.rs` plugin is not built yet, run `{PROGRAM} plugins doctor --load` first. \
                 If a plugin asks a slow model, raise `--timeout`"
            ))
        });
        if is_late {
            praisonai_host_bundle::kill_commands();
        }
        let (heard, has_gateway) = (self.heard.get(), gateway.is_some());
        let record =
            |reason: &str| refusal::failed(&(self.plugins)().build(), heard, has_gateway, reason);
        let answer = in_their_terms(heard, judgement, record);
        let _ = match (logs::release(), &answer.block, &self.user_dir) {
            (Some(mut held), None, _) => io::copy(&mut held, &mut io::stderr()).map(drop),
            (Some(held), Some(_), Some(dir)) => logs::keep(held, dir),
            _ => Ok(()),
        };
        process::exit((self.deliver)(answer).into())
    }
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
