//! What goes wrong while reading.

use std::fmt;
use std::path::PathBuf;

/// Why a bundle, a marketplace or a component's body can't be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {cause}", path.display())]
#[non_exhaustive]
pub struct BundleError {
    /// The file or folder at fault.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: String,
}

/// A fault that cost only one part.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {cause}", file.display())]
#[non_exhaustive]
pub struct Warning {
    /// The file at fault, from the root of the bundle or marketplace.
    pub file: PathBuf,
    /// What is wrong with it.
    pub cause: String,
    /// Whether all that the file declares is lost.
    pub(crate) costs_file: bool,
}

impl BundleError {
    pub(super) fn new(path: impl Into<PathBuf>, cause: impl fmt::Display) -> Self {
        Self { path: path.into(), cause: cause.to_string() }
    }
}

impl Warning {
    pub(super) fn new(file: impl Into<PathBuf>, cause: impl fmt::Display) -> Self {
        Self { file: file.into(), cause: cause.to_string(), costs_file: false }
    }

    pub(super) fn of_whole_file(self) -> Self {
        Self { costs_file: true, ..self }
    }
}
