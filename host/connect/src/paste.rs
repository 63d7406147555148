//! The settings that `hook --print-config` prints, for a user to paste by hand.

use anyhow::{Error, Result};
use praisonai_host_base::Environment;
use praisonai_host_hook::{Agent, ClaudeMod, Settings, Setup};

/// Returns the settings that make `agent` run our hook.
///
/// For Claude Code this also writes our mod, and names it in the settings. If the mod can't be
/// written, `warn` gets the error, and the settings work without it.
pub fn settings_to_paste(
    agent: Agent,
    setup: &Setup,
    warn: impl FnOnce(Error),
) -> Result<Settings> {
    let (mut settings, environment) = (agent.settings(setup)?, Environment::from_process());
    if let (Agent::ClaudeCode, Settings::Json(json)) = (agent, &mut settings)
        && let Some((user_dir, home)) = environment.user_dir().zip(environment.home_dir())
    {
        let claude_mod = ClaudeMod::new(&user_dir, home);
        let listed = std::env::var(ClaudeMod::VARIABLE).unwrap_or_default();
        match claude_mod.write(setup) {
            Ok(()) => json["env"][ClaudeMod::VARIABLE] = claude_mod.added_to(&listed).into(),
            Err(error) => warn(error),
        }
    }
    Ok(settings)
}
