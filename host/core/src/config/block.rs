//! What all the config files together say under one plugin's name.

use praisonai_plugin_api::Map;

use super::options;
use super::settings::PluginSettings;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Block {
    /// The host's settings, merged. Its `options` are not used.
    pub(super) settings: PluginSettings,
    /// The plugin's own options in each file, the weakest first. Only its manifest can tell how
    /// they merge.
    pub(super) options: Vec<Map>,
}

impl Block {
    pub(super) fn merged(&self, additive_options: &[String]) -> PluginSettings {
        let options = options::merge(&self.options, additive_options);
        PluginSettings { options, ..self.settings.clone() }
    }
}

impl From<PluginSettings> for Block {
    fn from(settings: PluginSettings) -> Self {
        Self { options: vec![settings.options.clone()], settings }
    }
}
