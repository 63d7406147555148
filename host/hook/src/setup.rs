//! How an agent is told to run us.

use std::env;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

/// How much longer than our watchdog the agent waits, so that ours is the first to act.
const MARGIN: Duration = Duration::from_secs(5);

/// What goes on the hook's command line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setup {
    /// The path of `praisonai`.
    pub program: String,
    /// When the hook refuses instead of waiting.
    pub timeout: Duration,
    /// The gateway that the agent also uses.
    pub gateway: Option<String>,
}

/// What an agent needs in order to run us.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Settings {
    /// Keys to merge into its settings. Each event under `hooks` has a list with our one entry.
    Json(Value),
    /// A whole file.
    Script(String),
}

impl Setup {
    /// The default of `--timeout`, in seconds.
    pub const DEFAULT_TIMEOUT: u64 = 25;

    /// This program, with the default timeout and no gateway.
    pub fn of_this_program() -> Result<Self> {
        let program = env::current_exe().context("can't tell where this program is")?;
        let program = program.to_str().context("the path of this program is not UTF-8")?.into();
        Ok(Self { program, timeout: Duration::from_secs(Self::DEFAULT_TIMEOUT), gateway: None })
    }

    pub(crate) fn words(&self, agent: &str) -> Vec<String> {
        let timeout = self.timeout.as_secs().to_string();
        let gateway = self.gateway.iter().flat_map(|url| ["--gateway", url]);
        let words = [&self.program, "hook", "--agent", agent, "--timeout", &timeout];
        words.into_iter().chain(gateway).map(str::to_owned).collect()
    }

    /// The shell line, in which a crash becomes the exit code that blocks.
    pub(crate) fn line(&self, agent: &str) -> Result<String> {
        Ok(self.quoted(agent)? + " || exit 2")
    }

    /// The same for an agent that counts that code only with a reason, which a crash may not leave.
    pub(crate) fn line_with_reason(&self, agent: &str) -> Result<String> {
        Ok(self.quoted(agent)? + " || ! echo 'Blocked by praisonai.' >&2 || exit 2")
    }

    fn quoted(&self, agent: &str) -> Result<String> {
        Ok(shlex::try_join(self.words(agent).iter().map(String::as_str))?)
    }

    /// How long the agent should wait for us.
    pub(crate) fn agent_timeout(&self) -> Duration {
        self.timeout + MARGIN
    }
}

impl Settings {
    /// `handler` at each of `events`, nested as Claude Code has it.
    pub(crate) fn nested(events: &[&str], handler: &Value) -> Self {
        Self::Json(json!({"hooks": at_each(events, &json!({"hooks": [handler]}))}))
    }
}

pub(crate) fn at_each(events: &[&str], entry: &Value) -> Map<String, Value> {
    events.iter().map(|event| (event.to_string(), json!([entry]))).collect()
}
