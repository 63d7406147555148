//! Fetches one entry of a marketplace.

use super::fetch::{FetchOptions, Fetched, check_needs_no_archive};
use super::marketplaces::{AddedMarketplace, damaged};
use super::rename::save_listing;
use super::tree::Tree;
use super::{Installer, Source, archive};
use praisonai_host_base::{PROGRAM, name};
use praisonai_host_bundle::{EntrySource, Marketplace, MarketplaceEntry};
use praisonai_host_core::installed::address;
use praisonai_host_core::installed::error::{Result, refuse};

impl Installer<'_> {
    /// An entry of one of the user's marketplaces.
    pub(super) fn read_listed(
        &self,
        wanted: &str,
        marketplace: &str,
        options: &FetchOptions,
    ) -> Result<Fetched> {
        let added = self.marketplace(marketplace)?;
        let fetched = self.read_entry(&added, wanted, options)?;
        // No lock was held, so the copy could be of two versions.
        if self.marketplace(marketplace)? != added {
            return refuse("its marketplace was updated meanwhile; try again");
        }
        Ok(fetched)
    }

    pub(super) fn read_entry(
        &self,
        added: &AddedMarketplace,
        wanted: &str,
        options: &FetchOptions,
    ) -> Result<Fetched> {
        let catalogue = added.catalogue().or_else(|error| refuse(damaged(added, &error)))?;
        let Some(entry) = catalogue.entry(wanted) else {
            return refuse(unlisted(wanted, &catalogue));
        };
        let (name, options) = (&entry.manifest.name, with_pins_of(entry, options)?);
        let source = Source::Marketplace { name: name.clone(), marketplace: added.name.clone() };
        let mut tree = self.files_of(entry, added, &source, options.commit.as_deref())?;
        tree.source = source;
        tree.marketplace_commit =
            added.record.commit.clone().filter(|it| Some(it) != tree.commit.as_ref());
        if archive::is_archive(&tree.path) {
            return self.read_archive(tree, &options, Some(name));
        }
        check_needs_no_archive(&options)?;
        tree.take(&tree.path.clone(), self.progress)?;
        save_listing(&tree, &entry.listing())?;
        self.inspect(Fetched { alias: options.alias, ..Fetched::new(tree) })
    }

    fn files_of(
        &self,
        entry: &MarketplaceEntry,
        added: &AddedMarketplace,
        source: &Source,
        commit: Option<&str>,
    ) -> Result<Tree> {
        match &entry.source {
            EntrySource::Path(path) => {
                let mut tree = Tree::new(source, added.path.clone(), added.path.clone())?;
                tree.commit.clone_from(&added.record.commit);
                tree.enter(path).map(|()| tree)
            }
            EntrySource::Git { url, .. }
                if address::is_local(url) && !is_local(&added.record.source) =>
            {
                refuse("a remote marketplace can't list a repository on this machine")
            }
            EntrySource::Git { url, path, reference, sha } => self.tree(&Source::Git {
                url: url.clone(),
                revision: commit.map(String::from).or(sha.clone()).or(reference.clone()),
                subfolder: Some(path.to_string_lossy().into()).filter(|_| path != ""),
            }),
            EntrySource::Archive { url, .. } if address::is_archive_url(url) => self.download(url),
            EntrySource::Npm { .. } => unsupported("npm"),
            EntrySource::Archive { .. } => unsupported("archive"),
            EntrySource::Command(_) => unsupported("command"),
        }
    }
}

/// The user's options with the entry's key and digest. Where both have one, they must agree.
fn with_pins_of(entry: &MarketplaceEntry, options: &FetchOptions) -> Result<FetchOptions> {
    let mut options = options.clone();
    if let Some(text) = &entry.key {
        let key =
            text.parse().or_else(|cause| refuse(format!("its `key` can't be used: {cause}")))?;
        if let Some(wanted) = options.key.as_ref().filter(|wanted| **wanted != key) {
            return refuse(format!("its marketplace lists another key, {key}, not {wanted}"));
        }
        options.key = Some(key);
    }
    if let EntrySource::Archive { sha256: Some(listed), .. } = &entry.source {
        options.archive_sha256.get_or_insert_with(|| listed.clone());
    }
    Ok(options)
}

fn is_local(source: &Source) -> bool {
    !matches!(source, Source::Git { url, .. } if !address::is_local(url))
}

/// An entry that was skipped is known only by its warning.
fn unlisted(wanted: &str, catalogue: &Marketplace) -> String {
    let label = name::key(&format!("entry '{wanted}' "));
    let skipped = catalogue.warnings.iter().find(|it| name::key(&it.cause).starts_with(&label));
    let names = catalogue.entries.iter().map(|entry| entry.manifest.name.as_str());
    skipped.map_or_else(
        || {
            format!(
                "its marketplace does not list it.{} Try `{PROGRAM} plugins marketplace update`.",
                name::suggestion(wanted, names)
            )
        },
        |warning| warning.cause.clone(),
    )
}

fn unsupported<T>(kind: &str) -> Result<T> {
    refuse(format!("its source is of the kind '{kind}'; get its folder yourself, and add that"))
}
