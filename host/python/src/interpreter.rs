//! The two ways across the GIL.
//!
//! The host is only ever called without the GIL. So no thread that holds it waits for a lock of the
//! host's, and a thread that holds such a lock may take the GIL to run a Python hook or to log.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::call::PyCallArgs;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::errors::{self, Error, Stop};

thread_local! {
    /// An exception of a signal, which came up in a callback and belongs to the host's caller.
    static INTERRUPT: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// Runs `work` without the GIL. A panic becomes an `Error`.
#[inline]
pub(crate) fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Stop> + Send,
) -> PyResult<T> {
    let done = py.detach(|| catch_unwind(AssertUnwindSafe(work)));
    if let Some(interrupt) = INTERRUPT.take() {
        return Err(interrupt);
    }
    let done = done.map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str);
        let message = message.or(panic.downcast_ref().copied()).unwrap_or("no message");
        Error::new_err(format!("The plugin host panicked: {message}"))
    })?;
    done.map_err(|stop| stop.into_exception(py))
}

/// Runs Python code for the host, on any thread. The error describes its exception.
pub(crate) fn attached<T>(work: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T, String> {
    let done = Python::try_attach(|py| {
        work(py).map_err(|error| {
            let description = errors::describe(error.value(py));
            if error.is_instance_of::<PyKeyboardInterrupt>(py) {
                INTERRUPT.set(Some(error));
            }
            description
        })
    });
    done.unwrap_or_else(|| Err("Python is shutting down".into()))
}

/// Whether a signal, such as Ctrl-C, has raised an exception. [`detached`] then raises it.
pub(crate) fn is_interrupted() -> bool {
    if let Some(Err(interrupt)) = Python::try_attach(|py| py.check_signals()) {
        INTERRUPT.set(Some(interrupt));
    }
    INTERRUPT.with_borrow(Option::is_some)
}

/// Locks what a panic can't leave half changed. It is the standard library's lock, since that has
/// no table of waiting threads for a fork to damage.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Calls a function of `_awaiting.py`, which is imported only now, since `asyncio` is slow to import.
pub(crate) fn awaiting<'py>(
    py: Python<'py>,
    function: &str,
    arguments: impl PyCallArgs<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    py.import("praisonai_native._awaiting")?.call_method1(function, arguments)
}

/// A coroutine that calls a method of `object` on another thread.
pub(crate) fn offloaded<'py>(
    object: &Bound<'py, PyAny>,
    method: &str,
    args: &Bound<'py, PyTuple>,
    kwargs: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    awaiting(object.py(), "offload", (object.getattr(method)?, args, kwargs))
}
