//! Tells whether a running plugin is still the one that is wanted.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use praisonai_plugin_api::manifest::Manifest;

use crate::admit::PluginInfo;
use crate::bundle::Bundle;
use crate::config::{Environment, OnError, PluginSettings};
use crate::discover::Code;

/// All that a plugin is started from. While it is equal, the plugin is kept, with its state.
#[derive(Clone, PartialEq)]
pub(super) struct Version {
    path: Option<PathBuf>,
    manifest: Manifest,
    code: CodeVersion,
    settings: PluginSettings,
}

#[derive(Clone, PartialEq)]
enum CodeVersion {
    Linked,
    Library(PathBuf, Option<Stamp>),
    Bundle(Arc<Bundle>),
}

#[derive(Clone, PartialEq)]
struct Stamp {
    len: u64,
    modified: SystemTime,
    /// A copy can keep the old time of modification, but not these.
    #[cfg(unix)]
    inode: (u64, i64, i64),
}

impl Version {
    pub(super) fn of(plugin: &PluginInfo, environment: &Environment) -> Self {
        let code = match &plugin.code {
            Ok(Code::Library(path)) => CodeVersion::Library(path.clone(), Stamp::of(path)),
            // A build is named after its source, so its path says it all.
            Ok(Code::Script(script)) => {
                CodeVersion::Library(script.library(environment).unwrap_or_default(), None)
            }
            Ok(Code::Bundle(bundle)) => CodeVersion::Bundle(bundle.clone()),
            Ok(Code::Linked(_)) | Err(_) => CodeVersion::Linked,
        };
        // These three say how a plugin is wired, not how it is started.
        let mut settings = plugin.settings.clone();
        (settings.allow_conversation, settings.optional, settings.on_error) =
            (false, false, OnError::Deny);
        Self { path: plugin.path.clone(), manifest: plugin.manifest.clone(), code, settings }
    }

    pub(super) fn library(&self) -> Option<&Path> {
        if let CodeVersion::Library(path, _) = &self.code { Some(path) } else { None }
    }

    /// Whether this was started from `plugin`, and not from a namesake.
    pub(super) fn is_from(&self, plugin: &PluginInfo) -> bool {
        self.path == plugin.path && (self.path.is_some() || self.manifest == plugin.manifest)
    }
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        Some(Self {
            len: metadata.len(),
            modified: metadata.modified().ok()?,
            #[cfg(unix)]
            inode: {
                use std::os::unix::fs::MetadataExt;
                (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
            },
        })
    }
}
