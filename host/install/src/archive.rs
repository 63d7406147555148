//! Turns an archive into a package of this platform's libraries.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::Path;

use super::fetch::{FetchOptions, Fetched};
use super::package::write_package_file;
use super::rename::check_alias;
use super::tree::Tree;
use super::{Installer, kind};
use praisonai_host_archive::{self as archive, Index, Library, MAX_ARCHIVE_BYTES, Signature};
use praisonai_host_base::{file, name};
use praisonai_host_core::installed::error::{At, Result, refuse};
use praisonai_host_core::installed::signed::KEPT_ARCHIVE;
use praisonai_host_core::installed::{address, digest};
use praisonai_host_loader::platform::Platform;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Goes by the name or the first bytes, since a browser may rename a download.
pub(super) fn is_archive(path: &Path) -> bool {
    let mut start = [0; 2];
    let read = file::open(path, u64::MAX).and_then(|(mut file, _)| file.read_exact(&mut start));
    !path.is_dir()
        && (address::has_archive_suffix(&path.to_string_lossy())
            || read.is_ok() && start == GZIP_MAGIC)
}

pub(super) fn open(path: &Path) -> Result<BufReader<File>> {
    Ok(BufReader::new(file::open(path, MAX_ARCHIVE_BYTES).at(path)?.0))
}

impl Installer<'_> {
    /// `listed` is the name that a marketplace gives the archive.
    pub(super) fn read_archive(
        &self,
        mut tree: Tree,
        options: &FetchOptions,
        listed: Option<&str>,
    ) -> Result<Fetched> {
        // Every check is of a private copy, which nobody can swap afterwards.
        let dir = tree.new_folder("package")?;
        let copy = dir.join(KEPT_ARCHIVE);
        let mut from = open(&tree.path)?.take(MAX_ARCHIVE_BYTES);
        io::copy(&mut from, &mut File::create_new(&copy).at(&copy)?).at(&copy)?;

        let signature = Signature::beside(&tree.path).or_else(refuse)?;
        let key = self.verify_signature(&copy, signature.as_ref(), options.key.as_ref())?;
        let sha256 = digest::of(&copy)?.unwrap_or_default();
        if let Some(pinned) = &options.archive_sha256
            && !pinned.trim().eq_ignore_ascii_case(&sha256)
        {
            return refuse(format!("its SHA-256 is {sha256}, and {pinned} is pinned"));
        }
        let index = archive::read_index(open(&copy)?).or_else(refuse)?;
        if let Some(listed) = listed.filter(|listed| !name::same(listed, &index.package.name)) {
            return refuse(format!("its archive holds '{}', not '{listed}'", index.package.name));
        }
        unpack(&copy, &index, options.alias.as_deref(), &dir)?;

        // The host verifies each library against these two before it loads it.
        match signature {
            Some(signature) => fs::write(Signature::path_for(&copy), signature.to_string()),
            None => fs::remove_file(&copy),
        }
        .at(&copy)?;
        tree.path = dir;
        let (alias, archive_sha256) = (options.alias.clone(), Some(sha256));
        self.inspect(Fetched { alias, archive_sha256, key, ..Fetched::new(tree) })
    }
}

/// The files get names of ours, so no name in the archive decides where anything is written.
fn unpack(archive: &Path, index: &Index, alias: Option<&str>, dir: &Path) -> Result<()> {
    let here = Platform::here();
    let is_ours = |library: &&Library| library.target == here.target;
    let ours: Vec<_> = index.libraries.iter().filter(is_ours).collect();
    if ours.is_empty() {
        return refuse(format!(
            "it has no library for this platform, {}; it has {}. Ask its author for one",
            here.target,
            index.targets().join(", ")
        ));
    }
    let mut package = index.package.clone();
    if let Some(alias) = alias.filter(|_| ours.len() == 1) {
        check_alias(alias)?;
        package.name = alias.into();
    }
    let file = |library: &Library| kind::library_file(&library.plugin);
    let place = |library: &Library| is_ours(&library).then(|| dir.join(file(library)));
    archive::unpack(open(archive)?, place).or_else(refuse)?;

    for library in &ours {
        let (name, path) = (&library.plugin, dir.join(file(library)));
        let needs = Platform::of(&path).or_else(|error| refuse(format!("'{name}': {error}")))?;
        if needs.target != here.target {
            return refuse(format!(
                "'{name}' is listed for {}, but is {}",
                here.target, needs.target
            ));
        }
        if let Some((needed, found)) = needs.glibc.zip(here.glibc.as_ref())
            && needed > *found
        {
            return refuse(format!(
                "'{name}' needs glibc {needed} or later, and this system has {found}. \
                 Ask its author to build it on an older system"
            ));
        }
    }
    let alias = alias.filter(|_| ours.len() == 1);
    let entry_points = ours.iter().map(|it| (alias.unwrap_or(&it.plugin), file(it)));
    write_package_file(dir, &package, entry_points)
}
