//! Lists and calls tools. Everything here blocks.

use praisonai_host::api::{Image, List, Map, Value};
use praisonai_host::dispatch::new_id;
use praisonai_host::payload::{AfterTool, BeforeToolDefinitions};
use praisonai_host::{Denial, Scope, Snapshot, Tool, ToolError};
use rmcp::ErrorData;
use rmcp::model::{self, CallToolResult, ContentBlock, JsonObject};
use tokio_util::sync::CancellationToken;

const MISFIT: &str = "The tool ran, and this is its result. It is marked as an error only because it \
                      does not fit the tool's output schema; a plugin may have changed it.";

pub(super) fn list(snapshot: &Snapshot, scope: &Scope) -> Vec<model::Tool> {
    let offered = offered(snapshot, scope).unwrap_or_else(|denial| {
        tracing::warn!("No tools are offered. {denial}");
        List::new()
    });
    let described = offered.iter().filter_map(|definition| {
        // An editor may have listed a tool that nobody here can run.
        let tool = snapshot.tool(definition["name"].as_str()?).ok()?;
        let description = definition["description"].as_str().unwrap_or_default().to_owned();
        let input_schema = object_schema(&definition["parameters"]);
        let mut described = model::Tool::new(tool.name().to_string(), description, input_schema);
        described.output_schema = tool.output_schema().map(|schema| object_schema(schema).into());
        Some(described)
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
    let id = new_id();
    let redact = |text: &str| ContentBlock::text(snapshot.redact_for_model(scope, &id, text));
    let admitted = match snapshot.tool(name) {
        Ok(tool) => {
            snapshot.admit_tool(scope, tool, id.clone(), arguments).map(|call| (tool, call))
        }
        // The plugins are not running. This denies the call too, and records that.
        Err(error @ ToolError::Denied(_)) => {
            Err(snapshot.call_tool(scope, name, arguments).err().unwrap_or(error))
        }
        Err(error) => Err(error),
    };
    if cancelled.is_cancelled() {
        return Err(ErrorData::internal_error("The call was cancelled.", None));
    }
    match admitted.and_then(|(tool, call)| Ok(result(tool, &call.run()?, redact))) {
        Ok(result) => Ok(result),
        Err(ToolError::Unknown(message)) => Err(ErrorData::invalid_params(message, None)),
        // These are results, so that the model reads them and can try something else.
        Err(error) => Ok(CallToolResult::error(vec![redact(&error.to_string())])),
    }
}

fn offered(snapshot: &Snapshot, scope: &Scope) -> Result<List, Denial> {
    let tools = snapshot.tools().map(Tool::definition).collect();
    let mut offer = BeforeToolDefinitions { tools, ..Default::default() };
    snapshot.emit(scope, &mut offer)?;
    Ok(offer.tools)
}

/// The protocol wants a schema for an object, even of a tool that takes anything.
fn object_schema(parameters: &Value) -> JsonObject {
    let mut schema = match serde_json::to_value(parameters) {
        Ok(serde_json::Value::Object(schema)) => schema,
        _ => JsonObject::new(),
    };
    schema.entry("type").or_insert_with(|| "object".into());
    schema
}

/// A structured result goes as text too, in which a number keeps all its digits.
fn result(tool: &Tool, ran: &AfterTool, redact: impl Fn(&str) -> ContentBlock) -> CallToolResult {
    let (text, images) = Image::split(&ran.tool_output);
    let images = images.iter().map(|it| ContentBlock::image(it.base64().as_str(), it.mime_type()));
    let added = ran.added_context.iter().map(|it| redact(&it.to_text()));
    let is_only_an_image = Image::from_value(&ran.tool_output).is_some();
    let text = (!is_only_an_image).then(|| ContentBlock::text(text.as_str()));
    let mut content: Vec<_> = text.into_iter().chain(images).chain(added).collect();
    if ran.is_error {
        return CallToolResult::error(content);
    }
    let structured = tool.is_structured(&ran.tool_output).then(|| ran.tool_output.decode().ok());
    let structured = structured.flatten();
    // A client throws away a success that misses the schema, and shows an error's text.
    if structured.is_none() && tool.output_schema().is_some() {
        content.push(ContentBlock::text(MISFIT));
        return CallToolResult::error(content);
    }
    let mut result = CallToolResult::success(content);
    result.structured_content = structured;
    result
}
