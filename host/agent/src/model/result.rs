//! The message that holds a tool's result, in the shape of OpenAI's Chat Completions.

use praisonai_plugin_api::{Image, List, Map, Text, Value};

/// The key that marks a message whose text is a structured result, as JSON.
pub(crate) const STRUCTURED: &str = "structured";

/// A message's `content`: the text alone or, with images, a list of parts.
pub(crate) fn content(text: Text, images: &[Image]) -> Value {
    if images.is_empty() {
        return text.into();
    }
    let images = images.iter().map(|image| {
        let url = format!("data:{};base64,{}", image.mime_type(), image.base64());
        Map::from([("type", "image_url")]).with("image_url", Map::from([("url", url)]))
    });
    let text = Map::from([("type", "text")]).with("text", text);
    [text].into_iter().chain(images).collect::<List>().into()
}

/// The type and the base64 of each image in a message.
pub(crate) fn images(message: &Value) -> impl Iterator<Item = (&str, &str)> {
    let parts = message["content"].as_array().into_iter().flatten();
    parts.filter_map(|part| {
        part["image_url"]["url"].as_str()?.strip_prefix("data:")?.split_once(";base64,")
    })
}
