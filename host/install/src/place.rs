//! Puts what was fetched into the user's plugin folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::fetch::{Fetched, about};
use super::signer::check_pin;
use super::transaction::{Old, Transaction};
use super::{Installer, LockFile, kind};
use praisonai_host_base::{PROGRAM, name};
use praisonai_host_core::config::Origin;
use praisonai_host_core::discover::{self, Candidate, Found};
use praisonai_host_core::installed::digest;
use praisonai_host_core::installed::error::{Result, refuse};
use praisonai_host_core::installed::lock_file::{Record, Section};

/// A plugin, or a package of them, that is in its place.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Installed {
    /// Its file or folder.
    pub path: PathBuf,
    /// False if the same bytes were there already.
    pub changed: bool,
    /// Where its predecessor was moved, if that was not a copy which the lock file could restore.
    pub kept: Option<PathBuf>,
}

/// Where something that was fetched would go, and what is there now.
#[derive(Debug, PartialEq)]
pub(super) struct Place {
    file: String,
    pub path: PathBuf,
    /// The record that it will have.
    record: Record,
    pub recorded: Option<Record>,
    /// The digest of what is there. It is empty if that can't be read.
    present: Option<String>,
}

impl Place {
    /// Whether something else is there now.
    pub fn replaces(&self) -> bool {
        self.present.is_some() && self.changes()
    }

    /// Whether the new entry is what the lock file says should be there.
    pub fn restores(&self) -> bool {
        self.recorded.as_ref().is_some_and(|recorded| {
            recorded.sha256 == self.record.sha256 || self.is_from_the_same_archive(recorded)
        })
    }

    /// Whether the entry is still as it was installed.
    pub fn is_our_copy(&self) -> bool {
        self.recorded.as_ref().is_some_and(|it| self.present.as_ref() == Some(&it.sha256))
    }

    fn changes(&self) -> bool {
        self.present.as_ref() != Some(&self.record.sha256)
            && !(self.is_our_copy() && self.restores())
    }

    /// Two signatures of one archive can differ, and with them the digests of the folders.
    fn is_from_the_same_archive(&self, other: &Record) -> bool {
        let Record { archive_sha256, key, alias, .. } = &self.record;
        archive_sha256.is_some()
            && (archive_sha256, key, alias) == (&other.archive_sha256, &other.key, &other.alias)
    }
}

impl Installer<'_> {
    pub(super) fn place(&self, fetched: &Fetched, lock_file: &LockFile) -> Result<Place> {
        let source = fetched.source();
        let Some(first) = fetched.plugins.first() else {
            return refuse(format!("{source}: a crate must be verified, which builds it"));
        };
        let dir = lock_file.dir(Section::Plugins);
        let file = self.entry_for(fetched, kind::file_name(first), &dir)?;
        let (path, recorded) = (dir.join(&file), lock_file.plugins().get(&file).cloned());
        if let Some(recorded) = &recorded {
            check_pin(&file, recorded, fetched.key()).map_err(|error| about(source, error))?;
        }
        // What can't be read is not known to be replaceable.
        let present = digest::of(&path).unwrap_or_else(|_| Some(String::new()));
        Ok(Place { file, path, record: fetched.record()?, recorded, present })
    }

    /// Installs and records what was fetched, if its place is still as it was `reviewed`.
    pub(super) fn put(&self, fetched: &Fetched, reviewed: &Place) -> Result<Installed> {
        let transaction = Transaction::begin(&self.environment, Section::Plugins)?;
        let place = self.place(fetched, &transaction.lock_file)?;
        let (changed, is_our_copy) = (place.changes(), place.is_our_copy());
        if place.replaces() && place != *reviewed {
            let path = place.path.display();
            return refuse(format!("another command has changed {path} meanwhile; try again"));
        }
        let Place { file, path, record, recorded, present } = place;
        let is_checkout = path.join(".git").exists();
        let old = match recorded {
            Some(recorded) if !changed && is_our_copy => {
                let record = Record { sha256: recorded.sha256.clone(), ..record };
                if record != recorded {
                    transaction.amend(&file, record)?;
                }
                return Ok(Installed { path, changed, kept: None });
            }
            Some(recorded) if is_our_copy && !is_checkout => Old::KeepForRollback(recorded.into()),
            _ if present.is_some() && changed || is_checkout => Old::KeepForUser,
            _ => Old::Discard,
        };
        let kept = transaction.put(&file, &fetched.tree.path, record, old)?;
        Ok(Installed { path, changed, kept })
    }

    /// The entry to write. A namesake's is taken over, so that one step replaces it.
    fn entry_for(&self, fetched: &Fetched, usual: String, dir: &Path) -> Result<String> {
        let is_new =
            |name: &str| fetched.plugins.iter().any(|it| name::same(&it.manifest.name, name));
        let found = discover::folder(dir, Origin::User, &self.environment);
        // A native plugin runs in place of a Python namesake, which the Python product may still use.
        let is_python =
            fetched.plugins.iter().any(|it| matches!(it.code, discover::Code::Python(_)));
        let namesakes =
            found.iter().filter(|it| is_new(it.name()) && (is_python || !it.is_python()));
        let mut taken: BTreeSet<_> = namesakes.filter_map(|it| kind::entry_of(it, dir)).collect();
        let wanted = fetched.file.clone().unwrap_or(usual.clone());
        if dir.join(&wanted).symlink_metadata().is_ok() {
            taken.insert(wanted.clone());
        }

        let form = |file: &str, is_dir: bool| {
            (!is_dir).then(|| Path::new(file).extension().map(|it| it.to_ascii_lowercase()))
        };
        let new_form = form(&usual, fetched.tree.path.is_dir());
        // Only an entry's own next version may drop some of its plugins.
        let package = |plugin: &Candidate| plugin.package().map(|it| name::key(&it.name));
        let new_package = fetched.plugins.first().and_then(package);
        let is_bystander = |found: &&Found| {
            matches!(found, Found::Plugin(it) if !is_new(&it.manifest.name)
                && (new_package.is_none() || package(it) != new_package))
        };
        let holds_others = |file: &String| {
            let mut others = found.iter().filter(is_bystander);
            fetched.file.as_ref() != Some(file)
                && others.any(|it| kind::entry_of(it, dir).as_ref() == Some(file))
        };
        let fits =
            |file: &String| form(file, dir.join(file).is_dir()) == new_form && !holds_others(file);
        match &Vec::from_iter(taken)[..] {
            [] if form(&wanted, new_form.is_none()) == new_form => Ok(wanted),
            [] => Ok(usual),
            [file] if fits(file) => Ok(file.clone()),
            files => refuse(format!(
                "{}: it can't take the place of {} in {}; run `{PROGRAM} plugins remove` first",
                fetched.source(),
                files.join(" and "),
                dir.display(),
            )),
        }
    }
}
