//! The plugin host as every command sets it up.

use std::collections::HashSet;
use std::io::{self, BufRead, IsTerminal};
use std::sync::{Arc, Mutex, PoisonError};

use clap::Args;
use praisonai_host::api::Value;
use praisonai_host::dispatch::{Front, Question, new_id};
use praisonai_host::{Builder, Error, PluginManager, Scope, Snapshot};

use crate::output;

// The flag of every command that loads plugins.
#[derive(Args, Clone, Copy, Default)]
pub struct Pure {
    /// Load only built-in plugins, and those that an administrator requires
    #[arg(long, visible_alias = "no-plugins")]
    pure: bool,
}

impl Pure {
    pub fn builder(self) -> Builder {
        let builder = praisonai_host_builtins::offer(PluginManager::builder())
            .journal(true)
            .progress(|line| output::note(line));
        let builder = builder.hook_model(praisonai_host_agent::configured_model);
        let builder = builder.hook_client(praisonai_host_agent::Connector::default());
        let builder =
            praisonai_host_telemetry::recorder().into_iter().fold(builder, Builder::recorder);
        if self.pure { builder.pure(true) } else { builder }
    }

    pub fn manager(self) -> PluginManager {
        self.builder().build()
    }
}

/// Loads the plugins, and warns once of each guard that `front` never calls, also after a reload.
pub fn load_for(front: Front, manager: &PluginManager) -> Result<Arc<Snapshot>, Error> {
    let snapshot = manager.load()?;
    let shown = Mutex::new(HashSet::new());
    let show = move |snapshot: &Snapshot| {
        let mut shown = shown.lock().unwrap_or_else(PoisonError::into_inner);
        let lines = snapshot.uncalled_guards(front).into_iter();
        lines.filter(|line| shown.insert(line.clone())).for_each(|line| tracing::warn!("{line}"));
    };
    show(&snapshot);
    manager.on_reload(move |reloaded| reloaded.iter().for_each(|snapshot| show(snapshot)));
    Ok(snapshot)
}

/// The scope for a command that fires events itself. It asks for approval only on a terminal.
pub fn scope(front: Front, manager: &PluginManager, traced: bool) -> Scope {
    let context = manager.context(front).with_session_id(new_id()).with_run_id(new_id());
    let mut scope = Scope::new(context.with_agent("cli"));
    if can_ask() {
        scope = scope.with_approver(|question| confirm(&wording(question)));
    }
    if traced { scope.with_tracer(|step| output::note(step)) } else { scope }
}

/// A question as it is put to the user: the call in full, and why it needs approval.
pub fn wording(question: &Question<'_>) -> String {
    let call =
        question.call.map(|(tool, input)| format!("{tool} {}\n", Value::from(input.clone())));
    call.unwrap_or_default() + &request_for(question.reason)
}

/// The last line of a question.
pub fn request_for(reason: &str) -> String {
    format!("{}. Allow it?", reason.trim_end_matches(['.', '?']))
}

/// Whether there is a person to see a question and answer it.
pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Asks on the terminal. Any answer other than yes counts as no.
pub fn confirm(question: &str) -> bool {
    eprint!("{} [y/N] ", output::plain(question));
    let answer = io::stdin().lock().lines().next().and_then(Result::ok).unwrap_or_default();
    is_yes(&answer)
}

pub fn is_yes(answer: &str) -> bool {
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}
