//! PraisonAI's Python plugins: `.py` files, and the entry points of pip packages.

use std::path::{Path, PathBuf};

use praisonai_host_base::name;
use praisonai_host_loader::python::{self, EntryPoint, PythonCode};

use super::{Candidate, Code, Found, Source, Unreadable};
use crate::config::{Config, Environment, Origin, Selection};

/// How far to look for entry points.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Search {
    /// For all of them, and without starting Python.
    Listing,
    /// For all of them, and Python may be asked where a wanted one lies.
    Checking,
    /// Only for those that are wanted, so that a host with none pays nothing.
    Loading,
}

pub(super) fn read(path: &Path, origin: Origin) -> Found {
    match PythonCode::read(path) {
        Ok((code, manifest)) => {
            Found::Plugin(Candidate::new(manifest, origin, Some(path), Code::Python(code)))
        }
        Err(error) => Found::Unreadable(Unreadable {
            may_guard: true,
            ..Unreadable::new(path, Source::SingleFile, origin, error.to_string())
        }),
    }
}

/// A file goes by its own name if the config enables that, and not the name in its header.
pub(crate) fn name_as_enabled(found: &mut Found, config: &Config) {
    if let Found::Plugin(Candidate { code: Code::Python(_), path: Some(path), manifest, .. }) =
        found
        && let Some(stem) = path.file_stem().and_then(|stem| stem.to_str())
        && config.selection(stem) == Selection::Named
        && config.selection(&manifest.name) != Selection::Named
    {
        manifest.name = stem.into();
    }
}

/// The entry points with the `wanted` keys, each in its own plugin's Python. Unless the search is
/// for loading, the other entry points of the default Python follow.
pub(crate) fn entry_points(
    wanted: &[String],
    search: Search,
    config: &Config,
    environment: &Environment,
) -> Vec<Found> {
    let mut found: Vec<_> =
        wanted.iter().filter_map(|key| entry_point(key, search, config, environment)).collect();
    if search != Search::Loading
        && let Ok(interpreter) = config.interpreter("", Origin::User, environment)
    {
        let mut keys = wanted.to_vec();
        for other in python::entry_points(&interpreter.folders(environment)) {
            let key = name::key(&other.manifest.name);
            if !keys.contains(&key) {
                keys.push(key);
                found.push(candidate(other, Origin::User));
            }
        }
    }
    found
}

fn entry_point(
    key: &str,
    search: Search,
    config: &Config,
    environment: &Environment,
) -> Option<Found> {
    let owner = config.policy.owner(key);
    let origin = owner.map_or(Origin::User, |file| Origin::Managed(file.authority));
    let find_in = |folders: Vec<PathBuf>| {
        python::entry_points(&folders).into_iter().find(|it| name::same(&it.manifest.name, key))
    };
    let found = config.interpreter(key, origin, environment).and_then(|interpreter| {
        let ask =
            || (search != Search::Listing).then(|| interpreter.ask_for_folders(environment))?;
        find_in(interpreter.folders(environment)).or_else(|| find_in(ask()?)).ok_or_else(|| {
            let python = interpreter.program().display();
            format!(
                "no `.py` file has that name, and no package of this Python has such an entry \
                 point. Run `{python} -m pip install PACKAGE`"
            )
        })
    });
    match found {
        Ok(found) => Some(candidate(found, origin)),
        // Unless the config names a Python, nothing says that the missing plugin is Python's.
        Err(error) => config.stated_interpreter(key).map(|path| {
            let (name, path, source) = (key.into(), path.into(), Source::EntryPoint("?".into()));
            Found::Unreadable(Unreadable { name, source, origin, path, error, may_guard: true })
        }),
    }
}

fn candidate(EntryPoint { manifest, package, path, code }: EntryPoint, origin: Origin) -> Found {
    let candidate = Candidate::new(manifest, origin, Some(&path), Code::Python(code));
    Found::Plugin(Candidate { source: Source::EntryPoint(package), ..candidate })
}
