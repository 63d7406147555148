//! The tools that one run has.

use std::collections::BTreeMap;
use std::sync::Arc;

use praisonai_host::Tool;
use praisonai_host_base::name;
use praisonai_plugin_api::{List, Text};

use super::roster;
use crate::agent::AgentConfig;
use crate::{AgentTool, Error, Run, Subagent, ToolLimit};

/// Who runs a tool.
#[derive(Clone)]
pub(super) enum Runner {
    Plugin,
    Agent(AgentTool),
    Subagents(Arc<[Subagent]>),
}

impl Runner {
    pub(super) fn full_name<'a>(&'a self, tool: &'a Tool) -> &'a Text {
        if let Self::Agent(own) = self { &own.full_name } else { tool.name() }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Toolbox {
    tools: BTreeMap<Text, (Tool, Runner)>,
    pub(super) definitions: List,
    pub(super) limit: Option<Arc<dyn ToolLimit>>,
}

impl Toolbox {
    /// The agent's tools, out of all that its plugins and extensions provide.
    pub(super) fn gather(run: &Run, agent: &AgentConfig) -> Result<Self, Error> {
        let mut all: Vec<_> = run.snapshot.tools().map(|it| (it.clone(), Runner::Plugin)).collect();
        let mut subagents = Vec::new();
        for extension in &agent.extensions {
            all.extend(
                extension.tools(run)?.into_iter().map(|it| (it.tool.clone(), Runner::Agent(it))),
            );
            subagents.extend(extension.subagents(run)?);
        }
        let mut search = None;
        if !subagents.is_empty() {
            let subagents = subagents.into();
            let (task, find) = roster::tools(&subagents);
            all.push((task, Runner::Subagents(subagents)));
            search = find.map(|it| (it.tool.clone(), Runner::Agent(it)));
        }
        if let Some(wanted) = &agent.tools {
            let names = || all.iter().map(|(tool, _)| tool.name().as_str());
            if let Some(missing) = wanted.iter().find(|it| !names().any(|name| **it == name)) {
                let suggestion = name::suggestion(missing, names());
                return Err(Error::Invalid(format!(
                    "No enabled plugin has a tool named '{missing}'.{suggestion}"
                )));
            }
            all.retain(|(tool, _)| wanted.contains(tool.name()));
        }
        let has_task = all.iter().any(|(_, runner)| matches!(runner, Runner::Subagents(_)));
        Ok(search.filter(|_| has_task).into_iter().chain(all).collect())
    }

    /// Those of these tools that a subagent gets.
    pub(super) fn for_subagent(&self, subagent: &Subagent) -> Self {
        let given = self.tools.values().filter(|(tool, runner)| {
            let is_for_delegating = match runner {
                Runner::Subagents(_) => true,
                Runner::Agent(_) => tool.name() == roster::FIND,
                Runner::Plugin => false,
            };
            !is_for_delegating
                && subagent.tools.as_ref().is_none_or(|names| names.contains(tool.name()))
                && subagent.limit.as_ref().is_none_or(|it| it.offers(runner.full_name(tool)))
        });
        Self { limit: subagent.limit.clone(), ..given.cloned().collect() }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &Text> {
        self.tools.keys()
    }

    pub(super) fn get(&self, name: &str) -> Option<&(Tool, Runner)> {
        self.tools.get(name)
    }
}

/// Of two tools with one name, the later is kept.
impl FromIterator<(Tool, Runner)> for Toolbox {
    fn from_iter<I: IntoIterator<Item = (Tool, Runner)>>(tools: I) -> Self {
        let tools: BTreeMap<_, _> = tools.into_iter().map(|it| (it.0.name().clone(), it)).collect();
        Self {
            limit: None,
            definitions: tools.values().map(|(tool, _)| tool.definition()).collect(),
            tools,
        }
    }
}
