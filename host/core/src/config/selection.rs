//! Which plugins are switched on.

use std::collections::{BTreeMap, BTreeSet};

use praisonai_host_base::name;

use super::ConfigError;
use super::typed::{self, Field, flag_word};

/// What the config says about loading one plugin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Selection {
    /// Enabled by its name.
    Named,
    /// Enabled along with all others, as by `enabled: true`.
    All,
    /// Switched off, by its name or along with all others.
    Off,
    /// Nothing is said.
    #[default]
    Unlisted,
}

/// The value of `plugins.enabled` or of `PRAISONAI_PLUGINS`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Enabled {
    Everything(bool),
    Names(Vec<String>),
}

impl Enabled {
    pub fn read(field: &Field) -> Result<Self, ConfigError> {
        if let Some(on) = typed::flag(field.value) {
            return Ok(Self::Everything(on));
        }
        if let Some(text) = field.value.as_str() {
            return Ok(Self::from_text(text));
        }
        let names = field.words("a list of plugin names, true or false")?;
        Ok(Self::Names(names.into_iter().map(String::from).collect()))
    }

    /// A word for true or false, or else names with commas between them.
    pub fn from_text(text: &str) -> Self {
        let names = text.split(',').map(str::trim).filter(|name| !name.is_empty());
        flag_word(text)
            .map_or_else(|| Self::Names(names.map(String::from).collect()), Self::Everything)
    }
}

/// The merged `enabled` settings of the files read so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Switches {
    /// Names as written, by key.
    on: BTreeMap<String, String>,
    /// The keys that a block switches off, which no list undoes.
    off: BTreeSet<String>,
    others: Selection,
    has_list: bool,
}

impl Switches {
    pub fn add_file(&mut self, enabled: Option<&Enabled>, switched: &[(&str, bool)]) {
        for &(plugin, on) in switched {
            if on {
                self.off.remove(&name::key(plugin));
                self.add_names(&[plugin.to_owned()]);
            } else {
                self.off.insert(name::key(plugin));
            }
        }
        match enabled {
            Some(Enabled::Names(names)) => self.add_names(names),
            Some(Enabled::Everything(true)) => self.others = Selection::All,
            Some(Enabled::Everything(false)) => self.switch_all_off(),
            None => {}
        }
    }

    /// `PRAISONAI_PLUGINS` overrides the files. If it is only `true`, their list still applies.
    pub fn add_variable(&mut self, enabled: &Enabled) {
        match enabled {
            Enabled::Everything(true) if self.has_list => {}
            Enabled::Everything(true) => self.others = Selection::All,
            Enabled::Everything(false) => self.switch_all_off(),
            Enabled::Names(names) => {
                *self = Self { others: Selection::Off, ..Self::default() };
                self.add_names(names);
            }
        }
    }

    pub fn add_names(&mut self, names: &[String]) {
        self.has_list = true;
        for plugin in names {
            self.on.entry(name::key(plugin)).or_insert_with(|| plugin.clone());
        }
    }

    fn switch_all_off(&mut self) {
        self.on.clear();
        self.has_list = false;
        self.others = Selection::Off;
    }

    pub fn selection(&self, plugin: &str) -> Selection {
        let key = name::key(plugin);
        if self.off.contains(&key) {
            Selection::Off
        } else if self.on.contains_key(&key) {
            Selection::Named
        } else {
            self.others
        }
    }

    pub fn named(&self) -> Vec<String> {
        let named = self.on.iter().filter(|(key, _)| !self.off.contains(*key));
        named.map(|(_, written)| written.clone()).collect()
    }

    pub fn enables_all(&self) -> bool {
        self.others == Selection::All
    }

    /// Whether the config says nothing about which plugins are enabled.
    pub fn is_silent(&self) -> bool {
        !self.has_list && self.others == Selection::Unlisted
    }
}
