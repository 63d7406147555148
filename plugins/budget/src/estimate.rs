//! Estimates tokens until the provider has reported the real count.

use praisonai_plugin_api::prelude::*;

const BYTES_PER_TOKEN: usize = 4;
/// An image or a document is not priced by its bytes. This is the cost of a large image.
const BYTES_PER_FILE: usize = 1600 * BYTES_PER_TOKEN;

pub(crate) fn of_request(request: &BeforeLlm) -> i64 {
    tokens(request.messages().iter().chain(request.tools()).map(bytes).sum())
}

/// `streamed` is the length of its text, which the end of a stopped answer does not show.
pub(crate) fn of_answer(streamed: usize, answer: &AfterLlm) -> i64 {
    tokens(
        streamed.max(answer.response().len())
            + answer.tool_calls().iter().map(bytes).sum::<usize>(),
    )
}

fn tokens(bytes: usize) -> i64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as i64
}

fn bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(bytes).sum(),
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| match key.as_str() {
                "data" | "file_data" | "image_url" => bytes(member).min(BYTES_PER_FILE),
                _ => bytes(member),
            })
            .sum(),
        _ => 1,
    }
}
