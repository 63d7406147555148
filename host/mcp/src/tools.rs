//! Lists and calls tools. Everything here blocks.

use praisonai_host::api::{List, Map, Value};
use praisonai_host::dispatch::new_id;
use praisonai_host::payload::{AfterTool, BeforeToolDefinitions};
use praisonai_host::{Denial, Scope, Snapshot, Tool, ToolError};
use rmcp::ErrorData;
use rmcp::model::{self, CallToolResult, ContentBlock, JsonObject};
use tokio_util::sync::CancellationToken;

pub(super) fn list(snapshot: &Snapshot, scope: &Scope) -> Vec<model::Tool> {
    let offered = offered(snapshot, scope).unwrap_or_else(|denial| {
        tracing::warn!("No tools are offered. {denial}");
        List::new()
    });
    let described = offered.iter().filter_map(|definition| {
        // An editor may have listed a tool that nobody here can run.
        let name = snapshot.tool(definition["name"].as_str()?).ok()?.name().to_string();
        let description = definition["description"].as_str().unwrap_or_default().to_owned();
        Some(model::Tool::new(name, description, input_schema(&definition["parameters"])))
    });
    described.collect()
}

pub(super) fn call(
    snapshot: &Snapshot,
    scope: &Scope,
    name: &str,
    arguments: Map,
    cancelled: &CancellationToken,
) -> Result<CallToolResult, ErrorData> {
    let admitted =
        snapshot.tool(name).and_then(|tool| snapshot.admit_tool(scope, tool, new_id(), arguments));
    if cancelled.is_cancelled() {
        return Err(ErrorData::internal_error("The call was cancelled.", None));
    }
    match admitted.and_then(|call| call.run()) {
        Ok(ran) => Ok(result(&ran)),
        Err(ToolError::Unknown(message)) => Err(ErrorData::invalid_params(message, None)),
        // These are results, so that the model reads them and can try something else.
        Err(error) => Ok(CallToolResult::error(vec![ContentBlock::text(error.to_string())])),
    }
}

fn offered(snapshot: &Snapshot, scope: &Scope) -> Result<List, Denial> {
    let tools = snapshot.tools().map(Tool::definition).collect();
    let mut offer = BeforeToolDefinitions { tools, ..Default::default() };
    snapshot.emit(scope, &mut offer)?;
    Ok(offer.tools)
}

/// The protocol wants a schema for an object, even of a tool that takes anything.
fn input_schema(parameters: &Value) -> JsonObject {
    let mut schema = match serde_json::to_value(parameters) {
        Ok(serde_json::Value::Object(schema)) => schema,
        _ => JsonObject::new(),
    };
    schema.entry("type").or_insert_with(|| "object".into());
    schema
}

/// As text, in which a number keeps all its digits.
fn result(ran: &AfterTool) -> CallToolResult {
    let parts = [&ran.tool_output].into_iter().chain(&ran.added_context);
    let content = parts.map(|part| ContentBlock::text(part.to_text().as_str())).collect();
    if ran.is_error { CallToolResult::error(content) } else { CallToolResult::success(content) }
}
