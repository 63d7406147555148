//! Runs one script of a command's or a skill's inline shell, once it has been admitted.

use std::time::Duration;

use praisonai_host_process::ShellSetup;
use praisonai_host_runtime::Scope;
use praisonai_plugin_api::{Map, Value};

use super::excerpt::excerpt;
use super::{ActiveBundle, SessionState, process};
use crate::{InlineShell, Shell};

/// How long one script may take.
const TIMEOUT: Duration = Duration::from_secs(120);

impl ActiveBundle {
    /// The arguments of the `terminal` call that a script counts as.
    pub(crate) fn shell_input(&self, shell: &InlineShell) -> Map {
        Map::from([("command", &shell.script)])
            .with("environment", shell.env.iter().collect::<Map>())
            .with("description", format!("Inline shell of plugin '{}'", self.bundle().name()))
    }

    pub(crate) fn run_shell(
        &self,
        shell: Shell,
        input: &Map,
        scope: &Scope,
    ) -> Result<Value, String> {
        let script = input["command"].as_str().ok_or("has lost its `command` to an editor")?;
        let variables = input["environment"].as_object().into_iter().flat_map(Map::iter);
        let env_files = SessionState::of(scope).map(SessionState::env_files).unwrap_or_default();
        let setup = ShellSetup { env_files, ..self.shell_setup() };
        let mut command = match shell {
            Shell::PowerShell => self.shell(script, shell, scope.context()),
            _ => self.prepare(setup.bash(script), scope.context()),
        };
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
