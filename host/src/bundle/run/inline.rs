//! The inline shell of a command or skill. Each script is a call of `terminal` that needs approval.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use praisonai_plugin_api::{Context, Map, Value};

use super::{ActiveBundle, excerpt, process};
use crate::bundle::translate::TERMINAL;
use crate::bundle::{InlineShell, Piece};
use crate::dispatch::{ToolCall, new_id};
use crate::{Scope, Snapshot, Tool, ToolError};

/// How long one script may take.
const TIMEOUT: Duration = Duration::from_secs(120);

/// Why a prompt's inline shell gave no output.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InlineError {
    /// It was denied or not approved, or its output was withheld.
    #[error(transparent)]
    Refused(#[from] ToolError),
    /// It did not end well.
    #[error("its inline shell {0}")]
    Failed(String),
}

impl ActiveBundle {
    /// Joins the pieces of an expanded command or skill, and blocks while its scripts run. None
    /// runs until all have passed the guards and been approved, each with its environment.
    pub fn finish_prompt(
        &self,
        pieces: &[Piece],
        snapshot: &Arc<Snapshot>,
        scope: &Scope,
    ) -> Result<String, InlineError> {
        let tool = Tool::new(TERMINAL, "", Value::Null).with_approval(true);
        let admit = |piece: &Piece| match piece {
            Piece::Text(_) => Ok(None),
            Piece::Shell(shell) => {
                snapshot.admit_tool(scope, &tool, new_id(), self.input(shell)).map(Some)
            }
        };
        let calls: Vec<_> = pieces.iter().map(admit).collect::<Result<_, _>>()?;
        let finish = |(piece, call): (&Piece, Option<ToolCall>)| match (piece, call) {
            (_, Some(call)) => self.finish_script(call, scope.context()),
            (Piece::Text(text), None) => Ok(text.clone()),
            (Piece::Shell(_), None) => unreachable!("every script was admitted"),
        };
        pieces.iter().zip(calls).map(finish).collect()
    }

    fn input(&self, shell: &InlineShell) -> Map {
        Map::from([("command", &shell.script)])
            .with("environment", shell.env.iter().collect::<Map>())
            .with("description", format!("Inline shell of plugin '{}'", self.bundle().name()))
    }

    fn finish_script(&self, call: ToolCall, context: &Context) -> Result<String, InlineError> {
        let result =
            call.answer().cloned().map_or_else(|| self.run_script(call.input(), context), Ok);
        let ran = call.finish(result)?;
        let text =
            ran.tool_output.as_str().map_or_else(|| ran.tool_output.to_json(), str::to_owned);
        if ran.is_error { Err(InlineError::Failed(text)) } else { Ok(text) }
    }

    fn run_script(&self, input: &Map, context: &Context) -> Result<Value, String> {
        let script = input["command"].as_str().ok_or("has lost its `command` to an editor")?;
        let variables = input["environment"].as_object().into_iter().flat_map(Map::iter);
        // Claude Code runs these in bash, and `&>` or `[[` mean something else to a plainer shell.
        let shell = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "sh" };
        let mut command = self.command(shell, context);
        command.args(["-c", script]);
        command.envs(variables.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?))));
        match process::run(command, Vec::new(), TIMEOUT) {
            Ok(exit) if exit.code == 0 => Ok(exit.stdout.trim_end().into()),
            Ok(exit) => {
                Err(format!("`{script}` exited with {}: {}", exit.code, excerpt(&exit.stderr)))
            }
            Err(cause) => Err(format!("`{script}` {cause}")),
        }
    }
}
