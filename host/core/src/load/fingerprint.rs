//! Tells whether a running plugin has changed, and must be restarted.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use praisonai_host_base::file::Stamp;
use praisonai_host_bundle::Bundle;
use praisonai_host_loader::library::{Contents, Image};
use praisonai_host_loader::python::PythonCode;
use praisonai_plugin_api::manifest::Manifest;

use crate::admit::PluginInfo;
use crate::config::{Environment, OnError, PluginSettings, StoreSettings};
use crate::discover::Code;
use crate::installed::signed::RequiredSignature;

/// Everything that a plugin is started from. While it is unchanged, a reload keeps the plugin and
/// its state.
#[derive(Clone)]
pub(super) struct Fingerprint {
    path: Option<PathBuf>,
    manifest: Manifest,
    code: CodeFingerprint,
    settings: PluginSettings,
    store: StoreSettings,
    signature: Option<RequiredSignature>,
    /// The library as it was loaded.
    contents: Option<Contents>,
}

#[derive(Clone, PartialEq)]
enum CodeFingerprint {
    Linked,
    Library(PathBuf, Option<Stamp>),
    Bundle(Arc<Bundle>),
    Python(PythonCode),
}

impl Fingerprint {
    pub(super) fn of(
        plugin: &PluginInfo,
        environment: &Environment,
        store: &StoreSettings,
    ) -> Self {
        let code = match &plugin.code {
            Ok(Code::Library(path)) => CodeFingerprint::Library(path.clone(), Stamp::of(path)),
            // A build's path depends on its source, so the path alone identifies it.
            Ok(Code::SourceFile(file)) => {
                CodeFingerprint::Library(file.library(environment).unwrap_or_default(), None)
            }
            Ok(Code::Bundle(bundle)) => CodeFingerprint::Bundle(bundle.clone()),
            Ok(Code::Python(code)) => CodeFingerprint::Python(code.clone()),
            Ok(Code::Linked(_)) | Err(_) => CodeFingerprint::Linked,
        };
        // A secret that has changed restarts the plugin. Those of a paused one are not read.
        let options =
            if plugin.enabled { &plugin.resolved.options } else { &plugin.settings.options };
        // These say how a plugin is wired, not how it is started.
        let mut settings = PluginSettings { options: options.clone(), ..plugin.settings.clone() };
        (settings.optional, settings.watch_only) = Default::default();
        settings.on_error = OnError::Deny;
        // A bundle's handlers get a transcript only if it was started with the grant.
        settings.allow_conversation =
            plugin.settings.allow_conversation && matches!(code, CodeFingerprint::Bundle(_));
        Self {
            path: plugin.path.clone(),
            manifest: plugin.manifest.clone(),
            code,
            settings,
            store: store.clone(),
            signature: plugin.signature.clone(),
            contents: None,
        }
    }

    /// Notes the copy that the plugin is started from.
    pub(super) fn with_image(self, image: Option<&Image>) -> Self {
        Self { contents: image.and_then(Image::contents), ..self }
    }

    /// Whether a plugin that was started from this needs no restart to match `wanted`.
    pub(super) fn is_still(&self, wanted: &Self) -> bool {
        let has_the_same_bytes = || {
            let both = self.contents.as_ref().zip(wanted.library());
            both.is_some_and(|(contents, path)| contents.are_those_of(path).unwrap_or(false))
        };
        (&self.path, &self.manifest, &self.settings, &self.store)
            == (&wanted.path, &wanted.manifest, &wanted.settings, &wanted.store)
            && self.signature == wanted.signature
            && (self.code == wanted.code || has_the_same_bytes())
    }

    pub(super) fn library(&self) -> Option<&Path> {
        if let CodeFingerprint::Library(path, _) = &self.code { Some(path) } else { None }
    }

    /// Whether this was started from `plugin`, and not from another plugin of the same name.
    pub(super) fn is_from(&self, plugin: &PluginInfo) -> bool {
        self.path == plugin.path && (self.path.is_some() || self.manifest == plugin.manifest)
    }
}
