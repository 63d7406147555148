//! `status`.

use anyhow::{Result, ensure};
use jiff::tz::TimeZone;
use praisonai_host::journal::Journal;
use praisonai_host_connect::{AGENTS, AgentStatus, Machine, State};
use praisonai_host_hook::Agent;

use crate::failure::Reported;
use crate::host::Pure;
use crate::output;

#[derive(clap::Args)]
pub struct Options {
    /// The agent to check [default: all]
    agent: Option<Agent>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options) -> Result<()> {
    output::reserve()?;
    let machine = Machine::from_process()?;
    let agents = options.agent.map_or(AGENTS.to_vec(), |agent| vec![agent]);
    let manager = Pure::default().manager();
    let statuses = praisonai_host_connect::status(&machine, &agents, &manager)?;
    Journal::losses(&manager.journal_settings()).inspect(|losses| tracing::warn!("{losses}"));
    output::ignore_closed(match options.json {
        true => output::json(&statuses),
        false => statuses.iter().try_for_each(|status| show(&machine, status)),
    })?;
    ensure!(statuses.iter().all(|status| status.problems.is_empty()), Reported);
    Ok(())
}

fn show(machine: &Machine, status: &AgentStatus) -> Result<()> {
    let state = match status.state {
        State::NotConnected if !status.installed => "not installed",
        State::NotConnected => "not connected",
        State::Guarded => "guarded",
        State::PartlyGuarded => "only partly guarded",
        State::Unguarded => "connected, but not guarded",
    };
    output::line(format_args!("{}: {state}", status.title))?;
    let hooks = status.hooks.iter().map(|path| format!("hooks: {}", machine.show(path)));
    let heard = match status.last_heard {
        Some(time) => {
            Some(time.to_zoned_datetime(TimeZone::system()).strftime("%F %T").to_string())
        }
        None => (status.state != State::NotConnected).then(|| "never".into()),
    };
    let mut lines = (hooks.chain(status.gateway.iter().map(|url| format!("gateway: {url}"))))
        .chain(heard.map(|heard| format!("last heard from: {heard}")))
        .chain(status.problems.iter().map(|problem| format!("✗ {problem}")))
        .chain(status.unseen.iter().map(|unseen| format!("needs the gateway: {unseen}")))
        .chain(status.notes.iter().map(|note| format!("note: {note}")));
    lines.try_for_each(|line| output::line(format_args!("  {}", output::one_line(&line))))
}
