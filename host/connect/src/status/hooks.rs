//! Whether an agent would run our hooks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use praisonai_host_base::PROGRAM;
use praisonai_host_hook::{Agent, Setup};

use crate::adapter::{InstalledHooks, Level};
use crate::agents::adapter;
use crate::document::{Document, SettingsFile, read_bytes};
use crate::draft::Draft;
use crate::hooks::{self, Found};
use crate::machine::{Machine, real};
use crate::record::{Record, Undo};

/// What an agent's settings say about our hooks.
#[derive(Default)]
pub struct HookCheck {
    pub files: Vec<PathBuf>,
    pub gateway: Option<String>,
    pub problems: Vec<String>,
    pub notes: Vec<String>,
}

impl HookCheck {
    pub fn of(machine: &Machine, agent: Agent) -> Result<Self> {
        let adapter = adapter(agent)?;
        let (record, this_program) = (Record::read(machine)?, Setup::of_this_program()?.program);
        let (mut check, mut seen) = (Self::default(), BTreeSet::new());
        for level in [Level::User, Level::Project] {
            let file = adapter.hooks_file(machine, level);
            if !seen.insert(real(&file.path)) {
                continue;
            }
            let is_recorded = record.connections.contains_key(&file.path);
            let read = file.read().map(|it| (hooks::find(&it, &this_program), it));
            let mut problems = match read {
                Ok((Some(found), document)) => {
                    check.gateway = found.setup.gateway.clone().or(check.gateway);
                    check.notes.extend(other_copy(machine, &found.setup.program, &this_program));
                    hook_problems(machine, agent, Some(level), &document, &found)
                        .unwrap_or_else(|error| vec![broken(&error)])
                }
                Ok((None, _)) if is_recorded => vec![format!(
                    "Our hooks are gone from {}. Run `{PROGRAM} connect {1}`, or \
                     `{PROGRAM} disconnect {1}`.",
                    machine.show(&file.path),
                    arguments(agent, level),
                )],
                Ok((None, _)) => continue,
                Err(error) if is_recorded || mentions_our_hook(&file) => vec![broken(&error)],
                Err(error) => {
                    check.notes.push(broken(&error));
                    continue;
                }
            };
            problems.retain(|problem| !check.problems.contains(problem));
            check.problems.extend(problems);
            check.files.push(file.path);
        }
        if let Some(Ok(document)) = adapter.managed_hooks_file(machine).map(|file| file.read())
            && let Some(found) = hooks::find(&document, &this_program)
        {
            check.add_managed(machine, agent, &document, &found);
        }
        if check.files.len() > 1 {
            let note = "More than one settings file has our hooks, so plugins may see an \
                        event twice.";
            check.notes.push(note.into());
        }
        Ok(check)
    }

    /// While the administrator's hooks work, the agent is guarded whatever is wrong with the user's.
    fn add_managed(&mut self, machine: &Machine, agent: Agent, document: &Document, found: &Found) {
        let problems = hook_problems(machine, agent, None, document, found)
            .unwrap_or_else(|error| vec![broken(&error)]);
        if problems.is_empty() {
            self.notes.append(&mut self.problems);
        }
        self.problems.extend(problems);
        self.gateway = self.gateway.take().or_else(|| found.setup.gateway.clone());
        self.files.push(document.file.path.clone());
    }
}

/// The other checks assume that the hooks run this very program.
fn other_copy(machine: &Machine, program: &str, this_program: &str) -> Option<String> {
    let other =
        machine.find_program(program).filter(|it| real(it) != real(Path::new(this_program)))?;
    Some(format!("The hooks run {}, which is not this program.", machine.show(&other)))
}

fn mentions_our_hook(file: &SettingsFile) -> bool {
    let bytes = read_bytes(&file.path).ok().flatten().unwrap_or_default();
    String::from_utf8_lossy(&bytes).contains(" hook --agent ")
}

fn hook_problems(
    machine: &Machine,
    agent: Agent,
    level: Option<Level>,
    document: &Document,
    found: &Found,
) -> Result<Vec<String>> {
    let (adapter, program) = (adapter(agent)?, &found.setup.program);
    let file = machine.show(&document.file.path);
    let fix = match level {
        Some(level) => format!("Run `{PROGRAM} connect {}`.", arguments(agent, level)),
        None => format!(
            "Ask the administrator to write them again with `{PROGRAM} hook --print-config --agent {}`.",
            agent.name()
        ),
    };
    let mut problems = Vec::new();
    if machine.find_program(program).is_none() {
        problems
            .push(format!("The hooks run {program}, which is not there or can't be run. {fix}"));
    }
    let mut trial = Draft::new(document.clone(), Undo::new(document.file.syntax));
    hooks::install(&mut trial, adapter, &agent.settings(&found.setup)?, program)?;
    if !trial.changes.is_empty() {
        problems.push(format!("Our hooks in {file} are incomplete or out of date. {fix}"));
    }
    if document.has_byte_order_mark && !adapter.reads_byte_order_mark() {
        problems.push(format!(
            "The agent can't read {file}. Save that file without a byte order mark."
        ));
    }
    let installed = InstalledHooks { level, document, handlers: &found.handlers };
    problems.extend(adapter.obstacles(machine, &installed)?);
    Ok(problems)
}

fn arguments(agent: Agent, level: Level) -> String {
    format!("{}{}", agent.name(), if level == Level::Project { " --project" } else { "" })
}

fn broken(error: &anyhow::Error) -> String {
    format!("The agent's settings are broken: {error:#}.")
}
