//! Proves that a library loads, at no risk to this process.

use std::path::Path;
use std::sync::Arc;

use praisonai_plugin_abi::{Reply, Status};

use super::library::Image;
use super::link::{Dispatcher, Link};
use super::start::{MISREGISTERED, explain};
use super::{Running, worker};
use crate::config::{Environment, Isolation, PluginSettings};

/// Starts the library in a worker, and stops it again. Where there are no workers, it is only read.
///
/// A sound library may still decline to start, as for want of an option. Then this returns why.
#[allow(dead_code)]
pub(crate) fn verify(
    name: &str,
    library: &Path,
    mut settings: PluginSettings,
    environment: &Environment,
) -> Result<Option<String>, String> {
    let image = Image::read(library).map_err(|error| error.to_string())?;
    if !cfg!(unix) {
        return Ok(None);
    }
    if settings.isolation == Isolation::None {
        settings.isolation = Isolation::Process;
    }
    let alone: Dispatcher = Arc::new(|_| Reply::failed("no other plugin is loaded yet"));
    let (link, manifest) = (Link::new(name, Vec::new(), Some(alone)), image.manifest().clone());
    match worker::instantiate(name, &settings, image, link.clone().handler(), environment) {
        Ok(instance) => {
            let running = Running::new(&manifest, instance, link);
            if running.manifest == manifest { Ok(None) } else { Err(MISREGISTERED.into()) }
        }
        Err(failure) if failure.status == Status::DENY => Ok(Some(explain(&failure))),
        Err(failure) => Err(explain(&failure)),
    }
}
