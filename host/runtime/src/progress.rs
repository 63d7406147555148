//! A running tool's reports, and its question whether it was cancelled.
//!
//! The tool is found by the context that it was given, so both work from any of its threads.

use praisonai_plugin_abi::{Call, Reply};
use praisonai_plugin_api::events::payload::AfterTool;

use crate::in_flight::InFlight;
use crate::scope::ProgressReport;

const MAX_MESSAGE_BYTES: usize = 1 << 10;

pub(crate) fn report(call: &Call<'_>) {
    // If two calls look alike, the report might reach the wrong caller.
    let [(registry, scope)] = &InFlight::find(call.context())[..] else { return };
    // The message may quote what a guard would keep out of the result.
    let message = call.field(2).as_str().filter(|_| !registry.is_guarded::<AfterTool>());
    let message = message.unwrap_or_default();
    scope.report(&ProgressReport {
        done: call.field(0).as_u64().unwrap_or_default(),
        total: call.field(1).as_u64(),
        message: message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)].into(),
    });
}

/// A call that has ended counts as cancelled, so that a thread that outlives it stops too.
pub(crate) fn is_cancelled(call: &Call<'_>) -> Reply {
    Reply::answer(InFlight::find(call.context()).iter().all(|(_, scope)| scope.is_cancelled()))
}
