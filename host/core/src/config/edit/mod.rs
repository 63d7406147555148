//! The commands that change the config: enable, disable, trust and untrust.
//!
//! Each drafts its changes in memory under a lock, loads the config through the drafts, and writes
//! only if that shows the effect that was asked for.

mod rewrite;
mod switch;
mod toml;
mod transaction;
mod yaml;

use std::io;
use std::path::PathBuf;

pub use switch::forget;
pub use switch::{Switch, disable, enable};

use super::load::TRUST_VAR;
use super::{ConfigError, Environment};
use transaction::Transaction;

/// A change that has taken effect.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Edit {
    /// The file that holds the setting.
    pub file: PathBuf,
    /// The file that holds the conversation grant, if one was asked for. It is always the user's.
    pub grant_file: Option<PathBuf>,
    /// The project that the command ran in.
    pub project_dir: PathBuf,
    /// False if all was as asked already, and nothing was written.
    pub changed: bool,
}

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

/// Records in the user's folder that the project's plugins may run and its config counts.
/// This covers no project inside it.
pub fn trust(environment: &Environment) -> Result<Edit, EditError> {
    set_trust(environment, true)
}

/// Takes back [`trust`]. The names that the user enabled in the project stay enabled.
pub fn untrust(environment: &Environment) -> Result<Edit, EditError> {
    set_trust(environment, false)
}

fn set_trust(environment: &Environment, trusted: bool) -> Result<Edit, EditError> {
    let mut transaction = Transaction::begin(environment)?;
    let project = transaction.places.project.path.clone();
    let file = transaction.update_records(|records| {
        if trusted { records.trusted.insert(project) } else { records.trusted.remove(&project) }
    })?;
    if transaction.config(environment)?.project_trusted() != trusted {
        let reason = match environment.var(TRUST_VAR) {
            Some(value) => format!("{TRUST_VAR} is {value:?}; unset it"),
            None => {
                let file = transaction.user_file();
                format!("`allow_project_plugins` is true in {}; remove it", file.display())
            }
        };
        return Err(EditError::Overruled { reason });
    }
    transaction.commit(file, None)
}
