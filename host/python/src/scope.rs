//! On whose behalf events fire, as a context variable carries it through threads and tasks.

use std::sync::Arc;

use praisonai_plugin_api::{List, Map};
use pyo3::exceptions::{PyRuntimeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{IntoPyDict, PyBool, PyDict, PyTuple};

use crate::convert::{Seen, map_to_python};
use crate::interpreter::{attached, awaiting};

/// Guards rely on these, so only the host sets them.
const HOST_KEYS: [&str; 2] = ["front", "managed"];
const FOLDER_KEYS: [&str; 2] = ["working_dir", "project_dir"];

/// What a [`Scope`] adds to its manager's own.
#[derive(Default)]
pub(crate) struct Settings {
    context: Map,
    approver: Option<Arc<Py<PyAny>>>,
    pub offer: Option<List>,
}

impl Settings {
    /// Those of `given`, or else of the innermost `with` block.
    #[inline]
    pub(crate) fn of(py: Python<'_>, given: Option<&Scope>) -> PyResult<Option<Arc<Self>>> {
        if let Some(given) = given {
            return Ok(Some(given.0.clone()));
        }
        let entered = current(py)?.get.bind(py).call0()?;
        if entered.is_none() {
            return Ok(None);
        }
        Ok(Some(entered.get_item(0)?.cast::<Scope>()?.get().0.clone()))
    }

    pub(crate) fn apply(&self, scope: praisonai_host::Scope) -> praisonai_host::Scope {
        let keys = self.context.iter();
        let context = keys.fold(scope.context().clone(), |all, (key, value)| all.with(key, value));
        with_approver(scope.with_context(context), self.approver.as_ref())
    }
}

/// The variable holds `None`, or the innermost scope and what it held before. A token would tie a
/// scope to the one task that entered it.
struct Current {
    get: Py<PyAny>,
    set: Py<PyAny>,
}

fn current(py: Python<'_>) -> PyResult<&Current> {
    static CURRENT: PyOnceLock<Current> = PyOnceLock::new();
    CURRENT.get_or_try_init(py, || {
        let default = [("default", py.None())].into_py_dict(py)?;
        let class = py.import("contextvars")?.getattr("ContextVar")?;
        let variable = class.call(("praisonai_native.scope",), Some(&default))?;
        Ok(Current {
            get: variable.getattr("get")?.unbind(),
            set: variable.getattr("set")?.unbind(),
        })
    })
}

/// The session, sender and folder that events belong to, and who answers their questions.
///
/// It inherits what it does not set from the scope that is current where it is made.
#[pyclass(frozen, module = "praisonai_native")]
pub(crate) struct Scope(Arc<Settings>);

#[pymethods]
impl Scope {
    #[new]
    #[pyo3(signature = (*, approver=None, offer=None, **context))]
    fn new(
        py: Python<'_>,
        approver: Option<Bound<'_, PyAny>>,
        offer: Option<Bound<'_, PyAny>>,
        context: Option<Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let outer = Settings::of(py, None)?.unwrap_or_default();
        let mut keys = outer.context.clone();
        let given = Seen::mapping(py, context.as_ref().map(Bound::as_any))?.map();
        for (key, value) in given.iter().filter(|(_, value)| !value.is_null()) {
            if HOST_KEYS.contains(&key.as_str()) {
                return Err(PyTypeError::new_err(format!("only the host sets '{key}'")));
            }
            match value.as_str() {
                Some(folder) if FOLDER_KEYS.contains(&key.as_str()) => {
                    keys.insert(key, std::path::absolute(folder)?.to_string_lossy())
                }
                // Plugins read an id as text, and a number would look like none at all.
                None if is_text_key(key) => keys.insert(key, value.to_text()),
                _ => keys.insert(key, value),
            };
        }
        let approver = approver.map(as_approver).transpose()?.or_else(|| outer.approver.clone());
        let offer = offer.map(|tools| Seen::sequence(py, Some(&tools))).transpose()?;
        Ok(Self(Settings { context: keys, approver, offer: offer.map(|it| it.list()) }.into()))
    }

    /// The keys that it sets.
    #[getter]
    fn context<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        map_to_python(py, &self.0.context)
    }

    fn __enter__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, Self>> {
        let (py, current) = (this.py(), current(this.py())?);
        current.set.call1(py, ((this, current.get.call0(py)?),))?;
        Ok(this.clone())
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(this: &Bound<'_, Self>, _exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        let (py, current) = (this.py(), current(this.py())?);
        let entered = current.get.bind(py).call0()?;
        if entered.is_none() || !entered.get_item(0)?.is(this) {
            return Err(PyRuntimeError::new_err("this thread or task is not in that Scope"));
        }
        current.set.call1(py, (entered.get_item(1)?,)).map(drop)
    }
}

fn is_text_key(key: &str) -> bool {
    key.ends_with("_id") || matches!(key, "sender" | "tenant" | "agent")
}

/// A request for the user's approval.
#[pyclass(frozen, get_all, module = "praisonai_native")]
pub(crate) struct Question {
    /// The hook that it arose in.
    hook: String,
    /// Why approval is needed, with the name of each plugin that asks.
    reason: String,
    /// The tool, if it is about a tool call.
    tool: Option<String>,
    /// That call's final arguments.
    arguments: Option<Py<PyDict>>,
}

/// A plain or async function, as one that blocks until it has the answer.
pub(crate) fn as_approver(function: Bound<'_, PyAny>) -> PyResult<Arc<Py<PyAny>>> {
    Ok(awaiting(function.py(), "blocking", (function,))?.unbind().into())
}

pub(crate) fn with_approver(
    scope: praisonai_host::Scope,
    approver: Option<&Arc<Py<PyAny>>>,
) -> praisonai_host::Scope {
    let Some(approver) = approver.cloned() else { return scope };
    scope.with_approver(move |question| {
        let answer = attached(|py| {
            let arguments = question.call.map(|(_, input)| map_to_python(py, input)).transpose()?;
            let question = Question {
                hook: question.hook.into(),
                reason: question.reason.into(),
                tool: question.call.map(|(tool, _)| tool.to_string()),
                arguments: arguments.map(Bound::unbind),
            };
            // The text "no", as `input` returns it, must not count as true.
            let answer = approver.bind(py).call1((question,))?;
            Ok(answer.cast::<PyBool>()?.is_true())
        });
        answer.inspect_err(|cause| tracing::error!("The approver failed: {cause}")) == Ok(true)
    })
}
