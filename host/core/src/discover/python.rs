//! The Python product's plugins, which share our folders and our `enabled` list.

use std::path::Path;

use praisonai_host_base::{file, name};
use praisonai_host_loader::single_file::MAX_SOURCE_BYTES;

/// The keys that a config may know this `.py` file by: of its own name, and of its header's.
pub(crate) fn keys(path: &Path) -> impl Iterator<Item = String> {
    let text = file::read_text(path, MAX_SOURCE_BYTES).unwrap_or_default();
    let mut fields = text.lines().filter_map(|line| line.trim_matches(['"', '\'']).split_once(':'));
    let header =
        fields.find(|(key, _)| name::same(key, "Plugin Name")).map(|(_, name)| name::key(name));
    path.file_stem().map(|stem| name::key(&stem.to_string_lossy())).into_iter().chain(header)
}
