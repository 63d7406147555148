//! The folders that a rule's paths are relative to, and a file's paths with and without links.

use std::cell::OnceCell;

use super::bigrams::Bigrams;
use crate::path::{self, Folders};
use crate::walk::Entry;

/// The folders that a rule's paths start from.
#[derive(Debug)]
pub struct Anchors {
    project: File,
    home: File,
    is_home_certain: bool,
}

impl Anchors {
    /// A folder that is not known is empty. Without a project, the files may be another machine's,
    /// so links are not followed.
    pub fn new(project: &str, home: &str) -> Self {
        let (folders, is_local) = (Folders { working: project, home }, !project.is_empty());
        let [project, home] = ["", "~"].map(|it| File::new(path::absolute(it, &folders), is_local));
        Self { is_home_certain: !path::is_unknown(home.path()), project, home }
    }

    /// For a call from another user or machine, whose home may be any folder.
    #[must_use]
    pub fn with_any_home(self) -> Self {
        Self { is_home_certain: false, ..self }
    }

    /// Whether `path` may lie in a home other than [`home`](Self::home).
    pub(super) fn may_be_in_home(&self, path: &str) -> bool {
        !self.is_home_certain && path::inside(path, self.project.path()).is_none()
    }

    /// The file at an absolute path.
    pub fn file(&self, path: impl Into<String>) -> File {
        File::new(path.into(), self.project.is_local)
    }

    /// The same, for a file that a walk has reached.
    pub fn entry(&self, entry: Entry) -> File {
        File::new(entry.path, entry.is_link)
    }

    /// For a relative path.
    pub fn project(&self) -> &File {
        &self.project
    }

    /// For a path that starts with `~`.
    pub fn home(&self) -> &File {
        &self.home
    }

    /// Both folders, to make a path absolute.
    pub fn folders(&self) -> Folders<'_> {
        Folders { working: self.project.path(), home: self.home.path() }
    }
}

/// A file by its absolute path, and by the path that its links lead to.
#[derive(Debug)]
pub struct File {
    path: String,
    is_local: bool,
    /// `None` inside if no link changes the path.
    real: OnceCell<Option<String>>,
    bigrams: OnceCell<Bigrams>,
}

impl File {
    fn new(path: String, is_local: bool) -> Self {
        Self { path, is_local, real: OnceCell::new(), bigrams: OnceCell::new() }
    }

    /// The path that the call gave.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The path without links.
    pub fn real(&self) -> &str {
        self.target().unwrap_or(&self.path)
    }

    /// One path, or two if there is a link.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        [self.path()].into_iter().chain(self.target())
    }

    /// The bigrams of its paths. A path with a wildcard may have any.
    #[inline]
    pub(super) fn bigrams(&self) -> &Bigrams {
        self.bigrams.get_or_init(|| {
            let of = |path| if has_wildcard(path) { Bigrams::ALL } else { Bigrams::of(path) };
            self.paths().map(of).fold(Bigrams::default(), |all, bigrams| all | bigrams)
        })
    }

    fn target(&self) -> Option<&str> {
        let follow = || self.is_local.then(|| path::real(&self.path));
        self.real.get_or_init(|| follow().filter(|real| *real != self.path)).as_deref()
    }
}

pub(super) fn has_wildcard(path: &str) -> bool {
    path.bytes().any(|byte| matches!(byte, b'*' | b'?' | b'['))
}
