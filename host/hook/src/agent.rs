//! The agents that can run us as a hook.

use anyhow::Result;
use praisonai_host::api::Value;

use crate::dialect::Dialect;
use crate::dialect::{claude_code, codex, copilot, cursor, gemini, opencode, openhands};
use crate::setup::{Settings, Setup};

/// An agent that can run us as a hook.
#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "a comment would become part of `--help`")]
pub enum Agent {
    #[value(alias = "claude")]
    ClaudeCode,
    Codex,
    #[value(name = "openhands")]
    OpenHands,
    #[value(alias = "gemini-cli")]
    Gemini,
    #[value(alias = "copilot-cli")]
    Copilot,
    Opencode,
    Cursor,
}

impl Agent {
    /// Its name in `--agent`, and in a hook's context.
    pub fn name(self) -> &'static str {
        self.dialect().profile().name
    }

    /// Where its user's hooks are set, as the user would type it.
    pub fn settings_file(self) -> &'static str {
        self.dialect().profile().settings_file
    }

    /// The text that reaches its model past every hook, and so needs the gateway.
    pub fn unguarded_text(self) -> &'static [&'static str] {
        self.dialect().profile().unguarded_text
    }

    /// What belongs in its [`settings_file`](Self::settings_file).
    pub fn settings(self, setup: &Setup) -> Result<Settings> {
        self.dialect().settings(setup)
    }

    pub(crate) fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::ClaudeCode => &claude_code::ClaudeCode,
            Self::Codex => &codex::Codex,
            Self::OpenHands => &openhands::OpenHands,
            Self::Gemini => &gemini::Gemini,
            Self::Copilot => &copilot::Copilot,
            Self::Opencode => &opencode::Opencode,
            Self::Cursor => &cursor::Cursor,
        }
    }

    /// Who sent an event. Other agents run the hooks in Claude Code's settings too, so there the
    /// event itself has the last word.
    pub(crate) fn of(fields: &Value, named: Option<Self>) -> Self {
        let borrowers = [Self::Cursor, Self::Copilot, Self::Gemini];
        let others = [Self::OpenHands, Self::Codex];
        let has_sent = |agent: &Self| agent.dialect().recognises(fields);
        let found = match named {
            Some(Self::ClaudeCode) => borrowers.into_iter().find(has_sent),
            Some(agent) => Some(agent),
            None => borrowers.into_iter().chain(others).find(has_sent),
        };
        found.unwrap_or(Self::ClaudeCode)
    }
}
