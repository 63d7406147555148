//! The working directory, folders and variables of the host's process.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const HOME_VAR: &str = "PRAISONAI_HOME";
/// Only an administrator can make this folder, and no variable moves it. Any user may make a folder
/// in `C:\ProgramData`, so that would not do.
const SYSTEM_DIR: &str = if cfg!(windows) {
    r"C:\Program Files\praisonai"
} else if cfg!(target_os = "macos") {
    "/Library/Application Support/praisonai"
} else {
    "/etc/praisonai"
};

/// The working directory, the user's folders and the `PRAISONAI_*` variables. A host reads these
/// from here and nowhere else, so that two hosts in one process can differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Environment {
    working_dir: PathBuf,
    home_dir: Option<PathBuf>,
    cache_dir: Option<PathBuf>,
    vars: BTreeMap<String, String>,
    worker_program: Option<PathBuf>,
    /// Whether a secret may come from any variable of this process.
    is_of_process: bool,
    is_managed: bool,
}

impl Environment {
    /// The variable that names a second managed file.
    pub const MANAGED_VAR: &str = "PRAISONAI_MANAGED_CONFIG";

    /// The environment of this process.
    pub fn from_process() -> Self {
        let vars = std::env::vars_os().filter_map(|(name, value)| {
            let name = name.into_string().ok().filter(|name| name.starts_with("PRAISONAI_"))?;
            Some((name, value.to_string_lossy().into_owned()))
        });
        Self {
            working_dir: std::env::current_dir().unwrap_or_else(|_| ".".into()),
            home_dir: dirs::home_dir(),
            cache_dir: dirs::cache_dir(),
            vars: vars.collect(),
            worker_program: None,
            is_of_process: true,
            is_managed: true,
        }
    }

    /// An environment with no variables, and with `home_dir` as the user's home.
    pub fn new(home_dir: impl Into<PathBuf>, working_dir: impl Into<PathBuf>) -> Self {
        let home_dir = home_dir.into();
        Self {
            working_dir: working_dir.into(),
            cache_dir: Some(home_dir.join(".cache")),
            home_dir: Some(home_dir),
            vars: BTreeMap::new(),
            worker_program: None,
            is_of_process: false,
            is_managed: true,
        }
    }

    /// Sets a variable.
    #[must_use]
    pub fn with_var(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.vars.insert(name.into(), value.into());
        self
    }

    /// Unsets a variable.
    #[must_use]
    pub fn without_var(mut self, name: &str) -> Self {
        self.vars.remove(name);
        self
    }

    /// Moves the working directory, from which the project is found.
    #[must_use]
    pub fn with_working_dir(self, working_dir: impl Into<PathBuf>) -> Self {
        Self { working_dir: working_dir.into(), ..self }
    }

    /// Moves the platform's cache folder.
    #[must_use]
    pub fn with_cache_dir(self, cache_dir: impl Into<PathBuf>) -> Self {
        Self { cache_dir: Some(cache_dir.into()), ..self }
    }

    /// Runs isolated plugins in `program`, such as the `praisonai` binary, instead of in a copy of
    /// this one. It must call `serve_if_worker`.
    #[must_use]
    pub fn with_worker_program(self, program: impl Into<PathBuf>) -> Self {
        Self { worker_program: Some(program.into()), ..self }
    }

    /// The program that was named to run isolated plugins.
    pub fn worker_program(&self) -> Option<&Path> {
        self.worker_program.as_deref()
    }

    /// The value of a variable, unless it is blank.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.vars.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// The value of a variable that an option refers to, unless it is blank.
    pub fn secret(&self, name: &str) -> Option<String> {
        let of_process = || {
            let is_unseen = self.is_of_process && !name.starts_with("PRAISONAI_");
            std::env::var(name).ok().filter(|_| is_unseen)
        };
        let value = self.vars.get(name).cloned().or_else(of_process)?;
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    /// The administrator's folder.
    pub fn system_dir(&self) -> Option<&Path> {
        self.is_managed.then_some(Path::new(SYSTEM_DIR))
    }

    /// This environment without the administrator's policy, for an author's tests of one plugin.
    #[doc(hidden)]
    #[must_use]
    pub fn unmanaged(self) -> Self {
        Self { is_managed: false, ..self.without_var(Self::MANAGED_VAR) }
    }

    /// The working directory.
    pub fn working_dir(&self) -> &Path {
        &self.working_dir
    }

    /// The user's home directory.
    pub fn home_dir(&self) -> Option<&Path> {
        self.home_dir.as_deref()
    }

    /// The user's folder: `PRAISONAI_HOME`, or else `~/.praisonai`.
    pub fn user_dir(&self) -> Option<PathBuf> {
        resolve_path(
            self.var(HOME_VAR).unwrap_or("~/.praisonai"),
            &self.working_dir,
            self.home_dir(),
        )
    }

    /// This environment with another working directory. The user's folder stays the same, even if
    /// `PRAISONAI_HOME` is relative.
    #[doc(hidden)]
    pub fn visiting(&self, dir: PathBuf) -> Self {
        let there = self.clone().with_working_dir(dir);
        match self.user_dir().filter(|own| Some(own) != there.user_dir().as_ref()) {
            Some(own) => there.with_var(HOME_VAR, own.to_string_lossy()),
            None => there,
        }
    }

    /// Our folder in the platform's cache. `PRAISONAI_HOME` does not move it.
    pub fn cache_dir(&self) -> Option<PathBuf> {
        Some(self.cache_dir.as_ref()?.join("praisonai"))
    }
}

/// A path that the user wrote, relative to `base` or to `~`. `None` if it needs a missing `home`.
pub fn resolve_path(written: &str, base: &Path, home: Option<&Path>) -> Option<PathBuf> {
    let path = match Path::new(written).strip_prefix("~") {
        Ok(rest) => home?.join(rest),
        Err(_) => base.join(written),
    };
    Some(path.components().collect())
}
