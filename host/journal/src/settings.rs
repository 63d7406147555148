//! `plugins.journal`.

use std::path::PathBuf;
use std::time::Duration;

/// Into how many files, at the least, a full journal is divided. Pruning removes whole files.
const FILES: u64 = 8;

/// How much the journal holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Nothing.
    None,
    /// Denials, questions, approvals, failures and changed calls.
    #[default]
    Decisions,
    /// Those, and every tool call and result in full.
    Events,
}

/// What the journal holds, where, and for how long.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// How much it holds.
    pub record: Level,
    /// Whether it may hold conversation text.
    pub conversation: bool,
    /// Its folder. Without one, nothing is recorded.
    pub path: Option<PathBuf>,
    /// How many days a file is kept after it was last written.
    pub keep_days: u32,
    /// The most MiB that its files take together.
    pub max_mb: u32,
    /// Set while the user's config is broken, so that the limits above may not be the real ones.
    #[doc(hidden)]
    pub removes_nothing: bool,
    /// A folder that writing must never create, though the journal may lie in it. A missing
    /// `PRAISONAI_HOME` stops the host, and an empty one would read as a config with no guards.
    #[doc(hidden)]
    pub never_created: Option<PathBuf>,
    /// Where lost records are counted if the journal's own folder can't be written.
    #[doc(hidden)]
    pub cache_dir: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        let (path, never_created, cache_dir) = Default::default();
        let record = Level::default();
        Self {
            record,
            conversation: false,
            path,
            keep_days: 30,
            max_mb: 100,
            removes_nothing: false,
            never_created,
            cache_dir,
        }
    }
}

impl Settings {
    pub(crate) fn max_age(&self) -> Duration {
        Duration::from_secs(u64::from(self.keep_days) * 86_400)
    }

    pub(crate) fn max_bytes(&self) -> u64 {
        u64::from(self.max_mb) << 20
    }

    pub(crate) fn max_file_bytes(&self) -> u64 {
        self.max_bytes() / FILES
    }
}
