//! Detects changes to files by polling.
//!
//! The system's notifications would miss folders that don't exist yet, the targets of links, and
//! whatever another machine writes to a network or container mount.

use std::collections::VecDeque;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};

use praisonai_host_base::file::Stamp;

use crate::config::{Config, Origin};

/// The most files that one scan covers, the shallowest first.
const MAX_FILES: usize = 200_000;
/// Large folders that a reload reads nothing from.
const IGNORED: [&str; 4] = [".git", ".venv", "__pycache__", "node_modules"];

/// The files and folders to scan.
#[derive(Default)]
pub(super) struct Watched {
    config: Vec<PathBuf>,
    plugins: Vec<PathBuf>,
}

/// The state of the watched files at one scan.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Stamps {
    config: Vec<(PathBuf, Stamp)>,
    plugins: u64,
}

impl Watched {
    /// What `config` came from, and the plugins that may load under it or were named by `paths`.
    pub(super) fn new(config: &Config, paths: Vec<PathBuf>, is_pure: bool) -> Self {
        let permitted = config.plugin_dirs().into_iter();
        let permitted =
            permitted.filter(|dir| dir.origin != Origin::Project || config.project_trusted());
        let permitted =
            permitted.filter(|dir| !is_pure || matches!(dir.origin, Origin::Managed(_)));
        let plugins = permitted.map(|dir| dir.path).chain(paths.into_iter().filter(|_| !is_pure));
        Self { config: config.files().to_vec(), plugins: plugins.collect() }
    }

    pub(super) fn scan(&self) -> Stamps {
        let stamped = |path: &PathBuf| Stamp::of(path).map(|stamp| (path.clone(), stamp));
        Stamps { config: self.config.iter().filter_map(stamped).collect(), plugins: self.digest() }
    }

    /// A sum over the files, so the order in which a folder lists them does not matter.
    fn digest(&self) -> u64 {
        let hasher = BuildHasherDefault::<DefaultHasher>::new();
        let files = self.plugins.iter().filter(|path| path.is_file());
        let mut digest = hasher.hash_one(files.map(|path| Stamp::of(path)).collect::<Vec<_>>());
        let mut folders: VecDeque<_> = self.plugins.iter().map(|it| (it.clone(), true)).collect();
        let mut remaining = MAX_FILES;
        while let Some((folder, is_root)) = folders.pop_front() {
            for entry in fs::read_dir(&folder).into_iter().flatten().flatten().take(remaining) {
                remaining -= 1;
                let (path, Ok(mut metadata)) = (entry.path(), entry.metadata()) else { continue };
                let is_link = metadata.is_symlink();
                if is_link {
                    metadata = path.metadata().unwrap_or(metadata);
                }
                if !metadata.is_dir() {
                    digest = digest.wrapping_add(hasher.hash_one((path, Stamp::from(&metadata))));
                // A plugin may be a link. Links inside a plugin lead to files that are scanned
                // anyway.
                } else if (is_root || !is_link) && !IGNORED.iter().any(|it| path.ends_with(it)) {
                    folders.push_back((path, false));
                }
            }
        }
        digest
    }
}

impl Stamps {
    pub(super) fn same_config(&self, other: &Self) -> bool {
        self.config == other.config
    }

    /// A config file that is empty now, and was not `before`.
    pub(super) fn emptied_config(&self, before: &Self) -> Option<&Path> {
        let was_full =
            |path: &&Path| before.config.iter().any(|it| it.0 == *path && !it.1.is_empty());
        let empty = self.config.iter().filter(|(_, stamp)| stamp.is_empty());
        empty.map(|(path, _)| path.as_path()).find(was_full)
    }
}
