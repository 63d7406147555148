//! The projects that the user has trusted or enabled plugins in. This is stored in the user's
//! folder, where a project can't change it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use praisonai_host_base::saved;
use serde::{Deserialize, Serialize};

use super::ConfigError;
use super::document::Files;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Records {
    version: u32,
    /// The projects that `plugins trust` was run in.
    #[serde(default)]
    pub trusted: BTreeSet<PathBuf>,
    /// For each project, the keys of the names that `plugins enable` put into its list.
    #[serde(default)]
    pub enabled: BTreeMap<PathBuf, BTreeSet<String>>,
    /// The keys of the plugins that were disabled or removed by a command, and left options behind.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub disabled: BTreeSet<String>,
}

impl Default for Records {
    fn default() -> Self {
        let (trusted, enabled, disabled) = Default::default();
        Self { version: VERSION, trusted, enabled, disabled }
    }
}

impl Records {
    pub fn path(user_dir: &Path) -> PathBuf {
        user_dir.join("trust.json")
    }

    pub fn read(path: &Path, files: &Files) -> Result<Self, ConfigError> {
        saved::parse(&files.text(path)?, VERSION, "all trusted projects")
            .map_err(|cause| ConfigError::new(path, None, cause))
    }
}

/// The projects that the user has trusted, or enabled a plugin in.
pub fn known_projects(user_dir: &Path) -> Result<BTreeSet<PathBuf>, ConfigError> {
    let records = Records::read(&Records::path(user_dir), &Files::default())?;
    Ok(records.trusted.into_iter().chain(records.enabled.into_keys()).collect())
}
