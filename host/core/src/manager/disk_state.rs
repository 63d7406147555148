//! The config and the contents of the plugin folders at one instant.

use std::path::{Path, PathBuf};

use praisonai_host_loader::single_file;

use crate::admit::path_of;
use crate::config::{Config, Environment, Origin};
use crate::discover::{self, Candidate, Code, Found, Unreadable, python};

pub(super) struct DiskState {
    pub(super) environment: Environment,
    pub(super) config: Config,
    /// In order of precedence.
    pub(super) found: Vec<Found>,
}

impl DiskState {
    /// Looks at `paths`, and then in the config's folders.
    pub(super) fn read(environment: Environment, config: Config, paths: &[PathBuf]) -> Self {
        let mut found: Vec<_> =
            paths.iter().flat_map(|path| find_at(path, &environment, &config)).collect();
        for dir in config.plugin_dirs() {
            found.extend(discover::folder(&dir.path, dir.origin, &environment));
        }
        found.iter_mut().for_each(|found| python::name_as_enabled(found, &config));
        // A port of a Python plugin wins against the file that it replaces.
        let is_named =
            |it: &Path| paths.iter().any(|path| environment.working_dir().join(path) == it);
        found.sort_by_cached_key(|it| it.is_python() && !path_of(it).is_some_and(is_named));
        Self { environment, config, found }
    }

    /// A folder whose config or plugins this was read from, and that is no longer trusted.
    pub(super) fn lost_trust(&self) -> Option<PathBuf> {
        let has_plugins = self
            .found
            .iter()
            .any(|it| matches!(it, Found::Plugin(it) if it.origin == Origin::Project));
        self.config.lost_trust(&self.environment, has_plugins)
    }

    /// This state once the `.rs` files at `paths` have been compiled, or have failed to.
    pub(super) fn after_compiling(&self, paths: &[&PathBuf], progress: &dyn Fn(&str)) -> Self {
        let (environment, config) = (self.environment.clone(), self.config.clone());
        let found = self.found.iter().flat_map(|found| {
            let Found::Plugin(Candidate {
                code: Code::SourceFile(file),
                path: Some(path),
                origin,
                source,
                ..
            }) = found
            else {
                return vec![found.clone()];
            };
            match paths.contains(&path).then(|| single_file::build(file, &environment, progress)) {
                None => vec![found.clone()],
                Some(Ok(_)) => discover::path(path, *origin, &environment),
                Some(Err(error)) => vec![Found::Unreadable(Unreadable {
                    name: found.name().to_owned(),
                    source: source.clone(),
                    origin: *origin,
                    path: path.clone(),
                    error: error.to_string(),
                    may_guard: true,
                })],
            }
        });
        Self { found: found.collect(), environment, config }
    }
}

/// The plugins at a path that the caller named. Those in an untrusted project stay blocked.
pub(super) fn find_at(path: &Path, environment: &Environment, config: &Config) -> Vec<Found> {
    let path = environment.working_dir().join(path);
    discover::path(&path, origin_of(config)(&path).unwrap_or(Origin::Explicit), environment)
}

/// Gives [`Origin::Project`] for each path that lies in the project's plugin folder.
pub(super) fn origin_of(config: &Config) -> impl Fn(&Path) -> Option<Origin> {
    let gated = config.plugin_dirs().into_iter().filter(|dir| dir.origin == Origin::Project);
    let gated: Vec<_> = gated.filter_map(|dir| dir.path.canonicalize().ok()).collect();
    move |path| {
        let is_gated =
            |ancestor: &Path| ancestor.canonicalize().is_ok_and(|real| gated.contains(&real));
        (!gated.is_empty() && path.ancestors().any(is_gated)).then_some(Origin::Project)
    }
}
