//! A plugin that builds on another. It requires `metrics` and asks it questions through the host,
//! so it shares no code with it and works whether `metrics` is linked, loaded or isolated.

use praisonai_plugin_api::HostError;
use praisonai_plugin_api::prelude::*;

export_plugin!(requires = ["metrics >=1"]);

/// Report how many runs there have been lately, how long they took, and the most used tool.
#[tool]
fn usage_report(host: &Host) -> Result<Value, HostError> {
    let ask = |query| host.query("metrics", query, Map::new());
    let (history, tools) = (ask("history")?, ask("tools")?);
    let tools = tools.as_object().unwrap_or(Map::empty());
    let busiest = tools.iter().max_by_key(|(_, figures)| figures["call_count"].as_u64());
    Ok(json!({
        "runs": history.as_array().map_or(0, |runs| runs.len()),
        "average_duration_ms": ask("average_duration_ms")?,
        "most_used_tool": busiest.map(|(name, _)| name),
    }))
}
