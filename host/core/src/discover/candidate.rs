//! What discovery finds.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use praisonai_host_bundle::Bundle;
use praisonai_host_loader::python::PythonCode;
use praisonai_host_loader::single_file::SourceFile;
use praisonai_plugin_api::Plugin;
use praisonai_plugin_api::manifest::Manifest;
use serde::Deserialize;

use crate::config::Origin;

/// One thing in a plugin folder.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "nearly all are the large variant")]
pub enum Found {
    /// A plugin whose manifest could be read.
    Plugin(Candidate),
    /// Something that is meant as a plugin, and can't be read.
    Unreadable(Unreadable),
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
    /// Its library, its file, its bundle's folder, or the metadata of its pip package.
    pub path: Option<PathBuf>,
    /// What a load would run.
    pub code: Code,
    /// Warnings that don't make it unreadable.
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
    /// An entry point of the package, ours or pip's, with this name.
    EntryPoint(String),
    /// A bare library, a `.rs` file or a `.py` file.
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
    /// A Python plugin, which runs in a worker.
    Python(PythonCode),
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
    /// Whether it may be a guard: it is a source file, or its readable part names an editor or a
    /// guard.
    pub may_guard: bool,
}

impl Found {
    /// Its name, or the best guess at it.
    pub fn name(&self) -> &str {
        match self {
            Self::Plugin(candidate) => &candidate.manifest.name,
            Self::Unreadable(unreadable) => &unreadable.name,
        }
    }

    /// Where it was found.
    pub(crate) fn origin(&self) -> Origin {
        match self {
            Self::Plugin(candidate) => candidate.origin,
            Self::Unreadable(unreadable) => unreadable.origin,
        }
    }

    /// Whether it is a Python plugin, or a `.py` file that can't be read.
    pub fn is_python(&self) -> bool {
        match self {
            Self::Plugin(candidate) => matches!(candidate.code, Code::Python(_)),
            Self::Unreadable(it) => super::extension(&it.path).is_some_and(|it| it == "py"),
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
            Code::Library(_) | Code::SourceFile(_) | Code::Python(_) => Source::SingleFile,
            Code::Bundle(_) => Source::Bundle,
        };
        let (path, is_complete) = (path.map(PathBuf::from), !matches!(code, Code::Python(_)));
        Self {
            manifest,
            source,
            origin,
            path,
            code,
            warnings: Vec::new(),
            package: None,
            is_complete,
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

    /// Whether its hooks and tools are known. Those of a `.rs` file are not until it is built,
    /// nor those of a Python plugin until it runs. The manifest then has only the hooks that the
    /// header names, with unknown roles.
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
