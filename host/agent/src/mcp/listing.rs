//! A server's list of tools. Each is read by itself, so that a bad one costs only itself.

use praisonai_plugin_api::{Text, Value};
use rmcp::model::{ListToolsRequest, PaginatedRequestParams};

use super::client::Service;
use crate::model::schema;

/// The most pages in a list of tools.
const MAX_PAGES: usize = 100;

#[derive(Clone)]
pub(super) struct ListedTool {
    pub(super) name: Text,
    pub(super) description: Text,
    pub(super) schema: Value,
}

pub(super) async fn all(service: &Service) -> Result<Vec<ListedTool>, String> {
    let (mut tools, mut cursor) = (Vec::new(), None);
    for _ in 0..MAX_PAGES {
        let params = PaginatedRequestParams::default().with_cursor(cursor);
        let page = service.send_request(ListToolsRequest::with_param(params).into()).await;
        let page = Value::encode(&page.map_err(|error| error.to_string())?).unwrap_or_default();
        let listed = page["tools"].as_array().ok_or("its answer has no `tools`")?;
        tools.extend(listed.iter().filter_map(read));
        cursor = page["nextCursor"].as_str().map(str::to_owned);
        if cursor.is_none() {
            return Ok(tools);
        }
    }
    Err(format!("its list has more than {MAX_PAGES} pages"))
}

/// A schema that can't be repaired is kept as it is, and the model's provider warns of it.
fn read(tool: &Value) -> Option<ListedTool> {
    let Some(name) = tool["name"].as_text().cloned() else {
        tracing::warn!("An MCP server lists a tool with no name, which is skipped.");
        return None;
    };
    let written = &tool["inputSchema"];
    let repaired = written.decode().ok().and_then(|it| schema::modernised(it).ok());
    let schema = repaired.map_or_else(|| written.clone(), Value::from);
    let description = tool["description"].as_text().cloned().unwrap_or_default();
    Some(ListedTool { name, description, schema })
}
