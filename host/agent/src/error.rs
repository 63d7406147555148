//! Why a run gave no answer.

use std::io;
use std::path::PathBuf;

use praisonai_host::Denial;
use praisonai_plugin_api::events::{Ending, HookSpec};

use crate::model::ModelError;

/// Why a run gave no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The plugins did not load.
    #[error(transparent)]
    Plugins(#[from] praisonai_host::Error),
    /// A plugin denied the prompt, a request, the answer or the run.
    #[error(transparent)]
    Denied(#[from] Denial),
    /// The model failed, and trying again did not or would not help.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The model was still calling tools at the step limit.
    #[error("{0}")]
    StepLimit(String),
    /// A setting, a name or a command is wrong.
    #[error("{0}")]
    Invalid(String),
    /// A transcript can't be read or written.
    #[error("{path}: {cause}")]
    Transcript {
        /// Its file.
        path: PathBuf,
        /// What is wrong.
        cause: io::Error,
    },
    /// The run was cancelled.
    #[error("Cancelled.")]
    Cancelled,
}

impl Error {
    /// The word for it in a trace.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Plugins(_) => "plugins",
            Self::Denied(_) => "denied",
            Self::Model(error) => error.kind.name(),
            Self::StepLimit(_) => "step_limit",
            Self::Invalid(_) => "invalid",
            Self::Transcript { .. } => "transcript",
            Self::Cancelled => "cancelled",
        }
    }

    /// What observers are told. They may lack the conversation grant, so they don't get the reason
    /// of a hook that needs it.
    pub(crate) fn ending(&self) -> Ending<'_> {
        match self {
            Self::Denied(denial) => match HookSpec::named(&denial.hook) {
                Some(hook) if !hook.conversation => denial.ending(),
                _ => Ending::Denied { plugin: &denial.plugin, reason: "" },
            },
            Self::Cancelled => Ending::Cancelled,
            _ => Ending::Failed,
        }
    }
}
