//! Brings back the version that the last upgrade replaced.

use super::fetch::{Fetched, about};
use super::tree::Tree;
use super::{Installer, LockFile, previous};
use praisonai_host_base::name;
use praisonai_host_core::installed::digest;
use praisonai_host_core::installed::error::{Result, refuse};
use praisonai_host_core::installed::lock_file::Section;

impl Installer<'_> {
    /// The version of an installed plugin that its last upgrade replaced. Verify and install it like
    /// any upgrade; the present version is then kept in its place.
    pub fn fetch_previous(&self, wanted: &str) -> Result<Fetched> {
        let lock_file = LockFile::read(&self.environment)?;
        let Some((file, current)) = lock_file.find(wanted) else {
            let names = lock_file.plugins().values().flat_map(|record| &record.names);
            let suggestion = name::suggestion(wanted, names.map(String::as_str));
            return refuse(format!("'{wanted}' was not installed with `plugins add`.{suggestion}"));
        };
        let dir = lock_file.dir(Section::Plugins);
        let Some((path, record)) = previous::read(&dir, file, &current.sha256)? else {
            return refuse(format!("no earlier version of '{wanted}' is kept"));
        };
        let mut tree = Tree::new(&record.source, path.clone(), path.clone())?;
        tree.take(&path, self.progress)?;
        if digest::of(&tree.path)? != Some(record.sha256) {
            let path = path.display();
            return refuse(format!("the earlier version, {path}, has changed since it was kept"));
        }
        (tree.commit, tree.marketplace_commit) = (record.commit, record.marketplace_commit);
        let fetched = Fetched {
            file: Some(file.into()),
            alias: record.alias,
            archive_sha256: record.archive_sha256,
            key: record.key,
            is_rollback: true,
            ..Fetched::new(tree)
        };
        self.inspect(fetched).map_err(|error| about(&record.source, error))
    }
}
