//! Tells a guard where the config has put our own files, so that it can keep an agent from them.

use std::path::Path;

use praisonai_plugin_api::manifest::Manifest;
use praisonai_plugin_api::{List, Value};

use super::{Config, Origin, PluginSettings};

/// The option of a plugin that wants to be told. It must be declared as additive.
const OPTION: &str = "setup_paths";

impl Config {
    pub(super) fn add_setup_paths(&self, manifest: &Manifest, settings: &mut PluginSettings) {
        if !manifest.additive_options.iter().any(|it| it == OPTION) {
            return;
        }
        let configured = self.plugin_dirs.iter().filter(|dir| dir.origin == Origin::Configured);
        // A guard knows the user's folder, where the store lies, without being told.
        let user_dir = self.store.file.as_deref().and_then(Path::parent);
        let paths = configured.map(|dir| &dir.path).chain(&self.journal().path);
        let paths = paths.filter(|path| user_dir.is_none_or(|dir| !path.starts_with(dir)));
        let ours: Vec<_> = paths.map(|path| Value::from(&*path.to_string_lossy())).collect();
        // Anything but a list is left for the plugin to refuse.
        let given = match &settings.options[OPTION] {
            Value::Null => &[][..],
            Value::Array(given) => given,
            _ => return,
        };
        if !ours.is_empty() {
            let all: List = given.iter().cloned().chain(ours).collect();
            settings.options.insert(OPTION, all);
        }
    }
}
