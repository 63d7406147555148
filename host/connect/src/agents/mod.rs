//! The agents that can be connected.

mod claude_code;
mod codex;
mod copilot;
mod gemini;
mod opencode;
mod openhands;

use anyhow::{Result, bail};
use praisonai_host_hook::Agent;

use crate::adapter::Adapter;

/// The agents that can be connected.
pub const AGENTS: [Agent; 6] = [
    Agent::ClaudeCode,
    Agent::Codex,
    Agent::Gemini,
    Agent::Opencode,
    Agent::Copilot,
    Agent::OpenHands,
];

/// The maker's name for an agent that can be connected.
pub fn title(agent: Agent) -> Result<&'static str> {
    Ok(adapter(agent)?.title())
}

pub(crate) fn adapter(agent: Agent) -> Result<&'static dyn Adapter> {
    Ok(match agent {
        Agent::ClaudeCode => &claude_code::ClaudeCode,
        Agent::Codex => &codex::Codex,
        Agent::Gemini => &gemini::Gemini,
        Agent::Opencode => &opencode::Opencode,
        Agent::Copilot => &copilot::Copilot,
        Agent::OpenHands => &openhands::OpenHands,
        Agent::Cursor => bail!(
            "Cursor runs the hooks in Claude Code's settings. Connect claude-code, and switch on \
             third-party hooks in Cursor"
        ),
    })
}
