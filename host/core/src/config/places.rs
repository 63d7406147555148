//! Finds the project, and the files that may hold config.

use std::path::{Path, PathBuf};

use super::Environment;

const FOLDER: &str = ".praisonai";
pub(super) const NEW_FILE: &str = "config.yaml";
const EXTENSIONS: [&str; 3] = ["toml", "yaml", "yml"];

/// A folder at or above the project.
#[derive(Clone)]
pub(super) struct Folder {
    pub path: PathBuf,
    /// False where `.praisonai` is the user's folder, whose contents are no project's.
    pub owns_dot_folder: bool,
}

impl Folder {
    pub fn dot_folder(&self) -> Option<PathBuf> {
        self.owns_dot_folder.then(|| self.path.join(FOLDER))
    }

    /// The files that may hold its config. The first that exists does.
    pub fn candidates(&self) -> Vec<PathBuf> {
        let inside = self.dot_folder().into_iter().flat_map(|dir| spellings(dir.join("config")));
        inside.chain(spellings(self.path.join("praisonai"))).collect()
    }

    /// Where its config goes if it has none.
    pub fn new_file(&self) -> Option<PathBuf> {
        Some(self.dot_folder()?.join(NEW_FILE))
    }

    pub fn is_project(&self) -> bool {
        self.dot_folder().is_some_and(|dir| dir.is_dir())
            || spellings(self.path.join("praisonai")).iter().any(|file| file.is_file())
    }
}

#[derive(Clone)]
pub(super) struct Places {
    pub user_dir: Option<PathBuf>,
    pub project: Folder,
    /// The folders whose config may count, from the root down to the project.
    pub folders: Vec<Folder>,
    /// Where a file or folder would move the project or add to its config.
    pub watched: Vec<PathBuf>,
}

impl Places {
    pub fn find(environment: &Environment) -> Self {
        let working_dir = real(environment.working_dir());
        let home = environment.home_dir().map(real);
        let user_dir = environment.user_dir();
        // A project's `.praisonai` is not resolved: a link to the user's folder is still its own.
        let users: Vec<_> =
            user_dir.iter().flat_map(|dir| [real(dir), where_it_lies(dir)]).collect();
        let folder = |path: &Path| Folder {
            path: path.to_owned(),
            owns_dot_folder: !users.contains(&path.join(FOLDER)),
        };

        let above = working_dir.ancestors().filter(|path| Some(*path) != home.as_deref());
        let above: Vec<_> = above.map(folder).collect();
        let nearest = above.iter().find(|folder| folder.is_project());
        let project = nearest.cloned().unwrap_or_else(|| folder(&working_dir));

        let mut watched: Vec<_> =
            above.iter().chain([&project]).flat_map(Folder::candidates).collect();
        watched.extend(above.iter().filter_map(Folder::dot_folder).filter(|dir| !dir.is_dir()));
        watched.sort();
        watched.dedup();

        let outer = above.into_iter().rev().filter(|outer| !outer.path.starts_with(&project.path));
        let folders = outer.chain([project.clone()]).collect();
        Self { user_dir, project, folders, watched }
    }

    /// The files that may hold the user's config. The first that exists does.
    pub fn user_candidates(&self) -> Vec<PathBuf> {
        self.user_dir.iter().flat_map(|dir| spellings(dir.join("config"))).collect()
    }
}

fn spellings(stem: PathBuf) -> [PathBuf; 3] {
    EXTENSIONS.map(|extension| stem.with_extension(extension))
}

/// `path` with its links resolved, as far as it exists.
pub(super) fn real(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| where_it_lies(path))
}

/// Like [`real`], but a link in the last place is not followed.
fn where_it_lies(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => real(parent).join(name),
        _ => path.to_owned(),
    }
}
