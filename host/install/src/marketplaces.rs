//! The marketplaces that the user has added. Each is a copy in the user's folder, at one commit.

use std::path::PathBuf;

use super::fetch::about;
use super::transaction::{Old, Transaction};
use super::tree::Tree;
use super::{Installer, Source, kind};
use praisonai_host_base::{PROGRAM, name};
use praisonai_host_bundle::{BundleError, EntrySource, Marketplace, MarketplaceEntry};
use praisonai_host_core::installed::error::{Result, refuse};
use praisonai_host_core::installed::lock_file::{LockFile, Record, Section};
use praisonai_host_core::installed::{address, digest};

/// A marketplace in the user's folder.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AddedMarketplace {
    /// The name to write after `@`.
    pub name: String,
    /// Where it came from.
    pub record: Record,
    /// Its copy.
    pub path: PathBuf,
}

/// An entry that a search has found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The marketplace that lists it.
    pub marketplace: String,
    /// What is said of it there.
    pub entry: MarketplaceEntry,
}

/// A private copy of a marketplace.
#[derive(Debug)]
pub(super) struct Checkout {
    tree: Tree,
    record: Record,
    pub catalogue: Marketplace,
}

impl Checkout {
    /// As if the user had added it under `name`.
    pub fn as_added(&self, name: &str) -> AddedMarketplace {
        let (record, path) = (self.record.clone(), self.tree.path.clone());
        AddedMarketplace { name: name.into(), record, path }
    }
}

impl AddedMarketplace {
    /// Reads its catalogue.
    pub fn catalogue(&self) -> std::result::Result<Marketplace, BundleError> {
        Marketplace::load(&self.path)
    }
}

impl Hit {
    /// Whether it comes from a folder, a git repository or an archive of `plugins pack`.
    pub fn can_be_installed(&self) -> bool {
        match &self.entry.source {
            EntrySource::Path(_) | EntrySource::Git { .. } => true,
            EntrySource::Archive { url, .. } => address::is_archive_url(url),
            EntrySource::Npm { .. } | EntrySource::Command(_) => false,
        }
    }
}

impl Installer<'_> {
    /// The user's marketplaces, by name.
    pub fn marketplaces(&self) -> Result<Vec<AddedMarketplace>> {
        let lock_file = LockFile::read(&self.environment)?;
        let added = lock_file.marketplaces().iter().map(|(name, record)| AddedMarketplace {
            name: name.clone(),
            record: record.clone(),
            path: lock_file.dir(Section::Marketplaces).join(name),
        });
        Ok(added.collect())
    }

    /// The marketplace of this name.
    pub fn marketplace(&self, wanted: &str) -> Result<AddedMarketplace> {
        let all = self.marketplaces()?;
        let is_wanted = |it: &&AddedMarketplace| name::same(&it.name, &kind::safe_name(wanted));
        all.iter().find(is_wanted).cloned().map_or_else(
            || {
                refuse(format!(
                    "Marketplace not found: {wanted}.{} Add it with `{PROGRAM} plugins marketplace add`.",
                    name::suggestion(wanted, all.iter().map(|it| it.name.as_str())),
                ))
            },
            Ok,
        )
    }

    /// Adds the marketplace in a folder or a repository, under the name that it gives itself.
    /// Another source can't take over a name that is in use.
    pub fn add_marketplace(&self, source: &Source) -> Result<AddedMarketplace> {
        self.copy_marketplace(source, None).map_err(|error| about(source, error))
    }

    /// Fetches a marketplace again. It keeps its name, and no installed plugin changes.
    pub fn update_marketplace(&self, added: &AddedMarketplace) -> Result<AddedMarketplace> {
        let source = &added.record.source;
        self.copy_marketplace(source, Some(&added.name)).map_err(|error| about(source, error))
    }

    /// Deletes a marketplace. The plugins that came from it stay.
    pub fn remove_marketplace(&self, added: &AddedMarketplace) -> Result<()> {
        Transaction::begin(&self.environment, Section::Marketplaces)?.delete(&added.name, || Ok(()))
    }

    /// The entries that have every word in their name, description, keywords or category, in any
    /// case. Those with the words in their name come first.
    pub fn search(&self, words: &[impl AsRef<str>]) -> Result<Vec<Hit>> {
        let words: Vec<_> =
            words.iter().flat_map(|it| it.as_ref().split_whitespace()).map(name::key).collect();
        let has_words = |text: &str| {
            let text = name::key(text);
            words.iter().all(|word| text.contains(word))
        };
        let mut hits = Vec::new();
        for added in self.marketplaces()? {
            match added.catalogue() {
                Ok(catalogue) => {
                    let entries =
                        catalogue.entries.into_iter().filter(|it| has_words(&text_of(it)));
                    hits.extend(
                        entries.map(|entry| Hit { marketplace: added.name.clone(), entry }),
                    );
                }
                Err(error) => (self.progress)(&format!("warning: {}", damaged(&added, &error))),
            }
        }
        hits.sort_by_cached_key(|hit| {
            let name = &hit.entry.manifest.name;
            (!has_words(name), name::key(name))
        });
        Ok(hits)
    }

    fn copy_marketplace(&self, source: &Source, name: Option<&str>) -> Result<AddedMarketplace> {
        let checkout = self.check_out_marketplace(source, None)?;
        let warnings = checkout.catalogue.warnings.iter();
        warnings.for_each(|it| (self.progress)(&format!("warning: {it}")));
        self.keep_marketplace(&checkout, name)
    }

    pub(super) fn check_out_marketplace(
        &self,
        source: &Source,
        commit: Option<&str>,
    ) -> Result<Checkout> {
        let mut tree = self.tree_at(source, commit)?;
        let read = |tree: &Tree| {
            Marketplace::load(&tree.path).or_else(|error| {
                match error.path.strip_prefix(&tree.path) {
                    Ok(file) if file != "" => {
                        refuse(format!("{}: {}", file.display(), error.cause))
                    }
                    _ => refuse(format!("it is not a marketplace: {}", error.cause)),
                }
            })
        };
        // The first reading spares a wrong folder the copy; the second is of what will be kept.
        read(&tree)?;
        tree.take(&tree.path.clone(), self.progress)?;
        let catalogue = read(&tree)?;
        let record = Record {
            names: vec![catalogue.name.clone()],
            source: tree.source.clone(),
            commit: tree.commit.clone(),
            sha256: digest::of(&tree.path)?.unwrap_or_default(),
            archive_sha256: None,
            key: None,
            alias: None,
            marketplace_commit: None,
        };
        Ok(Checkout { tree, record, catalogue })
    }

    /// Puts it into the user's folder, under `name` or else its own.
    pub(super) fn keep_marketplace(
        &self,
        Checkout { tree, record, catalogue }: &Checkout,
        name: Option<&str>,
    ) -> Result<AddedMarketplace> {
        let transaction = Transaction::begin(&self.environment, Section::Marketplaces)?;
        let mut name = kind::safe_name(name.unwrap_or(&catalogue.name));
        if let Ok(holder) = self.marketplace(&name) {
            if holder.record.source != tree.source {
                return refuse(format!(
                    "the marketplace '{name}' is added already, from {}; remove that one first",
                    holder.record.source
                ));
            }
            name = holder.name;
        }
        let path = transaction.dir.join(&name);
        transaction.put(&name, &tree.path, record.clone(), Old::Discard)?;
        Ok(AddedMarketplace { name, record: record.clone(), path })
    }
}

fn text_of(entry: &MarketplaceEntry) -> String {
    let manifest = &entry.manifest;
    let extra = |key| manifest.extra.get(key).map(ToString::to_string);
    let parts = [manifest.description.clone(), extra("category"), extra("tags")];
    let parts = parts.into_iter().flatten().chain(manifest.keywords.clone());
    parts.fold(manifest.name.clone(), |text, part| text + "\n" + &part)
}

pub(super) fn damaged(added: &AddedMarketplace, error: &BundleError) -> String {
    format!("{error}; run `{PROGRAM} plugins marketplace update {}`", added.name)
}
