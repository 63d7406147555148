//! Turns an error into a message and an exit code.

use std::process::ExitCode;

use praisonai_host::dispatch::DenialKind;
use praisonai_host::{Denial, ToolError};

use crate::output::{self, ClosedPipe};

pub const EXIT_CODES: &str = "Exit codes: 0 done, 1 failed, 2 usage, 3 denied by a plugin.";

/// The command has failed, and its result already says why.
#[derive(Debug, thiserror::Error)]
#[error("see the output")]
pub struct Reported;

pub fn report(error: &anyhow::Error) -> ExitCode {
    if error.is::<ClosedPipe>() {
        return ExitCode::SUCCESS;
    }
    if error.is::<Reported>() {
        return ExitCode::FAILURE;
    }
    output::note(format_args!("error: {error:#}"));
    let denial = error.chain().find_map(|cause| {
        cause.downcast_ref::<Denial>().or_else(|| cause.downcast_ref::<ToolError>()?.denial())
    });
    ExitCode::from(if denial.is_some_and(|it| it.kind != DenialKind::NotRunning) { 3 } else { 1 })
}
