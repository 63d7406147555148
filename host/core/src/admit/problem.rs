//! The problems that keep a plugin from loading, or that deserve a warning.

use std::fmt;

use praisonai_host_base::PROGRAM;

/// The message for a plugin in a project that is not trusted.
pub fn blocked() -> String {
    format!("blocked: set PRAISONAI_ALLOW_PROJECT_PLUGINS=true, or run `{PROGRAM} plugins trust`")
}

/// Something wrong with a plugin, in a message that names the cause and the next step.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// The plugin's name, or nothing if it is not about one plugin.
    pub plugin: String,
    /// What sort of problem it is.
    pub kind: ProblemKind,
    /// The whole message.
    pub message: String,
    /// Whether the host refuses to start because of it.
    pub fatal: bool,
    /// Whether it is about a plugin that the administrator enables, which the user can't make
    /// optional.
    pub(crate) is_managed: bool,
}

/// A sort of [`Problem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProblemKind {
    /// The config can't be found, or has something that is ignored.
    Config,
    /// The plugin says that one of its options is mistaken.
    Options,
    /// Something that the user may not expect, and that weakens no guard.
    Notice,
    /// It is enabled by name, and nowhere to be found.
    Missing,
    /// It can't be read or compiled.
    Unreadable,
    /// The project is not trusted.
    Untrusted,
    /// Pure mode leaves it out.
    Suppressed,
    /// Another plugin has its name.
    Shadowed,
    /// Its core range does not include this host's version.
    CoreRange,
    /// It has a conversation hook, and no grant.
    MissingGrant,
    /// It has a hook that this host can't wire.
    Hook,
    /// A plugin that it requires is missing, of the wrong version, or requires it in turn.
    Requirement,
    /// It conflicts with another plugin, or has a tool with the name of another's.
    Conflict,
    /// It modifies what another plugin does.
    Overlap,
    /// It lacks a valid signature that its pinned key or `signing_keys` requires.
    Signature,
    /// It failed to load.
    Load,
    /// The administrator's policy does not allow it.
    Forbidden,
}

impl Problem {
    pub(crate) fn warning(plugin: &str, kind: ProblemKind, message: String) -> Self {
        Self { plugin: plugin.to_owned(), kind, message, fatal: false, is_managed: false }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        if self.fatal && self.is_managed {
            f.write_str(" Only the administrator can let the host start without it.")?;
        } else if self.fatal && !self.plugin.is_empty() && self.kind != ProblemKind::Signature {
            // A plugin that was tampered with should be installed again, as its message says.
            write!(
                f,
                " To start without it, set `plugins.{}.optional: true`, or use --pure.",
                self.plugin
            )?;
        }
        Ok(())
    }
}
