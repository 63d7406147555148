//! An edit that was refused.

use std::io;
use std::path::PathBuf;

use crate::config::ConfigError;

/// Why the config was left as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EditError {
    /// A file that the edit depends on is broken.
    #[error("{0}\nNothing was changed. Fix the file, then try again.")]
    Config(#[from] ConfigError),
    /// A file can't be written.
    #[error("Can't write {}: {cause}. Nothing was changed.", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The file is written in a way, such as with YAML anchors, that the edit would damage.
    #[error("Can't edit {} without disturbing the rest of it. Change `{key}` by hand.", path.display())]
    Unsupported {
        /// The file.
        path: PathBuf,
        /// The key that was to change.
        key: String,
    },
    /// Something stronger would undo the change.
    #[error("That would have no effect, because {reason}. Nothing was changed.")]
    Overruled {
        /// What is stronger, and what to do about it.
        reason: String,
    },
    /// `plugins.enabled` is `true`, so there is no list to take the plugin out of.
    #[error(
        "Can't disable '{name}': `plugins.enabled` is true in {}, which enables all plugins. \
         Set it to an explicit list of plugin names first, or add `{name}: {{enabled: false}}` \
         under `plugins`.",
        path.display()
    )]
    AllEnabled {
        /// The plugin.
        name: String,
        /// The file that says so.
        path: PathBuf,
    },
    /// The text is empty, has control characters, or is one of the host's keys.
    #[error("{0:?} can't be the name of a plugin.")]
    BadName(String),
    /// There is nowhere to keep the user's choices.
    #[error("There is no home directory. Set PRAISONAI_HOME to a folder for your config.")]
    NoUserDir,
}
