//! Fetches exactly what another lock file pins.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::fetch::{FetchOptions, Fetched, about};
use super::marketplaces::Checkout;
use super::{Installer, LockFile, Record, Source};
use praisonai_host_base::{PROGRAM, name};
use praisonai_host_bundle::EntrySource;
use praisonai_host_core::config::{self, Config, EditError};
use praisonai_host_core::installed::digest;
use praisonai_host_core::installed::error::{At, Result, refuse};
use praisonai_host_core::installed::lock_file::Section;

/// Where a project keeps its team's lock file.
const PROJECT_FILE: &str = ".praisonai/plugins.lock";

/// A team's lock file, which the user may install from.
#[derive(Debug)]
pub struct Pins {
    path: PathBuf,
    lock_file: LockFile,
    /// Each marketplace that has been fetched, by its name and commit.
    checkouts: RefCell<HashMap<CheckoutId, Rc<Checkout>>>,
}

type CheckoutId = (String, Option<String>);

impl Pins {
    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What it pins.
    pub fn plugins(&self) -> impl Iterator<Item = &Record> {
        self.lock_file.plugins().values()
    }

    /// A relative path starts from the file's folder.
    fn source_of(&self, record: &Record) -> Source {
        match &record.source {
            Source::Path { path } if path.is_relative() => {
                let path = self.path.with_file_name("").join(path);
                Source::Path { path: dunce::canonicalize(&path).unwrap_or(path) }
            }
            other => other.clone(),
        }
    }
}

impl Installer<'_> {
    /// Reads a copy of a lock file: `file`, or else the project's `.praisonai/plugins.lock`. One
    /// that lies in a project or a repository counts only if the user trusts that.
    pub fn read_pins(&self, file: Option<&Path>) -> Result<Pins> {
        let (config, here) = (self.manager.config()?, self.environment.working_dir());
        let project_file = config.project_dir().unwrap_or(here).join(PROJECT_FILE);
        let path = file.map_or(project_file, |file| here.join(file));
        if file.is_none() && !path.exists() {
            let path = path.display();
            return refuse(format!("there is no {path}; copy a lock file there, or name one"));
        }
        // A link is judged by where it lies and by where it leads.
        for place in [&path, &dunce::canonicalize(&path).at(&path)?] {
            self.check_trusted(place)?;
        }
        Ok(Pins { lock_file: LockFile::read_copy(&path)?, path, checkouts: RefCell::default() })
    }

    /// Fetches one of the pinned plugins, or returns `None` if just that is installed already.
    /// Anything but the pinned bytes is refused. For a crate, the pin is its commit.
    pub fn fetch_pinned(&self, pins: &Pins, pin: &Record) -> Result<Option<Fetched>> {
        let source = pins.source_of(pin);
        self.read_pinned(pins, pin, &source).map_err(|error| about(&source, error))
    }

    /// The installed plugins that `pins` does not have, by the name of their file or folder.
    pub fn unpinned(&self, pins: &Pins) -> Result<Vec<String>> {
        let is_pinned = |name: &String| pins.plugins().any(|pin| pin.holds(name));
        let lock_file = LockFile::read(&self.environment)?;
        let others = lock_file.plugins().iter().filter(|it| !it.1.names.iter().any(is_pinned));
        Ok(others.map(|(file, _)| file.clone()).collect())
    }

    /// Adds each marketplace of `pins` that the user lacks, at its pinned commit, so that its
    /// plugins can be upgraded. Returns their names.
    pub fn add_pinned_marketplaces(&self, pins: &Pins) -> Result<Vec<String>> {
        let mut added = Vec::new();
        for (name, record) in pins.lock_file.marketplaces() {
            if self.marketplace(name).is_err() {
                let checkout = self.pinned_checkout(pins, name, record.commit.as_deref());
                let kept = checkout.and_then(|it| self.keep_marketplace(&it, Some(name)));
                added.push(kept.map_err(|error| about(&record.source, error))?.name);
            }
        }
        Ok(added)
    }

    fn check_trusted(&self, file: &Path) -> Result<()> {
        let dir = file.parent().unwrap_or(file);
        let repository = Some(self.repository_of(dir)?).filter(|it| it.join(".git").exists());
        let project = config::find_project(&self.environment.visiting(dir.into()));
        let Some(project) = project.or(repository) else { return Ok(()) };
        let there = self.environment.visiting(project.clone());
        if Config::load(&there).map_err(EditError::from)?.project_trusted() {
            return Ok(());
        }
        refuse(format!(
            "{} belongs to a project that is not trusted, and installing runs its plugins. \
             Run `{PROGRAM} plugins trust` in {}",
            file.display(),
            project.display()
        ))
    }

    fn read_pinned(&self, pins: &Pins, pin: &Record, source: &Source) -> Result<Option<Fetched>> {
        let lock_file = LockFile::read(&self.environment)?;
        let is_intact = |(file, record): &(&String, &Record)| {
            let path = lock_file.dir(Section::Plugins).join(file);
            digest::of(&path).is_ok_and(|found| found.as_ref() == Some(&record.sha256))
        };
        let installed = lock_file.plugins().iter().filter(|(_, record)| {
            (&record.source, &record.alias) == (source, &pin.alias)
                && (pin.key.is_none() || pin.key == record.key)
        });
        let installed = installed.filter(is_intact).map(|(_, record)| record).next();
        if installed.is_some_and(|record| has_pinned_bytes(record, pin)) {
            return Ok(None);
        }

        let options = FetchOptions {
            key: pin.key.clone(),
            alias: pin.alias.clone(),
            archive_sha256: pin.archive_sha256.clone(),
            commit: pin.commit.clone(),
        };
        let fetched = match source {
            Source::Marketplace { name, marketplace } => {
                let checkout = self.listing_checkout(pins, pin, name, marketplace)?;
                self.read_entry(&checkout.as_added(marketplace), name, &options)?
            }
            _ => self.read(source, &options)?,
        };
        match (&fetched.unbuilt, fetched.commit()) {
            // Another machine's compiler makes other bytes of the same commit.
            (Some(_), Some(commit)) if pin.commit.is_some() => {
                let is_built = installed.is_some_and(|it| it.commit.as_deref() == Some(commit));
                Ok((!is_built).then_some(fetched))
            }
            (Some(_), _) => {
                Ok(Some(Fetched { pinned_sha256: Some(pin.sha256.clone()), ..fetched }))
            }
            // Windows has no links and no executable bits, which count in a folder's digest.
            (None, Some(_)) if cfg!(windows) && pin.commit.is_some() => Ok(Some(fetched)),
            (None, _) => match fetched.record()? {
                record if has_pinned_bytes(&record, pin) => Ok(Some(fetched)),
                record => refuse(format!(
                    "its SHA-256 is {}, and {} is pinned",
                    record.sha256, pin.sha256
                )),
            },
        }
    }

    /// The marketplace as it was when the pinned plugin was installed from it.
    fn listing_checkout(
        &self,
        pins: &Pins,
        pin: &Record,
        entry: &str,
        marketplace: &str,
    ) -> Result<Rc<Checkout>> {
        let last =
            pins.lock_file.marketplaces().get(marketplace).and_then(|it| it.commit.as_deref());
        let checkout =
            self.pinned_checkout(pins, marketplace, pin.marketplace_commit.as_deref().or(last))?;
        // An entry in the marketplace's own repository has the marketplace's commit as its own.
        let is_inside = checkout
            .catalogue
            .entry(entry)
            .is_none_or(|entry| matches!(entry.source, EntrySource::Path(_)));
        if is_inside && pin.marketplace_commit.is_none() {
            return self.pinned_checkout(pins, marketplace, pin.commit.as_deref());
        }
        Ok(checkout)
    }

    fn pinned_checkout(
        &self,
        pins: &Pins,
        name: &str,
        commit: Option<&str>,
    ) -> Result<Rc<Checkout>> {
        let Some(record) = pins.lock_file.marketplaces().get(name) else {
            return refuse(format!("the lock file has no record of the marketplace '{name}'"));
        };
        let source = pins.source_of(record);
        if let Some(own) = self.marketplace(name).ok().filter(|own| own.record.source != source) {
            return refuse(format!(
                "your marketplace '{name}' is {}, and the lock file's is {source}; remove yours",
                own.record.source
            ));
        }
        let id = (name::key(name), commit.map(String::from));
        if let Some(known) = pins.checkouts.borrow().get(&id) {
            return Ok(known.clone());
        }
        let checkout = Rc::new(self.check_out_marketplace(&source, commit)?);
        pins.checkouts.borrow_mut().insert(id, checkout.clone());
        Ok(checkout)
    }
}

/// An archive is compared whole, since what is installed from it differs between platforms.
fn has_pinned_bytes(record: &Record, pin: &Record) -> bool {
    let same = |one: &str, other: &str| one.eq_ignore_ascii_case(other.trim());
    match (&record.archive_sha256, &pin.archive_sha256) {
        (Some(archive), Some(pinned)) => same(archive, pinned),
        (_, None) => same(&record.sha256, &pin.sha256),
        (None, Some(_)) => false,
    }
}
