//! The block of one plugin in the config.

use std::path::{Path, PathBuf};
use std::time::Duration;

use praisonai_host_base::name;
use praisonai_host_loader::{Isolation, SandboxGrants, WorkerSettings};
use praisonai_plugin_api::Map;

use super::ConfigError;
use super::typed::{Field, word};

/// A day. Deadlines are sums of this and the clock, which must not overflow.
const MAX_HOOK_SECONDS: f64 = 86_400.0;
/// 16 TiB, so that the limit in bytes can't overflow.
const MAX_MEMORY_MB: u64 = 1 << 24;
const GRANTS: &[&str] = &["read", "write", "network", "processes", "env", "memory_mb"];

/// What happens to an action when a plugin's editor or guard fails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnError {
    /// The action is denied.
    #[default]
    Deny,
    /// The action goes on without the hook.
    Continue,
}

fn apply_grants(
    grants: &mut SandboxGrants,
    block: &Field,
    home: Option<&Path>,
) -> Result<(), ConfigError> {
    for field in block.entries("a map of grants")? {
        match field.key() {
            key if GRANTS.contains(&key) && field.value.is_null() => {}
            "read" => grants.read = field.paths(home)?,
            "write" => grants.write = field.paths(home)?,
            "network" => grants.network = field.flag()?,
            "processes" => grants.processes = field.flag()?,
            "env" => {
                let names = field.words("a list of variable names")?;
                grants.env = names.into_iter().map(String::from).collect();
            }
            "memory_mb" => {
                let size = word(field.value).and_then(|size| size.parse().ok());
                grants.memory_mb =
                    size.filter(|size| (1..=MAX_MEMORY_MB).contains(size)).ok_or_else(|| {
                        field.expected(format!("a whole number from 1 to {MAX_MEMORY_MB}"))
                    })?;
            }
            key => {
                let known = GRANTS.join(", ");
                let hint = name::suggestion(key, GRANTS.iter().copied());
                return Err(field.error(format!("is unknown. The grants are {known}.{hint}")));
            }
        }
    }
    Ok(())
}

/// How the host treats one plugin, and the plugin's own options.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PluginSettings {
    /// Whether its hooks may see prompts, responses and messages.
    pub allow_conversation: bool,
    /// Whether it may put questions to the model.
    pub allow_model: bool,
    /// Where its code runs.
    pub isolation: Isolation,
    /// How long a hook may take, if the plugin is isolated.
    pub hook_timeout: Duration,
    /// How long a tool may take, if the plugin is isolated.
    pub tool_timeout: Duration,
    /// What it may reach, if it is sandboxed.
    pub sandbox: SandboxGrants,
    /// Whether it fails open. Of the config files, only the user's can say so.
    pub on_error: OnError,
    /// Whether the host may start without it.
    pub optional: bool,
    /// Whether its hooks' decisions are only recorded, and have no effect.
    pub watch_only: bool,
    /// The Python that runs it, if it is a Python plugin: a path, or a name to look for on `PATH`.
    pub python_interpreter: Option<PathBuf>,
    /// Every key of its block that is not the host's, in order.
    pub options: Map,
}

impl Default for PluginSettings {
    fn default() -> Self {
        Self {
            allow_conversation: false,
            allow_model: false,
            isolation: Isolation::None,
            hook_timeout: Duration::from_secs(5),
            tool_timeout: Duration::from_secs(600),
            sandbox: SandboxGrants::default(),
            on_error: OnError::Deny,
            optional: false,
            watch_only: false,
            python_interpreter: None,
            options: Map::new(),
        }
    }
}

impl PluginSettings {
    /// The keys of a plugin's block that are the host's.
    pub const KEYS: &[&str] = &[
        "allow_conversation",
        "allow_model",
        "isolation",
        "hook_timeout",
        "tool_timeout",
        "sandbox",
        "on_error",
        "optional",
        "watch_only",
        "python_interpreter",
        "enabled",
    ];

    /// Whether the host starts even if it does not load.
    pub(crate) fn may_be_absent(&self) -> bool {
        self.optional || self.watch_only
    }

    pub(crate) fn for_worker(&self, options: Map) -> WorkerSettings {
        let Self { isolation, sandbox, hook_timeout, tool_timeout, .. } = self.clone();
        WorkerSettings { isolation, sandbox, hook_timeout, tool_timeout, options }
    }

    /// Merges the host's keys from a stronger file's block into these settings. Returns the other
    /// keys.
    pub(super) fn apply(&mut self, block: &Field, home: Option<&Path>) -> Result<Map, ConfigError> {
        let mut options = Vec::new();
        for field in block.entries("a map of settings")? {
            match field.key() {
                key if !Self::KEYS.contains(&key) => options.push((key, field.value.clone())),
                _ if field.value.is_null() => {}
                "allow_conversation" => self.allow_conversation = field.flag()?,
                "allow_model" => self.allow_model = field.flag()?,
                "isolation" => {
                    use Isolation::{None, Process, Sandbox};
                    self.isolation = field.choice(&[
                        ("none", None),
                        ("process", Process),
                        ("sandbox", Sandbox),
                    ])?;
                }
                "hook_timeout" => self.hook_timeout = seconds(&field)?,
                "tool_timeout" => self.tool_timeout = seconds(&field)?,
                "sandbox" => apply_grants(&mut self.sandbox, &field, home)?,
                "on_error" => {
                    self.on_error = field
                        .choice(&[("deny", OnError::Deny), ("continue", OnError::Continue)])?;
                }
                "optional" => self.optional = field.flag()?,
                "watch_only" => self.watch_only = field.flag()?,
                "python_interpreter" => self.python_interpreter = Some(program(&field, home)?),
                // `enabled` is part of the selection.
                _ => {}
            }
        }
        Ok(options.into_iter().collect())
    }
}

/// A bare name is kept. A path starts from the config file's folder.
fn program(field: &Field, home: Option<&Path>) -> Result<PathBuf, ConfigError> {
    match field.value.as_str().map(str::trim) {
        None | Some("") => Err(field.expected("a program's path or name, such as python3.12")),
        Some(name) if !name.contains(['/', '\\']) => Ok(name.into()),
        Some(_) => Ok(field.paths(home)?.into_iter().next().unwrap_or_default()),
    }
}

fn seconds(field: &Field) -> Result<Duration, ConfigError> {
    let seconds = word(field.value).and_then(|seconds| seconds.parse().ok());
    let seconds = seconds.filter(|seconds| (0.001..=MAX_HOOK_SECONDS).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or_else(|| {
        field.expected(format!("a number of seconds from 0.001 to {MAX_HOOK_SECONDS}"))
    })
}
