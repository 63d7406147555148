//! Merges the files that count, and the variables, into a [`Config`].

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::slice;

use praisonai_host_base::name;
use praisonai_host_tools::Vocabulary;

use super::document::{Document, Files};
use super::layer::Layer;
use super::places::{Folder, Places, misnamed, real, user_dir_fault};
use super::records::Records;
use super::selection::Enabled;
use super::typed::flag_word;
use super::{
    Config, ConfigError, Environment, OnError, Origin, PluginDir, Policy, Selection, secrets,
};

pub(super) const PLUGINS_VAR: &str = "PRAISONAI_PLUGINS";
const PURE_VAR: &str = "PRAISONAI_NO_PLUGINS";
pub(crate) const TRUST_VAR: &str = "PRAISONAI_ALLOW_PROJECT_PLUGINS";

impl Config {
    /// Reads `file` in place of the user's config and the project's.
    pub fn load_file(environment: &Environment, file: &Path) -> Result<Self, ConfigError> {
        let (file, files) = (environment.working_dir().join(file), Files::default());
        // The usual files may be missing, and this one may not.
        if !files.exists(&file) {
            return Err(ConfigError::new(&file, None, "there is no such file"));
        }
        load(environment, &Places::find(environment).with_only(file), &files)
    }

    /// Reads the config, and writes nothing. A broken file is an error, unless it is an untrusted
    /// project's: that one must not be able to stop the user's own guards.
    pub fn load(environment: &Environment) -> Result<Self, ConfigError> {
        load(environment, &Places::find(environment), &Files::default())
    }

    /// Applies the current managed policy to a config that an application made or loaded earlier.
    pub(crate) fn under_policy(self, environment: &Environment) -> Result<Self, ConfigError> {
        let policy = Policy::load(environment)?;
        if policy.files.is_empty() || policy == self.policy {
            return Ok(self);
        }
        let files = Files::default();
        let mut merge = Merge::new(environment, &files, Self { policy, ..self });
        merge.add_policy()?;
        merge.finish();
        Ok(merge.config)
    }

    /// A folder that this config relies on and that is no longer trusted. The project counts too if
    /// it `has_plugins`. This works even if the config no longer loads.
    pub(crate) fn lost_trust(
        &self,
        environment: &Environment,
        has_plugins: bool,
    ) -> Option<PathBuf> {
        let project = self.project_dir.iter().filter(|_| has_plugins && self.project_trusted);
        let mut trusted_folders = self.trusted_folders.iter().chain(project);
        let is_trusted = trust_now(environment, self.trusts_all)?;
        trusted_folders.find(|folder| !is_trusted(folder)).cloned()
    }
}

/// [`Config::pure`], for when the config may not load.
pub(crate) fn asks_for_pure_mode(environment: &Environment) -> bool {
    environment.var(PURE_VAR).and_then(flag_word).unwrap_or(false)
}

pub(super) fn load(
    environment: &Environment,
    places: &Places,
    files: &Files,
) -> Result<Config, ConfigError> {
    let policy = Policy::load(environment)?;
    let mut merge = Merge::new(environment, files, Config { policy, ..Config::default() });
    merge.add_first_of(&places.user_candidates(), Origin::User)?;
    merge.warn_of_misnamed_files(&places.user_candidates());

    let records_path = places.user_dir.as_deref().map(Records::path);
    let records = records_path.as_ref().map(|path| Records::read(path, files));
    let records = records.transpose()?.unwrap_or_default();
    let is_trusted = merge.trust(records.trusted.clone());
    let trusted = |folder: &Folder| is_trusted(&folder.path);

    for folder in &places.folders {
        if trusted(folder) {
            merge.add_first_of(&folder.candidates(), Origin::Project)?;
            merge
                .config
                .trusted_folders
                .extend(files.first_of(folder.candidates()).map(|_| folder.path.clone()));
        } else if let Some(file) = merge.add_untrusted(folder, &records) {
            if folder.path == places.project.path {
                merge.config.untrusted.file = Some(file);
            } else {
                merge.config.untrusted.outer.push((file, folder.path.clone()));
            }
        }
    }
    for folder in places.inner.iter().filter(|folder| !trusted(folder)) {
        merge.add_untrusted(folder, &records);
    }
    merge.add_policy()?;
    merge.add_variables();
    merge.config.files =
        places.user_candidates().into_iter().chain(records_path).chain(places.watched()).collect();
    merge.finish();
    merge.config.store.file = places.user_dir.as_ref().map(|dir| dir.join(super::store::FILE));
    merge.config.journal.settings =
        super::journal::with_places(merge.config.journal().clone(), environment);
    merge.warn_of_missing_directories();

    let project_trusted = trusted(&places.project);
    if project_trusted {
        merge.warn_of_misnamed_files(&places.project.candidates());
    }
    Ok(Config {
        project_dir: Some(places.project.path.clone()),
        project_trusted,
        user_dir_fault: user_dir_fault(environment),
        enabled_in_a_project: records.enabled.into_values().flatten().collect(),
        disabled_by_command: records.disabled,
        plugin_dirs: plugin_dirs(places, project_trusted, merge.directories),
        ..merge.config
    })
}

/// Returns a test of whether a folder is trusted now. An unreadable file withdraws no trust:
/// `trusted_all` stands in for the user's config, and unreadable records give `None`.
fn trust_now(
    environment: &Environment,
    trusted_all: bool,
) -> Option<impl Fn(&Path) -> bool + use<>> {
    let (places, files) = (Places::find(environment), Files::default());
    let policy = Policy::load(environment).unwrap_or_default();
    let mut merge = Merge::new(environment, &files, Config { policy, ..Config::default() });
    if merge.add_first_of(&places.user_candidates(), Origin::User).is_err() {
        merge.config.trusts_all = trusted_all;
    }
    let records = places.user_dir.map(|dir| Records::read(&Records::path(&dir), &files));
    Some(merge.trust(records.transpose().ok()?.unwrap_or_default().trusted))
}

struct Merge<'a> {
    environment: &'a Environment,
    files: &'a Files,
    config: Config,
    directories: Vec<PathBuf>,
    auto_discover: bool,
}

impl<'a> Merge<'a> {
    fn new(environment: &'a Environment, files: &'a Files, config: Config) -> Self {
        Self { environment, files, config, directories: Vec::new(), auto_discover: true }
    }

    /// Tells whether a folder is trusted, once the user's config has been added.
    fn trust(&mut self, recorded: BTreeSet<PathBuf>) -> impl Fn(&Path) -> bool + use<> {
        let (mut gate, mut trusts_all) = (self.flag(TRUST_VAR), self.config.trusts_all);
        match self.config.policy.project_trust() {
            Some((true, _)) => trusts_all = true,
            Some((false, _)) => gate = Some(false),
            None => {}
        }
        move |folder| gate.unwrap_or(trusts_all || recorded.contains(folder))
    }

    fn add_first_of(&mut self, candidates: &[PathBuf], origin: Origin) -> Result<(), ConfigError> {
        let files = self.files;
        let mut present = candidates.iter().filter(|path| files.exists(path));
        let Some(first) = present.next() else { return Ok(()) };
        for hidden in present {
            if files.document(hidden).is_ok_and(|document| !document.root["plugins"].is_null()) {
                let (hidden, first) = (hidden.display(), first.display());
                self.warn(format!("{hidden} is ignored, because {first} comes first. Merge them."));
            }
        }
        let mut document = files.document(first)?;
        self.config.warnings.extend(self.config.policy.overrule(&mut document, origin));
        self.add(&document, origin)?;
        self.config.documents.push(document);
        Ok(())
    }

    fn add(&mut self, document: &Document, origin: Origin) -> Result<(), ConfigError> {
        let home = self.environment.home_dir();
        let layer = Layer::read(document, home)?;
        self.config.warnings.extend(layer.warnings);
        self.config.switches.add_file(layer.enabled.as_ref(), &layer.switched);
        self.config.aliases.extend(layer.aliases);
        layer
            .store
            .iter()
            .try_for_each(|block| self.config.store.apply(block, self.environment))?;
        // A key must be in every file's list, so no file can widen another's.
        if let Some(keys) = layer.signing_keys {
            let allowed = self.config.signing_keys.get_or_insert_with(|| keys.clone());
            allowed.retain(|key| keys.contains(key));
        }
        self.config.model = layer.model.or(self.config.model.take());
        match (&layer.journal, &mut self.config.journal) {
            (Some(block), journal) if origin == Origin::Project => {
                self.config.warnings.extend(journal.apply_of_project(block, home)?);
            }
            (Some(block), journal) => journal.apply(block, home)?,
            (None, _) => {}
        }
        self.auto_discover = layer.auto_discover.unwrap_or(self.auto_discover);
        // These add up like the `enabled` lists, or a project would hide the user's guards.
        self.directories.splice(..0, layer.directories.unwrap_or_default());
        if origin == Origin::User {
            self.config.trusts_all = layer.allow_project_plugins.unwrap_or(false);
        }
        for block in &layer.blocks {
            let merged = self.config.blocks.entry(name::key(block.key())).or_default();
            let before = merged.settings.on_error;
            merged.apply(block, home)?;
            let settings = &mut merged.settings;
            if origin != Origin::User
                && (before, settings.on_error) == (OnError::Deny, OnError::Continue)
            {
                settings.on_error = before;
                let problem =
                    "can have `on_error: continue` in the user's config only; it is ignored.";
                self.config.warnings.push(block.warning(problem));
            }
        }
        Ok(())
    }

    /// Adds the managed files' settings of the host. Their plugins and blocks are not merged.
    fn add_policy(&mut self) -> Result<(), ConfigError> {
        let files = self.config.policy.files.iter().rev();
        let files: Vec<_> = files.map(|file| (file.host_settings(), file.authority)).collect();
        files.iter().try_for_each(|(document, by)| self.add(document, Origin::Managed(*by)))
    }

    /// Works out what follows from all the files and variables together.
    fn finish(&mut self) {
        let config = &mut self.config;
        config.lock_blocks();
        config.vocabulary = Vocabulary::with_aliases(&config.aliases.clone().into_iter().collect())
            .expect("each alias was checked in its own file");
        config.warnings.extend(config.policy.warnings.iter().cloned());
        for (plugin, file) in config.policy.enabled() {
            if config.switches.selection(plugin) == Selection::Off {
                config.warnings.push(format!(
                    "Plugin '{plugin}' stays on, whatever your config or {PLUGINS_VAR} says, \
                     because the administrator enables it in {}.",
                    file.path().display()
                ));
            }
            let key = name::key(plugin);
            if config.switches.selection(plugin) == Selection::Named
                && config.blocks[&key].settings.watch_only
                && !config.own_blocks[&key].settings.watch_only
            {
                config.warnings.push(format!(
                    "Plugin '{plugin}' stops nothing, although you enable it, because the \
                     administrator gives it `watch_only` in {}.",
                    file.path().display()
                ));
            }
        }
        let written = config.blocks.values().flat_map(|block| &block.written);
        let options = written.flat_map(|(_, block)| block.values().cloned());
        let documents = config.policy.files.iter().map(|it| &it.document).chain(&config.documents);
        let stores = documents.map(|it| secrets::anchored(&it.root["plugins"]["store"], &it.path));
        let values = options.chain(stores);
        config.files.extend(values.flat_map(|value| secrets::files_of(&value, self.environment)));
        config.files.extend(config.policy.watched.iter().cloned());
    }

    /// Enables the names that the user enabled in this folder, even if its file no longer lists
    /// them. Returns the file if it has other settings, or is broken.
    fn add_untrusted(&mut self, folder: &Folder, records: &Records) -> Option<PathBuf> {
        let noted = records.enabled.get(&folder.path).cloned().unwrap_or_default();
        let file = self.files.first_of(folder.candidates());
        let read = file.as_ref().map(|file| self.read_untrusted(file, &noted));
        let (listed, needs_trust) =
            read.unwrap_or(Ok(Default::default())).unwrap_or((Vec::new(), true));
        let listed: HashMap<_, _> = listed.into_iter().map(|it| (name::key(&it), it)).collect();
        for key in &noted {
            self.config.switches.add_names(slice::from_ref(listed.get(key).unwrap_or(key)));
        }
        self.config.dropped.extend(noted.into_iter().filter(|key| !listed.contains_key(key)));
        file.filter(|_| needs_trust)
    }

    /// The names in the file's list, and whether it has settings that wait for trust.
    fn read_untrusted(
        &mut self,
        file: &Path,
        noted: &BTreeSet<String>,
    ) -> Result<(Vec<String>, bool), ConfigError> {
        // Nobody sees this file's errors, so it is not parsed again for their lines.
        let document = Document { text: String::new(), ..self.files.document(file)? };
        let layer = Layer::read(&document, self.environment.home_dir())?;
        Ok((layer.listed().to_vec(), self.config.untrusted.add(&layer, noted)))
    }

    fn add_variables(&mut self) {
        if let Some(text) = self.environment.var(PLUGINS_VAR) {
            self.config.switches.add_variable(&Enabled::from_text(text));
        }
        self.config.pure = self.flag(PURE_VAR).unwrap_or(false);
        let asked = self.flag("PRAISONAI_ALLOW_PLUGIN_DISCOVERY").unwrap_or(false);
        self.config.discovery = asked && self.auto_discover;
    }

    /// A folder whose only config is `config.YAML` or `config.yaml.txt` would seem to have none.
    fn warn_of_misnamed_files(&mut self, candidates: &[PathBuf]) {
        if candidates.iter().any(|path| self.files.exists(path)) {
            return;
        }
        for (file, proper) in misnamed(candidates) {
            self.warn(format!("{} is ignored. Rename it to {proper}.", file.display()));
        }
    }

    /// A missing plugin that is enabled by name is reported elsewhere. When all plugins are
    /// enabled, only this warning shows that some are missing.
    fn warn_of_missing_directories(&mut self) {
        if self.config.enables_all() {
            let missing = self.directories.iter().filter(|dir| !dir.exists());
            self.config.warnings.extend(missing.map(|dir| {
                format!(
                    "`plugins.directories` has {}, which does not exist, so its plugins are off. \
                     Correct the path, or remove it.",
                    dir.display()
                )
            }));
        }
    }

    /// An invalid value counts as false, which is the safe setting of each variable.
    fn flag(&mut self, variable: &str) -> Option<bool> {
        let text = self.environment.var(variable)?;
        Some(flag_word(text).unwrap_or_else(|| {
            self.warn(format!("{variable} is {text:?}, which counts as false. Use true or false."));
            false
        }))
    }

    fn warn(&mut self, warning: String) {
        self.config.warnings.push(warning);
    }
}

fn plugin_dirs(places: &Places, project_trusted: bool, configured: Vec<PathBuf>) -> Vec<PluginDir> {
    let dir = |origin| move |path| PluginDir { path, origin };
    let mut project =
        places.project.dot_folder().map(|dir| dir.join("plugins")).map(dir(Origin::Project));
    let user = places.user_dir.as_ref().map(|dir| dir.join("plugins")).map(dir(Origin::User));
    let permitted = project.take_if(|_| project_trusted).into_iter().chain(user);
    let permitted = permitted.chain(configured.into_iter().map(dir(Origin::Configured)));

    let mut seen = HashSet::new();
    let permitted: Vec<_> = permitted.filter(|dir| seen.insert(real(&dir.path))).collect();
    // An untrusted folder's links are not resolved, so a link to the user's folder can't replace
    // that entry.
    project.filter(|dir| !seen.contains(&dir.path)).into_iter().chain(permitted).collect()
}
