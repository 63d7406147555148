//! An image in a tool's result.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Serialize, Serializer};

use crate::needs_core::needs_core_1_1;
use crate::{Map, Text, Value};

/// Anthropic's limit, which is the lowest of the providers'. It counts the base64.
const MAX_ENCODED_BYTES: usize = 5 << 20;

/// An image that a tool returns, alone or anywhere in its result. Models and MCP clients get it as
/// an image, and hooks as `{"type": "image", "mimeType": "image/png", "data": BASE64}`.
///
/// ```
/// # use praisonai_plugin_api::prelude::*;
/// /// Show the latest chart.
/// #[tool]
/// fn chart() -> std::io::Result<(String, Image)> {
///     Ok(("Sales by month".into(), Image::new(std::fs::read("chart.png")?)?))
/// }
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Image {
    mime_type: &'static str,
    base64: Text,
}

/// Why some bytes are not an image that every model takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ImageError {
    /// They are not a PNG, JPEG, GIF or WebP file.
    Format,
    /// They are more than 3.75 MiB.
    Size,
}

impl Image {
    /// The image in the contents of a PNG, JPEG, GIF or WebP file.
    pub fn new(file: impl AsRef<[u8]>) -> Result<Self, ImageError> {
        needs_core_1_1();
        let file = file.as_ref();
        if file.len() > MAX_ENCODED_BYTES / 4 * 3 {
            return Err(ImageError::Size);
        }
        let mime_type = mime_type_of(file).ok_or(ImageError::Format)?;
        Ok(Self { mime_type, base64: BASE64_STANDARD.encode(file).into() })
    }

    /// The image that `value` is, if it has an image's three keys and no other, and its data is one.
    pub fn from_value(value: &Value) -> Option<Self> {
        let keys = value.as_object().filter(|keys| keys.len() == 3 && keys["type"] == "image")?;
        keys["mimeType"].as_str().filter(|it| it.starts_with("image/"))?;
        let base64 = keys["data"].as_text().filter(|data| data.len() <= MAX_ENCODED_BYTES)?;
        // A provider refuses the whole conversation if the stated type is not the real one.
        let mime_type = mime_type_of(&BASE64_STANDARD.decode(base64.as_bytes()).ok()?)?;
        Some(Self { mime_type, base64: base64.clone() })
    }

    /// Splits a tool's result into its text and its images. Without images, the text is
    /// [`Value::to_text`]. Otherwise `[image 1]` replaces the first image, and so on, and a list of
    /// only texts and images becomes paragraphs.
    pub fn split(result: &Value) -> (Text, Vec<Self>) {
        let mut images = Vec::new();
        let Some(rest) = without_images(result, &mut images) else {
            return (result.to_text(), images);
        };
        let texts: Option<Vec<_>> =
            rest.as_array().and_then(|items| items.iter().map(Value::as_str).collect());
        (texts.map_or_else(|| rest.to_text(), |texts| texts.join("\n\n").into()), images)
    }

    /// `image/png`, `image/jpeg`, `image/gif` or `image/webp`.
    pub fn mime_type(&self) -> &'static str {
        self.mime_type
    }

    /// The file, in base64.
    pub fn base64(&self) -> &Text {
        &self.base64
    }
}

fn mime_type_of(file: &[u8]) -> Option<&'static str> {
    Some(match file {
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        [0xff, 0xd8, 0xff, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
        _ => return None,
    })
}

/// `None` if `value` holds no image, so that a plain result is not copied.
fn without_images(value: &Value, images: &mut Vec<Image>) -> Option<Value> {
    if let Some(image) = Image::from_value(value) {
        images.push(image);
        return Some(format!("[image {}]", images.len()).into());
    }
    let mut edited = None;
    match value {
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                if let Some(item) = without_images(item, images) {
                    edited.get_or_insert_with(|| value.clone()).as_array_mut()?.as_mut_slice()
                        [index] = item;
                }
            }
        }
        Value::Object(members) => {
            for (key, member) in members.iter() {
                if let Some(member) = without_images(member, images) {
                    edited
                        .get_or_insert_with(|| value.clone())
                        .as_object_mut()?
                        .insert(key, member);
                }
            }
        }
        _ => {}
    }
    edited
}

// These keys are MCP's, and part of the ABI.
impl From<Image> for Value {
    fn from(Image { mime_type, base64 }: Image) -> Self {
        Map::from([("type", "image"), ("mimeType", mime_type)]).with("data", base64).into()
    }
}

impl Serialize for Image {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Value::from(self.clone()).serialize(serializer)
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Image").field(&self.mime_type).finish_non_exhaustive()
    }
}

impl fmt::Display for ImageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Format => "the image is not a PNG, JPEG, GIF or WebP file",
            Self::Size => "the image is larger than 3.75 MiB; scale it down",
        })
    }
}

impl std::error::Error for ImageError {}

impl From<ImageError> for std::io::Error {
    fn from(error: ImageError) -> Self {
        Self::new(std::io::ErrorKind::InvalidData, error)
    }
}
