//! The skills, commands, agents and MCP servers of an agent's bundles. The host runs their hooks.

mod commands;
mod invocation;
mod skills;
mod subagents;

use praisonai_host::Snapshot;
use praisonai_host::config::Environment;
use praisonai_host_bundle::{ActiveBundle, Piece, SessionState};
use praisonai_plugin_api::{List, Map, Text};

pub(crate) use self::invocation::{Fork, Invoked};
use crate::clip::paragraphs;
use crate::{AgentTool, Connector, Error, Extension, Run, Subagent};

/// The extension that every agent has.
pub(crate) struct Bundles {
    environment: Environment,
    /// The only tools that the agent has, if it is limited.
    wanted: Option<Vec<Text>>,
    connector: Connector,
}

impl Bundles {
    pub(crate) fn new(
        environment: Environment,
        wanted: Option<Vec<Text>>,
        connector: Connector,
    ) -> Self {
        Self { environment, wanted, connector }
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
            tools.extend(self.connector.servers().tools(&bundles, run)?);
        }
        Ok(tools)
    }

    fn subagents(&self, run: &Run) -> Result<Vec<Subagent>, Error> {
        Ok(subagents::all(&self.of(run), run))
    }

    fn instructions(&self, run: &Run, _: &str) -> Result<Text, Error> {
        if is_subagent(run) {
            return Ok(Text::new());
        }
        let bundles = self.of(run);
        let catalogue =
            self.wants(|name| name == skills::TOOL).then(|| skills::catalogue(&bundles));
        let styles = bundles.iter().filter_map(|bundle| {
            let style = bundle.output_style()?;
            let name = full_name(bundle, &style.name);
            let warn = |error: &_| tracing::warn!("Output style '{name}' is skipped: {error}");
            Some(
                bundle
                    .variables(run.context())
                    .substitute(&style.document.body().inspect_err(warn).ok()?),
            )
        });
        Ok(paragraphs(styles.chain(catalogue).map(Text::from)))
    }

    fn added_context(&self, run: &Run, prompt: &str, history: &List) -> Result<List, Error> {
        let bundles = self.of(run);
        let mut texts = skills::triggered(&bundles, run, prompt, history);
        if let Some(session) = SessionState::of(run.scope()) {
            texts.extend(session.take_notes());
            if !is_subagent(run) {
                session.update_monitors(&bundles, run.context());
            }
        }
        Ok(texts)
    }

    fn added_to_result(&self, run: &Run, tool: &str, input: &Map) -> List {
        let Some(session) = SessionState::of(run.scope()) else { return List::new() };
        let mut texts = session.take_notes();
        if !is_subagent(run) && self.wants(|name| name == skills::TOOL) {
            texts.extend(skills::for_file(&self.of(run), run, session, tool, input));
        }
        texts.into_iter().collect()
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

fn is_subagent(run: &Run) -> bool {
    !run.context().parent_run_id().is_empty()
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
