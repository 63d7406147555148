//! The errors of the plugin manager.

use std::io;
use std::path::PathBuf;

use praisonai_host_base::name;

use crate::config::ConfigError;
use crate::{Inventory, PluginInfo, Problem};

/// Why the set of plugins was not loaded or changed. What ran before still runs, unless the
/// variant says otherwise.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A config file can't be read.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// A plugin that is required, or that may be a guard, can't be loaded.
    #[error("{}", .0.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))]
    Refused(Vec<Problem>),
    /// A project lost its trust, and no new set could be loaded. Nothing runs any more.
    #[error(
        "{project} is no longer trusted, so all plugins have stopped, and everything is denied \
         until a reload succeeds. This reload failed: {obstacle}"
    )]
    TrustWithdrawn {
        /// The project's folder.
        project: PathBuf,
        /// Why there is no new set.
        obstacle: String,
    },
    /// The thread that follows reloads can't be started.
    #[error("can't start the thread that watches for reloads: {0}")]
    Follow(io::Error),
    /// No plugin has this name.
    #[error("Plugin not found: {name}.{suggestion}")]
    NotFound {
        /// The name that was given.
        name: String,
        /// Sentences that offer a similar name, and name the plugins that can't be read.
        suggestion: String,
    },
    /// A plugin with this name is registered or loaded already.
    #[error("Plugin '{0}' is already registered. Unregister or unload it first.")]
    Duplicate(String),
    /// The application tried to switch off or replace a plugin of the administrator's.
    #[error(
        "Plugin '{name}' can't be switched off or replaced: the administrator enables it in {file}."
    )]
    Managed {
        /// The plugin.
        name: String,
        /// The managed file.
        file: PathBuf,
    },
    /// A path holds no plugin, or several where one was expected.
    #[error("{path} holds {count} plugins, and exactly one was expected")]
    NotOnePlugin {
        /// The path that was given.
        path: PathBuf,
        /// How many plugins it holds.
        count: usize,
    },
    /// A lifecycle hook called back into the change that was running it.
    #[error("plugins can't be changed from a lifecycle hook, while they are being loaded")]
    Reentered,
    /// A folder can't be made or read.
    #[error("{path}: {cause}")]
    Folder {
        /// The folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

/// The most unreadable plugins that an error names.
const MOST_UNREADABLE: usize = 5;

impl Inventory {
    /// The plugin with this name, or else an error that suggests one.
    pub fn find(&self, name: &str) -> Result<&PluginInfo, Error> {
        self.get(name).ok_or_else(|| {
            let mut suggestion = name::suggestion(name, self.plugins.iter().map(PluginInfo::name));
            // The name of a plugin whose manifest is broken is only a guess.
            let broken =
                self.plugins.iter().filter_map(|it| Some((it.place(), it.code.as_ref().err()?)));
            for (place, cause) in broken.take(MOST_UNREADABLE) {
                let cause = cause.trim_end_matches(['.', '\n']);
                suggestion += &format!(" It may be in {place}, which can't be read: {cause}.");
            }
            Error::NotFound { name: name.to_owned(), suggestion }
        })
    }
}
