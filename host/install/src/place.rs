//! Puts what was fetched into the user's plugin folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::transaction::Transaction;
use super::{Fetched, Installer, kind};
use praisonai_host_base::name;
use praisonai_host_core::config::Origin;
use praisonai_host_core::discover::{self, Candidate, Found};
use praisonai_host_core::installed::digest;
use praisonai_host_core::installed::error::{InstallError, Result, refuse};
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

impl Installer<'_> {
    /// Installs and records what was fetched, or changes nothing. Without `replace`, another
    /// plugin of its name is [`InstallError::Exists`].
    pub fn install(&self, fetched: &Fetched, replace: bool) -> Result<Installed> {
        let tree = &fetched.tree;
        let Some(first) = fetched.plugins.first() else {
            return refuse(format!("{}: a crate must be verified, which builds it", tree.source));
        };
        let record = Record {
            names: fetched.plugins.iter().map(|it| it.manifest.name.clone()).collect(),
            source: tree.source.clone(),
            commit: tree.commit.clone(),
            sha256: digest::of(&tree.path)?.unwrap_or_default(),
        };
        let transaction = Transaction::begin(&self.environment, Section::Plugins)?;
        let file = self.place(fetched, kind::file_name(first), &transaction.dir)?;
        let path = transaction.dir.join(&file);

        let recorded = transaction.lock_file.plugins().get(&file);
        // What can't be read is not known to be replaceable.
        let present = digest::of(&path).unwrap_or_else(|_| Some(String::new()));
        let changed = present.as_ref() != Some(&record.sha256);
        if !changed && recorded == Some(&record) {
            return Ok(Installed { path, changed, kept: None });
        }
        if changed && present.is_some() && !replace {
            return Err(InstallError::Exists { name: first.manifest.name.clone(), path });
        }
        let is_our_copy = recorded.map(|it| &it.sha256) == present.as_ref();
        let keep = present.is_some() && (changed && !is_our_copy || path.join(".git").exists());
        let kept = transaction.put(&file, &tree.path, record, keep)?;
        Ok(Installed { path, changed, kept })
    }

    /// The entry to write. A namesake's is taken over, so that one step replaces it.
    fn place(&self, fetched: &Fetched, usual: String, dir: &Path) -> Result<String> {
        let is_new =
            |name: &str| fetched.plugins.iter().any(|it| name::same(&it.manifest.name, name));
        let found = discover::folder(dir, Origin::User, &self.environment);
        let namesakes = found.iter().filter(|found| kind::name_of(found).is_some_and(is_new));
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
                "{}: it can't take the place of {} in {}; run `praisonai plugins remove` first",
                fetched.source(),
                files.join(" and "),
                dir.display(),
            )),
        }
    }
}
