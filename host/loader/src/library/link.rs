//! Maps a library, and takes its root module once the layouts agree.
//!
//! `abi_stable`'s own loader won't do. It returns the first library for every later path, passes
//! a library that has no layout, refuses an older plugin, and lets one bad library fail the next.
#![allow(unsafe_code)]

use std::error::Error;
use std::mem::ManuallyDrop;
use std::path::Path;

use abi_stable::StableAbi;
use abi_stable::abi_stability::abi_checking::{
    AbiInstabilityErrors, CheckingGlobals, check_layout_compatibility_with_globals,
};
use abi_stable::library::{AbiHeaderRef, ROOT_MODULE_LOADER_NAME_WITH_NUL};
use abi_stable::type_layout::{TLFieldOrFunction, TypeLayout};
use libloading::Library;
use praisonai_plugin_abi::PluginModuleRef;

use super::LibraryError;

/// A library that is never unmapped.
pub(super) struct Mapped(ManuallyDrop<Library>);

/// Maps the library for good. Its symbols are bound at once, so that a missing one is an error
/// now and not a crash later, and they stay its own.
pub(super) fn map(path: &Path) -> Result<Mapped, LibraryError> {
    // SAFETY: this runs the library's constructors. The user enabled it, which makes it trusted
    // native code, and the preflight has found its segments in a file that nobody else writes to.
    let library = unsafe {
        cfg_select! {
            unix => {{
                use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
                Library::open(Some(path), RTLD_NOW | RTLD_LOCAL)
            }}
            windows => {{
                use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
                Library::load_with_flags(path, LOAD_WITH_ALTERED_SEARCH_PATH)
            }}
        }
    };
    Ok(Mapped(ManuallyDrop::new(library.map_err(|error| explain(&error, path))?.into())))
}

pub(super) fn root_module(Mapped(library): &Mapped) -> Result<PluginModuleRef, LibraryError> {
    // SAFETY: `abi_stable` gives this name to a static that starts with an `AbiHeader`, and an
    // `AbiHeaderRef` is a pointer to one. The library is never unmapped.
    let symbol = unsafe { library.get::<AbiHeaderRef>(ROOT_MODULE_LOADER_NAME_WITH_NUL) };
    let header = symbol.map_err(|_| LibraryError::NotExported)?.upgrade();
    let header =
        header.map_err(|_| LibraryError::Layout("another version of abi_stable".into()))?;
    check_layout(header.layout().ok_or(LibraryError::NoLayout)?)?;
    // SAFETY: the layouts agree, up to fields that one side has appended, which are optional.
    unsafe { header.unchecked_layout() }.map_err(|error| LibraryError::Refused(error.to_string()))
}

/// The check lets only its second side have more fields, and either side may be the newer.
fn check_layout(plugin: &'static TypeLayout) -> Result<(), LibraryError> {
    let host = PluginModuleRef::LAYOUT;
    let check = |older, newer| {
        check_layout_compatibility_with_globals(older, newer, &CheckingGlobals::new())
    };
    check(host, plugin).or_else(|mismatch| {
        check(plugin, host).map_err(|_| LibraryError::Layout(first_difference(&mismatch)))
    })
}

fn first_difference(mismatch: &AbiInstabilityErrors) -> String {
    tracing::debug!("{mismatch}");
    let steps = mismatch.errors.iter().take(1).flat_map(|error| &error.stack_trace);
    let field = steps.rev().find_map(|step| match &step.expected {
        TLFieldOrFunction::Field(field) if field.name() != "0" => Some(field.name()),
        _ => None,
    });
    field.map_or("in the root module".into(), |field| format!("at `{field}`"))
}

/// The system's reason, without the copy's path, which would mean nothing to the user.
fn explain(error: &libloading::Error, copy: &Path) -> LibraryError {
    let reason = error.source().unwrap_or(error).to_string();
    let reason = reason.replace(&*copy.to_string_lossy(), "the plugin");
    if reason.contains("Too many open files") {
        return LibraryError::TooManyOpenFiles;
    }
    match missing_dependency(&reason) {
        Some(name) => LibraryError::MissingDependency(name.into()),
        None => LibraryError::Refused(reason.trim_start_matches("the plugin: ").into()),
    }
}

/// The library that glibc, musl or dyld says is missing. Windows does not say which.
fn missing_dependency(reason: &str) -> Option<&str> {
    let glibc = || Some(reason.split_once(": cannot open shared object file: No such file")?.0);
    let after = |start| reason.split_once(start)?.1.split([':', '\n']).next();
    glibc().or_else(|| after("Error loading shared library ")).or_else(|| after("not loaded: "))
}
