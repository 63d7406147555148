//! Two observers. Their `tracing` events reach the host's subscriber.

use praisonai_plugin_api::prelude::*;

export_plugin!();

#[hook]
fn before_tool(call: &BeforeTool) {
    tracing::info!("calling {}", call.tool_name());
}

#[hook]
fn after_tool(call: &AfterTool) {
    let tool = call.tool_name();
    match call.ending() {
        None if call.is_error() => tracing::info!("{tool} failed"),
        None => tracing::info!("{tool} took {:.2} ms", call.duration_ms()),
        Some(Ending::Denied { plugin, .. }) => tracing::info!("{tool} was denied by {plugin}"),
        Some(_) => tracing::info!("{tool} did not finish"),
    }
}
