//! The plugins that are running.

use std::collections::HashMap;
use std::sync::Arc;

use praisonai_host_runtime::Running;
use praisonai_plugin_api::manifest::Manifest;

use super::fingerprint::Fingerprint;
use crate::order::Requirement;

/// Running plugins in the order in which they loaded. They are dropped in reverse order.
#[derive(Default)]
pub(crate) struct Loaded {
    plugins: Vec<(Arc<Running>, Fingerprint)>,
    positions: HashMap<String, usize>,
}

impl Loaded {
    pub(crate) fn get(&self, key: &str) -> Option<&Arc<Running>> {
        self.entry(key).map(|(running, _)| running)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Arc<Running>> {
        self.plugins.iter().map(|(running, _)| running)
    }

    pub(super) fn entry(&self, key: &str) -> Option<&(Arc<Running>, Fingerprint)> {
        self.positions.get(key).map(|&position| &self.plugins[position])
    }

    pub(super) fn push(&mut self, key: &str, entry: (Arc<Running>, Fingerprint)) {
        self.positions.insert(key.to_owned(), self.plugins.len());
        self.plugins.push(entry);
    }

    /// The running plugins that `manifest` requires, or the name of one that is not running.
    pub(super) fn required_by<'a>(
        &self,
        manifest: &'a Manifest,
    ) -> Result<Vec<Arc<Running>>, &'a str> {
        let required = manifest.requires.iter().map(|text| Requirement::parse(text));
        required.map(|required| self.get(&required.key()).cloned().ok_or(required.name)).collect()
    }

    /// Points the plugins that were kept at the new versions of those that they require.
    pub(crate) fn rebind(&self) {
        for running in self.iter().filter(|running| !running.manifest().requires.is_empty()) {
            running.link().bind(self.required_by(running.manifest()).unwrap_or_default());
        }
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        while self.plugins.pop().is_some() {}
    }
}
