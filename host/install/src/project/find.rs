//! Finds the source that an author means by a name or a path.

use std::path::{Path, PathBuf};
use std::slice;

use praisonai_host_base::{WorkDir, name};
use praisonai_host_core::PluginManager;
use praisonai_host_core::admit::{Status, blocked};
use praisonai_host_core::config::{Environment, Origin};
use praisonai_host_core::installed::error::{At, Result, refuse};
use praisonai_host_loader::single_file::BuildError;

use super::{Kind, Project};
use crate::kind::{self, SDK};
use crate::{LockFile, Source};

impl<'a> Project<'a> {
    /// The plugin that `subject` names: a `.rs` file, a crate's folder or `Cargo.toml`, or a known
    /// plugin whose source is on this machine. `progress` is told of each build and its warnings.
    pub fn find(
        manager: &PluginManager,
        subject: &Path,
        progress: &'a dyn Fn(&str),
    ) -> Result<Self> {
        if manager.is_pure()? {
            return refuse(
                "building a plugin runs its code, and pure mode is on; unset PRAISONAI_NO_PLUGINS",
            );
        }
        let path = path_of(manager, subject)?;
        let kind = kind_of(&dunce::canonicalize(&path).at(&path)?)?;
        // Naming a project's plugin does not open the trust gate.
        let found = manager.scan(slice::from_ref(&path))?.plugins;
        let is_gated = |origin, status| origin == Origin::Project || status == Status::Untrusted;
        if !manager.config()?.project_trusted()
            && found.iter().any(|it| is_gated(it.origin, it.status))
        {
            return refuse(format!("{} is not built; {}", path.display(), blocked()));
        }
        let environment = manager.environment();
        Ok(Self { kind, scratch: scratch(&environment)?, environment, progress })
    }
}

/// It lies in the cache, where programs may run.
fn scratch(environment: &Environment) -> Result<WorkDir> {
    let Some(cache) = environment.cache_dir() else {
        return refuse(BuildError::NoCache.to_string());
    };
    let dir = environment.working_dir().join(cache).join("dev-1");
    WorkDir::within(&dir).at(&dir)
}

/// A known plugin wins over a folder of the same name, which a cloned repository could supply.
fn path_of(manager: &PluginManager, subject: &Path) -> Result<PathBuf> {
    let environment = manager.environment();
    let path = environment.working_dir().join(subject);
    let is_name = |text: &&str| !text.contains(['/', '\\']) && !text.starts_with('.');
    let Some(wanted) = subject.to_str().filter(is_name) else { return Ok(path) };
    let inventory = manager.discover_plugins()?;
    let Some(plugin) = inventory.get(wanted) else {
        let beside = [path, environment.working_dir().join(format!("{wanted}.rs"))];
        return beside.into_iter().find(|path| path.exists()).map_or_else(
            || {
                let suggestion = name::suggestion(wanted, inventory.names());
                refuse(format!("No plugin, file or crate is named '{wanted}'.{suggestion}"))
            },
            Ok,
        );
    };
    if let Some(file) = plugin.path.as_ref().filter(|path| is_rust_file(path)) {
        return Ok(file.clone());
    }
    let lock_file = LockFile::read(&environment)?;
    match lock_file.find(wanted).map(|(_, record)| &record.source) {
        Some(Source::Path { path }) if path.join("Cargo.toml").exists() => Ok(path.clone()),
        _ => refuse(format!(
            "Plugin '{}' was not added from a .rs file or a crate on this machine. Give the path of \
             its source, such as ./{wanted}",
            plugin.name()
        )),
    }
}

fn kind_of(path: &Path) -> Result<Kind> {
    let shown = path.display();
    let dir = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
    let is_in_a_crate = dir.ends_with("src") && dir.with_file_name("Cargo.toml").exists();
    let dir = match is_rust_file(path) {
        true if is_in_a_crate && path.ends_with("lib.rs") => dir.parent().unwrap_or(dir),
        true => return Ok(Kind::File(path.into())),
        false if path.is_dir() || path.ends_with("Cargo.toml") => dir,
        false => return refuse(format!("{shown} is neither a .rs file nor a crate")),
    };
    match kind::plugin_crate(dir) {
        Ok(Some(found)) => Ok(Kind::Crate(found)),
        Ok(None) => refuse(format!(
            "{shown} is no crate that depends on {SDK}; name a plugin, a .rs file or a plugin's crate"
        )),
        Err(error) => refuse(format!("{shown}: {error}")),
    }
}

fn is_rust_file(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("rs")) && !path.is_dir()
}
