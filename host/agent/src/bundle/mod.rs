//! The skills, commands, agents and MCP servers of an agent's bundles. The host runs their hooks.

mod commands;
mod skills;
mod subagents;

use praisonai_host::Snapshot;
use praisonai_host::config::Environment;
use praisonai_host_bundle::{ActiveBundle, Piece};
use praisonai_plugin_api::{List, Text};

use crate::mcp::Servers;
use crate::{AgentTool, Error, Extension, Run, Subagent};

/// The extension that every agent has.
pub(crate) struct Bundles {
    environment: Environment,
    /// The only tools that the agent has, if it is limited.
    wanted: Option<Vec<Text>>,
    servers: Servers,
}

impl Bundles {
    pub(crate) fn new(environment: Environment, wanted: Option<Vec<Text>>) -> Self {
        Self { environment, wanted, servers: Servers::default() }
    }

    fn of(&self, run: &Run) -> Vec<ActiveBundle> {
        run.snapshot().bundles(&self.environment)
    }

    fn wants(&self, fits: impl Fn(&str) -> bool) -> bool {
        self.wanted.as_ref().is_none_or(|names| names.iter().any(|name| fits(name)))
    }
}

impl Extension for Bundles {
    fn tools(&self, run: &Run) -> Result<Vec<AgentTool>, Error> {
        let bundles = self.of(run);
        let mut tools = Vec::from_iter(skills::tool(&bundles, run));
        if self.wants(|name| name.starts_with("mcp__")) {
            tools.extend(self.servers.tools(&bundles, run)?);
        }
        Ok(tools)
    }

    fn subagents(&self, run: &Run) -> Result<Vec<Subagent>, Error> {
        Ok(subagents::all(&self.of(run), run))
    }

    fn instructions(&self, run: &Run, _: &str) -> Result<Text, Error> {
        let is_told =
            run.context().parent_run_id().is_empty() && self.wants(|name| name == skills::TOOL);
        Ok(if is_told { skills::catalogue(&self.of(run)).into() } else { Text::new() })
    }

    fn added_context(&self, run: &Run, prompt: &str, history: &List) -> Result<List, Error> {
        Ok(skills::triggered(&self.of(run), run, prompt, history))
    }

    fn expand(&self, run: &Run, text: &str) -> Result<Option<Text>, Error> {
        match text.trim_start().strip_prefix('/') {
            Some(typed) => commands::expand(&self.of(run), run, typed),
            None => Ok(None),
        }
    }

    fn commands(&self, snapshot: &Snapshot) -> Vec<String> {
        commands::names(&snapshot.bundles(&self.environment))
    }
}

/// `bundle:part`, as one word.
fn full_name(bundle: &ActiveBundle, part: &str) -> String {
    format!("{}:{part}", bundle.bundle().name()).replace(char::is_whitespace, "-")
}

/// A prompt that nobody asked for runs no script, since nobody expects to be asked about one.
fn without_shell(pieces: Vec<Piece>) -> String {
    let text = |piece| match piece {
        Piece::Text(text) => text,
        Piece::Shell(shell) => format!("[not run: `{}`]", shell.script),
    };
    pieces.into_iter().map(text).collect()
}
