//! Runs a plugin library, or a Python plugin, in a process of its own.
//!
//! Everything that crosses the ABI is a handler call, so an isolated plugin is an `Instance` whose
//! handlers send their calls to a worker. Each call in flight has a `lane`, a socket that the
//! calling thread itself writes and reads, with one thread of the worker at its far end. Nothing is
//! multiplexed, so no call waits for another, and a call costs one round trip.
//!
//! The host's half is `supervisor`, `workers`, `process` and `launch`, with `spares`, `culprits`,
//! `nested` and `streams` for trying a call again, and `stopwatch` for time limits.
//! The worker's half is `serve` and `sandbox`.
//! They share `control`, `lane`, `socket` and `wire`.

#[cfg(unix)]
mod control;
#[cfg(unix)]
mod culprits;
#[cfg(unix)]
mod lane;
#[cfg(unix)]
mod launch;
#[cfg(unix)]
mod nested;
#[cfg(unix)]
mod process;
#[cfg(unix)]
mod sandbox;
#[cfg(unix)]
mod serve;
#[cfg(unix)]
mod socket;
#[cfg(unix)]
mod spares;
#[cfg(unix)]
mod stopwatch;
#[cfg(unix)]
mod streams;
#[cfg(unix)]
mod supervisor;
#[cfg(all(unix, test))]
mod tests;
#[cfg(unix)]
mod wire;
#[cfg(unix)]
mod workers;

use std::ffi::OsStr;
use std::path::PathBuf;

use praisonai_plugin_abi::{Handler, Instance, Map, Reply};

use super::library::Image;
use crate::isolation::WorkerSettings;
use crate::python::{Interpreter, PythonCode};
use praisonai_host_base::Environment;

/// What a worker runs.
#[expect(clippy::large_enum_variant, reason = "there is one for each plugin, and it moves once")]
pub enum Guest {
    /// A library, in a copy of this program.
    Library(Image),
    /// A Python plugin, in its interpreter.
    Python(PythonCode, Interpreter),
}

/// Lets this program run isolated plugins. Make it the first line of `main`, before any thread or
/// async runtime starts.
///
/// A worker is this same program, started again. There, this call serves the plugin and never
/// returns. In a program that does not call it, an isolated plugin fails to load.
pub fn serve_if_worker() {
    #[cfg(unix)]
    match std::env::args_os().nth(1) {
        Some(flag) if flag.as_encoded_bytes().starts_with(launch::ANY_FLAG) => serve::run(&flag),
        _ => launch::offer_this_program(),
    }
}

/// Makes this process, which is a Python that a host has started with `flag`, the worker of the
/// plugin that `start` loads. `start` is told what to import, and the plugin's options. A sandbox
/// lets the plugin read `folders`, where Python's own files and its packages lie.
pub fn serve_python(
    flag: &OsStr,
    folders: Vec<PathBuf>,
    start: impl FnOnce(&Map, Map) -> Result<Instance, Reply>,
) -> ! {
    cfg_select! {
        unix => serve::run_python(flag, folders, start),
        _ => {
            let _ = (flag, folders, start);
            unreachable!("only a Unix host starts a worker")
        }
    }
}

/// Starts `guest` in a worker, which lives as long as any handler of the instance. An error is a
/// denial if the plugin itself declined to start.
pub fn instantiate(
    name: &str,
    settings: &WorkerSettings,
    guest: Guest,
    host: Handler,
    environment: &Environment,
) -> Result<Instance, Reply> {
    cfg_select! {
        unix => {
            let launch = launch::Launch::new(name, settings, guest, host, environment);
            supervisor::instantiate(launch.map_err(Reply::failed)?)
        }
        _ => {
            let _ = (name, settings, host, environment);
            Err(Reply::failed(match guest {
                Guest::Library(_) => "`isolation` needs a Unix system; remove it to run the plugin in the host",
                Guest::Python(..) => "a Python plugin needs a Unix system; on Windows, use WSL",
            }))
        }
    }
}
