//! The files of a source, where they lie or in a private folder.

use std::fs;
use std::path::{Path, PathBuf};

use super::copy::copy;
use super::{Installer, Source, git, kind};
use praisonai_host_base::WorkDir;
use praisonai_host_core::installed::address;
use praisonai_host_core::installed::error::{At, Result, refuse};

#[derive(Debug)]
pub(super) struct Tree {
    pub source: Source,
    pub commit: Option<String>,
    /// The commit of the marketplace that listed it, if that is not `commit`.
    pub marketplace_commit: Option<String>,
    pub path: PathBuf,
    /// How far its symlinks may lead.
    pub repository: PathBuf,
    work: WorkDir,
}

impl Tree {
    pub fn new(source: &Source, path: PathBuf, repository: PathBuf) -> Result<Self> {
        let (source, work) = (source.without_credentials(), work_dir()?);
        Ok(Self { source, commit: None, marketplace_commit: None, path, repository, work })
    }

    /// A new, empty folder inside the private one.
    pub fn new_folder(&self, name: &str) -> Result<PathBuf> {
        let dir = self.work.path().join(name);
        fs::create_dir(&dir).at(&dir).map(|()| dir)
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
        let to = self.new_folder("copy")?.join(name);
        copy(from, &to, &self.repository, note)?;
        self.path = to;
        Ok(())
    }
}

impl Installer<'_> {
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
            Source::Url { .. } | Source::Marketplace { .. } => {
                refuse("give a folder or a git repository")
            }
        }
    }

    /// The same, with a repository at `commit` if one is given. The source stays as it was written,
    /// so that an upgrade follows its branch.
    pub(super) fn tree_at(&self, source: &Source, commit: Option<&str>) -> Result<Tree> {
        let mut pinned = source.clone();
        if let (Source::Git { revision, .. }, Some(commit)) = (&mut pinned, commit) {
            *revision = Some(commit.into());
        }
        Ok(Tree { source: source.without_credentials(), ..self.tree(&pinned)? })
    }

    /// The working tree that holds `path`, or else `path`. One that holds the whole home
    /// directory does not count: a link could then bring in anything of the user's.
    pub(super) fn repository_of(&self, path: &Path) -> Result<PathBuf> {
        let real = dunce::canonicalize(path).at(path)?;
        let home = self.environment.home_dir().and_then(|home| dunce::canonicalize(home).ok());
        let holds_home = |dir: &Path| home.as_ref().is_some_and(|home| home.starts_with(dir));
        let mut above = real.ancestors().take_while(|dir| !holds_home(dir));
        Ok(above.find(|dir| dir.join(".git").exists()).unwrap_or(&real).into())
    }
}

pub(super) fn work_dir() -> Result<WorkDir> {
    let temp = std::env::temp_dir();
    WorkDir::within(&temp).at(&temp)
}
