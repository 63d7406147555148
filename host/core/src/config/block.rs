//! One plugin's block, merged from all the config files.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use praisonai_host_loader::Isolation;
use praisonai_plugin_api::{Map, Value};

use super::settings::PluginSettings;
use super::typed::{self, Field};
use super::{ConfigError, options, secrets};

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Block {
    /// The host's settings, merged. Its `options` are not used.
    pub(super) settings: PluginSettings,
    /// The plugin's own options in each file, the weakest first. Only its manifest can tell how
    /// they merge.
    options: Vec<Map>,
    /// Each file with its whole block, in the same order, to tell where a value comes from.
    pub(super) written: Vec<(PathBuf, Map)>,
    pub(crate) stated: Stated,
}

/// The options are left out, since they may be secrets.
impl fmt::Debug for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Block").field("stated", &self.stated).finish_non_exhaustive()
    }
}

/// The settings that a file sets explicitly. The merged values can't show that, since they may
/// equal the defaults.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Stated {
    pub(crate) enabled: Option<bool>,
    pub(crate) optional: Option<bool>,
    pub(crate) hook_timeout: bool,
    pub(crate) tool_timeout: bool,
    /// `sandbox.env`, which counts in any worker.
    pub(crate) sandbox_env: bool,
    /// Any other grant, or a `sandbox` with none.
    pub(crate) sandbox: bool,
}

impl Block {
    /// Merges a stronger file's block into this one.
    pub(super) fn apply(&mut self, block: &Field, home: Option<&Path>) -> Result<(), ConfigError> {
        let anchored = |map: &Map| -> Map {
            map.iter().map(|(key, value)| (key, secrets::anchored(value, block.file()))).collect()
        };
        self.options.push(anchored(&self.settings.apply(block, home)?));
        self.written
            .extend(block.value.as_object().map(|map| (block.file().into(), anchored(map))));
        let (stated, value) = (&mut self.stated, block.value);
        stated.enabled = typed::flag(&value["enabled"]).or(stated.enabled);
        stated.optional = typed::flag(&value["optional"]).or(stated.optional);
        stated.hook_timeout |= !value["hook_timeout"].is_null();
        stated.tool_timeout |= !value["tool_timeout"].is_null();
        if let Some(grants) = value["sandbox"].as_object() {
            stated.sandbox_env |= !grants["env"].is_null();
            stated.sandbox |= grants.is_empty() || grants.keys().any(|grant| grant != "env");
        }
        Ok(())
    }

    pub(super) fn merged(&self, additive_options: &[String]) -> PluginSettings {
        let options = options::merge(&self.options, additive_options);
        PluginSettings { options, ..self.settings.clone() }
    }

    /// The options in which a stronger file's list has dropped items of a weaker one's.
    pub(crate) fn replaced_lists(&self, additive_options: &[String]) -> Vec<String> {
        if self.options.len() < 2 {
            return Vec::new();
        }
        let merged = options::merge(&self.options, additive_options);
        let replaced = merged.iter().filter(|(key, kept)| {
            let Some(kept) = kept.as_array() else { return false };
            let kept: HashSet<_> = kept.iter().map(Value::to_json).collect();
            let mut items =
                self.options.iter().filter_map(|file| file[key.as_str()].as_array()).flatten();
            items.any(|item| !kept.contains(&item.to_json()))
        });
        replaced.map(|(key, _)| key.to_string()).collect()
    }

    /// Whether it has settings that have no effect unless the plugin loads.
    pub(super) fn expects_to_load(&self) -> bool {
        self.has_options()
            || self.stated.optional == Some(false)
            || self.settings.isolation != Isolation::None
    }

    pub(crate) fn has_options(&self) -> bool {
        self.options.iter().any(|options| !options.is_empty())
    }
}

impl From<PluginSettings> for Block {
    fn from(settings: PluginSettings) -> Self {
        let defaults = PluginSettings::default();
        let stated = Stated {
            enabled: None,
            optional: settings.optional.then_some(true),
            hook_timeout: settings.hook_timeout != defaults.hook_timeout,
            tool_timeout: settings.tool_timeout != defaults.tool_timeout,
            sandbox_env: !settings.sandbox.env.is_empty(),
            sandbox: settings.sandbox.needs_a_sandbox(),
        };
        let written = vec![("the application".into(), settings.options.clone())];
        Self { options: vec![settings.options.clone()], written, settings, stated }
    }
}
