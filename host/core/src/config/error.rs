//! A config file that can't be used.

use std::fmt;
use std::path::{Path, PathBuf};

/// A config file that can't be read, does not parse, or holds a value of the wrong kind.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConfigError {
    /// The file.
    pub path: PathBuf,
    /// The line, counted from 1, if the fault has one.
    pub line: Option<usize>,
    /// What is wrong.
    pub cause: String,
}

impl ConfigError {
    pub(super) fn new(path: &Path, line: Option<usize>, cause: impl fmt::Display) -> Self {
        Self { path: path.to_owned(), line, cause: cause.to_string() }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(line) = self.line {
            write!(f, ", line {line}")?;
        }
        write!(f, ": {}", self.cause)
    }
}

impl std::error::Error for ConfigError {}
