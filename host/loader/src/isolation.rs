//! Where a plugin's code runs, and what it may reach from there.

use std::path::PathBuf;
use std::time::Duration;

use praisonai_plugin_api::Map;
use serde::{Deserialize, Serialize};

/// Where a plugin's code runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Isolation {
    /// In the host's process.
    #[default]
    None,
    /// In a process of its own, so that the host survives its crash.
    Process,
    /// In a process of its own that reaches only what it is granted.
    Sandbox,
}

/// All that a worker is started with, besides its library.
#[derive(Clone, Debug)]
pub struct WorkerSettings {
    /// Whether it is confined.
    pub isolation: Isolation,
    /// What it may reach.
    pub sandbox: SandboxGrants,
    /// How long a hook may take.
    pub hook_timeout: Duration,
    /// How long a tool may take.
    pub tool_timeout: Duration,
    /// The plugin's own options.
    pub options: Map,
}

/// What a sandboxed plugin may reach.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SandboxGrants {
    /// Files and folders that it may read.
    pub read: Vec<PathBuf>,
    /// Files and folders that it may write.
    pub write: Vec<PathBuf>,
    /// Whether it may use the network.
    pub network: bool,
    /// Whether it may start programs.
    pub processes: bool,
    /// The names of the environment variables that it sees.
    pub env: Vec<String>,
    /// Its memory limit, in MiB.
    pub memory_mb: u64,
}

impl Default for SandboxGrants {
    fn default() -> Self {
        Self {
            read: Vec::new(),
            write: Vec::new(),
            network: false,
            processes: false,
            env: Vec::new(),
            memory_mb: 1024,
        }
    }
}

impl SandboxGrants {
    /// Whether these say more than `env`, which counts for any worker.
    pub fn needs_a_sandbox(&self) -> bool {
        *self != Self { env: self.env.clone(), ..Self::default() }
    }
}
