//! Where a plugin comes from, and how users write that.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Where to get a plugin or a marketplace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Source {
    /// A file or folder of this machine.
    Path {
        /// Its absolute path.
        path: PathBuf,
    },
    /// A git repository.
    Git {
        /// Its address.
        url: String,
        /// A branch, tag or commit, if not the default branch.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        revision: Option<String>,
        /// The plugin's folder or file in it, if not its root.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        subfolder: Option<String>,
    },
    /// An entry of a marketplace that the user has added.
    Marketplace {
        /// The entry.
        name: String,
        /// The marketplace.
        marketplace: String,
    },
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path { path } => path.display().fmt(f),
            Self::Git { url, revision, subfolder } => {
                f.write_str(url)?;
                revision.iter().try_for_each(|revision| write!(f, "@{revision}"))?;
                subfolder.iter().try_for_each(|folder| write!(f, "#subdirectory={folder}"))
            }
            Self::Marketplace { name, marketplace } => write!(f, "{name}@{marketplace}"),
        }
    }
}
