//! Tells what a source holds, and names its installed copy.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};

use praisonai_host_base::PROGRAM;
use toml_edit::DocumentMut;

use praisonai_host_base::{file, name};
use praisonai_host_bundle::{Bundle, Layout, Marketplace};
use praisonai_host_core::config::{Environment, Origin};
use praisonai_host_core::discover::{self, Candidate, Code, Found, PACKAGE_FILE};
use praisonai_host_core::installed::error::{At, Result, refuse};

pub(super) const SDK: &str = "praisonai-plugin-api";

/// The longest `Cargo.toml`.
const MAX_CARGO_FILE: u64 = 1 << 20;

pub(super) enum Kind {
    /// A file, a package or a bundle, which is copied as it is.
    Ready(PathBuf),
    Crate(Crate),
}

/// A plugin that cargo has yet to build.
#[derive(Debug)]
pub(super) struct Crate {
    pub name: String,
    pub manifest: PathBuf,
}

/// What lies at `path`. A folder that says it is a bundle is never compiled or loaded.
pub(super) fn of(path: &Path, environment: &Environment) -> Result<Kind> {
    if !path.metadata().at(path)?.is_dir() {
        let package = path.parent().filter(|_| path.ends_with(PACKAGE_FILE));
        return package.map_or(Ok(Kind::Ready(path.into())), |dir| of(dir, environment));
    }
    let is_bundle = Bundle::is_bundle(path);
    let says_so =
        is_bundle && !Bundle::load(path).is_ok_and(|it| it.manifest().layout == Layout::Bare);
    match (says_so, path.join(PACKAGE_FILE).exists()) {
        (true, true) => {
            return refuse(format!(
                "it has both a bundle's manifest and a {PACKAGE_FILE}; keep one"
            ));
        }
        (true, false) | (false, true) => return Ok(Kind::Ready(path.into())),
        (false, false) => {}
    }
    if let Some(found) = plugin_crate(path)? {
        return Ok(Kind::Crate(found));
    }
    if Marketplace::load(path).is_ok() {
        return refuse(format!(
            "it is a marketplace; add it with `{PROGRAM} plugins marketplace add`"
        ));
    }
    if !is_bundle && path.join("pyproject.toml").exists() {
        return only_entry(path, environment).or_else(|_| {
            refuse("it is a Python package; install it with pip, and enable its plugins by name")
        });
    }
    if is_bundle { Ok(Kind::Ready(path.into())) } else { only_entry(path, environment) }
}

pub(super) fn plugin_crate(dir: &Path) -> Result<Option<Crate>> {
    let manifest = dir.join("Cargo.toml");
    if !manifest.exists() {
        return Ok(None);
    }
    let text = file::read_text(&manifest, MAX_CARGO_FILE).at(&manifest)?;
    let document = praisonai_host_base::toml::check_nesting(&text)
        .and_then(|()| text.parse::<DocumentMut>().map_err(|error| error.to_string()));
    let document =
        document.or_else(|error| refuse(format!("its Cargo.toml is not valid: {error}")))?;
    let get = |table: &str, key: &str| document.get(table)?.get(key);
    let name = get("dependencies", SDK).and(get("package", "name")).and_then(|name| name.as_str());
    Ok(name.map(|name| Crate { name: name.into(), manifest }))
}

/// A folder around one plugin stands for that plugin.
fn only_entry(dir: &Path, environment: &Environment) -> Result<Kind> {
    let mut found = discover::folder(dir, Origin::User, environment);
    // Many a repository has a script or two.
    found.retain(|found| match found {
        Found::Plugin(Candidate { code: Code::Python(code), .. }) => code.has_header(),
        other => !other.is_python(),
    });
    let readable = found.iter().filter(|found| matches!(found, Found::Plugin(_)));
    let mut entries: Vec<_> = readable.filter_map(|found| entry_of(found, dir)).collect();
    entries.dedup();
    match &entries[..] {
        [] => {
            candidates(found)?;
            refuse(format!(
                "it holds no plugin; give a library, a .rs or .py file, a package, a bundle or a crate \
                 that depends on {SDK}, or choose a folder with --subdir"
            ))
        }
        [entry] if !dir.join(entry).is_symlink() => of(&dir.join(entry), environment),
        _ => refuse(format!("choose one of its plugins with --subdir: {}", entries.join(", "))),
    }
}

/// The file or folder directly inside `dir` that holds what was found.
pub(super) fn entry_of(found: &Found, dir: &Path) -> Option<String> {
    let path = match found {
        Found::Plugin(candidate) => candidate.path.as_ref()?,
        Found::Unreadable(unreadable) => &unreadable.path,
    };
    Some(path.strip_prefix(dir).ok()?.iter().next()?.to_str()?.into())
}

/// All of `found`, unless any of it is not a plugin that we can read.
pub(super) fn candidates(found: Vec<Found>) -> Result<Vec<Candidate>> {
    let check = |found| match found {
        Found::Plugin(candidate) => Ok(candidate),
        Found::Unreadable(it) => refuse(format!("'{}' can't be read: {}", it.name, it.error)),
    };
    found.into_iter().map(check).collect()
}

/// What to call the installed copy of a plugin, or of its package.
pub(super) fn file_name(plugin: &Candidate) -> String {
    let name = &plugin.manifest.name;
    safe_name(&match (plugin.package(), &plugin.code) {
        (Some(package), _) => package.name.clone(),
        (_, Code::Library(_)) => library_file(name),
        (_, Code::SourceFile(_)) => format!("{}.rs", name::key(name)),
        (_, Code::Python(_)) => format!("{}.py", name::key(name)),
        _ => name.clone(),
    })
}

/// What to call a plugin's library on this platform.
pub(super) fn library_file(plugin: &str) -> String {
    safe_name(&format!("{DLL_PREFIX}{}{DLL_SUFFIX}", name::key(plugin)))
}

/// One part of a path, which discovery does not pass over and a shell needs no quotes for.
pub(super) fn safe_name(name: &str) -> String {
    let name = name.replace(|c: char| !c.is_alphanumeric() && !"_.".contains(c), "-");
    let name = name.trim_matches(|c: char| !c.is_alphanumeric());
    if name.is_empty() { "plugin".into() } else { name.into() }
}
