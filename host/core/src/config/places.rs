//! Finds the project, and the files that may hold config.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::Environment;

const FOLDER: &str = ".praisonai";
pub(super) const NEW_FILE: &str = "config.yaml";
const EXTENSIONS: [&str; 3] = ["toml", "yaml", "yml"];

/// A folder at or above the project.
#[derive(Clone)]
pub(super) struct Folder {
    pub path: PathBuf,
    /// False if its `.praisonai` is the user's folder, and so not a project's.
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
    /// The file that stands in for the user's config, if one does.
    user_file: Option<PathBuf>,
    pub project: Folder,
    /// The folders whose config may count, from the root down to the project.
    pub folders: Vec<Folder>,
    /// The folders below the project, down to the working directory. One of them may have been the
    /// project until a pull deleted its config.
    pub inner: Vec<Folder>,
}

impl Places {
    pub fn find(environment: &Environment) -> Self {
        let working_dir = real(environment.working_dir());
        let home = environment.home_dir().map(real);
        let user_dir = environment.user_dir();
        // A project's `.praisonai` is not resolved: a link to the user's folder is still its own.
        let users: Vec<_> =
            user_dir.iter().flat_map(|dir| [real(dir), with_real_parent(dir)]).collect();
        let folder = |path: &Path| Folder {
            path: path.to_owned(),
            owns_dot_folder: !users.contains(&path.join(FOLDER)),
        };

        let above = working_dir.ancestors().filter(|path| Some(*path) != home.as_deref());
        let above: Vec<_> = above.map(folder).collect();
        let nearest = above.iter().find(|folder| folder.is_project());
        let project = nearest.cloned().unwrap_or_else(|| folder(&working_dir));

        let (mut inner, mut folders): (Vec<_>, Vec<_>) =
            above.into_iter().rev().partition(|folder| folder.path.starts_with(&project.path));
        inner.retain(|folder| folder.path != project.path);
        folders.push(project.clone());
        Self { user_dir, user_file: None, project, folders, inner }
    }

    /// Where a file or folder would move the project or add to its config.
    pub fn watched(&self) -> Vec<PathBuf> {
        let folders = self.folders.iter().chain(&self.inner);
        let absent = folders.clone().filter_map(Folder::dot_folder).filter(|dir| !dir.is_dir());
        folders.flat_map(Folder::candidates).chain(absent).collect()
    }

    /// These places with `file` as the user's config, and no project's.
    pub fn with_only(self, file: PathBuf) -> Self {
        Self { user_file: Some(file), folders: Vec::new(), inner: Vec::new(), ..self }
    }

    /// The files that may hold the user's config. The first that exists does.
    pub fn user_candidates(&self) -> Vec<PathBuf> {
        let usual = || self.user_dir.iter().flat_map(|dir| spellings(dir.join("config"))).collect();
        self.user_file.clone().map_or_else(usual, |file| vec![file])
    }
}

/// What is wrong with the user's folder, if anything. Only the default one may be absent: a
/// mistyped `PRAISONAI_HOME`, or a volume that is not mounted, would read as a config with no guards.
pub(crate) fn user_dir_fault(environment: &Environment) -> Option<String> {
    let variable = environment.var("PRAISONAI_HOME");
    let Some(dir) = environment.user_dir() else {
        return variable.map(|_| "PRAISONAI_HOME uses `~`, but there is no home directory.".into());
    };
    let fault = match dir.metadata() {
        Ok(metadata) if metadata.is_dir() => return None,
        Ok(_) => "is not a folder",
        Err(_) if dir.is_symlink() => "is a link that leads nowhere",
        Err(_) if variable.is_some() => "does not exist",
        Err(_) => return None,
    };
    let dir = dir.display();
    Some(match variable {
        Some(_) => format!(
            "PRAISONAI_HOME names {dir}, which {fault}, so your config can't be read. \
             Correct the variable, or create the folder."
        ),
        None => format!("{dir} {fault}, so your config can't be read. Restore it, or remove it."),
    })
}

/// The files that would be among `candidates` but for their case or a `.txt` that an editor added,
/// each with its proper name.
pub(super) fn misnamed(candidates: &[PathBuf]) -> Vec<(PathBuf, String)> {
    let folders: BTreeSet<_> = candidates.iter().filter_map(|path| path.parent()).collect();
    let entries = folders.into_iter().flat_map(fs::read_dir).flatten().flatten();
    let misnamed = entries.filter_map(|entry| {
        let name = entry.file_name().to_str()?.to_lowercase();
        let (path, proper) = (entry.path(), name.trim_end_matches(".txt"));
        candidates.contains(&path.with_file_name(proper)).then(|| (path, proper.to_owned()))
    });
    misnamed.collect()
}

pub(super) fn spellings(stem: PathBuf) -> [PathBuf; 3] {
    EXTENSIONS.map(|extension| stem.with_extension(extension))
}

/// `path` with its links resolved, as far as it exists.
pub(super) fn real(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| with_real_parent(path))
}

/// Like [`real`], but a link in the last place is not followed.
fn with_real_parent(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => real(parent).join(name),
        _ => path.to_owned(),
    }
}
