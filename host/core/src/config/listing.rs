//! The merged config, value by value, with where each comes from.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use praisonai_host_base::name;
use praisonai_host_journal::Level;
use praisonai_plugin_api::Value;
use praisonai_plugin_api::manifest::Manifest;
use serde::Serialize;

use super::document::Document;
use super::layer::{ADDITIVE_KEYS, KEYS, Layer};
use super::load::PLUGINS_VAR;
use super::secrets::{self, is_reference};
use super::selection::Enabled;
use super::{Config, Environment, OnError, PluginSettings, options};

/// One value of the merged config, or one item of a list.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Setting {
    /// Its keys below `plugins`, with dots between them.
    pub key: String,
    /// The value. A secret is hidden, and a reference to one is shown as it was written.
    pub value: Value,
    /// The file or the variable that it comes from.
    pub source: String,
    /// Whether that is a managed file.
    pub managed: bool,
}

impl Setting {
    pub(crate) fn hide(&mut self) {
        self.value = secrets::masked("secret", &self.value);
    }
}

/// A value in a file, and the keys that lead to it.
type Leaf<'a> = (Vec<&'a str>, &'a Value);

impl Config {
    /// Each value that counts. Only a plugin's manifest can tell how its options merge.
    pub(crate) fn listing(
        &self,
        environment: &Environment,
        manifest_of: impl Fn(&str) -> Manifest,
    ) -> Vec<Setting> {
        let mut listing = self.list_enabled(environment);
        self.list_host_settings(&mut listing);
        for key in self.blocks.keys() {
            self.list_block(&manifest_of(key), &mut listing);
        }
        listing
    }

    /// The files that count, the strongest first.
    fn strongest_first(&self) -> impl Iterator<Item = &Document> {
        self.policy.files.iter().map(|file| &file.document).chain(self.documents.iter().rev())
    }

    fn list_enabled(&self, environment: &Environment) -> Vec<Setting> {
        let layers = self.documents.iter().filter_map(|document| {
            Some((document.path.as_path(), Layer::read(document, environment.home_dir()).ok()?))
        });
        let layers: Vec<_> = layers.collect();
        let variable = environment.var(PLUGINS_VAR).map(Enabled::from_text);
        let records = super::records::Records::path(&environment.user_dir().unwrap_or_default());
        let source_of = |plugin: &str| {
            let names_it = |layer: &Layer| {
                let switched = layer.switched.iter().filter(|(_, on)| *on).map(|(name, _)| *name);
                layer
                    .listed()
                    .iter()
                    .map(String::as_str)
                    .chain(switched)
                    .any(|it| name::same(it, plugin))
            };
            match (self.policy.owner(&name::key(plugin)), &variable) {
                (Some(file), _) => file.path(),
                (_, Some(Enabled::Names(_))) => Path::new(PLUGINS_VAR),
                _ => layers.iter().find(|(_, layer)| names_it(layer)).map_or(&*records, |it| it.0),
            }
        };
        let mut named = self.named();
        named.retain(|plugin| self.policy.forbidding_file(&name::key(plugin)).is_none());
        let mut listing: Vec<_> = named
            .iter()
            .map(|it| self.setting(&["enabled"], &it.as_str().into(), source_of(it)))
            .collect();
        if self.switches.enables_all() {
            let all = layers.iter().find(|(_, it)| it.enabled == Some(Enabled::Everything(true)));
            let source = all.map_or(Path::new(PLUGINS_VAR), |(path, _)| path);
            listing.push(self.setting(&["enabled"], &true.into(), source));
        }
        listing
    }

    fn list_host_settings(&self, listing: &mut Vec<Setting>) {
        for &key in KEYS.iter().filter(|key| **key != "enabled") {
            let mut seen = HashSet::new();
            for Document { path, root, .. } in self.strongest_first() {
                let value = &root["plugins"][key];
                let is_projects =
                    self.trusted_folders.iter().any(|folder| self.is_file_of(folder, path));
                let leaves = match (key, value.as_object()) {
                    ("tool_aliases", Some(aliases)) => aliases
                        .iter()
                        .map(|(name, alias)| (vec![key, name.as_str()], alias))
                        .collect(),
                    ("allow_project_plugins", _) if is_projects => Vec::new(),
                    ("journal", _) if is_projects => {
                        let counts =
                            value["record"] == "events" && self.journal().record == Level::Events;
                        Vec::from_iter(counts.then(|| (vec![key, "record"], &value["record"])))
                    }
                    _ => leaves(vec![key], value),
                };
                for (keys, value) in leaves {
                    if seen.insert(keys.clone()) || keys.len() == 1 && ADDITIVE_KEYS.contains(&key)
                    {
                        listing.push(self.setting(&keys, value, path));
                    }
                }
            }
        }
    }

    fn is_file_of(&self, folder: &Path, file: &Path) -> bool {
        self.documents.iter().any(|it| it.path == file)
            && file.parent().is_some_and(|it| it == folder || it == folder.join(".praisonai"))
    }

    fn list_block(&self, manifest: &Manifest, listing: &mut Vec<Setting>) {
        let (key, settings) = (name::key(&manifest.name), self.settings_for(manifest));
        let options = Value::from(settings.options.clone());
        let counted =
            self.blocks[&key].written.iter().rev().map(|(path, it)| (path.as_path(), it, true));
        let weaker = self.weaker_blocks(&key).map(|(path, block)| (path, block, false));
        let (start, mut seen) = (listing.len(), HashSet::new());
        for (source, block, counts) in counted.chain(weaker) {
            for (keys, value) in block.iter().flat_map(|(key, value)| leaves(vec![key], value)) {
                let merged = keys.iter().fold(&options, |value, key| &value[*key]);
                let values = match (PluginSettings::KEYS.contains(&keys[0]), merged.as_array()) {
                    (true, _) if counts && takes_effect(keys[0], value, &settings) => vec![value],
                    (true, _) => Vec::new(),
                    (false, Some(list)) if !list.is_empty() => {
                        let items = options::items(value).iter().filter(|item| list.contains(item));
                        items.collect()
                    }
                    (false, _) => Vec::from_iter((merged == value).then_some(value)),
                };
                let keys = [&[manifest.name.as_str()], keys.as_slice()].concat();
                // Only the whole list can tell that an item follows a flag such as `--token`.
                let shown = secrets::masked("", value);
                let shown = options::items(value).iter().zip(options::items(&shown));
                let shown: HashMap<_, _> = shown.map(|(item, it)| (item.to_json(), it)).collect();
                for value in values {
                    let item = merged.as_array().map(|_| value.to_json());
                    let value = item.as_ref().and_then(|it| shown.get(it)).map_or(value, |it| *it);
                    if seen.insert((keys.clone(), item)) {
                        listing.push(self.setting(&keys, value, source));
                    }
                }
            }
        }
        listing[start..].sort_by(|one, other| one.key.cmp(&other.key));
    }

    fn setting(&self, keys: &[&str], value: &Value, source: &Path) -> Setting {
        // The first key of several is a plugin's name, which says nothing of its values.
        let hide = |value: Value, key: &&str| secrets::masked(key, &value);
        let value = keys[usize::from(keys.len() > 1)..].iter().fold(value.clone(), hide);
        Setting {
            key: keys.join("."),
            managed: self.policy.files.iter().any(|file| file.path() == source),
            source: source.display().to_string(),
            value,
        }
    }
}

/// Whether to list this setting. A project's `on_error: continue` is ignored, and `enabled: true`
/// is listed with the `enabled` rows.
fn takes_effect(key: &str, value: &Value, settings: &PluginSettings) -> bool {
    let is = |word: &str| value.to_text().trim().eq_ignore_ascii_case(word);
    match key {
        "on_error" => is("continue") == (settings.on_error == OnError::Continue),
        "enabled" => super::typed::flag(value) == Some(false),
        _ => true,
    }
}

fn leaves<'a>(keys: Vec<&'a str>, value: &'a Value) -> Vec<Leaf<'a>> {
    match value {
        Value::Null => Vec::new(),
        Value::Object(map) if !map.is_empty() && !is_reference(value) => {
            let below = |key| [keys.as_slice(), &[key]].concat();
            map.iter().flat_map(|(key, value)| leaves(below(key.as_str()), value)).collect()
        }
        _ => vec![(keys, value)],
    }
}
