//! `praisonai hook`.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::value_parser;
use praisonai_host_base::{PROGRAM, stdio};
use praisonai_host_hook::{Agent, Answer, Settings, Setup};

use crate::host::Pure;
use crate::{failure, output};

/// Agents block an action on this exit code, and allow it on any other.
const BLOCK: u8 = 2;

#[derive(clap::Args)]
pub struct Options {
    /// The agent that sends the event on stdin [default: detected from the event]
    #[arg(long)]
    agent: Option<Agent>,
    /// Block the action if the plugins take longer than this
    #[arg(long, value_name = "SECONDS", default_value_t = Setup::DEFAULT_TIMEOUT)]
    #[arg(value_parser = value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    /// The gateway that the agent also uses. The hook then leaves prompts and results to it
    #[arg(long, value_name = "URL", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    gateway: Option<String>,
    /// Print the settings that make the agent run this hook, to paste by hand instead of using `connect`
    #[arg(long)]
    print_config: bool,
    #[command(flatten)]
    pure: Pure,
}

pub fn run(options: &Options) -> ExitCode {
    let (timeout, gateway) = (Duration::from_secs(options.timeout), options.gateway.clone());
    if options.print_config {
        let printed = print_config(options.agent.unwrap_or(Agent::ClaudeCode), timeout, gateway);
        return printed.map_or_else(|error| failure::report(&error), |()| ExitCode::SUCCESS);
    }
    if io::stdin().is_terminal() {
        let hint = format!(
            "{PROGRAM} hook reads an event on stdin. To set it up, run `{PROGRAM} connect AGENT`, \
             or add --print-config."
        );
        return block(&hint).into();
    }
    let stdio::Reserved { input, output } = match stdio::reserve() {
        Ok(reserved) => reserved,
        Err(error) => {
            return block(&format!("{PROGRAM} hook can't reserve its stdout: {error}")).into();
        }
    };
    let (agent, pure) = (options.agent, options.pure);
    let options = praisonai_host_hook::Options { agent, timeout, gateway };
    let deliver = move |answer| deliver(answer, &output);
    praisonai_host_hook::answer(input, options, move || pure.builder(), deliver)
}

/// Returns the exit code.
fn deliver(answer: Answer, mut output: &File) -> u8 {
    match (output.write_all(answer.output.as_bytes()), answer.block) {
        (_, Some(reason)) => block(&reason),
        (Ok(()), None) => 0,
        (Err(error), None) => block(&format!("{PROGRAM} hook can't write its answer: {error}")),
    }
}

fn print_config(agent: Agent, timeout: Duration, gateway: Option<String>) -> Result<()> {
    let setup = Setup { timeout, gateway, ..Setup::of_this_program()? };
    let settings = praisonai_host_connect::settings_to_paste(agent, &setup, |error| {
        output::note(format_args!("These settings lack our mod for Claude Code: {error:#}"))
    })?;
    output::note(format_args!("Add this to {}:", agent.settings_file()));
    match settings {
        Settings::Json(json) => output::json(&json),
        Settings::Script(script) => output::write(&script),
    }
}

fn block(reason: &str) -> u8 {
    output::note(reason);
    BLOCK
}
