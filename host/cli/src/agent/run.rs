//! `run`.

use anyhow::{Result, ensure};
use praisonai_host_telemetry::Telemetry;

use super::screen;
use super::setup::{AgentOptions, Ready, Role};
use super::terminal::{self, Interrupt};
use crate::host::Pure;
use crate::output;

#[derive(clap::Args)]
pub struct Options {
    /// What to ask, or `-` to read it from stdin
    prompt: String,
    /// Append stdin to the prompt
    #[arg(value_name = "-", value_parser = ["-"], hide_possible_values = true)]
    stdin: Option<String>,
    /// Print the answer, the tools used and the tokens as JSON
    #[arg(long)]
    json: bool,
    /// Print every reply as it is written, and each tool call on stderr
    #[arg(long, conflicts_with = "json")]
    stream: bool,
    #[command(flatten)]
    agent: AgentOptions,
    #[command(flatten)]
    pure: Pure,
}

pub fn run(options: &Options) -> Result<()> {
    output::reserve()?;
    let prompt = match (options.prompt.as_str(), &options.stdin) {
        ("-", _) => terminal::read_all()?,
        (prompt, None) => prompt.into(),
        (prompt, Some(_)) => match terminal::read_all()? {
            piped if piped.is_empty() => prompt.into(),
            piped => format!("{prompt}\n\n{piped}"),
        },
    };
    ensure!(!prompt.trim().is_empty(), "the prompt is empty");
    let _telemetry = Telemetry::start();
    let interrupt = Interrupt::listen()?;
    let Ready { agent, approvals, .. } =
        options.agent.agent(Role::default(), &interrupt, || Ok(options.pure.manager()))?;
    if options.stream {
        return screen::streaming(agent.run(prompt), &approvals, &interrupt);
    }
    let response = screen::quietly(agent.run(prompt), &interrupt)?;
    if options.json { output::json(&response) } else { output::line(response.text) }
}
