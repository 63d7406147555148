//! PraisonAI's Python plugins: their headers, their entry points and their interpreter.
//! They run in a [worker](crate::worker), whose Python half is in the `praisonai-native` wheel.

mod entry_points;
mod header;
mod interpreter;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use praisonai_host_base::{file, name};
use praisonai_plugin_api::manifest::Manifest;
use praisonai_plugin_api::{List, Map};

pub use entry_points::{EntryPoint, OWN_ENTRY_POINT, entry_points};
use header::Header;
pub use interpreter::Interpreter;

use crate::single_file::MAX_SOURCE_BYTES;

/// What a Python worker imports.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PythonCode {
    /// A `.py` file. A restart runs this text, whatever has become of the file.
    File {
        /// Where it was read.
        path: PathBuf,
        /// What it held.
        text: Arc<str>,
        /// The requirements in its header, or `None` if it has no header.
        dependencies: Option<Vec<String>>,
    },
    /// An entry point of an installed package.
    EntryPoint {
        /// `module:attribute`.
        target: String,
        /// When the package was installed, so that a reload notices a new build.
        installed: Option<SystemTime>,
    },
}

impl PythonCode {
    /// Reads a `.py` file, and what its header says. One with no header is named after the file.
    pub fn read(path: &Path) -> io::Result<(Self, Manifest)> {
        let text = file::read_text(path, MAX_SOURCE_BYTES)?;
        let (manifest, dependencies) = match Header::parse(&text) {
            Some(Header { manifest, dependencies }) => (manifest, Some(dependencies)),
            None => (Manifest::new(path.file_stem().unwrap_or_default().to_string_lossy()), None),
        };
        name::check(&manifest.name).map_err(io::Error::other)?;
        Ok((Self::File { path: path.into(), text: text.into(), dependencies }, manifest))
    }

    /// Whether it is a file that opens with a plugin's header.
    pub fn has_header(&self) -> bool {
        matches!(self, Self::File { dependencies: Some(_), .. })
    }

    /// Whether it may have a hook, as far as its text can tell.
    pub fn mentions_a_hook(&self) -> bool {
        const SIGNS: [&str; 7] =
            ["hook", "Hook", "def before_", "def after_", "_ask", "guardrail", "policies"];
        let Self::File { text, .. } = self else { return true };
        SIGNS.iter().any(|sign| text.contains(sign))
    }

    /// What the worker's Python half is told.
    #[cfg_attr(not(unix), expect(dead_code, reason = "only Unix has workers"))]
    pub(crate) fn to_map(&self) -> Map {
        match self {
            Self::File { path, text, dependencies } => {
                Map::from([("path", &*path.to_string_lossy()), ("text", text)])
                    .with("dependencies", List::from_iter(dependencies.iter().flatten().cloned()))
            }
            Self::EntryPoint { target, .. } => Map::from([("entry_point", target.as_str())]),
        }
    }
}
