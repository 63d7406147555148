//! `connect` and `disconnect`.

use anyhow::Result;
use praisonai_host_base::PROGRAM;
use praisonai_host_connect::{
    self as connect, GatewayUrl, Level, Machine, Outcome, Request, State,
};
use praisonai_host_hook::Agent;

use crate::host::Pure;
use crate::output;

#[derive(clap::Args)]
pub struct ConnectOptions {
    /// The agent to set up. Without it, list the installed agents
    agent: Option<Agent>,
    /// Also send the agent's model requests through the gateway at this address
    #[arg(long, value_name = "URL", requires = "agent")]
    gateway: Option<GatewayUrl>,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub struct DisconnectOptions {
    /// The agent whose settings to restore
    agent: Agent,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
struct Target {
    /// Change this project's settings instead of your own
    #[arg(long, requires = "agent")]
    project: bool,
    /// Show what would change, without changing it
    #[arg(long, requires = "agent")]
    dry_run: bool,
}

impl Target {
    fn request(&self, agent: Agent) -> Request {
        let level = if self.project { Level::Project } else { Level::User };
        Request { agent, level, is_dry_run: self.dry_run }
    }
}

pub fn connect(options: &ConnectOptions) -> Result<()> {
    output::reserve()?;
    let machine = Machine::from_process()?;
    let Some(agent) = options.agent else { return list(&machine) };
    let request = options.target.request(agent);
    let outcome = connect::connect(&machine, request, options.gateway.as_ref())?;
    if outcome.files.is_empty() {
        output::line(format_args!("{} is already connected.", connect::title(agent)?))?;
    }
    show(&machine, request, &outcome)?;
    if request.is_dry_run {
        return Ok(());
    }
    for status in connect::status(&machine, &[agent], &Pure::default().manager())? {
        if status.state == State::Guarded {
            output::line(format_args!("{} is guarded from its next start.", status.title))?;
        }
        status.problems.iter().try_for_each(|it| output::line(format_args!("Next step: {it}")))?;
    }
    Ok(())
}

pub fn disconnect(options: &DisconnectOptions) -> Result<()> {
    let (machine, request) = (Machine::from_process()?, options.target.request(options.agent));
    let outcome = connect::disconnect(&machine, request)?;
    if outcome.files.is_empty() {
        let whose = if options.target.project { "this project's" } else { "your" };
        let title = connect::title(options.agent)?;
        output::line(format_args!("{title} is not connected in {whose} settings."))?;
    }
    show(&machine, request, &outcome)
}

fn show(machine: &Machine, request: Request, outcome: &Outcome) -> Result<()> {
    let verb = if request.is_dry_run { "Would change" } else { "Changed" };
    for file in &outcome.files {
        let (path, changes) = (machine.show(&file.path), file.changes.join(", "));
        output::line(format_args!("{verb} {path}: {changes}"))?;
    }
    outcome.notes.iter().try_for_each(|note| output::line(format_args!("Note: {note}")))
}

fn list(machine: &Machine) -> Result<()> {
    let installed = connect::installed(machine)?;
    if installed.is_empty() {
        let names = connect::AGENTS.map(Agent::name).join(", ");
        return output::line(format_args!("No agent was found. These can be connected: {names}."));
    }
    let rows = installed.into_iter().map(|(agent, is_connected)| {
        let connected = if is_connected { "yes" } else { "no" };
        Ok([connect::title(agent)?, agent.name(), connected].map(String::from))
    });
    output::table(["Agent", "Name", "Connected"], rows.collect::<Result<Vec<_>>>()?)?;
    output::note(format!("To set one up, run `{PROGRAM} connect NAME`."));
    Ok(())
}
