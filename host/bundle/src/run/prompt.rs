//! The inline shell of a command or skill. Each script is a call of `terminal` that needs approval.

use praisonai_host_runtime::{Registry, Scope, Tool, ToolCall, ToolError, new_id};
use praisonai_host_tools::TERMINAL;
use praisonai_plugin_api::Value;

use super::ActiveBundle;
use crate::{Piece, Shell};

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
        registry: &Registry,
        scope: &Scope,
    ) -> Result<String, InlineError> {
        let tool = Tool::new(TERMINAL, "", Value::Null).with_approval(true);
        // The user chose this command, so it does not matter what a model is offered.
        let scope = scope.clone().with_offer([tool.definition()].into());
        let admit = |piece: &Piece| match piece {
            Piece::Text(_) => Ok(None),
            Piece::Shell(shell) => {
                registry.admit_tool(&scope, &tool, new_id(), self.shell_input(shell)).map(Some)
            }
        };
        let calls: Vec<_> = pieces.iter().map(admit).collect::<Result<_, _>>()?;
        let finish = |(piece, call): (&Piece, Option<ToolCall>)| match (piece, call) {
            (Piece::Shell(inline), Some(call)) => self.finish_shell(inline.shell, call, &scope),
            (Piece::Text(text), _) => Ok(text.clone()),
            (Piece::Shell(_), None) => unreachable!("every script was admitted"),
        };
        pieces.iter().zip(calls).map(finish).collect()
    }

    fn finish_shell(
        &self,
        shell: Shell,
        call: ToolCall,
        scope: &Scope,
    ) -> Result<String, InlineError> {
        let result =
            call.answer().cloned().map_or_else(|| self.run_shell(shell, call.input(), scope), Ok);
        let ran = call.finish(result)?;
        let text = ran.tool_output.to_text().to_string();
        if ran.is_error { Err(InlineError::Failed(text)) } else { Ok(text) }
    }
}
