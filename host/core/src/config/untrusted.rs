//! The settings of untrusted folders. They have no effect, and are kept only to tell the user what
//! is off.

use std::collections::BTreeSet;
use std::path::PathBuf;

use praisonai_host_base::name;

use super::layer::Layer;
use super::selection::{Enabled, Selection, Switches};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Untrusted {
    /// The project's own file, if it has settings that are ignored.
    pub(super) file: Option<PathBuf>,
    /// The same for the folders above it: each file, with its folder.
    pub(crate) outer: Vec<(PathBuf, PathBuf)>,
    switches: Switches,
    /// The keys of the plugins that have a block.
    configured: BTreeSet<String>,
}

impl Untrusted {
    /// Returns whether the file says more than the names that the user put into its list.
    pub(super) fn add(&mut self, layer: &Layer, users_names: &BTreeSet<String>) -> bool {
        self.switches.add_file(layer.enabled.as_ref(), &layer.switched);
        self.configured.extend(layer.blocks.iter().map(|block| name::key(block.key())));
        layer.listed().iter().any(|plugin| !users_names.contains(&name::key(plugin)))
            || matches!(layer.enabled, Some(Enabled::Everything(_)))
            || layer.allow_project_plugins == Some(true)
            || layer.auto_discover == Some(false)
            || layer.directories.as_ref().is_some_and(|directories| !directories.is_empty())
            || !layer.aliases.is_empty()
            || layer.model.is_some()
            || layer.signing_keys.is_some()
            || layer.store.is_some()
            || layer.journal.is_some()
            || !layer.blocks.is_empty()
    }

    pub(crate) fn selection(&self, plugin: &str) -> Selection {
        self.switches.selection(plugin)
    }

    pub(crate) fn configures(&self, key: &str) -> bool {
        self.configured.contains(key)
    }
}
