//! Packs plugins, installs them into the user's folder, and records where they came from.
//!
//! A source is first fetched into a private folder, where it can be looked at and verified. Only
//! then does it take its place, in one step.
//!
//! ```no_run
//! use praisonai_host_core::PluginManager;
//! use praisonai_host_install::{Installer, Source};
//!
//! praisonai_host_loader::worker::serve_if_worker();
//! let manager = PluginManager::new();
//! let installer = Installer::new(&manager);
//! let source = Source::parse("acme/plugins/weather@v2", &manager.environment())?;
//! let verified = installer.verify(installer.fetch(&source)?)?;
//! println!("{}", installer.install(&verified, false)?.path.display());
//! # Ok::<(), praisonai_host_install::InstallError>(())
//! ```

mod archive;
mod changes;
mod copy;
mod download;
mod entry;
mod fetch;
mod git;
mod keygen;
mod kind;
mod marketplaces;
mod pack;
mod package;
mod place;
mod previous;
pub mod project;
mod remove;
mod rename;
mod reproducible;
mod review;
mod rollback;
mod signer;
mod sync;
pub mod template;
mod transaction;
mod tree;
mod verify;

pub use changes::Change;
pub use download::{Download, Downloader};
pub use fetch::{FetchOptions, Fetched};
pub use keygen::{KeyFiles, SIGN_PASSWORD_VAR, generate_keys};
pub use marketplaces::{AddedMarketplace, Hit};
pub use pack::Packed;
pub use place::Installed;
pub use praisonai_host_archive::{Index, Library, PublicKey, SecretKey};
pub use praisonai_host_core::installed::{Changed, InstallError, LockFile, Record, Source};
pub use remove::Removal;
pub use review::Review;
pub use sync::Pins;

use praisonai_host_core::PluginManager;
use praisonai_host_core::config::Environment;

/// Adds and removes the plugins and marketplaces of a manager's user. It enables nothing, and the
/// manager sees a change at its next reload.
pub struct Installer<'a> {
    manager: &'a PluginManager,
    environment: Environment,
    progress: &'a dyn Fn(&str),
    downloader: Option<&'a dyn Downloader>,
}

impl<'a> Installer<'a> {
    /// An installer for the manager's environment.
    pub fn new(manager: &'a PluginManager) -> Self {
        Self { manager, environment: manager.environment(), progress: &|_| {}, downloader: None }
    }

    /// Sets who is told, a line at a time, of slow work and of what is left out of a copy.
    #[must_use]
    pub fn progress(self, progress: &'a dyn Fn(&str)) -> Self {
        Self { progress, ..self }
    }

    /// Sets the HTTP client. Without one, an archive on the web is refused.
    #[must_use]
    pub fn downloader(self, downloader: &'a dyn Downloader) -> Self {
        Self { downloader: Some(downloader), ..self }
    }
}
