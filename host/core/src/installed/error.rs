//! Why nothing was installed or removed.

use std::io;
use std::path::{Path, PathBuf};

use crate::config::EditError;

/// Why the user's plugins and marketplaces were left as they were.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InstallError {
    /// The source or the request is at fault. The message says what to do.
    #[error("{0}")]
    Refused(String),
    /// Something else has the new plugin's name or place.
    #[error("'{name}' is installed already, as {}; use --upgrade to replace it, or --as NAME to have both", path.display())]
    Exists {
        /// The new plugin.
        name: String,
        /// What is in its way.
        path: PathBuf,
    },
    /// The new version weakens a guard, sees more of the conversation or is older, and nobody has
    /// confirmed that. Each item is one such change.
    #[error("nothing was changed, because this needs confirmation: {}", .0.join("; "))]
    Unconfirmed(Vec<String>),
    /// Git is missing, or could not get the repository.
    #[error("{0}")]
    Git(String),
    /// A file can't be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The lock file is damaged, or from a later version. It is never overwritten.
    #[error("{}: {cause}", path.display())]
    LockFile {
        /// The lock file.
        path: PathBuf,
        /// What is wrong with it, and what to do.
        cause: String,
    },
    /// The config can't be read.
    #[error(transparent)]
    Host(#[from] crate::Error),
    /// The config can't be changed.
    #[error(transparent)]
    Config(#[from] EditError),
}

pub type Result<T> = std::result::Result<T, InstallError>;

/// Says which file an error is about.
pub trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| InstallError::Io { path: path.into(), cause })
    }
}

pub fn refuse<T>(message: impl Into<String>) -> Result<T> {
    Err(InstallError::Refused(message.into()))
}
