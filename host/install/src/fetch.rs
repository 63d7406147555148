//! Gets a source into a private folder. Nothing of it runs here.

use super::kind::{self, Crate, Kind};
use super::tree::Tree;
use super::{Installer, LockFile, PublicKey, Record, Source, archive, rename};
use praisonai_host_core::admit::check_core;
use praisonai_host_core::config::{Origin, PluginSettings};
use praisonai_host_core::discover::{self, Candidate};
use praisonai_host_core::installed::digest;
use praisonai_host_core::installed::error::{InstallError, Result, refuse};

/// What the user asks of a source.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FetchOptions {
    /// The key that it must be signed with.
    pub key: Option<PublicKey>,
    /// The name to install it under, in place of its own.
    pub alias: Option<String>,
    /// The digest that its archive must have.
    pub(super) archive_sha256: Option<String>,
    /// The commit to take from its repository.
    pub(super) commit: Option<String>,
}

/// A source's plugins, in a private copy that goes when this does.
#[derive(Debug)]
pub struct Fetched {
    pub(super) tree: Tree,
    /// The name that it is to have, if not one made from its plugin's.
    pub(super) file: Option<String>,
    pub(super) plugins: Vec<Candidate>,
    pub(super) unbuilt: Option<Crate>,
    pub(super) alias: Option<String>,
    pub(super) archive_sha256: Option<String>,
    pub(super) key: Option<PublicKey>,
    /// The digest that a crate's library must have once it is built.
    pub(super) pinned_sha256: Option<String>,
    /// How each native plugin started, once it has been verified.
    pub(super) trials: Option<Vec<Trial>>,
    /// Whether the user asked for an older version, which then needs no confirmation in itself.
    pub(super) is_rollback: bool,
}

/// One start of a plugin, to see that it can.
#[derive(Debug)]
pub(super) struct Trial {
    pub plugin: String,
    pub settings: PluginSettings,
    /// Why it declined to start, if it did.
    pub refusal: Option<String>,
}

impl Fetched {
    pub(super) fn new(tree: Tree) -> Self {
        Self {
            tree,
            file: None,
            plugins: Vec::new(),
            unbuilt: None,
            alias: None,
            archive_sha256: None,
            key: None,
            pinned_sha256: None,
            trials: None,
            is_rollback: false,
        }
    }

    /// Its plugins. There are none for a crate until it has been verified.
    pub fn plugins(&self) -> &[Candidate] {
        &self.plugins
    }

    /// The name of its crate, if that is yet to be built.
    pub fn unbuilt_crate(&self) -> Option<&str> {
        self.unbuilt.as_ref().map(|it| it.name.as_str())
    }

    /// Where it came from, without any password.
    pub fn source(&self) -> &Source {
        &self.tree.source
    }

    /// The commit that it was taken from, if it came by git.
    pub fn commit(&self) -> Option<&str> {
        self.tree.commit.as_deref()
    }

    /// Whether it came in an archive.
    pub fn is_archive(&self) -> bool {
        self.archive_sha256.is_some()
    }

    /// The key that its signature was verified with, if it is signed.
    pub fn key(&self) -> Option<&PublicKey> {
        self.key.as_ref()
    }

    /// Has the installed copy keep the name of the source's file.
    #[must_use]
    pub fn with_own_file_name(self) -> Self {
        let file = self.tree.path.file_name().map(|name| name.to_string_lossy().into());
        Self { file, ..self }
    }

    /// What the lock file will say of it.
    pub(super) fn record(&self) -> Result<Record> {
        Ok(Record {
            names: self.plugins.iter().map(|it| it.manifest.name.clone()).collect(),
            source: self.tree.source.clone(),
            commit: self.tree.commit.clone(),
            sha256: digest::of(&self.tree.path)?.unwrap_or_default(),
            archive_sha256: self.archive_sha256.clone(),
            key: self.key.clone(),
            alias: self.alias.clone(),
            marketplace_commit: self.tree.marketplace_commit.clone(),
        })
    }
}

impl Installer<'_> {
    /// Copies, clones or downloads a source, checks its signature and reads its plugins, without
    /// compiling or running anything. Nothing is written to the user's folder.
    pub fn fetch(&self, source: &Source) -> Result<Fetched> {
        self.fetch_with(source, &FetchOptions::default())
    }

    /// [`Installer::fetch`], with a key or another name. A source that is installed only under
    /// another name keeps that name.
    pub fn fetch_with(&self, source: &Source, options: &FetchOptions) -> Result<Fetched> {
        let (lock_file, shown) = (LockFile::read(&self.environment)?, source.without_credentials());
        let installed = lock_file.plugins().values().filter(|record| record.source == shown);
        let usual = installed.map(|record| record.alias.clone()).min().flatten();
        let options = FetchOptions { alias: options.alias.clone().or(usual), ..options.clone() };
        self.read(source, &options).map_err(|error| about(source, error))
    }

    /// Fetches the recorded source of an installed plugin again, to take that plugin's place.
    pub fn fetch_again(&self, name: &str) -> Result<Fetched> {
        self.fetch_again_with_key(name, None)
    }

    /// [`Installer::fetch_again`], for a version that must be signed with `key`.
    pub fn fetch_again_with_key(&self, name: &str, key: Option<PublicKey>) -> Result<Fetched> {
        let lock_file = LockFile::read(&self.environment)?;
        let Some((file, Record { source, alias, .. })) = lock_file.find(name) else {
            return refuse(format!("no source is recorded for '{name}'; add it by its source"));
        };
        let options = FetchOptions { key, alias: alias.clone(), ..FetchOptions::default() };
        let fetched = self.read(source, &options).map_err(|error| about(source, error))?;
        Ok(Fetched { file: Some(file.into()), ..fetched })
    }

    pub(super) fn read(&self, source: &Source, options: &FetchOptions) -> Result<Fetched> {
        let mut tree = match source {
            Source::Marketplace { name, marketplace } => {
                return self.read_listed(name, marketplace, options);
            }
            Source::Url { url } => self.download(url)?,
            _ => self.tree_at(source, options.commit.as_deref())?,
        };
        if archive::is_archive(&tree.path) {
            return self.read_archive(tree, options, None);
        }
        check_needs_no_archive(options)?;
        match kind::of(&tree.path, &self.environment)? {
            Kind::Crate(unbuilt) => {
                // Its plugin's name is known only after the build, which runs its code.
                let name = &unbuilt.name;
                self.check_signer(&[name, name.trim_start_matches("plugin_")], None)?;
                let (unbuilt, alias) = (Some(unbuilt), options.alias.clone());
                Ok(Fetched { unbuilt, alias, ..Fetched::new(tree) })
            }
            Kind::Ready(path) => {
                tree.take(&path, self.progress)?;
                self.inspect(Fetched { alias: options.alias.clone(), ..Fetched::new(tree) })
            }
        }
    }

    /// Reads the plugins of the private copy, under their alias if they have one, and refuses those
    /// that this host could never load.
    pub(super) fn inspect(&self, mut fetched: Fetched) -> Result<Fetched> {
        let read = |tree: &Tree| {
            kind::candidates(discover::path(&tree.path, Origin::User, &self.environment))
        };
        let mut plugins = read(&fetched.tree)?;
        if plugins.is_empty() {
            return refuse("it holds no plugin, without the symlinks that were left out");
        }
        if let Some(alias) = &fetched.alias {
            rename::rename(&mut fetched.tree, &plugins, alias)?;
            plugins = read(&fetched.tree)?;
        }
        for plugin in &plugins {
            check_core(plugin).or_else(|(_, message)| refuse(message))?;
            if let discover::Code::Bundle(bundle) = &plugin.code
                && let Some(broken) = bundle.broken_hooks()
            {
                return refuse(format!("its hooks can't be read, so it would not load: {broken}"));
            }
        }
        let file = kind::file_name(&plugins[0]);
        let names = plugins.iter().map(|it| &*it.manifest.name).chain([&*file]);
        self.check_signer(&Vec::from_iter(names), fetched.key())?;
        Ok(Fetched { plugins, ..fetched })
    }
}

/// A key or a digest that was asked for must not be passed over.
pub(super) fn check_needs_no_archive(options: &FetchOptions) -> Result<()> {
    match (&options.key, &options.archive_sha256) {
        (None, None) => Ok(()),
        (Some(_), _) => refuse("it is not signed; only an archive of `plugins pack` can be"),
        (None, Some(_)) => refuse("it is not the archive that is pinned"),
    }
}

/// Names the source in a refusal.
pub(super) fn about(source: &Source, error: InstallError) -> InstallError {
    match error {
        InstallError::Refused(cause) => InstallError::Refused(format!("{source}: {cause}")),
        other => other,
    }
}
