//! Enables or disables one plugin, in the config file where that takes effect.

use std::path::{Path, PathBuf};

use praisonai_host_base::name;
use praisonai_plugin_api::Value;

use super::change::Change;
use super::transaction::Transaction;
use super::{Edit, EditError};
use crate::config::layer::{self, Layer};
use crate::config::load::PLUGINS_VAR;
use crate::config::records::Records;
use crate::config::selection::Enabled;
use crate::config::{Block, Config, Environment, Selection, typed};

const LIST: &[&str] = &["plugins", "enabled"];

/// How to [`enable`] or [`disable`] a plugin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Switch {
    /// Change the user's config, even if the project has one.
    pub global: bool,
    /// The plugin loads only if it is enabled by name, as a built-in or a Python plugin does.
    pub built_in: bool,
    /// Also give the conversation grant. [`disable`] ignores this.
    pub allow_conversation: bool,
}

/// A permission that the user gives to one plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grant {
    /// `allow_conversation`: its hooks may see prompts, responses and messages.
    Conversation,
    /// `allow_model`: it may call `ask_model`.
    Model,
}

impl Grant {
    fn is_in(self, config: &Config, plugin: &str) -> bool {
        let settings = config.settings(plugin);
        match self {
            Self::Conversation => settings.allow_conversation,
            Self::Model => settings.allow_model,
        }
    }
}

/// Enables a plugin in the project's config, or else in the user's, or else in a new file in the
/// project. Settings that have no effect in the project's file go to the user's. The caller must
/// check that the plugin exists.
pub fn enable(environment: &Environment, name: &str, how: Switch) -> Result<Edit, EditError> {
    enable_with(environment, name, how, &[])
}

/// Like [`enable`], and also gives these grants. Either all of it is written, or nothing.
pub fn enable_with(
    environment: &Environment,
    name: &str,
    how: Switch,
    grants: &[Grant],
) -> Result<Edit, EditError> {
    let conversation = how.allow_conversation.then_some(Grant::Conversation);
    let grants = [conversation.as_slice(), grants].concat();
    let mut job = Job::begin(environment, name, how, true)?;
    if let Some(file) = job.managed_file(&grants)? {
        return job.transaction.commit(file, None);
    }
    let file = job.enable()?;
    grants.iter().try_for_each(|&grant| job.grant(grant))?;
    let grant_file = (!grants.is_empty()).then(|| job.transaction.user_file());
    job.finish(file, grant_file)
}

/// Takes a plugin out of the `enabled` list, and gives it `enabled: false` if that is not enough.
/// Its options and its grant stay.
pub fn disable(environment: &Environment, name: &str, how: Switch) -> Result<Edit, EditError> {
    let mut job = Job::begin(environment, name, how, false)?;
    job.managed_file(&[])?;
    let file = job.disable()?;
    job.finish(file, None)
}

/// For a plugin that is being deleted: makes sure that no file enables it by name, in the user's
/// config if `global` and else in the project's. The user's grant goes too, so that a later plugin
/// of that name does not inherit it. Returns the files that changed.
pub fn forget(
    environment: &Environment,
    name: &str,
    global: bool,
) -> Result<Vec<PathBuf>, EditError> {
    let mut job = Job::begin(environment, name, Switch::default(), false)?;
    let mut files = Vec::new();
    if global {
        files.push(job.transaction.user_file());
        job.set_existing(&files[0], "allow_conversation", false)?;
        job.set_existing(&files[0], "allow_model", false)?;
    } else if job.stored_config()?.selection(name) == Selection::Named {
        let is_ours = |file: &PathBuf| !is_linked(file) && job.enabled_in(file).is_ok();
        files.extend(job.folder_files().filter(is_ours));
        job.note_disabled()?;
    }
    for file in &files {
        job.remove_from_list(file)?;
        job.set_existing(file, "enabled", false)?;
    }
    job.note_options_left()?;
    files.retain(|file| job.transaction.files.drafts.contains_key(file));
    job.transaction.commit(PathBuf::new(), None).map(|_| files)
}

/// A repository chooses where its links lead, so we never write through one.
fn is_linked(file: &Path) -> bool {
    file.ancestors().take(2).any(Path::is_symlink)
}

struct Job<'a> {
    transaction: Transaction,
    environment: &'a Environment,
    name: &'a str,
    how: Switch,
    /// Whether the plugin is being enabled.
    on: bool,
}

impl<'a> Job<'a> {
    fn begin(
        environment: &'a Environment,
        name: &'a str,
        how: Switch,
        on: bool,
    ) -> Result<Self, EditError> {
        let name = name.trim();
        if name.is_empty() || name.contains(char::is_control) || layer::is_reserved(name) {
            return Err(EditError::BadName(name.to_owned()));
        }
        Ok(Self { transaction: Transaction::begin(environment)?, environment, name, how, on })
    }

    /// The managed file that has enabled the plugin already. An error if the policy rules out
    /// what is asked.
    fn managed_file(&self, grants: &[Grant]) -> Result<Option<PathBuf>, EditError> {
        let (config, key) = (self.stored_config()?, name::key(self.name));
        let lacks_grant = grants.iter().any(|grant| !grant.is_in(&config, &key));
        let (verb, file) = match (config.policy.owner(&key), config.policy.forbidding_file(&key)) {
            (Some(file), _) if !self.on => ("enables", file),
            (Some(file), _) if lacks_grant => ("decides the grants of", file),
            (Some(file), _) => return Ok(Some(file.path().to_owned())),
            (None, Some(file)) if self.on => ("does not allow", file),
            (None, _) => return Ok(None),
        };
        let reason =
            format!("the administrator {verb} '{}' in {}", self.name, file.path().display());
        Err(EditError::Overruled { reason })
    }

    fn enable(&mut self) -> Result<PathBuf, EditError> {
        let config = self.stored_config()?;
        if config.selection(self.name) == Selection::All && !self.how.built_in && !self.how.global {
            return Ok(self.file_that_enables_all());
        }
        if let Some(file) = self.project_file() {
            // An untrusted project's file carries nothing but names in its list.
            let has_list = !matches!(self.enabled_in(&file)?, Some(Enabled::Everything(_)));
            if has_list || config.project_trusted() {
                self.enable_in(&file, config.project_trusted())?;
                self.note_enabled()?;
                if self.is_done(&self.stored_config()?) {
                    return Ok(file);
                }
                self.transaction.files.drafts.clear();
            }
        }
        let file = self.transaction.user_file();
        self.enable_in(&file, true)?;
        Ok(file)
    }

    fn enable_in(&mut self, file: &Path, blocks_count: bool) -> Result<(), EditError> {
        let enabled = self.enabled_in(file)?;
        let has_switch = blocks_count && self.set_existing(file, "enabled", true)?;
        match enabled {
            Some(Enabled::Everything(true)) if self.how.built_in => {
                self.set(file, "enabled", true)?
            }
            Some(Enabled::Everything(true)) => {}
            Some(Enabled::Everything(false)) => self.add_to_list(file, Vec::new())?,
            Some(Enabled::Names(names)) if names.iter().any(|name| self.is(name)) => {}
            _ if has_switch => {}
            Some(Enabled::Names(names)) => self.add_to_list(file, names)?,
            None => self.add_to_list(file, Vec::new())?,
        }
        if blocks_count
            && !self.how.global
            && self.stored_config()?.selection(self.name) == Selection::Off
        {
            self.set(file, "enabled", true)?;
        }
        Ok(())
    }

    fn grant(&mut self, grant: Grant) -> Result<(), EditError> {
        let (key, verb) = match grant {
            Grant::Conversation => ("allow_conversation", "withholds the conversation grant from"),
            Grant::Model => ("allow_model", "withholds the model grant from"),
        };
        let file = self.transaction.user_file();
        self.set(&file, key, true)?;
        if !grant.is_in(&self.stored_config()?, self.name) {
            return Err(self.overruled_by_project(verb));
        }
        Ok(())
    }

    fn disable(&mut self) -> Result<PathBuf, EditError> {
        let config = self.stored_config()?;
        if config.selection(self.name) == Selection::All && !self.how.built_in {
            let path = self.file_that_enables_all();
            return Err(EditError::AllEnabled { name: self.name.to_owned(), path });
        }
        let project_file = self.project_file().filter(|file| self.transaction.files.exists(file));
        if !self.how.global || config.dropped().iter().any(|dropped| self.is(dropped)) {
            self.note_disabled()?;
        }
        if let Some(file) = project_file {
            self.remove_from_list(&file)?;
            if config.project_trusted() {
                self.switch_off_in(&file)?;
            }
            if self.stays_off()? {
                return Ok(file);
            }
        }
        let file = self.transaction.user_file();
        self.remove_from_list(&file)?;
        self.switch_off_in(&file)?;
        Ok(file)
    }

    fn switch_off_in(&mut self, file: &Path) -> Result<(), EditError> {
        self.set_existing(file, "enabled", false)?;
        if self.stays_off()? { Ok(()) } else { self.set(file, "enabled", false) }
    }

    /// `PRAISONAI_PLUGINS=true` turns on whatever no list keeps off.
    fn stays_off(&self) -> Result<bool, EditError> {
        Ok(self.is_done(&self.stored_config()?)
            && self.is_done(&self.transaction.config(self.environment)?))
    }

    fn finish(mut self, file: PathBuf, grant_file: Option<PathBuf>) -> Result<Edit, EditError> {
        if !self.is_done(&self.stored_config()?) {
            return Err(self.overruled_by_project(if self.on {
                "switches off"
            } else {
                "enables"
            }));
        }
        if !self.is_done(&self.transaction.config(self.environment)?) {
            let value = self.environment.var(PLUGINS_VAR).unwrap_or_default();
            let reason =
                format!("{PLUGINS_VAR} is {value:?}, which overrides the config; unset it");
            return Err(EditError::Overruled { reason });
        }
        self.note_options_left()?;
        self.transaction.commit(file, grant_file)
    }

    fn overruled_by_project(&self, verb: &str) -> EditError {
        let files: Vec<_> = self.folder_files().map(|file| file.display().to_string()).collect();
        let (name, files) = (self.name, files.join(" or "));
        EditError::Overruled { reason: format!("{files} {verb} '{name}'; change it there") }
    }

    /// The config as the drafts would leave it for a shell without `PRAISONAI_PLUGINS`.
    fn stored_config(&self) -> Result<Config, EditError> {
        Ok(self.transaction.config(&self.environment.clone().without_var(PLUGINS_VAR))?)
    }

    fn is_done(&self, config: &Config) -> bool {
        let loads = match config.selection(self.name) {
            Selection::Named => true,
            Selection::Off => false,
            Selection::All => !self.how.built_in,
            Selection::Unlisted => !self.on && !self.how.built_in && config.allows_discovery(),
        };
        loads == self.on
    }

    fn is(&self, name: &str) -> bool {
        name::same(name, self.name)
    }

    /// The project's file, if the change should go there.
    fn project_file(&self) -> Option<PathBuf> {
        let Transaction { places, files, .. } = &self.transaction;
        let new =
            || places.project.new_file().filter(|_| !files.exists(&self.transaction.user_file()));
        let file = files.first_of(places.project.candidates()).or_else(new);
        file.filter(|file| !self.how.global && !is_linked(file))
    }

    /// The config files of the project and of the folders above it, the strongest first.
    fn folder_files(&self) -> impl Iterator<Item = PathBuf> {
        let Transaction { places, files, .. } = &self.transaction;
        places.folders.iter().rev().filter_map(|folder| files.first_of(folder.candidates()))
    }

    fn file_that_enables_all(&self) -> PathBuf {
        let says_so =
            |file: &PathBuf| matches!(self.enabled_in(file), Ok(Some(Enabled::Everything(true))));
        let user_file = self.transaction.user_file();
        let folder_file = || self.folder_files().find(says_so);
        if says_so(&user_file) { user_file } else { folder_file().unwrap_or(user_file) }
    }

    fn enabled_in(&self, file: &Path) -> Result<Option<Enabled>, EditError> {
        let document = self.transaction.files.document(file)?;
        Ok(Layer::read(&document, self.environment.home_dir())?.enabled)
    }

    fn section(&self, file: &Path) -> Result<Value, EditError> {
        Ok(self.transaction.files.document(file)?.root["plugins"].clone())
    }

    /// Records that the user has put this name into the project's list.
    fn note_enabled(&mut self) -> Result<(), EditError> {
        let (project, key) = (self.transaction.places.project.path.clone(), name::key(self.name));
        let update =
            |records: &mut Records| records.enabled.entry(project).or_default().insert(key);
        self.transaction.update_records(update).map(drop)
    }

    /// Removes that record for every folder that applies here, since a `git pull` may have moved
    /// the project's config.
    fn note_disabled(&mut self) -> Result<(), EditError> {
        let (places, key) = (self.transaction.places.clone(), name::key(self.name));
        for folder in places.folders.iter().chain(&places.inner) {
            self.transaction.update_records(|records| {
                records.enabled.get_mut(&folder.path).is_some_and(|names| names.remove(&key))
            })?;
        }
        Ok(())
    }

    /// Records whether the plugin's options are unused on purpose, so that they get no warning.
    /// `enabled: false` would say so too, but would switch the plugin off in every project.
    fn note_options_left(&mut self) -> Result<(), EditError> {
        let key = name::key(self.name);
        let has_settings =
            |config: Config| config.blocks.get(&key).is_some_and(Block::expects_to_load);
        let are_left = !self.on && self.stored_config().is_ok_and(has_settings);
        let updated = self.transaction.update_records(|records| {
            if are_left { records.disabled.insert(key) } else { records.disabled.remove(&key) }
        });
        updated.map(drop)
    }

    fn add_to_list(&mut self, file: &Path, mut names: Vec<String>) -> Result<(), EditError> {
        names.push(self.name.to_owned());
        let is_list = self.section(file)?["enabled"].as_array().is_some();
        let change = if is_list { Change::Push(self.name) } else { Change::SetList(&names) };
        self.transaction.change(file, LIST, change)
    }

    fn remove_from_list(&mut self, file: &Path) -> Result<(), EditError> {
        let Some(Enabled::Names(mut names)) = self.enabled_in(file)? else { return Ok(()) };
        if let Some(list) = self.section(file)?["enabled"].as_array() {
            for (index, item) in list.iter().enumerate().rev() {
                if typed::word(item).is_some_and(|name| self.is(name)) {
                    self.transaction.change(file, LIST, Change::Remove(index))?;
                }
            }
        } else if names.iter().any(|name| self.is(name)) {
            names.retain(|name| !self.is(name));
            self.transaction.change(file, LIST, Change::SetList(&names))?;
        }
        Ok(())
    }

    /// Sets a flag in each of the plugin's blocks that has it, and says whether any has.
    fn set_existing(&mut self, file: &Path, key: &str, flag: bool) -> Result<bool, EditError> {
        let mut blocks = self.blocks(file)?;
        blocks.retain(|(_, block)| !block[key].is_null());
        for (spelling, _) in
            blocks.iter().filter(|(_, block)| typed::flag(&block[key]) != Some(flag))
        {
            self.transaction.change(file, &["plugins", spelling, key], Change::SetFlag(flag))?;
        }
        Ok(!blocks.is_empty())
    }

    fn set(&mut self, file: &Path, key: &str, flag: bool) -> Result<(), EditError> {
        if self.set_existing(file, key, flag)? {
            return Ok(());
        }
        let spelling = self.blocks(file)?.pop().map_or(self.name.to_owned(), |(name, _)| name);
        self.transaction.change(file, &["plugins", &spelling, key], Change::SetFlag(flag))
    }

    /// The plugin's blocks in a file, each under its own spelling of the name.
    fn blocks(&self, file: &Path) -> Result<Vec<(String, Value)>, EditError> {
        let section = self.section(file)?;
        let entries = section.as_object().into_iter().flat_map(|section| section.iter());
        let own = entries.filter(|(name, _)| self.is(name));
        Ok(own.map(|(name, block)| (name.to_string(), block.clone())).collect())
    }
}
