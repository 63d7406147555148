//! What a manager tells of an event and of a plugin.

use praisonai_host::Inventory;
use pyo3::prelude::*;

/// An event that nothing stopped.
#[pyclass(frozen, get_all, module = "praisonai_native")]
pub(crate) struct Passed {
    /// Its fields, as edited.
    pub fields: Py<PyAny>,
    /// Whether an editor changed them.
    pub edited: bool,
    /// Whether an editor granted approval.
    pub approved: bool,
    /// What an editor answered, or `None`.
    pub answer: Py<PyAny>,
}

/// A plugin that was found.
#[pyclass(frozen, get_all, module = "praisonai_native")]
pub(crate) struct PluginInfo {
    name: String,
    version: String,
    description: String,
    /// What became of it, in the word that `plugins list` has.
    status: &'static str,
    /// Whether it is switched on.
    enabled: bool,
    /// The name of each of its hooks.
    hooks: Vec<String>,
    /// The name of each of its tools.
    tools: Vec<String>,
    /// What is wrong with it.
    problems: Vec<String>,
}

impl PluginInfo {
    pub(crate) fn new(plugin: &praisonai_host::PluginInfo, inventory: &Inventory) -> Self {
        let manifest = &plugin.manifest;
        Self {
            name: manifest.name.clone(),
            version: manifest.version.clone(),
            description: manifest.description.clone(),
            status: plugin.status.name(),
            enabled: plugin.enabled,
            hooks: manifest.hooks.iter().map(|hook| hook.name.clone()).collect(),
            tools: manifest.tools.iter().map(|tool| tool.name.clone()).collect(),
            problems: inventory.problems_of(&manifest.name).map(ToString::to_string).collect(),
        }
    }
}

#[pymethods]
impl PluginInfo {
    fn __repr__(&self) -> String {
        format!("<PluginInfo {}: {}>", self.name, self.status)
    }
}
