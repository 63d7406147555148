//! What a test learns from its host.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Why an action was stopped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Denial {
    /// The plugin that objected, failed or asked; empty if none did.
    pub plugin: String,
    /// The hook in which it did.
    pub hook: String,
    /// Its reason.
    pub reason: String,
    /// When to try again, if the denial is temporary.
    pub retry_after: Option<Duration>,
    /// Whether a hook panicked or returned an error, and did not mean to deny.
    pub is_failure: bool,
    message: Box<str>,
}

/// Why a tool call gave no result. A tool's own failure is a result, with `is_error` set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolError {
    /// There is no such tool, or the arguments don't fit its schema.
    Invalid(String),
    /// The call was denied, and the tool did not run.
    Denied(Denial),
    /// The tool ran, and its result was denied.
    Withheld(Denial),
}

/// What a tool has reported of its progress.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// How much is done.
    pub done: u64,
    /// How much there is to do, if the tool knows.
    pub total: Option<u64>,
    /// What it is doing.
    pub message: String,
}

impl ToolError {
    /// The denial, if this is one.
    pub fn denial(&self) -> Option<&Denial> {
        match self {
            Self::Denied(denial) | Self::Withheld(denial) => Some(denial),
            Self::Invalid(_) => None,
        }
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(message) => f.write_str(message),
            Self::Denied(denial) => denial.fmt(f),
            Self::Withheld(denial) => write!(f, "The tool ran, result withheld. {denial}"),
        }
    }
}

impl std::error::Error for Denial {}

impl std::error::Error for ToolError {}
