//! `praisonai hook`: our plugins as a hook of Claude Code, Codex or OpenHands.
//!
//! Those agents let an action through when a hook is slow, or exits with any code but 2. So nothing
//! here returns an error: every failure is a refusal in their terms.

mod answer;
mod config;
mod event;
mod judge;
mod patch;
mod watchdog;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use praisonai_host::stdio;

use self::answer::Answer;
use self::event::Agent;
use crate::host::Pure;
use crate::{failure, output};

/// The one exit code that stops an action.
const BLOCK: u8 = 2;

#[derive(clap::Args)]
pub struct Options {
    /// Whose event is on stdin [default: told from the event]
    #[arg(long)]
    agent: Option<Agent>,
    /// Refuse the action if the plugins take longer than this
    #[arg(long, value_name = "SECONDS", default_value_t = 25, value_parser = 1..=86_400)]
    timeout: i64,
    /// Print the hooks to paste into the agent's settings
    #[arg(long)]
    print_config: bool,
    #[command(flatten)]
    pure: Pure,
}

pub fn run(options: &Options) -> ExitCode {
    let timeout = Duration::from_secs(options.timeout.unsigned_abs());
    if options.print_config {
        let printed = config::print(options.agent.unwrap_or(Agent::ClaudeCode), timeout);
        return printed.map_or_else(|error| failure::report(&error), |()| ExitCode::SUCCESS);
    }
    if io::stdin().is_terminal() {
        return block("praisonai hook reads an event on stdin. To set it up, add --print-config.");
    }
    let stdio::Reserved { input, mut output } = match stdio::reserve() {
        Ok(reserved) => reserved,
        Err(error) => return block(&format!("praisonai hook can't take its stdout: {error}")),
    };
    match watchdog::answer(input, options.agent, options.pure, timeout) {
        Answer::Silent => ExitCode::SUCCESS,
        Answer::Block(reason) => block(&reason),
        Answer::Json(json) => match output.write_all((json.to_json() + "\n").as_bytes()) {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => block(&format!("praisonai hook can't write its answer: {error}")),
        },
    }
}

fn block(reason: &str) -> ExitCode {
    output::note(reason);
    ExitCode::from(BLOCK)
}
