//! Whether each agent would be guarded if the user started it here and now.
//!
//! This never runs a program that the settings name, because a cloned project could name any.

mod gateway;
mod hooks;
mod plugins;

use std::cell::LazyCell;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use praisonai_host::PluginManager;
use praisonai_host_base::PROGRAM;
use praisonai_host_hook::Agent;
use praisonai_host_journal::heard;
use serde::Serialize;

use crate::adapter::Adapter;
use crate::agents::{AGENTS, adapter};
use crate::gateway::GatewayUrl;
use crate::machine::Machine;
use hooks::HookCheck;
use plugins::Plugins;

/// How well an agent is guarded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// Its settings have no hook of ours.
    NotConnected,
    /// It is connected, and no problem was found.
    Guarded,
    /// Either its hooks or its gateway work, but not both.
    PartlyGuarded,
    /// It is connected, and the plugins can't do their work.
    Unguarded,
}

/// What was found out about one agent.
#[derive(Clone, Debug, Serialize)]
pub struct AgentStatus {
    /// Its name on the command line.
    pub agent: &'static str,
    /// Its maker's name for it.
    pub title: &'static str,
    /// Whether its program or its folder of settings is there.
    pub installed: bool,
    /// How well it is guarded.
    pub state: State,
    /// The files that hold our hooks.
    pub hooks: Vec<PathBuf>,
    /// The gateway that it was connected to.
    pub gateway: Option<String>,
    /// When its hook last ran, unless that was in pure mode or with no journal.
    pub last_heard: Option<Timestamp>,
    /// Why the plugins would not run, each reason with its fix.
    pub problems: Vec<String>,
    /// What the enabled plugins can't see there without the gateway.
    pub unseen: Vec<String>,
    /// Remarks that are not failures.
    pub notes: Vec<String>,
}

/// The agents that are installed, each with whether its settings have our hooks.
pub fn installed(machine: &Machine) -> Result<Vec<(Agent, bool)>> {
    let mut installed = Vec::new();
    for agent in AGENTS {
        let adapter = adapter(agent)?;
        if is_installed(machine, adapter) {
            installed.push((agent, !HookCheck::of(machine, agent)?.files.is_empty()));
        }
    }
    Ok(installed)
}

/// Checks each of `agents`. If any is connected, this loads the plugins as its hook would.
pub fn status(
    machine: &Machine,
    agents: &[Agent],
    manager: &PluginManager,
) -> Result<Vec<AgentStatus>> {
    let plugins = LazyCell::new(|| Plugins::of(manager));
    let environment = manager.environment();
    let check = |agent: &Agent| {
        let adapter = adapter(*agent)?;
        let HookCheck { files, gateway, problems, notes } = HookCheck::of(machine, *agent)?;
        let mut status = AgentStatus {
            agent: agent.name(),
            title: adapter.title(),
            installed: is_installed(machine, adapter),
            state: State::NotConnected,
            hooks: files,
            gateway,
            last_heard: heard::last(&environment, agent.name()),
            problems,
            unseen: Vec::new(),
            notes,
        };
        if !status.hooks.is_empty() {
            judge(&mut status, machine, *agent, &plugins)?;
        }
        Ok(status)
    };
    agents.iter().map(check).collect()
}

/// Adds what the plugins and the gateway mean for a connected agent.
fn judge(
    status: &mut AgentStatus,
    machine: &Machine,
    agent: Agent,
    plugins: &Plugins,
) -> Result<()> {
    let (adapter, url) = (adapter(agent)?, status.gateway.as_deref());
    let gateway_problems = url.map(|url| gateway::problems(machine, adapter, url));
    let gateway_works = gateway_problems.as_ref().map(Vec::is_empty);

    status.problems.extend(plugins.problems.iter().cloned());
    status.notes.extend(plugins.notes.iter().cloned());
    // A gateway on another machine has plugins of its own.
    let is_remote =
        url.and_then(|url| url.parse().ok()).is_some_and(|it: GatewayUrl| !it.is_local());
    if plugins.is_empty && !is_remote {
        let problem =
            format!("No plugin is enabled. Run `{PROGRAM} plugins enable NAME --global`.");
        status.problems.push(problem);
    }
    status.state = match (status.problems.is_empty(), gateway_works) {
        (true, None | Some(true)) => State::Guarded,
        _ if plugins.is_empty => State::Unguarded,
        (true, Some(false)) | (false, Some(true)) => State::PartlyGuarded,
        (false, _) => State::Unguarded,
    };
    status.problems.extend(gateway_problems.unwrap_or_default());
    if gateway_works != Some(true) {
        status.unseen = plugins.unseen_in(agent);
    }
    Ok(())
}

fn is_installed(machine: &Machine, adapter: &dyn Adapter) -> bool {
    machine.find_program(adapter.program()).is_some() || adapter.user_dir(machine).is_dir()
}
