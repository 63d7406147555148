//! Whether each agent would be guarded if the user started it here and now.
//!
//! Nothing that the settings name is run, since a cloned project could name anything.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use praisonai_host::PluginManager;
use praisonai_host::admit::{ProblemKind, Status};
use praisonai_host::api::manifest::Role;
use praisonai_host::dispatch::Front;
use praisonai_host_hook::{Agent, Setup};
use serde::Serialize;

use crate::adapter::{Adapter, BaseUrl, InstalledHooks, Level};
use crate::agents::{AGENTS, adapter};
use crate::document::{Document, SettingsFile, read_bytes};
use crate::draft::Draft;
use crate::gateway::{GatewayUrl, without_secrets};
use crate::hooks::{self, Found};
use crate::machine::{Machine, real};
use crate::record::{Record, Undo};

/// How well an agent is guarded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// Its settings have no hook of ours.
    NotConnected,
    /// Nothing stands in the plugins' way.
    Guarded,
    /// Of its hooks and its gateway, only one works.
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
    /// What stands in the plugins' way, each with its fix.
    pub problems: Vec<String>,
    /// What the enabled plugins can't see there without the gateway.
    pub unseen: Vec<String>,
    /// What else is worth knowing.
    pub notes: Vec<String>,
}

/// The agents that are installed, each with whether its settings have our hooks.
pub fn installed(machine: &Machine) -> Result<Vec<(Agent, bool)>> {
    let mut installed = Vec::new();
    for agent in AGENTS {
        let adapter = adapter(agent)?;
        if is_installed(machine, adapter) {
            installed.push((agent, !Survey::of(machine, agent, adapter)?.files.is_empty()));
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
    let mut plugins = None;
    let check = |agent: &Agent| {
        let adapter = adapter(*agent)?;
        let Survey { files, gateway, mut problems, notes } = Survey::of(machine, *agent, adapter)?;
        let (mut state, mut unseen) = (State::NotConnected, Vec::new());
        if !files.is_empty() {
            let plugins = plugins.get_or_insert_with(|| Plugins::of(manager));
            problems.extend(plugins.problems.iter().cloned());
            let detours = gateway.as_ref().map(|url| gateway_problems(machine, adapter, url));
            let gateway_works = detours.as_ref().map(Vec::is_empty);
            state = match (problems.is_empty(), gateway_works) {
                (true, None | Some(true)) => State::Guarded,
                (true, Some(false)) | (false, Some(true)) => State::PartlyGuarded,
                (false, _) => State::Unguarded,
            };
            problems.extend(detours.unwrap_or_default());
            if gateway_works != Some(true) {
                unseen = plugins.unseen_in(*agent);
            }
        }
        Ok(AgentStatus {
            agent: agent.name(),
            title: adapter.title(),
            installed: is_installed(machine, adapter),
            hooks: files,
            state,
            gateway,
            problems,
            unseen,
            notes,
        })
    };
    agents.iter().map(check).collect()
}

fn is_installed(machine: &Machine, adapter: &dyn Adapter) -> bool {
    machine.find_program(adapter.program()).is_some() || adapter.user_dir(machine).is_dir()
}

/// What an agent's settings say about our hooks.
#[derive(Default)]
struct Survey {
    files: Vec<PathBuf>,
    gateway: Option<String>,
    problems: Vec<String>,
    notes: Vec<String>,
}

impl Survey {
    fn of(machine: &Machine, agent: Agent, adapter: &dyn Adapter) -> Result<Self> {
        let (record, this_program) = (Record::read(machine)?, Setup::of_this_program()?.program);
        let (mut survey, mut seen) = (Self::default(), BTreeSet::new());
        for level in [Level::User, Level::Project] {
            let file = adapter.hooks_file(machine, level);
            if !seen.insert(real(&file.path)) {
                continue;
            }
            let is_recorded = record.connections.contains_key(&file.path);
            let read = file.read().map(|it| (hooks::find(&it, &this_program), it));
            let mut problems = match read {
                Ok((Some(found), document)) => {
                    survey.gateway = found.setup.gateway.clone().or(survey.gateway);
                    hook_problems(machine, agent, level, &document, &found)
                        .unwrap_or_else(|error| vec![sentence(&error)])
                }
                Ok((None, _)) if is_recorded => vec![format!(
                    "Our hooks are gone from {}. Run `praisonai connect {1}`, or `praisonai disconnect {1}`.",
                    machine.show(&file.path),
                    arguments(agent, level),
                )],
                Ok((None, _)) => continue,
                Err(error) if is_recorded || mentions_our_hook(&file) => vec![sentence(&error)],
                Err(error) => {
                    survey.notes.push(sentence(&error));
                    continue;
                }
            };
            problems.retain(|problem| !survey.problems.contains(problem));
            survey.problems.extend(problems);
            survey.files.push(file.path);
        }
        if survey.files.len() > 1 {
            let note = "Both your settings and the project's have our hooks, so plugins may see an event twice.";
            survey.notes.push(note.into());
        }
        Ok(survey)
    }
}

fn mentions_our_hook(file: &SettingsFile) -> bool {
    let bytes = read_bytes(&file.path).ok().flatten().unwrap_or_default();
    String::from_utf8_lossy(&bytes).contains(" hook --agent ")
}

fn hook_problems(
    machine: &Machine,
    agent: Agent,
    level: Level,
    document: &Document,
    found: &Found,
) -> Result<Vec<String>> {
    let (adapter, program) = (adapter(agent)?, &found.setup.program);
    let file = machine.show(&document.file.path);
    let fix = format!("Run `praisonai connect {}`.", arguments(agent, level));
    let mut problems = Vec::new();
    if machine.find_program(program).is_none() {
        problems
            .push(format!("Its hooks run {program}, which is not there or can't be run. {fix}"));
    }
    let mut trial = Draft::new(document.clone(), Undo::new(document.file.syntax));
    hooks::install(&mut trial, adapter, &agent.settings(&found.setup)?, program)?;
    if !trial.changes.is_empty() {
        problems.push(format!("Our hooks in {file} are incomplete or out of date. {fix}"));
    }
    if document.has_byte_order_mark && !adapter.reads_byte_order_mark() {
        problems.push(format!("It can't read {file}. Save that file without a byte order mark."));
    }
    let installed = InstalledHooks { level, document, handlers: &found.handlers };
    problems.extend(adapter.obstacles(machine, &installed)?);
    Ok(problems)
}

fn gateway_problems(machine: &Machine, adapter: &dyn Adapter, url: &str) -> Vec<String> {
    let gateway: GatewayUrl = match url.parse() {
        Ok(gateway) => gateway,
        Err(cause) => return vec![format!("Its hooks name a gateway that is not valid: {cause}.")],
    };
    let detour = |base_url| match base_url {
        BaseUrl::Set { url, .. } if gateway.serves(&url) => None,
        BaseUrl::Set { url, source } => {
            Some(format!("{source} sends it to {}. Change or remove that.", without_secrets(&url)))
        }
        BaseUrl::Bypassed(reason) => Some(reason),
    };
    let mut problems: Vec<_> = match adapter.base_urls(machine) {
        Ok(base_urls) => (base_urls.into_iter().filter_map(detour))
            .map(|reason| format!("It does not use the gateway: {reason}"))
            .collect(),
        Err(error) => vec![sentence(&error)],
    };
    if let Err(error) = gateway.probe() {
        problems.push(format!(
            "The gateway at {gateway} does not answer: {}. Start it with `praisonai serve`.",
            error.root_cause()
        ));
    }
    problems
}

/// The plugins, as a hook that runs here would load them.
#[derive(Default)]
struct Plugins {
    problems: Vec<String>,
    /// A sentence for each plugin with guards that no hook event fires.
    uncalled: Vec<String>,
    /// The names of those that edit or guard text on its way to the model.
    text_guards: Vec<String>,
}

impl Plugins {
    fn of(manager: &PluginManager) -> Self {
        let snapshot = match manager.load() {
            Ok(snapshot) => snapshot,
            Err(error) => {
                let problem =
                    format!("The plugins don't load, so its hooks block everything: {error}");
                return Self { problems: vec![problem], ..Self::default() };
            }
        };
        let inventory = snapshot.inventory();
        let is_left_out = |kind| match kind {
            ProblemKind::Untrusted => !inventory.untrusted_guards.is_empty(),
            kind => kind == ProblemKind::Suppressed,
        };
        let left_out = inventory.problems.iter().filter(|problem| is_left_out(problem.kind));
        let mut problems = Vec::from_iter(left_out.map(|problem| problem.message.clone()));
        let loaded = || inventory.plugins.iter().filter(|plugin| plugin.status == Status::Loaded);
        if problems.is_empty() && loaded().next().is_none() {
            problems
                .push("No plugin is enabled. Run `praisonai plugins enable NAME --global`.".into());
        }
        let text_guards = loaded().filter(|plugin| {
            plugin.manifest.hooks.iter().any(|hook| {
                hook.role != Role::Observer
                    && ["after_tool", "before_agent", "user_prompt_submit"]
                        .contains(&hook.name.as_str())
            })
        });
        Self {
            problems,
            uncalled: snapshot.uncalled_guards(Front::Hook),
            text_guards: text_guards.map(|plugin| plugin.name().to_owned()).collect(),
        }
    }

    fn unseen_in(&self, agent: Agent) -> Vec<String> {
        let (guards, texts) = (self.text_guards.join(", "), agent.unguarded_text().join("; "));
        let hidden = (!guards.is_empty() && !texts.is_empty())
            .then(|| format!("No hook lets {guards} guard {texts}."));
        hidden.into_iter().chain(self.uncalled.iter().cloned()).collect()
    }
}

fn arguments(agent: Agent, level: Level) -> String {
    format!("{}{}", agent.name(), if level == Level::Project { " --project" } else { "" })
}

fn sentence(error: &anyhow::Error) -> String {
    format!("Its settings are broken: {error:#}.")
}
