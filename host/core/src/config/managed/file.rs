//! Finds and reads one managed file. No other product shares it, so it is read strictly: a key
//! that would only be skipped in a user's file is an error here.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use praisonai_host_base::{name, resolve_path};
use praisonai_host_runtime::Authority;
use praisonai_plugin_api::Value;

use crate::config::document::{Document, Files};
use crate::config::layer::{KEYS, Layer};
use crate::config::places::{misnamed, real, spellings};
use crate::config::selection::Enabled;
use crate::config::typed::Field;
use crate::config::{Block, ConfigError, Environment, StoreSettings, store};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ManagedFile {
    pub(crate) authority: Authority,
    pub(crate) document: Document,
    /// Names as written, by key.
    pub(super) enabled: BTreeMap<String, String>,
    /// The keys that have `enabled: false`.
    pub(super) disabled: BTreeSet<String>,
    /// The keys in `allowed_plugins`, if it has that list.
    pub(super) allowed: Option<BTreeSet<String>>,
    pub(super) allow_project_plugins: Option<bool>,
    /// `plugins` beside the file, and then its `directories`.
    pub(super) dirs: Vec<PathBuf>,
    pub(super) blocks: BTreeMap<String, Block>,
    /// What its `store` says, or else the default file.
    pub(super) store: StoreSettings,
    pub(super) home: Option<PathBuf>,
}

/// Every path that could be a managed file.
pub(super) fn candidates(environment: &Environment) -> Vec<PathBuf> {
    let system = environment.system_dir().into_iter().flat_map(|dir| spellings(dir.join("config")));
    system.chain(named(environment)).collect()
}

/// The managed files, the strongest first.
pub(super) fn find(environment: &Environment) -> Result<Vec<(PathBuf, Authority)>, ConfigError> {
    let system = environment.system_dir().map(in_system_dir).transpose()?.flatten();
    let is_another = |path: &PathBuf| system.as_deref().is_none_or(|it| real(it) != real(path));
    let second = named(environment).filter(is_another).map(|path| (path, Authority::Variable));
    Ok(system.map(|path| (path, Authority::System)).into_iter().chain(second).collect())
}

fn named(environment: &Environment) -> Option<PathBuf> {
    let written = environment.var(Environment::MANAGED_VAR)?;
    let path = resolve_path(written, environment.working_dir(), environment.home_dir());
    Some(path.unwrap_or_else(|| written.into()))
}

fn in_system_dir(dir: &Path) -> Result<Option<PathBuf>, ConfigError> {
    if !is_there(dir)? {
        return Ok(None);
    }
    // A folder that this user can't enter, or a volume that is not mounted, may hold a policy.
    dir.metadata()
        .map_err(|error| ConfigError::new(dir, None, format!("can't be read: {error}")))?;
    let (candidates, mut present) = (spellings(dir.join("config")), Vec::new());
    for path in &candidates {
        present.extend(is_there(path)?.then_some(path));
    }
    match (present.as_slice(), misnamed(&candidates).first()) {
        ([], None) => Ok(None),
        ([], Some((path, proper))) => Err(ConfigError::new(
            path,
            None,
            format!("is not read under this name. Rename it to {proper}."),
        )),
        ([path], _) => Ok(Some(path.to_path_buf())),
        ([first, second, ..], _) => {
            let cause =
                format!("only one managed file is read here. Merge it with {}.", first.display());
            Err(ConfigError::new(second, None, cause))
        }
    }
}

fn is_there(path: &Path) -> Result<bool, ConfigError> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(ConfigError::new(path, None, format!("can't be read: {error}"))),
        Ok(_) => Ok(true),
    }
}

pub(super) fn document(path: &Path) -> Result<Document, ConfigError> {
    if !is_there(path)? {
        let cause = format!("{} names this file, which does not exist.", Environment::MANAGED_VAR);
        return Err(ConfigError::new(path, None, cause));
    }
    Files::default().document(path)
}

impl ManagedFile {
    pub(super) fn read(
        document: Document,
        authority: Authority,
        environment: &Environment,
    ) -> Result<Self, ConfigError> {
        let home = environment.home_dir();
        let layer = Layer::read(&document, home)?;
        check_keys(&document)?;

        let keyed = |name: &str| (name::key(name), name.to_owned());
        let switched = |wanted| layer.switched.iter().filter(move |(_, on)| *on == wanted);
        let disabled: BTreeSet<_> = switched(false).map(|(name, _)| name::key(name)).collect();
        let named = layer.listed().iter().map(String::as_str).chain(switched(true).map(|it| it.0));
        let enabled = named.map(keyed).filter(|(key, _)| !disabled.contains(key)).collect();
        let allowed = layer.allowed_plugins.as_ref();
        let mut blocks = BTreeMap::<_, Block>::new();
        for block in &layer.blocks {
            blocks.entry(name::key(block.key())).or_default().apply(block, home)?;
        }
        let mut store = StoreSettings::default();
        store.file = environment.user_dir().map(|dir| dir.join(store::FILE));
        layer.store.iter().try_for_each(|block| store.apply(block, environment))?;
        let own = document.path.with_file_name("plugins");
        let dirs = [own].into_iter().chain(layer.directories.clone().unwrap_or_default());
        Ok(Self {
            allowed: allowed.map(|names| names.iter().map(|name| name::key(name)).collect()),
            allow_project_plugins: layer.allow_project_plugins,
            dirs: dirs.collect(),
            home: home.map(Path::to_owned),
            authority,
            enabled,
            disabled,
            blocks,
            store,
            document,
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.document.path
    }

    /// The folder for the administrator's own plugins.
    pub(crate) fn folder(&self) -> &Path {
        &self.dirs[0]
    }

    pub(super) fn enables(&self, key: &str) -> bool {
        self.enabled.contains_key(key)
    }

    pub(super) fn forbids(&self, key: &str) -> bool {
        let is_unlisted = self.allowed.as_ref().is_some_and(|allowed| !allowed.contains(key));
        self.disabled.contains(key) || is_unlisted && !self.enables(key)
    }

    /// What it says under `plugins.KEY`, unless that is nothing.
    pub(crate) fn stated(&self, key: &str) -> Option<&Value> {
        Some(&self.document.root["plugins"][key]).filter(|value| !value.is_null())
    }
}

fn check_keys(document: &Document) -> Result<(), ConfigError> {
    for section in Field::root(document).entries("a map")? {
        if section.key() != "plugins" {
            return Err(section.error("is unknown. A managed file has everything under `plugins`."));
        }
        section.entries("a map")?.iter().try_for_each(check_key)?;
    }
    // An empty file may have been truncated or not yet filled in, so it is not accepted as a
    // policy.
    if document.root["plugins"].is_null() {
        let cause =
            "it has no settings. If it is meant to lock nothing, give it an empty `enabled` list.";
        return Err(ConfigError::new(&document.path, None, cause));
    }
    Ok(())
}

fn check_key(field: &Field) -> Result<(), ConfigError> {
    let is_at_home = |path: &&str| Path::new(path).starts_with("~");
    match (field.key(), field.value) {
        // A missing plugin is noticed only if it is named, so `true` would not ensure that a guard
        // runs.
        ("enabled", value) if !value.is_null() => match Enabled::read(field)? {
            Enabled::Names(_) => Ok(()),
            Enabled::Everything(_) => Err(field.error(
                "must be a list of names in a managed file. To allow no others, add `allowed_plugins: []`.",
            )),
        },
        ("directories", _) if field.words("a list of paths")?.iter().any(is_at_home) => {
            Err(field.error("can't use `~` in a managed file, since each user controls that folder."))
        }
        ("allowed_plugins", Value::Null) => Err(field.error("has no list. To allow none, write `[]`.")),
        (key, Value::Null | Value::Object(_)) if !KEYS.contains(&key) => Ok(()),
        (key, _) if KEYS.contains(&key) => Ok(()),
        (key, _) => {
            let suggestion = name::suggestion(key, KEYS.iter().copied());
            Err(field.error(format!("is neither a setting nor a plugin's block.{suggestion}")))
        }
    }
}
