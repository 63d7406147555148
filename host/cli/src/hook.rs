//! `praisonai hook`.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::value_parser;
use praisonai_host_base::{Environment, stdio};
use praisonai_host_hook::{Agent, Answer, ClaudeMod, Settings, Setup};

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
    #[arg(long, value_name = "SECONDS", default_value_t = Setup::DEFAULT_TIMEOUT)]
    #[arg(value_parser = value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    /// The agent also uses this gateway, so leave prompts and results to it
    #[arg(long, value_name = "URL", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    gateway: Option<String>,
    /// Print the hooks to paste into the agent's settings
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
        let hint = "praisonai hook reads an event on stdin. To set it up, add --print-config.";
        return block(hint).into();
    }
    let stdio::Reserved { input, output } = match stdio::reserve() {
        Ok(reserved) => reserved,
        Err(error) => {
            return block(&format!("praisonai hook can't take its stdout: {error}")).into();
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
        (Err(error), None) => block(&format!("praisonai hook can't write its answer: {error}")),
    }
}

fn print_config(agent: Agent, timeout: Duration, gateway: Option<String>) -> Result<()> {
    let setup = Setup { timeout, gateway, ..Setup::of_this_program()? };
    let (mut settings, environment) = (agent.settings(&setup)?, Environment::from_process());
    if let (Agent::ClaudeCode, Settings::Json(json)) = (agent, &mut settings)
        && let Some((user_dir, home)) = environment.user_dir().zip(environment.home_dir())
    {
        let ours = ClaudeMod::new(&user_dir, home);
        let listed = std::env::var(ClaudeMod::VARIABLE).unwrap_or_default();
        match ours.write(&setup) {
            Ok(()) => json["env"][ClaudeMod::VARIABLE] = ours.added_to(&listed).into(),
            Err(error) => output::note(format_args!("Our mod is left out: {error:#}")),
        }
    }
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
