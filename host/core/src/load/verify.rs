//! Checks that a plugin loads. It runs in a worker, so it can't harm this process.

use std::path::Path;
use std::sync::Arc;

use praisonai_host_loader::library::Image;
use praisonai_host_loader::python::{Interpreter, PythonCode};
use praisonai_host_loader::worker::{self, Guest};
use praisonai_host_runtime::{Link, Running, Services};
use praisonai_plugin_abi::{Handler, Map, Reply, Status};
use praisonai_plugin_api::manifest::Manifest;

use super::start::{MISREGISTERED, explain};
use crate::config::{Environment, Isolation, PluginSettings, Resolved};

/// Starts the library in a worker, and stops it again. Where there are no workers, it is only read.
///
/// A valid library may still refuse to start because an option or a required plugin is missing. The
/// reason is then returned as `Ok(Some(..))`.
pub fn verify(
    name: &str,
    library: &Path,
    mut settings: PluginSettings,
    environment: &Environment,
) -> Result<Option<String>, String> {
    let read = || Image::read(library).map_err(|error| error.to_string());
    let image = read()?;
    if !cfg!(unix) {
        return Ok(None);
    }
    if settings.isolation == Isolation::None {
        // It will run in the host, where it sees every variable.
        settings.isolation = Isolation::Process;
        settings.sandbox.env =
            std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).collect();
    }
    // A missing secret does not fail this check. The plugin's first real start reports it.
    let resolved = Resolved::new(&settings.options, environment);
    let (resolved, missing) =
        resolved.map_or_else(|it| (Resolved::default(), Some(it)), |it| (it, None));
    let explain = |failure: &Reply| resolved.hide_in_error(&explain(failure));
    let stands_alone = image.manifest().requires.is_empty() && settings.options.is_empty();
    settings.options = resolved.options.clone();
    let failure = match start(name, image, &settings, environment) {
        Ok(()) => return Ok(missing),
        Err(failure) if missing.is_some() && failure.status == Status::DENY => return Ok(missing),
        Err(failure) if failure.status == Status::DENY => failure,
        Err(failure) => return Err(explain(&failure)),
    };
    if stands_alone {
        // Given an option that it does not know, a plugin lists those that it does.
        settings.options = Map::from([("?", true)]);
        let answer = start(name, read()?, &settings, environment).err().map(|it| it.value);
        if answer.is_some_and(|it| it["options"].as_array().is_some_and(|names| names.is_empty())) {
            return Err(explain(&failure));
        }
    }
    Ok(Some(explain(&failure)))
}

/// The same for a Python plugin, which also declines if its Python or a package is missing.
pub fn verify_python(
    name: &str,
    code: &PythonCode,
    interpreter: Result<Interpreter, String>,
    settings: &PluginSettings,
    environment: &Environment,
) -> Result<Option<String>, String> {
    let needs = interpreter.and_then(|it| Ok((it, Resolved::new(&settings.options, environment)?)));
    let (interpreter, resolved) = match needs {
        Ok(needs) => needs,
        Err(missing) => return Ok(Some(missing)),
    };
    let guest = Guest::Python(code.clone(), interpreter);
    let settings = settings.for_worker(resolved.options.clone());
    match worker::instantiate(name, &settings, guest, Handler::new(|_| None), environment) {
        Ok(instance) => {
            // Dropping this runs `on_shutdown`.
            Running::new(&Manifest::new(name), instance, Link::new(name, Vec::new()));
            Ok(None)
        }
        Err(failure) => {
            let cause = resolved.hide_in_error(&failure.message);
            if failure.status == Status::DENY { Ok(Some(cause)) } else { Err(cause) }
        }
    }
}

fn start(
    name: &str,
    image: Image,
    settings: &PluginSettings,
    environment: &Environment,
) -> Result<(), Reply> {
    let (link, manifest) = (Link::new(name, Vec::new()), image.manifest().clone());
    let latest = Arc::new(|| Err("no other plugin is loaded yet"));
    // The store is in memory, so that the check writes nothing.
    let memory = praisonai_host_store::Store::memory();
    let store =
        Box::new(move |operation: &str, arguments: &Map| memory.serve("", operation, arguments));
    let host = Services {
        link: link.clone(),
        latest,
        store,
        may_act: true,
        may_ask_model: false,
        models: Map::new(),
        hook_model: None,
    };
    let instance = worker::instantiate(
        name,
        &settings.for_worker(settings.options.clone()),
        Guest::Library(image),
        host.into_handler(),
        environment,
    )?;
    let running = Running::new(&manifest, instance, link);
    if *running.manifest() == manifest { Ok(()) } else { Err(Reply::failed(MISREGISTERED)) }
}
