//! What discovery finds.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use praisonai_plugin_api::Plugin;
use praisonai_plugin_api::manifest::Manifest;
use serde::Deserialize;

use crate::config::Origin;
use praisonai_host_bundle::Bundle;
use praisonai_host_loader::single_file::SourceFile;

/// One thing in a plugin folder.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "nearly all are the large variant")]
pub enum Found {
    /// A plugin whose manifest could be read.
    Plugin(Candidate),
    /// Something that is meant as a plugin, and can't be read.
    Unreadable(Unreadable),
    /// A `.py` plugin of the Python product, which shares our folders.
    Foreign(PathBuf),
}

/// A plugin that could be loaded. Nothing of it has run.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// What it says about itself. In a package, its name is its entry point's.
    pub manifest: Manifest,
    /// Its kind.
    pub source: Source,
    /// Where it was found.
    pub origin: Origin,
    /// Its library, its `.rs` file or its bundle's folder.
    pub path: Option<PathBuf>,
    /// What a load would run.
    pub code: Code,
    /// What is odd about it, without making it unreadable.
    pub warnings: Vec<String>,
    pub(super) package: Option<Arc<Package>>,
    pub(super) is_complete: bool,
}

/// The `[package]` table of a package, and where it lies.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Package {
    /// Its name.
    pub name: String,
    /// Its version.
    #[serde(default)]
    pub version: String,
    /// The core versions that all its plugins are limited to.
    pub core: Option<String>,
    /// Its folder.
    #[serde(skip)]
    pub dir: PathBuf,
}

/// The kind of a plugin.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// Linked into the host.
    Registered,
    /// An entry point of the package with this name.
    EntryPoint(String),
    /// A bare library or a `.rs` file.
    SingleFile,
    /// An OpenHands or Claude Code folder.
    Bundle,
}

/// What runs when a plugin is loaded.
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "there is one for each plugin, and it rarely moves")]
pub enum Code {
    /// Code that is part of the host.
    Linked(Plugin),
    /// A dynamic library.
    Library(PathBuf),
    /// A `.rs` file, which is compiled first.
    SourceFile(SourceFile),
    /// A bundle's hooks and servers.
    Bundle(Arc<Bundle>),
}

/// A plugin that can't be read.
#[derive(Clone, Debug)]
pub struct Unreadable {
    /// The best guess at its name.
    pub name: String,
    /// Its kind.
    pub source: Source,
    /// Where it was found.
    pub origin: Origin,
    /// The file or folder at fault.
    pub path: PathBuf,
    /// The cause and the next step, without the name or the path.
    pub error: String,
    /// Whether it is a `.rs` file, or what is left of it shows an editor or a guard.
    pub may_guard: bool,
}

impl Found {
    /// Where it was found, if it is a plugin of ours.
    pub(crate) fn origin(&self) -> Option<Origin> {
        match self {
            Self::Plugin(candidate) => Some(candidate.origin),
            Self::Unreadable(unreadable) => Some(unreadable.origin),
            Self::Foreign(_) => None,
        }
    }
}

impl Candidate {
    /// A plugin that is linked into the host.
    pub fn linked(plugin: Plugin) -> Self {
        Self::new(plugin.manifest().clone(), Origin::Linked, None, Code::Linked(plugin))
    }

    pub(super) fn new(manifest: Manifest, origin: Origin, path: Option<&Path>, code: Code) -> Self {
        let source = match code {
            Code::Linked(_) => Source::Registered,
            Code::Library(_) | Code::SourceFile(_) => Source::SingleFile,
            Code::Bundle(_) => Source::Bundle,
        };
        let path = path.map(PathBuf::from);
        Self {
            manifest,
            source,
            origin,
            path,
            code,
            warnings: Vec::new(),
            package: None,
            is_complete: true,
        }
    }

    /// The package that it is an entry point of.
    pub fn package(&self) -> Option<&Package> {
        self.package.as_deref()
    }

    /// The ranges that must all include the core version: its package's, then its own.
    pub fn core_ranges(&self) -> impl Iterator<Item = &str> {
        let of_package = self.package().and_then(|package| package.core.as_deref());
        of_package.into_iter().chain([&*self.manifest.core])
    }

    /// Whether its hooks and tools are known. Those of a `.rs` file are not until it is built;
    /// its manifest then has only the hooks that its header names, with unknown roles.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }
}

impl Unreadable {
    /// Named after its file, and not known to guard.
    pub(super) fn new(path: &Path, source: Source, origin: Origin, error: String) -> Self {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Self { name, source, origin, path: path.into(), error, may_guard: false }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registered => f.pad("registered"),
            Self::EntryPoint(package) => f.pad(&format!("entry_point:{package}")),
            Self::SingleFile => f.pad("single_file"),
            Self::Bundle => f.pad("bundle"),
        }
    }
}
