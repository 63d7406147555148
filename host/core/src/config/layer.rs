//! What one file says under `plugins`.

use std::path::{Path, PathBuf};

use praisonai_host_archive::PublicKey;
use praisonai_host_base::name;
use praisonai_host_tools::Vocabulary;
use praisonai_plugin_api::{Map, Text, Value};

use super::ConfigError;
use super::document::Document;
use super::selection::Enabled;
use super::typed::Field;

/// The keys under `plugins` that are not plugins' names.
pub(crate) const KEYS: &[&str] = &[
    "enabled",
    "allow_project_plugins",
    "allowed_plugins",
    "auto_discover",
    "directories",
    "model",
    "journal",
    "signing_keys",
    "store",
    "tool_aliases",
];

/// The keys whose values in several files all count. A managed file locks any other by stating it.
pub(super) const ADDITIVE_KEYS: &[&str] =
    &["enabled", "allowed_plugins", "directories", "signing_keys", "tool_aliases"];

/// Whether a plugin of this name could have no block, because the key is the host's.
pub fn is_reserved(plugin: &str) -> bool {
    KEYS.iter().any(|key| name::same(key, plugin))
}

#[derive(Default)]
pub(super) struct Layer<'a> {
    pub enabled: Option<Enabled>,
    pub allow_project_plugins: Option<bool>,
    pub allowed_plugins: Option<Vec<String>>,
    pub auto_discover: Option<bool>,
    pub directories: Option<Vec<PathBuf>>,
    /// The entries of `tool_aliases`, each of them valid.
    pub aliases: Vec<(String, Value)>,
    pub model: Option<Text>,
    pub signing_keys: Option<Vec<PublicKey>>,
    pub store: Option<Field<'a>>,
    pub journal: Option<Field<'a>>,
    /// Each plugin's block.
    pub blocks: Vec<Field<'a>>,
    /// Each `NAME: {enabled: ...}`.
    pub switched: Vec<(&'a str, bool)>,
    pub warnings: Vec<String>,
}

impl<'a> Layer<'a> {
    pub fn read(document: &'a Document, home: Option<&Path>) -> Result<Self, ConfigError> {
        let mut layer = Self::default();
        for section in
            Field::root(document).entries("a map, such as `plugins: {enabled: [NAME]}`")?
        {
            refuse_misspelling(&section, &["plugins"])?;
            if section.key() == "plugins" {
                for field in section.entries("a map, such as `enabled: [NAME]`")? {
                    layer.read_field(field, home)?;
                }
            } else if strsim::damerau_levenshtein(section.key(), "plugins") == 1 {
                layer.warnings.push(section.warning("is ignored. Did you mean 'plugins'?"));
            }
        }
        Ok(layer)
    }

    fn read_field(&mut self, field: Field<'a>, home: Option<&Path>) -> Result<(), ConfigError> {
        refuse_misspelling(&field, KEYS)?;
        match (field.key(), field.value) {
            (_, Value::Null) => {}
            ("enabled", _) => self.enabled = Some(Enabled::read(&field)?),
            ("allow_project_plugins", _) => self.allow_project_plugins = Some(field.flag()?),
            ("allowed_plugins", _) => match Enabled::read(&field)? {
                Enabled::Names(names) => self.allowed_plugins = Some(names),
                Enabled::Everything(_) => return Err(field.expected("a list of plugin names")),
            },
            ("auto_discover", _) => self.auto_discover = Some(field.flag()?),
            ("directories", _) => self.directories = Some(field.paths(home)?),
            ("tool_aliases", _) => {
                for alias in field.entries("a map, such as `run_it: {as: terminal}`")? {
                    check_alias(&alias)?;
                    self.aliases.push((alias.key().to_owned(), alias.value.clone()));
                }
            }
            ("model", _) => self.model = Some(model(&field)?),
            ("journal", _) => self.journal = Some(field),
            ("signing_keys", _) => self.signing_keys = Some(signing_keys(&field)?),
            ("store", _) => self.store = Some(field),
            (plugin, Value::Object(_)) => {
                for setting in field.entries("a map of settings")? {
                    if setting.key() == "enabled" && !setting.value.is_null() {
                        self.switched.push((plugin, setting.flag()?));
                    }
                }
                self.blocks.push(field);
            }
            // Other products share this file. Whether a key looks like ours depends on the plugins.
            _ => {}
        }
        Ok(())
    }

    /// The names in the `enabled` list.
    pub fn listed(&self) -> &[String] {
        match &self.enabled {
            Some(Enabled::Names(names)) => names,
            _ => &[],
        }
    }
}

/// Refuses a key in the wrong case, such as `Enabled`. Ignoring it would leave guards off
/// unnoticed.
fn refuse_misspelling(field: &Field, keys: &[&str]) -> Result<(), ConfigError> {
    match keys.iter().find(|key| **key != field.key() && name::same(key, field.key())) {
        Some(key) => Err(field.error(format!("must be spelled `{key}`."))),
        None => Ok(()),
    }
}

fn model(field: &Field) -> Result<Text, ConfigError> {
    let is_named = |model: &&str| model.trim_matches('/').contains('/');
    let model = field.value.as_str().map(str::trim).filter(is_named);
    model.map(Text::from).ok_or_else(|| field.expected("provider/name, such as openai/gpt-4o-mini"))
}

fn signing_keys(field: &Field) -> Result<Vec<PublicKey>, ConfigError> {
    let keys = field.words("a list of minisign public keys")?.into_iter().map(str::parse);
    keys.collect::<Result<_, _>>()
        .map_err(|cause| field.error(format!("has an item that can't be used: {cause}.")))
}

fn check_alias(alias: &Field) -> Result<(), ConfigError> {
    let checked = Vocabulary::with_aliases(&Map::from([(alias.key(), alias.value.clone())]));
    checked.map(drop).map_err(|fault| alias.error_saying(format!("{fault}.")))
}
