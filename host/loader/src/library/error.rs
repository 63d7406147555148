//! Why a library does not load.

use std::io;

use super::BinaryError;

/// Why a library does not load. The message gives the cause and the next step; the caller adds
/// the plugin's name and path.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LibraryError {
    /// The file can't be read or copied.
    #[error("the library can't be copied: {0}")]
    Io(io::Error),
    /// The process may open no more files.
    #[error(
        "too many files are open, and each loaded library keeps one; \
         raise the limit (`ulimit -n`) or restart the host"
    )]
    TooManyOpenFiles,
    /// It is not a whole plugin library for this platform.
    #[error(transparent)]
    Binary(#[from] BinaryError),
    /// It has a manifest but no root module.
    #[error(
        "it was built without the `export` feature of praisonai-plugin-api, so it can only be \
         linked into a host; build it with that feature"
    )]
    NotExported,
    /// A library that it links to is not installed.
    #[error("it needs the system library {0}, which is missing; install it")]
    MissingDependency(String),
    /// The system's loader gave another reason.
    #[error("the system refused to load it: {0}")]
    Refused(String),
    /// It does not describe its types.
    #[error(
        "it carries no type layout, so its ABI can't be checked; \
         rebuild it with praisonai-plugin-api"
    )]
    NoLayout,
    /// Its types are not the host's.
    #[error(
        "its ABI layout does not match the host's ({0}); \
         rebuild it with an unmodified praisonai-plugin-api 1.x"
    )]
    Layout(String),
}

impl From<io::Error> for LibraryError {
    fn from(error: io::Error) -> Self {
        #[cfg(unix)]
        if rustix::io::Errno::from_io_error(&error) == Some(rustix::io::Errno::MFILE) {
            return Self::TooManyOpenFiles;
        }
        Self::Io(error)
    }
}
