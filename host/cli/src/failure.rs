//! Turns an error into a message and an exit code.

use std::process::ExitCode;

use praisonai_host::dispatch::DenialKind;
use praisonai_host::{Denial, ToolError};
use praisonai_host_agent::Error as AgentError;

use crate::output::{self, ClosedPipe};

pub const EXIT_CODES: &str =
    "Exit codes: 0 success, 1 failure, 2 wrong usage, 3 denied by a plugin.";

/// The command failed, and has already printed why.
#[derive(Debug, thiserror::Error)]
#[error("see the output")]
pub struct Reported;

/// The command has printed everything, and exits with this code.
#[derive(Debug, thiserror::Error)]
#[error("see the output")]
pub struct Ended(pub ExitCode);

/// The exit code after Ctrl-C, by the shells' convention.
pub const INTERRUPTED: u8 = 130;

pub fn report(error: &anyhow::Error) -> ExitCode {
    if error.is::<ClosedPipe>() {
        return ExitCode::SUCCESS;
    }
    if error.is::<Reported>() {
        return ExitCode::FAILURE;
    }
    if let Some(Ended(code)) = error.downcast_ref() {
        return *code;
    }
    if let Some(cancelled @ AgentError::Cancelled) = error.downcast_ref() {
        output::note(cancelled);
        return INTERRUPTED.into();
    }
    output::note(format_args!("error: {error:#}"));
    let denial = error.chain().find_map(|cause| match cause.downcast_ref() {
        Some(AgentError::Denied(denial)) => Some(denial),
        _ => cause.downcast_ref::<Denial>().or_else(|| cause.downcast_ref::<ToolError>()?.denial()),
    });
    ExitCode::from(if denial.is_some_and(|it| it.kind != DenialKind::NotRunning) { 3 } else { 1 })
}
