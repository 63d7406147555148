//! The folders and variables from which an agent finds its settings.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use praisonai_host_base::Environment;

/// What an agent would see if the user started it here and now.
#[derive(Clone, Debug)]
pub struct Machine {
    pub(crate) home: PathBuf,
    pub(crate) working_dir: PathBuf,
    /// Our own folder, `~/.praisonai`.
    pub(crate) user_dir: PathBuf,
    vars: BTreeMap<OsString, OsString>,
}

impl Machine {
    /// The folders and variables of this process.
    pub fn from_process() -> Result<Self> {
        let environment = Environment::from_process();
        let (home, user_dir) = (environment.home_dir().zip(environment.user_dir()))
            .context("there is no home folder. Set HOME")?;
        Ok(Self {
            home: home.to_owned(),
            working_dir: environment.working_dir().to_owned(),
            user_dir,
            vars: env::vars_os().filter(|(_, value)| !value.is_empty()).collect(),
        })
    }

    /// A path as the user would type it.
    pub fn show(&self, path: &Path) -> String {
        match (path.strip_prefix(&self.home), path.strip_prefix(&self.working_dir)) {
            (_, Ok(below)) if below != "" && !self.home.starts_with(&self.working_dir) => {
                below.display().to_string()
            }
            (Ok(below), _) => Path::new("~").join(below).display().to_string(),
            _ => path.display().to_string(),
        }
    }

    pub(crate) fn var(&self, name: &str) -> Option<&str> {
        self.vars.get(&OsString::from(name))?.to_str()
    }

    /// Whether a variable switches something on.
    pub(crate) fn is_on(&self, name: &str) -> bool {
        self.var(name).is_some_and(is_on)
    }

    /// The path in the variable `name`, or else `default`, which may start at the home folder.
    pub(crate) fn path_in(&self, name: &str, default: impl AsRef<Path>) -> PathBuf {
        let path = match self.vars.get(&OsString::from(name)) {
            Some(path) => self.working_dir.join(path),
            None => self.home.join(default),
        };
        path.components().collect()
    }

    /// The root of the git repository around the working folder, or else the working folder.
    pub(crate) fn repository(&self) -> PathBuf {
        let root = self.working_dir.ancestors().find(|dir| dir.join(".git").exists());
        root.unwrap_or(&self.working_dir).to_owned()
    }

    /// The file that a shell would run for `program`, which is a name or a path.
    pub(crate) fn find_program(&self, program: &str) -> Option<PathBuf> {
        which::which_in(program, self.vars.get(&OsString::from("PATH")), &self.working_dir).ok()
    }
}

pub(crate) fn is_on(value: &str) -> bool {
    matches!(value.trim().to_lowercase().as_str(), "1" | "true" | "yes" | "on")
}

/// `path` with its links resolved, as far as it exists.
pub(crate) fn real(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => real(parent).join(name),
        _ => path.to_owned(),
    })
}
