//! Our tools answer with text. Other agents wrap that text in an object.

use praisonai_plugin_api::{Map, Value};

/// The text in the result of Claude Code's `Bash` or `Read`, or in a list of text blocks as
/// OpenHands and MCP have it. A result of any other shape has none.
pub fn result_text(result: &Value) -> Option<String> {
    if let (Some(stdout), stderr) = (result["stdout"].as_str(), result["stderr"].as_str()) {
        let streams = [stdout, stderr.unwrap_or_default()].into_iter();
        return Some(streams.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n"));
    }
    if let Some(text) = result["file"]["content"].as_str().or(result.as_str()) {
        return Some(text.to_owned());
    }
    let is_whole = result["structuredContent"].is_null();
    let blocks = result.as_array().or(result["content"].as_array()).filter(|_| is_whole)?;
    let texts =
        blocks.iter().map(|block| block["text"].as_str().filter(|_| block["type"] == "text"));
    Some(texts.collect::<Option<Vec<_>>>()?.join("\n"))
}

/// `result` with `text` in the place of its [`result_text`], or `None` if it has no such place.
pub fn with_result_text(result: &Value, text: &str) -> Option<Value> {
    result_text(result)?;
    let blocks = || vec![Map::from([("type", "text"), ("text", text)])];
    Some(match (result, result["file"].as_object()) {
        (Value::Object(shell), _) if result["stdout"].as_str().is_some() => {
            shell.clone().with("stdout", text).with("stderr", "").into()
        }
        (Value::Object(read), Some(file)) => {
            read.clone().with("file", file.clone().with("content", text)).into()
        }
        (Value::Object(wrapper), _) => wrapper.clone().with("content", blocks()).into(),
        (Value::Array(_), _) => blocks().into(),
        _ => text.into(),
    })
}
