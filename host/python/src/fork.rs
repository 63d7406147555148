//! Keeps a forked process away from its parent's plugins.
//!
//! The child has the parent's memory and sockets, and none of its threads. So it must neither use
//! nor drop what it inherits: a call would cross with the parent's, and a drop would end the
//! parent's workers. It loads the plugins anew instead.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU64, Ordering};

use pyo3::prelude::*;

use crate::errors::Error;

/// How many forks lie between the process that imported the module and this one.
static GENERATION: AtomicU64 = AtomicU64::new(0);

pub(crate) fn generation() -> u64 {
    GENERATION.load(Ordering::Relaxed)
}

#[cfg(unix)]
pub(crate) fn watch(module: &Bound<'_, PyModule>) -> PyResult<()> {
    use std::cell::RefCell;

    use praisonai_host_store::{Closed, close_for_fork};
    use pyo3::types::IntoPyDict;

    thread_local!(static STORES: RefCell<Option<Closed>> = const { RefCell::new(None) });

    #[pyfunction]
    fn close_stores(py: Python<'_>) {
        py.detach(|| STORES.set(Some(close_for_fork())));
    }

    #[pyfunction]
    fn release_stores() {
        STORES.take();
    }

    #[pyfunction]
    fn start_child() {
        release_stores();
        praisonai_host_runtime::renew_ids();
    }

    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Ordering::Relaxed);
    }

    // A server written in C may fork without telling Python, so the count does not rely on that.
    // SAFETY: the handler only adds to an atomic, and Python never unloads an extension module.
    match unsafe { libc::pthread_atfork(None, None, Some(in_child)) } {
        0 => {}
        code => return Err(std::io::Error::from_raw_os_error(code).into()),
    }
    let handlers = [
        ("before", wrap_pyfunction!(close_stores, module)?),
        ("after_in_parent", wrap_pyfunction!(release_stores, module)?),
        ("after_in_child", wrap_pyfunction!(start_child, module)?),
    ];
    let py = module.py();
    py.import("os")?.call_method("register_at_fork", (), Some(&handlers.into_py_dict(py)?))?;
    Ok(())
}

#[cfg(not(unix))]
pub(crate) fn watch(_: &Bound<'_, PyModule>) -> PyResult<()> {
    Ok(())
}

/// A part of the host that a Python object holds. Only the process that made it can reach it, and
/// it is dropped without the GIL, since that may run hooks.
pub(crate) struct Owned<T: Send> {
    value: Option<T>,
    generation: u64,
}

impl<T: Send> Owned<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { value: Some(value), generation: generation() }
    }

    pub(crate) fn is_inherited(&self) -> bool {
        self.generation != generation()
    }

    pub(crate) fn get(&self) -> PyResult<&T> {
        self.value.as_ref().filter(|_| !self.is_inherited()).ok_or_else(inherited)
    }

    pub(crate) fn into_inner(mut self) -> PyResult<T> {
        let is_own = !self.is_inherited();
        self.value.take_if(|_| is_own).ok_or_else(inherited)
    }
}

fn inherited() -> PyErr {
    Error::new_err("This call began before a fork, and only the parent process can end it.")
}

impl<T: Send> Drop for Owned<T> {
    fn drop(&mut self) {
        let mut value = self.value.take();
        if value.is_some() && !self.is_inherited() {
            Python::try_attach(|py| py.detach(|| value = None));
        }
        // It is the parent's, or Python has ended and can run no more hooks.
        std::mem::forget(value);
    }
}
