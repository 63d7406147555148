//! `praisonai hook`.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use praisonai_host_base::stdio;

use crate::host::Pure;
use crate::{failure, output};
use praisonai_host_hook::{Agent, Answer};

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
        let printed =
            praisonai_host_hook::settings(options.agent.unwrap_or(Agent::ClaudeCode), timeout)
                .and_then(|(file, hooks)| {
                    output::note(format_args!("Add this to {file}:"));
                    output::json(&hooks)
                });
        return printed.map_or_else(|error| failure::report(&error), |()| ExitCode::SUCCESS);
    }
    if io::stdin().is_terminal() {
        return block("praisonai hook reads an event on stdin. To set it up, add --print-config.");
    }
    let stdio::Reserved { input, mut output } = match stdio::reserve() {
        Ok(reserved) => reserved,
        Err(error) => return block(&format!("praisonai hook can't take its stdout: {error}")),
    };
    match praisonai_host_hook::answer(input, options.agent, options.pure.builder(), timeout) {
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
