//! Gets a source into a private folder. Nothing of it runs here.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::copy::copy;
use super::kind::{self, Crate, Kind};
use super::{Installer, LockFile, Source, git};
use praisonai_host_bundle::LISTING_FILE;
use praisonai_host_core::admit::check_core;
use praisonai_host_core::config::Origin;
use praisonai_host_core::discover::{self, Candidate, PACKAGE_FILE};
use praisonai_host_core::installed::address;
use praisonai_host_core::installed::error::{At, InstallError, Result, refuse};

/// A source's plugins, in a private copy that goes when this does.
#[derive(Debug)]
pub struct Fetched {
    pub(super) tree: Tree,
    /// The name that it is to have, if not one made from its plugin's.
    pub(super) file: Option<String>,
    pub(super) plugins: Vec<Candidate>,
    pub(super) unbuilt: Option<Crate>,
}

/// The files of a source.
#[derive(Debug)]
pub(super) struct Tree {
    pub source: Source,
    pub commit: Option<String>,
    pub path: PathBuf,
    /// How far its symlinks may lead.
    pub repository: PathBuf,
    work: TempDir,
}

impl Fetched {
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

    /// Has the installed copy keep the name of the source's file.
    #[must_use]
    pub fn with_own_file_name(self) -> Self {
        let file = self.tree.path.file_name().map(|name| name.to_string_lossy().into());
        Self { file, ..self }
    }
}

impl Tree {
    pub fn new(source: &Source, path: PathBuf, repository: PathBuf) -> Result<Self> {
        let mut work = tempfile::Builder::new();
        #[cfg(unix)]
        work.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let work = work.prefix("praisonai-add-").tempdir().at(&std::env::temp_dir())?;
        Ok(Self { source: source.without_credentials(), commit: None, path, repository, work })
    }

    /// Goes down to a path that has no `..`. A symlink on it must stay in the repository.
    pub fn enter(&mut self, subfolder: &Path) -> Result<()> {
        let shown = subfolder.display();
        let path: PathBuf = self.path.join(subfolder).components().collect();
        let Ok(real) = path.canonicalize() else {
            return refuse(format!("it has no file or folder '{shown}'"));
        };
        if !real.starts_with(self.repository.canonicalize().at(&self.repository)?) {
            return refuse(format!("its symlink '{shown}' leaves the repository"));
        }
        self.path = path;
        Ok(())
    }

    /// Copies `from` into the private folder under its own name, by which a bundle may go.
    pub fn take(&mut self, from: &Path, note: &dyn Fn(&str)) -> Result<()> {
        let name = kind::safe_name(&from.file_name().unwrap_or_default().to_string_lossy());
        let dir = self.work.path().join("copy");
        fs::create_dir(&dir).at(&dir)?;
        copy(from, &dir.join(&name), &self.repository, note)?;
        self.path = dir.join(name);
        Ok(())
    }
}

impl Installer<'_> {
    /// Copies or clones a source and reads its plugins, without compiling or running anything.
    /// Nothing is written to the user's folder.
    pub fn fetch(&self, source: &Source) -> Result<Fetched> {
        self.read(source).map_err(|error| about(source, error))
    }

    /// Fetches the recorded source of an installed plugin again, to take that plugin's place.
    pub fn fetch_again(&self, name: &str) -> Result<Fetched> {
        let lock_file = LockFile::read(&self.environment)?;
        let Some((file, record)) = lock_file.find(name) else {
            return refuse(format!("no source is recorded for '{name}'; add it by its source"));
        };
        Ok(Fetched { file: Some(file.into()), ..self.fetch(&record.source)? })
    }

    fn read(&self, source: &Source) -> Result<Fetched> {
        let fetched = |tree, unbuilt| Fetched { tree, file: None, plugins: Vec::new(), unbuilt };
        if let Source::Marketplace { name, marketplace } = source {
            return self.inspect(fetched(self.listed(name, marketplace)?, None));
        }
        let mut tree = self.tree(source)?;
        match kind::of(&tree.path, &self.environment)? {
            Kind::Crate(unbuilt) => Ok(fetched(tree, Some(unbuilt))),
            Kind::Ready(path) => {
                tree.take(&path, self.progress)?;
                self.inspect(fetched(tree, None))
            }
        }
    }

    /// Reads the plugins of the private copy, and refuses those that this host could never load.
    pub(super) fn inspect(&self, fetched: Fetched) -> Result<Fetched> {
        let found = discover::path(&fetched.tree.path, Origin::User, &self.environment);
        let plugins = kind::candidates(found)?;
        if plugins.is_empty() {
            return refuse("it holds no plugin, without the symlinks that were left out");
        }
        for plugin in &plugins {
            check_core(plugin).or_else(|(_, message)| refuse(message))?;
            if let discover::Code::Bundle(bundle) = &plugin.code
                && let Some(broken) = bundle.broken_hooks()
            {
                return refuse(format!("its hooks can't be read, so it would not load: {broken}"));
            }
        }
        Ok(Fetched { plugins, ..fetched })
    }

    /// The files of a path or a repository, where they lie or were checked out.
    pub(super) fn tree(&self, source: &Source) -> Result<Tree> {
        match source {
            Source::Path { path } => Tree::new(source, path.clone(), self.repository_of(path)?),
            Source::Git { url, revision, subfolder } => {
                let subfolder = address::subfolder(subfolder.as_deref().unwrap_or_default())?;
                let mut tree = Tree::new(source, PathBuf::new(), PathBuf::new())?;
                let name = url.trim_end_matches(['/', '\\']).trim_end_matches(".git");
                let name = kind::safe_name(name.rsplit(['/', '\\', ':']).next().unwrap_or(name));
                let work = tree.work.path();
                let (store, files) = (work.join("git"), work.join("files").join(name));
                (self.progress)(&format!("Fetching {source} ..."));
                tree.commit = Some(git::check_out(url, revision.as_deref(), &store, &files)?);
                (tree.path, tree.repository) = (files.clone(), files);
                tree.enter(subfolder.as_ref()).map(|()| tree)
            }
            Source::Marketplace { .. } => refuse("give a folder or a git repository"),
        }
    }

    /// The working tree that holds `path`, or else `path`. One that holds the whole home
    /// directory does not count: a link could then bring in anything of the user's.
    fn repository_of(&self, path: &Path) -> Result<PathBuf> {
        let real = dunce::canonicalize(path).at(path)?;
        let home = self.environment.home_dir().and_then(|home| dunce::canonicalize(home).ok());
        let holds_home = |dir: &Path| home.as_ref().is_some_and(|home| home.starts_with(dir));
        let mut above = real.ancestors().take_while(|dir| !holds_home(dir));
        Ok(above.find(|dir| dir.join(".git").exists()).unwrap_or(&real).into())
    }
}

/// Makes the private copy a bundle that takes in what its marketplace says of it.
pub(super) fn save_listing(tree: &Tree, listing: &str) -> Result<()> {
    if !tree.path.is_dir() || tree.path.join(PACKAGE_FILE).symlink_metadata().is_ok() {
        return refuse("it is not a bundle; add a native plugin by its own path or address");
    }
    let path = tree.path.join(LISTING_FILE);
    // One that it brought along might be a link.
    let _ = fs::remove_file(&path);
    fs::write(&path, listing).at(&path)
}

/// Names the source in a refusal.
pub(super) fn about(source: &Source, error: InstallError) -> InstallError {
    match error {
        InstallError::Refused(cause) => InstallError::Refused(format!("{source}: {cause}")),
        other => other,
    }
}
