//! Runs one script of a command's or a skill's inline shell, once it has been admitted.

use std::path::Path;
use std::time::Duration;

use praisonai_plugin_api::{Context, Map, Value};

use super::excerpt::excerpt;
use super::{ActiveBundle, process};
use crate::InlineShell;

/// How long one script may take.
const TIMEOUT: Duration = Duration::from_secs(120);

impl ActiveBundle {
    /// The arguments of the `terminal` call that a script counts as.
    pub(crate) fn shell_input(&self, shell: &InlineShell) -> Map {
        Map::from([("command", &shell.script)])
            .with("environment", shell.env.iter().collect::<Map>())
            .with("description", format!("Inline shell of plugin '{}'", self.bundle().name()))
    }

    pub(crate) fn run_shell(&self, input: &Map, context: &Context) -> Result<Value, String> {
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
