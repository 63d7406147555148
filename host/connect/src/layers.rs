//! Settings that are spread over several files, of which a later one overrides an earlier one.

use anyhow::Result;
use serde_json::Value;

use crate::document::{Document, SettingsFile};

pub fn layers(files: impl IntoIterator<Item = SettingsFile>) -> Result<Vec<Document>> {
    files.into_iter().map(|file| file.read()).collect()
}

/// The value that counts at `pointer`, and the file that sets it.
pub fn last_set<'a>(layers: &'a [Document], pointer: &str) -> Option<(&'a Document, &'a Value)> {
    layers.iter().rev().find_map(|layer| Some((layer, layer.get(pointer)?)))
}
